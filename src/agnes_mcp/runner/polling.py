"""Following a provider's task. It is never submitted again, so trouble with a poll only means polling again."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agnes_mcp import providers
from agnes_mcp.domain import Connection, Generation, HttpReply, Task
from agnes_mcp.errors import Fault, NetworkError, Outcome
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.net.client import Client
from agnes_mcp.providers import Found
from agnes_mcp.redaction import redact
from agnes_mcp.runner.ledger import Clock
from agnes_mcp.runner.policy import resume_advice

_FRUITLESS_ROUNDS = 4  # of all the routes at which a task might be
_SLOWEST_POLL = 5
_LEAST_TASK_SECONDS = 600
# In a row, since one poll may be odd, and a link may come some time after the word.
_POLLS_TO_BELIEVE_A_FAILURE, _POLLS_TO_WAIT_FOR_A_LINK = 2, 6


@dataclass
class Polling:
    generation: Generation
    connection: Connection
    client: Client
    clock: Clock
    record: Callable[[Task], Awaitable[None]]
    last_reply: HttpReply = HttpReply(body=b"")  # noqa: RUF009 (it is frozen)

    async def run(self, stored: Task) -> list[Found]:
        """Raises Fault if the task gives no picture."""
        task, waited, misses, endings = stored, 0, 0, 0
        patience = max(_LEAST_TASK_SECONDS, 3 * self.connection.timeout)
        for number in itertools.count(1):
            await self.clock.sleep(pause := min(number, _SLOWEST_POLL))
            waited += pause
            report = await self._ask(task)
            if report.found:
                return list(report.found)
            endings = endings + 1 if report.fault else 0
            if report.fault:
                await self._end_if_sure(report.task, report.fault, endings)
            elif report.task.state != task.state:
                await self.record(stored := report.task)
            misses = 0 if task.routes[0] in report.task.routes else misses + 1
            if misses >= _FRUITLESS_ROUNDS * len(stored.routes):
                raise self._lost(stored)
            if waited > patience:
                break
            if not report.fault:
                task = report.task if report.task.routes else stored  # a new task may not be known at once
        raise Fault("timeout", self._no_result(stored), resume_advice(self.generation), Outcome.ACCEPTED)

    async def _ask(self, task: Task) -> providers.Report:
        try:
            self.last_reply = await self.client.send(providers.poll(task, self.connection))
        except NetworkError:
            self.last_reply = HttpReply(status=503, body=b"")
        return providers.read_poll(self.last_reply, task, self.generation.request, self.connection, self.clock.now())

    async def _end_if_sure(self, task: Task, fault: Fault, endings: int) -> None:
        if task.has_failed and endings >= _POLLS_TO_BELIEVE_A_FAILURE:
            await self.record(task)
            raise fault
        if endings >= _POLLS_TO_WAIT_FOR_A_LINK:
            fault.advice = resume_advice(self.generation)
            raise fault

    def _lost(self, task: Task) -> Fault:
        last = msg("provider.last_poll", quote=providers.fault_in(self.last_reply, self.connection, now=0).quote)
        cause = sentences(self._no_result(task), last)
        return Fault("bad_reply", cause, resume_advice(self.generation), Outcome.ACCEPTED)

    def _no_result(self, task: Task) -> Message:
        return msg("provider.task", name=self.connection.endpoint.name, task=redact(task.id, self.connection.key))
