"""The space that the product uses, and clearing away its own leftovers."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agnes_mcp import references
from agnes_mcp.files import atomic
from agnes_mcp.files.locks import is_held
from agnes_mcp.service import upkeep
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record

_PREVIEW_NAME = re.compile(r"img_[a-z0-9]{6}\.jpg")
_LOCK_NAME = re.compile(r"[0-9a-f]{12}\.lock")
_SETTLED_SECONDS = 600  # anything younger may belong to a call that is still being prepared


def usage(service: Service) -> Record:
    home, output_dir = service.home, service.settings().output_dir
    with service.database.reading() as tables:
        count = tables.jobs.count()
    return {
        "records": count,
        "images": _total([*_files(output_dir), *_files(output_dir / "replaced"), *_files(home.spare_output)]),
        "previews": _total(_files(home.previews)),
        "references": _total(_files(home.references)),
        "database": _total([path for path in _files(home.data) if path.name.startswith(home.database.name)]),
    }


def output_folder(service: Service) -> Path:
    """Made if no image has made it yet, so that it can be opened."""
    folder = service.settings().output_dir
    atomic.check_writable(folder, f"The output folder {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def clean(service: Service) -> Record:
    upkeep.tidy(service)
    leftovers = list(_leftovers(service))
    removed = _total(leftovers)
    for path in leftovers:
        atomic.discard(path)
    return removed


def _leftovers(service: Service) -> Iterator[Path]:
    """Only files in the product's own folders that bear names which only it gives."""
    home, output_dir = service.home, service.settings().output_dir
    folders = {output_dir, output_dir / "replaced", home.config, home.spare_output, home.previews, home.references}
    staged = [path for folder in folders for path in _settled(folder, atomic.STAGED_NAME)]
    previews = [path for path in _files(home.previews) if _PREVIEW_NAME.fullmatch(path.name)]
    copies = {path.name for path in _settled(home.references, references.COPY_NAME)}
    with service.database.reading() as tables:
        unfinished = {job.id for runner in tables.jobs.runners() for job in tables.jobs.open_under(runner)}
        orphans = [path for path in previews if not tables.jobs.has(path.stem)]
        unused = upkeep.unused_copies(service, tables, copies)
    yield from orphans
    yield from (path for path in staged if not any(job_id in path.name for job_id in unfinished))
    yield from filter(references.is_copy, (home.references / name for name in unused))
    yield from (path for path in _settled(home.runners, _LOCK_NAME) if not is_held(path))


def _settled(folder: Path, name: re.Pattern[str]) -> Iterator[Path]:
    for path in _files(folder):
        with suppress(OSError):
            if name.fullmatch(path.name) and time.time() - path.stat().st_mtime > _SETTLED_SECONDS:
                yield path


def _files(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False)]
    except OSError:
        return []


def _total(paths: list[Path]) -> Record:
    size = 0
    for path in paths:
        with suppress(OSError):
            size += path.stat().st_size
    return {"files": len(paths), "bytes": size}
