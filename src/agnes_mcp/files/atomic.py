"""Writing files that appear whole or not at all."""

import itertools
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from agnes_mcp.errors import Refusal, reason

STAGED_NAME = re.compile(r"\.agnes-(img_[a-z0-9]{6}|[0-9a-f]{12})\.part")


def staged_path(folder: Path, tag: str | None = None) -> Path:
    """A hidden name for a file being written. With a job's id as its tag, it can be found after a crash."""
    return folder / f".agnes-{tag or secrets.token_hex(6)}.part"


def stage(data: bytes, folder: Path, tag: str | None = None, mode: int = 0o666) -> Path:
    """Put `data` durably into `folder`, under a hidden name."""
    folder.mkdir(parents=True, exist_ok=True)
    path = staged_path(folder, tag)
    discard(path)
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        discard(path)
        raise
    return path


@contextmanager
def staging(data: bytes, folder: Path, tag: str | None = None, mode: int = 0o666) -> Iterator[Path]:
    path = stage(data, folder, tag, mode)
    try:
        yield path
    finally:
        discard(path)


def publish(staged: Path, name: str) -> Path:
    """Give a staged file this name, or the first free one like it. Nothing is ever replaced."""
    wanted = staged.with_name(name)
    for number in itertools.count(1):
        path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
        with suppress(FileExistsError):
            _rename_unless_taken(staged, path)
            break
    return path


def _rename_unless_taken(source: Path, target: Path) -> None:
    if sys.platform != "win32":  # where rename itself refuses to replace
        try:
            os.link(source, target)
        except OSError:
            # exFAT and many network shares have no hard links, which leaves looking first.
            if os.path.lexists(target):
                raise FileExistsError from None
        else:
            discard(source)
            return
    _patiently(source.rename, target)


def replace(staged: Path, path: Path) -> None:
    _patiently(staged.replace, path)


def _patiently(move: Callable[[Path], object], target: Path) -> None:
    """On Windows, virus scanners and sync tools hold a new file for a moment."""
    for pause in (0.05, 0.15, 0.5, 1.3):
        with suppress(PermissionError):
            move(target)
            return
        time.sleep(pause)
    move(target)


def write(path: Path, data: bytes, *, private: bool = False) -> None:
    """Create or replace one of the product's own files, or a settings file, keeping its links and permissions."""
    path = path.resolve()
    try:
        with staging(data, path.parent, mode=0o600 if private or path.exists() else 0o666) as staged:
            if not private and path.exists():
                shutil.copymode(path, staged)
            replace(staged, path)
    except OSError as error:
        raise Refusal(f"{path} could not be written ({reason(error)}). Check its disk and permissions.") from None


def write_cache(path: Path, data: bytes) -> None:
    """For a file that can be made again, and so is not worth waiting on the disk for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = staged_path(path.parent, path.stem)
    try:
        staged.write_bytes(data)
        staged.replace(path)
    finally:
        discard(staged)


def make_private_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"{folder} could not be made ({reason(error)}). Check its disk, or set AGNES_MCP_HOME.") from None


def check_writable(folder: Path, label: str) -> None:
    """Refuse a folder that could not be made or written to. Permission bits tell too little, so this tries."""
    try:
        existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not existing.is_dir():
            raise Refusal(f"{label} cannot be written: {existing} is not a folder. Choose another place.")
        with _nameless_file(existing) as probe:
            probe.write(b"\0")
    except (OSError, StopIteration) as error:
        cause = reason(error) if isinstance(error, OSError) else "no such drive"
        raise Refusal(f"{label} cannot be written ({cause}). Check {folder}, or choose another place.") from None


def _nameless_file(folder: Path) -> IO[bytes]:
    """One that the system removes, even if this process is killed."""
    if sys.platform == "win32":  # where `tempfile` takes a denied folder for a taken name, and tries for hours
        return open(staged_path(folder), "xb", opener=lambda name, flags: os.open(name, flags | os.O_TEMPORARY))
    return tempfile.TemporaryFile(dir=folder)


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"{path} could not be deleted ({reason(error)}). Close any program that has it open.") from None


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
