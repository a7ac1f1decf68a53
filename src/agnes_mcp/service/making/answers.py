"""What a call for images gives back: its progress, then the records and pictures small enough for any host."""

import json
import math
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from agnes_mcp import assets, imaging
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import MAX_IN_FLIGHT, Job, Status
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, Reader, msg
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import records
from agnes_mcp.service.library.records import ImageRecord, as_json, span, state_of
from agnes_mcp.store import Filter, Tables

FEW = 4
_MAX_CHARACTERS = 146_000  # of the 150,000 that a result may have, leaving room for its envelope
_MAX_TEXT = 100_000
_SHEET_BYTES, _ON_A_SHEET = 80_000, 100
_USUAL_SECONDS = 50


@dataclass(frozen=True)
class Progress:
    jobs: Sequence[Job]
    now: float
    usual_seconds: float = _USUAL_SECONDS

    @classmethod
    def of(cls, tables: Tables, jobs: Sequence[Job]) -> Self:
        """The forecast goes by what the latest images of the same sort took."""
        sorts = {(job.request.provider, job.request.offer.size) for job in jobs if job.open}
        recent = tables.jobs.page(Filter(status="done"), limit=8).jobs if sorts else []
        alike = [job for job in recent if job.attempts and (job.request.provider, job.request.offer.size) in sorts]
        return cls(
            jobs, time.time(), statistics.median([job.attempts[-1].seconds or 0 for job in alike] or [_USUAL_SECONDS])
        )

    @property
    def open(self) -> list[Job]:
        return [job for job in self.jobs if job.open]

    @property
    def eta_seconds(self) -> int:
        def seconds_left(position: int, job: Job) -> float:
            if job.status == "running":
                return self.usual_seconds - max(0, self.now - job.attempts[-1].started)
            ahead = position // MAX_IN_FLIGHT * self.usual_seconds
            return max(ahead, job.wait.until - self.now if job.wait else 0) + self.usual_seconds

        return math.ceil(max(1, *(seconds_left(position, job) for position, job in enumerate(self.open))))

    @property
    def message(self) -> Message:
        """One line for a call that has unfinished images."""
        parts = [state_of(self.open[0], self.now)]
        if len(self.jobs) > 1:
            queued = [job for job in self.open if job.phase == "queued"]
            parts = [msg("progress.finished", count=len(self.jobs) - len(self.open), total=len(self.jobs))]
            if sent := len(self.open) - len(queued):
                parts.append(msg("progress.some", count=sent, state=msg("progress.sent")))
            if queued:
                parts.append(msg("progress.some", count=len(queued), state=state_of(queued[0], self.now)))
        return msg("progress.line", parts=parts, span=span(self.eta_seconds))


@dataclass(frozen=True, kw_only=True)
class Images:
    images: Sequence[ImageRecord]
    batch: str | None = None
    eta_seconds: int | None = None
    next: Message | None = None


@dataclass(frozen=True)
class Answer:
    data: Images
    previews: Sequence[bytes] = ()

    @property
    def statuses(self) -> set[Status]:
        return {image.status for image in self.data.images}


def as_text(data: object, reader: Reader) -> str:
    return json.dumps(as_json(data, reader), ensure_ascii=False) + "\n"


def answer(service: Service, settings: Settings, progress: Progress) -> Answer:
    data, jobs = _data(service, settings, progress), progress.jobs
    if not (settings.values.preview and service.caller.is_model):
        return Answer(data)
    models = _models(jobs)
    on_a_sheet = len(jobs) > FEW or bool(models)
    if on_a_sheet and progress.open:  # or each poll would send it again
        return Answer(data)
    pictures = [preview_of(service, job) for job in jobs]
    if not on_a_sheet:
        return _with_previews(data, pictures)
    words = ["missing" if job.phase == "done" else job.status for job in jobs]
    return _with_a_sheet(data, pictures, words, models or _labels([job.subject for job in jobs]))


def of_exports(service: Service, images: Sequence[ImageRecord], previews: Sequence[bytes | None]) -> Answer:
    if len(images) <= FEW or not service.caller.is_model:
        return _with_previews(Images(images=images), previews)
    short = [replace(image, relative_path=None, original=None, markdown=None) for image in images]
    data = Images(images=short if _length(short) <= _MAX_TEXT else [_terse(image) for image in short])
    names = _labels([image.path.name if image.path else image.subject for image in images])
    return _with_a_sheet(data, previews[:_ON_A_SHEET], [image.status for image in images], names)


