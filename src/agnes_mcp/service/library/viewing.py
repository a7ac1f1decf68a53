"""The pictures behind a record or a preset, for a page to show or a person to save. None is ever named by its path."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agnes_mcp import assets, imaging
from agnes_mcp.assets import inputs
from agnes_mcp.config import presets
from agnes_mcp.domain import MEDIA_TYPES, ImageFile, Job
from agnes_mcp.errors import NotFound, Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.messages import msg
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import sources
from agnes_mcp.service.making import answers


@dataclass(frozen=True)
class Served:
    name: str
    format: str
    content: Path | bytes

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES.get(self.format, "application/octet-stream")

    @property
    def length(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def read(self, start: int, length: int) -> bytes:
        if isinstance(self.content, bytes):
            return self.content[start : start + length]
        try:
            with self.content.open("rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise Refusal("files.unreadable", path=self.content, reason=reason(error)) from None


def preview(service: Service, job_id: str) -> bytes:
    job = sources.job_named(service, job_id)
    if not (small := answers.preview_of(service, job)):
        raise no_file(job)
    return small


def preset_preview(service: Service, name: str, number: str) -> bytes:
    """Of one of its style references, counted from 1."""
    copies = {str(n): image.name for n, image in enumerate(presets.load(service.home).preset(name).images, 1)}
    if number not in copies:
        raise NotFound("history.no_file", id=name)
    data = disk.read_bytes(service.home.references / copies[number], inputs.MAX_BYTES)
    with service.decoding:
        return imaging.preview(imaging.decode(data).picture)


def file_of(service: Service, job_id: str, which: str | None = None) -> ImageFile:
    """The file that was asked for, the `original`, or an export by its number from 1."""
    job = sources.job_named(service, job_id)
    files = {None: job.file, "original": job.original} | {str(n): file for n, file in enumerate(job.outputs, 1)}
    if not (file := files.get(which)) or not assets.is_present(file):
        raise no_file(job)
    return file


def picture(service: Service, job_id: str, which: str | None = None) -> Served:
    """As `file_of`; or the `source` that it was edited from; or its file `restored`, if that has been moved."""
    if which not in ("source", "restored"):
        return _of_file(file_of(service, job_id, which))
    job = sources.job_named(service, job_id)
    return _source(service, job) if which == "source" else _restored(service, job)


def archive(service: Service, ids: Sequence[str]) -> IO[bytes]:
    """A zip file of the images, which is gone once it is closed."""
    file, names = tempfile.TemporaryFile(), Counter[str]()  # noqa: SIM115 (its reader closes it)
    try:
        with zipfile.ZipFile(file, "w") as zipped:
            for each in (picture(service, job_id, "restored") for job_id in ids):
                names[each.name.casefold()] += 1
                name, count = Path(each.name), names[each.name.casefold()]
                zipped.writestr(
                    f"{name.stem} ({count}){name.suffix}" if count > 1 else each.name, each.read(0, each.length)
                )
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def no_file(job: Job) -> NotFound:
    if job.phase == "done":
        return NotFound("history.no_file", id=job.id)
    return NotFound("call.no_picture", id=job.id, status=msg(f"progress.{job.status}"), wait=None)


def _of_file(file: ImageFile) -> Served:
    return Served(file.path.name, file.format, file.path)


def _source(service: Service, job: Job) -> Served:
    """From the copy that the record keeps, so it outlasts the parent's own record and file."""
    source = job.patch.source if job.patch else next(iter(job.request.references), None)
    if not source or not (path := service.home.references / source.name).is_file():
        raise no_file(job)
    return Served(path.name, path.suffix[1:], path)


def _restored(service: Service, job: Job) -> Served:
    if job.phase != "done" or not job.file:
        raise no_file(job)
    if assets.is_present(job.file):
        return _of_file(job.file)
    with service.decoding:
        view = assets.views.of_job(job, job.main_output, service.home.references)
        file_format = assets.inherited_format(view.format)
        data = imaging.encode(view.as_seen(), file_format, provenance=view.whole.provenance)
    return Served(f"{job.file.path.stem}.{file_format}", file_format, data)
