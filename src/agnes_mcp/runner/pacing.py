"""Which queued images may go now, and how long the others will wait. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass

from agnes_mcp.domain import MAX_IN_FLIGHT, Job, Pace, Wait

WINDOW = 61  # a minute, and a second for requests that reach the provider later than they left


@dataclass
class Lane:
    """One provider's recent past. Ask about its queued jobs oldest first: each answer books a place."""

    sends: list[tuple[float, str]]
    rests: Mapping[str, float]
    in_flight: int

    def admit(self, job: Job, pace: Pace, now: float) -> Wait | None:
        """None if the job goes now."""
        if job.receipt.link:  # only its download is left
            return None
        wait = Wait("busy", self.rests.get(pace.tier, 0))
        if job.retries.not_before > wait.until:
            wait = Wait(job.wait.reason if job.wait else "retry", job.retries.not_before)
        counted = sorted(at for at, tier in self.sends if pace.shared or tier == pace.tier)
        if 0 < pace.per_minute <= len(counted) and (turn := counted[-pace.per_minute] + WINDOW) > wait.until:
            wait = Wait("pacing", turn)

        if wait.until > now:
            # A job that is backing off books nothing, since a place held for it could go unused.
            if job.retries.not_before < wait.until:
                self.sends.append((wait.until, pace.tier))
            return wait
        self.sends.append((now, pace.tier))
        if self.in_flight >= MAX_IN_FLIGHT:
            return Wait("slots", 0)
        self.in_flight += 1
        return None
