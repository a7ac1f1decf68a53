"""Looking at image files that are on disk."""

import os
from pathlib import Path

from agnes_mcp.domain import ImageFile
from agnes_mcp.errors import BadImage, Refusal
from agnes_mcp.files.reading import read_bytes
from agnes_mcp.imaging.decode import Facts, verify

_MAX_FILE_BYTES = 300_000_000


def image_at(path: Path) -> Facts | None:
    try:
        return None if os.path.islink(path) else verify(read_bytes(path, _MAX_FILE_BYTES))  # noqa: PTH114
    except (BadImage, Refusal):
        return None


def is_present(file: ImageFile) -> bool:
    """A link put in the file's place does not count, or an id would open whatever that leads to."""
    return os.path.isfile(file.path) and not os.path.islink(file.path)  # noqa: PTH113, PTH114 (these never raise)


def read_first(*files: ImageFile | None) -> bytes | None:
    """The bytes of the first of these that is still there."""
    return next((read_bytes(file.path, _MAX_FILE_BYTES) for file in files if file and is_present(file)), None)
