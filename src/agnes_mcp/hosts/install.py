"""Adding the server to a host's configuration, and taking it out."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from agnes_mcp.config.home import dsh_home, variable
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files import atomic
from agnes_mcp.files.reading import read_text
from agnes_mcp.hosts import launch
from agnes_mcp.hosts.dsh_patch import PatchFile
from agnes_mcp.hosts.tables import JSON, TOML, TableFile, opencode_entry, typed_entry


@dataclass(frozen=True)
class Host:
    path: Path
    file: TableFile | PatchFile

    def snippet(self) -> str:
        return self.file.with_entry("", launch.find()).strip()


def known() -> dict[str, Host]:
    home, project, usual = Path.home(), Path.cwd(), TableFile(JSON, "mcpServers")
    claude = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    # Claude Desktop from the Microsoft Store reads a private copy of %APPDATA%.
    claude = next(home.glob("AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude"), claude)
    opencode = next(filter(Path.exists, [project / "opencode.jsonc"]), project / "opencode.json")
    return {
        "dsh": Host(dsh_home() / "cordis.patch.yml", PatchFile()),
        "claude-desktop": Host(claude / "claude_desktop_config.json", usual),
        "claude-code": Host(project / ".mcp.json", TableFile(JSON, "mcpServers", typed_entry)),
        "cursor": Host(home / ".cursor/mcp.json", usual),
        "vscode": Host(project / ".vscode/mcp.json", TableFile(JSON, "servers", typed_entry)),
        "codex": Host(Path(variable("CODEX_HOME") or home / ".codex") / "config.toml", TableFile(TOML, "mcp_servers")),
        "gemini": Host(home / ".gemini/settings.json", usual),
        "opencode": Host(opencode, TableFile(JSON, "mcp", opencode_entry)),
    }


@dataclass(frozen=True)
class Outcome:
    changed: bool
    backup: Path | None = None


def apply(host: Host, *, remove: bool) -> Outcome:
    original = read_text(host.path) or ""
    text = original.replace("\r\n", "\n")
    try:
        changed = host.file.without_entry(text) if remove else host.file.with_entry(text, launch.find())
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
        raise Refusal(f"{host.path} was left alone, because it cannot be changed safely ({cause}).") from None
    if changed == text:
        return Outcome(changed=False)
    backup = _back_up(host.path) if host.path.exists() else None
    atomic.write(host.path, (changed.replace("\n", "\r\n") if "\r\n" in original else changed).encode())
    return Outcome(True, backup)


def _back_up(path: Path) -> Path:
    try:
        # Readable by its owner only, since other servers' entries may hold keys.
        with atomic.staging(path.read_bytes(), path.parent, mode=0o600) as staged:
            return atomic.publish(staged, f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
    except OSError as error:
        raise Refusal(f"{path} was left alone, because no backup could be made ({reason(error)}).") from None
