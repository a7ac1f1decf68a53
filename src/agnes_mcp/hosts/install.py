"""Adding the server and its skill to a host, and taking them out."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agnes_mcp.config.home import host_homes, variable
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.files.disk import read_text
from agnes_mcp.frozen import Frozen
from agnes_mcp.hosts import launch
from agnes_mcp.hosts.codex import CodexFile
from agnes_mcp.hosts.dsh import package
from agnes_mcp.hosts.dsh.patch import PLAIN, PatchFile
from agnes_mcp.hosts.launch import Launch
from agnes_mcp.hosts.skill import SkillCopy
from agnes_mcp.hosts.tables import JSON, TableFile, opencode_entry, typed_entry
from agnes_mcp.messages import Message, msg

# These editors start a server outside the project, but fill this in.
_IN_THE_OPEN_FOLDER = ("serve", "--workspace", "${workspaceFolder}")


class Host(Frozen):
    name: str
    path: Path
    file: TableFile | CodexFile | PatchFile
    skills: Path | None  # the folder in which it looks for skills
    args: tuple[str, ...] = ()

    @property
    def uses_plugin(self) -> bool:
        return self.file == PatchFile(package.NAME)

    def plain(self) -> "Host":
        """Return the host set up for an ordinary MCP server, without DSH's plugin."""
        return replace(self, file=PatchFile(PLAIN)) if self.uses_plugin else self

    def launch(self) -> Launch:
        found = launch.find()
        return replace(found, args=[*found.args, *self.args])

    def text(self) -> str:
        return (read_text(self.path) or "").replace("\r\n", "\n")

    def command(self) -> list[str] | None:
        """Return the command of our entry, if any. Raise ValueError for a file that cannot be understood."""
        text = self.text()
        return self.file.command_in(text) if "agnes" in text else None

    def snippet(self) -> str:
        """Return the entry to paste by hand. It never names the plugin, without whose files DSH would not start."""
        return self.plain().file.with_entry("", self.launch()).strip()


def known() -> dict[str, Host]:
    homes, project = host_homes(), Path.cwd()
    usual, typed = TableFile(JSON, "mcpServers"), TableFile(JSON, "mcpServers", typed_entry)
    opencode = project / ("opencode.jsonc" if (project / "opencode.jsonc").exists() else "opencode.json")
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


def apply(host: Host, tell: Callable[[Message], None], *, remove: bool) -> None:
    """Add the entry, the plugin and the skill, or take them out. `tell` hears of each change, and what to do next."""
    had_plugin = package.folder().exists()
    has_changed = _change_entry(host, tell, remove)
    try:
        has_changed |= _change_skill(host, tell, remove)
    except Refusal as refusal:
        raise Refusal("cli.skill_failed", problem=refusal.message) from None
    if host.name == "dsh" and (remove or not host.uses_plugin):
        for profile in package.added_to_profiles():
            tell(msg("cli.added_plugin_stays", profile=profile))

    if had_plugin and not package.folder().exists():
        tell(msg("cli.restart_now"))
    elif has_changed:
        tell(msg("cli.restart", name=host.name))
    else:
        tell(msg("cli.no_entry", path=host.path) if remove else msg("cli.has_entry", path=host.path))


def _change_entry(host: Host, tell: Callable[[Message], None], remove: bool) -> bool:
    """Return whether the entry had to change, or the plugin to be copied."""
    original = read_text(host.path) or ""
    text = original.replace("\r\n", "\n")
    try:
        changed = host.file.without_entry(text) if remove else host.file.with_entry(text, host.launch())
    except (ValueError, RecursionError) as error:
        raise UnsafeToChange("hosts.unsafe", path=host.path, cause=cause_of(error)) from None

    # DSH does not start while a row names a package that is missing. So the plugin comes first, and goes last.
    wants_plugin = host.uses_plugin and not remove
    if has_copied := wants_plugin and package.install():
        tell(msg("cli.plugin_installed", folder=package.folder()))
    if changed != text:
        backup = _back_up(host.path) if host.path.exists() else None
        disk.write(host.path, (changed.replace("\n", "\r\n") if "\r\n" in original else changed).encode())
        tell(msg("cli.entry_removed", path=host.path) if remove else msg("cli.entry_added", path=host.path))
        if backup:
            tell(msg("cli.backup", path=backup))
    if host.name == "dsh" and not wants_plugin and package.NAME not in changed and package.remove():
        tell(msg("cli.removed_folder", folder=package.folder()))
    return has_copied or changed != text


def _change_skill(host: Host, tell: Callable[[Message], None], remove: bool) -> bool:
    """Return whether the skill had to change."""
    skill = host.skills and SkillCopy(host.skills)
    if not skill or (remove and _is_in_use(skill)):
        return False
    found = skill.remove() if remove else skill.install((host.name, host.path))
    if found == "edited":
        tell(msg("cli.skill_edited", path=skill.path))
    if found in ("edited", "absent" if remove else "current"):
        return False
    tell(msg("cli.removed_folder", folder=skill.folder) if remove else msg("cli.skill_installed", folder=skill.folder))
    return True


def _is_in_use(skill: SkillCopy) -> bool:
    hosts = known()
    beside = [host for host in hosts.values() if host.skills and host.skills.resolve() == skill.folder.parent.resolve()]
    elsewhere = [replace(hosts[name], path=path) for name, path in skill.entries() if name in hosts]
    return any(_may_have_entry(host) for host in (*beside, *elsewhere))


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
