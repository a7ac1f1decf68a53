"""Which folder is a call's project: where its relative paths start, and where its files belong."""

import os
from pathlib import Path

from agnes_mcp.config.home import host_homes
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import local_path
from agnes_mcp.frozen import Frozen

_SYSTEM_FOLDERS = ("/usr", "/usr/local", "/var", "/opt", "/private", "/Volumes", "/mnt")
_SYSTEM_TREES = (
    *("/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys", "/boot", "/usr/bin", "/usr/sbin", "/usr/lib"),
    *("/usr/share", "/usr/local/bin", "/System", "/Library", "/Applications"),
)
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA")
_EDITOR_FOLDERS = ("AppData/Local/Programs", "AppData/Local/AnthropicClaude")  # Windows starts a host in its own


class Hints(Frozen, kw_only=True):
    """What a host says about the project, as paths or file: URIs. A model has no say in any of it."""

    request: str | None = None  # `_meta["agnes/workspace"]`
    option: str | None = None  # `serve --workspace`
    roots: tuple[str, ...] = ()


class Project(Frozen):
    folder: Path | None
    roots: tuple[Path, ...] = ()  # all that the host has open, which the tools may use too


def find(hints: Hints, setting: Path | None) -> Project:
    """Choose the project. The setting is the user's own word, so it alone may name any folder, even their home."""
    roots, current = tuple(filter(None, map(_as_project, hints.roots))), _as_project(".")
    around_us = [root for root in roots if current and current.is_relative_to(root)]
    innermost = max(around_us, key=lambda root: len(root.parts), default=None)
    candidates = (_as_project(hints.request), _as_project(hints.option), setting, innermost, *roots, current)
    return Project(next(filter(None, candidates), None), roots)


def _as_project(text: str | None) -> Path | None:
    """Return the folder, or None for what hosts give without a project, such as their own or an unfilled `${…}`."""
    if not text:
        return None
    try:
        folder = local_path(text, shares=True).resolve()
        return folder if folder.is_dir() and not _is_system(folder) and not _is_host_folder(folder) else None
    except (Refusal, OSError, RuntimeError):
        return None


def _is_system(folder: Path) -> bool:
    trees = [*_SYSTEM_TREES, *filter(None, map(os.environ.get, _WINDOWS_TREES))]
    return (
        folder == folder.parent
        or Path.home().resolve().is_relative_to(folder)
        or folder.as_posix() in _SYSTEM_FOLDERS
        # macOS keeps /etc under /private.
        or any(folder.is_relative_to(tree) or folder.is_relative_to(f"/private{tree}") for tree in trees)
    )


def _is_host_folder(folder: Path) -> bool:
    homes = [*host_homes().values(), *(Path.home() / name for name in _EDITOR_FOLDERS)]
    # Codex, Cursor and Claude Code check the user's own projects out under their folders.
    return any(
        folder.is_relative_to(home) and "worktrees" not in folder.relative_to(home).parts
        for home in map(Path.resolve, homes)
    )
