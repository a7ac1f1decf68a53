"""Every change of a job's phase, and what a change means for its batch. Pure. docs/architecture.md has the diagram."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agnes_mcp.domain import Assignment, Attempt, Batch, Failure, ImageFile, Job, Output, Phase, Receipt, Retries, Wait
from agnes_mcp.messages import Message, msg

MAX_BILLED_FAILURES = 3
# A step that could not be recorded, because the database was locked, is skipped rather than waited for.
NEXT: dict[Phase, tuple[Phase, ...]] = {
    "queued": ("sent", "failed", "cancelled"),
    "sent": ("polling", "downloading", "processing", "done", "failed", "queued", "cancelled"),
    "polling": ("downloading", "processing", "done", "failed"),
    "downloading": ("processing", "done", "failed"),
    "processing": ("done",),
    "done": ("processing", "queued"),
    "failed": ("queued", "polling", "downloading"),
    "cancelled": ("queued",),
}


def _to(job: Job, phase: Phase, **changes: Any) -> Job:
    if phase != job.phase and phase not in NEXT[job.phase]:
        raise ValueError(f"{job.id} cannot go from {job.phase} to {phase}")
    return replace(replace(job, phase=phase, wait=None), **changes)


def noting(job: Job, *notes: Message | None) -> Job:
    for note in notes:
        job = replace(job, notes=(*job.notes, note)) if note and note not in job.notes else job
    return job


def link_of(job: Job) -> Message | None:
    """For telling where its picture can still be had."""
    return msg("job.link", link=job.receipt.link) if job.receipt.link else None


# On the way to a picture


def send(job: Job, key_source: Message | None, now: float) -> Job:
    return _to(job, "sent", attempts=(*job.attempts, Attempt(now)), key_source=key_source)


def follow(job: Job, receipt: Receipt) -> Job:
    """The provider has answered with where the picture is, or with a task."""
    return _to(job, "downloading" if receipt.link else "polling", receipt=receipt)


def process(job: Job, original: ImageFile, receipt: Receipt) -> Job:
    return _to(job, "processing", original=original, receipt=receipt)


def finish(job: Job) -> Job:
    return _to(job, "done")


def retry(job: Job, retries: Retries, wait: Wait) -> Job:
    return _to(job, "cancelled") if job.unwanted else _to(job, "queued", retries=retries, wait=wait)


def fail(job: Job, failure: Failure) -> Job:
    return _to(job, "failed", error=failure)


def cancel(job: Job, note: Message | None = None) -> Job:
    """At once if that is still free. Otherwise it finishes, into the history alone."""
    if job.phase == "queued":
        return noting(_to(job, "cancelled"), note)
    return replace(job, unwanted=True) if job.open else job


# Taking a job up again


def send_again(job: Job, assignment: Assignment, notes: tuple[Message, ...]) -> Job:
    """For a new picture in the place of one that never came, or of which no file is left."""
    nothing_yet = replace(job, retries=Retries(), receipt=Receipt(), resumed=False, original=None, outputs=())
    return _to(_anew(nothing_yet, assignment), "queued", notes=notes)


def resume(job: Job, assignment: Assignment) -> Job:
    """For free: the provider has the picture, or is making it."""
    return follow(replace(_anew(job, assignment), resumed=True), job.receipt)


def write_again(job: Job, assignment: Assignment, notes: tuple[Message, ...]) -> Job:
    """For free: the original is there, but the file that was asked for is not."""
    others = tuple(replace(output, main=False) for output in job.outputs)
    return _to(_anew(job, assignment), "processing", outputs=others, notes=notes)


def _anew(job: Job, assignment: Assignment) -> Job:
    return replace(job, assignment=assignment, round=job.round + 1, adoptions=0, error=None, handed_over=False)


def adopt(job: Job, assignment: Assignment) -> Job:
    """It carries on in the same phase, under another runner."""
    return replace(job, assignment=assignment, adoptions=job.adoptions + 1)


# Its files


def with_output(job: Job, output: Output) -> Job:
    """The main one stands first, and takes the place of any earlier main one."""
    others = [old for old in job.outputs if old.path != output.path]
    if output.main:
        return replace(job, outputs=(output, *(replace(old, main=False) for old in others)))
    return replace(job, outputs=(*others, output))


def with_file_moved(job: Job, old: Path, new: Path | None) -> Job:
    """The file at `old` is now at `new`, or gone."""
    original = job.original
    if original and original.path == old:
        original = replace(original, path=new) if new else None
    outputs = [
        replace(file, path=new or old) if file.path == old else file for file in job.outputs if new or file.path != old
    ]
    return replace(job, original=original, outputs=tuple(outputs))


# Its batch


def tally(batch: Batch, ended: Job) -> Batch:
    if ended.error and ended.error.may_be_billed:
        return replace(batch, billed_failures=batch.billed_failures + 1)
    return replace(batch, billed_failures=0) if ended.phase == "done" else batch


def stopped_by(failed: Job, batch: Batch, siblings: Sequence[Job]) -> list[Job]:
    """The unsent images that would only fail in the same way, failed now and at no cost."""
    if not (error := failed.error):
        return []
    if error.code in ("auth", "quota", "model_not_found"):
        why = msg("job.stopped_alike", id=failed.id)
    elif error.may_be_billed and batch.billed_failures >= MAX_BILLED_FAILURES:
        why = msg("job.stopped_after_failures", id=failed.id)
    else:
        return []
    return [
        fail(job, Failure(error.code, why, may_be_billed=False))
        for job in siblings
        if job.phase == "queued"
        and job.request.provider == failed.request.provider
        and (error.code != "model_not_found" or job.request.model == failed.request.model)
    ]
