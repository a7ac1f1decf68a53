"""From the ids, paths and URLs that a caller gives, to jobs and to pictures that are ready to send."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from agnes_mcp import imaging, inputs, outputs
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Job, Reference
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.inputs import Prepared
from agnes_mcp.jobs import Tables
from agnes_mcp.messages import msg
from agnes_mcp.service.context import Service

_ID = re.compile(r"(img|bat)_[a-z0-9]{6}|last", re.IGNORECASE)
_RESOURCE = re.compile(r"agnes://history/(\w+)(/image)?")


def jobs_named(service: Service, tables: Tables, ids: Iterable[str]) -> list[Job]:
    """The jobs behind image ids, batch ids and `last`, each once."""
    found: dict[str, Job] = {}
    for given in ids:
        name = given.lower()
        if name == "last":
            jobs = [tables.jobs.last_done(service.settings().project.folder)]
        else:
            jobs = [*tables.jobs.in_batch(name)] if name.startswith("bat_") else [tables.jobs.get(name)]
        if not any(jobs):
            raise NotFound("history.no_image", id=quoted(given))
        found |= {job.id: job for job in jobs if job}
    return list(found.values())


def job_named(service: Service, job_id: str) -> Job:
    with service.database.reading() as tables:
        job, *others = jobs_named(service, tables, [job_id])
    if others:
        raise Refusal("call.batch_id", batch=job_id, id=job.id)
    return job


@dataclass(frozen=True)
class Source:
    """A picture that a caller named. A file is read when it is needed, so that many are not held at once."""

    read: Callable[[], bytes]
    job: Job | None = None
    origin: str = ""  # a real path, or `last`: a name that may mean another picture next time


def locate(service: Service, settings: Settings, source: str) -> Source:
    """An id means its original, which may be read wherever it is, since the product itself put it there."""
    source = resource[1] if (resource := _RESOURCE.fullmatch(source)) else source
    if inputs.is_url(source) or inputs.is_data_uri(source):
        data = inputs.fetch(source, settings.values.proxy)
        return Source(lambda: data)
    if not _ID.fullmatch(source):
        path = service.access(settings).for_reading(source)
        return Source(lambda: disk.read_bytes(path, inputs.MAX_BYTES), origin=str(path))

    job = job_named(service, source)
    if job.phase != "done":
        raise Refusal(
            "call.no_picture",
            id=job.id,
            status=msg(f"progress.{job.status}"),
            wait=msg("advice.wait") if job.open else None,
        )

    def read() -> bytes:
        if (data := outputs.read_first(job.original, job.main_output)) is None:
            raise NotFound("history.file_gone", id=job.id)
        return data

    return Source(read, job, "last" if source.lower() == "last" else "")


@dataclass(frozen=True)
class Input:
    """A reference or a mask, ready to send."""

    reference: Reference
    prepared: Prepared
    job: Job | None = None
    origin: str = ""


def read_all(
    service: Service,
    settings: Settings,
    images: Sequence[str],
    style: Sequence[Reference],
    mask: str | None,
    limit: int,
) -> tuple[list[Input], Input | None]:
    """The call's references, then its preset's, and its mask. `limit` is the provider's, in bytes.

    Preparing one can take seconds, so all that can be refused at a glance is refused first, and before any download.
    """
    named: list[tuple[str, int | None, str]] = [("images", index, source) for index, source in enumerate(images)] + [
        ("mask", None, mask or "")
    ] * bool(mask)
    located = {}
    for name in sorted(named, key=lambda name: inputs.is_url(name[2])):
        with inputs.naming(*name):
            located[name] = locate(service, settings, name[2])
            imaging.identify(located[name].read())

    def ready(name: tuple[str, int | None, str], prepare: Callable[[bytes], Prepared]) -> Input:
        source = located[name]
        with inputs.naming(*name), service.decoding:
            prepared = prepare(source.read())
        label = source.job.id if source.job else inputs.label(name[2], prepared)
        return Input(Reference(label, prepared.name), prepared, source.job, source.origin)

    found = [ready(name, lambda data: inputs.prepare(data, limit)) for name in named[: len(images)]]
    found += [from_copy(service, reference, limit) for reference in style]
    if not mask:
        return found, None
    seen = found[0].job.main_output if found[0].job else None
    return found, ready(
        named[-1], lambda data: inputs.prepare_mask(data, found[0].prepared, seen.pixels if seen else None)
    )


def from_copy(service: Service, reference: Reference, limit: int) -> Input:
    """A reference that a preset or an earlier image keeps."""
    with inputs.naming("images", None, reference.source), service.decoding:
        prepared = inputs.prepare(disk.read_bytes(service.home.references / reference.name, inputs.MAX_BYTES), limit)
    return Input(Reference(reference.source, prepared.name), prepared)
