"""Time, against the least that the same work can cost."""

import base64
import itertools
import json
import os
import sys
import urllib.request

from benchmarks.measuring import compare, forget_images, use_photographs
from tests.support import pictures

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

    def floor(standin, fields, check):
        """The standard library's fetch and durable write, and Pillow's check or decode."""
        body, headers = json.dumps({"prompt": "x", **fields}).encode(), {"Authorization": f"Bearer {standin.key}"}
        entry = json.load(direct.open(urllib.request.Request(f"{standin.url}/images/generations", body, headers)))[
            "data"
        ][0]
        data = direct.open(entry["url"]).read() if "url" in entry else base64.b64decode(entry["b64_json"])
        with (user.root / f"floor-{next(numbers)}.png").open("xb") as file:  # a new file, as each image is
            file.write(data)
            os.fsync(file.fileno())
        getattr(pictures.opened(data), check)()
        forget_images(user)

    host, agnes, relay = user.host(), {"size": "2K", "ratio": "1:1"}, {"size": "2048x2048"}
    use_photographs(user, "preview = false")
    yield compare(
        "2K by link / the floor", lambda: host.generate().image, lambda: floor(user.agnes, agnes, "verify"), 2, 31
    )
    yield compare(
        "2K by base64 / the floor",
        lambda: host.generate(provider="relay", size="2K").image,
        lambda: floor(user.relay, relay, "verify"),
        1.5,
        31,
    )
    use_photographs(user)
    yield compare(
        "2K with preview / the floor and a decode",
        lambda: host.generate().image,
        lambda: floor(user.agnes, agnes, "load"),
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
