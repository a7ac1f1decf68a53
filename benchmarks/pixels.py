"""Cut-outs and region edits through a real server, against decoding the same file and encoding it again."""

from pathlib import Path

from PIL import Image

from benchmarks.measuring import Figure, compare, forget_images, mebibytes
from tests.support import artist, pictures

SIZES = {"1K": (1024, 1024), "4K": (4096, 4096), "48 MP": (8000, 6000)}


def grainy(picture):
    """A camera's or a model's grain is most of what an encoder works on."""
    return Image.blend(picture, pictures.noise(*picture.size), 0.008)


def again(path):
    return lambda: pictures.encoded(pictures.opened(path.read_bytes()), "PNG")


def cut_outs(user):
    for name, size in SIZES.items():
        subject = artist.badge(1024)
        picture = grainy(artist.on_background(subject, (0, 255, 0)).resize(size, Image.Resampling.BICUBIC))
        kind = "JPEG" if name == "48 MP" else "PNG"  # as a PNG it would pass the limit of 50 MB
        path = user.write(f"cut.{kind.lower()}", pictures.encoded(picture, kind, quality=95))
        host = user.host()

        def cut(host=host, path=path):
            Path(host.call("export_image", image=str(path), background="transparent").image["path"]).unlink()

        yield compare(f"A cut-out at {name}", cut, again(path), 3, rounds=5 if name == "1K" else 1)
        peak = mebibytes(host.process.pid, "VmHWM")
        yield Figure(f"The server's peak for it, at {name}", peak, 800, " MiB")
        host.close()


def region_edits(user):
    user.configure("wait_seconds = 300")
    answers = {}

    @artist.draws
    def answer(seen, size):
        """Drawn once, so that the stand-in's own work is not in the figure."""
        if size not in answers:
            answers[size] = artist.drifted(artist.with_a_blue_door(seen.upload().resize(size)), 0.03)
        return answers[size]

    user.agnes.usual = answer
    for name, size in SIZES.items():
        picture = grainy(artist.street(size[0] // 4, size[1] // 4).resize(size, Image.Resampling.BICUBIC))
        kind = "JPEG" if name == "48 MP" else "PNG"
        path, host = user.write(f"photo.{kind.lower()}", pictures.encoded(picture, kind, quality=92)), user.host()
        answers.clear()

        def edit(host=host, path=path):
            assert host.generate(images=[str(path)], mask="42%,40%,16%,20%").image["original"]
            forget_images(user)

        # Aligning takes the same time at any size, which shows at 1K.
        yield compare(f"A region edit at {name}", edit, again(path), 3 if name == "1K" else 2, rounds=3)
        runner = next(runner for runner in user.runners() if runner.ppid() == host.process.pid)
        peak = max(mebibytes(pid, "VmHWM") for pid in (runner.pid, host.process.pid))
        yield Figure(f"The larger process's peak for it, at {name}", peak, 1024, " MiB")
        host.close()
