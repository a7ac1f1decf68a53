"""The image services that are known by name. A new one is a row here; docs/development.md shows how to add it."""

from collections.abc import Callable, Mapping
from dataclasses import field
from fnmatch import fnmatchcase

from agnes_mcp.domain import Connection, Endpoint, Pace, Request
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.net.addresses import host_of
from agnes_mcp.providers import agnes, families, images, placeholder
from agnes_mcp.providers.comfyui.wire import COMFYUI
from agnes_mcp.providers.conversation import CHAT, GEMINI, PLAIN_CHAT, UNSTORED_GEMINI
from agnes_mcp.providers.families import Capabilities
from agnes_mcp.providers.watermarks import Watermark
from agnes_mcp.providers.wire_format import WireFormat


class ImageService(Frozen, kw_only=True):
    title: str
    chinese_title: str | None = None
    base_url: str
    models: tuple[str, ...]  # the default first
    wire_formats: tuple[WireFormat, ...]  # each is tried if those before it are refused at no cost
    other_hosts: tuple[str, ...] = ()
    unoffered: tuple[str, ...] = ()  # models that it still lists but often fails to serve; they may be named
    # A maker's own models, as a pattern. Without one it sells anybody's.
    makes: str = ""
    sole_seller: bool = False  # a model of its making always means this service
    # For a name that tells nothing, such as a deployment's. A maker's are like its default model.
    guess: Capabilities | None = None
    is_relay: bool = False  # anybody may run one, so only its own list tells its models
    paid: bool = True
    is_a_promotion: bool = False  # its being free, which is known only of its built-in models
    offline: bool = False
    runs_workflows: bool = False  # its models are files in a folder, and it runs on the user's own machine
    auth_header: str = "Authorization"
    needs_size: bool = False
    prompt_length: int | None = None
    models_path: str = "/models"
    lists_for_anyone: bool = False  # so the list says nothing about the key
    # A path in place of /v1 that is answered only once the key has been checked, and what it then says to a good one.
    key_probe: tuple[str, bytes] | None = None
    task_routes: tuple[str, ...] = ()  # none: the usual ones are tried
    task_headers: Mapping[str, str] = field(default_factory=dict)
    own_pace: Callable[[Request, Connection], Pace] = lambda request, connection: Pace()
    rate_limit_pause: float | None = None  # how long to wait after a 429 that does not say
    watermark: Watermark | None = None
    key_advice: Message | None = None
    network_advice: Message | None = None
    download_advice: Message | None = None


