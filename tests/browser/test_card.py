import base64
import re
from pathlib import Path

import pytest
from mcp import MCPError
from playwright.sync_api import expect

from agnes_mcp.server.catalog import CARD_URI
from tests.browser.conftest import button, compose, double_click, drag, hold, press, type_into
from tests.support import artist, pictures, sheets
from tests.support.standin import refuse
from tests.support.user import eventually

RESTARTING = {"code": -32603, "message": "The server is restarting."}
ON_AGNES = '(provider "agnes", model "agnes-image-2.5-flash")'


def show_card(page, host, result, errors=(), abilities=("serverTools",), **context):
    """`errors` is a list whose entries answer the next reads."""

    def read(uri):
        try:
            return {"error": errors.pop()} if errors else host.read(uri)
        except MCPError as error:
            return {"error": {"code": error.code, "message": error.message}}

    page.expose_function("readResource", read)
    page.expose_function("callTool", lambda call: host.call(call["name"], **call["arguments"]).raw)
    page.set_content(Path(__file__).with_name("card_host.html").read_text("utf-8"))
    given = {"result": result.raw, "context": context, "abilities": {name: {} for name in abilities}}
    page.evaluate("start", {"html": host.read(CARD_URI)["text"], **given})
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
    expect(card.locator("img.picture")).to_have_js_property("naturalWidth", 1024)
    card.get_by_role("button", name="Download").click()
    blob = asked(page, "ui/download-file")["contents"][0]["resource"]["blob"]
    assert base64.b64decode(blob) == Path(result.image["path"]).read_bytes()
    type_into(card.get_by_role("textbox"), "at night")
    card.get_by_role("textbox").press("Enter")
    assert asked(page, "ui/message")["content"][0]["text"] == f"Edit image {result.image['id']} {ON_AGNES}: at night"


@pytest.mark.parametrize(("locale", "words"), [("en", "Pictures to buy: 1"), ("zh-CN", "需要生成 1 张")])
def test_the_card_of_a_dry_run_says_what_would_be_bought(host, page, locale, words):
    card = show_card(page, host, host.generate(dry_run=True), locale=locale)
    expect(card.locator("body")).to_contain_text(words, use_inner_text=True)


def test_the_card_follows_the_hosts_theme_and_language_and_shows_a_refusal(host, page):
    card = show_card(page, host, host.generate(size="huge"), locale="zh-CN", theme="dark")
    expect(card.locator(".placard")).to_contain_text("'huge' 无法识别")
    expect(card.locator("html")).to_have_css("color-scheme", "dark")
    page.evaluate("tell('host-context-changed', {locale: 'en-GB', theme: 'light'})")
    expect(card.locator(".placard")).to_contain_text("Failed")
    expect(card.locator("html")).to_have_css("color-scheme", "light")


def test_the_card_reads_again_after_a_failure(user, host, page):
    user.configure("wait_seconds = 0")
    expect(show_card(page, host, host.generate(size="1K"), errors=[RESTARTING]).locator("img")).to_be_visible()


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
    assert (
        asked(page, "ui/message")["content"][0]["text"]
        == f"Edit image {user.project / 'art/small.jpg'} {ON_AGNES}: in blue"
    )


def test_the_card_of_a_folders_export_shows_each_file(user, host, page):
    for number in range(6):
        user.write(f"photos/{number}.png", pictures.png(60, 40) if number else pictures.png(60, 40)[:-60])
    card = show_card(page, host, host.call("export_image", image="photos", out="web/"))
    expect(card.locator("img")).to_have_count(5)
    expect(card.locator(".placard")).to_contain_text("Failed")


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


def message(page):
    return asked(page, "ui/message")["content"][0]["text"]


def test_a_large_photograph_is_shown_and_downloaded_whole(user, host, page):
    (picture := pictures.scene(5248, 2944)).paste(pictures.noise(1600, 1400))
    user.agnes.draw = lambda *pixels: pictures.encoded(picture, compress_level=1)
    result = host.generate(size="4K", ratio="16:9")
    assert result.image["bytes"] > 6 * 2**20
    card = show_card(page, host, result)
    card.locator("button.frame").click()
    expect(card.locator("img.picture")).to_have_js_property("naturalWidth", 5248, timeout=60_000)
    press(card, "Download")
    blob = asked(page, "ui/download-file")["contents"][0]["resource"]["blob"]
    assert base64.b64decode(blob) == Path(result.image["path"]).read_bytes()


