import base64
import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import (
    button,
    choose,
    compose,
    double_click,
    go_to,
    hold,
    only_in_chromium,
    open_viewer,
    press,
    purchases,
    type_into,
    upload,
)
from tests.support import artist, pictures
from tests.support.standin import refuse

COPY = """async ([text, base64]) => {
  const picture = new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], {type: "image/png"});
  const words = new Blob([text], {type: "text/plain"});
  await navigator.clipboard.write([new ClipboardItem({"image/png": picture, "text/plain": words})]);
}"""


def prompt(page):
    return page.locator("textarea[name=prompt]")


def finished(page, count):
    expect(page.locator(".tile[data-status=done]")).to_have_count(count)
    expect(page.locator(".tile")).to_have_count(count)


def prompts(standin):
    return sorted(seen.fields["prompt"] for seen in standin.seen)


@pytest.mark.parametrize("how", ["double click", "held key"])
def test_one_press_of_generate_buys_once(console, how):
    page = console()
    choose(page, "tier", "1K")
    choose(page, "count", "4")
    type_into(prompt(page), "a fox")
    sent = purchases(page)
    if how == "double click":
        double_click(page, button(page, "Generate"), between=lambda: finished(page, 4))
    else:
        page.keyboard.down("Control")
        hold(page, "Enter", 3)
        page.keyboard.up("Control")
    finished(page, 4)
    go_to(page, "presets")
    assert len(sent) == 1


def test_enter_in_an_input_method_or_in_a_field_buys_nothing(user, console):
    page = console()
    choose(page, "tier", "exact")
    prompt(page).click()
    compose(page, "huli", "狐狸", control=True)
    type_into(page.get_by_label("Width"), "64")
    page.keyboard.press("Enter")
    type_into(page.get_by_label("Height"), "48")
    press(page, "Generate")
    expect(page.locator(".tile[data-status=done]", has_text="64 × 48")).to_be_visible()
    assert prompts(user.agnes) == ["狐狸"]


def test_a_reload_keeps_the_form(user, console):
    page = console()
    type_into(prompt(page), "a long thought")
    choose(page, "ratio", "16:9")
    for name, picture in (("small.png", pictures.png(30, 40)), ("large.png", pictures.png(1100, 1100, True))):
        upload(page, user.write(name, picture))
        expect(page.get_by_alt_text(name)).to_be_visible()
        page.reload()
    expect(prompt(page)).to_have_value("a long thought")
    expect(page.locator("input[name=ratio]:checked")).to_have_value("16:9")
    press(page, "Generate")
    finished(page, 1)
    assert [user.agnes.seen[0].upload(index).height for index in (0, 1)] == [40, 1100]


def test_an_edit_takes_nothing_from_the_preset_that_was_last_used(user, host, console):
    host.generate(size="300x200")
    host.call("set_defaults", preset="ink", template="in ink", size="640x640")
    page = console("presets")
    press(page, "Use")
    choose(page, "count", "3")
    go_to(page, "gallery")
    press(open_viewer(page), "Edit in Create")
    expect(prompt(page)).to_be_focused()
    page.keyboard.type("in blue")
    press(page, "Generate")
    finished(page, 2)
    expect(page.locator(".tile small")).to_contain_text(["300 × 200", "300 × 200"])
    assert user.agnes.seen[1].fields["prompt"] == "in blue"


def test_saving_as_a_preset_keeps_the_references_and_shows_them(user, console):
    page = console()
    upload(page, user.write("a.png", pictures.png(30, 40)))
    expect(page.locator(".references li")).to_have_count(1)
    press(page, "Save as a preset")
    type_into(page.get_by_label("Name"), "mine")
    press(page, "Save")
    expect(page.locator("select[name=preset]")).to_contain_text("mine")
    go_to(page, "presets")
    expect(page.locator(".card .references img")).to_have_js_property("naturalWidth", 30)


@pytest.mark.parametrize("name", ["null", "[]", "__proto__"])
def test_any_word_can_name_a_preset(user, console, cli, name):
    cli("defaults", "--size", "1K")
    page = console("presets")
    press(page, "New preset")
    type_into(page.get_by_label("Name"), name)
    type_into(page.get_by_label("Size"), "64x48")
    press(page, "Save")
    press(page, "Use")
    expect(page.locator("output")).to_contain_text("64 × 48")
    assert json.loads(cli("defaults", "--json").stdout)["defaults"] == {"size": "1K"}


