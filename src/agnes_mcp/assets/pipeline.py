"""From a picture to a file, for generating and exporting alike: `render`, `stage`, then `Staged.place`.

All that is slow happens in the first two. So the last can share a transaction with the check that the name is still
this call's to take, and with the record of the new file.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.destinations import writable_format
from agnes_mcp.assets.originals import image_at, is_intact
from agnes_mcp.domain import Basis, Box, Destination, Format, Output, Recipe
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.imaging import Decoded, ImageInfo, Picture, Provenance
from agnes_mcp.messages import Message, msg

_LONGEST_EDGE = 16383  # that WebP can have


def would_change(recipe: Recipe, info: ImageInfo, file_bytes: int) -> bool:
    """Whether the recipe would make a different file of this image. It would a sound one of a flawed one."""
    other = sizes.result(recipe, info.pixels) != info.pixels or recipe.format not in (None, info.format)
    return other or info.flawed or file_bytes > (recipe.max_bytes or file_bytes)


@dataclass(frozen=True)
class Rendering:
    data: bytes
    info: ImageInfo
    preview: bytes | None
    basis: Basis
    crop: Box
    notes: tuple[Message, ...] = ()


def render(
    data: bytes | None,
    decoded: Decoded,
    recipe: Recipe,
    *,
    basis: Basis,
    seen: Box | None = None,
    ground: tuple[int, int, int] | None = None,
    preview: bool,
) -> Rendering:
    """`seen` is the part that an earlier file showed. With nothing to change, the result is the file's own `data`."""
    picture, source = decoded.picture, imaging.pixels_of(decoded.picture)
    shape = sizes.result(recipe, seen.size if seen and not recipe.crop else source)
    crop = imaging.frame(picture, shape, recipe.anchor, seen)
    target = recipe.pixels or (sizes.cropped(crop.size, recipe.crop) if recipe.crop and crop == seen else crop.size)
    file_format = recipe.format or writable_format(decoded.info.format) or "png"
    as_it_is = crop == source.box == target.box and file_format == decoded.info.format and decoded.orientation == 1
    flattened = ground is not None and imaging.has_transparency(picture)
    if data and as_it_is and not flattened and not decoded.info.flawed and len(data) <= (recipe.max_bytes or len(data)):
        return Rendering(data, decoded.info, preview_of(picture) if preview else None, basis, crop)

    if max(target) > (_LONGEST_EDGE if recipe.faithful else sizes.MAX_EDGE):
        raise Refusal("outputs.too_large", pixels=target, limit=sizes.MAX_EDGE)
    notes = [msg("outputs.one_frame")] if decoded.animated else []
    if target.width > crop.size.width + 1 or target.height > crop.size.height + 1:
        notes.append(msg("outputs.scaled_up", source=source, target=target))
    picture = imaging.shown(picture, crop, target)
    if ground and flattened:
        picture, basis = imaging.on_background(picture, ground), "itself"
    if file_format == "jpg" and imaging.has_transparency(picture):
        notes.append(msg("outputs.on_white"))
    if recipe.max_bytes:
        picture, data, costs = _squeezed(picture, file_format, recipe, decoded.provenance)
        if costs:
            notes.append(msg("outputs.squeezed", limit=recipe.max_bytes // 1000, costs=costs))
    elif recipe.faithful:
        data = imaging.encode_faithfully(picture, file_format, decoded)
        if file_format in ("jpg", "avif"):
            notes.append(msg("outputs.jpeg_differs") if file_format == "jpg" else msg("outputs.avif_differs"))
    else:
        data = imaging.encode(picture, file_format, provenance=decoded.provenance)
    return Rendering(data, imaging.identify(data), preview_of(picture) if preview else None, basis, crop, tuple(notes))


def as_generated(decoded: Decoded, info: ImageInfo) -> Decoded:
    """A picture that a model is known to have made, whether or not its file says so."""
    return replace(decoded, info=info, provenance=decoded.provenance or Provenance())


def preview_of(picture: Picture) -> bytes | None:
    """A preview can be made later, so no trouble with it may cost the file."""
    try:
        return imaging.preview(picture)
    except (MemoryError, OSError):
        return None


def _squeezed(
    full: Picture, file_format: Format, recipe: Recipe, provenance: Provenance | None
) -> tuple[Picture, bytes, list[Message]]:
    """What gives way first is a PNG that nobody asked for, then quality, and last pixels that nobody asked for."""
    picture, factor, max_bytes, changed = full, 1.0, recipe.max_bytes or 0, None
    if file_format == "png" and recipe.any_format:
        if len(data := imaging.encode(picture, file_format, provenance=provenance)) <= max_bytes:
            return picture, data, []
        file_format = "webp" if imaging.has_transparency(picture) else "jpg"
        changed = msg("outputs.other_format", format=file_format)
    while True:
        data, cost = imaging.encode_within(picture, file_format, max_bytes, provenance)
        pixels = imaging.pixels_of(picture)
        if len(data) <= max_bytes:
            shrunk = msg("outputs.scaled_down", pixels=pixels) if factor < 1 else None
            return picture, data, list(filter(None, (changed, shrunk, cost)))
        if recipe.pixels or recipe.keeps_pixels or max(pixels) <= 16:
            raise Refusal("outputs.will_not_fit", pixels=pixels, format=file_format, least=len(data) // 1000 + 1)
        factor *= 0.7 * (max_bytes / len(data)) ** 0.5  # well past the mark, which leaves room for a decent quality
        picture = imaging.scaled(full, factor)


def beside(name: str, folder: Path, rendering: Rendering) -> Destination:
    """The product's own name for an output."""
    return Destination(folder, f"{name[:70]}-{rendering.info.pixels}")


@dataclass(frozen=True)
class Written:
    output: Output
    notes: tuple[Message, ...]
    replaced: Path | None  # where the file that had this name went


@dataclass(frozen=True)
class Staged:
    """An output that is whole on disk, in its folder, but has no name yet."""

    path: Path
    destination: Destination
    rendering: Rendering

    def place(self, output_dir: Path, *, overwrite: bool, again: bool = False) -> Written:
        """`again` says that an earlier try may have got this far, and then its file is taken as it is."""
        info, data = self.rendering.info, self.rendering.data
        wanted, notes, replaced = self.destination.path(info.format), list(self.rendering.notes), None
        output = Output(
            wanted,
            info.pixels,
            info.format,
            len(data),
            digest=disk.digest(data),
            basis=self.rendering.basis,
            crop=self.rendering.crop,
        )
        if again and is_intact(output):
            return Written(output, tuple(notes), None)
        with _writing(wanted):
            if overwrite and image_at(wanted):
                # Copied before it is replaced, so that a crash at any point leaves both pictures on disk.
                with disk.staging(wanted.read_bytes(), output_dir / "replaced") as old:
                    replaced = disk.publish(old, wanted.name)
                with suppress(OSError):  # not every disk has permissions
                    shutil.copymode(wanted, self.path)
                try:
                    disk.replace(self.path, path := wanted)
                except PermissionError as error:
                    disk.discard(replaced)
                    raise Refusal("outputs.in_use", path=wanted, reason=reason(error)) from None
                notes.append(msg("outputs.replaced", path=replaced))
            else:
                path = disk.publish(self.path, wanted.name)
        if path != wanted:
            held_back = self.destination.overwrite and not overwrite
            notes.append(
                msg("outputs.not_replaced", wanted=wanted.name, name=path.name)
                if held_back
                else msg("outputs.renamed", wanted=wanted.name, name=path.name)
            )
        return Written(replace(output, path=path), tuple(notes), replaced)

    def discard(self) -> None:
        disk.discard(self.path)


def stage(rendering: Rendering, destination: Destination, tag: str | None = None) -> Staged:
    with _writing(destination.path(rendering.info.format)):
        return Staged(disk.stage(rendering.data, destination.folder, tag), destination, rendering)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Minutes may have passed since the folder was judged, and a link in its place could lead anywhere."""
    try:
        if Path(os.path.realpath(path.parent)) != path.parent:
            raise Refusal("outputs.relinked", folder=path.parent)
        yield
    except OSError as error:
        raise Refusal("outputs.unwritten", path=path, reason=reason(error)) from None
