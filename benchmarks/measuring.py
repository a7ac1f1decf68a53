"""What the benchmarks share."""

import functools
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support import pictures


@dataclass
class Figure:
    work: str
    value: float
    goal: float
    unit: str = "x"
    detail: str = ""

    @property
    def met(self):
        return self.value <= self.goal

    def __str__(self):
        value, goal = f"{self.value:.2f}{self.unit}", f"(goal {self.goal:g}{self.unit})"
        return f"{'ok  ' if self.met else 'MISS'} {self.work:46}{value:>11} {goal:16} {self.detail}"


def compare(work, ours, theirs, goal, rounds):
    """Interleaved, so that both feel the same noise; one round warms up, and the rest give medians."""
    times = [[], []]
    for _ in range(rounds + 1):
        for kept, run in zip(times, (ours, theirs), strict=True):
            began = time.perf_counter()
            run()
            kept.append(time.perf_counter() - began)
    mine, other = (statistics.median(kept[1:]) for kept in times)
    return Figure(work, mine / other, goal, detail=f"{mine * 1000:.1f} ms against {other * 1000:.1f} ms")


def mebibytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text("ascii"))[1]) / 1024


def use_photographs(user, general=""):
    user.agnes.draw = user.relay.draw = functools.partial(pictures.png, photographic=True)
    user.configure(general, relay="daily_limit = 0")


def forget_images(user):
    """The stand-ins keep every image for tests to compare, which would be gigabytes here."""
    for standin in (user.agnes, user.relay):
        standin.made.clear()
        standin.files.clear()
