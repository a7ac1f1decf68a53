"""The known services: adding one, and getting the file that was asked for from each."""

import json

import pytest

from agnes_mcp.config import settings
from agnes_mcp.config.home import Home
from agnes_mcp.config.schema import KINDS
from agnes_mcp.providers.services import kind_at
from tests.support import pictures, vendors

KEY = "sk-only-for-this-test-0123456789"


def endpoint(name):
    return settings.load(Home.find()).provider(name).endpoint


def test_every_service_has_a_stand_in():
    assert set(KINDS) == {"agnes", "openai", "comfyui", *vendors.VENDORS}


@pytest.mark.parametrize("kind", vendors.VENDORS)
def test_each_service_gives_the_file_that_was_asked_for(user, host, kind):
    vendors.become(user, kind)
    image = host.generate(provider="relay", size="1200x630", quality="high", seed=7).image
    assert pictures.opened(image["path"]).size == (1200, 630)
    assert len(user.relay.seen) == 1


@pytest.mark.parametrize("kind", [kind for kind in vendors.VENDORS if kind != "zhipu"])
def test_each_service_gets_the_references_of_an_edit(user, host, kind):
    vendors.become(user, kind)
    sources = [user.write(f"{width}.png", pictures.png(width, 200)) for width in (300, 310)]
    for count in (1, 2):
        assert host.generate(provider="relay", images=list(map(str, sources[:count]))).image
        assert [data for _, data in user.relay.seen[-1].uploads] == [path.read_bytes() for path in sources[:count]]


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("zhipu", {"images": ["a.png"]}, "draws from words alone"),
        ("xai", {"images": ["a.png"] * 4}, "at most 3 references"),
        ("modelscope", {"prompt": "猫" * 2001}, "at most 2,000 characters"),
    ],
)
def test_what_a_service_cannot_take_is_refused_before_anything_is_sent(user, host, kind, arguments, cause):
    vendors.become(user, kind)
    user.write("a.png", pictures.png(64, 64))
    assert cause in host.generate(provider="relay", **arguments).refusal
    assert not user.relay.seen


@pytest.mark.parametrize("kind", ["dashscope", "siliconflow"])
def test_a_service_that_needs_a_size_gets_one_unasked(user, host, kind):
    vendors.become(user, kind)
    assert host.generate(provider="relay").image


def test_an_edit_model_is_sent_no_size_and_its_picture_is_fitted(user, host):
    vendors.become(user, "siliconflow")
    source = str(user.write("a.png", pictures.png(64, 64)))
    image = host.generate(provider="relay", model="Qwen/Qwen-Image-Edit-2509", images=[source], ratio="2:1").image
    assert pictures.opened(image["path"]).size == (1024, 512)


def test_openrouter_is_asked_by_ratio_for_a_model_that_goes_by_pixels(user, host):
    vendors.become(user, "openrouter")
    image = host.generate(provider="relay", model="openai/gpt-image-2", ratio="2:1", size="2K").image
    assert image["width"] == 2 * image["height"]
    assert user.relay.seen[0].fields["resolution"] == "2K"


def test_the_user_can_turn_a_watermark_back_on(user, host):
    vendors.become(user, "ark")
    user.configure(relay='kind = "ark"\nextra = {watermark = true}')
    host.generate(provider="relay")
    assert user.relay.seen[0].fields["watermark"] is True


def test_google_is_sent_no_bearer_key(user, host):
    vendors.become(user, "gemini")
    host.generate(provider="relay")
    assert "authorization" not in user.relay.seen[0].headers


def test_a_model_with_alpha_is_asked_for_it_on_geminis_route(user, host):
    vendors.become(user, "gemini")
    host.generate(provider="relay", model="gemini-nano-banana-3", background="transparent")
    assert user.relay.seen[0].fields["generationConfig"]["imageConfig"] == {"background": "TRANSPARENT"}


@pytest.mark.parametrize("kind", ["gemini", "openrouter"])
def test_doctor_reads_a_services_own_list(user, cli, kind):
    vendors.become(user, kind)
    user.relay.models = ["gemini-9-image"]
    assert "(gemini-9-image)" in cli("doctor").output


# Setting one up


def test_a_key_is_all_the_set_up_that_a_service_needs(user, cli, host):
    assert "--provider ark" in cli("key", "set", "Ark", stdin=KEY).output
    assert endpoint("ark").base_url == "https://ark.cn-beijing.volces.com/api/v3"
    [ark] = [each for each in host.call("set_defaults").data["providers"] if each["name"] == "ark"]
    assert ark["usable"]


def test_a_second_key_replaces_the_first_and_keeps_the_settings(user, cli):
    cli("key", "set", "ark", stdin="first-key")
    cli("config", "set", "providers.ark.daily_limit", "5")
    cli("config", "set", "providers.ark.base_url", user.relay.url)
    cli("key", "set", "ark", stdin=user.relay.key)
    assert endpoint("ark").daily_limit == 5
    assert not user.files_holding("first-key")


def test_removing_a_service_says_so_once(user, cli):
    cli("key", "set", "ark", stdin=KEY)
    assert ["Removed ark" in cli("config", "unset", "providers.ark").output for _ in range(2)] == [True, False]


def test_a_misspelt_service_is_not_taken_for_a_key(user, cli):
    assert "no provider or known service doubao" in cli("key", "set", "doubao").output