def test_after_looking_around_a_key_brings_real_images(user, console):
    del user.env["AGNES_API_KEY"], user.env["RELAY_KEY"]
    page = console()
    press(page, "Look around without a key")
    expect(page.locator("output")).to_contain_text("placeholder")
    go_to(page, "settings")
    press(page.locator("[data-name=agnes]"), "Add a key")
    type_into(page.get_by_label("API key"), user.agnes.key)
    page.keyboard.press("Enter")
    expect(page.locator("[data-name=agnes] code")).to_be_visible()
    go_to(page, "create")
    type_into(prompt(page), "a fox")
    press(page, "Generate")
    finished(page, 1)
    assert prompts(user.agnes) == ["a fox"]


def test_a_width_that_is_out_of_sight_stops_nothing(console):
    page = console()
    type_into(prompt(page), "a fox")
    choose(page, "tier", "exact")
    type_into(page.get_by_label("Width"), "10000")
    expect(page.get_by_role("alert")).to_contain_text("from 1 to 8192")
    choose(page, "tier", "1K")
    press(page, "Generate")
    finished(page, 1)


def test_text_that_is_pasted_with_a_picture_is_kept(console):
    page = console(permissions=["clipboard-read", "clipboard-write"])
    only_in_chromium(page)
    prompt(page).click()
    page.evaluate(COPY, ["like this one", base64.b64encode(pictures.png(30, 40)).decode()])
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator(".references li")).to_have_count(1)
    expect(prompt(page)).to_have_value("like this one")


def test_the_plan_shows_each_refusal_once_before_generate_is_pressed(user, console):
    user.configure(relay="daily_limit = 2")
    page = console()
    page.get_by_label("Provider").select_option("relay")
    choose(page, "count", "3")
    expect(page.get_by_role("alert")).to_contain_text("daily limit of 2")
    choose(page, "count", "2")
    expect(page.locator("output")).to_contain_text("2 images · relay · paid")
    page.get_by_label("Format").select_option("jpg")
    page.get_by_label("Background").select_option("transparent")
    type_into(prompt(page), "a fox")
    press(page, "Generate")
    expect(page.get_by_text("JPEG")).to_have_count(1)
    assert user.relay.seen == []


def test_a_chinese_reader_is_told_which_dropped_file_is_bad(user, console):
    page = console(locale="zh-CN")
    upload(page, user.write("笔记.png", "not a picture"))
    expect(page.locator("#toast")).to_contain_text("'笔记.png' 不是")


def test_subjects_come_out_transparent_in_the_chosen_format(user, host, console):
    user.agnes.usual = artist.paints_on_the_key
    page = console()
    choose(page, "mode", "subjects")
    type_into(page.get_by_label("List"), "a key\n\na lock")
    type_into(prompt(page), "an icon of {subject}")
    choose(page, "tier", "1K")
    page.get_by_label("Format").select_option("webp")
    page.get_by_label("Background").select_option("transparent")
    press(page, "Generate")
    finished(page, 2)
    expect(page.locator(".tile figcaption span")).to_have_text(["a key", "a lock"])
    made = pictures.opened(host.history()[0]["path"])
    assert made.format == "WEBP"
    assert made.getpixel((0, 0))[3] == 0


def test_each_prompt_is_made_by_each_model_side_by_side(user, console):
    page = console()
    choose(page, "mode", "prompts")
    type_into(page.get_by_label("List"), "a fox\nan owl")
    choose(page, "tier", "1K")
    page.get_by_label("Side by side with").select_option(label="relay · gpt-image-2")
    expect(page.locator("output")).to_contain_text("4 images · 2 models · 2 paid")
    press(page, "Generate")
    finished(page, 4)
    expect(page.locator(".tile small")).to_contain_text(["agnes-image", "gpt-image-2"] * 2)
    assert prompts(user.relay) == prompts(user.agnes) == ["a fox", "an owl"]


def test_the_provider_in_the_plan_is_the_one_that_is_asked(user, cli, console):
    page = console()
    choose(page, "tier", "1K")
    type_into(prompt(page), "a fox")
    expect(page.locator("output")).to_have_text("1024 × 1024agnes")
    page.wait_for_timeout(500)  # for the plan that the last key asked for
    cli("defaults", "--provider", "relay")
    page.keyboard.press("Control+Enter")
    finished(page, 1)
    assert user.relay.seen == []


def test_no_model_stands_side_by_side_with_itself(console):
    page = console()
    page.get_by_label("Side by side with").select_option(label="relay · gpt-image-2")
    page.get_by_label("Provider").select_option("relay")
    expect(page.locator("output small")).to_have_text("relay · paid")


def test_a_prompt_around_subjects_becomes_a_template_around_prompts(console):
    page = console()
    type_into(prompt(page), "an icon of {subject}, flat")
    press(page, "Save as a preset")
    expect(page.get_by_label("Template")).to_have_value("an icon of {prompt}, flat")


