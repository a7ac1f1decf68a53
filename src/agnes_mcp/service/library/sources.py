"""From the ids, paths and URLs that a caller gives, to jobs and to pictures that are ready to send."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from agnes_mcp import assets, imaging
from agnes_mcp.assets import View, inputs
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Box, ImageFile, Job, Output, Pixels, Reference
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.files.paths import name_for, portable
from agnes_mcp.imaging import Decoded, ImageInfo
from agnes_mcp.messages import msg
from agnes_mcp.service.context import Service
from agnes_mcp.store import Tables

ID = re.compile(r"(img|bat)_[a-z0-9]{6}|last", re.IGNORECASE)
_KEPT_MASK = re.compile(r"mask_([0-9a-f]{10})")
RESOURCE = re.compile(r"agnes://history/(\w+)(?:/image|/exports/([1-9][0-9]{0,5}))?")


def jobs_named(service: Service, tables: Tables, ids: Iterable[str]) -> list[Job]:
    """The jobs behind image ids, batch ids and `last`, each once."""
    found: dict[str, Job] = {}
    for given in ids:
        name = given.lower()
        if name == "last":
            jobs = [tables.jobs.last(service.settings().project.folder, done=True)]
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
    stem: str  # what a file that is made from it is called
    view: Callable[[float], View]  # takes the scale that will do, where 1 is all of its detail
    glance: Callable[[], Pixels]  # its pixels, from the header; refuses what is no picture
    argument: str = "images"
    index: int | None = None
    job: Job | None = None
    file: ImageFile | None = None  # which of the job's it is
    origin: str = ""  # a real path, or `last`: a name that may mean another picture next time

    def naming(self) -> AbstractContextManager[None]:
        return inputs.naming(self.argument, self.index, self.name)

    def label(self, prepared: Prepared) -> str:
        return self.job.id if self.job else inputs.label(self.name, prepared)

    def as_seen(self) -> tuple[bytes | None, Decoded]:
        """Its very pixels, and the file that holds them if one still does."""
        if isinstance(self.file, Output) and assets.is_intact(self.file):
            view = assets.views.of_bytes(assets.read_first(self.file) or b"")
        else:
            view = self.view(1)
        if view.is_whole and view.pixels == view.crop.size:
            return view.data, view.whole
        return None, replace(
            view.whole, picture=view.as_seen(), info=ImageInfo(view.format, view.pixels), orientation=1
        )

    @property
    def cropped_from(self) -> tuple[Pixels, Box] | None:
        """The pixels of the provider's picture, and the part of it that this shows."""
        job, file = self.job, self.file
        if job and job.original and not job.patch and isinstance(file, Output) and file.basis != "itself":
            return file.crop and (job.original.pixels, file.crop)
        return None


def locate(service: Service, settings: Settings, name: str) -> Source:
    """An id, or the path of one of its files, means the picture that the user saw there."""
    source = resource[1] if (resource := RESOURCE.fullmatch(name)) else name
    if inputs.is_url(source) or inputs.is_data_uri(source):
        data = inputs.fetch(source, settings.values.proxy)
        stem = "image" if inputs.is_data_uri(source) else Path(unquote(urlsplit(source).path)).stem
        return _of_bytes(name, stem, lambda: data)
    if ID.fullmatch(source):  # whose files may be read wherever they are, since the product itself put them there
        job = job_named(service, source)
        if job.phase != "done":
            wait = msg("advice.wait") if job.open else None
            raise Refusal("call.no_picture", id=job.id, status=msg(f"progress.{job.status}"), wait=wait)
        if resource and resource[2]:
            if not (numbered := job.outputs[int(resource[2]) - 1 : int(resource[2])]):
                raise NotFound("history.no_file", id=job.id)
            return _of_job(service, name, numbered[0].path.stem, job, numbered[0], "")
        origin = "last" if source.lower() == "last" else ""
        return _of_job(service, name, _stem_of(job), job, job.main_output, origin)

    if kept := _KEPT_MASK.fullmatch(source):
        if not (copy := next(service.home.references.glob(f"{kept[1]}*.png"), None)):
            raise NotFound("inputs.mask_gone")
        return _of_bytes(name, "mask", lambda: disk.read_bytes(copy, inputs.MAX_BYTES))

    path = service.access(settings).for_reading(source)
    with service.database.reading() as tables:
        made = [(job, file) for job in tables.jobs.pointing_at(path) for file in tables.jobs.files_at(job, path)]
    for job, file in reversed(made):
        if job.phase == "done" and not job.read_only and assets.is_intact(file):  # else it is the user's own by now
            return _of_job(service, name, path.stem, job, file, str(path))
    return replace(_of_bytes(name, path.stem, lambda: disk.read_bytes(path, inputs.MAX_BYTES)), origin=str(path))


def keep_mask(service: Service, data_uri: str) -> str:
    """A name for a painted mask, short enough to pass through a chat. `clean` removes the copy behind it."""
    with inputs.naming("mask", None, data_uri), service.decoding:
        painted = imaging.decode(inputs.from_data_uri(data_uri))
        pixels = imaging.pixels_of(painted.picture)
        copy = Prepared(imaging.masks.as_stored(imaging.masks.read_mask(painted, pixels, 1)), "png", pixels)
    with inputs.keeping([copy], service.home.references) as keep:
        keep()
    return f"mask_{copy.name[:10]}"


def _of_bytes(name: str, stem: str, read: Callable[[], bytes]) -> Source:
    return Source(
        name=name,
        stem=portable(stem),
        view=lambda scale: assets.views.of_bytes(read(), scale),
        glance=lambda: imaging.upright_pixels(read()),
    )


def _of_job(service: Service, name: str, stem: str, job: Job, file: ImageFile | None, origin: str) -> Source:
    shown = file or job.original
    return Source(
        name=name,
        stem=portable(stem),
        view=lambda _: assets.views.of_job(job, file, service.home.references),
        glance=lambda: shown.pixels if shown else Pixels(0, 0),
        job=job,
        file=file,
        origin=origin,
    )


def _stem_of(job: Job) -> str:
    """The name that its caller chose, where there is one."""
    if job.main_output and job.delivery.destination:
        return job.main_output.path.stem
    file = job.original or job.file
    return name_for(job.subject) if job.subject else file.path.stem if file else job.id


@dataclass(frozen=True)
class SourceInfo:
    """What an edit may inherit from its picture."""

    pixels: Pixels
    format: str
    is_cut_out: bool
    ours: bool
    animated: bool = False


@dataclass(frozen=True)
class Input:
    """A reference or a mask, ready to send."""

    reference: Reference
    prepared: Prepared
    job: Job | None = None
    origin: str = ""
    seen: SourceInfo | None = None
