"""Putting an export in its place without destroying what was there."""

import os
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp.domain import Destination, ImageFile
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.exports.destinations import path_of
from agnes_mcp.exports.rendering import Rendering
from agnes_mcp.exports.saved import image_at
from agnes_mcp.files import atomic


@dataclass(frozen=True)
class Written:
    file: ImageFile
    notes: tuple[str, ...]
    replaced: Path | None  # where the file that had this name went


def beside(name: str, folder: Path, rendering: Rendering) -> Destination:
    """The product's own name for an export."""
    return Destination(folder, f"{name[:70]}-{rendering.facts.pixels}")


def write_export(rendering: Rendering, destination: Destination, output_dir: Path, tag: str | None = None) -> Written:
    wanted, notes, replaced = path_of(destination, rendering.facts.format), list(rendering.notes), None
    try:
        if Path(os.path.realpath(destination.folder)) != destination.folder:
            raise Refusal(f"{destination.folder} now leads somewhere else than when it was checked.")
        with atomic.staging(rendering.data, destination.folder, tag) as staged:
            if destination.overwrite and image_at(wanted):
                # Copied before it is replaced, so that a crash at any point leaves both pictures on disk.
                with atomic.staging(wanted.read_bytes(), output_dir / "replaced") as old:
                    replaced = atomic.publish(old, wanted.name)
                atomic.replace(staged, path := wanted)
                notes.append(f"The file that was there is kept at {replaced}.")
            else:
                path = atomic.publish(staged, wanted.name)
    except OSError as error:
        raise Refusal(f"{wanted} could not be written ({reason(error)}). Choose another place.") from None
    if path != wanted:
        notes.append(f"{wanted.name} was taken, so this is {path.name}.")
    file = ImageFile(path, rendering.facts.pixels, rendering.facts.format, len(rendering.data))
    return Written(file, tuple(notes), replaced)
