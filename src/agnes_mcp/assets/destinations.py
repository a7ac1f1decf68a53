"""Where exports go: the `out` argument, and whether it can be written."""

import glob
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from agnes_mcp.assets.originals import image_at
from agnes_mcp.domain import Destination, Format
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import local_path, on_any_disk
from agnes_mcp.messages import Message, msg

_FORMATS: dict[str, Format] = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".webp": "webp", ".avif": "avif"}
_SLOT = re.compile(r"\{(subject|name|width)\}")


def writable_format(name: str) -> Format | None:
    return _FORMATS.get(f".{name}")


def inherited_format(name: str) -> Format:
    """For a file that is made from one in this format."""
    return writable_format(name) or ("jpg" if name == "heic" else "png")


@dataclass(frozen=True, kw_only=True)
class Out:
    """The `out` argument, understood. It may have slots, such as `{name}`, that each image fills in."""

    pattern: Path  # as it was written
    path: Path  # where that leads
    access: Access
    is_folder: bool
    overwrite: bool
    exact: bool  # whether the files are named so closely that a name like theirs would not do
    note: Message | None = None

    @property
    def format(self) -> Format | None:
        return None if self.is_folder else _FORMATS.get(self.path.suffix.lower())

    @property
    def is_icon(self) -> bool:
        return not self.is_folder and self.path.suffix.lower() == ".ico"

    @property
    def slots(self) -> set[str]:
        return set(_SLOT.findall(str(self.pattern)))

    def filled(self, **values: str | int | None) -> Self:
        """The new path is judged anew, since a folder of that name may be a link."""
        pattern = Path(_SLOT.sub(lambda slot: str(values.get(slot[1]) or slot[0]), str(self.pattern)))
        return self if pattern == self.pattern else self._at(pattern)

    def telling_apart(self, slot: str) -> Self:
        """For many files that differ in this: a file's name that lacks the slot gets it at its end."""
        if self.is_folder or slot in self.slots:
            return self
        return self._at(self.pattern.with_stem(f"{self.pattern.stem}-{{{slot}}}"))

    def for_sources(self, count: int) -> Self:
        """`{subject}` tells them apart as well as `{name}` does."""
        return self.telling_apart("name") if count > 1 and "subject" not in self.slots else self

    def _at(self, pattern: Path) -> Self:
        return replace(self, pattern=pattern, path=self.access.for_writing(str(self.access.base / pattern)))

    def could_write(self, path: Path) -> bool:
        """Whatever its slots are filled with, and with anything added to tell its files apart."""
        named = self.path / "{name}" if self.is_folder else self.path.with_stem(f"{self.path.stem}{{name}}")
        pattern = _SLOT.sub("*", glob.escape(str(named)))
        return len(path.parts) == len(named.parts) and fnmatchcase(str(path).lower(), pattern.lower())

    def destination(self, stem: str) -> Destination:
        """`stem` is for a file in a folder."""
        if self.slots:
            raise Refusal(msg("outputs.no_width") if "width" in self.slots else msg("outputs.no_name"))
        if self.is_folder:
            return Destination(self.path, stem, None, self.overwrite)
        return Destination(self.path.parent, self.path.stem, self.path.suffix, self.overwrite, self.exact)


def unique_names(wanted: Sequence[Destination]) -> list[Destination]:
    """Those that would share a file, even if only on a disk that ignores letter case, are numbered."""

    def key(destination: Destination) -> str:
        return on_any_disk(destination.folder / destination.stem)

    suffixes = defaultdict(list)
    for destination in wanted:
        suffixes[key(destination)].append(destination.suffix and destination.suffix.lower())
    shared = {name for name, all_ in suffixes.items() if len(all_) > (1 if None in all_ else len(set(all_)))}
    taken, found = set(suffixes), []
    for destination in wanted:
        free, number = destination, 0
        while key(destination) in shared and key(free) in taken:
            number += 1
            free = replace(destination, stem=f"{destination.stem}-{number}", exact=False)
        taken.add(key(free))
        found.append(free)
    for folder in {destination.folder for destination in found}:
        disk.check_writable(folder, msg("outputs.out", path=quoted(folder)))
    return found


def check_free(destination: Destination, file_format: str | None) -> None:
    """Refuse now what would fail after the image is paid for."""
    path = destination.path(file_format)
    if destination.overwrite and os.path.lexists(path) and not image_at(path):
        raise Refusal("outputs.not_an_image", path=path)
    if destination.exact and not destination.overwrite and os.path.lexists(path):
        raise Refusal("outputs.exists", path=path)


def parse_out(text: str, file_format: str | None, overwrite: bool, access: Access) -> Out:
    path, pattern = access.for_writing(text), local_path(text, shares=True)
    is_folder = text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path)  # noqa: PTH112 (it never raises)
    _refuse_leftovers(text, path, is_folder)
    out = Out(
        pattern=pattern,
        path=path,
        access=access,
        is_folder=is_folder,
        overwrite=overwrite,
        exact="{subject}" not in text,
        note=msg("outputs.no_project", base=access.base) if access.homeless and not pattern.is_absolute() else None,
    )
    disk.check_writable(path if is_folder else path.parent, msg("outputs.out", path=quoted(path)))
    if is_folder:
        return out
    if not (named := "ico" if out.is_icon else out.format):
        raise Refusal("outputs.extension", text=quoted(text))
    if file_format and file_format != named:
        raise Refusal("outputs.contradiction", file_format=file_format, text=quoted(text))
    return out


def _refuse_leftovers(text: str, path: Path, is_folder: bool) -> None:
    """A mention or a variable that nothing filled in would become a junk name. What it meant is not guessed."""
    for part in itertools.takewhile(lambda part: not os.path.lexists(part), (path, *path.parents)):
        is_file = part == path and not is_folder
        if not is_file and part.name.startswith(("@", "$", "%", '"', "'")):
            raise Refusal("outputs.leftover", text=quoted(text), name=quoted(part.name))
        if slot := re.search(r"\{[^{}]*\}", _SLOT.sub("", part.name)):
            raise Refusal("outputs.slot", text=quoted(text), slot=quoted(slot[0]))
