"""Bytes that were paid for are never thrown away."""

import base64
import json
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support import pictures
from tests.support.standin import refuse
from tests.support.user import eventually

PNG = pictures.encoded(pictures.noise(64, 64))
JPEG = pictures.encoded(pictures.noise(64, 64), "JPEG")


def body_with(data):
    return json.dumps({"data": [{"b64_json": base64.b64encode(data).decode()}]}).encode()


def sending(data):
    return lambda exchange: exchange.reply(200, body_with(data))


def labelled_badly(at):
    return PNG[:at] + (6).to_bytes(4) + b"tEXtAIGC\x001" + bytes(4) + PNG[at:]


FLAWED = {
    "a wrong checksum on a label before the pixels": labelled_badly(33),
    "one after the pixels": labelled_badly(len(PNG) - 12),
    "no end mark": PNG[:-12],
    "half an end mark": PNG[:-5],
    "no last checksum": PNG[:-16],
}


@pytest.mark.parametrize("out", [None, "a.png"])
@pytest.mark.parametrize("flaw", FLAWED)
def test_a_picture_whose_pixels_all_decode_is_a_picture(user, host, flaw, out):
    user.relay.usual = sending(FLAWED[flaw])
    image = host.generate(provider="relay", out=out).image
    assert Path(image["original"]).read_bytes() == FLAWED[flaw]
    pictures.opened(Path(image["path"])).verify()
    assert pictures.opened(Path(image["path"])).tobytes() == pictures.opened(PNG).tobytes()
    assert host.generate(size="1K", images=image["id"]).image


def kept_file(user, error):
    [kept] = (user.state / "unreadable").iterdir()
    assert str(kept) in error["message"]
    return kept.read_bytes()


@pytest.mark.parametrize("data", [PNG[:5000], PNG[:5000] + bytes(40) + PNG[5040:], JPEG[:1500]], ids=len)
def test_bytes_that_are_no_whole_picture_are_kept_outside_the_output_folder(user, host, data):
    user.relay.usual = sending(data)
    assert kept_file(user, host.generate(provider="relay").error) == data
    assert list(user.output.iterdir()) == []


def test_a_reply_in_an_unknown_form_is_kept_without_the_key(user, host):
    body = json.dumps({"picture": base64.b64encode(PNG).decode(), "by": user.relay.key}).encode()
    user.relay.usual = lambda exchange: exchange.reply(200, body)
    assert kept_file(user, host.generate(provider="relay").error) == body.replace(user.relay.key.encode(), b"[key]")


def test_a_reply_that_is_cut_off_is_kept(user, host):
    def half(exchange):
        exchange.begin(200, {"Content-Length": 99_999})
        exchange.wfile.write(body_with(PNG)[:9000])

    user.relay.usual = half
    assert kept_file(user, host.generate(provider="relay").error) == body_with(PNG)[:9000]


@pytest.mark.slow
def test_nothing_is_kept_of_a_try_that_a_free_provider_makes_good(user, host):
    user.agnes.next.append(sending(PNG[:5000]))
    assert host.generate(size="1K").image
    assert not (user.state / "unreadable").exists()


def dripping(seconds):
    def drip(exchange):
        exchange.begin(200, {"Content-Length": len(body := body_with(PNG))})
        for at in range(0, len(body), step := len(body) // 20 + 1):
            exchange.wfile.write(body[at : at + step])
            time.sleep(seconds / 20)

    return drip


@pytest.mark.slow
def test_a_reply_that_is_arriving_is_read_past_the_timeout(user, host):
    user.configure("timeout_seconds = 2")
    user.relay.usual = dripping(3)
    assert host.generate(provider="relay").image


@pytest.mark.slow
def test_a_reply_gets_at_most_three_times_the_timeout(user, host):
    user.configure("timeout_seconds = 0.5")
    user.relay.usual = dripping(10)
    assert host.generate(provider="relay").error["code"] == "timeout"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Wine never reports a process as frozen")
def test_a_reply_that_came_while_the_computer_slept_is_read(user, host):
    def answer_the_sleeper(exchange):
        [runner] = user.runners()
        runner.suspend()
        eventually(lambda: runner.status() == psutil.STATUS_STOPPED)
        sending(PNG)(exchange)
        time.sleep(2)  # past even three times the timeout
        runner.resume()

    user.configure("timeout_seconds = 0.6")
    user.relay.usual = answer_the_sleeper
    assert host.generate(provider="relay").image


def test_a_redo_that_gives_up_on_a_link_says_so_and_keeps_it(user, host):
    user.configure("retries = 0")
    user.agnes.next_downloads.extend([refuse(404, "gone")] * 3)
    ids = [host.generate(size="1K").images[0]["id"]]
    host.call("get_images", ids=ids)
    assert "itself buys a new picture" in host.call("redo_images", ids=ids).text
    assert "/files/0.png" in host.call("redo_images", ids=ids).image["notes"][0]


def test_no_redo_of_a_batch_buys_a_picture_whose_download_failed(user, host):
    user.configure("retries = 0")
    user.relay.usual = lambda it: it.reply(200, {"data": [{"url": it.publish(it.make())}]})
    user.relay.usual_download = refuse(502, "Bad gateway")
    batch = host.generate(provider="relay", size="1K", count=2).data["batch"]
    for _ in range(3):
        host.call("redo_images", ids=[batch])
    assert len(user.relay.seen) == 2
