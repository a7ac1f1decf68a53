"""Slow images, repeats, cancellations and limits."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from agnes_mcp.runner import client
from agnes_mcp.service import context
from tests.support import pictures
from tests.support.seeding import batch_of_the_latest
from tests.support.standin import cut, refuse, serve_file
from tests.support.user import eventually


@pytest.fixture
def slow(user):
    """Calls answer at once, and the relay holds its images until the returned function is called."""
    user.configure("wait_seconds = 0")
    user.relay.gate.clear()

    def release():
        user.configure()
        user.relay.gate.set()

    return release


def test_a_slow_image_is_collected_later(user, host, slow):
    first = host.generate(provider="relay", count=2)
    assert first.failed is False
    assert "get_images" in first.data["next"]
    assert first.data["eta_seconds"] > 0
    slow()
    collected = host.call("get_images", ids=first.data["batch"])
    assert collected.statuses == ["done"] * 2
    assert len(collected.previews) == 2
    assert len(user.relay.seen) == 2


def test_a_repeat_joins_until_the_image_has_been_handed_over(user, host, slow):
    arguments = {"provider": "relay", "out": "a.png"}
    first = host.generate(**arguments).images[0]
    slow()
    eventually((user.project / "a.png").exists)
    assert host.generate(**arguments, overwrite=True).image["id"] == first["id"]
    assert "already exists" in host.generate(**arguments).refusal
    assert len(user.relay.seen) == 1


def test_a_repeat_with_a_changed_reference_is_a_new_image(user, host, slow):
    ids = set()
    for size in (64, 65):
        user.write("a.png", pictures.png(size, size))
        ids.add(host.generate(provider="relay", images="a.png").images[0]["id"])
    assert len(ids) == 2


@pytest.mark.parametrize("reference", ["last", "a.png"])
def test_a_repeated_edit_is_not_applied_to_its_own_result(user, host, slow, reference):
    user.relay.draw = lambda *_: pictures.png(64 + len(user.relay.made), 64)
    user.configure()
    host.generate(size="1K", out="a.png")
    user.configure("wait_seconds = 0")
    edit = {"prompt": "brighter", "provider": "relay", "images": reference, "out": "a.png", "overwrite": True}
    [first] = host.generate(**edit).images
    slow()
    eventually(lambda: len(host.history(status="done")) == 2)
    assert host.generate(**edit).image["id"] == first["id"]
    assert len(user.relay.seen) == 1
    assert host.generate(**edit).image["id"] != first["id"]  # now that it has been seen, the repeat is meant


def test_a_download_is_resumed_under_its_providers_new_spelling(user, host):
    user.configure("retries = 0")
    user.relay.usual = lambda exchange: exchange.reply(200, {"data": [{"url": exchange.publish(exchange.make())}]})
    user.relay.next_downloads.append(refuse(502, "no"))
    [image] = host.generate(provider="relay").images
    config = user.state / "config.toml"
    user.write(config, config.read_text("utf-8").replace("providers.relay", "providers.Relay"))
    assert host.call("get_images", ids=image["id"]).image


def test_two_calls_at_once_are_two_images(user, host):
    user.relay.gate.clear()
    calls = [host.begin("generate_image", prompt="twins", provider="relay") for _ in range(2)]
    eventually(lambda: len(user.relay.seen) == 2)
    user.relay.gate.set()
    assert len({host.finish(call).image["id"] for call in calls}) == 2


def test_cancelling_stops_the_unsent_and_keeps_the_sent(user, host, slow):
    batch = host.generate(provider="relay", subjects=list("abcdefghij")).data["batch"]
    eventually(lambda: len(user.relay.seen) == 8)
    assert host.call("cancel_images", ids=batch).statuses == ["running"] * 8 + ["cancelled"] * 2
    slow()
    assert host.call("get_images", ids=batch).statuses == ["done"] * 8 + ["cancelled"] * 2
    assert len(user.relay.seen) == 8


def cancel_with_two_unsent(user, host):
    """Returns the call's arguments, for repeating it."""
    arguments = {"prompt": "icon", "provider": "relay", "subjects": list("abcdefghij")}
    user.relay.gate.clear()
    call = host.begin("generate_image", **arguments)
    eventually(lambda: len(user.relay.seen) == 8)
    call.cancel()
    eventually(lambda: len(host.history(status="cancelled")) == 2)
    user.relay.gate.set()
    return arguments


