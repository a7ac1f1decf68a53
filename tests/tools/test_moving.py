"""What release 0.1.0 stored under AppData on Windows, whole or as Claude Desktop split it."""

import errno
import json
import os
import shutil
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from filelock import FileLock

from agnes_mcp.config import home
from agnes_mcp.files import disk
from agnes_mcp.service.setup import migrate_windows

RELEASED = Path(__file__).with_name("formats") / "1"


@pytest.fixture
def shared(user, monkeypatch):
    monkeypatch.setattr(home, "is_windows", lambda: True)
    del user.env["AGNES_MCP_HOME"]
    return home.earlier_folders()[0]


@pytest.fixture
def private(shared):
    return shared.parent / "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Local/agnes-mcp"


@pytest.fixture
def moved(user):
    return user.home / ".agnes-mcp"


def store(folder, *, renamed=lambda text: text):
    folder.mkdir(parents=True)
    for name in ("config.toml", "keys.json", "presets.json"):
        (folder / name).write_text(renamed((RELEASED / name).read_text("utf-8")), "utf-8")
    with closing(sqlite3.connect(folder / "history.db")) as database:
        database.executescript(renamed((RELEASED / "history.sql").read_text("utf-8")))
        return {row[0] for row in database.execute("SELECT id FROM jobs")}


def ids(cli):
    return {image["id"] for image in json.loads(cli("history", "--json").stdout)["images"]}


def test_a_new_user_has_nothing_under_appdata(cli, shared, moved):
    cli("generate", "a fox", "--provider", "placeholder")
    assert (moved / "history.db").exists()
    assert not shared.exists()


@pytest.mark.parametrize("where", ["shared", "private"])
def test_all_that_was_stored_moves_and_leaves_no_copy(user, cli, moved, request, where):
    stored = store(folder := request.getfixturevalue(where))
    user.write(folder / "references/copy.png", b"a reference")
    assert ids(cli) == stored
    assert (moved / "keys.json").read_text("utf-8") == (RELEASED / "keys.json").read_text("utf-8")
    assert (moved / "references/copy.png").read_bytes() == b"a reference"
    assert not folder.exists()


def test_files_that_are_known_by_their_whole_paths_stay_too(user, cli, shared, moved):
    store(shared)
    kept = [user.write(shared / name, b"mine") for name in ("images/a.png", "my-key.txt")]
    ids(cli)
    assert sorted(path for path in shared.rglob("*") if path.is_file()) == kept
    assert (moved / "my-key.txt").exists()


def test_two_histories_and_two_sets_of_settings_become_one(user, cli, shared, private, moved):
    stored = store(shared) | store(private, renamed=lambda text: text.replace("img_", "img_2").replace("bat_", "bat_2"))
    user.write(private / "config.toml", 'retries = 9\n[providers.theirs]\nbase_url = "http://127.0.0.1:9/v1"')
    user.write(private / "keys.json", '{"keys": {"theirs": {"origin": "http://127.0.0.1:9", "key": "sk-theirs"}}}')
    user.write(private / "presets.json", '{"presets": {"theirs": {"size": "1K"}}}')
    assert ids(cli) == stored
    for name, table in (("keys.json", "keys"), ("presets.json", "presets")):
        before, after = (json.loads((folder / name).read_text("utf-8"))[table] for folder in (RELEASED, moved))
        assert set(after) == {*before, "theirs"}
    released = tomllib.loads((RELEASED / "config.toml").read_text("utf-8"))
    providers = released["providers"] | {"theirs": {"base_url": "http://127.0.0.1:9/v1"}}
    assert tomllib.loads((moved / "config.toml").read_text("utf-8")) == released | {
        "retries": 9,
        "providers": providers,
    }


def test_records_in_a_log_that_was_parted_from_its_database_are_found(user, cli, shared, private):
    stored = store(working := user.root / "working")
    private.mkdir(parents=True)
    with closing(sqlite3.connect(working / "history.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        shutil.copytree(working, shared, ignore=shutil.ignore_patterns("*-wal", "*-shm"))
        rename = "UPDATE jobs SET id = 'img_inawal', data = replace(data, id, 'img_inawal') WHERE id = ?"
        database.execute(rename, [min(stored)])
        shutil.copy(working / "history.db-wal", private)
    assert ids(cli) == {*stored, "img_inawal"}


def test_a_second_history_that_is_damaged_is_kept_beside_the_first(user, cli, shared, private, moved):
    stored = store(shared)
    user.write(private / "history.db", b"damaged" * 100)
    assert ids(cli) == stored
    assert (moved / "history.other-1.db").read_bytes() == b"damaged" * 100


def test_nothing_moves_from_under_a_runner(cli, shared, moved):
    stored = store(shared)
    with FileLock(shared / "runners/ce4e87a1540c.lock"):
        assert ids(cli) == stored
        assert not moved.exists()
    assert ids(cli) == stored
    assert moved.exists()


@pytest.mark.skipif(sys.platform != "win32", reason="only there is an open file known as such")
def test_nothing_moves_from_under_an_idle_server(cli, shared, moved):
    store(shared)
    with closing(sqlite3.connect(shared / "history.db")) as database:
        database.execute("SELECT 1 FROM jobs")
        ids(cli)
    assert not moved.exists()


def test_a_move_that_fails_loses_nothing_and_is_tried_again(user, cli, shared, moved, monkeypatch):
    stored = store(shared)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    with monkeypatch.context() as patch:
        patch.setattr(migrate_windows, "_copy_history", full)
        assert ids(cli) == stored
    assert list(user.home.glob(".agnes-mcp*")) == []
    assert ids(cli) == stored
    assert moved.exists()


@pytest.mark.parametrize(("platform", "mode"), [("win32", 0o777), ("linux", 0o700)])
def test_only_windows_leaves_a_folders_permissions_to_its_parent(monkeypatch, platform, mode):
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform=platform))
    disk.make_private_folder(folder := mock.Mock())
    assert folder.mkdir.call_args.kwargs["mode"] == mode


def test_of_an_image_in_both_histories_the_later_record_is_kept(cli, shared, private):
    image = min(store(shared))
    store(private)
    with closing(sqlite3.connect(private / "history.db")) as database, database:
        later = "json_set(data, '$.updated', 4e9, '$.request.prompt', 'the later one')"
        database.execute(f"UPDATE jobs SET data = {later} WHERE id = ?", [image])
    assert json.loads(cli("history", "show", image).stdout)["prompt"] == "the later one"


def test_of_an_entry_in_both_files_the_one_saved_later_is_kept(user, cli, shared, private, moved):
    for folder, size, saved in ((shared, "2K", 2000), (private, "1K", 1000)):
        os.utime(user.write(folder / "presets.json", json.dumps({"presets": {"ink": {"size": size}}})), (saved, saved))
    assert json.loads(cli("defaults", "--json").stdout)["presets"] == {"ink": {"size": "2K"}}


def test_nothing_moves_for_someone_who_has_chosen_a_folder(user, cli, shared):
    stored, user.env["AGNES_MCP_HOME"] = store(shared), str(shared)
    assert ids(cli) == stored
