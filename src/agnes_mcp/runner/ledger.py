"""The runner's changes to the job table. Each is one transaction, followed by a word to the server."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from anyio import to_thread

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Attempt, Connection, Job
from agnes_mcp.errors import Fault, Outcome, Refusal, StoreDamaged
from agnes_mcp.files.locks import is_held
from agnes_mcp.providers import kinds
from agnes_mcp.redaction import redact
from agnes_mcp.runner import retries
from agnes_mcp.runner.clock import Clock
from agnes_mcp.runner.pacing import Lane
from agnes_mcp.store.database import Database, Tables

PATIENCE = 600  # how long a locked or full database is waited for
Change = Callable[[Tables, Job], Job]


@dataclass(frozen=True)
class Turn:
    starting: list[Job]
    waiting: list[Job]


@dataclass(frozen=True)
class Ledger:
    runner: str
    home: Home
    database: Database
    clock: Clock
    say: Callable[[str], None]

    async def take_turn(self, orders: Mapping[str, Connection], *, server_gone: bool, sending: bool) -> Turn:
        """Mark as running every job that may go. Deciding and marking are one step, so no other process can slip in."""
        turn, changed = await to_thread.run_sync(self._take_turn, orders, server_gone, sending)
        for job_id in changed:
            self.say(job_id)
        return turn

    def _take_turn(self, orders: Mapping[str, Connection], server_gone: bool, sending: bool) -> tuple[Turn, list[str]]:
        turn, changed = Turn([], []), []
        with self.database.writing() as tables:
            now, in_flight = self.clock.now(), self._in_flight(tables)
            tables.usage.forget_old_sends(now)
            jobs = tables.jobs.open_under(self.runner)
            lanes = {
                name: Lane(tables.usage.sends(name), tables.usage.rests(name), in_flight[name])
                for name in {job.request.provider for job in jobs}
            }
            for stored in jobs:
                job = stored.withdrawn() if server_gone and stored.demand == "provisional" else stored
                if job.unsent and not sending:
                    job = job.stopped()
                if job.status == "queued" and job.id in orders:
                    job = self._placed(job, lanes[job.request.provider], orders[job.id], tables, now)
                    if job.open:
                        (turn.waiting if job.wait else turn.starting).append(job)
                if job != stored:
                    tables.jobs.save(replace(job, updated=now))
                if job.status != stored.status:
                    changed.append(job.id)
        return turn, changed

    def _placed(self, job: Job, lane: Lane, connection: Connection, tables: Tables, now: float) -> Job:
        try:
            pace = kinds.pace(job.request, connection)
        except Exception as error:  # one job that cannot be placed must not stop the others
            return retries.after_fault(job, self.unexpected(job, error, connection, Outcome.REFUSED), connection, now)
        if wait := lane.admit(job, pace, now):
            return replace(job, wait=wait)
        if job.unsent:
            if pace.per_minute:
                tables.usage.note_send(job.request.provider, pace.tier, now)
            job = replace(job, attempts=(*job.attempts, Attempt(now)), key_source=connection.key_source)
        return replace(job, status="running", wait=None)

    def unexpected(self, job: Job, error: Exception, connection: Connection, outcome: Outcome) -> Fault:
        """Log a mistake of our own, and word it as the failure of one image."""
        words = redact(f"{type(error).__name__}: {error}", connection.key)
        logging.error("%s: %s\n%s", job.id, words, "".join(traceback.format_tb(error.__traceback__)))
        cause, advice = f"agnes-mcp failed on this image ({words}).", f"Please report it, with {self.home.log}."
        return Fault("interrupted", cause, advice, outcome)

    def _in_flight(self, tables: Tables) -> Counter[str]:
        counts = Counter[str]()
        for runner, provider, count in tables.jobs.in_flight():
            if runner == self.runner or is_held(self.home.runner_lock(runner)):
                counts[provider] += count
        return counts

    async def note(self, job_id: str, change: Change) -> None:
        """Record a step on the way. Saving the image matters more, so a database in trouble is not waited for."""
        try:
            await to_thread.run_sync(self._apply, job_id, change)
        except Refusal as refusal:
            logging.warning("%s: %s", job_id, refusal)

    async def settle(self, job_id: str, change: Change) -> Job | None:
        """Record how an attempt ended. Returns the job as stored, or None if it could not be."""
        deadline, job = self.clock.now() + PATIENCE, None
        while True:
            try:
                job = await to_thread.run_sync(self._apply, job_id, change)
                break
            except Refusal as refusal:
                if isinstance(refusal, StoreDamaged) or self.clock.now() > deadline:
                    logging.error("The outcome of %s could not be recorded. %s", job_id, refusal)
                    break
                await self.clock.sleep(1)
        self.say(job_id)
        return job

    def _apply(self, job_id: str, change: Change) -> Job | None:
        # The change is applied to the stored job, which a server may have touched since the runner read it.
        with self.database.writing() as tables:
            if not (stored := tables.jobs.get(job_id)):
                return None
            job = replace(change(tables, stored), updated=self.clock.now())
            return tables.jobs.save(job.withdrawn() if job.demand == "withdrawn" else job)
