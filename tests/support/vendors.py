"""The relay's stand-in as each known service, and as the relays that serve a model by one route only.

The rules follow the vendors' documentation and share nothing with the product's tables, so each checks the other.
"""

import base64
import re

from tests.support.standin import refuse, require

GEMINI_1K = {"1:1": (1024, 1024), "3:2": (1264, 848), "4:3": (1200, 896), "5:4": (1152, 928), "16:9": (1376, 768)}
GEMINI_1K |= {":".join(ratio.split(":")[::-1]): size[::-1] for ratio, size in GEMINI_1K.items()} | {"21:9": (1584, 672)}
GEMINI_1K |= {"4:1": (2048, 512), "1:4": (512, 2048), "8:1": (3072, 384), "1:8": (384, 3072)}
GROK_RATIOS = "1:1 4:3 3:4 3:2 2:3 16:9 9:16 2:1 1:2".split()
QWEN_SIZES = "1328x1328 1664x928 928x1664 1472x1140 1140x1472 1584x1056 1056x1584".split()
GEMINI_PATH = r"/v1beta/models/[\w.-]+:generateContent"
# By a part of the model's name: whether it takes a width and a height.
TAKES = {
    "seedream-4-5": lambda w, h: 3_686_400 <= w * h <= 4096**2,
    "seedream-5-0-260128": lambda w, h: w * h >= 3_686_400,
    "seedream-5-0-flash": lambda w, h: 921_600 <= w * h <= 4_624_220,
    "seedream-5-5": lambda w, h: 921_600 <= w * h <= 4_624_220,
    "seedream-5-0-pro": lambda w, h: 921_600 <= w * h <= 4_624_220,
    "seedream-4-0": lambda w, h: 921_600 <= w * h <= 4096**2,
    "qwen-image-3.0": lambda w, h: 512**2 <= w * h <= 2048**2,
    "qwen-image-2.1-pro": lambda w, h: 512**2 <= w * h <= 2048**2,
    "Qwen/Qwen-Image": lambda w, h: f"{w}x{h}" in QWEN_SIZES,
    "Z-Image-Turbo": lambda w, h: min(w, h) >= 512 and max(w, h) <= 2048,
    "glm-image": lambda w, h: min(w, h) >= 1024 and max(w, h) <= 2048 and not w % 32 + h % 32 and w * h <= 2**22,
    "cogview-4": lambda w, h: min(w, h) >= 512 and max(w, h) <= 2048 and not w % 16 + h % 16 and w * h <= 2**21,
    "dall-e-3": lambda w, h: f"{w}x{h}" in ("1024x1024", "1792x1024", "1024x1792"),
}


def only(fields, names):
    given = {name for name, value in fields.items() if value is not None}  # Ark's SDK spells out every absent one
    require(not (unknown := given - {"model", "prompt", *names.split()}), f"Unknown parameter: {unknown}")


def sized(fields, name="size", default=None):
    require(size := fields.get(name, default), f"{name} is required")
    require(re.fullmatch(r"\d+x\d+", size), f"{name} is malformed")
    pixels = tuple(map(int, size.split("x")))
    takes = next((takes for part, takes in TAKES.items() if part in fields["model"]), None)
    require(name not in fields or not takes or takes(*pixels), f"{name} is out of this model's range")
    return pixels


def shaped(ratio, tier):
    require((ratio or "1:1") in GEMINI_1K and tier in (None, "1K", "2K", "4K"), "bad aspect ratio or size")
    return tuple(int((tier or "1")[0]) * edge for edge in GEMINI_1K[ratio or "1:1"])


def in_camel_case(fields):
    """Google takes either spelling."""
    return {re.sub("_(.)", lambda found: found[1].upper(), name): value for name, value in fields.items()}


def gemini(fields, uploads):
    unknown = set(fields) - {"contents", "generationConfig", "store"}
    require(
        not unknown, f'Invalid JSON payload received. Unknown name "{min(unknown, default="")}": Cannot find field.'
    )
    generation = in_camel_case(fields["generationConfig"])
    require("IMAGE" in generation["responseModalities"], "no image was asked for")
    config = in_camel_case(generation.get("imageConfig", {}))
    require(set(config) <= {"aspectRatio", "imageSize", "background"} and len(uploads) <= 14, "Invalid JSON payload")
    return shaped(config.get("aspectRatio"), config.get("imageSize"))


def chat(fields, uploads):
    """As new-api reads it."""
    require(isinstance(fields["messages"][0]["content"], list) and not fields.get("stream"), "bad content")
    config = fields.get("extra_body", {}).get("google", {}).get("image_config", {})
    return shaped(config.get("aspect_ratio"), config.get("image_size"))


def openrouter(fields, uploads):
    only(fields, "aspect_ratio resolution input_references quality background seed")
    require(
        all(each["type"] == "image_url" and each["image_url"]["url"] for each in fields.get("input_references", ())),
        "bad reference",
    )
    return shaped(fields.get("aspect_ratio"), fields.get("resolution"))


def ark(fields, uploads):
    only(fields, "size image watermark response_format seed" + " background" * ("5-5" in fields["model"]))
    require(fields.get("watermark") is False, "it would have had a watermark")
    return sized(fields, default="2048x2048")


def dashscope(fields, uploads):
    only(fields, "size image watermark seed")
    require(fields.get("watermark") is False and len(uploads) <= 3, "a watermark, or too many images")
    return sized(fields)


