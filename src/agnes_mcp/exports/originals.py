"""Keeping the provider's bytes, whatever else fails."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.exports.saved import image_at
from agnes_mcp.files import atomic
from agnes_mcp.files.names import slug
from agnes_mcp.imaging.decode import Facts


def shelters(job: Job, data_folder: Path) -> list[Path]:
    """The folders that may take an original, best first. An image that is paid for must land somewhere."""
    wanted = [job.delivery.destination.folder] if job.delivery.destination else []
    return [job.delivery.output_dir, data_folder, *wanted, Path(tempfile.gettempdir())]


def keep_original(data: bytes, facts: Facts, job: Job, folders: Sequence[Path]) -> ImageFile:
    """In the first of the folders that takes it."""
    errors = []
    for folder in folders:
        try:
            with atomic.staging(data, folder, job.id) as staged:
                return publish_original(staged, facts, job)
        except OSError as error:
            errors.append(error)
    raise errors[0]


def publish_original(staged: Path, facts: Facts, job: Job) -> ImageFile:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(job.created))
    name = job.id if job.private else slug(job.subject or job.request.prompt)
    size = staged.stat().st_size
    return ImageFile(atomic.publish(staged, f"{stamp}-{name}.{facts.format}"), facts.pixels, facts.format, size)


def salvage(job: Job, folders: Sequence[Path]) -> ImageFile | None:
    """Clear away what a dead runner was writing, but keep an original that it had written whole."""
    original = job.original
    for staged in (atomic.staged_path(folder, job.id) for folder in folders):
        with suppress(OSError):
            if not original and (facts := image_at(staged)):
                original = publish_original(staged, facts, job)
            atomic.discard(staged)
    return original
