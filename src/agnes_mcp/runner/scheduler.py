"""The runner's loop: start what may go, then sleep until something changes."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from agnes_mcp.domain import Assignment, Connection, Job
from agnes_mcp.errors import Refusal, StoreUnavailable
from agnes_mcp.runner import liveness, policy
from agnes_mcp.runner.attempt import Attempting
from agnes_mcp.runner.decode_pool import DecodePool
from agnes_mcp.runner.ledger import DATABASE_PATIENCE, Ledger
from agnes_mcp.store import Tables, lifecycle

# Other processes cancel jobs and free slots without telling us, so a runner with queued jobs looks again.
_RECHECK_SECONDS = 1
_RECHECK_WHEN_SHARING = 0.1


@dataclass
class _Turn:
    """What one look at the database came to."""

    now: float
    connections: Mapping[str, Connection]
    server_gone: bool
    winding_down: bool
    starting: list[Job] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    pause: float = math.inf  # how long nothing more can be due; finite while any job waits

    def connection_for(self, job: Job) -> Connection | None:
        """None until the one that was meant for this job has come down the pipe."""
        return self.connections.get(job.assignment.stamp or "") if job.assignment else None


class Scheduler:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._clock = ledger, ledger.clock
        self._pool = DecodePool()
        self._connections: dict[str, Connection] = {}
        self._started: set[tuple[str, int]] = set()  # each job's id and round
        self._running = 0
        self._due = self._server_gone = self._winding_down = False
        self._stirred = anyio.Event()
        self._stuck_since: float | None = None

    def accept(self, by_stamp: Mapping[str, Connection]) -> None:
        """Each takes the place of its provider's last one, so that a replaced key is never sent again."""
        renewed = {connection.endpoint.name for connection in by_stamp.values()}
        kept = {stamp: old for stamp, old in self._connections.items() if old.endpoint.name not in renewed}
        self._connections = {**kept, **by_stamp}
        self._stir()

    def server_gone(self) -> None:
        self._server_gone = True
        self._stir()

    def wind_down(self) -> None:
        """Finish what was sent, and send no more. The server answers by closing the pipe and using a new runner."""
        self._winding_down = True
        self._ledger.say("leaving")
        self._stir()

    def _stir(self) -> None:
        self._due = True
        self._stirred.set()

    async def run(self) -> None:
        """Returns when the server is gone and no work is left."""
        pause = math.inf
        async with anyio.create_task_group() as tasks:
            while True:
                self._stirred = stirred = anyio.Event()
                if self._due or pause < math.inf:
                    self._due = False
                    pause = await self._start_due_jobs(tasks)
                if not (self._due or self._running or pause < math.inf):
                    if self._server_gone:
                        return
                    self._ledger.say("idle")
                await self._sleep(pause, unless=stirred)

    async def _start_due_jobs(self, tasks: TaskGroup) -> float:
        turn = _Turn(self._clock.now(), dict(self._connections), self._server_gone, self._winding_down)
        try:
            await to_thread.run_sync(self._take, turn)
        except Refusal as refusal:
            return self._on_db_error(refusal)
        self._stuck_since = None
        for job in turn.starting:
            self._running += 1
            self._started.add((job.id, job.round))
            tasks.start_soon(self._attempt, job, turn.connection_for(job))
        for job_id in turn.changed:
            self._ledger.say(job_id)
        return turn.pause

    def _on_db_error(self, refusal: Refusal) -> float:
        """Nothing is sent that cannot be recorded first."""
        self._stuck_since = self._stuck_since or self._clock.now()
        given_up = self._server_gone and self._clock.now() > self._stuck_since + DATABASE_PATIENCE
        if isinstance(refusal, StoreUnavailable) and not given_up:
            return _RECHECK_SECONDS
        logging.error("Queued images were not sent. %s", refusal)
        return math.inf

    def _take(self, turn: _Turn) -> None:
        """Deciding and marking are one transaction, so no other process can slip in."""
        me, home = self._ledger.runner, self._ledger.home
        with self._ledger.database.writing() as tables:
            turn.now = self._clock.now()  # the lock may have taken a while
            tables.usage.forget_the_past(turn.now)
            jobs = tables.jobs.unfinished()
            self._started &= {(job.id, job.round) for job in jobs}
            alive = {
                name for name in {job.runner for job in jobs} if name and (name == me or liveness.is_there(home, name))
            }
            jobs = [
                self._reviewed(tables, turn, job) if job.runner == me else job for job in jobs if job.runner in alive
            ]
            in_line = tables.usage.runners_in_line() | {me}
            for provider in {job.request.provider for job in jobs if job.runner == me and job.phase == "queued"}:
                theirs = [job for job in jobs if job.request.provider == provider]
                queued = [job for job in theirs if job.phase == "queued" and job.runner in in_line]
                self._share_out(tables, turn, queued, [job for job in theirs if job.status == "running"])
            if turn.pause < math.inf:
                tables.usage.stand_in_line(me, turn.now)

    def _reviewed(self, tables: Tables, turn: _Turn, job: Job) -> Job:
        """One of our own jobs: dropped, left to another runner, resumed, or else as it was."""
        if job.phase == "sent" or (job.phase != "queued" and (job.id, job.round) in self._started):
            return job
        ready = job.phase == "processing" or turn.connection_for(job)
        if job.phase == "queued" and not liveness.is_wanted(self._ledger.home, tables.batches.get(job.batch)):
            return self._save(tables, turn, job, lifecycle.cancel(job))
        if turn.winding_down or (turn.server_gone and not ready):
            return self._save(tables, turn, job, replace(job, assignment=Assignment(runner=liveness.NOBODY)))
        if ready and job.phase != "queued":
            turn.starting.append(job)
        return job

    def _share_out(self, tables: Tables, turn: _Turn, queued: list[Job], running: list[Job]) -> None:
        """Every runner works out the same order for a provider's jobs, and starts only its own."""
        provider, me = queued[0].request.provider, self._ledger.runner
        lane = policy.Lane(tables.usage.sends(provider), tables.usage.pauses(provider), len(running))
        batches = {name: tables.batches.get(name) for name in {job.batch for job in queued}}
        sharing = any(job.runner != me for job in (*queued, *running))
        for job in policy.in_turn(queued, running, batches):
            assert job.assignment  # as every open job has
            pace, connection = job.assignment.pace, turn.connection_for(job)
            wait = lane.admit(job, pace, turn.now)
            if job.runner != me or not connection:
                continue
            if wait:
                self._save(tables, turn, job, replace(job, wait=wait))
                recheck = _RECHECK_WHEN_SHARING if sharing and wait.reason == "slots" else _RECHECK_SECONDS
                turn.pause = min(turn.pause, recheck, wait.until - turn.now if wait.until else math.inf)
                continue
            if pace.per_minute:
                tables.usage.note_send(provider, pace.tier, turn.now)
            tables.batches.save(replace(batches[job.batch], last_sent=turn.now))
            turn.starting.append(self._save(tables, turn, job, lifecycle.send(job, connection.key_source, turn.now)))

    def _save(self, tables: Tables, turn: _Turn, old: Job, new: Job) -> Job:
        if (new.status, new.runner) != (old.status, old.runner):
            turn.changed.append(new.id)
        return old if new == old else tables.jobs.save(replace(new, updated=turn.now))

    async def _attempt(self, job: Job, connection: Connection | None) -> None:
        if await Attempting(self._ledger, self._pool, job, connection).run():
            self._due = True
        self._running -= 1
        self._stirred.set()

    async def _sleep(self, seconds: float, unless: anyio.Event) -> None:
        async def time_out() -> None:
            await self._clock.sleep(seconds)
            unless.set()

        async with anyio.create_task_group() as timer:
            if seconds < math.inf:
                timer.start_soon(time_out)
            await unless.wait()
            timer.cancel_scope.cancel()
