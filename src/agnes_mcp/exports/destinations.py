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
from agnes_mcp.exports.saved import image_at
from agnes_mcp.files import atomic
from agnes_mcp.files.access import Access
from agnes_mcp.files.names import slug
from agnes_mcp.files.spelling import local_path

_FORMATS: dict[str, Format] = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".webp": "webp"}


def writable_format(name: str) -> Format | None:
    return _FORMATS.get(f".{name}")


@dataclass(frozen=True)
class Out:
    """The `out` argument, understood: a file if it has a format, else a folder."""

    path: Path
    format: Format | None
    overwrite: bool
    note: str | None = None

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
            found.append(Destination(self.folder, name, self.path.suffix if self.format else None, self.overwrite))
        return found

    def check(self, destinations: Sequence[Destination], file_format: str | None) -> None:
        """Refuse now what would fail after the image is paid for."""
        atomic.check_writable(self.folder, f"out {quoted(self.path)}")
        for destination in destinations:
            path = path_of(destination, file_format or "png")
            if self.overwrite and os.path.lexists(path) and not image_at(path):
                raise Refusal(f"{path} exists and is not an image, so it will not be replaced. Choose another name.")
            if not self.overwrite and path == self.path and os.path.lexists(path):
                raise Refusal(f"{path} already exists. Choose another name, or set overwrite (the old file is kept).")


def parse_out(text: str, file_format: Format | None, overwrite: bool, access: Access) -> Out:
    path = access.for_writing(text)
    is_folder = text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path)  # noqa: PTH112 (it never raises)
    _refuse_leftovers(text, path, is_folder)
    relative = not local_path(text, shares=True).is_absolute()
    note = f"There is no project folder, so out starts at {access.base}." if relative and access.homeless else None
    if is_folder:
        return Out(path, None, overwrite, note)
    if not (named := _FORMATS.get(path.suffix.lower())):
        raise Refusal(f"out {quoted(text)} must end in .png, .jpg or .webp. For a folder, end it with a slash.")
    if file_format and file_format != named:
        raise Refusal(f"format {file_format} and out {quoted(text)} contradict each other. Drop format.")
    return Out(path, named, overwrite, note)


def _refuse_leftovers(text: str, path: Path, is_folder: bool) -> None:
    """A mention or a variable that nothing filled in would become a junk name. What it meant is not guessed."""
    for part in itertools.takewhile(lambda part: not os.path.lexists(part), (path, *path.parents)):
        is_file = part == path and not is_folder
        if not is_file and part.name.startswith(("@", "$", "%", '"', "'")):
            raise Refusal(
                f"out {quoted(text)} would make a folder named {quoted(part.name)}. Give the real folder: "
                "no mention, alias, quote or variable is filled in."
            )
        if slot := re.search(r"\{[^{}]*\}", part.name.replace("{subject}", "") if is_file else part.name):
            raise Refusal(
                f"out {quoted(text)} holds {quoted(slot[0])}, which nothing fills in. "
                "Only {subject} is, and only in a file's name."
            )


def path_of(destination: Destination, file_format: str) -> Path:
    return destination.folder / (destination.stem + (destination.suffix or f".{file_format}"))
