"""Running a finished set again, against listing as many records."""

from PIL import Image

from benchmarks.measuring import compare, forget_images, use_photographs
from benchmarks.pixels import grainy
from tests.support import artist, pictures

COUNT = 50


def finished_sets(user):
    use_photographs(user, "wait_seconds = 600")
    photo = grainy(artist.street(504, 378).resize((2016, 1512), Image.Resampling.BICUBIC))
    for number in range(COUNT):
        photo.paste((number, 0, 0), (0, 0, 64, 64))
        user.write(f"photos/{number}.jpg", pictures.encoded(photo, "JPEG", quality=92))
    sets = {
        "subjects": {"subjects": list(map(str, range(COUNT))), "size": "1K", "out": "drawn/"},
        "photos": {"each": ["photos"], "size": "1K", "out": "edited/"},
    }
    goals = {"subjects": 3, "photos": 12}  # each photo has to be read, to know that it is the same
    for name, arguments in sets.items():
        first = user.host()
        assert first.generate(**arguments).statuses == ["done"] * COUNT
        first.close()
        forget_images(user)
        host, bought = user.host(), len(user.agnes.seen)  # a new server, which has nothing in its memory
        yield compare(
            f"A rerun of {COUNT} {name} / list_history",
            lambda: host.generate(**arguments),  # noqa: B023 (it is called at once)
            lambda: host.history(limit=COUNT),  # noqa: B023
            goals[name],
            rounds=11,
        )
        assert len(user.agnes.seen) == bought