def test_a_cancelled_call_drops_its_unsent_images_and_a_repeat_takes_them_up(user, host):
    arguments = cancel_with_two_unsent(user, host)
    assert host.generate(**arguments).statuses == ["done"] * 10
    assert len(user.relay.seen) == 10


def test_an_image_cancelled_in_flight_is_not_retried(user, host, slow):
    user.relay.usual = refuse(503, "queue is full")
    [image] = host.generate(provider="relay").images
    eventually(lambda: user.relay.seen)
    host.call("cancel_images", ids=image["id"])
    slow()
    assert host.call("get_images", ids=image["id"]).statuses == ["cancelled"]
    assert len(user.relay.seen) == 1


def test_a_failed_download_gives_its_link_and_is_resumed_for_free(user, host):
    user.configure("retries = 0")
    user.agnes.usual_download = lambda exchange: exchange.reply(200, user.agnes.made[0][:500])
    result = host.generate(size="1K")
    assert result.error["code"] == "download"
    assert user.agnes.file_origin in result.error["message"]
    assert list(user.output.iterdir()) == []
    user.agnes.usual_download = serve_file
    image = host.call("get_images", ids=result.images[0]["id"]).image
    assert [Path(image["path"]).read_bytes()] == user.agnes.made
    assert len(user.agnes.seen) == 1


@pytest.mark.slow
def test_keep_alive_bytes_do_not_extend_the_timeout(user, host):
    def drip(exchange):
        exchange.begin(200, {})
        while not user.agnes.gate.wait(0.05):
            exchange.wfile.write(b" ")

    user.configure("timeout_seconds = 1")
    user.agnes.gate.clear()
    user.relay.usual = drip
    error = host.generate(provider="relay").error
    assert error["code"] == "timeout"
    assert error["may_be_billed"] is True
    assert len(user.relay.seen) == 1


def test_the_daily_limit_counts_what_may_have_been_billed(user, host, cli):
    user.configure(relay="daily_limit = 2")
    user.relay.next.extend([refuse(400, "no"), cut])
    assert [host.generate(prompt, provider="relay").error["may_be_billed"] for prompt in "ab"] == [False, True]
    assert "1 of its daily limit of 2" in host.generate(provider="relay", count=2).refusal
    assert host.generate(provider="relay").image
    cli("history", "clear", "--yes")
    assert "0 of its daily limit" in host.generate(provider="relay").refusal


def test_an_idle_runner_exits_and_the_next_call_starts_another(user, host, monkeypatch):
    monkeypatch.setattr(client, "IDLE_SECONDS", 0.1)
    assert host.generate(size="1K").image
    eventually(lambda: not user.runners())
    assert host.generate(size="1K").image


def test_the_daily_limit_renews_at_midnight(user, host, monkeypatch):
    user.configure(relay="daily_limit = 1")
    just_before = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp() - 1
    with monkeypatch.context() as yesterday:
        yesterday.setattr(time, "time", lambda: just_before)
        assert host.generate(provider="relay").image
    assert host.generate(provider="relay").image
    assert "0 of its daily limit" in host.generate(provider="relay").refusal


def test_a_purchase_under_a_clock_that_ran_ahead_blocks_no_later_day(user, host, monkeypatch):
    user.configure(relay="daily_limit = 1")
    now = time.time()
    for days in (30, 1, 30):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        assert host.generate(f"after {len(user.relay.seen)}", provider="relay").image


@pytest.mark.parametrize(("hours", "status"), [(23, "done"), (25, "cancelled")])
def test_an_image_that_a_dead_runner_never_sent_is_bought_only_within_a_day(
    user, host, slow, monkeypatch, hours, status
):
    asker = user.host()
    batch = asker.generate(provider="relay", subjects=list("abcdefghi")).data["batch"]
    eventually(lambda: len(user.relay.seen) == 8)
    asker.close()
    user.runners()[0].kill()
    eventually(lambda: not user.runners())
    slow()
    later = time.time() + hours * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert host.call("get_images", ids=batch).statuses[-1] == status


