"""The skill's copy in a host's folder of skills. Several hosts share one, and a person may have changed it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.hosts import launch

NAME = "agnes-images"
SOURCE = Path(__file__).with_name(NAME) / "SKILL.md"
State = Literal["absent", "current", "outdated", "edited"]
Entry = tuple[str, Path]  # a host's name, and the file that holds its entry


class _Manifest(BaseModel):
    digest: str = ""  # of what was written
    entries: list[Entry] = []  # some hosts have one in each project, which could not be found again otherwise


class SkillCopy:
    def __init__(self, skills_folder: Path) -> None:
        self.folder = skills_folder / NAME
        self.path = self.folder / SOURCE.name
        self._manifest_path = self.folder / ".installed.json"

    def state(self) -> State:
        found = disk.read_text(self.path)
        if not found:
            return "absent"
        if _digest(found) == _digest(text()):
            return "current"
        return "outdated" if _digest(found) == self._manifest().digest else "edited"

    def entries(self) -> list[Entry]:
        """Return the host entries that the skill was installed for. They may have been taken out since."""
        return self._manifest().entries

    def install(self, entry: Entry) -> State:
        """Install the skill, and return the state that it was found in. An edited copy stays."""
        found, manifest = self.state(), self._manifest()
        if found in ("absent", "outdated"):
            disk.write(self.path, text().encode())
        digest = manifest.digest if found == "edited" else _digest(text())
        if (updated := _Manifest(digest=digest, entries=sorted({*manifest.entries, entry}))) != manifest:
            disk.write(self._manifest_path, updated.model_dump_json(indent=2).encode())
        return found

    def remove(self) -> State:
        """Remove the skill, and return the state that it was found in. An edited copy stays, as do files beside it."""
        found = self.state()
        if found != "edited":
            disk.remove(self.path)
        disk.discard(self._manifest_path)
        with suppress(OSError):
            self.folder.rmdir()
        return found

    def _manifest(self) -> _Manifest:
        try:
            return _Manifest.model_validate_json(disk.read_text(self._manifest_path) or "{}")
        except (ValidationError, Refusal):
            return _Manifest()


def text() -> str:
    """Return the skill's text with the command as it is installed, which in a clone is not on the PATH."""
    ours = launch.find()
    words = [Path(ours.command).as_posix(), *ours.args]
    command = " ".join(f'"{word}"' if re.search(r"[^\w./:@+-]", word) else word for word in words)
    return re.sub(r"agnes-mcp (?=batch|doctor)", lambda _: f"{command} ", SOURCE.read_text("utf-8"))


def _digest(content: str) -> str:
    """Hash a text without its line endings, since an editor or git may change those, and that is no edit."""
    return disk.digest("\n".join(content.strip().splitlines()).encode())
