"""From the ids and sources that a caller gives, to jobs and bytes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agnes_mcp import references
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Job
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.exports.saved import read_first
from agnes_mcp.service.context import Service
from agnes_mcp.store.jobs import Jobs

_ID = re.compile(r"(img|bat)_[a-z0-9]{6}|last", re.IGNORECASE)
_RESOURCE = re.compile(r"agnes://history/(\w+)(/image)?")


def jobs_named(service: Service, table: Jobs, ids: Iterable[str]) -> list[Job]:
    """The jobs behind image ids, batch ids and `last`, each once."""
    found: dict[str, Job] = {}
    for given in ids:
        name = given.lower()
        if name == "last":
            jobs = [table.last_done(service.settings().project.folder)]
        else:
            jobs = [*table.in_batch(name)] if name.startswith("bat_") else [table.get(name)]
        if not any(jobs):
            raise NotFound(f"There is no image {quoted(given)}. The history (list_history) shows the ids.")
        found |= {job.id: job for job in jobs if job}
    return list(found.values())


def job_named(service: Service, job_id: str) -> Job:
    with service.database.reading() as tables:
        job, *others = jobs_named(service, tables.jobs, [job_id])
    if others:
        raise Refusal(f"{job_id} is a batch. Give one of its images, such as {job.id}.")
    return job


def makers_of(service: Service, settings: Settings, sources: Iterable[str]) -> tuple[Job, ...]:
    """The jobs whose results these sources name without an id."""
    found: list[Job] = []
    for source in sources:
        if source.lower() == "last":
            found.append(job_named(service, source))
        elif references.is_path(source) and not (_ID.fullmatch(source) or _RESOURCE.fullmatch(source)):
            with service.database.reading() as tables:
                found += tables.jobs.pointing_at(service.access(settings).for_reading(source))
    return tuple(found)


@dataclass(frozen=True)
class Source:
    data: bytes
    job: Job | None = None


def load(service: Service, settings: Settings, source: str) -> Source:
    """An id means its original, which may be read wherever it is, since the product itself put it there."""
    source = resource[1] if (resource := _RESOURCE.fullmatch(source)) else source
    if not _ID.fullmatch(source):
        return Source(references.fetch(source, service.access(settings), settings.values.proxy))
    job = job_named(service, source)
    if job.status != "done":
        raise Refusal(f"{job.id} is {job.status}, so it has no picture{' yet; get_images waits for it' * job.open}.")
    if (data := read_first(job.original, job.export)) is None:
        raise NotFound(f"The file of {job.id} was moved or deleted. Give its new path instead.")
    return Source(data, job)
