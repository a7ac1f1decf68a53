"""Filling a history without making images."""

import random
import time
from contextlib import closing

from agnes_mcp.domain import Batch, Delivery, ImageFile, Job, Pixels, Request
from agnes_mcp.store import Database

_WORDS = (
    "misty harbour lantern copper fox watercolour morning light wide shot 山水 橘猫 夜景 isometric paper studio".split()
)


def fill_history(state, count, file, project=None):
    """`count` finished records, a second apart, the newest last, which all point at `file`.

    With a `project`, 200 of them, spread over the whole history, belong to it and have a star.
    """
    dice, first = random.Random(1), time.time() - count
    jobs = [
        Job(
            request=Request(
                provider="agnes",
                model="agnes-image-2.5-flash",
                prompt=f"number{n} {' '.join(dice.choices(_WORDS, k=25))}",
            ),
            delivery=Delivery(output_dir=file.parent),
            phase="done",
            starred=(chosen := bool(project) and n % (count // 200) == 0),
            project=project if chosen else None,
            created=first + n,
            original=ImageFile(file, Pixels(64, 64), "png", 1000),
        )
        for n in range(count)
    ]
    with closing(Database(state / "history.db")) as database, database.writing() as tables:
        return tables.add(Batch(), jobs)
