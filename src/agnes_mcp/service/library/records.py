"""Jobs as every front shows them, and turning any result into JSON for its reader."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from agnes_mcp.assets import is_present
from agnes_mcp.domain import MAX_IN_FLIGHT, Failure, ImageFile, Job, Output, Status
from agnes_mcp.messages import Message, Reader, msg

_SHORT_PROMPT = 200
_SHORT_ALT = 80


def as_json(value: object, reader: Reader) -> Any:
    """A field that has its default value is left out."""
    if isinstance(value, Message):
        return reader.words(value)
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {f.name: as_json(part, reader) for f, part in pairs if f.default is MISSING or part != f.default}
    if isinstance(value, Mapping):
        return {name: as_json(part, reader) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part, reader) for part in value]
    return str(value) if isinstance(value, Path) else value


@dataclass(frozen=True, kw_only=True)
class FileRecord:
    path: Path | None = None
    relative_path: str | None = None
    width: int = 0  # unknown for an imported file that was already gone
    height: int = 0
    format: str = ""
    bytes: int | None = None
    missing: bool = False


@dataclass(frozen=True, kw_only=True)
class _Heading:
    id: str | None = None  # the export of a file that is not in the history has none
    status: Status
    progress: Message | None = None
    subject: str | None = None


@dataclass(frozen=True, kw_only=True)
class ImageRecord(FileRecord, _Heading):
    restorable: bool = False  # its file is missing, but can be made again from the original
    incomplete: bool = False
    original: Path | None = None
    export: int | None = None
    provider: str = ""
    model: str = ""
    parents: tuple[str, ...] = ()
    starred: bool = False
    notes: tuple[Message, ...] = ()
    error: Failure | None = None
    markdown: str | None = None
    resource: str | None = None
    prompt: str | None = None
    created: str | None = None
    project: Path | None = None


@dataclass(frozen=True, kw_only=True)
class RequestRecord:
    size: str | None = None
    ratio: str | None = None
    quality: str | None = None
    background: str | None = None
    seed: int | None = None
    exact: str | None = None
    crop: str | None = None
    format: str | None = None
    fit: str | None = None


@dataclass(frozen=True)
class WaitRecord:
    reason: str
    seconds: int
    quote: str = ""


@dataclass(frozen=True)
class AttemptRecord:
    started: str
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class FullRecord(ImageRecord):
    batch: str
    request: RequestRecord = RequestRecord()
    references: tuple[str, ...] = ()
    mask: str | None = None
    children: tuple[str, ...] = ()
    exports: tuple[FileRecord, ...] = ()
    wait: WaitRecord | None = None
    attempts: tuple[AttemptRecord, ...] = ()
    duration_seconds: float | None = None
    usage: Mapping[str, Any] | None = None
    revised_prompt: str | None = None
    task: str | None = None
    link: str | None = None
    reply_shape: str = ""
    key_source: Message | None = None
    language: str | None = None  # given to the card, which cannot read the settings


def of_file(file: ImageFile, project: Path | None) -> FileRecord:
    inside = project is not None and file.path.is_relative_to(project)
    return FileRecord(
        path=file.path,
        relative_path=file.path.relative_to(project).as_posix() if project and inside else None,
        width=file.pixels.width,
        height=file.pixels.height,
        format=file.format,
        bytes=file.bytes,
        missing=not is_present(file),
    )


def _core(job: Job, project: Path | None, now: float) -> ImageRecord:
    done = job.phase == "done"
    file = of_file(job.file, project) if done and job.file else FileRecord(missing=done)
    return ImageRecord(
        id=job.id,
        status=job.status,
        progress=state_of(job, now) if job.open else None,
        subject=job.subject,
        **vars(file),
        restorable=file.missing and job.original is not None and is_present(job.original),
        original=job.original.path if job.main_output and job.original else None,
        provider=job.request.provider,
        model=job.request.model,
        parents=job.parents,
        starred=job.starred,
        incomplete=job.incomplete,
        notes=(*job.notes, msg("history.newer", what=job.id)) if job.read_only else job.notes,
        error=job.error,
    )


def result(job: Job, project: Path | None, now: float) -> ImageRecord:
    """As a call for a few images gives it."""
    record = _core(job, project, now)
    return replace(record, markdown=markdown(job.subject or job.request.prompt, record.path) if record.path else None)


def brief(job: Job, now: float, *, with_model: bool) -> ImageRecord:
    """As a call for many gives it."""
    r = _core(job, None, now)
    short = ImageRecord(
        id=r.id,
        status=r.status,
        subject=r.subject,
        path=r.path,
        missing=r.missing,
        incomplete=r.incomplete,
        notes=r.notes,
        error=r.error,
    )
    return replace(short, provider=r.provider, model=r.model) if with_model else short


def listed(job: Job, project: Path | None, now: float) -> ImageRecord:
    prompt = _shortened(job.request.prompt, _SHORT_PROMPT)
    return replace(_core(job, project, now), prompt=prompt, created=_iso(job.created), project=job.project)


def of_export(
    job: Job | None, name: str, output: Output, project: Path | None, notes: tuple[Message, ...]
) -> ImageRecord:
    record = ImageRecord(
        status="done", **vars(of_file(output, project)), notes=notes, markdown=markdown(name, output.path)
    )
    if not job:
        return record
    number = [file.path for file in job.outputs].index(output.path) + 1
    link = markdown(job.subject or job.request.prompt, output.path)
    return replace(
        record, id=job.id, original=job.original.path if job.original else None, export=number, markdown=link
    )


def full(job: Job, children: Sequence[str], project: Path | None, now: float) -> FullRecord:
    request, recipe, receipt = job.request, job.delivery.recipe, job.receipt
    last = job.attempts[-1] if job.attempts and not job.open else None
    return FullRecord(
        **vars(
            replace(result(job, project, now), prompt=request.prompt, created=_iso(job.created), project=job.project)
        ),
        batch=job.batch,
        request=RequestRecord(
            size=request.offer.size,
            ratio=request.offer.ratio,
            quality=request.quality,
            background=request.background,
            seed=request.seed,
            exact=recipe.pixels and str(recipe.pixels),
            crop=recipe.crop,
            format=recipe.format,
            fit="extend" if request.extending else None,
        ),
        references=tuple(reference.source for reference in request.references),
        mask=request.mask.source if request.mask and not request.extending else None,
        children=tuple(children),
        exports=tuple(of_file(output, project) for output in job.outputs),
        wait=WaitRecord(job.wait.reason, max(0, round(job.wait.until - now)), _their_account(job))
        if job.wait
        else None,
        attempts=tuple(AttemptRecord(_iso(each.started), each.seconds, each.error) for each in job.attempts),
        duration_seconds=round(last.started + last.seconds - job.created, 1)
        if last and last.seconds is not None
        else None,
        usage=receipt.usage,
        revised_prompt=receipt.revised_prompt,
        task=receipt.task.id if receipt.task else None,
        link=receipt.link,
        reply_shape=receipt.layout,
        key_source=job.key_source,
    )


def state_of(job: Job, now: float) -> Message:
    """What an unfinished image is doing, or why it waits, with the provider's own words."""
    state, quote = _our_account(job, now), _their_account(job)
    return msg("progress.quoting", state=state, name=job.request.provider, quote=quote) if quote else state


