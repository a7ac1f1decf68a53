"""How far unfinished images are, and why they wait."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from agnes_mcp.domain import MAX_IN_FLIGHT, Job
from agnes_mcp.store.jobs import Filter, Jobs

_USUAL_SECONDS = 50
_REASONS = {
    "pacing": "pacing for the rate limit",
    "busy": "queue full or rate limited",
    "retry": "the last attempt failed",
}


@dataclass(frozen=True)
class Progress:
    jobs: Sequence[Job]
    now: float
    usual_seconds: float

    @property
    def open(self) -> list[Job]:
        return [job for job in self.jobs if job.open]

    @property
    def eta_seconds(self) -> int:
        def seconds_left(position: int, job: Job) -> float:
            if job.status == "running":
                return self.usual_seconds - (self.now - job.attempts[-1].started)
            ahead = position // MAX_IN_FLIGHT * self.usual_seconds
            return max(ahead, job.wait.until - self.now if job.wait else 0) + self.usual_seconds

        return math.ceil(max(1, *(seconds_left(position, job) for position, job in enumerate(self.open))))

    @property
    def message(self) -> str:
        """One line for the whole call."""
        if not (unfinished := self.open):
            return "finished"
        if len(self.jobs) == 1:
            return f"{state_of(unfinished[0], self.now)}; about {_span(self.eta_seconds)} left"
        running = sum(job.status == "running" for job in unfinished)
        parts = [
            f"{len(self.jobs) - len(unfinished)} of {len(self.jobs)} finished",
            f"{running} generating" * bool(running),
        ]
        if queued := [job for job in unfinished if job.status == "queued"]:
            parts.append(f"{len(queued)} {state_of(queued[0], self.now)}")
        return f"{', '.join(filter(None, parts))}; about {_span(self.eta_seconds)} left"


def state_of(job: Job, now: float) -> str:
    if job.status == "running":
        attempt = f" (attempt {len(job.attempts)})" * (len(job.attempts) > 1)
        return "downloading" if job.receipt.link else f"generating{attempt}"
    if not job.wait:
        return "queued"
    if job.wait.reason == "slots":
        return f"queued: {MAX_IN_FLIGHT} requests are already running"
    what = f"attempt {len(job.attempts) + 1}" if job.attempts else "sending"
    return f"queued: {_REASONS[job.wait.reason]}, {what} in {_span(job.wait.until - now)}"


def usual_seconds(table: Jobs, like: Job) -> float:
    """What the latest images of the same sort took."""
    recent, _ = table.page(Filter(status="done"), limit=8)
    sort = like.request.provider, like.request.size
    times = [
        job.attempts[-1].seconds or 0
        for job in recent
        if job.attempts and (job.request.provider, job.request.size) == sort
    ]
    return statistics.median(times) if times else _USUAL_SECONDS


def _span(seconds: float) -> str:
    return f"{max(1, math.ceil(seconds))} s" if seconds < 120 else f"{round(seconds / 60)} min"
