"""The Project view shows the files as they are on disk, and what can be done from one."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.conftest import button, colour_of, come_back, edit, open_file, open_viewer, press, type_into
from tests.support import pictures, sheets
from tests.support.sheets import COLOURS, colour_in
from tests.support.standin import refuse
from tests.support.user import eventually


def flat(number, size=(64, 36)):
    return pictures.encoded(Image.new("RGB", size, COLOURS[number]))


def tile(page, path):
    return page.locator(f'[data-path="{path}"]')


def names(page):
    return page.locator(".tile figcaption span")


@pytest.fixture(autouse=True)
def hero(user, host):
    user.agnes.usual = sheets.drawing()
    host.generate("thing 1", size="64x36", out="public/hero.png")
    return user.project / "public/hero.png"


@pytest.fixture
def small(host, hero):
    host.call("export_image", image="public/hero.png", size="32w", out="public/small.png")
    return hero.with_name("small.png")


def replace_the_hero(host):
    host.call("redo_images", ids=["public/hero.png"], prompt="thing 2", overwrite=True)


def test_files_stand_by_folder_with_decks_and_the_users_own(user, host, console):
    for name in ("photos/10.png", "photos/9.png", "node_modules/x/a.png", ".git/b.png"):
        user.write(name, flat(3))
    user.write("notes.pdf", "%PDF of the user's own")
    host.call("export_image", image="photos/", out="album.pdf")
    page = console("project")
    expect(page.locator(".folder h2")).to_have_text(["项目 one", "photos/", "public/"])
    expect(names(page)).to_have_text(["album.pdf", "9.png", "10.png", "hero.png"])


def test_a_retouched_file_shows_what_it_holds_now(hero, console):
    page = console("project")
    expect(tile(page, "public/hero.png")).to_be_visible()
    hero.write_bytes(flat(4))
    come_back(page)
    expect(page.locator(".badge")).to_have_text("Retouched")
    assert colour_of(page.locator(".tile img")) == COLOURS[4]
    assert colour_of(open_file(page, "public/hero.png").locator("img.picture")) == COLOURS[4]


def test_a_missing_file_shows_no_picture_and_is_written_again_for_free(user, hero, console):
    hero.unlink()
    page = console("project")
    expect(page.locator(".badge")).to_have_text("Missing")
    expect(page.locator(".tile img")).to_have_count(0)
    press(open_file(page, "public/hero.png"), "Write the file again")
    expect(page.locator(".tile .badge")).to_have_text("")
    assert colour_in(hero) == COLOURS[1]
    assert len(user.agnes.seen) == 1


def test_a_moved_file_is_not_missing_and_its_new_take_goes_where_it_is_now(user, hero, console):
    moved = hero.rename(user.project / "banner.png")
    page = console("project")
    expect(names(page)).to_have_text(["banner.png"])
    press(open_file(page, "banner.png"), "Reword")
    type_into(page.get_by_label("Prompt", exact=True), "thing 2")
    press(page.locator(".sheet"), "Generate")
    eventually(lambda: moved.exists() and colour_in(moved) == COLOURS[2])
    assert not hero.exists()


def test_an_edit_replaces_the_file_and_the_tile_follows(hero, console):
    page = console("project")
    viewer = open_file(page, "public/hero.png")
    edit(viewer, "thing 3")
    expect(viewer.locator(".versions img")).to_have_count(2)
    assert colour_in(hero) == COLOURS[3]
    press(viewer, "Close")
    eventually(lambda: colour_of(page.locator(".tile img")) == COLOURS[3])


@pytest.fixture
def refused_edit(user, console):
    """The page and its viewer, just after an edit of the hero was refused."""
    user.agnes.next.append(refuse(400, "Not now"))
    page = console("project")
    viewer = open_file(page, "public/hero.png")
    edit(viewer, "thing 3")
    expect(viewer.locator("aside")).to_contain_text("Not now")
    return page, viewer


def test_a_refused_edit_leaves_the_file_and_its_tile(hero, refused_edit):
    page, viewer = refused_edit
    press(viewer, "Close")
    assert colour_of(page.locator(".tile img")) == colour_in(hero) == COLOURS[1]


def test_without_the_tick_an_edit_leaves_the_file(hero, console):
    viewer = open_file(console("project"), "public/hero.png")
    viewer.get_by_label("replace public/hero.png").uncheck()
    edit(viewer, "thing 3")
    expect(button(viewer, "Compare")).to_be_visible()
    assert colour_in(hero) == COLOURS[1]


def test_the_users_own_photo_is_not_replaced_unasked(user, console):
    photo = user.write("photo.png", flat(4))
    viewer = open_file(console("project"), "photo.png")
    edit(viewer, "thing 3")
    expect(button(viewer, "Compare")).to_be_visible()
    assert photo.read_bytes() == flat(4)


def test_going_back_gives_the_earlier_bytes_and_a_rerun_keeps_them(user, host, console):
    call = {"prompt": "{subject}", "subjects": ["thing 1", "thing 2"], "size": "32x32", "out": "icons/"}
    host.generate(**call)
    first = (icon := user.project / "icons/thing-1.png").read_bytes()
    host.call("redo_images", ids=["icons/thing-1.png"], prompt="thing 3", overwrite=True)
    viewer = open_file(console("project"), "icons/thing-1.png")
    viewer.locator(".versions .relatives button").nth(1).click()
    press(viewer, "Go back to this version")
    expect(viewer.locator(".versions img")).to_have_count(3)
    assert icon.read_bytes() == first
    host.generate(**call, overwrite=True)
    assert icon.read_bytes() == first


def test_a_file_that_is_up_to_date_is_not_called_stale(small, console):
    page = console("project")
    with page.expect_response("**/standing"):
        viewer = open_file(page, "public/small.png")
    page.wait_for_load_state("networkidle")
    expect(viewer.get_by_text("stale")).to_have_count(0)


@pytest.mark.parametrize(("opened", "action"), [("small", "Refresh, for free"), ("hero", "Refresh 1, for free")])
def test_a_stale_file_is_refreshed_from_either_end(host, small, console, opened, action):
    replace_the_hero(host)
    page = console("project")
    expect(page.locator(".badge")).to_have_text(["", "Stale"])
    press(open_file(page, f"public/{opened}.png"), action)
    expect(page.locator(".tile .badge")).to_have_text(["", ""])
    assert colour_in(small) == COLOURS[2]


def test_a_sticker_that_a_refresh_leaves_as_it_was_is_no_longer_called_stale(user, host, console):
    user.write("s/1.png", flat(1))
    host.call("export_image", image="s/", target="telegram-stickers", out="pack/")
    user.write("s/2.png", flat(2))
    page = console("project")
    viewer = open_file(page, "pack/01.png")
    press(viewer, "Refresh, for free")
    expect(page.get_by_text("Files built again: 1")).to_be_visible()
    expect(button(viewer, "Refresh, for free")).to_have_count(0)


def test_a_mark_and_a_search_narrow_the_files(user, host, small, console):
    user.write("照片/one.png", flat(3))
    replace_the_hero(host)
    page = console("project")
    page.locator("select[name=mark]").select_option("stale")
    expect(names(page)).to_have_text(["small.png"])
    page.locator("select[name=mark]").select_option("")
    type_into(page.get_by_role("searchbox"), "照片")
    expect(names(page)).to_have_text(["one.png"])


def test_the_arrows_move_through_the_files(user, console):
    user.write("a.png", flat(3))
    page = console("project")
    viewer = open_file(page, "a.png")
    page.keyboard.press("ArrowRight")
    expect(viewer.locator("p.prompt")).to_have_text("thing 1")


def test_a_large_project_is_read_as_it_is_scrolled(user, console):
    for number in range(200):
        user.write(f"many/{number}.png", flat(3, (8, 8)))
    page = console("project")
    expect(names(page).first).to_have_text("0.png")
    assert names(page).count() < 200
    eventually(lambda: page.locator(".foot").scroll_into_view_if_needed() or names(page).count() == 201)


def test_a_damaged_file_has_a_tile_that_says_so(user, console):
    user.write("broken.png", "<<<<<<< HEAD")
    page = console("project")
    expect(tile(page, "broken.png")).to_contain_text("No preview")
    tile(page, "broken.png").locator(".frame").click()
    expect(page.locator("#toast")).to_contain_text("broken.png")


def test_a_folder_is_exported_as_a_deck_that_follows_it(user, small, console):
    page = console("project")
    press(page, "Export all")
    page.get_by_label("Make").select_option("pdf")
    type_into(page.get_by_label("Save as"), "deck")
    page.keyboard.press("Enter")
    press(page.locator(".viewer"), "Close")
    user.write("public/third.png", flat(3))
    come_back(page)
    expect(tile(page, "deck.pdf")).to_have_attribute("data-mark", "stale")


def test_a_second_project_is_chosen_and_remembered(user, connect, console):
    (other := user.root / "other" / "项目 one").mkdir(parents=True)
    connect(workspace=str(other)).generate("thing 2", size="8x8", out="theirs.png")
    page = console("project")
    page.get_by_label("Project").select_option(label="other/项目 one")
    expect(names(page)).to_have_text(["theirs.png"])
    page.reload()
    expect(names(page)).to_have_text(["theirs.png"])


@pytest.fixture
def copy(user, connect, hero):
    """A copy of the console's own project, which has a photo of the user's and is in the history too."""
    user.write("own.png", flat(4, (300, 200)))
    folder = shutil.copytree(user.project, user.root / "copy")
    connect(workspace=str(folder)).generate("thing 2", size="8x8", out="new.png")
    return folder


def open_in_the_copy(page, path):
    page.get_by_label("Project").select_option(label="copy")
    expect(tile(page, "new.png")).to_be_visible()
    return open_file(page, path)


@pytest.mark.parametrize("path", ["own.png", "public/hero.png"])
def test_an_edit_in_a_copy_of_the_project_replaces_the_copys_file_alone(user, copy, console, path):
    before = (user.project / path).read_bytes()
    viewer = open_in_the_copy(console("project"), path)
    viewer.get_by_label(f"replace copy/{path}").check()
    edit(viewer, "thing 3")
    expect(viewer.locator(".versions img")).to_have_count(2)
    assert colour_in(copy / path) == COLOURS[3]
    assert (user.project / path).read_bytes() == before


def test_deleting_a_file_leaves_its_copy_in_another_project(hero, copy, console):
    page = console("project")
    press(open_in_the_copy(page, "public/hero.png"), "Close")
    page.get_by_label("Project").select_option(label="项目 one")
    expect(tile(page, "new.png")).to_have_count(0)
    press(open_file(page, "public/hero.png"), "Delete")
    page.locator(".sheet input[name=files]").check()
    press(page.locator(".sheet"), "Delete")
    eventually(lambda: not hero.exists())
    expect(page.locator(".sheet")).to_have_count(0)
    assert (copy / "public/hero.png").exists()


def test_an_old_refused_edit_does_not_replace_newer_work(user, host, hero, console):
    user.agnes.next.append(refuse(400, "Not now"))
    host.generate("thing 3", images=["public/hero.png"], out="public/hero.png", overwrite=True)
    hero.write_bytes(flat(4))
    page = console("gallery")
    viewer = open_viewer(page)
    expect(viewer.get_by_label("replace public/hero.png")).not_to_be_checked()
    press(viewer, "Again")
    expect(viewer.locator("img.picture")).to_be_visible()
    assert colour_in(hero) == COLOURS[4]


def test_an_edit_that_was_just_refused_still_replaces_its_file_when_it_is_reworded(hero, refused_edit):
    page, viewer = refused_edit
    press(viewer, "Reword")
    type_into(page.get_by_label("Prompt", exact=True), "thing 5")
    page.keyboard.press("Control+Enter")
    expect(viewer.locator(".versions img")).to_have_count(2)
    assert colour_in(hero) == COLOURS[5]


def test_slides_whose_names_were_swapped_stay_in_their_set_in_the_new_order(user, host, console):
    host.generate("{subject}", subjects=["thing 1", "thing 2", "thing 3"], size="64x36", out="pg/{index}.png")
    second, third = (user.project / f"pg/0{number}.png" for number in (2, 3))
    for old, new in ((second, user.project / "x"), (third, second), (user.project / "x", third)):
        old.rename(new)
    viewer = open_file(console("project"), "pg/02.png")
    expect(viewer.locator(".members .relatives button")).to_have_count(3)
    for index, name in enumerate(("thing 1", "thing 3", "thing 2")):
        expect(viewer.locator(".members .relatives button").nth(index)).to_have_attribute("title", name)


def test_a_moved_animation_shows_one_frame(user, cli, console):
    cli("generate", "a robot", "--frames=4", "--size=64x64", "--out=run.gif")
    (user.project / "run.gif").rename(user.project / "moved.gif")
    expect(tile(console("project"), "moved.gif").locator("img")).to_have_js_property("naturalWidth", 64)


def test_the_users_own_photo_cannot_be_deleted_here(user, console):
    user.write("photo.png", flat(4))
    expect(button(open_file(console("project"), "photo.png"), "Delete")).to_have_count(0)


def test_a_file_that_a_command_writes_appears_by_itself(user, console):
    page = console("project")
    expect(names(page)).to_have_text(["hero.png"])
    user.write("new.png", flat(3))
    expect(names(page)).to_have_text(["new.png", "hero.png"])
