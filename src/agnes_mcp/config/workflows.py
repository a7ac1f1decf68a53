"""Reading a provider's folder of workflows, and keeping the keys in them from other users."""

import functools
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.config import seniority
from agnes_mcp.config.home import Home
from agnes_mcp.domain import WorkflowFile
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.providers.comfyui.wire import workflow_file

REPLACED = "replaced"  # the subfolder that takes a workflow's earlier versions
_MOST_FILES = 200


def read(folder: Path, home: Home, provider: str) -> dict[str, WorkflowFile]:
    """Return the workflows by name. One that cannot be used says why, and stops no other."""
    paths = _files_in(folder)
    for path in (*paths, *_files_in(folder / REPLACED)):
        _make_private(path, home)
    files = {path.stem: _read(path) for path in paths}
    group = f"workflows of {provider}"
    seniority.note(home, group, [name for name, file in files.items() if not file.problem])
    ranks = seniority.ranks(home, group, files)
    return {name: replace(file, seniority=ranks[name]) for name, file in files.items()}


def _files_in(folder: Path) -> list[Path]:
    try:
        found = [path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != "."]
        return [path for path in sorted(found, key=lambda path: path.stem)[:_MOST_FILES] if path.is_file()]
    except OSError:
        return []


def _make_private(path: Path, home: Home) -> None:
    """Make a file private. A folder that the user named may be shared, so there do it only if the file has a key."""
    with suppress(OSError):  # it may be another user's
        mode = path.stat().st_mode
        if mode & 0o077 and (path.resolve().is_relative_to(home.config.resolve()) or _read(path).secrets):
            path.chmod(mode & 0o700)


def _read(path: Path) -> WorkflowFile:
    version = None
    with suppress(OSError):  # reading it then gives the reason
        version = path.stat().st_mtime_ns
    try:
        return _read_version(path, version)
    except Refusal as refusal:  # not remembered, since another program may only be holding the file for a moment
        return WorkflowFile(problem=refusal.message)


@functools.lru_cache(maxsize=2 * _MOST_FILES)  # settings are read for every call
def _read_version(path: Path, version: int | None) -> WorkflowFile:
    text = (disk.read_text(path) or "").lstrip("\ufeff")
    try:
        return workflow_file(text)
    except Refusal as refusal:
        return WorkflowFile(problem=refusal.message)
