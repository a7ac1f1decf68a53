"""The command that a host should run."""

import json
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from agnes_mcp.config.home import variable
from agnes_mcp.errors import Refusal

# Where uvx and `pipx run` build the environments that they later throw away.
_THROWAWAY = ("archive-v0", "environments-v1", "environments-v2", "builds-v0", "/pipx/.cache/", "/.cache/pipx/")
# Hosts strip the environment, and without these the server would look for its settings elsewhere.
_FORWARDED = ("AGNES_MCP_HOME", "DSH_HOME")


@dataclass(frozen=True)
class Launch:
    command: str
    args: list[str]
    env: dict[str, str]


def find() -> Launch:
    """Absolute, since hosts have a PATH of their own, and never with a key."""
    env = {name: str(Path(value).expanduser().absolute()) for name in _FORWARDED if (value := variable(name))}
    if any(mark in Path(sys.prefix).as_posix() for mark in _THROWAWAY):
        return _through_uv(env)
    script = Path(sysconfig.get_path("scripts"), "agnes-mcp.exe" if sys.platform == "win32" else "agnes-mcp")
    if script.is_file():
        return Launch(str(script), [], env)
    return Launch(sys.executable, ["-P", "-m", "agnes_mcp"], env)


def _through_uv(env: dict[str, str]) -> Launch:
    uv = variable("UV") or shutil.which("uv")
    source = json.loads(metadata.distribution("agnes-image-mcp").read_text("direct_url.json") or "{}")
    if not uv or "url" not in source:
        raise Refusal(
            "This copy runs from a temporary environment, which a host would not find tomorrow. Install it first, "
            "with `uv tool install PATH` or `pipx install PATH`, and run this again."
        )
    # Never the bare name: in the public index, agnes-mcp is somebody else's package.
    where = f"git+{source['url']}@{source['vcs_info']['commit_id']}" if "vcs_info" in source else source["url"]
    return Launch(str(Path(uv).absolute()), ["tool", "run", "--from", where, "agnes-mcp"], env)
