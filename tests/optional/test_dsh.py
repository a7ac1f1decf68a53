"""The real DeepSeek Harness, headless and as a web app, after `install dsh`."""

import json
import re
import shutil
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import button, drag, launch, type_into
from tests.support import artist, pictures
from tests.support.dsh import VISION, WebApp, scripted_model
from tests.support.standin import refuse
from tests.support.user import COMMAND, eventually

HERO = ("generate_image", {"prompt": "a lighthouse", "size": "1200x630", "out": "public/hero.webp"})


@pytest.fixture
def model(user):
    with scripted_model(user) as model:
        yield model


@pytest.fixture
def patch(user):
    return user.home / ".dsh/cordis.patch.yml"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as browser:
        expect.set_options(timeout=30_000)
        yield browser


@pytest.fixture
def start(browser, user, program, model):
    command = program("dsh")

    def start(*, install=True, **options):
        assert not install or user.run("install", "dsh").returncode == 0
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 1000}, "locale": "en-US"} | options)
        return WebApp(user, command, page, model)

    yield start
    for context in browser.contexts:
        context.close()


def latest_id(heard):
    return re.findall(r"img_\w{6}", heard)[-1]


@pytest.mark.parametrize("how", [[], ["--plain"]], ids=["plugin", "plain"])
@pytest.mark.parametrize("vision", [False, True], ids=["text", "vision"])
def test_a_headless_turn_delivers_the_file(user, program, model, patch, vision, how):
    user.write(patch, VISION if vision else "[]\n")
    user.run("install", "dsh", *how)
    model.script.append(HERO)
    turn = user.run("--profile", "headless", "draw a lighthouse", command=program("dsh"))
    assert "Here it is." in turn.stdout, turn.stderr
    assert pictures.opened(user.project / "public/hero.webp").size == (1200, 630)
    assert "public/hero.webp" in model.heard[-1]
    assert ("data:image/" in model.heard[-1]) == vision


def test_dsh_starts_after_the_plugin_is_removed(user, program, model):
    user.run("install", "dsh")
    user.run("install", "dsh", "--remove")
    assert "Here it is." in user.run("--profile", "headless", "hello", command=program("dsh")).stdout


def test_the_picture_shows_again_after_a_reload_and_each_chat_has_its_own_project(user, start):
    shop = user.write(user.home / "shop/index.html", "").parent
    dsh = start()
    assert "image unavailable" not in dsh.turn(HERO)
    expect(dsh.card.locator("img")).to_be_visible()
    dsh.page.reload()
    expect(dsh.card.locator("img")).to_be_visible()
    dsh.press("Add workspace")
    dsh.choose_folder("shop")
    dsh.turn(HERO)
    assert sorted(user.home.glob("*/public/hero.webp")) == [shop / "public/hero.webp", dsh.site / "public/hero.webp"]


def test_the_card_enlarges_downloads_and_shows_a_large_file_in_its_folder(user, start):
    opened, opener = user.root / "opened", user.write(user.root / "bin/xdg-open", "")
    user.write(opener, f'#!/bin/sh\necho "$1" > "{opened}"\n').chmod(0o755)
    user.env["PATH"] = f"{opener.parent}:{user.env['PATH']}"
    user.agnes.draw = lambda *size: pictures.png(*size, photographic=True)
    dsh = start()
    dsh.turn(("generate_image", {"prompt": "a lighthouse", "size": "4K", "out": "art/big.png"}))
    dsh.card.locator("button.frame").click()
    expect(dsh.card.locator("img.picture")).to_have_js_property("naturalWidth", 4096)
    assert dsh.frames.bounding_box() == {"x": 0, "y": 0, "width": 1280, "height": 1000}
    dsh.page.keyboard.press("Escape")
    expect(dsh.frames).not_to_have_attribute("popover", "manual")
    with dsh.page.expect_download() as download:
        button(dsh.card, "Download").click()
    assert download.value.suggested_filename == "big.png"
    assert download.value.path().read_bytes() == (dsh.site / "art/big.png").read_bytes()
    button(dsh.card, "Show in folder").click()
    assert eventually(lambda: opened.exists() and opened.read_text("utf-8").strip()) == str(dsh.site / "art")


