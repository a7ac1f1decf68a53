"""Adding the server and its skill to a host, and taking them out."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp.config.home import host_homes, variable
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.files.disk import read_text
from agnes_mcp.hosts import launch
from agnes_mcp.hosts.codex import CodexFile
from agnes_mcp.hosts.dsh import package
from agnes_mcp.hosts.dsh.patch import PLAIN, PatchFile
from agnes_mcp.hosts.launch import Launch
from agnes_mcp.hosts.skill import SkillCopy, State
from agnes_mcp.hosts.tables import JSON, TableFile, opencode_entry, typed_entry
from agnes_mcp.messages import Message, msg

# These editors start a server outside the project, but fill this in.
_IN_THE_OPEN_FOLDER = ("serve", "--workspace", "${workspaceFolder}")


@dataclass(frozen=True)
class Host:
    name: str
    path: Path
    file: TableFile | CodexFile | PatchFile
    skills: Path | None  # the folder in which it looks for skills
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

    def text(self) -> str:
        return (read_text(self.path) or "").replace("\r\n", "\n")

    def command(self) -> list[str] | None:
        """That of its entry, if it has one. Raises ValueError for a file that cannot be understood."""
        text = self.text()
        return self.file.command_in(text) if "agnes" in text else None

    def snippet(self) -> str:
        """For pasting by hand, so it never names the plugin: DSH would not start without the plugin's files."""
        return self.plain().file.with_entry("", self.launch()).strip()


def known() -> dict[str, Host]:
    homes, project = host_homes(), Path.cwd()
    usual, typed = TableFile(JSON, "mcpServers"), TableFile(JSON, "mcpServers", typed_entry)
    opencode = next(filter(Path.exists, [project / "opencode.jsonc"]), project / "opencode.json")
    skills = Path.home() / ".agents/skills"
    dsh_skills = Path(variable("DSH_AGENTS_HOME") or skills.parent).expanduser() / "skills"
    hosts = (
        Host("dsh", homes["dsh"] / "cordis.patch.yml", PatchFile(package.NAME), dsh_skills),
        Host("claude-desktop", homes["claude-desktop"] / "claude_desktop_config.json", usual, None),
        Host("claude-code", project / ".mcp.json", typed, homes["claude-code"] / "skills"),
        Host("cursor", homes["cursor"] / "mcp.json", usual, skills, _IN_THE_OPEN_FOLDER),
        Host("vscode", project / ".vscode/mcp.json", replace(typed, section="servers"), skills, _IN_THE_OPEN_FOLDER),
        Host("codex", homes["codex"] / "config.toml", CodexFile(), skills),
        Host("gemini", homes["gemini"] / "settings.json", usual, skills),
        Host("opencode", opencode, TableFile(JSON, "mcp", opencode_entry), skills),
    )
    return {host.name: host for host in hosts}


class UnsafeToChange(Refusal):
    """A host's file that only a person can change."""


@dataclass(frozen=True)
class Applied:
    entry_changed: bool
    plugin_changed: bool
    backup: Path | None


def apply(host: Host, *, remove: bool) -> Applied:
    original = read_text(host.path) or ""
    text = original.replace("\r\n", "\n")
    try:
        changed = host.file.without_entry(text) if remove else host.file.with_entry(text, host.launch())
    except (ValueError, RecursionError) as error:
        raise UnsafeToChange("hosts.unsafe", path=host.path, cause=cause_of(error)) from None

    # DSH does not start while a row names a package that is missing. So the plugin comes first, and goes last.
    wants_plugin = host.uses_plugin and not remove
    plugin_changed, backup = wants_plugin and package.install(), None
    if changed != text:
        backup = _back_up(host.path) if host.path.exists() else None
        disk.write(host.path, (changed.replace("\n", "\r\n") if "\r\n" in original else changed).encode())
    if isinstance(host.file, PatchFile) and not wants_plugin and package.NAME not in changed:
        plugin_changed = package.remove()
    return Applied(changed != text, plugin_changed, backup)


def remove_skill(skill: SkillCopy) -> State | None:
    """The state that it was found in; or None if it stays, because a host still uses it."""
    hosts = known()
    beside = [host for host in hosts.values() if host.skills and host.skills.resolve() == skill.folder.parent.resolve()]
    elsewhere = [replace(hosts[name], path=path) for name, path in skill.entries() if name in hosts]
    if any(_may_have_entry(host) for host in (*beside, *elsewhere)):
        return None
    return skill.remove()


def _may_have_entry(host: Host) -> bool:
    try:
        return host.command() is not None
    except (ValueError, RecursionError, Refusal):
        return True


def cause_of(error: Exception) -> Message:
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
