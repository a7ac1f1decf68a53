"""Jobs as the JSON that every front shows. Empty keys are left out."""

import re
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.exports.saved import is_present
from agnes_mcp.service.progress import state_of

Record = dict[str, Any]
_SHORT_PROMPT = 200
_SHORT_ALT = 80


def without_empty(record: Record) -> Record:
    return {key: value for key, value in record.items() if value not in (None, "", [], {}, ())}


def of_file(file: ImageFile, project: Path | None) -> Record:
    inside = project and file.path.is_relative_to(project)
    return without_empty(
        {
            "path": str(file.path),
            "relative_path": file.path.relative_to(project).as_posix() if project and inside else None,
            "width": file.pixels.width or None,  # unknown for an imported file that was already gone
            "height": file.pixels.height or None,
            "format": file.format,
            "bytes": file.bytes,
            "missing": None if is_present(file) else True,
        }
    )


def markdown(text: str, path: Path) -> str:
    alt = re.sub(r"[\\\[\]<>`]", r"\\\g<0>", _shortened(" ".join(text.split()), _SHORT_ALT))
    target = re.sub(r"[<>]", r"\\\g<0>", path.as_posix())
    return f"![{alt}](<{target}>)"


def _core(job: Job, project: Path | None, now: float) -> Record:
    done = job.status == "done"
    return {
        "id": job.id,
        "status": job.status,
        "progress": state_of(job, now) if job.open else None,
        "subject": job.subject,
        **(of_file(job.file, project) if done and job.file else {"missing": done or None}),
        "original": str(job.original.path) if job.export and job.original else None,
        "provider": job.request.provider,
        "model": job.request.model,
        "parents": list(job.parents),
        "notes": list(job.notes),
        "error": asdict(job.error) if job.error else None,
    }


def result(job: Job, project: Path | None, now: float) -> Record:
    """As a call for a few images gives it."""
    link = markdown(job.subject or job.request.prompt, job.file.path) if job.status == "done" and job.file else None
    return without_empty({**_core(job, project, now), "markdown": link})


def brief(job: Job, now: float) -> Record:
    """As a call for many gives it."""
    core = _core(job, None, now)
    return without_empty(
        {key: core.get(key) for key in ("id", "status", "subject", "path", "missing", "notes", "error")}
    )


def listed(job: Job, project: Path | None, now: float) -> Record:
    extra = {"prompt": _shortened(job.request.prompt, _SHORT_PROMPT), "created": _iso(job.created)}
    extra |= {"project": str(job.project or "")}
    return without_empty({**_core(job, project, now), **extra})


def full(job: Job, children: list[str], project: Path | None, now: float) -> Record:
    request, shape, attempts = job.request, job.delivery.shape, job.attempts
    sent = {name: getattr(request, name) for name in ("size", "ratio", "quality", "background", "seed")}
    ended = attempts and attempts[-1].seconds is not None and not job.open
    return without_empty(
        {
            **result(job, project, now),
            "prompt": request.prompt,
            "created": _iso(job.created),
            "project": job.project and str(job.project),
            "batch": job.batch,
            "request": without_empty(
                {**sent, "exact": shape.exact and str(shape.exact), "crop": shape.crop, "format": shape.format}
            ),
            "references": [reference.source for reference in request.references],
            "mask": request.mask and request.mask.source,
            "children": children,
            "exports": [of_file(file, project) for file in job.exports],
            "wait": job.wait and {"reason": job.wait.reason, "seconds": max(0, round(job.wait.until - now))},
            "attempts": [without_empty({**asdict(attempt), "started": _iso(attempt.started)}) for attempt in attempts],
            "duration_seconds": round(attempts[-1].started + (attempts[-1].seconds or 0) - job.created, 1)
            if ended
            else None,
            "usage": job.receipt.usage,
            "revised_prompt": job.receipt.revised_prompt,
            "link": job.receipt.link,
            "reply_shape": job.receipt.shape,
            "key_source": job.key_source,
        }
    )


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
