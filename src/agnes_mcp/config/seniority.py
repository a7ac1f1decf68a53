"""Remembering which providers and workflows were there first, so that adding one changes no default."""

import json
import logging
from collections.abc import Collection

from pydantic import TypeAdapter

from agnes_mcp.config.home import Home
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk

_BY_GROUP = TypeAdapter(dict[str, dict[str, int]], config={"defer_build": True})


def ranks(home: Home, group: str, names: Collection[str]) -> dict[str, int]:
    """Return a rank for each name, lowest for the earliest. Names that were never noted share the last rank."""
    known = _read(home).get(group, {})
    newest = max(known.values(), default=0) + 1
    return {name: known.get(name, newest) for name in names}


def note(home: Home, group: str, names: Collection[str]) -> None:
    """Rank these names ahead of any that come later."""
    groups = _read(home)
    if all(name in groups.get(group, {}) for name in names):
        return
    groups[group] = groups.get(group, {}) | ranks(home, group, names)
    try:
        disk.make_private_folder(home.data)
        disk.write(home.seniority, json.dumps(groups).encode())  # pydantic refuses a file name that is not Unicode
    except Refusal as refusal:  # a full disk must not stop the settings from being read
        logging.warning("%s", refusal.message)


def _read(home: Home) -> dict[str, dict[str, int]]:
    try:
        return _BY_GROUP.validate_python(json.loads(home.seniority.read_bytes()))
    except (OSError, ValueError):
        return {}
