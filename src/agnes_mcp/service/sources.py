"""From the ids, paths and URLs that a caller gives, to jobs and to pictures that are ready to send."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from agnes_mcp import imaging, inputs, outputs
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Box, ImageFile, Job, Output, Pixels, Reference
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.imaging import Decoded, Facts
from agnes_mcp.inputs import Prepared
from agnes_mcp.jobs import Tables
from agnes_mcp.messages import msg
from agnes_mcp.outputs import View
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


@dataclass(frozen=True, kw_only=True)
class Source:
    """A picture that a caller named. It is read when it is needed, so that many are not held at once."""

    name: str
    view: Callable[[], View]
    check: Callable[[], object] = lambda: None  # refuses, at a glance, what is no picture
    job: Job | None = None
    file: ImageFile | None = None  # which of the job's it is
    origin: str = ""  # a real path, or `last`: a name that may mean another picture next time

    def label(self, prepared: Prepared) -> str:
        return self.job.id if self.job else inputs.label(self.name, prepared)

    def as_seen(self) -> tuple[bytes | None, Decoded]:
        """Its very pixels, and the file that holds them if one still does."""
        if isinstance(self.file, Output) and outputs.is_intact(self.file):
            view = outputs.views.of_bytes(outputs.read_first(self.file) or b"")
        else:
            view = self.view()
        if view.is_whole and view.pixels == view.crop.size:
            return view.data, view.whole
        return None, replace(view.whole, picture=view.as_seen(), facts=Facts(view.format, view.pixels), orientation=1)

    @property
    def cropped_from(self) -> tuple[Pixels, Box] | None:
        """The pixels of the provider's picture, and the part of it that this shows."""
        job, file = self.job, self.file
        if job and job.original and not job.patch and isinstance(file, Output) and file.basis != "itself":
            return file.crop and (job.original.pixels, file.crop)
        return None


def locate(service: Service, settings: Settings, name: str) -> Source:
    """An id, or the path of one of its files, means the picture that the user saw there."""
    source = resource[1] if (resource := _RESOURCE.fullmatch(name)) else name
    if inputs.is_url(source) or inputs.is_data_uri(source):
        data = inputs.fetch(source, settings.values.proxy)
        return _of_bytes(name, lambda: data)
    if _ID.fullmatch(source):  # whose files may be read wherever they are, since the product itself put them there
        job = job_named(service, source)
        if job.phase != "done":
            wait = msg("advice.wait") if job.open else None
            raise Refusal("call.no_picture", id=job.id, status=msg(f"progress.{job.status}"), wait=wait)
        return _of_job(service, name, job, job.main_output, "last" if source.lower() == "last" else "")

    path = service.access(settings).for_reading(source)
    with service.database.reading() as tables:
        made = [(job, file) for job in tables.jobs.pointing_at(path) for file in tables.jobs.files_at(job, path)]
    for job, file in reversed(made):
        if job.phase == "done" and not job.read_only and outputs.is_intact(file):  # else it is the user's own by now
            return _of_job(service, name, job, file, str(path))
    return replace(_of_bytes(name, lambda: disk.read_bytes(path, inputs.MAX_BYTES)), origin=str(path))


def _of_bytes(name: str, read: Callable[[], bytes]) -> Source:
    return Source(name=name, view=lambda: outputs.views.of_bytes(read()), check=lambda: imaging.identify(read()))


def _of_job(service: Service, name: str, job: Job, file: ImageFile | None, origin: str) -> Source:
    view = functools.partial(outputs.views.of_job, job, file, service.home.references)
    return Source(name=name, view=view, job=job, file=file, origin=origin)


def locate_all(
    service: Service, settings: Settings, images: Sequence[str], mask: str | None
) -> tuple[list[Source], Source | None]:
    """Preparing one can take seconds, so what can be refused at a glance is refused first, before any download."""
    named: list[tuple[str, int | None, str]] = [("images", index, source) for index, source in enumerate(images)]
    named += [("mask", None, mask)] if mask else []
    located = {}
    for name in sorted(named, key=lambda name: inputs.is_url(name[2])):
        with inputs.naming(*name):
            located[name] = locate(service, settings, name[2])
            located[name].check()
    return [located[name] for name in named[: len(images)]], located[named[-1]] if mask else None


@dataclass(frozen=True)
class Seen:
    """What an edit may inherit from its picture."""

    pixels: Pixels
    format: str
    is_cut_out: bool
    ours: bool


@dataclass(frozen=True)
class Input:
    """A reference or a mask, ready to send."""

    reference: Reference
    prepared: Prepared
    job: Job | None = None
    origin: str = ""
    seen: Seen | None = None


def ready(service: Service, source: Source, index: int, limit: int) -> Input:
    """`limit` is the provider's, in bytes."""
    with inputs.naming("images", index, source.name), service.decoding:
        view = source.view()
        detail = view.whole if view.is_whole else replace(view.whole, picture=view.in_detail(), altered=True)
        prepared = inputs.prepare(view.data, detail, limit)
        seen = Seen(view.pixels, view.format, imaging.is_cut_out(detail.picture), ours=bool(source.job))
    return Input(Reference(source.label(prepared), prepared.name), prepared, source.job, source.origin, seen)


def from_copy(service: Service, reference: Reference, limit: int) -> Input:
    """A reference that a preset or an earlier image keeps."""
    with inputs.naming("images", None, reference.source), service.decoding:
        data = disk.read_bytes(service.home.references / reference.name, inputs.MAX_BYTES)
        prepared = inputs.prepare(data, imaging.decode(data), limit)
    return Input(Reference(reference.source, prepared.name), prepared)
