"""A strip into frames, and many pages into one file, through a real server."""

import os
from pathlib import Path

from benchmarks.measuring import Figure, compare, mebibytes
from benchmarks.pixels import grainy
from tests.support import artist, pictures, sheets


def frames(user):
    """STRIP may name a real picture of eight frames on one strong colour."""
    drawn = sheets.strip([0, 30, 60, 90, 60, 30, 0, 15], [0, 10, 30, 10] * 2, size=(2172, 724))
    own = pictures.encoded(grainy(artist.on_background(drawn, sheets.GREEN)))
    user.write("strip.png", Path(os.environ["STRIP"]).read_bytes() if "STRIP" in os.environ else own)
    user.configure("preview = false")
    host = user.host()

    def export(**arguments):
        result = host.call("export_image", image="strip.png", background="transparent", **arguments)
        for image in result.images:
            Path(image["path"]).unlink()

    for work, out in (("eight files", "frames/"), ("a GIF", "run.gif")):
        yield compare(f"A strip to {work}, against its cut-out", lambda o=out: export(split="8", out=o), export, 1.5, 7)


def pages(user):
    for number in range(50):
        user.write(f"pages/{number}.png", pictures.png(2624, 1472, photographic=True))
    user.configure("wait_seconds = 300")
    for kind in ("pdf", "pptx"):
        host = user.host()
        assert host.call("export_image", image="pages/", out=f"all.{kind}").image
        yield Figure(f"The peak for fifty 2K pages as {kind}", mebibytes(host.process.pid, "VmHWM"), 300, " MiB")
        host.close()
