"""The plugin's copy in DSH's home. DSH finds a package there by its name, so no package manager is needed."""

import json
import re
import shutil
from pathlib import Path

from agnes_mcp.config.home import dsh_home
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg

NAME = "agnes-mcp-dsh"
SOURCE = Path(__file__).with_name("plugin")
_SUFFIXES = (".js", ".json", ".svg", ".yml")


def folder() -> Path:
    return dsh_home() / "node_modules" / NAME


def added_to_profiles() -> dict[str, Path]:
    """Return the copies that `dsh plugin add` has made, by profile. DSH prefers one of those to ours."""
    copies = {}
    for copy in sorted(dsh_home().glob(f"profiles/*/node_modules/{NAME}")):
        profile = copy.parents[1]
        if f'"{NAME}"' in (disk.read_text(profile / "package.json") or ""):  # pnpm leaves a removed one's link behind
            copies[profile.name] = copy
    return copies


def difference(copy: Path) -> Message | None:
    """Return how a copy of the plugin differs from this installation's, or None if it does not."""
    found, wanted = _files_in(copy), _files_in(SOURCE)
    if found == wanted:
        return None
    if "package.json" not in found:
        return msg("hosts.no_plugin")
    theirs, ours = _version_in(found), _version_in(wanted)
    if not theirs or theirs == ours:
        return msg("hosts.changed_plugin")
    if _numbers(theirs) < _numbers(ours):
        return msg("hosts.older_plugin", theirs=theirs, ours=ours)
    return msg("hosts.newer_plugin", theirs=theirs, ours=ours)


def install() -> bool:
    """Copy the plugin into DSH's home, and return whether anything had to change."""
    installed, wanted = _files_in(folder()), _files_in(SOURCE)
    for name, data in wanted.items():
        if installed.get(name) != data:
            disk.write(folder() / name, data)
    for name in installed.keys() - wanted.keys():
        disk.remove(folder() / name)
    return installed != wanted


def remove() -> bool:
    """Remove the plugin from DSH's home, and return whether it was there."""
    if not folder().exists():
        return False
    try:
        shutil.rmtree(folder())
    except OSError as error:
        raise Refusal("hosts.undeleted", folder=folder(), reason=reason(error)) from None
    return True


def _files_in(copy: Path) -> dict[str, bytes]:
    try:
        paths = sorted(path for path in copy.rglob("*") if path.suffix in _SUFFIXES)
        return {path.relative_to(copy).as_posix(): path.read_bytes() for path in paths}
    except OSError as error:
        raise Refusal("files.unreadable", path=copy, reason=reason(error)) from None


def _version_in(files: dict[str, bytes]) -> str:
    """Return the plugin's version, or an empty text if its manifest is damaged."""
    try:
        return str(json.loads(files["package.json"])["version"])
    except (ValueError, KeyError, TypeError):
        return ""


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