def _their_account(job: Job) -> str:
    if job.phase == "polling" and job.receipt.task:
        return job.receipt.task.state
    held_up = job.wait and job.wait.reason in ("busy", "retry")
    return _shortened(job.retries.quote, _SHORT_PROMPT) if held_up else ""


def _our_account(job: Job, now: float) -> Message:
    if job.phase == "sent" and len(job.attempts) > 1:
        return msg("progress.sent_again", number=len(job.attempts))
    if job.phase != "queued" or not job.wait:
        return msg(f"progress.{job.phase}")
    if job.wait.reason == "slots":
        return msg("progress.slots", count=MAX_IN_FLIGHT)
    what = msg("progress.attempt", number=len(job.attempts) + 1) if job.attempts else msg("progress.sending")
    return msg("progress.waiting", why=msg(f"progress.{job.wait.reason}"), what=what, span=span(job.wait.until - now))


def span(seconds: float) -> Message:
    if seconds < 120:
        return msg("progress.seconds", count=max(1, math.ceil(seconds)))
    return msg("progress.minutes", count=round(seconds / 60))


def markdown(text: str, path: Path) -> str:
    alt = re.sub(r"[\\\[\]<>`]", r"\\\g<0>", _shortened(" ".join(text.split()), _SHORT_ALT))
    target = re.sub(r"[<>]", r"\\\g<0>", path.as_posix())
    return f"![{alt}](<{target}>)"


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
