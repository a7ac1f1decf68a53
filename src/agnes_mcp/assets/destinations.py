"""Where assets go: the `out` argument, and whether it can be written."""

import glob
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from agnes_mcp.assets.files import atlas_data_beside, is_atlas_data, may_be_replaced
from agnes_mcp.domain import Destination, Encoding, FileFormat, Format
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access
from agnes_mcp.files.paths import local_path, on_any_disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg

_FORMATS: dict[str, Format] = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".webp": "webp", ".avif": "avif"}
_FILE_FORMATS: dict[str, FileFormat] = {
    **_FORMATS,
    ".gif": "gif",
    ".ico": "ico",
    ".svg": "svg",
    ".pdf": "pdf",
    ".pptx": "pptx",
}
SUFFIXES = tuple(_FORMATS)
_SLOT = re.compile(r"\{(subject|name|width|height|index)\}")


def writable_format(name: str) -> Format | None:
    return _FORMATS.get(f".{name}")


def inherited_format(name: str) -> Format:
    """Return the default format for a file that is made from a source in the format `name`."""
    return writable_format(name) or ("jpg" if name == "heic" else "png")


class Out(Frozen, kw_only=True):
    """The parsed `out` argument. It may have slots, such as `{name}`, that each image fills in."""

    pattern: Path  # as the caller wrote it
    path: Path  # the resolved path
    access: Access
    is_folder: bool
    overwrite: bool
    exact: bool  # the files must get these very names, so a similar free name will not do
    note: Message | None = None

    @property
    def format(self) -> FileFormat | None:
        return None if self.is_folder else _FILE_FORMATS.get(self.path.suffix.lower())

    @property
    def slots(self) -> set[str]:
        return set(_SLOT.findall(str(self.pattern)))

    def filled(self, **values: str | int | None) -> Self:
        """Return a copy with these slots filled in. Access is checked again, as the new path may cross a link."""
        pattern = Path(_SLOT.sub(lambda slot: str(values.get(slot[1]) or slot[0]), str(self.pattern)))
        return self if pattern == self.pattern else self._with_pattern(pattern)

    def inside(self, name: str) -> Self:
        """Return the `out` for a file of this name in the folder."""
        return replace(self._with_pattern(self.pattern / name), is_folder=False, exact=True)

    @property
    def parent(self) -> Self:
        return self._with_pattern(self.path.parent)

    def with_slot(self, slot: str) -> Self:
        """Return an `out` whose files differ by `slot`, which is appended to a file name that lacks it."""
        if self.is_folder or slot in self.slots:
            return self
        return self._with_pattern(self.pattern.with_stem(f"{self.pattern.stem}-{{{slot}}}"))

    def for_sources(self, count: int) -> Self:
        """Return an `out` that names each source's file differently, adding `{name}` if no slot does that yet."""
        return self.with_slot("name") if count > 1 and not self.slots & {"subject", "index"} else self

    def _with_pattern(self, pattern: Path) -> Self:
        return replace(self, pattern=pattern, path=self.access.for_writing(str(self.access.base / pattern)))

    def could_write(self, path: Path) -> bool:
        """Return whether this `out` could name `path`, with any slot values and any addition to the stem."""
        named = self.path / "{name}" if self.is_folder else self.path.with_stem(f"{self.path.stem}{{name}}")
        pattern = _SLOT.sub("*", glob.escape(str(named)))
        return len(path.parts) == len(named.parts) and fnmatchcase(str(path).lower(), pattern.lower())

    def numbered_files(self) -> list[Path]:
        """Return the existing files that match this name with any `{index}`, such as a larger set's leftovers."""
        if "{index}" not in self.path.name:
            return []
        pattern = _SLOT.sub(lambda slot: "[0-9][0-9]*" if slot[1] == "index" else "*", glob.escape(self.path.name))
        return sorted(self.path.parent.glob(pattern))

    def destination(self, stem: str) -> Destination:
        """Return the destination, or refuse if a slot is unfilled. `stem` names the file if `out` is a folder."""
        if self.slots:
            edge = min(self.slots & {"width", "height"}, default=None)
            raise Refusal(msg("outputs.no_edge", slot=f"{{{edge}}}") if edge else msg("outputs.no_name"))
        if self.is_folder:
            return Destination(self.path, stem, None, self.overwrite)
        return Destination(self.path.parent, self.path.stem, self.path.suffix, self.overwrite, self.exact)


