"""Codex's `config.toml`, which needs more than a command."""

import re
import tomllib
from typing import Any

from agnes_mcp.hosts.launch import Launch
from agnes_mcp.hosts.tables import TOML, TableFile, command_entry

# Codex hands a server only the variables that its entry names.
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_MODELS = ("HF_ENDPOINT", "HF_HOME")
_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_PICTURES_DIR")
_PASSED_ON = [
    *_PROXIES,
    *map(str.lower, _PROXIES),
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    *_MODELS,
    *_FOLDERS,
]
# It leaves a server that takes over a second to start out of the first turn, and Python often does.
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE} = 5000 # so that agnes is ready for the first turn\n"


def _entry(launch: Launch) -> dict[str, Any]:
    return command_entry(launch) | {"env_vars": _PASSED_ON}


_SERVERS = TableFile(TOML, "mcp_servers", _entry)


class CodexFile:
    def with_entry(self, text: str, launch: Launch) -> str:
        text = _SERVERS.with_entry(text, launch)
        if _GRACE in tomllib.loads(text):
            return text
        start = directive.end() if (directive := re.match(r"#:schema.*\n", text)) else 0  # which must stay first
        return text[:start] + _GRACE_LINE + text[start:]

    def without_entry(self, text: str) -> str:
        return _SERVERS.without_entry(text).replace(_GRACE_LINE, "")

    def command_in(self, text: str) -> list[str] | None:
        return _SERVERS.command_in(text)
