"""Host files that keep their servers in a table: JSON for most, TOML for Codex.

Every change is read back and compared with what was meant. Where they differ, ValueError leaves the file alone.
"""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit

from agnes_mcp.frozen import Frozen
from agnes_mcp.hosts import jsonc
from agnes_mcp.hosts.launch import Launch
from agnes_mcp.messages import msg

NAME = "agnes"
_OF_A_REMOTE_SERVER = ("url", "httpUrl", "serverUrl", "headers", "http_headers", "bearer_token_env_var")


def command_entry(launch: Launch) -> dict[str, Any]:
    return {"command": launch.command, "args": launch.args} | ({"env": launch.env} if launch.env else {})


def typed_entry(launch: Launch) -> dict[str, Any]:
    return {"type": "stdio", **command_entry(launch)}


def opencode_entry(launch: Launch) -> dict[str, Any]:
    return {"type": "local", "command": [launch.command, *launch.args]} | (
        {"environment": launch.env} if launch.env else {}
    )


class Syntax(Frozen):
    loads: Callable[[str], Any]
    put: Callable[[str, str, str, Any], str]
    remove: Callable[[str, str, str], str]


# tomlkit counts the comments under a table as its own, though they usually introduce the next one. So whole tables
# are added and removed as text.


def _toml_put(text: str, section: str, name: str, entry: Mapping[str, Any]) -> str:
    document: Any = tomlkit.parse(text)
    if name not in document.get(section, {}):
        gap = "\n" * (bool(text) + (bool(text) and not text.endswith("\n")))
        return text + gap + tomlkit.dumps({section: {name: entry}})
    ours = document[section][name]
    for key in {*ours, *entry}:  # key by key, which keeps the comments between them
        if key not in entry:
            del ours[key]
        elif ours.get(key) != entry[key]:
            ours[key] = entry[key]
    return tomlkit.dumps(document)


def _toml_remove(text: str, section: str, name: str) -> str:
    heading = rf"""^\n?[ \t]*\[{section}\.["']?{name}["']?[].].*\n?"""
    setting = r"(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s#[].*\n?"  # with the blank lines and comments above it
    return re.sub(f"{heading}(?:{setting})*", "", text, flags=re.MULTILINE)


JSON = Syntax(jsonc.loads, jsonc.put, jsonc.remove)
TOML = Syntax(tomllib.loads, _toml_put, _toml_remove)


class TableFile(Frozen):
    syntax: Syntax
    section: str
    entry: Callable[[Launch], dict[str, Any]] = command_entry

    def with_entry(self, text: str, launch: Launch) -> str:
        document, servers = self._read(text)
        old = servers.get(NAME) if isinstance(servers.get(NAME), dict) else {}
        # What the user added to the entry, such as a timeout or a variable, stays.
        entry = {key: value for key, value in (old or {}).items() if key not in _OF_A_REMOTE_SERVER}
        entry |= {"type": "stdio"} if "type" in entry else {}
        for key, value in self.entry(launch).items():
            if isinstance(value, dict) and isinstance(entry.get(key), dict):
                value = entry[key] | value
            elif key == "env_vars" and isinstance(entry.get(key), list):
                value = [*entry[key], *(name for name in value if name not in entry[key])]
            entry[key] = value
        if entry == old:
            return text
        return self._checked(self.syntax.put(text, self.section, NAME, entry), document, {**servers, NAME: entry})

    def without_entry(self, text: str) -> str:
        document, servers = self._read(text)
        if NAME not in servers:
            return text
        others = {name: entry for name, entry in servers.items() if name != NAME}
        return self._checked(self.syntax.remove(text, self.section, NAME), document, others)

    def command_in(self, text: str) -> list[str] | None:
        """Return the program and arguments of our entry, or None if there is none or it is a remote server's."""
        entry = self._read(text)[1].get(NAME)
        if not isinstance(entry, dict) or not (command := entry.get("command")):
            return None
        args = entry["args"] if isinstance(entry.get("args"), list) else []
        return [str(word) for word in (command if isinstance(command, list) else [command, *args])]

    def _read(self, text: str) -> tuple[dict[str, Any], dict[str, Any]]:
        document = self.syntax.loads(text)
        if not isinstance(document, dict) or not isinstance(document.get(self.section, {}), dict):
            raise ValueError(msg("hosts.no_table", section=self.section))
        return document, document.get(self.section, {})

    def _checked(self, text: str, before: dict[str, Any], servers: dict[str, Any]) -> str:
        if {self.section: {}} | self.syntax.loads(text) != before | {self.section: servers}:
            raise ValueError(msg("hosts.unusual"))
        return text
