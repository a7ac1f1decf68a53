"""Making images, waiting for them, and cancelling them."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import anyio
from anyio import to_thread

from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Job
from agnes_mcp.errors import Refusal, StoreDamaged, StoreUnavailable
from agnes_mcp.service import answers, lookup, planning, submission, upkeep
from agnes_mcp.service.answers import Answer
from agnes_mcp.service.arguments import Generate, Ids
from agnes_mcp.service.context import Service
from agnes_mcp.service.progress import Progress, usual_seconds

OnProgress = Callable[[Progress], Awaitable[None]]
MAX_COLLECTED = 100
_TICK_SECONDS = 1
_OTHER_RUNNER_SECONDS = 0.1  # another server's runner cannot wake us


async def generate(service: Service, call: Generate, on_progress: OnProgress | None = None) -> Answer:
    def prepare(settings: Settings) -> tuple[planning.Plan, Connection]:
        return planning.plan(service, settings, call)

    return await _carry_out(service, prepare, on_progress)


async def repeat(service: Service, job_id: str) -> Answer:
    """One more image from the same request, with the same references."""

    def prepare(settings: Settings) -> tuple[planning.Plan, Connection]:
        return planning.plan_again(lookup.job_named(service, job_id), settings)

    return await _carry_out(service, prepare, None)


async def _carry_out(
    service: Service, prepare: Callable[[Settings], tuple[planning.Plan, Connection]], on_progress: OnProgress | None
) -> Answer:
    began = anyio.current_time()
    settings, (plan, connection) = await to_thread.run_sync(lambda: (current := service.settings(), prepare(current)))
    # A step of its own, so that a call cancelled while its references were being read buys nothing.
    jobs = await to_thread.run_sync(submission.submit, service, plan, connection)
    del plan  # its references may be hundreds of megabytes, and the wait is long
    try:
        return await _see_through(service, settings, jobs, began, on_progress)
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True), suppress(Refusal):
            await to_thread.run_sync(_withdraw, service, [job.id for job in jobs], True)
        raise
    finally:
        _stop_awaiting(service, [jobs[0].batch])


async def collect(service: Service, call: Ids, on_progress: OnProgress | None = None) -> Answer:
    """Being cancelled here cancels nothing: these images belong to a call that has answered."""
    began = anyio.current_time()
    settings = await to_thread.run_sync(service.settings)
    jobs = (await to_thread.run_sync(look, service, call.ids)).jobs
    await to_thread.run_sync(submission.resume_downloads, service, settings, jobs)
    batches = [job.batch for job in jobs]
    service.awaited.update(batches)
    try:
        return await _see_through(service, settings, jobs, began, on_progress)
    finally:
        _stop_awaiting(service, batches)


def cancel(service: Service, call: Ids) -> Answer:
    _withdraw(service, [job.id for job in look(service, call.ids).jobs], False)
    return answers.after_cancelling(service, service.settings(), look(service, call.ids))


def look(service: Service, ids: Sequence[str]) -> Progress:
    """Where some images stand, without waiting."""
    upkeep.tidy(service)
    with service.database.reading() as tables:
        jobs = lookup.jobs_named(service, tables.jobs, ids)
        if len(jobs) > MAX_COLLECTED:
            raise Refusal(f"ids names {len(jobs)} images, over the limit of {MAX_COLLECTED}. Ask for fewer at a time.")
        unfinished = next((job for job in jobs if job.open), None)
        return Progress(jobs, time.time(), usual_seconds(tables.jobs, unfinished) if unfinished else 0)


async def _see_through(
    service: Service, settings: Settings, jobs: Sequence[Job], began: float, on_progress: OnProgress | None
) -> Answer:
    patience = settings.values.wait_seconds if service.caller.waits is None else service.caller.waits
    ids = [job.id for job in jobs]
    try:
        progress = await _wait(service, ids, began + patience, on_progress)
    except StoreDamaged as damage:
        raise StoreDamaged(
            f"{damage} Images that were already sent will still be saved in {settings.output_dir}."
        ) from None
    answer = await to_thread.run_sync(answers.answer, service, settings, progress)
    await to_thread.run_sync(_hand_over, service, progress.jobs)
    return answer


async def _wait(service: Service, ids: Sequence[str], deadline: float, on_progress: OnProgress | None) -> Progress:
    with service.changes.watching() as watch:
        told = anyio.current_time()  # an image that comes at once needs no forecast
        while True:
            progress, now = await to_thread.run_sync(look, service, ids), anyio.current_time()
            if not progress.open or now >= deadline:
                return progress
            if on_progress and now - told >= _TICK_SECONDS / 2:
                told = now
                await on_progress(progress)
            ours = all(job.runner == service.runner.id for job in progress.open)
            with anyio.move_on_after(min(deadline - now, _TICK_SECONDS if ours else _OTHER_RUNNER_SECONDS)):
                await watch.next()


def _hand_over(service: Service, shown: Sequence[Job]) -> None:
    """From here on, unfinished images no longer depend on the call, and finished ones are not joined by a repeat."""
    # The caller must get its answer even if this cannot be recorded.
    with suppress(StoreUnavailable), service.database.writing() as tables:
        for seen in shown:
            if not (job := tables.jobs.get(seen.id)):
                continue
            if seen.open:
                tables.jobs.save(replace(job, demand="firm") if job.demand == "provisional" else job)
            elif service.caller.is_model and job.fingerprint:
                tables.jobs.save(replace(job, fingerprint=None))


def _withdraw(service: Service, ids: Sequence[str], only_provisional: bool) -> None:
    with service.database.writing() as tables:
        for job in filter(None, map(tables.jobs.get, ids)):
            if job.open and (job.demand == "provisional" or not only_provisional):
                tables.jobs.save(replace(job.withdrawn(), updated=time.time()))
    service.changes.publish(*ids)


def _stop_awaiting(service: Service, batches: Sequence[str]) -> None:
    for batch in batches:
        service.awaited[batch] -= 1
        if not service.awaited[batch]:
            del service.awaited[batch]
