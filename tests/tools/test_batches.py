"""Batches that fail together, take turns, and follow the settings."""

import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from agnes_mcp import imaging
from agnes_mcp.assets import inputs
from tests.support import pictures
from tests.support.standin import cut, refuse, succeed
from tests.support.user import eventually

FIFTY = [f"number {n}" for n in range(50)]


@pytest.fixture(autouse=True)
def _small_pictures(user):
    user.agnes.pixels = user.relay.pixels = 64, 64


def one_at_a_time(standin):
    """Each release of the semaphore lets one request be answered."""
    turns = threading.Semaphore(0)
    standin.usual = lambda exchange: (turns.acquire(timeout=60), succeed(exchange))
    return turns


def prompts(standin):
    return [seen.fields["prompt"] for seen in standin.seen]


def test_three_billed_failures_in_a_row_stop_the_rest_at_no_cost(user, host):
    user.relay.usual = refuse(504, "gateway timeout")
    result = host.generate("icon", subjects=FIFTY, provider="relay")
    assert len(user.relay.seen) <= 10
    assert sum(image["error"]["may_be_billed"] for image in result.images) == len(user.relay.seen)
    assert "redo_images" in result.data["next"]


def test_billed_failures_with_successes_between_them_stop_nothing(user, host):
    def fail_now_and_then(exchange):
        eventually(lambda: len(user.relay.made) + 1 >= user.relay.seen.index(exchange.seen))
        time.sleep(0.05)
        (cut if user.relay.seen.index(exchange.seen) % 5 == 0 else succeed)(exchange)

    user.relay.usual = fail_now_and_then
    host.generate("icon", subjects=FIFTY[:25], provider="relay")
    assert len(user.relay.seen) == 25


@pytest.mark.parametrize(
    ("answer", "code"),
    [(refuse(401, "no"), "auth"), (refuse(402, "no"), "quota"), (refuse(503, "无可用渠道"), "model_not_found")],
)
def test_a_failure_that_all_would_share_stops_a_paced_batch(user, host, answer, code):
    user.configure(agnes="rpm = 1")
    user.agnes.usual = answer
    assert [image["error"]["code"] for image in host.generate("icon", subjects=FIFTY).images] == [code] * 50
    assert len(user.agnes.seen) == 1


def test_one_providers_bad_key_stops_no_image_of_another(user, host):
    user.agnes.usual = refuse(401, "no")
    user.relay.gate.clear()
    items = [{"prompt": "first", "provider": "agnes"}, *({"prompt": name, "provider": "relay"} for name in FIFTY[:9])]
    call = host.begin("generate_image", items=items)
    eventually(lambda: host.history(status="failed"))  # while the ninth of the relay's waits for a slot
    user.relay.gate.set()
    assert host.finish(call).statuses == ["failed"] + ["done"] * 9


def test_a_refused_prompt_stops_no_other(user, host):
    user.relay.usual = refuse(400, "no", "content_policy_violation")
    host.generate("icon", subjects=FIFTY[:12], provider="relay")
    assert len(user.relay.seen) == 12


@pytest.mark.parametrize("where", ["this process", "another"])
def test_a_single_image_takes_the_next_free_slot(user, host, where):
    user.configure("wait_seconds = 0")
    turns = one_at_a_time(user.relay)
    (host if where == "this process" else user.host()).generate("icon", subjects=FIFTY, provider="relay")
    eventually(lambda: len(user.relay.seen) == 8)
    [single] = host.generate("urgent", provider="relay").images
    eventually(lambda: "wait" in host.record(single["id"]))
    turns.release()
    eventually(lambda: len(user.relay.seen) == 9)
    assert prompts(user.relay)[8] == "urgent"
    turns.release(60)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Wine never reports a process as frozen")
