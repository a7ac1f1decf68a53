"""Finding, showing and starring past images."""

import re
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.arguments import Search
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import records, sources, viewing
from agnes_mcp.service.library.records import FullRecord, ImageRecord
from agnes_mcp.store import Filter

_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}
_AGE = re.compile(r"([0-9]{1,6}) ?(min|h|d|w)(?:utes?|ours?|ays?|eeks?|s)?(?: ago)?")
_UNITS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?(.*)")


@dataclass(frozen=True, kw_only=True)
class Listing:
    images: Sequence[ImageRecord]
    cursor: str | None = None
    notes: tuple[Message, ...] = ()


def search(service: Service, call: Search, project: Path | None = None) -> Listing:
    """`project` is one to list in place of the call's own."""
    settings, now = service.settings(), datetime.now()  # noqa: DTZ005 (dates are local)
    wanted = Filter(
        query=call.query,
        since=moment("since", call.since, now, end_of_day=False) if call.since else None,
        until=moment("until", call.until, now, end_of_day=True) if call.until else None,
        status=call.status,
        starred=call.starred,
        project=(project or settings.project.folder) if call.project else None,
    )
    if call.project and not wanted.project:
        raise Refusal("history.no_project")
    service.recover()
    if not settings.values.history:
        return Listing(images=[], notes=(msg("history.off"),))
    with service.database.reading() as tables:
        page = tables.jobs.page(wanted, call.limit, call.cursor)
    images = [records.listed(job, settings.project.folder, time.time()) for job in page.jobs]
    left_out = msg("history.left_out", count=page.newer)
    return Listing(images=images, cursor=page.cursor, notes=(left_out,) if page.newer else ())


def show(service: Service, ids: Sequence[str]) -> list[FullRecord]:
    project = service.settings().project.folder
    service.recover()
    with service.database.reading() as tables:
        return [
            records.full(job, [child.id for child in tables.jobs.pointing_at(job.id)], project, time.time())
            for job in sources.jobs_named(service, tables, ids)
        ]


def show_remaining(service: Service, ids: Sequence[str]) -> list[FullRecord]:
    """For a page that follows images, some of which may be deleted meanwhile."""
    with service.database.reading() as tables:
        remaining = [name for name in ids if tables.jobs.has(name)]
    return show(service, remaining)


def projects(service: Service) -> list[Path]:
    with service.database.reading() as tables:
        return tables.jobs.projects(private=False)


def known_project(service: Service, folder: str) -> Path:
    """Only one that a host or a command has already worked in, so that no other folder is opened by naming it."""
    with service.database.reading() as tables:
        if not any(Path(folder) in tables.jobs.projects(private=private) for private in (False, True)):
            raise NotFound("history.unknown_project", folder=quoted(folder))
    return Path(folder)


def complete(service: Service, prefix: str) -> list[str]:
    """Ids that start like this, the recent ones first."""
    if not service.settings().values.history:
        return []
    with service.database.reading() as tables:
        recent = [job.id for job in tables.jobs.page(Filter(), 50).jobs if job.id.startswith(prefix)]
        return list(dict.fromkeys((*recent, *tables.jobs.ids_starting(prefix, 50))))[:50]


def star(service: Service, ids: Sequence[str], *, starred: bool) -> int:
    with service.database.writing() as tables:
        jobs = sources.jobs_named(service, tables, ids)
        if unfinished := next((job for job in jobs if job.open), None):
            raise viewing.no_file(unfinished)
        for job in jobs:
            tables.jobs.save(replace(job, starred=starred))
    service.changes.publish(*(job.id for job in jobs))
    return len(jobs)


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
