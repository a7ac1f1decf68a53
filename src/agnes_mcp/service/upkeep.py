"""What is put right before the history is used: the jobs of dead runners, and private jobs past their hour."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agnes_mcp.config import presets
from agnes_mcp.domain import Failure, Job
from agnes_mcp.errors import Refusal, StoreUnavailable
from agnes_mcp.exports.originals import salvage, shelters
from agnes_mcp.exports.rendering import would_change
from agnes_mcp.files import atomic
from agnes_mcp.files.locks import is_held
from agnes_mcp.service.changes import HISTORY
from agnes_mcp.service.context import Service
from agnes_mcp.store.database import Tables

PRIVATE_SECONDS = 3600
_ERASER = "erase private jobs"


def tidy(service: Service) -> None:
    with service.database.reading() as tables:
        others = [runner for runner in tables.jobs.runners() if runner != service.runner.id]
        cutoff = time.time() - PRIVATE_SECONDS
        expired = [job for job in tables.jobs.finished(private=True, before=cutoff, limit=1000) if job.updated < cutoff]
    with suppress(StoreUnavailable):  # reading still works, and the next call tries again
        for runner in others:
            if not is_held(service.home.runner_lock(runner)):
                _bury(service, runner)
        if expired:
            forget(service, expired)


def _bury(service: Service, runner: str) -> None:
    with service.database.writing() as tables:
        jobs = [tables.jobs.save(_orphaned(service, job)) for job in tables.jobs.open_under(runner)]
    atomic.discard(service.home.runner_lock(runner))
    service.changes.publish(*(job.id for job in jobs))


def _orphaned(service: Service, job: Job) -> Job:
    job = replace(job, updated=time.time())
    if job.unsent:
        return job.stopped()
    atomic.discard(atomic.staged_path(service.home.previews, job.id))
    if original := salvage(job, shelters(job, service.home.spare_output)):
        saved = replace(job, status="done", original=original)
        cut_short = job.delivery.destination or would_change(job.delivery.shape, original)
        return saved.noting("The export was interrupted; export_image makes it again for free.") if cut_short else saved
    if link := job.receipt.link:
        message = (
            f"The image was made, but its download was interrupted. get_images resumes it for free. Its link is {link}"
        )
        return job.failed(Failure("interrupted", message, may_be_billed=True))
    message = (
        "The process making this image was stopped after the request was sent. It may have been billed, "
        "so it was not sent again. Ask again if it is still wanted."
    )
    return job.failed(Failure("interrupted", message, may_be_billed=True))


def forget(service: Service, jobs: Sequence[Job]) -> None:
    """Remove jobs from the history, with their previews and the reference copies that nothing else uses."""
    with service.database.writing() as tables:
        for job in jobs:
            tables.jobs.delete(job)
        copies = {reference.name for job in jobs for reference in job.request.uploads}
        for name in unused_copies(service, tables, copies):
            atomic.discard(service.home.references / name)
    for job in jobs:
        atomic.discard(service.home.preview(job.id))
    service.database.scrub()
    service.changes.publish(HISTORY)


def unused_copies(service: Service, tables: Tables, names: set[str]) -> set[str]:
    try:
        anchors = presets.load(service.home).anchors()
    except Refusal:  # with the presets unreadable, any copy may be one of theirs
        return set()
    return {name for name in names - anchors if not tables.jobs.is_pointed_at(name)}


def erase_later(service: Service) -> None:
    """For a server that is left running but gets no further call."""

    def erase() -> None:
        with suppress(Refusal):
            remaining = True
            while remaining:
                time.sleep(PRIVATE_SECONDS / 12)
                tidy(service)
                with service.database.reading() as tables:
                    remaining = tables.jobs.has_private()

    if not any(thread.name == _ERASER for thread in threading.enumerate()):
        threading.Thread(target=erase, name=_ERASER, daemon=True).start()
