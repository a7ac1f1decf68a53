from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import go_to, open_viewer, press
from tests.support import pictures
from tests.support.standin import refuse, serve_file, succeed


@pytest.fixture
def unfetched(user, host):
    """The record of a paid image whose link could not be downloaded."""
    user.configure("retries = 0")
    user.relay.next.append(lambda it: it.reply(200, {"data": [{"url": it.publish(it.make())}]}))
    user.relay.usual_download = refuse(403, "Request has expired")
    return host.record(host.generate(provider="relay", size="1K").images[0]["id"])


def test_deleting_an_image_that_was_never_downloaded_warns_and_gives_its_link(console, unfetched):
    page = console("gallery")
    press(open_viewer(page), "Delete")
    warning = page.locator(".sheet .problem", has_text="never downloaded")
    expect(warning.get_by_role("link")).to_have_attribute("href", unfetched["link"])


def test_clearing_says_what_goes_and_keeps_an_image_that_was_never_downloaded(user, host, console, unfetched):
    host.generate(size="8x8")
    page = console("storage")
    press(page, "Clear the history")
    expect(page.locator(".sheet li")).to_contain_text(["pasted ones too", "are renamed", "never downloaded"])
    press(page.locator(".sheet"), "Clear the history")
    expect(page.locator(".total")).to_contain_text("history: 1")
    user.relay.usual_download = serve_file
    go_to(page, "gallery")
    press(open_viewer(page), "Retry download")
    expect(page.locator("img.picture")).to_have_js_property("naturalWidth", 1024)
    assert len(user.relay.seen) == 1


def test_an_expired_link_fails_again_for_free_and_again_then_buys_a_new_image(user, console, unfetched):
    user.relay.usual = succeed
    page = console("gallery")
    viewer = open_viewer(page)
    tried = len(user.relay.downloads)
    press(viewer, "Retry download")
    expect(page.locator("#toast")).to_contain_text("The download failed again")
    assert len(user.relay.downloads) > tried
    assert len(user.relay.seen) == 1
    press(viewer, "Again · paid")
    expect(page.locator("img.picture")).to_have_js_property("naturalWidth", 1024)


def test_retrying_a_download_says_so_if_its_relay_is_gone(cli, console, unfetched):
    cli("config", "unset", "providers.relay")
    page = console("gallery")
    press(open_viewer(page), "Retry download")
    expect(page.locator("#toast")).to_contain_text("relay or its key was removed")


def test_delete_lists_the_files_and_spares_each_that_was_changed(user, host, console):
    image = host.generate(size="64x64", out="a.png").image
    for name in ("longer.png", "untouched.png"):
        host.call("export_image", image=image["id"], size="32x32", out=name)
    original, same_size = Path(image["original"]), user.project / "a.png"
    for path in (original, same_size):
        path.write_bytes(path.read_bytes()[:-1] + b"!")
    user.write("longer.png", pictures.png(50, 50))
    page = console("gallery")
    press(open_viewer(page), "Delete")
    sheet = page.locator(".sheet")
    expect(sheet.locator(".toggle + .paths li")).to_have_text([str(user.project / "untouched.png")])
    expect(sheet.locator(".note li")).to_have_count(3)
    sheet.get_by_label("Also delete").check()
    press(sheet, "Delete")
    expect(page.locator("#toast")).to_contain_text("longer.png")
    assert sorted(path.name for path in user.project.iterdir()) == ["a.png", "longer.png"]
    assert original.exists()


def test_storage_counts_our_images_and_nothing_else(user, host, console):
    size = host.generate(size="1K").image["bytes"]
    user.write(user.output / "holiday.mp4", bytes(5_000_000))
    page = console("storage")
    expect(page.locator(".legend li").first).to_have_text(f"Images{round(size / 1000)} KB")


def test_clearing_the_history_does_not_change_the_space_that_images_take(host, console):
    host.generate(size="300x200", out="hero.png")
    host.call("export_image", image="last", size="200w")
    page = console("storage")
    expect(page.locator(".card").first).to_contain_text("The history knows 1 (")
    before = page.locator(".legend li").first.text_content()
    press(page, "Clear the history")
    press(page.locator(".sheet"), "Clear the history")
    expect(page.locator(".total")).to_contain_text("Records in the history: 0")
    expect(page.locator(".legend li").first).to_have_text(before)


def test_a_file_that_came_after_the_dialog_opened_is_not_deleted(user, host, console):
    listed = Path(host.generate(size="1K").image["path"])
    page = console("gallery")
    press(open_viewer(page), "Delete")
    page.get_by_label("Also delete these files").check()
    host.call("export_image", image="last", size="20x20", out="new.png")
    press(page.locator(".sheet"), "Delete")
    expect(page.locator("#toast")).to_contain_text("new.png")
    assert (user.project / "new.png").exists()
    assert not listed.exists()
