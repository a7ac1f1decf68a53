from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import (
    button,
    choose,
    compose,
    devtools,
    double_click,
    drag,
    hold,
    open_viewer,
    press,
    purchases,
    spots,
    type_into,
)
from tests.support import artist, pictures
from tests.support.standin import refuse

PAINTED = """(canvas, [x, y]) =>
  canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3] > 0"""


def is_painted(viewer, x, y):
    return viewer.locator(".marks").evaluate(PAINTED, [x, y])


@pytest.mark.parametrize("how", ["double click", "held key"])
def test_one_press_of_again_buys_once(host, console, how):
    host.generate(size="8x8")
    page = console("gallery")
    again, sent = button(open_viewer(page), "Again"), purchases(page)

    def it_is_shown():
        expect(page.locator(".tile[data-status=done]")).to_have_count(2)
        expect(page.locator(".viewer .actions button").nth(3)).to_be_visible()

    if how == "double click":
        double_click(page, again, between=it_is_shown)
    else:
        again.focus()
        hold(page, "Enter", 3)
    it_is_shown()
    press(page, "Close")
    assert len(sent) == 1


def test_back_closes_the_viewer_and_a_reload_keeps_it(host, console):
    host.generate(size="8x8", count=2)
    page = console("presets")
    page.get_by_role("link", name="Gallery").click()
    viewer = open_viewer(page)
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(button(viewer, "Previous")).to_be_visible()
    press(viewer, "Export")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    open_viewer(page)
    press(viewer, "Close")
    page.wait_for_url("**/#gallery")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Presets")


def test_a_deleted_parent_leaves_the_arrows_and_the_comparison_working(host, cli, console):
    host.generate("the oldest", size="8x8")
    parent = host.generate(size="1K").image["id"]
    host.generate("the edit", images=parent, size="500x500")
    cli("history", "delete", parent, "--files")
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, parent)
    expect(page.locator("#toast")).to_have_text("No longer in the history")
    press(viewer, "Compare")
    expect(viewer.locator(".before")).to_have_js_property("naturalWidth", 1024)
    drag(page, viewer, (0.5, 0.5), (0.2, 0.5))
    assert float(viewer.get_by_role("slider").input_value()) == pytest.approx(20, abs=1)
    page.keyboard.press("ArrowRight")
    expect(viewer.locator(".prompt")).to_have_text("the oldest")


@pytest.fixture
def street(user, host):
    """1248 by 832, with a yellow door in its middle."""
    user.agnes.next.append(artist.draws(lambda seen, size: artist.street(*size)))
    user.agnes.usual = artist.repaints_the_door(0)
    return pictures.opened(host.generate(size="1K", ratio="3:2").image["path"])


def edited(page, host, change):
    type_into(page.get_by_label("What should change?"), change)
    page.keyboard.press("Enter")
    expect(page.locator(".tile[data-status=done]")).to_have_count(2)
    return pictures.opened(host.history()[0]["path"])


def test_only_what_is_left_painted_changes(host, console, street):
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Brush")
    drag(page, viewer, (0.1, 0.1), (0.2, 0.2))
    page.keyboard.press("ControlOrMeta+z")
    assert not is_painted(viewer, 0.15, 0.15)
    drag(page, viewer, (0.8, 0.8))
    assert is_painted(viewer, 0.8, 0.8)
    press(viewer, "Eraser")
    drag(page, viewer, (0.79, 0.79), (0.81, 0.79), (0.81, 0.81), (0.79, 0.81))
    assert not is_painted(viewer, 0.8, 0.8)
    press(viewer, "Brush")
    drag(page, viewer, (0.5, 0.45), (0.5, 0.55))
    result = edited(page, host, "a blue door")
    assert pictures.near(result.getpixel((624, 416)), artist.BLUE, 30)
    assert artist.is_within(artist.changed(result, street), (580, 335, 668, 497))


