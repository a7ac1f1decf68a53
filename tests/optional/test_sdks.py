"""Each vendor's own SDK and the product make the same call on one stand-in.

Their requests must be the same, and the SDK must find in the stand-in's reply the picture that the product finds.
"""

import base64
from pathlib import Path

import pytest

from tests.support import pictures, vendors
from tests.support.user import RELAY_KEY, has_only_loopback

PROMPT = "a paper lantern, 灯笼"
PNG = pictures.png(320, 200)
URI = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"


@pytest.fixture
def sdk(user):
    def load(name):
        if not has_only_loopback():
            pytest.skip("an SDK is only run in a network namespace that has nothing but loopback")
        return pytest.importorskip(name)

    return load


def ours(user, host, **arguments):
    """The product's call, which comes first."""
    image = host.generate(PROMPT, provider="relay", **arguments).image
    assert Path(image.get("original", image["path"])).read_bytes() == user.relay.made[0]


def assert_alike(user, *, apart_from=(), headers=("authorization",)):
    mine, theirs = user.relay.seen
    assert mine.path == theirs.path
    assert [mine.headers[name] for name in headers] == [theirs.headers[name] for name in headers]
    assert mine.uploads == theirs.uploads
    assert {name: value for name, value in mine.fields.items() if name not in apart_from} == {
        name: value for name, value in theirs.fields.items() if name not in apart_from and value is not None
    }


def test_google(user, host, sdk):
    genai = sdk("google.genai")
    vendors.become(user, "gemini")
    ours(user, host, model="gemini-nano-banana-3", images=[URI], size="2K", ratio="16:9", background="transparent")
    client = genai.Client(api_key=RELAY_KEY, http_options={"base_url": user.relay.origin, "api_version": "v1beta"})
    shape = {"aspect_ratio": "16:9", "image_size": "2K", "background": "TRANSPARENT"}
    reply = client.models.generate_content(
        model="gemini-nano-banana-3",
        contents=[PROMPT, genai.types.Part.from_bytes(data=PNG, mime_type="image/png")],
        config={"response_modalities": ["TEXT", "IMAGE"], "image_config": shape, "store": False},
    )
    # It writes base64 in the URL-safe alphabet, and Google takes either. The bytes are compared as uploads.
    assert_alike(user, apart_from=["contents"], headers=["x-goog-api-key"])
    assert [list(part) for part in user.relay.seen[1].fields["contents"][0]["parts"]] == [["text"], ["inlineData"]]
    assert reply.parts[1].inline_data.data == user.relay.made[1]
    assert [model.name for model in client.models.list()] == [f"models/{name}" for name in user.relay.models]


def test_openrouter(user, host, sdk):
    client = sdk("openrouter").OpenRouter(api_key=RELAY_KEY, server_url=user.relay.url)
    vendors.become(user, "openrouter")
    ours(user, host, model="openai/gpt-image-2", images=[URI], size="2K", ratio="16:9", quality="high")
    reply = client.images.generate(
        model="openai/gpt-image-2",
        prompt=PROMPT,
        aspect_ratio="16:9",
        resolution="2K",
        quality="high",
        input_references=[{"type": "image_url", "image_url": {"url": URI}}],
    )
    assert_alike(user)
    assert base64.b64decode(reply.data[0].b64_json) == user.relay.made[1]


def test_ark(user, host, sdk):
    client = sdk("volcenginesdkarkruntime").Ark(api_key=RELAY_KEY, base_url=user.relay.url)
    vendors.become(user, "ark")
    ours(user, host, images=[URI, URI], size="2560x1440")
    reply = client.images.generate(
        model="doubao-seedream-5-5-261028",
        prompt=PROMPT,
        image=[URI, URI],
        size="2560x1440",
        watermark=False,
        response_format="b64_json",
    )
    assert_alike(user)
    assert base64.b64decode(reply.data[0].b64_json) == user.relay.made[1]


def test_dashscope(user, host, sdk):
    client = sdk("dashscope").Client(api_key=RELAY_KEY, base_url=user.relay.url)
    vendors.become(user, "dashscope")
    ours(user, host, images=[URI, URI], size="1024x1024")
    reply = client.images.generate_openai(
        model="qwen-image-3.0", prompt=PROMPT, image=[URI, URI], size="1024x1024", extra_body={"watermark": False}
    )
    assert_alike(user)
    assert reply.data[0].url.endswith(list(user.relay.files)[1])


def test_zhipu(user, host, sdk):
    client = sdk("zai").ZhipuAiClient(api_key=RELAY_KEY, base_url=user.relay.url)
    vendors.become(user, "zhipu")
    ours(user, host, size="1280x1280", quality="high")
    reply = client.images.generations(model="glm-image", prompt=PROMPT, size="1280x1280", quality="hd")
    assert_alike(user)
    assert reply.data[0].url.endswith(list(user.relay.files)[1])


def test_openais_edit(user, host, sdk):
    client = sdk("openai").OpenAI(api_key=RELAY_KEY, base_url=user.relay.url)
    ours(user, host, images=[URI, URI], size="1536x1024", quality="high", background="opaque")
    reply = client.images.edit(
        model="gpt-image-2",
        prompt=PROMPT,
        image=[("a.png", PNG, "image/png")] * 2,
        size="1536x1024",
        quality="high",
        background="opaque",
    )
    assert_alike(user)
    assert base64.b64decode(reply.data[0].b64_json) == user.relay.made[1]


def test_openrouters_chat(user, host, sdk):
    client = sdk("openrouter").OpenRouter(api_key=RELAY_KEY, server_url=user.relay.url)
    vendors.serve_only(user.relay, "chat")
    user.relay.usual = vendors.as_attachment
    user.configure(relay='route = "chat"')
    ours(user, host, model="gemini-3-pro-image", images=[URI], size="2K", ratio="16:9")
    content = [{"type": "text", "text": PROMPT}, {"type": "image_url", "image_url": {"url": URI}}]
    reply = client.chat.send(
        model="gemini-3-pro-image",
        modalities=["image", "text"],
        messages=[{"role": "user", "content": content}],
        image_config={"aspect_ratio": "16:9", "image_size": "2K"},
    )
    assert_alike(user, apart_from=["extra_body", "stream"])  # new-api's copy of the shape, and a default spelt out
    assert base64.b64decode(reply.choices[0].message.images[0].image_url.url.partition(",")[2]) == user.relay.made[1]
