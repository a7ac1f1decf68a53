"""The runner's loop: start what may go, then sleep until something changes."""

import logging
import math

import anyio
from anyio.abc import TaskGroup

from agnes_mcp.domain import Connection, Job, Order
from agnes_mcp.errors import Refusal, StoreDamaged
from agnes_mcp.runner.attempt import Attempter
from agnes_mcp.runner.ledger import PATIENCE, Ledger

# Other processes cancel jobs and free slots without telling us, so a runner with queued jobs looks again.
_RECHECK_SECONDS = 1


class Dispatcher:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._clock = ledger, ledger.clock
        self._attempter = Attempter(ledger)
        self._queued: dict[str, Order] = {}
        self._running = 0
        self._server_gone = self._winding_down = False
        self._stirred = anyio.Event()
        self._stuck_since: float | None = None

    def accept(self, order: Order) -> None:
        self._queued.update(dict.fromkeys(order.ids, order))
        self._stirred.set()

    def server_gone(self) -> None:
        self._server_gone = True
        self._stirred.set()

    def wind_down(self) -> None:
        """Finish what was sent, and send no more. The server answers by closing the pipe and using a new runner."""
        self._winding_down = True
        self._ledger.say("leaving")
        self._stirred.set()

    async def run(self) -> None:
        """Returns when the server is gone and no work is left."""
        async with anyio.create_task_group() as tasks:
            while True:
                self._stirred = stirred = anyio.Event()
                leaving = self._server_gone
                pause = await self._start_due_jobs(tasks) if self._queued or leaving else math.inf
                if not (self._queued or self._running):
                    if leaving:
                        return
                    self._ledger.say("idle")
                await self._sleep(pause, unless=stirred)

    async def _start_due_jobs(self, tasks: TaskGroup) -> float:
        """Returns how long nothing more can be due."""
        orders = dict(self._queued)
        try:
            connections = {job_id: order.connection for job_id, order in orders.items()}
            turn = await self._ledger.take_turn(
                connections, server_gone=self._server_gone, sending=not self._winding_down
            )
        except Refusal as refusal:
            self._bear(refusal)
            return _RECHECK_SECONDS
        self._stuck_since = None
        for job_id in orders.keys() - {job.id for job in turn.waiting}:
            if self._queued[job_id] is orders[job_id]:  # not ordered again meanwhile
                del self._queued[job_id]
        for job in turn.starting:
            self._running += 1
            tasks.start_soon(self._attempt, job, orders[job.id].connection)
        if not turn.waiting:
            return math.inf
        now = self._clock.now()
        return max(
            0, min([_RECHECK_SECONDS, *(job.wait.until - now for job in turn.waiting if job.wait and job.wait.until)])
        )

    def _bear(self, refusal: Refusal) -> None:
        """Nothing is sent that cannot be recorded first."""
        self._stuck_since = self._stuck_since or self._clock.now()
        if isinstance(refusal, StoreDamaged) or (
            self._server_gone and self._clock.now() > self._stuck_since + PATIENCE
        ):
            logging.error("%d queued images were not sent. %s", len(self._queued), refusal)
            self._queued.clear()

    async def _attempt(self, job: Job, connection: Connection) -> None:
        again = await self._attempter.run(job, connection)
        self._running -= 1
        self.accept(Order((job.id,) if again else (), connection))

    async def _sleep(self, seconds: float, unless: anyio.Event) -> None:
        async def time_out() -> None:
            await self._clock.sleep(seconds)
            unless.set()

        async with anyio.create_task_group() as timer:
            if seconds < math.inf:
                timer.start_soon(time_out)
            await unless.wait()
            timer.cancel_scope.cancel()
