"""How an attempt records its steps. Each is one transaction, and the last is followed by a word to the server."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import anyio
from anyio import to_thread

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Job
from agnes_mcp.errors import Refusal, StoreUnavailable
from agnes_mcp.store import Database, Tables, lifecycle

DATABASE_PATIENCE = 600  # how long a locked or full database is waited for
Change = Callable[[Tables, Job], Job]


class Clock:
    """Time, as something that a test can replace."""

    def now(self) -> float:
        """Wall time, because other processes compare it with theirs."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


@dataclass(frozen=True)
class Ledger:
    runner: str
    home: Home
    database: Database
    clock: Clock
    say: Callable[[str], None]

    async def note(self, job_id: str, change: Change) -> None:
        """Record a step on the way. Saving the image matters more, so a database in trouble is not waited for."""
        try:
            await to_thread.run_sync(self._apply, job_id, change)
        except Refusal as refusal:
            logging.warning("%s: %s", job_id, refusal)

    async def settle(self, job_id: str, change: Change) -> bool:
        """Record how an attempt ended. Returns whether the job has more to do."""
        deadline, changed = self.clock.now() + DATABASE_PATIENCE, []
        while True:
            try:
                changed = await to_thread.run_sync(self._apply, job_id, change)
                break
            except Refusal as refusal:
                if not isinstance(refusal, StoreUnavailable) or self.clock.now() > deadline:
                    logging.error("The outcome of %s could not be recorded. %s", job_id, refusal)
                    break
                await self.clock.sleep(1)
        for name in dict.fromkeys((job_id, *(job.id for job in changed))):
            self.say(name)
        return any(job.open for job in changed)

    def _apply(self, job_id: str, change: Change) -> list[Job]:
        """The change is applied to the stored job, which a server may have touched since the runner read it."""
        with self.database.writing() as tables:
            if not (stored := tables.jobs.get(job_id)) or stored.runner != self.runner:
                return []
            changed = [job := change(tables, stored)]
            if not job.open:
                before = tables.batches.get(job.batch)
                if (batch := lifecycle.tally(before, job)) != before:
                    tables.batches.save(batch)
                changed += lifecycle.stopped_by(job, batch, tables.jobs.in_batch(job.batch) if job.error else ())
            return [tables.jobs.save(replace(job, updated=self.clock.now())) for job in changed]
