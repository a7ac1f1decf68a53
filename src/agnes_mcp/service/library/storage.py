"""The space that the product uses, and clearing away its own leftovers."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agnes_mcp.assets import inputs, originals
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.files import disk
from agnes_mcp.files.disk import is_held
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import msg
from agnes_mcp.runner import liveness
from agnes_mcp.service.context import Service

_PREVIEW_NAME = re.compile(r"img_[a-z0-9]{6}\.jpg")
_EXPORT_NAME = re.compile(r".+-\d+x\d+(-\d+)?\.(png|jpg|webp|avif|gif|ico|svg|pdf|pptx)")
_UPLOAD_NAME = re.compile(r"[0-9a-f]{12}")
_SETTLED_SECONDS = 600  # anything younger may belong to a call that is still being prepared


class Total(Frozen):
    files: int
    bytes: int


class Space(Frozen, kw_only=True):
    records: int
    images: Total  # under the product's own names, in its own folders
    elsewhere: Total  # the other files that the history records
    previews: Total
    references: Total
    database: Total


def space(service: Service) -> Space:
    home, output_dir = service.home, service.settings().output_dir
    with service.database.reading() as tables:
        count, recorded = tables.generations.count(), tables.all_files()
    # The output folder may hold anything of the user's.
    known = {on_any_disk(path) for path in recorded}
    kept = [path for path in _files_in(output_dir) if _is_named_by_us(path.name, is_known=on_any_disk(path) in known)]
    others = [
        path for own in (output_dir / REPLACED_FOLDER, home.spare_output, home.unreadable) for path in _files_in(own)
    ]
    images = {on_any_disk(path): path for path in (*kept, *others)}
    return Space(
        records=count,
        images=_total(list(images.values())),
        elsewhere=_total([path for path in recorded if on_any_disk(path) not in images]),
        previews=_total(_files_in(home.previews)),
        references=_total([*_files_in(home.references), *_files_in(home.uploads)]),
        database=_total([path for path in _files_in(home.data) if path.name.startswith(home.database.name)]),
    )


def _is_named_by_us(name: str, *, is_known: bool) -> bool:
    """Return whether we named the file. People use names like banner-1200x630.png too, so those must be on record."""
    return bool(originals.ORIGINAL_NAME.fullmatch(name) or (is_known and _EXPORT_NAME.fullmatch(name)))


def output_folder(service: Service) -> Path:
    """Return the output folder, creating it if need be so that it can be opened."""
    folder = service.settings().output_dir
    disk.check_writable(folder, msg("outputs.folder", folder=folder))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def clean(service: Service) -> Total:
    service.recover()
    leftovers = list(_leftovers(service))
    removed = _total(leftovers)
    for path in leftovers:
        disk.discard(path)
    return removed


def _leftovers(service: Service) -> Iterator[Path]:
    """Yield the files that are safe to remove: unused ones in our own folders, with names that only we give."""
    home, output_dir = service.home, service.settings().output_dir
    folders = {output_dir, output_dir / REPLACED_FOLDER, home.config, home.spare_output, home.previews, home.references}
    staged = [path for folder in folders for path in _old_files_matching(folder, disk.STAGED_NAME)]
    previews = [path for path in _files_in(home.previews) if _PREVIEW_NAME.fullmatch(path.name)]
    copies = {path.name for path in _old_files_matching(home.references, inputs.COPY_NAME)}
    with service.database.reading() as tables:
        unfinished = {generation.id for generation in tables.generations.unfinished()}
        is_building = bool(tables.assets.with_a_builder())
        orphans = [path for path in previews if not tables.generations.has(path.stem)]  # an export's can be made again
        unused = service.unused_copies(tables, copies)
    yield from orphans
    yield from (path for path in staged if not any(image_id in path.name for image_id in unfinished))
    if not is_building:
        yield from _old_files_matching(home.uploads, _UPLOAD_NAME)
    yield from filter(inputs.is_copy, (home.references / name for name in unused))
    yield from (path for path in _old_files_matching(home.runners, liveness.LOCK_NAME) if not is_held(path))


def _old_files_matching(folder: Path, name: re.Pattern[str]) -> Iterator[Path]:
    for path in _files_in(folder):
        with suppress(OSError):
            if name.fullmatch(path.name) and time.time() - path.stat().st_mtime > _SETTLED_SECONDS:
                yield path


def _files_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False)]
    except OSError:
        return []


def _total(paths: list[Path]) -> Total:
    sizes = []
    for path in paths:
        with suppress(OSError):
            sizes.append(path.stat().st_size)
    return Total(len(sizes), sum(sizes))
