"""Reading, writing and locking files. A file appears whole or not at all, and never in the place of another."""

import errno
import functools
import hashlib
import itertools
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import charset_normalizer
import filelock

from agnes_mcp.errors import NotFound, Refusal, quoted, reason
from agnes_mcp.messages import Message, msg

_CLEAR_LEAD = 0.12  # in the library's measure of how garbled a reading looks, from 0 to 1
STAGED_NAME = re.compile(r"\.agnes-(img_[a-z0-9]{6}|[0-9a-f]{12})\.part")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # opening a pipe would wait for ever
            raise Refusal("files.not_ordinary", path=path)
        if found.st_size > limit:
            raise Refusal("files.too_large", path=path, limit=limit // 1000000)
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound("files.absent", path=path) from None
    except OSError as error:
        raise Refusal("files.unreadable", path=path, reason=reason(error)) from None


def read_text(path: Path, limit: int = 5_000_000) -> str | None:
    """Return a text file's content, or None if there is no such file."""
    try:
        return decode_text(read_bytes(path, limit), str(path))
    except NotFound:
        return None


@functools.lru_cache(maxsize=8)  # settings are read for every call, and seldom change
def decode_text(data: bytes, label: str, encodings: tuple[str, ...] = ("utf_8", "utf_16")) -> str:
    # Notepad and PowerShell write both of the usual two, with and without a byte order mark.
    matches = charset_normalizer.from_bytes(data, cp_isolation=list(encodings))
    match = max(matches, key=lambda each: each.encoding == "utf_8", default=None)  # it would rank "â‚¬5" above "€5"
    if match is None:
        raise Refusal("files.encoding", label=label)
    return str(match)


def decode_surely(data: bytes, label: str, encoding: str | None) -> str:
    """Decode words that will be paid for, or refuse if unsure: in a short text, many old encodings look as likely."""
    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, ValueError):
            raise Refusal("files.not_that_encoding", label=label, encoding=quoted(encoding)) from None
    matches = list(charset_normalizer.from_bytes(data, threshold=1))
    sure = [each for each in matches if "utf_8" in each.could_be_from_charset]
    sure = sure or [each for each in matches if each.chaos < matches[0].chaos + _CLEAR_LEAD]
    if len(sure) != 1:
        raise Refusal("files.unsure_encoding", label=label)
    return str(sure[0])


def digest(data: bytes) -> str:
    """Return a hash that tells one file's content from any other's."""
    return hashlib.sha256(data).hexdigest()[:32]


def staged_path(folder: Path, tag: str | None = None) -> Path:
    """Return a hidden name for a file being written. With an image's id as its tag, it can be found after a crash."""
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


def names_like(wanted: Path) -> Iterator[Path]:
    yield wanted
    yield from (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))


def publish(staged: Path, name: str) -> Path:
    """Give a staged file this name, or the first free one like it. Nothing is ever replaced."""
    for path in names_like(staged.with_name(name)):
        with suppress(FileExistsError):
            _rename_unless_taken(staged, path)
            break
    return path


def _rename_unless_taken(source: Path, target: Path) -> None:
    if sys.platform == "win32":  # where rename itself refuses to replace
        _patiently(source.rename, target)
        return
    try:
        os.link(source, target)
    except OSError:
        # exFAT and many network shares have no hard links. There an empty file, which only one process can create,
        # reserves the name.
        target.touch(exist_ok=False)
        try:
            replace(source, target)
        except OSError:
            discard(target)
            raise
    else:
        discard(source)


def replace(staged: Path, path: Path) -> None:
    _patiently(staged.replace, path)


def _patiently(move: Callable[[Path], object], target: Path) -> None:
    """Move a file, retrying if denied: on Windows, virus scanners and sync tools hold a new file for a moment."""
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
        raise Refusal("files.unwritten", path=path, reason=reason(error)) from None


def write_cache(path: Path, data: bytes) -> None:
    """Write a file without waiting on the disk, which is not worth it for a file that can be made again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = staged_path(path.parent, path.stem)
    try:
        staged.write_bytes(data)
        staged.replace(path)
    finally:
        discard(staged)


def make_private_folder(folder: Path) -> None:
    # On Windows a profile is private already, and 0o700 in an administrator's terminal would lock its own user out.
    mode = 0o777 if sys.platform == "win32" else 0o700
    try:
        folder.mkdir(mode=mode, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal("files.no_home", folder=folder, reason=reason(error)) from None


def make_own_folder(folder: Path) -> None:
    """Make a folder in a place where other users can make one of that name too. Raise OSError if one has."""
    folder.mkdir(mode=0o777 if sys.platform == "win32" else 0o700, exist_ok=True)
    if sys.platform != "win32" and folder.lstat().st_uid != os.getuid():
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))


def check_writable(folder: Path, label: Message | str) -> None:
    """Refuse a folder that could not be made or written to. Permission bits tell too little, so this tries."""
    try:
        existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not existing.is_dir():
            raise Refusal("files.in_the_way", label=label, existing=existing)
        with _nameless_file(existing) as probe:
            probe.write(b"\0")
    except (OSError, StopIteration) as error:
        cause = reason(error) if isinstance(error, OSError) else msg("files.no_drive")
        raise Refusal("files.unwritable", label=label, cause=cause, folder=folder) from None


def _nameless_file(folder: Path) -> IO[bytes]:
    """Open a temporary file that the system removes, even if this process is killed."""
    if sys.platform == "win32":  # where `tempfile` takes a denied folder for a taken name, and tries for hours
        return open(staged_path(folder), "xb", opener=lambda name, flags: os.open(name, flags | os.O_TEMPORARY))
    return tempfile.TemporaryFile(dir=folder)


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal("files.undeleted", path=path, reason=reason(error)) from None


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def locked(path: Path, *, however_long: bool = False) -> Iterator[None]:
    """Hold a lock between processes inside the block. The system releases it when its holder dies."""
    make_private_folder(path.parent)
    lock = filelock.FileLock(path, timeout=-1 if however_long else 30, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Refusal("files.held", path=path) from None
    except OSError as error:
        raise Refusal("files.unlocked", path=path, reason=reason(error)) from None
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
