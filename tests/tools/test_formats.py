"""What other releases stored: older ones, which may still be running, and newer ones."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from agnes_mcp.store.migrations import MIGRATIONS
from tests.support import pictures

FORMATS = Path(__file__).with_name("formats")
OLD_RUNNER = "ce4e87a1540c"


def sql(user, statement, *values):
    with closing(sqlite3.connect(user.state / "history.db")) as database, database:
        return database.execute(statement, values).fetchall()


def restore(user, version):
    folder = FORMATS / str(version)
    with closing(sqlite3.connect(user.state / "history.db")) as database:
        database.executescript((folder / "history.sql").read_text("utf-8"))
    return folder


def save_in_format_1(user, status, **fields):
    """One image for hero.png, as a process of commit 4f985aa saves it."""
    now = time.time()
    destination = {"folder": str(user.project), "stem": "hero", "suffix": ".png", "overwrite": False}
    shape = {"anchor": "center", "format": "png"}
    job = {
        "request": {"provider": "relay", "model": "gpt-image-2", "prompt": "a harbour", "references": []},
        "delivery": {"output_dir": str(user.output), "shape": shape, "destination": destination, "preview": True},
        "id": "img_86ryyn",
        "batch": "bat_dr4zys",
        "created": now,
        "updated": now,
        "status": status,
        "key_source": "RELAY_KEY",
        "runner": OLD_RUNNER,
        "demand": "firm",
        "attempts": [] if status == "queued" else [{"started": now}],
        "receipt": {"shape": ""},
    } | fields
    runner = OLD_RUNNER if status in ("queued", "running") else None
    row = job["id"], job["batch"], now, status, runner, "a harbour", json.dumps(job)
    sql(user, "INSERT OR REPLACE INTO jobs VALUES (9, ?, ?, ?, ?, 0, 'relay', ?, NULL, ?, ?)", *row)
    return job["id"]


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def stored(request, user):
    folder = restore(user, request.param)
    for name in ("config.toml", "keys.json", "presets.json"):
        shutil.copy(folder / name, user.state)


@pytest.mark.usefixtures("stored")
def test_the_history_of_every_format_opens_whole(host):
    failed, edit, parent = (host.record(image["id"]) for image in host.history())
    assert parent["prompt"] == "远山 lighthouse"
    assert parent["width"] == 120
    assert parent["children"] == [edit["id"]]
    assert edit["usage"]["total_tokens"] == 284
    assert edit["request"]["exact"] == "120x63"
    assert len(edit["exports"]) == 2
    assert failed["error"]["code"] == "policy"
    assert [image["id"] for image in host.history(query="山")] == [parent["id"]]


@pytest.mark.usefixtures("stored")
def test_the_presets_and_keys_of_every_format_open_whole(host):
    saved = json.loads(host.read("agnes://defaults")["text"])
    assert saved["defaults"] == {"size": "1K"}
    assert saved["presets"]["ink"]["template"] == "{prompt}, in ink"
    assert [provider["has_key"] for provider in saved["providers"] if provider["name"] == "stored"] == [True]


def test_what_format_1_spent_today_still_counts(user, host):
    restore(user, 1)
    sql(user, "UPDATE spending SET at = ?", time.time())
    user.configure(relay="daily_limit = 2")
    assert "has 1 of its daily limit" in host.generate(provider="relay", count=2).refusal


def test_a_download_that_failed_in_format_1_is_resumed_for_free(user, host):
    restore(user, 1)
    user.relay.files["/files/old.png"] = picture = pictures.png(64, 64)
    receipt = {"shape": "link in data[].url", "link": f"{user.relay.file_origin}/files/old.png"}
    error = {"code": "download", "message": "The download failed.", "may_be_billed": True}
    host.call("get_images", ids=save_in_format_1(user, "failed", receipt=receipt, error=error))
    assert (user.project / "hero.png").read_bytes() == picture
    assert not user.relay.seen


def test_an_image_that_an_old_runner_has_in_flight_arrives(user, host):
    restore(user, 1)
    image_id = save_in_format_1(user, "running")
    with FileLock(user.state / "runners" / f"{OLD_RUNNER}.lock"):
        assert host.record(image_id)["status"] == "running"
        waiting = host.begin("get_images", ids=image_id)
        path = user.write(user.output / "harbour.png", pictures.png(64, 64))
        original = {"path": str(path), "pixels": [64, 64], "format": "png", "bytes": path.stat().st_size}
        save_in_format_1(user, "done", original=original)
    assert host.finish(waiting).image["path"] == str(path)


def test_an_image_that_an_old_runner_never_sent_is_made(user, host):
    restore(user, 1)
    host.call("get_images", ids=save_in_format_1(user, "queued"))
    assert [(user.project / "hero.png").read_bytes()] == user.relay.made


def test_a_deleted_image_of_format_1_does_not_come_back(user, host, cli):
    restore(user, 1)
    cli("history", "delete", "img_pnp3v8")
    host.generate()
    assert "img_pnp3v8" not in [image["id"] for image in host.history()]
    assert sql(user, "SELECT id FROM jobs WHERE id = 'img_pnp3v8'") == []


def rewritten(user, image, path, value):
    sql(user, "UPDATE history SET data = json_set(data, ?, ?) WHERE id = ?", path, value, image["id"])
    return sql(user, "SELECT data FROM history WHERE id = ?", image["id"])


@pytest.mark.parametrize("path", ["$.album", "$.request.style"])
def test_a_record_with_a_newer_field_is_shown_and_never_rewritten(user, host, path):
    image = host.generate().image
    before = rewritten(user, image, path, "yes")
    assert host.call("get_images", ids=image["id"]).image["path"] == image["path"]
    assert "Upgrade this one" in host.call("export_image", image=image["id"], size="32x32").refusal
    assert sql(user, "SELECT data FROM history") == before
    assert host.generate().image["id"] != image["id"]


def test_a_record_with_a_newer_value_leaves_the_others_usable(user, host):
    older, newer = host.generate().image, host.generate().image
    rewritten(user, newer, "$.phase", "reviewing")
    listing = host.call("list_history")
    assert [image["id"] for image in listing.images] == [older["id"]]
    assert "Upgrade this one" in listing.data["notes"][0]
    assert "Upgrade this one" in host.call("get_images", ids=newer["id"]).refusal
    assert host.generate().statuses == ["done"]


@pytest.mark.parametrize("newer", [{"version": 2}, {"favourites": ["a"]}, {"defaults": {"format": "jxl"}}])
def test_newer_presets_are_never_rewritten(user, host, newer):
    path = user.write(user.state / "presets.json", text := json.dumps({"version": 1} | newer))
    assert "Upgrade this one" in host.call("set_defaults", size="1K").refusal
    assert path.read_text() == text


def test_newer_keys_are_never_rewritten(user, cli):
    keys = {"relay": {"origin": user.relay.origin, "key": "not-a-real-key", "expires": 1}}
    path = user.write(user.state / "keys.json", text := json.dumps({"version": 1, "keys": keys}))
    assert "Upgrade this one" in cli("key", "set", "agnes", stdin="sk-another-key-123456\n").output
    assert path.read_text() == text
