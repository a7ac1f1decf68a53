"""Bringing over the history of dsh-plugin-agnes-image. Its images stay where they are."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from agnes_mcp.config.home import dsh_home
from agnes_mcp.config.schema import expanded
from agnes_mcp.domain import Attempt, Delivery, ImageFile, Job, Pixels, Receipt, Request
from agnes_mcp.exports.saved import image_at
from agnes_mcp.files.reading import read_text
from agnes_mcp.service.context import Service
from agnes_mcp.store.jobs import id_from

_MAX_BYTES = 200_000_000


class _Line(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    at: datetime
    path: str = Field(min_length=1, pattern=r"^[^\x00]+$")
    prompt: str | None = None
    model: str | None = None
    size: str | None = None
    ratio: str | None = None
    bytes: int | None = None
    ms: float | None = Field(None, allow_inf_nan=False)
    url: str | None = None


def history(service: Service) -> Iterator[str]:
    path = dsh_home() / "agnes-image/history.jsonl"
    imported, broken = 0, []
    # Not splitlines, which would also break at the Unicode separators that a prompt may hold.
    for number, text in enumerate((read_text(path, _MAX_BYTES) or "").split("\n"), 1):
        try:
            imported += bool(text.strip()) and _add(service, _Line.model_validate_json(text), path.parent)
        except (ValidationError, OverflowError, ValueError):
            broken.append(number)
    if imported:
        yield f"Imported {imported} images into the history."
    if broken:
        numbers = ", ".join(map(str, broken[:20])) + "…" * (len(broken) > 20)
        yield f"Skipped {len(broken)} broken {'line' if len(broken) == 1 else 'lines'} of {path}: {numbers}."


def _add(service: Service, line: _Line, folder: Path) -> bool:
    created = line.at.replace(tzinfo=line.at.tzinfo or UTC).timestamp()
    if not 0 < created < 2**33:
        raise ValueError("no image was made then")
    path, identity = folder / expanded(line.path), f"{line.id} {created} {line.path}"
    # The id follows from the line, which is how a repeated import knows it. Another one is tried if it is taken.
    for attempt in range(10):
        job_id = id_from(hashlib.sha256(f"{attempt} {identity}".encode()).digest())
        with service.database.reading() as tables:
            holder = tables.jobs.get(job_id)
        if not holder:
            break
        if holder.created == created:
            return False

    facts, suffix = image_at(path), PureWindowsPath(line.path).suffix.lstrip(".").lower()
    file = (
        ImageFile(path, facts.pixels, facts.format, path.stat().st_size)
        if facts
        else ImageFile(path, Pixels(0, 0), suffix, line.bytes or 0)
    )
    job = Job(
        id=job_id,
        created=created,
        updated=created,
        status="done",
        request=Request(
            provider="agnes",
            model=line.model or "",
            prompt=(line.prompt or "").strip() or PureWindowsPath(line.path).stem or line.path,
            size=line.size,
            ratio=line.ratio,
        ),
        delivery=Delivery(output_dir=path.parent),
        attempts=(Attempt(created, (line.ms or 0) / 1000),),
        receipt=Receipt(link=line.url or None),
        # A file that is there but is no image must not become readable through an id.
        original=file if facts or not path.exists() else None,
        notes=("Imported from dsh-plugin-agnes-image.",),
    )
    with service.database.writing() as tables:
        tables.jobs.add([job])
    return True
