import errno
import os
import sys
from pathlib import Path

import pytest

from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access
from agnes_mcp.files.disk import read_bytes
from agnes_mcp.files.paths import check_spelling, slug, wsl_twin
from agnes_mcp.service.library.records import markdown

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("A Lighthouse, at dusk!", "a-lighthouse-at-dusk"),
        ("一只橘猫，水彩风格", "一只橘猫-水彩风格"),
        ("../../a:b*c", "a-b-c"),
        ("CON", "con-image"),
        ("❤️", "image"),
        ("word " * 30, "-".join(["word"] * 8)),
    ],
)
def test_a_slug_is_a_valid_name_on_every_system(text, name):
    assert slug(text) == name


@pytest.mark.parametrize(
    "path",
    [
        r"\\server\share\a.png",
        "//server/a.png",
        r"\\?\C:\a.png",
        r"\\.\pipe\a",
        r"C:\a\NUL.png",
        "a.png:x",
        "C:a",
        "\0",
    ],
)
def test_windows_shares_devices_and_streams_are_refused(path):
    with pytest.raises(Refusal, match="ordinary local path"):
        check_spelling(path, windows=True, shares=False)


@pytest.mark.parametrize("spelled", ["img/a b.png", "img\\a b.png", "./x/../img/a b.png", "{uri}"])
def test_a_path_is_read_in_any_spelling(tmp_path, spelled):
    wanted = tmp_path.resolve() / "img" / "a b.png"
    assert Access(tmp_path, (tmp_path,)).for_writing(spelled.format(uri=wanted.as_uri())) == wanted


@posix
@pytest.mark.parametrize("path", ["../outside/a.png", "link/a.png", "../inside-not/a.png", "dangling.png"])
@pytest.mark.parametrize("use", [Access.for_reading, Access.for_writing])
def test_a_path_is_judged_after_its_links_are_followed(tmp_path, path, use):
    (inside := tmp_path / "inside").mkdir()
    (inside / "link").symlink_to(tmp_path)
    (inside / "dangling.png").symlink_to(tmp_path / "new.png")
    with pytest.raises(Refusal, match="agnes-mcp allow"):
        use(Access(inside, (inside,)), path)


@posix
def test_a_named_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(Refusal, match="not an ordinary file"):
        read_bytes(tmp_path / "pipe.png", 10)


@pytest.mark.parametrize(
    ("windows", "given", "twin"),
    [
        (True, "/mnt/c/Users/me/a.png", "c:/Users/me/a.png"),
        (False, r"\\wsl.localhost\Ubuntu\home\me\a.png", r"\home\me\a.png"),
        (False, "//wsl$/Debian/home/me/a.png", "/home/me/a.png"),
    ],
)
def test_a_path_from_the_other_side_of_wsl_has_a_twin(windows, given, twin):
    assert wsl_twin(given, windows=windows) == twin


def _fails(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_name_that_is_taken_gets_a_suffix(tmp_path, monkeypatch, hard_links):
    if not hard_links:
        monkeypatch.setattr(os, "link", _fails(errno.EPERM))
    for data in (b"first", b"second"):
        disk.publish(disk.stage(data, tmp_path), "a.png")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.png": b"first", "a-2.png": b"second"}


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    disk.write(tmp_path / "config.toml", b"old")
    monkeypatch.setattr(os, "fsync", _fails(errno.ENOSPC))
    with pytest.raises(Refusal, match="No space left"):
        disk.write(tmp_path / "config.toml", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix
def test_trying_a_folder_leaves_nothing_even_if_no_clean_up_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "discard", lambda path: None)
    disk.check_writable(tmp_path / "not yet made", "out")
    assert list(tmp_path.iterdir()) == []


def test_a_prompt_stays_text_in_markdown():
    assert markdown("a](http://x)\n<b>", Path("/p/a b.png")) == r"![a\](http://x) \<b\>](</p/a b.png>)"


@posix
def test_without_hard_links_a_name_is_still_taken_by_only_one(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", _fails(errno.EPERM))
    real = disk._patiently
    rivals = [disk.stage(b"rival", tmp_path)]

    def overtaken(move, target):
        if rivals:
            disk.publish(rivals.pop(), "a.png")
        real(move, target)

    monkeypatch.setattr(disk, "_patiently", overtaken)
    disk.publish(disk.stage(b"ours", tmp_path), "a.png")
    assert sorted(path.read_bytes() for path in tmp_path.iterdir()) == [b"ours", b"rival"]
