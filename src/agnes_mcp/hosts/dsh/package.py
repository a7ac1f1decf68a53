"""The plugin's copy in DSH's home. DSH finds a package there by its name, so no package manager is needed."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agnes_mcp.config.home import dsh_home
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk

NAME = "agnes-mcp-dsh"
_SOURCE = Path(__file__).with_name("plugin")
Tools = Sequence[Mapping[str, Any]]


def folder() -> Path:
    return dsh_home() / "node_modules" / NAME


def is_present() -> bool:
    return (folder() / "package.json").is_file()


def is_current(tools: Tools) -> bool:
    return _installed() == _wanted(tools)


def install(tools: Tools) -> bool:
    """Whether anything had to change."""
    installed, wanted = _installed(), _wanted(tools)
    for name, data in wanted.items():
        if installed.get(name) != data:
            disk.write(folder() / name, data)
    for name in installed.keys() - wanted.keys():
        disk.remove(folder() / name)
    return installed != wanted


def remove() -> bool:
    """Whether there was a copy."""
    if not folder().exists():
        return False
    try:
        shutil.rmtree(folder())
    except OSError as error:
        raise Refusal("hosts.undeleted", folder=folder(), reason=reason(error)) from None
    return True


def _wanted(tools: Tools) -> dict[str, bytes]:
    """With the list of tools, the plugin can offer them at once, and explain itself if the server does not start."""
    files = {path.name: path.read_bytes() for path in sorted(_SOURCE.glob("*.js*"))}
    return files | {"tools.json": json.dumps(tools).encode()}


def _installed() -> dict[str, bytes]:
    try:
        return {path.name: path.read_bytes() for path in folder().glob("*.js*")}
    except OSError as error:
        raise Refusal("files.unreadable", path=folder(), reason=reason(error)) from None
