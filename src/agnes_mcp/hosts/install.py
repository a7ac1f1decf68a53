"""Adding the server to a host's configuration, checking it, and taking it out."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp.config.home import host_homes
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.files.disk import read_text
from agnes_mcp.hosts import launch
from agnes_mcp.hosts.codex import CodexFile
from agnes_mcp.hosts.dsh import package
from agnes_mcp.hosts.dsh.patch import PLAIN, PatchFile
from agnes_mcp.hosts.launch import Launch
from agnes_mcp.hosts.tables import JSON, TableFile, opencode_entry, typed_entry
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.doctor import Check

# These editors start a server outside the project, but fill this in.
_IN_THE_OPEN_FOLDER = ("serve", "--workspace", "${workspaceFolder}")


@dataclass(frozen=True)
class Host:
    path: Path
    file: TableFile | CodexFile | PatchFile
    args: tuple[str, ...] = ()

    @property
    def uses_plugin(self) -> bool:
        return self.file == PatchFile(package.NAME)

    def plain(self) -> "Host":
        """As an ordinary MCP server, with nothing installed beside the entry."""
        return replace(self, file=PatchFile(PLAIN)) if self.uses_plugin else self

    def launch(self) -> Launch:
        found = launch.find()
        return replace(found, args=[*found.args, *self.args])

    def snippet(self) -> str:
        """For pasting by hand, so it never names the plugin: DSH would not start without the plugin's files."""
        return self.plain().file.with_entry("", self.launch()).strip()


def known() -> dict[str, Host]:
    homes, project, usual = host_homes(), Path.cwd(), TableFile(JSON, "mcpServers")
    opencode = next(filter(Path.exists, [project / "opencode.jsonc"]), project / "opencode.json")
    return {
        "dsh": Host(homes["dsh"] / "cordis.patch.yml", PatchFile(package.NAME)),
        "claude-desktop": Host(homes["claude-desktop"] / "claude_desktop_config.json", usual),
        "claude-code": Host(project / ".mcp.json", TableFile(JSON, "mcpServers", typed_entry)),
        "cursor": Host(homes["cursor"] / "mcp.json", usual, _IN_THE_OPEN_FOLDER),
        "vscode": Host(project / ".vscode/mcp.json", TableFile(JSON, "servers", typed_entry), _IN_THE_OPEN_FOLDER),
        "codex": Host(homes["codex"] / "config.toml", CodexFile()),
        "gemini": Host(homes["gemini"] / "settings.json", usual),
        "opencode": Host(opencode, TableFile(JSON, "mcp", opencode_entry)),
    }


class UnsafeToChange(Refusal):
    """A host's file that only a person can change."""


@dataclass(frozen=True)
class Applied:
    entry_changed: bool
    plugin_changed: bool
    backup: Path | None


def apply(host: Host, tools: package.Tools, *, remove: bool) -> Applied:
    original = read_text(host.path) or ""
    text = original.replace("\r\n", "\n")
    try:
        changed = host.file.without_entry(text) if remove else host.file.with_entry(text, host.launch())
    except (ValueError, RecursionError) as error:
        cause = _cause(error)
        raise UnsafeToChange("hosts.unsafe", path=host.path, cause=cause) from None

    # DSH does not start while a row names a package that is missing. So the plugin comes first, and goes last.
    wants_plugin = host.uses_plugin and not remove
    plugin_changed, backup = wants_plugin and package.install(tools), None
    if changed != text:
        backup = _back_up(host.path) if host.path.exists() else None
        disk.write(host.path, (changed.replace("\n", "\r\n") if "\r\n" in original else changed).encode())
    if isinstance(host.file, PatchFile) and not wants_plugin and package.NAME not in changed:
        plugin_changed = package.remove()
    return Applied(changed != text, plugin_changed, backup)


def _cause(error: Exception) -> Message:
    if isinstance(error, json.JSONDecodeError):
        return msg("hosts.not_json", why=error.msg)
    return reason(error)


def _back_up(path: Path) -> Path:
    try:
        # Readable by its owner only, since other servers' entries may hold keys.
        with disk.staging(path.read_bytes(), path.parent, mode=0o600) as staged:
            return disk.publish(staged, f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
    except OSError as error:
        raise Refusal("hosts.no_backup", path=path, reason=reason(error)) from None


def examine(tools: package.Tools) -> list[Check]:
    """One check for each host that has an entry."""
    checks = []
    for name, host in known().items():
        try:
            text = (read_text(host.path) or "").replace("\r\n", "\n")
            if "agnes" in text and (command := host.file.command_in(text)):
                checks.append(_judged(name, host, text, command, tools))
        except (ValueError, RecursionError) as error:
            cause = _cause(error)
            checks.append(Check(name, False, msg("hosts.unreadable", path=host.path, cause=cause)))
        except Refusal as refusal:
            checks.append(Check(name, False, refusal.message))
    return checks


def _judged(name: str, host: Host, text: str, command: list[str], tools: package.Tools) -> Check:
    plain_row = host.uses_plugin and PatchFile.package_in(text) != package.NAME
    fix = msg("hosts.run", name=name)
    if not launch.starts_this_installation(command):
        other = msg("hosts.other") if launch.program(command[0]) else msg("hosts.absent")
        return Check(name, False, msg("hosts.points_away", path=host.path, other=other, command=command[0], fix=fix))
    here = msg("hosts.points_here", path=host.path)
    if plain_row:
        return Check(name, True, msg("hosts.plain", here=here))
    if host.uses_plugin and not package.is_current(tools):
        state = msg("hosts.old_plugin") if package.is_present() else msg("hosts.no_plugin")
        return Check(name, False, msg("hosts.bad_plugin", here=here, folder=package.folder(), state=state, fix=fix))
    if host.args and "--workspace" not in command:
        return Check(name, True, msg("hosts.no_workspace", here=here, fix=fix))
    return Check(name, True, here)
