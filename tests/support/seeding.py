"""Filling a history without making images, and looking into it."""

import random
import time
from contextlib import closing

from agnes_mcp.domain import Asset, Generation, ImageFile, Pixels, Request
from agnes_mcp.store import Database

_WORDS = (
    "misty harbour lantern copper fox watercolour morning light wide shot 山水 橘猫 夜景 isometric paper studio".split()
)


def fill_history(state, count, file, project=None):
    """`count` finished records, a second apart, the newest last, which all point at `file`.

    With a `project`, 200 of them, spread over the whole history, belong to it and have a star.
    """
    dice, first, original = random.Random(1), time.time() - count, ImageFile(file, Pixels(64, 64), "png", 1000)
    with closing(Database(state / "history.db")) as database, database.writing() as tables:
        batch, added = tables.new_batch_id(), []
        for number in range(count):
            is_chosen = bool(project) and number % (count // 200) == 0
            prompt = f"number{number} {' '.join(dice.choices(_WORDS, k=25))}"
            generation = Generation(
                request=Request(provider="agnes", model="agnes-image-2.5-flash", prompt=prompt),
                output_dir=file.parent,
                batch=batch,
                phase="done",
                starred=is_chosen,
                project=project if is_chosen else None,
                created=first + number,
                original=original,
            )
            added.append(tables.add_generation(generation, Asset(output_dir=file.parent, state="written")))
        return added


def batch_of_the_latest(user):
    with closing(Database(user.state / "history.db")) as database, database.reading() as tables:
        return tables.batches.get(tables.generations.last(None, done=False).batch)
