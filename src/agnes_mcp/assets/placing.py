"""Putting a rendering on disk: `stage`, then `Staged.place`.

All the slow work happens in `stage`. So `place` can share a transaction with the check that the asset may still take
the name, and with the record of the new file.
"""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets.files import atlas_data_beside, is_atlas_data, is_intact, may_be_replaced
from agnes_mcp.assets.pipeline import Rendering
from agnes_mcp.domain import Asset, Destination, Generation, ImageFile
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.files.paths import name_for, real_path
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import animation
from agnes_mcp.messages import Message, msg

_LONGEST_STEM = 70


class Placed(Frozen):
    file: ImageFile
    notes: tuple[Message, ...] = ()
    replaced: Path | None = None  # where the file that had this name went
    atlas_data: str | None = None  # the digest of the JSON file beside it


class Staged(Frozen):
    """A file that is whole on disk, in its folder, but has no name yet."""

    path: Path
    wanted: ImageFile

    def place(self, replaced_folder: Path, *, overwrite: bool, may_be_there: bool) -> Placed:
        """Give the file its name. With `may_be_there` or `overwrite`, an identical file there is used instead."""
        if (may_be_there or overwrite) and is_intact(self.wanted):
            return Placed(self.wanted)
        with _guard_write(self.wanted.path):
            if overwrite and may_be_replaced(self.wanted.path):
                kept = self.replace(replaced_folder)
                return Placed(self.wanted, (msg("outputs.replaced", path=kept),), kept)
            return Placed(replace(self.wanted, path=disk.publish(self.path, self.wanted.path.name)))

    def replace(self, replaced_folder: Path) -> Path:
        """Replace the existing file, and return the path of its copy. Copying first means a crash loses neither."""
        target = self.wanted.path
        kept = keep_a_copy(target, replaced_folder)
        with suppress(OSError):  # not every disk has permissions
            shutil.copymode(target, self.path)
        try:
            disk.replace(self.path, target)
        except PermissionError as error:
            disk.discard(kept)
            raise Refusal("outputs.in_use", path=target, reason=reason(error)) from None
        return kept

    def discard(self) -> None:
        disk.discard(self.path)


def with_atlas_data(
    sheet: Placed, frames: Sequence[animation.AtlasFrame], replaced_folder: Path, *, overwrite: bool
) -> Placed:
    """Write an atlas's JSON file. The JSON names the sheet, so the sheet must be placed first."""
    path, pixels = atlas_data_beside(sheet.file.path), sheet.file.pixels
    data = animation.atlas_json(sheet.file.path.name, pixels, frames)
    wanted = ImageFile(path, pixels, "json", len(data), disk.digest(data))
    try:
        with _guard_write(path), disk.staging(data, path.parent) as staged:
            if not is_intact(wanted) and overwrite and is_atlas_data(path):
                Staged(staged, wanted).replace(replaced_folder)
            elif not is_intact(wanted):
                path = disk.publish(staged, path.name)
    except Refusal as refusal:
        return replace(sheet, notes=(*sheet.notes, refusal.message))
    return replace(sheet, notes=(*sheet.notes, msg("outputs.atlas_data", path=path)), atlas_data=wanted.digest)


def write_if_missing(path: Path, text: str) -> None:
    """Write a text file that goes with some pictures. An existing file stays, since it may be the user's own."""
    if not os.path.lexists(path):
        with _guard_write(path), disk.staging(text.encode(), path.parent) as staged:
            disk.publish(staged, path.name)


def keep_a_copy(path: Path, replaced_folder: Path) -> Path:
    """Copy a file that is about to be replaced or removed, as private as it was, and return where the copy is."""
    mode, data = stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR, path.read_bytes()
    try:
        with disk.staging(data, replaced_folder, mode=mode) as copy:
            return disk.publish(copy, path.name)
    except OSError as error:
        raise Refusal("outputs.not_kept", path=path, folder=replaced_folder, reason=reason(error)) from None


def home_folder(asset: Asset, generation: Generation | None) -> Path:
    """Return the folder for an asset with no destination. A generation's own file goes beside its original."""
    if generation and generation.original and not asset.is_export:
        return generation.original.path.parent
    return asset.output_dir


def destination_of(asset: Asset, generation: Generation | None, rendering: Rendering) -> Destination:
    """Return the asset's destination, or else a default one that is named after its original or subject."""
    if asset.destination and asset.encoding.any_format and rendering.info.format != asset.encoding.format:
        return replace(asset.destination, suffix=None)  # the suffix was only inherited from a source or earlier file
    if asset.destination:
        return asset.destination
    stem = asset.subject
    if generation and generation.original and not asset.is_export:
        is_a_named_cell = asset.request is not None and asset.is_a_cell and not asset.private
        stem = name_for(asset.subject) if is_a_named_cell else generation.original.path.stem
    return Destination(home_folder(asset, generation), f"{stem[:_LONGEST_STEM]}-{rendering.info.pixels}")


def stage(rendering: Rendering, destination: Destination, tag: str) -> Staged:
    info, data = rendering.info, rendering.data
    wanted = ImageFile(destination.path(info.format), info.pixels, info.format, len(data), disk.digest(data))
    return stage_bytes(data, wanted, tag)


def stage_bytes(data: bytes, wanted: ImageFile, tag: str) -> Staged:
    with _guard_write(wanted.path):
        return Staged(disk.stage(data, wanted.path.parent, tag), wanted)


@contextmanager
def _guard_write(path: Path) -> Iterator[None]:
    """Turn an OSError into a refusal, and refuse a folder that has become a link since access to it was checked."""
    try:
        if real_path(path.parent) != path.parent:
            raise Refusal("outputs.relinked", folder=path.parent)
        yield
    except OSError as error:
        raise Refusal("outputs.unwritten", path=path, reason=reason(error)) from None