@pytest.mark.parametrize("full_screen", [False, True])
@pytest.mark.parametrize("how", ["double click", "held key"])
def test_an_edit_is_sent_once(host, page, how, full_screen):
    card = show_card(page, host, host.generate(size="64x64"))
    (card.locator("button.frame") if full_screen else button(card, "Edit")).click()
    type_into(card.get_by_role("textbox"), "at night")
    hold(page, "Enter", 0.5) if how == "held key" else double_click(page, button(card, "Send"))
    asked(page, "ui/message")
    expect(card.get_by_role("status")).to_contain_text("Sent")
    assert len(page.evaluate("messages")) == 1


def test_enter_that_picks_a_chinese_word_sends_nothing(host, page):
    result = host.generate(size="64x64")
    card = show_card(page, host, result)
    press(card, "Edit")
    compose(page, "yewan", "夜晚")
    page.keyboard.type("!")
    page.keyboard.press("Enter")
    assert message(page) == f"Edit image {result.image['id']} {ON_AGNES}: 夜晚!"


def test_a_card_that_loses_its_server_says_so_and_catches_up(user, host, page):
    user.configure("wait_seconds = 0")
    user.agnes.gate.clear()
    page.clock.install()
    card = show_card(page, host, host.generate(size="64x64"), errors := [RESTARTING] * 40)

    def time_passes():
        page.clock.run_for(15_000)
        return not errors

    eventually(lambda: time_passes() or len(errors) < 5)
    expect(card.locator(".placard")).to_contain_text("The server does not answer")
    user.agnes.gate.set()
    eventually(lambda: time_passes() and card.locator("img").count())


def test_a_card_in_a_host_without_resources_does_not_spin_for_ever(user, host, page):
    user.configure("wait_seconds = 0")
    user.agnes.gate.clear()
    card = show_card(page, host, host.generate(), [{"code": -32601, "message": "Method not found"}] * 9)
    expect(card.locator(".placard")).to_contain_text("Ask for it in the chat")


def test_a_failure_among_many_shows_its_reason(user, host, page):
    user.relay.next.append(refuse(400, "content policy violation"))
    card = show_card(page, host, host.generate(provider="relay", size="64x64", subjects=[*"abcde"]))
    expect(card.get_by_text("under its content policy")).to_be_visible()


def test_an_image_whose_file_was_renamed_is_still_shown(user, host, page):
    result = host.generate(size="64x64", out="a.png")
    (user.project / "a.png").rename(user.project / "b.png")
    card = show_card(page, host, result)
    expect(card.locator(".note")).to_contain_text("moved or deleted")
    expect(card.locator("img")).to_be_visible()


@pytest.fixture
def street(user, host):
    user.agnes.next.append(artist.draws(lambda seen, size: artist.street(*size)))
    user.agnes.usual = artist.repaints_the_door(0)
    return host.generate(size="1K", ratio="3:2")


def in_full_screen(page, host, result, **options):
    card = show_card(page, host, result, **options)
    card.locator("button.frame").first.click()
    return card


def test_a_painted_area_reaches_the_model_as_a_short_name_that_works_as_a_mask(host, page, street):
    card = in_full_screen(page, host, street)
    press(card, "Brush")
    drag(page, card, (0.5, 0.45), (0.5, 0.55))
    type_into(card.get_by_role("textbox"), "a blue door")
    press(card, "Send")
    image, mask = re.fullmatch(r'Edit image (\w+) .+ with mask "(mask_\w{10})": a blue door', message(page)).groups()
    edited = pictures.opened(host.generate("a blue door", images=image, mask=mask).image["path"])
    assert artist.is_within(artist.changed(edited, pictures.opened(street.image["path"])), (540, 300, 710, 530))


def test_a_host_that_lets_the_card_call_no_tool_still_has_the_box(host, page, street):
    card = in_full_screen(page, host, street, abilities=())
    expect(card.locator(".tools button")).to_have_text(["Move", "Box", "Extend"])
    press(card, "Box")
    drag(page, card, (0.1, 0.1), (0.2, 0.2))
    drag(page, card, (0.75, 0.75), (0.25, 0.5))
    type_into(card.get_by_role("textbox"), "a cat")
    page.keyboard.press("Enter")
    box = re.search(r'mask "(.+)"', message(page))[1]
    assert [round(float(number)) for number in re.findall(r"([\d.]+)%", box)] == pytest.approx([25, 50, 50, 25], abs=1)


