"""Where the product keeps its own files, and where the hosts keep theirs."""

import hashlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Self

import platformdirs


class Home:
    def __init__(self, config: Path, data: Path) -> None:
        self.config = config
        self.settings = config / "config.toml"
        self.keys = config / "keys.json"
        self.presets = config / "presets.json"
        self.config_lock = config / "config.lock"

        self.data = data
        self.database = data / "history.db"
        self.log = data / "runner.log"
        self.learned = data / "learned.json"
        self.seniority = data / "seniority.json"
        self.references = data / "references"
        self.previews = data / "previews"
        self.runners = data / "runners"
        # Holds what the console was sent, and a downloaded or pasted picture until its export has read it.
        self.uploads = data / "uploads"
        self.spare_output = data / "images"  # takes an image when the output folder cannot
        self.unreadable = data / "unreadable"  # takes bytes that were paid for but gave no picture

    @classmethod
    def find(cls) -> Self:
        if chosen := variable("AGNES_MCP_HOME"):
            folder = Path(chosen).expanduser().absolute()
            return cls(folder, folder)
        if is_windows():
            folder = earlier_folders()[0] if awaits_its_move() else windows_folder()
            return cls(folder, folder)
        folders = platformdirs.PlatformDirs("agnes-mcp", appauthor=False)
        return cls(folders.user_config_path, folders.user_data_path)

    @property
    def temp_folder(self) -> Path:
        """Return the folder that takes what has been paid for when no other will, until another does again."""
        return Path(tempfile.gettempdir()) / f"agnes-mcp-{hashlib.sha256(os.fsencode(self.data)).hexdigest()[:12]}"

    def preview(self, asset_id: str) -> Path:
        return self.previews / f"{asset_id}.jpg"

    def marker_of(self, generation_id: str) -> Path:
        """Return the file that holds an original's digest, from before it is named until the history has its name."""
        return self.runners / f"{generation_id}.original"

    def padded_for(self, generation_id: str) -> Path:
        """Return the folder that holds the picture to edit, padded to the model's shape, while it is being sent."""
        return self.data / "padded" / generation_id

    def turn_of_a_list(self, digest: str) -> Path:
        return self.data / "lists" / f"{digest}.lock"

    def lock_of(self, process: str) -> Path:
        """Return the lock file that a runner or server holds for as long as it lives."""
        return self.runners / f"{process}.lock"


def is_windows() -> bool:
    return sys.platform == "win32"


def windows_folder() -> Path:
    """Return our folder on Windows. It avoids AppData, where Claude Desktop's servers get private copies of files."""
    return Path.home() / ".agnes-mcp"


def earlier_folders() -> list[Path]:
    """Return release 0.1.0's folders on Windows: the one that all share, then Claude Desktop's private ones."""
    shared = platformdirs.user_data_path("agnes-mcp", appauthor=False)
    return [shared, *sorted(shared.parent.glob("Packages/Claude_*/LocalCache/Local/agnes-mcp"))]


def awaits_its_move() -> bool:
    if not is_windows() or variable("AGNES_MCP_HOME") or windows_folder().exists():
        return False
    return any(folder.is_dir() for folder in earlier_folders())


def dsh_home() -> Path:
    return Path(variable("DSH_HOME") or "~/.dsh").expanduser()


def host_homes() -> dict[str, Path]:
    home = Path.home()
    claude = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    return {
        "dsh": dsh_home(),
        # Claude Desktop from the Microsoft Store reads a private copy of %APPDATA%.
        "claude-desktop": next(home.glob("AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude"), claude),
        "claude-code": Path(variable("CLAUDE_CONFIG_DIR") or home / ".claude").expanduser(),
        "cursor": home / ".cursor",
        "vscode": home / ".vscode",
        "codex": Path(variable("CODEX_HOME") or home / ".codex").expanduser(),
        "gemini": Path(variable("GEMINI_CLI_HOME") or home).expanduser() / ".gemini",
        "opencode": home / ".config/opencode",
    }


def variable(name: str) -> str | None:
    """Return an environment variable, or None if it is unset, blank, or a `${…}` that a host failed to fill in."""
    value = os.environ.get(name, "").strip()
    return None if not value or (value.startswith("${") and value.endswith("}")) else value
