"""Thirty images on Agnes's free plan, on a simulated clock."""

import base64
import os
import random
import shutil
from unittest import mock

import httpx

from benchmarks.measuring import Figure
from tests.support import pictures
from tests.support.simulation import Simulation

PER_MINUTE = 10


def simulate(seed):
    """The jobs, how many 429s they provoked, and the time taken beside the least that their requests allow."""
    simulation, dice, provoked, latencies = Simulation(), random.Random(seed), [], []
    picture = base64.b64encode(pictures.png(64, 64)).decode()
    random.seed(seed)  # the product's jitter

    async def agnes(request):
        now = simulation.clock.elapsed
        if sum(now - at < 60 for at in simulation.times) > PER_MINUTE:  # refused requests count too
            provoked.append(now)
            return httpx.Response(429, json={"error": {"code": "rate_limit_exceeded"}})
        latencies.append(0 if dice.random() < 1 / 3 else dice.uniform(10, 56))
        if not latencies[-1]:
            return httpx.Response(503, json={"error": {"message": "image queue is full"}})
        await simulation.clock.sleep(latencies[-1])
        return httpx.Response(200, json={"data": [{"b64_json": picture}]})

    jobs = simulation.run(agnes, size="1K", subjects=list(map(str, range(30))))
    # The same requests in the same order, each sent the moment that the limit lets it, with no backoff or cap.
    least = max(number // PER_MINUTE * 60 + latency for number, latency in enumerate(latencies))
    return jobs, len(provoked), max(job.updated for job in jobs) - simulation.clock.began, least


def free_plan(user):
    runs = []
    with mock.patch.dict(os.environ, user.env, clear=True):
        for seed in range(20):
            shutil.rmtree(user.state)
            user.configure(agnes="")
            runs.append(simulate(seed))
    ratios = sorted(took / least for _, _, took, least in runs)
    yield Figure(
        "Images that did not arrive, of 20 runs of 30",
        sum(job.status != "done" for run in runs for job in run[0]),
        0,
        "",
    )
    yield Figure("429s provoked", sum(run[1] for run in runs), 0, "")
    yield Figure("Time / the least allowed, worst run", ratios[-1], 1.15, detail=f"median {ratios[10]:.2f}x")