def test_a_box_lands_where_it_is_dragged_however_far_the_picture_is_zoomed(host, console, street):
    page = console("gallery")
    viewer = open_viewer(page)
    page.mouse.move(*spots(viewer, (0.55, 0.45))[0])
    for _ in range(3):
        page.mouse.wheel(0, -120)
    expect(viewer.locator(".scale")).to_have_text("160%")
    drag(page, viewer, (0.5, 0.5), (0.45, 0.55))
    press(viewer, "Box")
    drag(page, viewer, (0.6, 0.6), (0.4, 0.4))
    edited(page, host, "a blue door")
    box = [float(part.removesuffix("%")) for part in host.record(host.history()[0]["id"])["mask"].split(",")]
    assert box == pytest.approx([40, 40, 20, 20], abs=0.3)


def test_a_painted_area_outlasts_a_star_and_the_viewers_closing(console, street):
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Brush")
    drag(page, viewer, (0.3, 0.3))
    press(viewer, "Star")
    expect(button(viewer, "Star")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(button(viewer, "Move")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    page.wait_for_url("**/#gallery")
    assert is_painted(open_viewer(page), 0.3, 0.3)


def test_one_finger_paints_and_two_zoom(console, street):
    page = console("gallery", viewport={"width": 375, "height": 740}, has_touch=True)
    session, viewer = devtools(page), open_viewer(page)

    def touch(*moments):
        for index, fingers in enumerate([spots(viewer, *moment) for moment in moments]):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
            session.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if index else "touchStart", "touchPoints": points}
            )
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    button(viewer, "Brush").tap()
    touch([(0.2, 0.2)], [(0.2, 0.5)], [(0.2, 0.8)])
    touch([(0.5, 0.5), (0.7, 0.5)], [(0.4, 0.5), (0.8, 0.5)])
    expect(viewer.locator(".scale")).to_have_text("55%")
    assert is_painted(viewer, 0.2, 0.65)
    assert not is_painted(viewer, 0.5, 0.5)


def test_a_picture_is_extended_to_the_ratio_that_is_picked(user, host, console, street):
    user.agnes.usual = artist.draws(lambda seen, size: seen.upload().convert("RGB").resize(size))
    page = console("gallery")
    viewer = open_viewer(page)
    for name in ("Extend", "1:1"):
        press(viewer, name)
    double_click(page, button(viewer, "Generate"))
    expect(viewer.locator("img.picture")).to_have_js_property("naturalHeight", 1248)
    assert len(user.agnes.seen) == 2


def test_enter_that_picks_a_chinese_word_asks_for_no_edit(user, host, console):
    host.generate(size="64x64")
    page = console("gallery")
    open_viewer(page).get_by_role("textbox").click()
    page.keyboard.type("x")
    compose(page, "lanse", "蓝色")
    page.keyboard.press("Enter")
    expect(page.locator(".tile[data-status=done]")).to_have_count(2)
    assert user.agnes.seen[1].fields["prompt"] == "x蓝色"


def test_an_export_that_changes_only_the_format_is_then_what_is_shown_and_downloaded(host, console):
    host.generate(size="300x200", out=f"{'a-very-long-name-' * 4}.png")
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Export")
    page.get_by_label("Format").select_option("webp")
    press(page.locator(".sheet"), "Export")
    shown = viewer.locator(".files [aria-pressed=true]")
    expect(shown).to_contain_text("300 × 200 · WEBP")
    assert (
        shown.locator(".name")
        .evaluate("(name) => name.scrollWidth <= name.clientWidth && name.lastChild.data")
        .endswith(".webp")
    )
    assert page.request.get(viewer.locator("img.picture").evaluate("(it) => it.src")).body()[8:12] == b"WEBP"
    with page.expect_download() as download:
        viewer.get_by_role("link", name="Download").click()
    assert pictures.opened(Path(download.value.path())).format == "WEBP"