def test_a_cut_out_that_did_not_work_is_marked_in_the_grid(user, console):
    user.agnes.usual = artist.draws(lambda seen, size: artist.street(*size))
    page = console()
    type_into(prompt(page), "a key")
    choose(page, "tier", "1K")
    page.get_by_label("Background").select_option("transparent")
    press(page, "Generate")
    expect(page.locator(".tile")).to_contain_text("Not as asked")


def test_a_style_that_is_saved_as_a_preset_is_sent_once(user, console):
    page = console()
    choose(page, "mode", "subjects")
    type_into(page.get_by_label("List"), "a key")
    type_into(prompt(page), "A flat icon of {subject}, on cream")
    upload(page, user.write("style.png", pictures.png(30, 40)))
    expect(page.locator(".references li")).to_have_count(1)
    press(page, "Save as a preset")
    type_into(page.get_by_label("Name"), "icons")
    press(page, "Save")
    expect(page.locator("select[name=preset]")).to_have_value("icons")
    type_into(prompt(page), "A flat icon of {subject}, on cream")
    go_to(page, "presets")
    press(page, "Use")
    expect(page.locator(".as-sent p")).to_contain_text("A flat icon of a key, on cream")
    shown = page.locator(".as-sent p").text_content()
    press(page, "Generate")
    finished(page, 1)
    assert prompts(user.agnes) == [shown]
    assert shown.count("flat icon") == 1
    assert len(user.agnes.seen[0].uploads) == 1


def test_a_preset_takes_no_reference_from_the_last_edit(host, console):
    host.generate(size="64x64")
    host.call("set_defaults", preset="ink", template="in ink")
    page = console()
    press(open_viewer(page), "Edit in Create")
    expect(page.locator(".references li")).to_have_count(1)
    go_to(page, "presets")
    press(page, "Use")
    expect(page.locator("select[name=preset]")).to_have_value("ink")
    expect(page.locator(".references li")).to_have_count(0)


@pytest.mark.parametrize(
    ("saved", "chosen", "pixels"),
    [({"size": "1200x630"}, ("ratio", "1:1"), "1:1"), ({"ratio": "1:1"}, ("tier", "exact"), "1200x630")],
)
def test_a_preset_is_saved_over_one_whose_shape_differs_on_a_low_screen(host, console, saved, chosen, pixels):
    host.call("set_defaults", preset="old", **saved)
    page = console(viewport={"width": 1280, "height": 600})
    page.get_by_label("Preset").select_option("old")
    choose(page, *chosen)
    press(page, "Save as a preset")
    type_into(page.get_by_label("Name"), "new")
    expect(button(page, "Save")).to_be_in_viewport(ratio=1)
    press(page, "Save")
    expect(page.locator("select[name=preset]")).to_have_value("new")
    assert list(host.call("set_defaults").data["presets"]["new"].values()) == [pixels]


def test_an_empty_list_buys_nothing(console):
    page = console()
    sent = purchases(page)
    choose(page, "mode", "subjects")
    type_into(prompt(page), "an icon of {subject}")
    press(page, "Generate")
    expect(page.get_by_role("alert")).to_contain_text("The list is empty")
    assert sent == []


def test_the_pixels_beside_generate_are_those_that_each_model_gives(user, host, console):
    page = console()
    choose(page, "tier", "1K")
    choose(page, "ratio", "16:9")
    type_into(prompt(page), "a fox")
    page.get_by_label("Side by side with").select_option(label="relay · gpt-image-2")
    expect(page.locator("output")).to_contain_text("2 models")
    shown = page.locator("output b").text_content()
    press(page, "Generate")
    finished(page, 2)
    assert set(shown.split(" / ")) == {f"{image['width']} × {image['height']}" for image in host.history()}


def test_the_pixels_beside_generate_are_those_of_an_uploads_edit(user, host, console):
    page = console()
    type_into(prompt(page), "at night")
    upload(page, user.write("photo.png", pictures.png(1003, 417)))
    expect(page.locator("output b")).not_to_have_text(re.compile(r"^(\d+) × \1$|^$|choice"))
    shown = page.locator("output b").text_content()
    press(page, "Generate")
    finished(page, 1)
    assert shown == "{width} × {height}".format(**host.history()[0])


def test_the_cost_stands_beside_generate(user, console):
    user.configure(relay="price = 0.04")
    page = console()
    page.get_by_label("Provider").select_option("relay")
    choose(page, "count", "3")
    expect(page.locator("output")).to_contain_text("3 images · relay · about $0.12")


def test_create_falls_back_and_says_so_beforehand(user, console):
    user.configure('fallback = ["relay"]')
    user.agnes.usual = refuse(401, "Invalid token")
    page = console()
    type_into(prompt(page), "a fox")
    expect(page.locator("output")).to_contain_text("if it is down, relay")
    press(page, "Generate")
    finished(page, 1)
    assert len(user.relay.seen) == 1
