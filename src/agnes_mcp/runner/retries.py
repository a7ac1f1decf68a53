"""Whether a failed attempt is repeated, and when. Pure, but for the jitter."""

import random
from dataclasses import replace

from agnes_mcp.domain import Connection, Failure, Job, Wait
from agnes_mcp.errors import Fault, Outcome

PATIENCE = 600  # how long a busy provider is waited for
_FIRST_DELAY, _LONGEST_DELAY = 1.5, 30


def backoff(earlier_failures: int) -> float:
    return min(_FIRST_DELAY * 2.0 ** min(earlier_failures, 10) * random.uniform(1, 1.25), _LONGEST_DELAY)


def after_fault(job: Job, fault: Fault, connection: Connection, now: float) -> Job:
    """The job queued for another attempt, or failed."""
    past, paid = job.retries, connection.endpoint.paid
    if fault.outcome is Outcome.BUSY:
        since = now if past.busy_since is None else past.busy_since
        # Pacing may have held it back for longer than any backoff would, and then the doubling starts afresh.
        refusals = 0 if job.attempts[-1].started - past.not_before > _LONGEST_DELAY else past.refusals
        until = now + max(backoff(refusals), fault.retry_after or 0)
        if until - since <= PATIENCE:
            retries = replace(past, not_before=until, refusals=refusals + 1, busy_since=since)
            return replace(job, status="queued", retries=retries, wait=Wait("busy", until))

    harmless = fault.outcome is Outcome.PASSING or (fault.outcome is Outcome.UNCLEAR and not paid)
    if harmless and past.failures < connection.retries and (fault.retry_after or 0) <= PATIENCE:
        until = now + max(backoff(past.failures), fault.retry_after or 0)
        retries = replace(past, not_before=until, failures=past.failures + 1)
        return replace(job, status="queued", retries=retries, wait=Wait("retry", until))

    return job.failed(_failure(job, fault, paid))


def _failure(job: Job, fault: Fault, paid: bool) -> Failure:
    billed = paid and fault.outcome in (Outcome.UNCLEAR, Outcome.ACCEPTED)
    tries = len(job.attempts)
    minutes = round((fault.retry_after or 0) / 60)
    sentences = (
        fault.cause,
        f"It was tried {tries} times." if tries > 1 else "",
        f"It asks for a wait of {minutes} minutes." if minutes > 1 else "",
        "It may have been billed, so it was not sent again." if billed else "It cost nothing.",
        fault.advice,
    )
    return Failure(fault.code, " ".join(filter(None, sentences)), billed)
