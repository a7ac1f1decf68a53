"""Sheets, series, animations and documents, made and put together on the page."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import choose, downloaded, go_to, open_viewer, press, type_into
from tests.support import pictures, sheets

THINGS = [f"thing {number}" for number in range(1, 5)]


@pytest.fixture(autouse=True)
def _draws_sheets(user):
    user.agnes.usual = user.relay.usual = sheets.drawing()


def make_many(page, together):
    choose(page, "mode", "subjects")
    type_into(page.get_by_label("List"), "\n".join(THINGS))
    choose(page, "together", together)


def test_a_sheet_is_one_purchase_and_one_group(user, console):
    user.configure(relay="price = 0.04")
    page = console()
    make_many(page, "sheet")
    page.get_by_label("Provider").select_option("relay")
    expect(page.locator("output")).to_contain_text("4 images, cut from 1 · relay · about $0.04")
    press(page, "Generate")
    expect(page.locator(".together .tile[data-status=done] figcaption span")).to_have_text(THINGS)
    assert len(user.relay.seen) == 1
    go_to(page, "gallery")
    expect(page.locator(".tile .badge")).to_have_text(["Sheet of 4"])
    with zipfile.ZipFile(downloaded(page, open_viewer(page), "Download all")) as zipped:
        colours = [sheets.colour_in(zipped.read(name)) for name in zipped.namelist()]
    assert colours == list(map(sheets.colour_for, THINGS))


def test_a_series_is_one_tile_that_selects_all_of_it(user, host, console):
    page = console()
    make_many(page, "series")
    choose(page, "tier", "1K")
    press(page, "Generate")
    expect(page.locator(".together .tile[data-status=done]")).to_have_count(4)
    assert [len(seen.uploads) for seen in user.agnes.seen] == [0, 1, 1, 1]
    go_to(page, "gallery")
    expect(page.locator(".tile .badge")).to_have_text(["Series of 4"])
    page.get_by_label("Select", exact=True).click()
    press(page.locator(".selection"), "Delete")
    expect(page.locator(".sheet h2")).to_have_text("Delete 4 images?")


def test_a_search_shows_the_one_picture_of_a_series_that_matches(host, console):
    host.generate("{subject}", subjects=THINGS, consistent=True, size="32x18")
    page = console("gallery")
    type_into(page.get_by_role("searchbox"), "thing 3")
    expect(page.locator(".tile figcaption span")).to_have_text(["thing 3"])


def test_an_animation_is_made_and_plays(host, console):
    page = console()
    choose(page, "mode", "animation")
    type_into(page.get_by_label("Prompt", exact=True), "a robot waves")
    page.get_by_label("Frames", exact=False).first.select_option("4")
    press(page, "Generate")
    expect(page.locator(".tile .badge")).to_have_text("Animation")
    shown = open_viewer(page).locator("img.picture").evaluate("(picture) => picture.src")
    assert pictures.opened(page.request.get(shown).body()).n_frames == 4


def test_a_split_shows_its_cuts_on_the_figures_and_writes_a_file_for_each(user, host, console):
    sheet = sheets.grid(list(map(sheets.colour_for, THINGS)), columns=2, size=(600, 600))
    user.agnes.usual = lambda exchange: exchange.reply(
        200, {"data": [{"url": exchange.publish(pictures.encoded(sheet))}]}
    )
    host.generate(size="1K")
    page = console("gallery")
    press(open_viewer(page), "Export")
    type_into(page.get_by_label("Split into"), "auto")
    expect(page.locator(".cut")).to_have_text(["1", "2", "3", "4"])
    picture = page.get_by_alt_text("What will be saved").bounding_box()
    cuts = [cut.bounding_box() for cut in page.locator(".cut").all()]
    middles = [
        [(cut[at] + cut[edge] / 2 - picture[at]) / picture[edge] for at, edge in (("x", "width"), ("y", "height"))]
        for cut in cuts
    ]
    assert [sheet.getpixel((600 * x, 600 * y))[:3] for x, y in middles] == list(map(sheets.colour_for, THINGS))
    page.locator("summary").click()
    type_into(page.locator("input[name=size]"), "64x64")
    type_into(page.get_by_label("Padding"), "8")
    type_into(page.get_by_label("Save as"), "icons")
    page.keyboard.press("Enter")
    expect(page.locator(".sheet h2")).to_have_text("Saved 4 files")
    solid = [
        pictures.opened(path).getchannel("A").point(lambda alpha: alpha > 127)
        for path in (user.project / "icons").iterdir()
    ]
    assert [each.getbbox() for each in solid] == [(8, 8, 56, 56)] * 4


@pytest.fixture
def exporting(host, console):
    """The export dialog for the first three things, in the order 3, 1, 2."""
    host.generate("{subject}", subjects=THINGS, size="64x36")
    page = console("gallery")
    page.get_by_label("Select", exact=True).first.click()
    press(page, "Select all")
    press(page, "Export")
    page.get_by_label("Make").select_option("column")
    press(page, "Leave out: thing 4")
    press(page, "Move earlier: thing 3")
    page.locator(".order li").nth(1).drag_to(page.locator(".order li").first)
    type_into(page.get_by_label("Save as"), "all")
    return page


def export_as(page, product):
    page.get_by_label("Make").select_option(product)
    press(page.locator(".sheet"), "Export")
    expect(page.locator(".viewer").get_by_role("link", name="Download")).to_be_visible()


def test_a_selection_becomes_a_long_picture_in_the_order_shown(user, exporting):
    export_as(exporting, "column")
    column = pictures.opened(user.project / "all.png")
    assert [column.getpixel((32, y))[:3] for y in (18, 54, 90)] == [sheets.colour_for(THINGS[n]) for n in (2, 0, 1)]


def test_a_selections_animation_plays_before_it_is_saved(user, exporting):
    exporting.get_by_label("Make").select_option("animation")
    expect(exporting.get_by_alt_text("What will be saved")).to_have_attribute("src", re.compile("^data:image/gif"))
    export_as(exporting, "animation")
    assert pictures.opened(user.project / "all.gif").n_frames == 3


def test_a_selection_becomes_an_atlas(user, exporting):
    export_as(exporting, "atlas")
    assert len(json.loads((user.project / "all.json").read_text("utf-8"))["frames"]) == 3


@pytest.mark.parametrize(("product", "start"), [("pdf", b"%PDF"), ("pptx", b"PK")])
def test_a_selection_becomes_a_document_whose_pages_are_shown(user, exporting, product, start):
    export_as(exporting, product)
    expect(exporting.get_by_alt_text("Its pages")).not_to_have_js_property("naturalWidth", 0)
    assert (user.project / f"all.{product}").read_bytes().startswith(start)