def test_the_card_extends_to_a_ratio(host, page, street):
    card = in_full_screen(page, host, street)
    for name in ("Extend", "21:9", "Send"):
        press(card, name)
    assert 'with fit "extend" and ratio 21:9' in message(page)


def test_the_card_compares_an_edit_with_its_parent(host, page, street):
    card = in_full_screen(page, host, host.generate(images=street.image["id"], size="600x400"))
    press(card, "Compare")
    expect(card.locator("img.before")).to_have_js_property("naturalWidth", 1248)


def test_the_arrows_move_through_a_cards_images_in_full_screen(host, page):
    card = in_full_screen(page, host, host.generate(size="64x64", subjects=["one", "two"]))
    page.keyboard.press("ArrowRight")
    expect(card.locator("header b")).to_have_text("two")


def test_an_edit_names_the_pictures_own_provider(host, page):
    card = show_card(page, host, host.generate(provider="relay", size="64x64"))
    press(card, "Edit")
    type_into(card.get_by_role("textbox"), "at night")
    page.keyboard.press("Enter")
    assert '(provider "relay", model "gpt-image-2"): at night' in message(page)


def test_a_download_has_its_files_own_name(host, page):
    press(show_card(page, host, host.generate(size="8x8", out="大图 1.png")), "Download")
    assert asked(page, "ui/download-file")["contents"][0]["resource"]["uri"] == "file:///大图 1.png"


def test_the_card_shows_no_backtick_and_no_flag(user, host, page):
    user.agnes.next.append(refuse(401, "Invalid token"))
    card = show_card(page, host, host.generate(size="8x8"))
    expect(card.locator(".placard code")).to_have_text("agnes-mcp console")
    expect(card.locator(".placard")).not_to_contain_text("`")
    page.evaluate("(result) => tell('tool-result', result)", host.generate(size="1x1", ratio="x").raw)
    expect(card.locator(".placard")).to_contain_text("Ratio")


def test_the_card_plays_an_animation(user, host, page):
    user.agnes.usual = sheets.drawing()
    card = show_card(page, host, host.generate("a robot waves", frames=4, out="wave.webp"))
    expect(card.locator("img")).to_have_attribute("src", re.compile("^data:image/webp"))
    assert pictures.opened(base64.b64decode(card.locator("img").get_attribute("src").partition(",")[2])).n_frames == 4


def test_the_card_offers_a_document_and_no_edit_of_it(user, host, page):
    user.configure("preview = false")
    batch = host.generate(size="64x36", subjects=["a", "b"]).data["batch"]
    card = show_card(page, host, host.call("export_image", image=batch, out="deck.pptx"))
    expect(card.locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(button(card, "Edit")).to_have_count(0)
    press(card, "Download")
    resource = asked(page, "ui/download-file")["contents"][0]["resource"]
    assert base64.b64decode(resource["blob"]) == (user.project / "deck.pptx").read_bytes()
    assert resource["mimeType"].endswith("presentation")


def test_a_card_goes_on_with_a_server_that_was_started_again(user, page):
    user.configure("wait_seconds = 0")
    user.agnes.gate.clear()
    hosts = [user.host()]
    result = hosts[0].generate(size="64x64")
    hosts[0].close()
    hosts.append(user.host())
    card = show_card(page, hosts[1], result)
    expect(card.locator(".spinner")).to_be_visible()
    user.agnes.gate.set()
    expect(card.locator("img")).to_be_visible()
    assert len(user.agnes.seen) == 1


def test_with_many_images_the_card_tells_each_note_once(user, host, page):
    user.configure('fallback = ["relay"]\nretries = 0')
    user.agnes.usual = refuse(402, "insufficient_user_quota")
    card = show_card(page, host, host.generate(subjects=list("abcde"), size="16x16"))
    expect(card.locator("#notes li", has_text="fallback relay")).to_have_count(1)


def test_with_many_images_the_card_tells_of_an_uncut_sheet(user, host, page):
    user.agnes.usual = sheets.drawing(missing=1)
    card = show_card(page, host, host.generate(subjects=list("abcdef"), sheet=True, background="transparent"))
    expect(card.locator("#notes")).to_contain_text("where 6 were expected")


def test_the_card_does_not_enlarge_a_small_animation(user, host, page):
    user.agnes.usual = sheets.drawing()
    card = show_card(page, host, host.generate(frames=4, size="200x200"))
    expect(card.locator(".frame img")).to_have_js_property("clientWidth", 200)
