"""Taking images out of the history, and telling first what would go with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp import assets
from agnes_mcp.assets import inputs
from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import sources

_AT_A_TIME = 1000  # keeps each transaction short enough for other processes to get a turn
_CLOCK_SLACK = 2  # FAT keeps a file's time to two seconds


@dataclass(frozen=True, kw_only=True)
class Deletion:
    removed: int
    files: Sequence[Path]  # as they were written, so deleted if that is asked for
    changed: Sequence[Path]  # someone's own work by now, so never deleted
    unfetched: Sequence[str]  # the links or task ids of images that were made but never saved
    pasted: int  # references that have no file outside the history


@dataclass(frozen=True)
class Clearing:
    removed: int
    kept: int


def foresee(service: Service, ids: Sequence[str]) -> Deletion:
    return _deletion(_finished(service, ids))


def delete(service: Service, ids: Sequence[str], *, files: bool) -> Deletion:
    """If a file cannot be deleted, every record stays, so that the same can be asked again."""
    deletion = _deletion(jobs := _finished(service, ids))
    for path in deletion.files if files else ():
        disk.remove(path)
    service.forget(jobs)
    return deletion


def clear(service: Service) -> Clearing:
    """The files stay. So does the record of an image that was never fetched, which is the only way to it."""
    service.recover()
    removed = kept = 0
    for private in (False, True):
        unfetched: list[Job] = []
        while True:
            with service.database.reading() as tables:
                jobs = tables.jobs.finished(private=private, before=math.inf, limit=_AT_A_TIME + len(unfetched))
            unfetched = [job for job in jobs if job.resumable]
            if not (doomed := [job for job in jobs if not job.resumable]):
                break
            service.forget(doomed)
            removed += len(doomed)
        kept += len(unfetched)
    return Clearing(removed, kept)


def _finished(service: Service, ids: Sequence[str]) -> list[Job]:
    service.recover()
    with service.database.reading() as tables:
        jobs = sources.jobs_named(service, tables, ids)
    if unfinished := [job.id for job in jobs if job.open]:
        raise Refusal("history.unfinished", unfinished=unfinished)
    return jobs


def _deletion(jobs: Sequence[Job]) -> Deletion:
    untouched = {file.path: _is_untouched(file, job) for job in jobs for file in job.files if assets.is_present(file)}
    receipts = [job.receipt for job in jobs if job.resumable]
    sent = {reference.source for job in jobs for reference in job.request.references}
    return Deletion(
        removed=len(jobs),
        files=[path for path, same in untouched.items() if same],
        changed=[path for path, same in untouched.items() if not same],
        unfetched=[each.link or (each.task.id if each.task else "") for each in receipts],
        pasted=sum(map(inputs.is_upload, sent)),
    )


def _is_untouched(file: ImageFile, job: Job) -> bool:
    """An older record has no digest, and a change may keep the length. There the file's date has to agree too."""
    if not assets.is_intact(file):
        return False
    return bool(file.digest) or file.path.stat().st_mtime <= max(job.created, job.updated) + _CLOCK_SLACK