def test_a_bare_name_is_a_file_in_the_images_own_project_and_is_replaced_only_if_asked(user, connect, console):
    connect(workspace=str(user.outside)).generate(size="300x200", format="jpg")
    page = console("gallery")
    viewer, sheet = open_viewer(page), page.locator(".sheet")
    for size in ("30x20", "60x20"):
        press(viewer, "Export")
        type_into(sheet.get_by_label("Save as"), "banner")
        type_into(sheet.locator("input[name=size]"), size)
        if size == "60x20":
            expect(sheet.get_by_role("alert")).to_contain_text("banner.jpg already exists")
            sheet.get_by_label("Replace a file").check()
        press(sheet, "Export")
        expect(viewer.locator(".files [aria-pressed=true]")).to_contain_text(size.replace("x", " × "))
        expect(viewer.locator("img.picture")).to_have_js_property("naturalWidth", int(size[:2]))
    assert pictures.opened(user.outside / "banner.jpg").size == (60, 20)


def test_the_export_preview_follows_the_crop_and_writes_nothing(user, host, console):
    host.generate(size="1K")
    page = console("gallery")
    press(open_viewer(page), "Export")
    preview = page.get_by_alt_text("What will be saved")
    type_into(page.locator("input[name=ratio]"), "4:1")
    expect(preview).to_have_js_property("naturalHeight", 128)
    centred = preview.get_attribute("src")
    page.locator("summary").click()
    page.get_by_label("A crop keeps").select_option("top")
    expect(preview).not_to_have_attribute("src", centred)
    type_into(page.get_by_label("Size limit"), "lots")
    expect(page.locator(".sheet").get_by_role("alert")).to_contain_text("Size limit")
    assert list(user.output.iterdir()) == user.originals()


def test_the_export_dialog_pads_with_a_colour_and_makes_icons(user, host, console):
    host.generate(size="300x200")
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Export")
    type_into(page.locator("input[name=size]"), "16, 64")
    choose(page, "fit", "pad")
    page.get_by_label("Format").select_option("ico")
    page.get_by_label("Background").select_option("colour")
    page.locator("input[type=color]").fill("#102030")  # the picker is the system's own window
    type_into(page.get_by_label("Save as"), "favicon")
    page.keyboard.press("Enter")
    expect(viewer.locator(".files")).to_contain_text("favicon.ico")
    icon = pictures.opened(user.project / "favicon.ico")
    assert icon.info["sizes"] == {(16, 16), (64, 64)}
    assert icon.convert("RGB").getpixel((32, 1)) == (16, 32, 48)


def test_export_and_edit_take_the_file_that_is_shown(host, console):
    host.generate(size="300x200")
    host.call("export_image", image="last", size="40x40", out="square.webp")
    page = console("gallery")
    viewer = open_viewer(page)
    viewer.locator(".files").get_by_text("square.webp").click()
    press(viewer, "Export")
    expect(page.locator(".outcome b")).to_contain_text("40 × 40 · WEBP")
    page.keyboard.press("Escape")
    press(viewer, "Edit in Create")
    expect(page.locator("output")).to_contain_text("40 × 40")


def test_the_export_preview_gives_the_name_that_is_free(host, console):
    taken = Path(host.generate(size="300x200").image["path"])
    page = console("gallery")
    press(open_viewer(page), "Export")
    expect(page.locator(".outcome small")).to_have_text(str(taken.with_stem(f"{taken.stem}-2")))


def test_an_area_that_is_all_erased_leaves_an_edit_of_the_whole(host, console, street):
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Brush")
    drag(page, viewer, (0.5, 0.5))
    press(viewer, "Eraser")
    viewer.get_by_role("slider").press("End")
    drag(page, viewer, (0.5, 0.5))
    edited(page, host, "at night")
    assert "mask" not in host.record(host.history()[0]["id"])


def test_the_words_of_a_refused_edit_are_still_there(user, host, console):
    source = host.generate(size="64x64").image["id"]
    user.agnes.next.append(refuse(400, "no", "content_policy_violation"))
    page = console("gallery")
    viewer = open_viewer(page)
    type_into(viewer.get_by_role("textbox"), "at night")
    page.keyboard.press("Enter")
    expect(viewer.locator(".placard")).to_contain_text("content policy")
    press(viewer, source)
    expect(viewer.get_by_role("textbox")).to_have_value("at night")


