"""Twelve photos to WebP, against npm's sharp. docs/performance.md says how to install it."""

import os
import shutil
import subprocess

from PIL import Image

from benchmarks.measuring import Figure, compare, mebibytes
from benchmarks.pixels import grainy
from tests.support import artist, pictures

SHARP = """
const [folder, quality, effort] = process.argv.slice(1), sharp = require("sharp");
Promise.all(require("fs").readdirSync(folder).map((name) =>
  sharp(`${folder}/${name}`).rotate().resize(1280).webp({ quality: +quality, effort: +effort })
    .toFile(`${folder}/../${name}.webp`)));
"""


def against_sharp(user):
    photo = grainy(artist.street(1008, 756).resize((4032, 3024), Image.Resampling.BICUBIC))
    data = pictures.encoded(photo, "JPEG", quality=92)
    for number in range(12):
        user.write(f"photos/{number}.jpg", data)
    host = user.host()

    def ours():
        assert (
            host.call("export_image", image="photos", size="1280w", format="webp", out="web/").statuses == ["done"] * 12
        )
        shutil.rmtree(user.project / "web")

    for effort, name, goal in ((4, "at our quality", 1.1), (2, "at our quality and effort", 2)):
        command = ["node", "-e", SHARP, str(user.project / "photos"), "90", str(effort)]

        def theirs(command=command):
            subprocess.run(command, cwd=os.environ["SHARP_FOLDER"], check=True)

        yield compare(f"Twelve photos / sharp {name}", ours, theirs, goal, rounds=5)
    yield Figure("The server's peak for them", mebibytes(host.process.pid, "VmHWM"), 700, " MiB")
