"""Locks between processes. The system releases them when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files.atomic import make_private_folder


@contextmanager
def locked(path: Path) -> Iterator[None]:
    make_private_folder(path.parent)
    lock = filelock.FileLock(path, timeout=10)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Refusal(f"Another agnes-mcp process is holding {path}. Try again in a moment.") from None
    except OSError as error:
        raise Refusal(f"{path} could not be locked ({reason(error)}). Check its disk and permissions.") from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with filelock.FileLock(path, timeout=0):
            return False
    except OSError:  # a Timeout is one; in doubt, the holder is taken to be alive
        return True