def test_an_image_can_be_exported_with_the_history_off(user, console):
    user.configure("history = false")
    page = console()
    type_into(page.locator("textarea[name=prompt]"), "a fox")
    choose(page, "tier", "1K")
    press(page, "Generate")
    expect(page.locator(".tile[data-status=done]")).to_be_visible()
    press(open_viewer(page), "Export")
    expect(page.locator(".outcome b")).to_contain_text("1024 × 1024")


@pytest.mark.parametrize("landing", ["Again · paid", "Edit in Create", "Delete"])
def test_the_second_click_of_opening_an_image_presses_nothing(user, host, console, landing):
    host.generate(provider="relay", size="8x8", subjects=[*"abcdefghijkl"])
    page = console("gallery")
    box = button(open_viewer(page), landing).bounding_box()
    page.keyboard.press("Escape")
    expect(page.locator(".viewer")).to_have_count(0)
    sent = purchases(page)
    page.mouse.move(box["x"] + 45, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator(".viewer dl")).to_be_visible()
    press(page, "Close")
    expect(page.locator("dialog")).to_have_count(0)
    assert sent == []


def test_a_painted_area_and_its_words_outlast_a_reload(host, console, street):
    page = console("gallery")
    viewer = open_viewer(page)
    press(viewer, "Brush")
    drag(page, viewer, (0.5, 0.45), (0.5, 0.55))
    type_into(page.get_by_label("What should change?"), "a blue door")
    page.reload()
    expect(page.get_by_label("What should change?")).to_have_value("a blue door")
    assert is_painted(viewer, 0.5, 0.5)


def test_a_style_is_not_offered_as_the_picture_before(user, host, console):
    host.call("set_defaults", preset="ink", images=[str(user.write("style.png", pictures.png(30, 40)))])
    host.generate(preset="ink", size="8x8")
    viewer = open_viewer(console("gallery"))
    expect(button(viewer, "Brush")).to_be_visible()
    expect(button(viewer, "Compare")).to_have_count(0)


def open_photo(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, "Edit your own photo")
    chooser.value.set_files(path)
    expect(page.locator("img.picture")).not_to_have_js_property("naturalWidth", 0)
    return page.locator(".viewer")


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])  # the second is one that a browser cannot show
def test_ones_own_photo_is_painted_on_with_no_generation_first(user, host, console, kind):
    photo, user.agnes.usual = artist.street(1248, 832), artist.repaints_the_door(0)
    page = console()
    viewer = open_photo(page, user.write(f"街道.{kind.lower()}", pictures.encoded(photo, kind)))
    press(viewer, "Brush")
    drag(page, viewer, (0.5, 0.45), (0.5, 0.55))
    type_into(page.get_by_label("What should change?"), "a blue door")
    page.keyboard.press("Enter")
    expect(button(viewer, "Compare")).to_be_visible()
    result = pictures.opened(host.history()[0]["path"])
    assert pictures.near(result.getpixel((624, 416)), artist.BLUE, 30)
    assert artist.is_within(artist.changed(result, photo), (580, 335, 668, 497))
    assert len(user.agnes.seen) == 1


def test_ones_own_photo_is_cut_out_for_free(user, console):
    page = console()
    on_green = artist.on_background(artist.badge(400), (0, 255, 0))
    viewer = open_photo(page, user.write("badge.png", pictures.encoded(on_green)))
    press(viewer, "Cut out")
    expect(page.locator(".outcome")).to_contain_text("badge-400x400.png")
    press(page.locator(".sheet"), "Export")
    expect(viewer.get_by_role("link", name="Download")).to_be_visible()
    assert pictures.opened(user.output / "badge-400x400.png").getpixel((0, 0))[3] == 0
    assert user.agnes.seen == []
