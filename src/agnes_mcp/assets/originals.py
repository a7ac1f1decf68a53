"""Keeping the provider's bytes whatever else fails, and looking at image files that are on disk."""

import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.errors import OutOfMemory, Refusal
from agnes_mcp.files import disk
from agnes_mcp.files.paths import slug
from agnes_mcp.imaging import Decoded, ImageInfo

MAX_FILE_BYTES = 300_000_000
ORIGINAL_NAME = re.compile(r"\d{8}-\d{6}-.+\.(png|jpg|webp|gif|avif)")


def keep_original(data: bytes, job: Job, spare: Path, *, decoding: bool) -> tuple[ImageFile, ImageInfo, Decoded | None]:
    """Save the bytes unchanged. Raises BadImage if they are no whole image, OSError if no folder takes them."""
    # The disk and two cores work side by side. The file gets its name only when all have succeeded.
    with ThreadPoolExecutor(1 if decoding else 2) as helpers:
        staging = helpers.submit(disk.stage, data, job.delivery.output_dir, job.id)
        verifying, hashing = helpers.submit(imaging.verify, data), helpers.submit(disk.digest, data)
        try:
            decoded = None
            with suppress(OutOfMemory, MemoryError):  # the picture may be sound, and the caller tries again or notes it
                decoded = imaging.decode(data) if decoding else None
            info = verifying.result()
        except BaseException:
            with suppress(OSError):
                disk.discard(staging.result())
            raise
    errors: list[OSError] = []
    for folder in _shelters(job, spare):
        try:
            staged = disk.stage(data, folder, job.id) if errors else staging.result()
            return _published(staged, info, hashing.result(), job), info, decoded
        except OSError as error:
            disk.discard(disk.staged_path(folder, job.id))
            errors.append(error)
    raise errors[0]


def keep_unreadable(data: bytes, job: Job, folder: Path) -> Path | None:
    """For bytes that were paid for and gave no picture. Someone may yet get one out of them."""
    for place in (folder, Path(tempfile.gettempdir())):
        with suppress(OSError), disk.staging(data, place, mode=0o600) as staged:
            return disk.publish(staged, f"{job.id}.bin")
    return None


def salvage(job: Job, spare: Path) -> ImageFile | None:
    """Clear away what a dead runner was writing, but keep an original that it had written whole."""
    original = job.original
    for staged in (disk.staged_path(folder, job.id) for folder in _shelters(job, spare)):
        with suppress(OSError):
            if not original and (info := image_at(staged)):
                original = _published(staged, info, disk.digest(staged.read_bytes()), job)
            disk.discard(staged)
    return original


def _shelters(job: Job, spare: Path) -> list[Path]:
    """The folders that may take an original, best first. An image that is paid for must land somewhere."""
    wanted = [job.delivery.destination.folder] if job.delivery.destination else []
    return [job.delivery.output_dir, spare, *wanted, Path(tempfile.gettempdir())]


def _published(staged: Path, info: ImageInfo, content: str, job: Job) -> ImageFile:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(job.created))
    name = job.id if job.private else slug(job.subject or job.request.prompt)
    size = staged.stat().st_size
    path = disk.publish(staged, f"{stamp}-{name}.{info.format}")
    return ImageFile(path, info.pixels, info.format, size, content)


def image_at(path: Path) -> ImageInfo | None:
    try:
        return None if os.path.islink(path) else imaging.verify(disk.read_bytes(path, MAX_FILE_BYTES))  # noqa: PTH114
    except Refusal:
        return None


def is_present(file: ImageFile) -> bool:
    """A link put in the file's place does not count, or an id would open whatever that leads to."""
    return os.path.isfile(file.path) and not os.path.islink(file.path)  # noqa: PTH113, PTH114 (these never raise)


def is_intact(file: ImageFile) -> bool:
    """Whether the file still holds what was written to it. Without a digest, its length has to do."""
    try:
        data = read_first(file)
    except Refusal:
        return False
    return data is not None and (disk.digest(data) == file.digest if file.digest else len(data) == file.bytes)


def read_first(*files: ImageFile | None) -> bytes | None:
    """The bytes of the first of these that is still there."""
    return next((disk.read_bytes(file.path, MAX_FILE_BYTES) for file in files if file and is_present(file)), None)