def collision_key(destination: Destination) -> str:
    """Return a key that is equal for destinations that differ only in extension, or in what some disks ignore."""
    return on_any_disk(destination.folder / destination.stem)


def unique_names(wanted: Sequence[Destination]) -> list[Destination]:
    """Return the destinations, with a number added to those that would share a file."""
    names = list(map(collision_key, wanted))
    suffixes = defaultdict(list)
    for name, destination in zip(names, wanted, strict=True):
        suffixes[name].append((destination.suffix or "").lower())
    clashing = {name for name, alike in suffixes.items() if _any_clash(alike)}
    taken, seen, found = set(names), Counter[str](), []
    for name, destination in zip(names, wanted, strict=True):
        seen[name] += 1
        if name in clashing:
            numbered = (replace(destination, stem=f"{destination.stem}-{n}") for n in itertools.count(seen[name]))
            destination = next(other for other in numbered if collision_key(other) not in taken)
            taken.add(collision_key(destination))
        found.append(destination)
    return found


def _any_clash(suffixes: Sequence[str]) -> bool:
    """Return whether files of one name collide. Only extensions that are known, and differ, keep them apart."""
    return len(suffixes) > 1 and ("" in suffixes or len(set(suffixes)) < len(suffixes))


def keep_source_suffix(destination: Destination, file_format: str | None, source: Path | None) -> Destination:
    """Return the destination, spelling its extension as the source does (IMG_1.JPG) if both are the same file."""
    if not source or (source.parent, source.stem) != (destination.folder, destination.stem):
        return destination
    if destination.suffix:
        is_itself = destination.suffix.lower() == source.suffix.lower()
    else:
        is_itself = file_format is not None and _FORMATS.get(source.suffix.lower()) == file_format
    return replace(destination, suffix=source.suffix) if is_itself else destination


def check_folders(destinations: Sequence[Destination]) -> None:
    for folder in {destination.folder for destination in destinations}:
        disk.check_writable(folder, msg("outputs.out", path=quoted(folder)))


def check_free(destination: Destination, encoding: Encoding) -> None:
    """Refuse a destination that cannot be written, so that the failure comes before the image is paid for."""
    path = destination.path(encoding.format)
    data = atlas_data_beside(path)
    if encoding.combine == "atlas" and os.path.lexists(data) and not is_atlas_data(data):
        raise Refusal("outputs.not_an_atlas", path=data)
    if destination.overwrite and os.path.lexists(path) and not may_be_replaced(path):
        raise Refusal("outputs.not_an_image", path=path)
    if destination.exact and not destination.overwrite and os.path.lexists(path):
        raise Refusal("outputs.exists", path=path)


def index_of(position: int, total: int) -> str:
    return f"{position + 1:0{max(2, len(str(total)))}}"


def parse_out(text: str, file_format: str | None, overwrite: bool, access: Access) -> Out:
    path, pattern = access.for_writing(text), local_path(text, shares=True)
    is_folder = text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path)  # noqa: PTH112 (it never raises)
    _refuse_placeholders(text, path, is_folder)
    out = Out(
        pattern=pattern,
        path=path,
        access=access,
        is_folder=is_folder,
        overwrite=overwrite,
        exact="{subject}" not in text or "{index}" in text,
        note=msg("outputs.no_project", base=access.base) if access.homeless and not pattern.is_absolute() else None,
    )
    disk.check_writable(path if is_folder else path.parent, msg("outputs.out", path=quoted(path)))
    if is_folder:
        return out
    if not (named := out.format):
        raise Refusal("outputs.extension", text=quoted(text))
    if file_format and file_format != named:
        raise Refusal("outputs.contradiction", file_format=file_format, text=quoted(text))
    return out


def _refuse_placeholders(text: str, path: Path, is_folder: bool) -> None:
    """Refuse a path with an unexpanded @mention, variable or unknown slot, which would become a junk name."""
    for part in itertools.takewhile(lambda part: not os.path.lexists(part), (path, *path.parents)):
        is_file = part == path and not is_folder
        if not is_file and part.name.startswith(("@", "$", "%", '"', "'")):
            raise Refusal("outputs.leftover", text=quoted(text), name=quoted(part.name))
        if slot := re.search(r"\{[^{}]*\}", _SLOT.sub("", part.name)):
            raise Refusal("outputs.slot", text=quoted(text), slot=quoted(slot[0]))
