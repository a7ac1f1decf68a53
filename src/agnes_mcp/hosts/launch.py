"""The command that a host should run."""

import json
import os
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from agnes_mcp.config.home import variable
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen

# Where uvx and `pipx run` build the environments that they later throw away.
_THROWAWAY = ("archive-v0", "environments-v1", "environments-v2", "builds-v0", "/pipx/.cache/", "/.cache/pipx/")
# Hosts strip the environment, and without these the server would look for its settings elsewhere.
_FORWARDED = ("AGNES_MCP_HOME", "DSH_HOME")


class Launch(Frozen):
    command: str
    args: list[str]
    env: dict[str, str]


def find() -> Launch:
    """Return the command that starts this server. It is absolute, as hosts have their own PATH, and holds no key."""
    env = {name: str(Path(value).expanduser().absolute()) for name in _FORWARDED if (value := variable(name))}
    if any(mark in Path(sys.prefix).as_posix() for mark in _THROWAWAY):
        return _through_uv(env)
    script = Path(sysconfig.get_path("scripts"), "agnes-mcp.exe" if sys.platform == "win32" else "agnes-mcp")
    if script.is_file():
        return Launch(str(script), [], env)
    return Launch(sys.executable, ["-P", "-m", "agnes_mcp"], env)


def program(command: str) -> Path | None:
    """Find a command's program. Its folder's links are followed, but not its own: all venvs link to one Python."""
    found = shutil.which(os.path.expanduser(command))  # noqa: PTH111 (pathlib raises on an unknown ~user)
    return Path(found).parent.resolve() / Path(found).name if found else None


def starts_this_installation(command: list[str]) -> bool:
    ours, theirs = find(), program(command[0])
    if not theirs:
        return False
    if theirs == program(sys.executable):
        return "agnes_mcp" in command
    # pipx and uv put a link to the real script on the PATH.
    same_program = theirs == program(ours.command) or (not ours.args and theirs.samefile(ours.command))
    return same_program and command[1 : len(ours.args) + 1] == ours.args


def _through_uv(env: dict[str, str]) -> Launch:
    uv = variable("UV") or shutil.which("uv")
    source = json.loads(metadata.distribution("agnes-image-mcp").read_text("direct_url.json") or "{}")
    if not uv or "url" not in source:
        raise Refusal("hosts.throwaway")
    # Never the bare name: in the public index, agnes-mcp is somebody else's package.
    where = f"git+{source['url']}@{source['vcs_info']['commit_id']}" if "vcs_info" in source else source["url"]
    return Launch(str(Path(uv).absolute()), ["tool", "run", "--from", where, "agnes-mcp"], env)
