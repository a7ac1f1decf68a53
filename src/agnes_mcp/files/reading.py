"""Reading files that people made."""

import functools
import stat
from pathlib import Path

import charset_normalizer

from agnes_mcp.errors import NotFound, Refusal, reason


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # opening a pipe would wait for ever
            raise Refusal(f"{path} is not an ordinary file. Give the path of a file.")
        if found.st_size > limit:
            raise Refusal(f"{path} is over the limit of {limit // 1_000_000} MB. Use a smaller file.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise Refusal(f"{path} could not be read ({reason(error)}). Check its permissions.") from None


def read_text(path: Path, limit: int = 5_000_000) -> str | None:
    """A text file's content, or None if there is no such file."""
    try:
        return decode_text(read_bytes(path, limit), str(path))
    except NotFound:
        return None


@functools.lru_cache(maxsize=8)  # settings are read for every call, and seldom change
def decode_text(data: bytes, label: str) -> str:
    # Notepad and PowerShell write both encodings, with and without a byte order mark.
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16"]).best()
    if match is None:
        raise Refusal(f"{label} is in an encoding that cannot be read. Open it and save it as UTF-8.")
    return str(match)
