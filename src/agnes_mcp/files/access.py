"""The one place where a path from a caller is read and judged."""

import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs

from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files.names import WINDOWS_DEVICE

_MAX_NAME_BYTES = 240  # file systems stop at 255, and a suffix may be added
_SYSTEM_FOLDERS = ("/usr", "/usr/local", "/var", "/opt", "/private", "/Volumes", "/mnt")
_SYSTEM_TREES = (
    *("/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys", "/boot", "/usr/bin", "/usr/sbin", "/usr/lib"),
    *("/usr/share", "/usr/local/bin", "/System", "/Library", "/Applications"),
)
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA")


@dataclass(frozen=True)
class Access:
    """Where relative paths start, and the folders that paths must stay in (None for anywhere)."""

    base: Path
    roots: tuple[Path, ...] | None

    def resolve(self, text: str) -> Path:
        """The real path that `text` names, links followed, if the caller may use it."""
        spelled = _from_file_uri(text) if text.lower().startswith("file:") else text
        check_spelling(spelled, windows=sys.platform == "win32", shares=self.roots is None)
        try:
            path = Path(os.path.realpath(self.base / Path(spelled.replace("\\", "/")).expanduser()))
        except (OSError, RuntimeError):
            raise Refusal(f"The path {quoted(text)} cannot be followed. Give a plain path.") from None
        if not self.allows(path):
            folder = path.parent if path.suffix else path
            raise Refusal(
                f"{path} is outside the folders that this server may use. Use a path inside {self.base}, "
                f'or ask the user to run: agnes-mcp allow "{folder}"'
            )
        return path

    def allows(self, path: Path) -> bool:
        return self.roots is None or any(path.is_relative_to(os.path.realpath(root)) for root in self.roots)


def check_spelling(text: str, *, windows: bool, shares: bool) -> None:
    """Judge a path before the system sees it: on Windows, merely looking at a share sends the user's credentials."""
    parts = re.split(r"[\\/]", text)
    drive = re.match(r"[A-Za-z]:[\\/]", text)
    if len(text) > 4096 or any(len(part.encode(errors="replace")) > _MAX_NAME_BYTES for part in parts):
        problem = "is too long"
    elif not text.isprintable() and re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        problem = "holds a control character (in JSON, write \\\\ or / between folders)"
    elif re.match(r"[\\/]\?\?[\\/]", text) or (re.match(r"[\\/]{2}", text) and not (shares and windows)):
        problem = "is a network or device path"
    elif any(WINDOWS_DEVICE.fullmatch(part) for part in (parts if windows else parts[-1:])):
        problem = "has a name that Windows keeps for a device"
    elif re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text):
        problem = "is a kind of address that cannot be used here"
    elif windows and re.search(r'[<>:"|?*]', text[2:] if drive else text):
        problem = "holds a character that Windows forbids in names"
    elif drive and not windows:
        problem = "is a Windows path, but this server does not run on Windows"
    else:
        return
    raise Refusal(f"The path {quoted(text)} {problem}. Give an ordinary local path.")


def _from_file_uri(uri: str) -> str:
    try:
        parts = urlsplit(uri)
        if re.fullmatch("[A-Za-z]:", parts.netloc):  # file://C:/… is a common slip for file:///C:/…
            return url2pathname(f"/{parts.netloc}{parts.path}")
        if parts.netloc.lower() in ("", "localhost"):
            return url2pathname(parts.path)
    except (ValueError, OSError):
        pass
    raise Refusal(f"{quoted(uri)} is not a file on this machine. Give an ordinary local path.")


def project_folder() -> Path | None:
    """The working directory, unless the host started us somewhere that is nobody's project."""
    try:
        folder = Path.cwd().resolve()
    except OSError:
        return None
    trees = [*_SYSTEM_TREES, *filter(None, map(os.environ.get, _WINDOWS_TREES))]
    unfit = (
        folder == folder.parent
        or Path.home().resolve().is_relative_to(folder)
        or folder.as_posix() in _SYSTEM_FOLDERS
        # macOS keeps /etc under /private.
        or any(folder.is_relative_to(tree) or folder.is_relative_to(f"/private{tree}") for tree in trees)
    )
    return None if unfit else folder


def everyday_folders() -> tuple[Path, ...]:
    """Where people keep the pictures that they mention to an assistant."""
    found = (platformdirs.user_pictures_path(), platformdirs.user_desktop_path(), platformdirs.user_downloads_path())
    # Linux desktops point an unused folder at the home folder itself, which must not open all of it.
    home = Path.home()
    return (*(folder for folder in found if folder != home), Path(tempfile.gettempdir()))
