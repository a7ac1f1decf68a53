"""Thirty images on Agnes's free plan, on a simulated clock."""

import os
import shutil
from unittest import mock

from benchmarks.measuring import Figure
from tests.support.simulation import a_bad_day


def free_plan(user):
    runs = []
    with mock.patch.dict(os.environ, user.env, clear=True):
        for seed in range(20):
            shutil.rmtree(user.state)
            user.configure(agnes="")
            runs.append(a_bad_day(seed))
    ratios = sorted(took / least for _, _, took, least in runs)
    yield Figure(
        "Images that did not arrive, of 20 runs of 30",
        sum(job.status != "done" for run in runs for job in run[0]),
        0,
        "",
    )
    yield Figure("429s provoked", sum(run[1] for run in runs), 0, "")
    yield Figure("Time / the least allowed, worst run", ratios[-1], 1.15, detail=f"median {ratios[10]:.2f}x")
