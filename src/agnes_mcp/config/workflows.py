"""Reading a provider's folder of workflows."""

import functools
from pathlib import Path

from agnes_mcp import providers
from agnes_mcp.domain import WorkflowFile
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk

_MOST_FILES = 200


def read(folder: Path) -> dict[str, WorkflowFile]:
    """By their names. One that cannot be used says why, and stops no other."""
    try:
        found = [path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != "."]
        paths = sorted(found, key=lambda path: path.stem)
        return {path.stem: _read(path, path.stat().st_mtime_ns) for path in paths[:_MOST_FILES] if path.is_file()}
    except OSError:
        return {}


@functools.lru_cache(maxsize=_MOST_FILES)  # settings are read for every call
def _read(path: Path, version: int) -> WorkflowFile:
    try:
        text = (disk.read_text(path) or "").lstrip("\ufeff")
        providers.read_workflow(text)
    except Refusal as refusal:
        return WorkflowFile(problem=refusal.message)
    return WorkflowFile(text)