def test_images_that_a_repeat_takes_up_count_against_the_daily_limit(user, host):
    arguments = cancel_with_two_unsent(user, host)
    user.configure(relay="daily_limit = 9")
    assert "1 of its daily limit of 9 images left, and this needs 2" in host.generate(**arguments).refusal
    user.configure(relay="daily_limit = 10")
    assert host.generate(**arguments).statuses == ["done"] * 10
    assert "0 of its daily limit" in host.generate(provider="relay").refusal


@pytest.mark.slow
@pytest.mark.parametrize("how", ["quits", "cancels"])
def test_joined_images_go_on_when_one_of_their_two_callers_leaves(user, connect, how):
    arguments = {"prompt": "icon", "provider": "relay", "subjects": list("abcdefghi"), "out": "icon.png"}
    first, second = user.host(), connect()
    user.relay.gate.clear()
    leaving = first.begin("generate_image", **arguments)
    eventually(lambda: len(user.relay.seen) == 8)
    call = second.begin("generate_image", **arguments)
    eventually(lambda: len(batch_of_the_latest(user).waiters) == 2)
    if how == "quits":
        first.close()
    else:
        present = len(list((user.state / "runners").glob("*.lock")))
        first.tell({"method": "notifications/cancelled", "params": {"requestId": leaving.number}})
        eventually(lambda: len(list((user.state / "runners").glob("*.lock"))) < present)
    user.relay.gate.set()
    assert second.finish(call).statuses == ["done"] * 9
    assert len(user.relay.seen) == 9


def test_a_persons_repeat_never_joins(user, host, cli, slow):
    [first] = host.generate(provider="relay").images
    slow()
    eventually(lambda: host.history(status="done"))
    again = json.loads(cli("generate", "a paper lantern", "--provider", "relay", "--json").stdout)
    assert again["images"][0]["id"] != first["id"]


def test_private_images_are_erased_by_a_server_that_gets_no_further_call(user, host, monkeypatch):
    user.configure("history = false")
    monkeypatch.setattr(context, "PRIVATE_SECONDS", 1)
    assert host.generate("classified", size="1K").image
    eventually(lambda: not user.files_holding("classified"))


def test_the_cap_of_eight_counts_the_requests_of_other_processes(user, host, slow):
    user.host().generate("first", provider="relay", subjects=list("abcdefgh"))
    eventually(lambda: len(user.relay.seen) == 8)
    [image] = host.generate("second", provider="relay").images
    eventually(lambda: host.record(image["id"]).get("wait", {}).get("reason") == "slots")
    assert len(user.relay.seen) == 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_folder_that_becomes_a_link_while_the_image_is_made_is_not_written_to(user, host, slow):
    [image] = host.generate(provider="relay", out="art/a.png").images
    (user.project / "art").symlink_to(user.outside)
    slow()
    assert "now leads somewhere else" in host.call("get_images", ids=image["id"]).image["notes"][0]
    assert list(user.outside.iterdir()) == []


def test_an_original_that_a_dead_runner_had_staged_is_salvaged(user, host, slow):
    [image] = host.generate(provider="relay").images
    eventually(lambda: user.relay.seen)
    user.write(user.output / f".agnes-{image['id']}.part", staged := pictures.png(64, 64))
    user.runners()[0].kill()
    slow()
    assert Path(host.call("get_images", ids=image["id"]).image["path"]).read_bytes() == staged


def test_an_original_that_was_named_just_before_a_kill_is_found(user, host, slow):
    [image] = host.generate(provider="relay").images
    eventually(lambda: user.relay.seen)
    with closing(sqlite3.connect(user.state / "history.db")) as other:
        other.execute("BEGIN EXCLUSIVE")  # so that the runner cannot record it
        user.relay.gate.set()
        [saved] = eventually(user.originals)
        for runner in (killed := user.runners()):
            runner.kill()
        eventually(lambda: set(killed).isdisjoint(user.runners()))
    slow()
    assert host.call("get_images", ids=image["id"]).image["path"] == str(saved)
