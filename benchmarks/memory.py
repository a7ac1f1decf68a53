"""Memory and idleness. Reads /proc, so it runs on Linux."""

import random
import re
import time
from pathlib import Path

from PIL import Image

from agnes_mcp.runner.client import IDLE_SECONDS
from benchmarks.measuring import Figure, forget_images, mebibytes, use_photographs
from tests.support.pictures import encoded


def peaks(user):
    for reply in ("url", "base64"):
        use_photographs(user)
        user.configure("wait_seconds = 90", agnes=f'rpm = 0\nresponse = "{reply}"')
        host = user.host()
        assert host.generate(reply, size="4K").previews
        runner = next(runner for runner in user.runners() if runner.ppid() == host.process.pid)
        yield Figure(f"Server's peak at 4K, by {reply}", mebibytes(host.process.pid, "VmHWM"), 90, " MiB")
        yield Figure(f"Runner's peak at 4K, by {reply}", mebibytes(runner.pid, "VmHWM"), 200, " MiB")
        assert host.generate(reply, size="4K", subjects=list(map(str, range(50)))).statuses == ["done"] * 50
        yield Figure(f"Runner's peak over 50 at 4K, by {reply}", mebibytes(runner.pid, "VmHWM"), 500, " MiB")
        host.close()
        forget_images(user)

    noise = random.Random(1)
    pictures = [Image.frombytes("RGB", (1820, 1820), noise.randbytes(3 * 1820**2)) for _ in range(6)]
    references = [str(user.write(f"{n}.png", encoded(picture, "PNG"))) for n, picture in enumerate(pictures)]
    host = user.host()
    assert host.generate(size="1K", images=references, subjects=list("abcdefgh")).statuses == ["done"] * 8
    runner = next(runner for runner in user.runners() if runner.ppid() == host.process.pid)
    yield Figure("Runner's peak for eight from six 10 MB references", mebibytes(runner.pid, "VmHWM"), 500, " MiB")
    host.close()


def growth(user):
    use_photographs(user)
    host, samples = user.host(), []
    assert host.generate(size="1K").image
    pids = host.process.pid, user.runners()[0].pid
    for _ in range(550):
        Path(host.generate(size="1K").image["path"]).unlink()
        forget_images(user)
        samples.append([mebibytes(pid, "VmRSS") for pid in pids])
    for name, column in zip(("Server", "Runner"), zip(*samples, strict=True), strict=True):
        before, after = min(column[25:50]), min(column[-25:])
        # SQLite's page cache fills up to 2 MB as the history grows.
        yield Figure(f"{name}'s growth over 500 calls", after - before, 3, " MiB", f"{before:.1f} to {after:.1f} MiB")


def idle(user):
    host = user.host()
    assert host.generate(size="1K").image
    began, pids = time.monotonic(), (host.process.pid, user.runners()[0].pid)

    def wake_ups():
        threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
        return sum(
            int(count)
            for thread in threads
            for count in re.findall(r"ctxt_switches:\s+(\d+)", (thread / "status").read_text("ascii"))
        )

    time.sleep(15)
    before = wake_ups()
    time.sleep(30)
    yield Figure("Wake-ups of both processes in 30 idle seconds", wake_ups() - before, 0, "")
    while user.runners() and time.monotonic() - began < 2 * IDLE_SECONDS:
        time.sleep(1)
    yield Figure("The runner exits after", time.monotonic() - began, IDLE_SECONDS + 5, " s")