def test_a_blank_key_adds_no_service(user, cli):
    cli("key", "set", "ark", stdin=" \n")
    assert "ark" not in cli("config").output


def test_a_key_that_lies_in_the_environment_adds_no_service(user, host):
    user.env.update(ARK_API_KEY=KEY, GEMINI_API_KEY=KEY)
    assert "agnes-mcp key set ark" in host.generate(provider="ark").refusal


@pytest.mark.parametrize(
    ("table", "kind", "base_url"),
    [
        ('base_url = "https://api.siliconflow.cn/v1"', "siliconflow", "https://api.siliconflow.cn/v1"),
        ('base_url = "https://open.bigmodel.cn"', "zhipu", "https://open.bigmodel.cn/api/paas/v4"),
        ('base_url = "https://api.x.ai/v1"\nkind = "openai"', "openai", "https://api.x.ai/v1"),
        ('base_url = "https://api.x.ai.example/v1"', "openai", "https://api.x.ai.example/v1"),
        ('kind = "xai"', "xai", "https://api.x.ai/v1"),
        ("", "gemini", "https://generativelanguage.googleapis.com/v1beta"),
    ],
)
def test_a_service_is_known_by_its_kind_else_its_address_else_its_name(user, table, kind, base_url):
    user.write(user.state / "config.toml", f"[providers.gemini]\n{table}")
    assert endpoint("gemini").kind == kind
    assert endpoint("gemini").base_url == base_url


def test_an_unknown_kind_is_refused_with_the_known_ones(cli, user):
    assert "siliconflow" in cli("config", "set", "providers.relay.kind", "silicon").output


# Telling a model what each can do


def test_set_defaults_says_briefly_what_each_model_can_do(user, host):
    vendors.become(user, "ark")
    [relay] = [each for each in host.call("set_defaults").data["providers"] if each["name"] == "relay"]
    assert (
        relay["can"]["doubao-seedream-5-5-261028"] == "draws up to 2144x2144, 10 references, draws transparency itself"
    )


def test_a_relay_with_hundreds_of_models_makes_no_long_report(user, host, cli):
    user.relay.models = [f"flux-{number}" for number in range(500)]
    cli("doctor")
    assert len(host.call("set_defaults").text) < 2500


def test_the_models_resource_covers_a_model_that_takes_no_size(user, host):
    user.configure(relay="sizes = []")
    [relay] = [each for each in json.loads(host.read("agnes://models")["text"])["providers"] if each["name"] == "relay"]
    assert relay["can"]["gpt-image-2"].startswith("chooses its own size")


def test_google_is_told_to_store_nothing_and_a_relay_is_not(user, host):
    vendors.serve_only(user.relay, "gemini")
    host.generate(provider="relay", model="gemini-3-pro-image")
    vendors.become(user, "gemini")
    host.generate(provider="relay")
    assert [seen.fields.get("store") for seen in user.relay.seen[-2:]] == [None, False]


@pytest.mark.parametrize("kind", ["siliconflow", "zhipu"])
def test_a_watermark_is_announced_until_the_user_has_chosen(user, host, cli, kind):
    vendors.become(user, kind)
    assert "visible mark" in cli("key", "set", "relay", stdin=user.relay.key).stderr
    assert "visible mark" in host.generate(provider="relay").image["notes"][0]
    cli("config", "set", "providers.relay.watermark", "false")
    assert "notes" not in host.generate("another", provider="relay").image
    switches = [
        seen.headers.get("x-enable-watermark", seen.fields.get("watermark_enabled")) for seen in user.relay.seen
    ]
    assert switches == [None, "0" if kind == "siliconflow" else False]


def test_the_users_headers_go_to_the_provider_alone_and_are_never_shown(user, host, cli):
    cli("config", "set", "providers.relay.headers", "X-Team=t0p-secret")
    user.relay.usual = vendors.as_link
    host.generate(provider="relay")
    assert user.relay.seen[0].headers["x-team"] == "t0p-secret"
    assert "x-team" not in user.relay.downloads[0].headers
    assert "t0p-secret" not in cli("config", "--json").stdout


@pytest.mark.parametrize("headers", ['{A = "1\\r\\nB: 2"}', '{"A B" = "1"}', '{Host = "x"}', '{A = "水印"}', "{A = 0}"])
def test_a_header_that_cannot_be_sent_is_refused(user, host, headers):
    user.configure(relay=f"headers = {headers}")
    assert "providers.relay.headers" in host.generate(provider="relay").refusal


@pytest.mark.parametrize(
    ("kind", "call", "sent"),
    [
        ("ark", {"background": "transparent"}, {"background": "transparent"}),
        ("ark", {"model": "doubao-seedream-5-0-flash-260915", "size": "1K"}, {"size": "1024x1024"}),
        ("zhipu", {"quality": "low"}, {"quality": "hd"}),
        (
            "xai",
            {"model": "grok-imagine-image-2.0", "ratio": "9:20", "quality": "high"},
            {"aspect_ratio": "9:20", "quality": "medium"},
        ),
    ],
)
def test_a_model_is_sent_what_it_takes(user, host, kind, call, sent):
    vendors.become(user, kind)
    assert host.generate(provider="relay", **call).statuses == ["done"]
    assert sent.items() <= user.relay.seen[0].fields.items()


def test_dashscope_is_known_at_a_workspaces_address():
    assert kind_at("https://ws-1.cn-beijing.maas.aliyuncs.com/compatible-mode/v1") == "dashscope"
