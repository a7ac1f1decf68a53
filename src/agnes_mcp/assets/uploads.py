"""Pictures that a page has sent, kept for a day under a short name, so that its forms need not hold their bytes."""

import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from agnes_mcp.domain import SourceFile
from agnes_mcp.errors import NotFound
from agnes_mcp.files import disk
from agnes_mcp.files.paths import portable

NAME = re.compile(r"upload_[0-9a-f]{12}")
_KEPT_SECONDS = 86_400
_LONGEST_STEM = 50


def keep(folder: Path, file_name: str, data: bytes, file_format: str) -> str:
    """Store an upload and return its short name, which is the same whenever the same file is sent."""
    stem = portable(Path(file_name).stem[:_LONGEST_STEM] or "image")
    name = f"upload_{disk.digest(stem.encode() + data)[:12]}"
    disk.make_private_folder(folder.parent)
    path = folder / f"{name}-{stem}.{file_format}"
    try:
        os.utime(path)  # it is not written again, since Windows cannot replace a file that is being read
    except OSError:
        disk.write(path, data, private=True)
    return name


def path_of(folder: Path, name: str) -> Path:
    if not (NAME.fullmatch(name) and (path := next(folder.glob(f"{name}-*"), None))):
        raise NotFound("inputs.upload_gone")
    return path


def own_name(path: Path) -> Path:
    """Return the name under which a stored file was uploaded, without the prefix that `keep` added."""
    return Path(path.name.partition("-")[2])


def discard_old(folder: Path, seconds: float = _KEPT_SECONDS) -> None:
    for path in folder.glob("upload_*-*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime >= seconds:
                disk.discard(path)


def discard_all(folder: Path) -> None:
    discard_old(folder, float("-inf"))


def keep_for_a_build(folder: Path, data: bytes) -> SourceFile:
    """Put a source's bytes where any builder can read them, whatever becomes of the source meanwhile."""
    disk.make_private_folder(folder.parent)
    path = folder / secrets.token_hex(6)
    disk.write(path, data, private=True)
    return SourceFile(path=path, temporary=True)
