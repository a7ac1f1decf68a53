"""Time, against the least that the same work can cost."""

import base64
import itertools
import json
import os
import sys
import threading
import time
import urllib.request

from agnes_mcp.domain import MAX_IN_FLIGHT
from benchmarks.measuring import Figure, compare, forget_images, use_photographs
from tests.support import pictures
from tests.support.standin import succeed
from tests.support.user import eventually

_BARE_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
@server.tool()
def echo(text: str) -> str:
    return text
server.run()
"""


def start(user):
    def ours():
        user.host().close()

    yield compare(
        "Start to tools/list / a bare SDK server",
        ours,
        lambda: user.host([sys.executable, "-c", _BARE_SERVER]).close(),
        1.15,
        11,
    )
    yield compare("--help / the server's start", lambda: user.run("--help"), ours, 0.25, 11)


def calls(user):
    direct, numbers = urllib.request.build_opener(urllib.request.ProxyHandler({})), itertools.count()

    def bare_minimum(standin, fields, check):
        """The standard library's fetch and durable write, and Pillow's check or decode."""
        body, headers = json.dumps({"prompt": "x", **fields}).encode(), {"Authorization": f"Bearer {standin.key}"}
        entry = json.load(direct.open(urllib.request.Request(f"{standin.url}/images/generations", body, headers)))[
            "data"
        ][0]
        data = direct.open(entry["url"]).read() if "url" in entry else base64.b64decode(entry["b64_json"])
        with (user.root / f"bare_minimum-{next(numbers)}.png").open("xb") as file:  # a new file, as each image is
            file.write(data)
            os.fsync(file.fileno())
        getattr(pictures.opened(data), check)()
        forget_images(user)

    host, agnes, relay = user.host(), {"size": "2K", "ratio": "1:1"}, {"size": "2048x2048"}
    use_photographs(user, "preview = false")
    yield compare(
        "2K by link / the bare minimum",
        lambda: host.generate().image,
        lambda: bare_minimum(user.agnes, agnes, "verify"),
        2,
        31,
    )
    yield compare(
        "2K by base64 / the bare minimum",
        lambda: host.generate(provider="relay", size="2K").image,
        lambda: bare_minimum(user.relay, relay, "verify"),
        1.5,
        31,
    )
    use_photographs(user)
    yield compare(
        "2K with preview / the bare minimum and a decode",
        lambda: host.generate().image,
        lambda: bare_minimum(user.agnes, agnes, "load"),
        1.25,
        31,
    )
    user.agnes.delay = 2
    yield compare(
        "Four images / one, 2 s upstream",
        lambda: host.generate(count=4).images[3]["path"],
        lambda: host.generate().image,
        1.2,
        5,
    )


def behind_a_batch(user):
    """How many of a batch's images are sent between a single image's call and its own request."""
    user.configure("wait_seconds = 0", relay="daily_limit = 0")
    ours, other, free = user.host(), user.host(), threading.Semaphore(0)
    user.relay.usual = lambda exchange: (free.acquire(timeout=60), succeed(exchange))
    for where, host in (("this host", ours), ("another host", other)):
        user.relay.seen.clear()
        ours.generate(where, provider="relay", size="1K", subjects=list(map(str, range(50))))
        eventually(lambda: len(user.relay.seen) == MAX_IN_FLIGHT)
        [single] = host.generate(f"urgent at {where}", provider="relay", size="1K").images
        eventually(lambda: "wait" in host.record(single["id"]))  # noqa: B023 (it is called at once)
        began = time.monotonic()
        free.release()
        eventually(lambda: len(user.relay.seen) > MAX_IN_FLIGHT)
        free.release(50)
        eventually(lambda: len(ours.history(status="done", query=where, limit=100)) == 51)  # noqa: B023
        place = [seen.fields["prompt"].startswith("urgent") for seen in user.relay.seen].index(True)
        waited = f"sent {(user.relay.seen[place].at - began) * 1000:.0f} ms after a slot was free"
        yield Figure(f"Sent ahead of one image from {where}", place - MAX_IN_FLIGHT, 0, "", waited)
