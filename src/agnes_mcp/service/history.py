"""Finding, showing and deleting past images."""

import math
import re
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.jobs import Filter
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.outputs import is_present
from agnes_mcp.service import answers, records, sources
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import FullRecord, ImageRecord

_AT_A_TIME = 1000  # keeps each transaction short enough for other processes to get a turn
_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}
_AGE = re.compile(r"([0-9]{1,6}) ?(min|h|d|w)(?:utes?|ours?|ays?|eeks?|s)?(?: ago)?")
_UNITS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?(.*)")


@dataclass(frozen=True, kw_only=True)
class Listing:
    images: Sequence[ImageRecord]
    cursor: str | None = None
    notes: tuple[Message, ...] = ()


def search(service: Service, call: Search) -> Listing:
    settings, now = service.settings(), datetime.now()  # noqa: DTZ005 (dates are local)
    wanted = Filter(
        query=call.query,
        since=moment("since", call.since, now, end_of_day=False) if call.since else None,
        until=moment("until", call.until, now, end_of_day=True) if call.until else None,
        status=call.status,
        starred=call.starred,
        project=settings.project.folder if call.project else None,
    )
    if call.project and not wanted.project:
        raise Refusal("history.no_project")
    service.tend()
    if not settings.values.history:
        return Listing(images=[], notes=(msg("history.off"),))
    with service.database.reading() as tables:
        page = tables.jobs.page(wanted, call.limit, call.cursor)
    images = [records.listed(job, settings.project.folder, time.time()) for job in page.jobs]
    left_out = msg("history.left_out", count=page.newer)
    return Listing(images=images, cursor=page.cursor, notes=(left_out,) if page.newer else ())


def show(service: Service, ids: Sequence[str]) -> list[FullRecord]:
    project = service.settings().project.folder
    service.tend()
    with service.database.reading() as tables:
        return [
            records.full(job, [child.id for child in tables.jobs.pointing_at(job.id)], project, time.time())
            for job in sources.jobs_named(service, tables, ids)
        ]


def complete(service: Service, prefix: str) -> list[str]:
    """Ids that start like this, the recent ones first."""
    if not service.settings().values.history:
        return []
    with service.database.reading() as tables:
        recent = [job.id for job in tables.jobs.page(Filter(), 50).jobs if job.id.startswith(prefix)]
        return list(dict.fromkeys((*recent, *tables.jobs.ids_starting(prefix, 50))))[:50]


def preview(service: Service, job_id: str) -> bytes:
    job = sources.job_named(service, job_id)
    if not (picture := answers.preview_of(service, job)):
        raise _no_file(job)
    return picture


def file_of(service: Service, job_id: str, which: str | None = None) -> ImageFile:
    """The file that was asked for, the `original`, or an export by its number from 1."""
    job = sources.job_named(service, job_id)
    files = {None: job.file, "original": job.original} | {str(n): file for n, file in enumerate(job.outputs, 1)}
    if not (file := files.get(which)) or not is_present(file):
        raise _no_file(job)
    return file


def _no_file(job: Job) -> NotFound:
    if job.phase == "done":
        return NotFound("history.no_file", id=job.id)
    return NotFound("call.no_picture", id=job.id, status=msg(f"progress.{job.status}"), wait=None)


def star(service: Service, ids: Sequence[str], *, starred: bool) -> int:
    with service.database.writing() as tables:
        jobs = sources.jobs_named(service, tables, ids)
        if unfinished := next((job for job in jobs if job.open), None):
            raise _no_file(unfinished)
        for job in jobs:
            tables.jobs.save(replace(job, starred=starred))
    service.changes.publish(*(job.id for job in jobs))
    return len(jobs)


def delete(service: Service, ids: Sequence[str], *, files: bool) -> int:
    service.tend()
    with service.database.reading() as tables:
        jobs = sources.jobs_named(service, tables, ids)
    if unfinished := [job.id for job in jobs if job.open]:
        raise Refusal("history.unfinished", unfinished=unfinished)
    for file in (file for job in jobs for file in job.files if files):
        if is_present(file) and file.path.stat().st_size == file.bytes:  # else someone has worked on it since
            disk.remove(file.path)
    if jobs:
        service.forget(jobs)
    return len(jobs)


def clear(service: Service) -> int:
    """Forget every finished job. The images stay."""
    service.tend()
    cleared = 0
    for private in (False, True):
        while True:
            with service.database.reading() as tables:
                jobs = tables.jobs.finished(private=private, before=math.inf, limit=_AT_A_TIME)
            if not jobs:
                break
            service.forget(jobs)
            cleared += len(jobs)
    return cleared


def moment(name: str, text: str, now: datetime, *, end_of_day: bool) -> float:
    """A timestamp. A whole day means its start, or with `end_of_day` its end. `now` is local and naive."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    whole_day = timedelta(days=end_of_day)
    try:
        if plain in _DAYS_AGO:
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
            return (midnight - timedelta(days=_DAYS_AGO[plain]) + whole_day).timestamp()
        if age := _AGE.fullmatch(plain):
            return now.timestamp() - timedelta(**{_UNITS[age[2]]: int(age[1])}).total_seconds()
        if date := _YEAR_FIRST.fullmatch(plain):
            found = datetime.fromisoformat(f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{date[4].upper()}")
            return (found if date[4] else found + whole_day).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    ambiguous = re.fullmatch(r"\d{1,2}[-/.]\d{1,2}([-/.]\d{2,4})?|\d+ ?m", plain)
    problem = msg("history.ambiguous") if ambiguous else msg("history.not_understood")
    raise Refusal("history.date", name=name_of(name), text=quoted(text), problem=problem)
