"""Showing a file or a folder in the system's file manager."""

import subprocess
import sys
import threading
from pathlib import Path

from agnes_mcp.errors import Refusal, reason


def show(path: Path) -> None:
    """A file is selected in its folder. It is never itself opened, which could run it."""
    if sys.platform == "win32":
        command = ["explorer", str(path)] if path.is_dir() else ["explorer", "/select,", str(path)]
    elif sys.platform == "darwin":
        command = ["open", "-R", str(path)] if path.suffix else ["open", str(path)]
    else:
        command = ["xdg-open", str(path if path.is_dir() else path.parent)]
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise Refusal("files.no_file_manager", reason=reason(error), path=path) from None
    threading.Thread(target=process.wait, daemon=True).start()