def test_edit_asks_the_model_and_leaves_a_draft_alone(start):
    dsh = start()
    image_id = latest_id(dsh.turn(HERO))
    type_into(draft := dsh.page.locator("textarea").last, "half a thought")
    button(dsh.card, "Edit").click()
    type_into(dsh.card.get_by_role("textbox"), "at night")
    dsh.page.keyboard.press("Enter")
    expect(dsh.page.get_by_text(f"Edit image {image_id}: at night")).to_be_visible()
    eventually(lambda: f"Edit image {image_id}: at night" in dsh.model.heard[-1])
    expect(draft).to_have_value("half a thought")


def test_a_slow_image_fills_its_one_card_however_often_the_model_polls(user, start):
    user.configure("wait_seconds = 1")
    user.agnes.gate.clear()
    dsh = start()

    def poll(heard):
        return "get_images", {"ids": [latest_id(heard)]}

    dsh.turn(HERO, poll, poll)
    expect(dsh.card.locator(".placard")).to_contain_text("Generating")
    user.agnes.gate.set()
    expect(dsh.card.locator("img")).to_be_visible()
    expect(dsh.frames).to_have_count(1)
    dsh.turn(poll, text="show it again")
    expect(dsh.frames).to_have_count(2)


def test_an_export_has_a_card_of_its_own_file(start):
    dsh = start()
    dsh.turn(HERO, ("export_image", {"image": "last", "size": "300x300", "out": "icon.png"}))
    dsh.page.reload()
    expect(dsh.frames).to_have_count(2)
    expect(dsh.card.locator("img")).to_have_js_property("naturalHeight", 300)
    with dsh.page.expect_download() as download:
        button(dsh.card, "Download").click()
    assert download.value.path().read_bytes() == (dsh.site / "icon.png").read_bytes()


def test_a_failure_is_shown_and_stop_cancels(user, start):
    user.agnes.next.append(refuse(400, "no", "content_policy_violation"))
    dsh = start()
    dsh.turn(HERO)
    expect(dsh.card.locator(".placard")).to_contain_text(re.compile("^Failed.*policy"))
    user.agnes.gate.clear()
    dsh.model.script.append(HERO)
    dsh.send("again")
    eventually(lambda: len(user.agnes.seen) == 2)
    dsh.press("Stop.*")
    expect(dsh.card.locator(".placard")).to_contain_text("Cancelled")


def test_slash_image_works_as_a_chats_first_words_with_a_pasted_picture_and_no_model(user, start):
    dsh = start()
    dsh.send("/image a cat's hat --size 500x700 --out hat.png", paste=pictures.png(400, 300))
    expect(dsh.card.locator("img")).to_be_in_viewport(ratio=0.99)
    assert pictures.opened(dsh.site / "hat.png").size == (500, 700)
    assert user.agnes.seen[0].upload().size == (400, 300)
    button(dsh.card, "Edit").click()
    type_into(dsh.card.get_by_role("textbox"), "in blue --please")
    dsh.page.keyboard.press("Enter")
    expect(dsh.frames).to_have_count(2)
    expect(dsh.card.locator("img")).to_be_visible()
    assert [seen.fields["prompt"] for seen in user.agnes.seen] == ["a cat's hat", "in blue --please"]
    assert dsh.model.heard == []
    dsh.turn(text="use it on the page")
    assert dsh.turn(text="thanks").count("The user ran /image a cat's hat") == 1
    expect(dsh.frames).to_have_count(2)


def test_an_area_painted_on_the_card_of_a_slash_image_is_all_that_changes(user, start):
    user.agnes.next.append(artist.draws(lambda seen, size: artist.street(*size)))
    user.agnes.usual = artist.repaints_the_door(0)
    dsh = start()
    dsh.send("/image a street --size 1248x832 --out street.png")
    dsh.card.locator("button.frame").click()
    expect(dsh.frames).to_have_attribute("popover", "manual")
    button(dsh.card, "Brush").click()
    drag(dsh.page, dsh.card, (0.5, 0.45), (0.5, 0.55))
    type_into(dsh.card.get_by_role("textbox"), "a blue door")
    dsh.page.keyboard.press("Enter")
    expect(dsh.frames).to_have_count(2)
    expect(dsh.card.locator("img")).to_be_visible()
    edited = pictures.opened(next(user.output.glob("*-1248x832.png")))
    assert artist.is_within(artist.changed(edited, pictures.opened(dsh.site / "street.png")), (580, 335, 668, 497))


def test_a_vision_model_can_edit_a_picture_that_was_pasted_to_it(user, start, patch):
    user.write(patch, VISION)

    def edit(heard):
        return "generate_image", {"prompt": "at night", "images": re.findall(r"sha256:\w{64}", heard)}

    start().turn(edit, paste=pictures.png(400, 300))
    assert user.agnes.seen[0].upload().size == (400, 300)