def siliconflow(fields, uploads):
    only(fields, "image_size image image2 image3 seed")
    require(all(isinstance(fields.get(name, ""), str) for name in ("image", "image2", "image3")), "bad image")
    if "Edit" not in fields["model"]:
        return sized(fields, "image_size")
    require("image_size" not in fields, "this model takes no image_size")
    return 1024, 1024


def zhipu(fields, uploads):
    only(fields, "size quality watermark_enabled")
    require(
        fields.get("quality", "hd") in ("hd", "hd" if fields["model"] == "glm-image" else "standard"), "bad quality"
    )
    return sized(fields, default="1280x1280")


def xai(fields, uploads):
    is_2 = fields["model"].endswith("2.0")
    ratios = GROK_RATIOS + ["19.5:9", "9:19.5", "20:9", "9:20"] * is_2
    only(fields, "aspect_ratio resolution response_format" + " image images" * bool(uploads) + " quality" * is_2)
    require(fields.get("quality", "low") in ("low", "medium"), "bad quality")
    ratio, tier = fields.get("aspect_ratio", "1:1"), fields.get("resolution", "1k")
    require(ratio in ratios and tier in ("1k", "2k") and len(uploads) <= 3, "bad shape, or too many images")
    references = fields.get("images") or [fields["image"]] if uploads else []
    require(all(set(each) == {"url", "type"} for each in references), "bad reference")
    width, height = map(float, ratio.split(":"))
    scale = 1024 * int(tier[0]) / (width * height) ** 0.5
    return round(width * scale), round(height * scale)


def modelscope(fields, uploads):
    only(fields, "size image_url seed")
    require(len(fields["prompt"]) <= 2000 and isinstance(fields.get("image_url", []), list), "bad prompt or image_url")
    return sized(fields, default="1024x1024")


def encoded(exchange):
    return base64.b64encode(exchange.make()).decode()


def as_base64(exchange):
    usage = {"prompt_tokens": 4, "completion_tokens": 1290, "total_tokens": 1294, "generated_images": 1}
    exchange.reply(200, {"created": 1, "data": [{"b64_json": encoded(exchange)}], "usage": usage})


def as_link(exchange, name="data"):
    exchange.reply(200, {"created": 1, name: [{"url": exchange.publish(exchange.make())}]})


def as_message(exchange, **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    heading = {"id": "c1", "object": "chat.completion", "created": 1, "model": "m", "system_fingerprint": None}
    exchange.reply(200, {**heading, "choices": [choice]})


def as_markdown(exchange):
    as_message(exchange, content=f"Here it is.\n![image](data:image/png;base64,{encoded(exchange)})")


def as_attachment(exchange):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded(exchange)}"}}
    as_message(exchange, content="Here it is.", images=[image])


def as_parts(exchange):
    parts = [{"text": "Here it is."}, {"inlineData": {"mimeType": "image/png", "data": encoded(exchange)}}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 4, "candidatesTokenCount": 1290, "totalTokenCount": 1294}
    exchange.reply(200, {"candidates": [candidate], "usageMetadata": usage})


def as_modelscopes_task(exchange):
    if exchange.headers.get("X-ModelScope-Async-Mode") != "true":
        return refuse(400, "only asynchronous calls are served")(exchange)
    link = exchange.publish(exchange.make())

    def report(poll):
        if poll.path != "/v1/tasks/t1" or poll.headers.get("X-ModelScope-Task-Type") != "image_generation":
            return refuse(400, "task not found")(poll)
        return poll.reply(200, {"task_status": "SUCCEED", "output_images": [link]})

    exchange.standin.poll = report
    return exchange.reply(200, {"task_id": "t1", "task_status": "SUCCEED"})


GENERATIONS = "/v1/images/generations"
# Each service's paths, its rule, and how it answers.
VENDORS = {
    "openrouter": ("/v1/images", openrouter, as_base64),
    "gemini": (GEMINI_PATH, gemini, as_parts),
    "ark": (GENERATIONS, ark, as_base64),
    "dashscope": (GENERATIONS, dashscope, as_link),
    "siliconflow": (GENERATIONS, siliconflow, lambda exchange: as_link(exchange, "images")),
    "zhipu": (GENERATIONS, zhipu, as_link),
    "xai": ("/v1/images/(generations|edits)", xai, as_base64),
    "modelscope": (GENERATIONS, modelscope, as_modelscopes_task),
}


def become(user, kind):
    """The provider `relay` is now this service."""
    path, rule, user.relay.usual = VENDORS[kind]
    user.relay.routes = {path: rule}
    if kind == "gemini":
        user.relay.key_headers = {"x-goog-api-key": "{}"}
    user.configure(relay=f'kind = "{kind}"')


def serve_only(relay, route):
    """As new-api does with Gemini's models."""
    path, rule, relay.usual = {"chat": ("/v1/chat/completions", chat, as_markdown), "gemini": VENDORS["gemini"]}[route]
    relay.routes, relay.models = {path: rule}, ["deepseek-chat", "gemini-3-pro-image"]
    words = "not supported model for image generation, only imagen models are supported"
    on_images, elsewhere = refuse(500, words, "convert_request_failed"), refuse(404, "Invalid URL")
    relay.no_route = lambda exchange: (on_images if "/images/" in exchange.path else elsewhere)(exchange)