def _with_previews(data: Images, previews: Sequence[bytes | None]) -> Answer:
    pictures = list(filter(None, previews))
    return Answer(data, [imaging.within(picture, _room(data) // len(pictures)) for picture in pictures])


def _with_a_sheet(
    data: Images, previews: Sequence[bytes | None], words: Sequence[str], labels: Sequence[str]
) -> Answer:
    if not any(previews):
        return Answer(data)
    cells: list[bytes | str] = [preview or word for preview, word in zip(previews, words, strict=False)]
    return Answer(data, [imaging.contact_sheet(cells, min(_room(data), _SHEET_BYTES), labels)])


def _models(jobs: Sequence[Job]) -> list[str]:
    """If the images of one call differ in who made them, what tells each apart."""
    makers = [(job.request.provider, job.request.model) for job in jobs]
    if len(set(makers)) == 1 or len({job.batch for job in jobs}) > 1:
        return []
    by_model = len({model for _, model in makers}) == len(set(makers))
    return _labels([model if by_model else f"{provider}: {model}" for provider, model in makers])


def _labels(texts: Sequence[str | None]) -> list[str]:
    """The sheet's font has Latin letters only. Any other image goes by its number."""
    return [text if text and text.isascii() and text.isprintable() else "" for text in texts]


def after_cancelling(service: Service, settings: Settings, progress: Progress) -> Answer:
    kept = msg("call.still_running")
    return Answer(replace(_data(service, settings, progress), next=kept if progress.open else None))


def _data(service: Service, settings: Settings, progress: Progress) -> Images:
    jobs = progress.jobs
    if len(jobs) <= FEW or service.caller.in_a_shell:
        images = [records.result(job, settings.project.folder, progress.now) for job in jobs]
    else:
        with_model = bool(_models(jobs))
        images = [records.brief(job, progress.now, with_model=with_model) for job in jobs]
        if progress.open or _length(images) > _MAX_TEXT:
            images = [_terse(image) for image in images]
    if service.caller.reach == "over a network":  # where a path is of no use
        images = [
            replace(image, resource=f"agnes://history/{image.id}/image" if image.path else None) for image in images
        ]

    batch = jobs[0].batch if len(jobs) > 1 and len({job.batch for job in jobs}) == 1 else None
    if progress.open:
        ids = [batch] if batch else [job.id for job in progress.open]
        come_back = msg("call.come_back", ids=json.dumps(ids))
        return Images(images=images, batch=batch, eta_seconds=progress.eta_seconds, next=come_back)
    if batch and any(job.phase != "done" or job.incomplete for job in jobs):
        redo = msg("call.redo", batch=batch)
        return Images(images=images, batch=batch, next=redo)
    return Images(images=images, batch=batch)


def _terse(image: ImageRecord) -> ImageRecord:
    """For a poll, or for many long errors or subjects at once."""
    error = image.error
    if error and len(text := str(error.message)) > 60:
        error = replace(error, message=msg("call.cut_short", start=text[:60]))
    return replace(image, subject=image.subject and image.subject[:40], notes=(), error=error)


def _length(data: object) -> int:
    """As a host that escapes the text once more, and all of it to ASCII, would count it."""
    return len(json.dumps(as_text(data, Reader())))


def _room(data: Images) -> int:
    """The bytes left for pictures, which grow by a third as base64."""
    return max(4000, (_MAX_CHARACTERS - _length(data)) * 3 // 4)


def preview_of(service: Service, job: Job) -> bytes | None:
    """The runner's, or one made now for an image that has none."""
    if job.phase != "done":
        return None
    path, made = service.home.preview(job.id), None
    with suppress(OSError):
        if (cached := path.read_bytes()).endswith(b"\xff\xd9"):  # a power cut can leave a cache file short
            return cached
    with suppress(Refusal, OSError), service.decoding:
        if (data := assets.read_first(job.file, job.original)) and (
            made := assets.preview_of(imaging.decode(data).picture)
        ):
            disk.write_cache(path, made)
    return made