def test_a_frozen_runner_keeps_no_slot_from_the_others(user, host):
    user.configure("wait_seconds = 0")
    turns = one_at_a_time(user.relay)
    host.generate("icon", subjects=FIFTY[:9], provider="relay")
    eventually(lambda: len(user.relay.seen) == 8)
    [ours] = user.runners()
    [waiting] = user.host().generate("frozen", provider="relay").images
    eventually(lambda: "wait" in host.record(waiting["id"]))
    [theirs] = [runner for runner in user.runners() if runner != ours]
    freeze_outside_a_transaction(user, theirs)
    turns.release()
    eventually(lambda: len(user.relay.seen) == 9)
    assert "frozen" not in prompts(user.relay)
    turns.release(10)


def freeze_outside_a_transaction(user, process):
    with closing(sqlite3.connect(user.state / "history.db", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        process.suspend()
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)


@pytest.mark.slow
@pytest.mark.parametrize("server", ["is still there", "is gone"])
def test_a_replaced_key_reaches_queued_images_at_the_next_call(user, host, cli, server):
    del user.env["RELAY_KEY"]
    user.configure("wait_seconds = 0")
    cli("key", "set", "relay", stdin=user.relay.key)
    turns, asker = one_at_a_time(user.relay), user.host()
    asker.generate("icon", subjects=FIFTY[:9], provider="relay")
    eventually(lambda: len(user.relay.seen) == 8)
    if server == "is gone":
        asker.close()
        eventually(lambda: not list((user.state / "runners").glob("*-server.lock")))
    user.relay.key = "relay.the-new-key-0123456789"
    cli("key", "set", "relay", stdin=user.relay.key)
    (host if server == "is gone" else asker).history()
    turns.release(9)
    eventually(lambda: len(user.relay.seen) == 9)
    assert user.relay.seen[8].headers["authorization"] == f"Bearer {user.relay.key}"


def test_queued_images_are_not_sent_with_a_key_that_was_removed(user, host):
    user.configure("wait_seconds = 0")
    user.relay.gate.clear()
    host.generate("icon", subjects=FIFTY[:9], provider="relay")
    eventually(lambda: len(user.relay.seen) == 8)
    del user.env["RELAY_KEY"]
    assert "its key was removed" in host.history(status="failed")[0]["error"]["message"]


@pytest.mark.parametrize("last", ["huge.png", "notes.png", "gone.png"])
def test_a_bad_reference_is_refused_before_any_other_is_prepared(user, host, monkeypatch, last):
    monkeypatch.setattr(inputs, "prepare", lambda *_: pytest.fail("the slow work began"))
    user.write("fine.png", pictures.png(64, 64))
    user.write("notes.png", "no picture")
    with user.write("huge.png", b"").open("wb") as sparse:
        sparse.truncate(51_000_000)
    assert host.generate(images=["fine.png", last]).refusal.startswith("images[1]")


def test_at_most_two_exports_hold_a_picture_at_once(user, host, monkeypatch):
    real, inside, most = imaging.decode, [], []

    def decode(data, scale=1):
        inside.append(1)
        most.append(len(inside))
        time.sleep(0.1)
        inside.pop()
        return real(data, scale)

    monkeypatch.setattr(imaging, "decode", decode)
    photo = str(user.write("a.png", pictures.png(64, 64)))
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda edge: host.call("export_image", image=photo, size=f"{edge}x9").image, range(1, 7)))
    assert max(most) <= 2


def test_last_is_still_the_latest_image_after_the_clock_is_set_back(host, monkeypatch):
    host.generate(provider="relay")
    earlier = time.time() - 8 * 3600
    monkeypatch.setattr(time, "time", lambda: earlier)
    latest = host.generate(provider="relay").image
    assert host.call("get_images", ids="last").image["id"] == latest["id"]


def test_redoing_the_last_image_after_a_failure_means_the_failed_one(user, host):
    host.generate("a good one", size="64x64", out="good.png")
    user.agnes.next.append(refuse(400, "content policy violation"))
    host.generate("a failed one", size="64x64", out="failed.png")
    assert host.call("redo_images", ids=["last"], overwrite=True).image["relative_path"] == "failed.png"
