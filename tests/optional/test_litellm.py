"""LiteLLM's proxy as a real relay, between the product and the stand-in."""

import json
import secrets
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support import pictures, vendors
from tests.support.serving import free_port, is_listening
from tests.support.standin import cut, refuse
from tests.support.user import eventually

_OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


def start(user, litellm, model="gpt-image-2", vendor="openai", path="/v1"):
    port, key = free_port(), f"sk-{secrets.token_hex(16)}"
    upstream = {"model": f"{vendor}/{model}", "api_base": user.relay.origin + path, "api_key": user.relay.key}
    config = {
        "model_list": [{"model_name": model, "litellm_params": upstream}],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
    }
    env = {f"LITELLM_LOCAL_{name}": "True" for name in _OFFLINE} | {"LITELLM_MASTER_KEY": key, **user.env}
    env |= {"LITELLM_TELEMETRY_DISABLED": "true", "LITELLM_MODE": "PRODUCTION"}
    arguments = ("--config", user.write("litellm.yaml", json.dumps(config)), "--host", "127.0.0.1", "--port", str(port))
    user.spawn(*arguments, command=litellm, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(lambda: is_listening(port), 90)
    user.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{port}", OPENAI_API_KEY=key)


def test_a_generation_an_edit_and_its_errors(user, program, host):
    start(user, program("litellm"))
    through = {"provider": "openai", "model": "gpt-image-2"}
    image = host.generate(size="1200x630", format="webp", **through).image
    assert [Path(image["original"]).read_bytes()] == user.relay.made
    edit = host.generate(images=[image["id"], image["path"]], **through).image
    assert pictures.opened(edit["path"]).size == (1200, 630)
    assert len(user.relay.seen[1].uploads) == 2

    # Even with its router's retries off, LiteLLM asks its upstream three times for each request that it gets.
    user.relay.next.extend([refuse(429, "Rate limit reached", "rate_limit_exceeded")] * 3)
    assert len(host.record(host.generate(**through).image["id"])["attempts"]) == 2

    for answer, code, billed in (
        (refuse(400, "Your request was rejected by the safety system.", "moderation_blocked"), "policy", False),
        (refuse(429, "You exceeded your current quota.", "insufficient_quota"), "quota", False),
        (refuse(401, f"Incorrect API key provided: {user.relay.key}", "invalid_api_key"), "auth", False),
        (refuse(504, "Gateway timeout"), "timeout", True),
        (cut, "timeout", True),
    ):
        user.relay.usual = answer
        record = host.record(host.generate(**through).images[0]["id"])
        error = record["error"]
        assert error["code"] == code, error
        assert error["may_be_billed"] == billed, error
        assert len(record["attempts"]) == 1, error
    assert host.generate(provider="openai", model="no-such-model").error["code"] == "model_not_found"


def test_the_cost_that_it_reports_is_the_records(user, program, host):
    start(user, program("litellm"))
    call = {"model": "gpt-image-2", "prompt": "a paper lantern"}
    headers = {"Authorization": f"Bearer {user.env['OPENAI_API_KEY']}"}
    direct = httpx2.post(f"{user.env['OPENAI_BASE_URL']}/v1/images/generations", json=call, headers=headers)
    amount = pytest.approx(float(direct.headers["x-litellm-response-cost"]), abs=1e-10)
    image = host.generate(provider="openai").image
    assert image["cost"] == {"amount": amount, "currency": "USD"}
    assert image["cost"]["amount"] > 0
    assert host.generate(provider="openai", images=[image["id"]]).image["cost"] == image["cost"]


def test_gemini_through_its_chat_route(user, program, host):
    vendors.become(user, "gemini")
    start(user, program("litellm"), "gemini-3-pro-image", "gemini", "/v1beta")
    user.configure(relay='[providers.openai]\nroute = "chat"')
    through = {"provider": "openai", "model": "gemini-3-pro-image"}
    image = host.generate(size="2K", ratio="16:9", **through).image
    assert [Path(image["path"]).read_bytes()] == user.relay.made
    assert image["width"] == 2752
    assert image["height"] == 1536

    # The first request was refused for new-api's `extra_body`, which LiteLLM passes on. It is not sent again.
    user.relay.seen.clear()
    assert host.generate("another", size="2K", **through).image
    assert len(user.relay.seen) == 1

    assert host.generate(images=[image["id"]], **through).image["width"] == 2752
    assert user.relay.seen[-1].upload().size == (2752, 1536)

    user.relay.seen.clear()
    for answer, code in (
        ({"candidates": [{"finishReason": "IMAGE_SAFETY"}]}, "policy"),
        ({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "policy"),
        ({"candidates": [{"content": {"parts": [{"text": "Which cat?"}]}, "finishReason": "STOP"}]}, "bad_reply"),
    ):
        usage = {"usageMetadata": {"promptTokenCount": 4, "totalTokenCount": 4}}
        user.relay.usual = lambda exchange, body=answer | usage: exchange.reply(200, body)
        assert host.generate(str(answer), **through).error["code"] == code
    assert len(user.relay.seen) == 3


def test_gemini_through_its_images_route(user, program, host):
    vendors.become(user, "gemini")
    start(user, program("litellm"), "gemini-3-pro-image", "gemini", "/v1beta")
    assert host.generate(provider="openai", model="gemini-3-pro-image", size="2K", ratio="16:9").image["width"] == 2752
