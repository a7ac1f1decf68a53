"""Showing a file or a folder in the system's file manager."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from agnes_mcp.errors import Refusal, reason
from agnes_mcp.messages import msg

_FAILS_WITHIN_SECONDS = 1  # one that works may run until its window is closed


def command_for(path: Path, platform: str) -> list[str] | str:
    """Return the command that shows a path in the file manager. A file is never opened, since that could run it."""
    if platform == "win32":
        # By its whole path, since Windows would first look in the current folder, which is the user's project. And as
        # one line, since Explorer ends a path at a comma unless it is quoted. No path there can hold a quote.
        explorer = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "explorer.exe")
        return f'"{explorer}" {"" if path.is_dir() else "/select,"}"{path}"'
    if platform == "darwin":  # where a folder with an extension may be a program
        return ["open", str(path)] if path.is_dir() and not path.suffix else ["open", "-R", str(path)]
    return ["xdg-open", str(path if path.is_dir() else path.parent)]


def show(path: Path) -> None:
    try:
        process = subprocess.Popen(
            command_for(path, sys.platform),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        status = process.wait(_FAILS_WITHIN_SECONDS)
    except OSError as error:
        raise Refusal("files.no_file_manager", reason=reason(error), path=path) from None
    except subprocess.TimeoutExpired:
        threading.Thread(target=process.wait, daemon=True).start()
        return
    if status and sys.platform != "win32":  # Explorer gives 1 when it succeeds
        raise Refusal("files.no_file_manager", reason=msg("reason.status", status=status), path=path)