RELAY = "openai"  # the kind of any address that is not known
SERVICES: dict[str, ImageService] = {
    "agnes": ImageService(
        title="Agnes AI",
        base_url="https://apihub.agnes-ai.com/v1",
        other_hosts=("apihub.agnes-ai.cn", "api.agnes-ai.cn"),
        models=("agnes-image-2.5-flash", "agnes-image-2.1-flash"),
        unoffered=("agnes-image-2.0-flash",),
        makes="^agnes-image-",
        sole_seller=True,
        wire_formats=(agnes.AGNES,),
        paid=False,
        is_a_promotion=True,
        lists_for_anyone=True,
        key_probe=("/agnesapi?video_id=video_nonexistent", b"task not found"),
        own_pace=agnes.pace,
        rate_limit_pause=60,
        key_advice=msg("advice.agnes_region"),
        network_advice=msg("advice.agnes_china"),
        download_advice=msg("advice.agnes_base64"),
    ),
    RELAY: ImageService(
        title="OpenAI",
        base_url="https://api.openai.com/v1",
        models=("gpt-image-2",),  # the name that relays know best, for one that lists none
        guess=families.UNKNOWN,
        is_relay=True,
        wire_formats=(images.MULTIPART, images.REPEATED_IMAGE, images.IMAGES, CHAT, PLAIN_CHAT, GEMINI),
    ),
    "openrouter": ImageService(
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        models=("google/gemini-nano-banana-3", "google/gemini-3-pro-image", "openai/gpt-image-2.6-flare"),
        guess=families.UNKNOWN,
        wire_formats=(
            images.dialect(
                path="/images",
                size=images.as_ratio(),
                by_ratio=True,
                references=lambda pictures: {
                    "input_references": [{"type": "image_url", "image_url": {"url": each}} for each in pictures]
                },
                carries={"background", "quality", "seed"},
            ),
        ),
        models_path="/images/models",
        lists_for_anyone=True,
    ),
    "gemini": ImageService(
        title="Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta",
        models=("gemini-nano-banana-3", "gemini-nano-banana-2.1", "gemini-3-pro-image"),
        makes="^(models/)?(gemini-.*(image|banana)|nano-banana)",
        wire_formats=(UNSTORED_GEMINI, GEMINI),  # a gateway in front of it may not know the field
        auth_header="x-goog-api-key",
        models_path="/models?pageSize=1000",
    ),
    "ark": ImageService(
        title="Volcengine Ark (Seedream)",
        chinese_title="火山方舟（Seedream）",
        base_url="https://ark.cn-beijing.volces.com/api/v3",
        other_hosts=("ark.ap-southeast.bytepluses.com",),
        models=(
            "doubao-seedream-5-5-261028",
            "doubao-seedream-5-0-pro-260628",
            "doubao-seedream-5-0-flash-260915",
            "doubao-seedream-4-0-260415",
        ),
        makes="^(doubao-|dola-)?seedream",
        guess=families.FAMILIES["seedream"],
        wire_formats=(
            images.dialect(
                references=lambda pictures: {"image": list(pictures)},
                always={"response_format": "b64_json"},
                carries={"seed", "background"},
            ),
        ),
        watermark=Watermark(field="watermark"),
    ),
    "dashscope": ImageService(
        title="Alibaba DashScope (Qwen)",
        chinese_title="阿里云百炼（通义千问）",
        base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
        other_hosts=("dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com", "*.maas.aliyuncs.com"),
        models=("qwen-image-3.0", "qwen-image-2.1-pro"),
        makes="^qwen-image",  # its wan and z-image models answer only on other routes
        wire_formats=(
            images.dialect(
                references=lambda pictures: {"image": pictures[0] if len(pictures) == 1 else list(pictures)},
                most=3,
                carries={"seed"},
            ),
        ),
        needs_size=True,
        watermark=Watermark(field="watermark"),
        task_routes=("/tasks",),
        key_advice=msg("advice.dashscope_region"),
    ),
    "siliconflow": ImageService(
        title="SiliconFlow",
        chinese_title="硅基流动",
        base_url="https://api.siliconflow.cn/v1",
        other_hosts=("api.siliconflow.com",),
        models=("Qwen/Qwen-Image", "Qwen/Qwen-Image-Edit-2509"),
        guess=families.DIFFUSION,
        wire_formats=(
            images.dialect(
                size=images.in_pixels("image_size"),
                references=lambda pictures: dict(zip(("image", "image2", "image3"), pictures, strict=False)),
                most=3,
                carries={"seed"},
            ),
        ),
        needs_size=True,
        watermark=Watermark(header="X-Enable-Watermark", condition=msg("settings.watermark_label")),
    ),
    "zhipu": ImageService(
        title="Zhipu (GLM, CogView)",
        chinese_title="智谱（GLM、CogView）",
        base_url="https://open.bigmodel.cn/api/paas/v4",
        other_hosts=("api.z.ai",),
        models=("glm-image", "cogview-4"),
        makes="^(glm-image|cogview)",
        wire_formats=(images.dialect(carries={"quality"}),),
        watermark=Watermark(field="watermark_enabled", condition=msg("settings.watermark_waiver")),
    ),
    "xai": ImageService(
        title="xAI (Grok)",
        base_url="https://api.x.ai/v1",
        models=("grok-imagine-image", "grok-imagine-image-2.0"),
        makes="^grok.*image",
        wire_formats=(
            images.dialect(
                edits_path="/images/edits",
                size=images.as_ratio(str.lower),
                by_ratio=True,
                references=lambda pictures: (
                    {"image": {"url": pictures[0], "type": "image_url"}}
                    if len(pictures) == 1
                    else {"images": [{"url": each, "type": "image_url"} for each in pictures]}
                ),
                always={"response_format": "b64_json"},
                carries={"quality"},
            ),
        ),
    ),
    "modelscope": ImageService(
        title="ModelScope",
        chinese_title="魔搭 ModelScope",
        base_url="https://api-inference.modelscope.cn/v1",
        models=("Tongyi-MAI/Z-Image-Turbo", "Qwen/Qwen-Image", "Qwen/Qwen-Image-Edit-2509"),
        guess=families.DIFFUSION,
        wire_formats=(
            images.dialect(
                references=lambda pictures: {"image_url": list(pictures)},
                headers={"X-ModelScope-Async-Mode": "true"},
                carries={"seed"},
            ),
        ),
        prompt_length=2000,
        lists_for_anyone=True,
        task_routes=("/tasks",),
        task_headers={"X-ModelScope-Task-Type": "image_generation"},
    ),
    "comfyui": ImageService(
        title="ComfyUI",
        base_url="http://127.0.0.1:8188",
        models=(),
        wire_formats=(COMFYUI,),
        paid=False,
        runs_workflows=True,
        models_path="/queue",  # which only shows that it is there
        own_pace=lambda request, connection: Pace(at_once=1),
        network_advice=msg("comfyui.start_it"),
    ),
    "placeholder": ImageService(
        title="Placeholder",
        base_url="",
        models=(placeholder.MODEL,),
        guess=placeholder.CAPABILITIES,
        wire_formats=(placeholder.PLACEHOLDER,),
        paid=False,
        offline=True,
    ),
}


def service_of(endpoint: Endpoint) -> ImageService:
    return SERVICES[endpoint.kind]


def kind_at(base_url: str) -> str:
    host = host_of(base_url) or ""
    for kind, service in SERVICES.items():
        if service.runs_workflows:  # whose usual address is also that of every local relay
            continue
        if host == host_of(service.base_url) or any(fnmatchcase(host, other) for other in service.other_hosts):
            return kind
    return RELAY
