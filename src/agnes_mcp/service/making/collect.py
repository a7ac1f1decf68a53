"""Waiting for images, handing them over, and cancelling them."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import anyio
from anyio import to_thread

from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Job
from agnes_mcp.errors import Newer, Refusal, StoreDamaged, StoreUnavailable
from agnes_mcp.messages import msg, sentences
from agnes_mcp.runner import liveness, recovery
from agnes_mcp.service.arguments import Ids
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import sources
from agnes_mcp.service.making import answers
from agnes_mcp.service.making.answers import Answer, Progress
from agnes_mcp.store import Tables, lifecycle

OnProgress = Callable[[Progress], Awaitable[None]]
MAX_COLLECTED = 100
_TICK_SECONDS = 1
_OTHER_RUNNER_SECONDS = 0.1  # another server's runner cannot wake us


async def collect(
    service: Service, call: Ids, on_progress: OnProgress | None = None, *, must_resume: bool = False
) -> Answer:
    """Being cancelled here cancels nothing: these images belong to a call that has answered.

    `must_resume` is for someone who asks for the download itself, and so has to be told if it cannot be tried.
    """

    def begin() -> tuple[Settings, Sequence[Job]]:
        settings = service.settings()
        service.recover()
        jobs, connections = _look(service, call.ids).jobs, {}
        for job in (job for job in jobs if job.resumable):
            if connection := service.connection(settings, job.request.provider):
                connections[job.id] = connection
            elif must_resume:
                raise Refusal("job.no_way_to_fetch", name=job.request.provider, link=lifecycle.link_of(job))
        if connections:
            _resume(service, connections)
        return settings, jobs

    began = anyio.current_time()
    return await wait_and_answer(service, *await to_thread.run_sync(begin), began, on_progress)


def cancel(service: Service, call: Ids) -> Answer:
    settings = service.settings()
    service.recover()
    with service.database.writing() as tables:
        ids = _cancel(tables, sources.jobs_named(service, tables, call.ids))
    service.changes.publish(*ids)
    return answers.after_cancelling(service, settings, _look(service, call.ids))


def leave(service: Service, jobs: Sequence[Job], call: str) -> None:
    """A call was cancelled, and so are its images, unless somebody else is counting on them."""
    with service.database.writing() as tables:
        batches = [tables.batches.get(name) for name in {job.batch for job in jobs}]
        dropped = {b.id for b in batches if not b.answered and set(liveness.waiting_for(service.home, b)) <= {call}}
        ids = _cancel(tables, [stored for job in jobs if job.batch in dropped and (stored := tables.jobs.get(job.id))])
    service.changes.publish(*ids)


def _cancel(tables: Tables, jobs: Sequence[Job]) -> list[str]:
    # A request that an older release's runner has sent is that runner's to record.
    ours = [job for job in jobs if job.phase == "queued" or (job.open and job.assignment and job.assignment.stamp)]
    return [tables.jobs.save(replace(lifecycle.cancel(job), updated=time.time())).id for job in ours]


def _resume(service: Service, found: Mapping[str, Connection]) -> None:
    """Fetch again the images that were made but not saved. `found` has each one's connection, by its id."""
    with service.runner.engaged(list(found.values())) as runner, service.database.writing() as tables:
        for job in map(tables.jobs.get, found):
            if job and job.resumable:
                job = replace(job, request=replace(job.request, provider=found[job.id].endpoint.name))
                tables.jobs.save(lifecycle.resume(job, recovery.assignment(runner, job, found[job.id])))


async def wait_and_answer(
    service: Service, settings: Settings, jobs: Sequence[Job], began: float, on_progress: OnProgress | None
) -> Answer:
    patience = settings.values.wait_seconds if service.caller.waits is None else service.caller.waits
    try:
        progress = await _wait(service, [job.id for job in jobs], began + patience, on_progress)
    except StoreDamaged as damage:
        saved = msg("history.still_saved", folder=settings.output_dir)
        raise StoreDamaged(sentences(damage.message, saved)) from None
    answer = await to_thread.run_sync(answers.answer, service, settings, progress)
    told = await to_thread.run_sync(_hand_over, service, progress.jobs)
    try:
        await anyio.lowlevel.checkpoint_if_cancelled()
    except anyio.get_cancelled_exc_class():  # the answer will not be sent after all, so a repeat has to find these
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(_take_back, service, told)
        raise
    return answer


async def _wait(service: Service, ids: Sequence[str], deadline: float, on_progress: OnProgress | None) -> Progress:
    with service.changes.watching() as watch:
        told = tended = anyio.current_time()  # an image that comes at once needs no forecast
        while True:
            progress, now = await to_thread.run_sync(_look, service, ids), anyio.current_time()
            if not progress.open or now >= deadline:
                return progress
            if on_progress and now - told >= _TICK_SECONDS / 2:
                told = now
                await on_progress(progress)
            if now - tended >= _TICK_SECONDS:
                tended = now
                await to_thread.run_sync(service.recover)
            ours = all(job.runner == service.runner.id for job in progress.open)
            with anyio.move_on_after(min(deadline - now, _TICK_SECONDS if ours else _OTHER_RUNNER_SECONDS)):
                await watch.next()


def _look(service: Service, ids: Sequence[str]) -> Progress:
    with service.database.reading() as tables:
        jobs = sources.jobs_named(service, tables, ids)
        if len(jobs) > MAX_COLLECTED:
            raise Refusal("call.too_many_ids", total=len(jobs), limit=MAX_COLLECTED)
        return Progress.of(tables, jobs)


def _hand_over(service: Service, shown: Sequence[Job]) -> list[Job]:
    """From here on, unfinished images no longer depend on the call, and finished ones are not joined by a repeat."""
    unfinished = {job.batch for job in shown if job.open}
    finished = [job for job in shown if not (job.open or job.handed_over or job.read_only) and service.caller.is_model]
    if unfinished or finished:
        # The caller must get its answer even if this cannot be recorded.
        with suppress(StoreUnavailable, Newer), service.database.writing() as tables:
            for batch in map(tables.batches.get, unfinished):
                tables.batches.save(replace(batch, answered=True))
            _mark(tables, finished, handed_over=True)
    return finished


def _take_back(service: Service, jobs: Sequence[Job]) -> None:
    with suppress(Refusal), service.database.writing() as tables:
        _mark(tables, jobs, handed_over=False)
        for batch in {job.batch for job in jobs}:  # which puts it back among those that a repeat looks at
            tables.batches.save(tables.batches.get(batch))


def _mark(tables: Tables, seen: Sequence[Job], *, handed_over: bool) -> None:
    for old in seen:
        if (job := tables.jobs.get(old.id)) and job.round == old.round:
            tables.jobs.save(replace(job, handed_over=handed_over))
