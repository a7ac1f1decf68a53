"""What a call for images gives back: the records, and pictures small enough for any host."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Job
from agnes_mcp.errors import Refusal
from agnes_mcp.exports.saved import read_first
from agnes_mcp.files import atomic
from agnes_mcp.imaging import previews
from agnes_mcp.imaging.decode import decode
from agnes_mcp.service import records
from agnes_mcp.service.context import Service
from agnes_mcp.service.progress import Progress
from agnes_mcp.service.records import Record

FEW = 4
_MAX_CHARACTERS = 146_000  # of the 150,000 that a result may have, leaving room for its envelope
_MAX_TEXT = 100_000


@dataclass(frozen=True)
class Answer:
    data: Record
    previews: Sequence[bytes] = ()

    @property
    def statuses(self) -> set[str]:
        return {image["status"] for image in self.data["images"]}


def as_text(data: Record) -> str:
    return json.dumps(data, ensure_ascii=False) + "\n"


def answer(service: Service, settings: Settings, progress: Progress) -> Answer:
    data, jobs = _data(service, settings, progress), progress.jobs
    if not (settings.values.preview and service.caller.is_model):
        return Answer(data)
    pictures = [preview_of(service, job) for job in jobs]
    if not any(pictures):
        return Answer(data)
    if len(jobs) <= FEW:
        return with_previews(data, list(filter(None, pictures)))
    cells = [
        picture or ("missing" if job.status == "done" else job.status)
        for job, picture in zip(jobs, pictures, strict=True)
    ]
    return Answer(data, [previews.contact_sheet(cells, _room(data))])


def with_previews(data: Record, pictures: Sequence[bytes]) -> Answer:
    return Answer(data, [previews.within(picture, _room(data) // len(pictures)) for picture in pictures])


def after_cancelling(service: Service, settings: Settings, progress: Progress) -> Answer:
    data = _data(service, settings, progress)
    if progress.open:
        data["next"] = "Those still running were already sent, so they will be kept; get_images collects them."
    return Answer(data)


def _data(service: Service, settings: Settings, progress: Progress) -> Record:
    jobs, project = progress.jobs, settings.project.folder
    if len(jobs) <= FEW:
        images = [records.result(job, project, progress.now) for job in jobs]
    else:
        images = [records.brief(job, progress.now) for job in jobs]
        if _length({"images": images}) > _MAX_TEXT:
            images = [records.brief(_terse(job), progress.now) for job in jobs]
    if service.caller.reach == "over a network":  # where a path is of no use
        for image in images:
            image |= {"resource": f"agnes://history/{image['id']}/image"} if "path" in image else {}

    batch = jobs[0].batch if len(jobs) > 1 and len({job.batch for job in jobs}) == 1 else None
    data: Record = {"images": images, "batch": batch}
    if progress.open:
        ids = json.dumps([batch] if batch else [job.id for job in progress.open])
        data["eta_seconds"] = progress.eta_seconds
        data["next"] = f"Not finished yet: call get_images with ids {ids}, and do not generate again."
    return records.without_empty(data)


def _terse(job: Job) -> Job:
    """Only for many long errors or subjects at once."""
    error = job.error and replace(
        job.error, message=f"{job.error.message[:60]}… (get_images on this id gives the rest)"
    )
    return replace(job, subject=job.subject and job.subject[:40], notes=(), error=error)


def _length(data: Record) -> int:
    """As a host that escapes the text once more, and all of it to ASCII, would count it."""
    return len(json.dumps(as_text(data)))


def _room(data: Record) -> int:
    """The bytes left for pictures, which grow by a third as base64."""
    return max(4000, (_MAX_CHARACTERS - _length(data)) * 3 // 4)


def preview_of(service: Service, job: Job) -> bytes | None:
    """The runner's, or one made now for an image that has none."""
    if job.status != "done":
        return None
    path = service.home.preview(job.id)
    with suppress(OSError):
        if (cached := path.read_bytes()).endswith(b"\xff\xd9"):  # a power cut can leave a cache file short
            return cached
    try:
        if (data := read_first(job.file, job.original)) is None:
            return None
        made = previews.preview(decode(data).picture)
    except Refusal:
        return None
    with suppress(OSError):
        atomic.write_cache(path, made)
    return made
