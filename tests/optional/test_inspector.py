import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.hosts import Result
from tests.support.serving import adding_token, free_port, is_listening
from tests.support.user import COMMAND, eventually


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("provider", ["agnes", "relay"])
def test_the_inspector_gets_a_saved_image_and_a_preview(user, program, request, transport, era, provider):
    inspector = program("mcp-inspector")
    if transport == "stdio":
        server = [COMMAND, *(word for pair in user.env.items() for word in ("-e", "=".join(pair)))]
    else:
        server = [
            request.getfixturevalue("http_url"),
            "--transport",
            "http",
            "--header",
            "Authorization: Bearer secret",
        ]
    call = [
        "--method",
        "tools/call",
        "--tool-name",
        "generate_image",
        "--tool-arg",
        "prompt=a fox",
        f"provider={provider}",
    ]
    ran = user.run("--cli", *server, *call, "--protocol-era", era, "--format", "json", command=inspector)
    assert ran.returncode == 0, ran.stderr
    result = Result(json.loads(ran.stdout)["result"])
    assert [Path(result.image["path"]).read_bytes()] == getattr(user, provider).made
    assert len(result.previews) == 1


@pytest.mark.parametrize(
    "scenario",
    ["server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"],
)
def test_conformance(user, program, http_url, scenario):
    with adding_token(http_url, "secret") as origin:
        ran = user.run("server", "--url", f"{origin}/mcp", "--scenario", scenario, command=program("conformance"))
    assert ran.returncode == 0, ran.stdout
    assert "0 failed" in ran.stdout, ran.stdout
    assert "Passed: 0" not in ran.stdout, ran.stdout


def test_the_card_shows_its_picture_in_the_inspectors_page(user, program, http_url, browser):
    port = free_port()
    options = {"MCP_INSPECTOR_API_TOKEN": "T", "HOST": "127.0.0.1", "MCP_AUTO_OPEN_ENABLED": "false"}
    user.spawn("--web", command=program("mcp-inspector"), env={**user.env, **options, "CLIENT_PORT": str(port)})
    eventually(lambda: is_listening(port))
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    with adding_token(http_url, "secret") as origin:
        page.goto(
            f"http://127.0.0.1:{port}/?serverUrl={origin}/mcp&transport=http&autoConnect=T&openApp=generate_image"
        )
        page.get_by_role("textbox", name="prompt").fill("a fox")
        page.get_by_role("button", name="Open App").click()
        card = page.frame_locator("iframe").frame_locator("iframe")
        expect(card.locator("img")).to_have_js_property("naturalWidth", 683)
        card.locator("button.frame").click()
        expect(card.locator("img.picture")).to_have_js_property("naturalWidth", 2048)
        page.screenshot(path=user.root / "inspector.png")
        page.close()
