"""The one place where a path from a caller is judged."""

import os
import re
import shlex
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.files.paths import as_typed, local_path, readings, real_path
from agnes_mcp.frozen import Frozen

_ATTACHMENT = re.compile(r"sha256:([0-9a-f]{64})", re.IGNORECASE)


class Pasted(Frozen):
    """Where hosts keep the pictures that were pasted into a chat, or drawn by the host. They may only be read."""

    by_hash: Path  # DSH's, as AB/HASH
    others: tuple[Path, ...] = ()


class Access(Frozen):
    """Where relative paths start, and the folders that paths must stay in (None for anywhere)."""

    base: Path
    roots: tuple[Path, ...] | None
    pasted: Pasted | None = None
    homeless: bool = False  # there is no project, so `base` is the output folder
    pinned_by: str | None = None  # the variable that lists the allowed folders, which `agnes-mcp allow` cannot change

    def for_writing(self, text: str) -> Path:
        """Return the real path that `text` names as written, links followed, if the caller may write there."""
        path = self._followed(text)
        if self._is_pasted(path):
            raise Refusal("files.pasted", path=path, base=self.base)
        if not self.allows(path):
            raise self._refusal_for(path)
        return path

    def for_reading(self, text: str) -> Path:
        """Return the real path that `text` means. A path that exists as written is never read another way."""
        if attachment := _ATTACHMENT.fullmatch(text):
            return self._attachment(attachment[1].lower())
        meant = {}
        for reading in readings(text):
            with suppress(Refusal):
                meant[reading] = self._followed(reading)
        if text in meant and os.path.lexists(meant[text]):
            return self._readable(meant[text])

        matches = sorted({match for path in meant.values() for match in _lookalikes(path) if self._may_read(match)})
        if len(matches) > 1:
            first, second = (ascii(str(path)) for path in matches[:2])  # escaped, since they look alike
            raise Refusal("files.ambiguous", first=first, second=second)
        # With no match, the barest reading gives the most useful refusal, or else the path that is missing.
        return matches[0] if matches else self._readable(next(reversed(meant.values()), None) or self._followed(text))

    def allows(self, path: Path) -> bool:
        return self.roots is None or _is_inside(path, self.roots)

    def _followed(self, text: str) -> Path:
        try:
            return real_path(self.base / local_path(text, shares=self.roots is None))
        except OSError:
            raise Refusal("files.unfollowed", text=quoted(text)) from None

    def _is_pasted(self, path: Path) -> bool:
        return self.pasted is not None and _is_inside(path, (self.pasted.by_hash, *self.pasted.others))

    def _may_read(self, path: Path) -> bool:
        return self.allows(path) or self._is_pasted(path)

    def _readable(self, path: Path) -> Path:
        if not self._may_read(path):
            raise self._refusal_for(path)
        return path

    def _attachment(self, digest: str) -> Path:
        if not self.pasted or not (path := self.pasted.by_hash / digest[:2] / digest).exists():
            raise NotFound("files.no_attachment")
        return self._readable(real_path(path))

    def _refusal_for(self, path: Path) -> Refusal:
        if not (folder := _folder_to_allow(path)):
            return Refusal("files.closed", path=path, base=self.base)
        if self.pinned_by:
            return Refusal(
                "files.closed_by_variable", path=path, base=self.base, folder=folder, variable=self.pinned_by
            )
        return Refusal("files.closed_until_allowed", path=path, base=self.base, folder=_for_a_shell(folder))


def _is_inside(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(path.is_relative_to(real_path(folder)) for folder in folders)


def _lookalikes(path: Path) -> list[Path]:
    """Return the real paths of all that exists under this name, or under one that differs from it only invisibly."""
    start = next((folder for folder in (path, *path.parents) if os.path.lexists(folder)), None)
    found = [start] if start else []
    for name in path.relative_to(start).parts if start else ():
        found = [entry for folder in found for entry in _entries(folder) if as_typed(entry.name) == as_typed(name)]
    return [real_path(entry) for entry in found]


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _folder_to_allow(path: Path) -> Path | None:
    """Return a folder that exists, as `allow` demands, and will hold the next file too: a whole repository, if any."""
    home = Path.home().resolve()
    existing = [folder for folder in (path, *path.parents) if os.path.isdir(folder)]  # noqa: PTH112 (it never raises)
    narrow = [folder for folder in existing if folder != folder.parent and not home.is_relative_to(folder)]
    repository = next((folder for folder in narrow if os.path.lexists(folder / ".git")), None)
    # The home folder or a whole drive is named only for a file that lies right there.
    return repository or next(iter(narrow), None) or (path.parent if path.parent in existing else None)


def _for_a_shell(folder: Path) -> str:
    if sys.platform != "win32" and re.search(r'["$`\\!]', str(folder)):
        return shlex.quote(str(folder))
    return f'"{folder.as_posix() if folder == folder.parent else folder}"'  # "D:\" would escape its own quote


def everyday_folders() -> tuple[Path, ...]:
    """Return the folders where people keep the pictures that they mention to an assistant."""
    found = (platformdirs.user_pictures_path(), platformdirs.user_desktop_path(), platformdirs.user_downloads_path())
    # Linux desktops point an unused folder at the home folder itself, which must not open all of it.
    home = Path.home()
    return (*(folder for folder in found if folder != home), Path(tempfile.gettempdir()))
