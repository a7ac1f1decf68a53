"""Where exports go: the `out` argument, and whether it can be written."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp.domain import Destination, Format
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import local_path, slug
from agnes_mcp.messages import Message, msg
from agnes_mcp.outputs.originals import image_at

_FORMATS: dict[str, Format] = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".webp": "webp"}


def writable_format(name: str) -> Format | None:
    return _FORMATS.get(f".{name}")


@dataclass(frozen=True)
class Out:
    """The `out` argument, understood: a file if it has a format, else a folder."""

    path: Path
    format: Format | None
    overwrite: bool
    note: Message | None = None

    @property
    def folder(self) -> Path:
        return self.path.parent if self.format else self.path

    def destinations(self, labels: Sequence[str]) -> list[Destination]:
        """One for each image. In a folder, an image is named after its label."""
        pattern = self.path.stem if self.format else "{subject}"
        stems = [pattern.replace("{subject}", slug(label)) for label in labels]
        repeated = {stem for stem, times in Counter(stems).items() if times > 1}
        taken, found = set(stems), []
        for stem in stems:
            name, number = stem, 0
            while stem in repeated and name in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add(name)
            exact = bool(self.format) and name == self.path.stem
            found.append(
                Destination(self.folder, name, self.path.suffix if self.format else None, self.overwrite, exact)
            )
        return found


def check_free(destination: Destination, file_format: str | None) -> None:
    """Refuse now what would fail after the image is paid for."""
    path = destination.path(file_format)
    if destination.overwrite and os.path.lexists(path) and not image_at(path):
        raise Refusal("outputs.not_an_image", path=path)
    if destination.exact and not destination.overwrite and os.path.lexists(path):
        raise Refusal("outputs.exists", path=path)


def parse_out(text: str, file_format: Format | None, overwrite: bool, access: Access) -> Out:
    path = access.for_writing(text)
    is_folder = text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path)  # noqa: PTH112 (it never raises)
    _refuse_leftovers(text, path, is_folder)
    relative = not local_path(text, shares=True).is_absolute()
    note = msg("outputs.no_project", base=access.base) if relative and access.homeless else None
    disk.check_writable(path if is_folder else path.parent, msg("outputs.out", path=quoted(path)))
    if is_folder:
        return Out(path, None, overwrite, note)
    if not (named := _FORMATS.get(path.suffix.lower())):
        raise Refusal("outputs.extension", text=quoted(text))
    if file_format and file_format != named:
        raise Refusal("outputs.contradiction", file_format=file_format, text=quoted(text))
    return Out(path, named, overwrite, note)


def _refuse_leftovers(text: str, path: Path, is_folder: bool) -> None:
    """A mention or a variable that nothing filled in would become a junk name. What it meant is not guessed."""
    for part in itertools.takewhile(lambda part: not os.path.lexists(part), (path, *path.parents)):
        is_file = part == path and not is_folder
        if not is_file and part.name.startswith(("@", "$", "%", '"', "'")):
            raise Refusal("outputs.leftover", text=quoted(text), name=quoted(part.name))
        if slot := re.search(r"\{[^{}]*\}", part.name.replace("{subject}", "") if is_file else part.name):
            raise Refusal("outputs.slot", text=quoted(text), slot=quoted(slot[0]))
