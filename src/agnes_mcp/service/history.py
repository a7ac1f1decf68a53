"""Finding, showing and deleting past images."""

import math
import time
from collections.abc import Sequence
from datetime import datetime

from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.exports.saved import is_present
from agnes_mcp.files import atomic
from agnes_mcp.service import answers, dates, lookup, records, upkeep
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record
from agnes_mcp.store.jobs import Filter

_AT_A_TIME = 1000  # keeps each transaction short enough for other processes to get a turn


def search(service: Service, call: Search) -> Record:
    settings, now = service.settings(), datetime.now()  # noqa: DTZ005 (dates are local)
    wanted = Filter(
        query=call.query,
        since=dates.moment("since", call.since, now, end_of_day=False) if call.since else None,
        until=dates.moment("until", call.until, now, end_of_day=True) if call.until else None,
        status=call.status,
    )
    upkeep.tidy(service)
    if not settings.values.history:
        return {"images": [], "notes": ["The history is turned off in the settings."]}
    with service.database.reading() as tables:
        jobs, cursor = tables.jobs.page(wanted, call.limit, call.cursor)
    project = settings.project.folder
    return {"images": [records.listed(job, project, time.time()) for job in jobs]} | (
        {"cursor": cursor} if cursor else {}
    )


def show(service: Service, ids: Sequence[str]) -> list[Record]:
    """Full records."""
    project = service.settings().project.folder
    upkeep.tidy(service)
    with service.database.reading() as tables:
        return [
            records.full(job, [child.id for child in tables.jobs.pointing_at(job.id)], project, time.time())
            for job in lookup.jobs_named(service, tables.jobs, ids)
        ]


def complete(service: Service, prefix: str) -> list[str]:
    """Ids that start like this, the recent ones first."""
    if not service.settings().values.history:
        return []
    with service.database.reading() as tables:
        recent = [job.id for job in tables.jobs.page(Filter(), 50)[0] if job.id.startswith(prefix)]
        return list(dict.fromkeys((*recent, *tables.jobs.ids_starting(prefix, 50))))[:50]


def preview(service: Service, job_id: str) -> bytes:
    job = lookup.job_named(service, job_id)
    if not (picture := answers.preview_of(service, job)):
        raise _no_file(job)
    return picture


def file_of(service: Service, job_id: str, which: str | None = None) -> ImageFile:
    """The file that was asked for, the `original`, or an export by its number from 1."""
    job = lookup.job_named(service, job_id)
    files = {None: job.file, "original": job.original} | {str(n): file for n, file in enumerate(job.exports, 1)}
    if not (file := files.get(which)) or not is_present(file):
        raise _no_file(job)
    return file


def _no_file(job: Job) -> NotFound:
    return NotFound(
        f"{job.id} has no such file: it {'was moved or deleted' if job.status == 'done' else f'is {job.status}'}."
    )


def delete(service: Service, ids: Sequence[str], *, files: bool) -> int:
    upkeep.tidy(service)
    with service.database.reading() as tables:
        jobs = lookup.jobs_named(service, tables.jobs, ids)
    if unfinished := [job.id for job in jobs if job.open]:
        raise Refusal(f"{', '.join(unfinished)} is not finished. Cancel it or wait, then delete it.")
    for file in (file for job in jobs for file in job.files if files):
        if is_present(file) and file.path.stat().st_size == file.bytes:  # else someone has worked on it since
            atomic.remove(file.path)
    if jobs:
        upkeep.forget(service, jobs)
    return len(jobs)


def clear(service: Service) -> int:
    """Forget every finished job. The images stay."""
    upkeep.tidy(service)
    cleared = 0
    for private in (False, True):
        while True:
            with service.database.reading() as tables:
                jobs = tables.jobs.finished(private=private, before=math.inf, limit=_AT_A_TIME)
            if not jobs:
                break
            upkeep.forget(service, jobs)
            cleared += len(jobs)
    return cleared