def test_the_console_is_a_section_of_the_settings_in_dshs_theme_and_language(user, start):
    console = start(locale="zh-CN", color_scheme="dark").open_settings()
    expect(console.locator("html")).to_have_css("color-scheme", "dark")
    type_into(console.get_by_label("提示词", exact=True), "一只猫")
    console.get_by_label("提示词", exact=True).press("Control+Enter")
    expect(console.locator(".tile img")).to_have_js_property("complete", True)
    assert user.agnes.seen[0].fields["prompt"] == "一只猫"


def test_a_card_follows_a_change_of_theme_and_language(start):
    dsh = start()
    dsh.turn(HERO)
    dsh.press("Settings")
    dsh.press("Dark")
    dsh.press("English")
    dsh.page.get_by_text("中文").click()
    expect(button(dsh.card, "下载")).to_be_attached()
    expect(dsh.card.locator("html")).to_have_css("color-scheme", "dark")
    expect(button(dsh.page, "Agnes 生图")).to_be_visible()


def test_a_missing_server_is_explained_and_is_used_once_it_is_back(user, start, patch):
    moved = user.outside / "agnes-mcp"
    user.run("install", "dsh")
    user.write(patch, patch.read_text("utf-8").replace(json.dumps(COMMAND), json.dumps(str(moved))))
    dsh = start(install=False)
    assert "could not be started" in dsh.turn(HERO)
    expect(dsh.page.get_by_role("alert")).to_contain_text("agnes-mcp install dsh")
    shutil.copy(COMMAND, moved)
    dsh.turn(HERO)
    expect(dsh.card.locator("img")).to_be_visible()


def test_a_card_keeps_filling_in_after_the_server_is_killed(user, start):
    user.agnes.gate.clear()
    dsh = start()
    dsh.send("/image a fox")
    expect(dsh.card.locator(".placard")).to_contain_text("Generating")
    eventually(lambda: user.agnes.seen)
    family = psutil.Process(dsh.process.pid).children(recursive=True)
    [server] = [child for child in family if Path(child.cmdline()[-1]) == Path(COMMAND)]
    server.kill()
    user.agnes.gate.set()
    expect(dsh.card.locator("img")).to_be_visible()


def test_a_file_that_is_picked_from_the_menu_keeps_its_folder(user, start):
    user.write(user.home / "site/hero shot.png", pictures.png(111, 111))
    user.write(user.home / "site/public/hero shot.png", pictures.png(222, 222))
    dsh = start()
    box = dsh.page.locator("textarea").last
    box.press_sequentially("/image darken @public/her", delay=30)
    dsh.page.get_by_role("option", name=re.compile("hero shot")).click()
    expect(box).to_have_value(re.compile("public/hero shot.png"))
    box.press("Enter")
    assert eventually(lambda: user.agnes.seen)[0].upload().size == (222, 222)


def test_slash_image_needs_no_space_before_chinese(user, start):
    start().send("/image一只猫")
    assert eventually(lambda: user.agnes.seen)[0].fields["prompt"] == "一只猫"


def test_a_mistyped_command_can_be_put_back(start):
    dsh = start()
    dsh.send("/image a cat --szie 1K")
    dsh.press("Put it back in the box")
    expect(dsh.page.locator("textarea").last).to_have_value("/image a cat --szie 1K")


def test_a_long_chat_opens_at_its_end_and_a_new_command_comes_into_view(start):
    dsh = start()
    dsh.turn(*[("generate_image", {"prompt": f"fox {n}", "size": "1K"}) for n in range(5)])
    for _ in range(3):
        dsh.page.reload()
        expect(dsh.frames).to_have_count(5)
        for frame in dsh.frames.all():
            expect(frame.content_frame.locator("img")).to_be_attached()
        expect(dsh.page.get_by_text("Here it is.")).to_be_in_viewport()
    dsh.page.mouse.move(1200, 300)
    dsh.page.mouse.wheel(0, -5000)
    dsh.send("/image a cat")
    expect(dsh.frames).to_have_count(6)
    expect(dsh.card.locator("img")).to_be_in_viewport()


def test_escape_closes_the_settings_from_inside_the_console(start):
    dsh = start()
    dsh.open_settings().get_by_role("link", name="Gallery").click()
    dsh.page.keyboard.press("Escape")
    expect(dsh.page.get_by_role("dialog")).to_be_hidden()
