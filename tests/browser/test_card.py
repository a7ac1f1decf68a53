import base64
from pathlib import Path

import pytest
from mcp import MCPError
from playwright.sync_api import expect

from agnes_mcp.server.catalog import CARD_URI
from tests.browser.conftest import type_into
from tests.support import pictures
from tests.support.standin import refuse


def show_card(page, host, result, failures=0, **context):
    errors = [{"code": -32603, "message": "The server is restarting."}] * failures

    def read(uri):
        try:
            return {"error": errors.pop()} if errors else host.read(uri)
        except MCPError as error:
            return {"error": {"code": error.code, "message": error.message}}

    page.expose_function("readResource", read)
    page.set_content(Path(__file__).with_name("card_host.html").read_text("utf-8"))
    page.evaluate("start", {"html": host.read(CARD_URI)["text"], "result": result.raw, "context": context})
    return page.frame_locator("iframe")


@pytest.fixture
def page(new_page):
    return new_page()


def asked(page, method):
    return page.wait_for_function("(method) => asked[method]", arg=method).json_value()


def test_the_card_fills_in_as_slow_images_finish(user, host, page):
    user.configure("wait_seconds = 0")
    user.relay.gate.clear()
    card = show_card(page, host, host.generate(provider="relay", subjects=["<b>a</b>", *"bcde"]))
    expect(card.locator(".placard")).to_have_count(5)
    user.relay.gate.set()
    expect(card.locator("img")).to_have_count(5)
    expect(card.locator("figcaption b").first).to_have_text("<b>a</b>")


def test_the_card_enlarges_downloads_and_hands_an_edit_back(host, page):
    result = host.generate(size="1K")
    card = show_card(page, host, result)
    card.locator("button.frame").click()
    assert asked(page, "ui/request-display-mode") == {"mode": "fullscreen"}
    expect(card.locator("img")).to_have_js_property("naturalWidth", 1024)
    card.get_by_role("button", name="Download").click()
    blob = asked(page, "ui/download-file")["contents"][0]["resource"]["blob"]
    assert base64.b64decode(blob) == Path(result.image["path"]).read_bytes()
    card.get_by_role("button", name="Edit").click()
    type_into(card.get_by_role("textbox"), "at night")
    card.get_by_role("textbox").press("Enter")
    assert asked(page, "ui/message")["content"][0]["text"] == f"Edit image {result.image['id']}: at night"


def test_the_card_follows_the_hosts_theme_and_language_and_shows_a_refusal(host, page):
    card = show_card(page, host, host.generate(size="huge"), locale="zh-CN", theme="dark")
    expect(card.locator(".placard")).to_contain_text("'huge' 无法识别")
    expect(card.locator("html")).to_have_css("color-scheme", "dark")
    page.evaluate("tell('host-context-changed', {locale: 'en-GB', theme: 'light'})")
    expect(card.locator(".placard")).to_contain_text("Failed")
    expect(card.locator("html")).to_have_css("color-scheme", "light")


def test_the_card_reads_again_after_a_failure(user, host, page):
    user.configure("wait_seconds = 0")
    expect(show_card(page, host, host.generate(size="1K"), failures=1).locator("img")).to_be_visible()


def test_the_card_says_so_when_its_image_has_left_the_history(user, host, cli, page):
    user.configure("preview = false")
    result = host.generate(size="1K")
    cli("history", "clear", "--yes")
    expect(show_card(page, host, result).locator(".placard")).to_have_text("No longer in the history")


def test_the_card_of_an_export_downloads_and_edits_that_file(user, host, page):
    host.generate(size="64x64", out="first.png")
    card = show_card(page, host, host.call("export_image", image="last", size="30x20", out="art/small.jpg"))
    expect(card.locator("figcaption b")).to_have_text("art/small.jpg")
    card.get_by_role("button", name="Download").click()
    blob = asked(page, "ui/download-file")["contents"][0]["resource"]["blob"]
    assert base64.b64decode(blob) == (user.project / "art/small.jpg").read_bytes()
    card.get_by_role("button", name="Edit").click()
    type_into(card.get_by_role("textbox"), "in blue")
    page.keyboard.press("Enter")
    assert asked(page, "ui/message")["content"][0]["text"] == f"Edit image {user.project / 'art/small.jpg'}: in blue"


def test_the_card_of_a_folders_export_shows_its_sheet(user, host, page):
    for number in range(6):
        user.write(f"photos/{number}.png", pictures.png(60, 40) if number else pictures.png(60, 40)[:-60])
    card = show_card(page, host, host.call("export_image", image="photos", out="web/"))
    expect(card.locator("figcaption b").first).to_have_text("5 files")
    expect(card.locator("img")).to_have_count(1)
    expect(card.locator(".placard")).to_contain_text("damaged")


def test_a_sheet_of_models_is_not_taken_for_the_one_picture_that_came(user, host, page):
    user.relay.next.append(refuse(400, "content policy violation"))
    card = show_card(page, host, host.generate(size="64x32", items=[{"provider": "agnes"}, {"provider": "relay"}]))
    expect(card.locator("img")).to_have_js_property("naturalWidth", 64)


def test_the_card_shows_the_notes(user, host, page, monkeypatch):
    monkeypatch.chdir(user.home)
    card = show_card(page, host, host.generate(size="64x64", out="a.png"))
    expect(card.locator(".note")).to_contain_text("There is no project folder")


def test_downloading_a_deleted_file_says_that_it_is_gone(host, page):
    card = show_card(page, host, result := host.generate(size="1K"))
    asked(page, "resources/read")  # the card has seen that the file is there
    expect(card.get_by_role("button", name="Download")).to_be_visible()
    Path(result.image["path"]).unlink()
    card.get_by_role("button", name="Download").click()
    expect(card.locator(".placard")).to_have_text("The file was moved or deleted")
