"""Image files, and where they go."""

from pathlib import Path
from typing import Literal

from agnes_mcp.domain.geometry import Pixels
from agnes_mcp.frozen import Frozen

Format = Literal["png", "jpg", "webp", "avif"]  # of a still picture
FileFormat = Literal[Format, "gif", "ico", "svg", "pdf", "pptx"]
REPLACED_FOLDER = "replaced"  # in the output folder, for the files that others have replaced
RESCUE_FOLDER = ".agnes-rescued"  # in a project, for an original that none of our own folders would take
MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
    "gif": "image/gif",
    "avif": "image/avif",
    "ico": "image/x-icon",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}


class Content(Frozen):
    """A file's length and digest, which are enough to tell its content from any other."""

    bytes: int
    digest: str


class ImageFile(Frozen):
    """A file as it was when it was written."""

    path: Path
    pixels: Pixels
    format: str
    bytes: int
    digest: str | None = None  # the oldest records have none

    def holds(self, content: Content | None) -> bool:
        if content is None:
            return False
        return content.digest == self.digest if self.digest else content.bytes == self.bytes


class Destination(Frozen):
    """Where a file is to be written. If `suffix` is None, the file's format supplies it."""

    folder: Path
    stem: str
    suffix: str | None = None
    overwrite: bool = False
    exact: bool = False  # the call named this exact file, so a similar name would not do
    is_numbered: bool = False  # the name holds the file's position in a set
    taken_stem: str | None = None  # the stem that was wanted, if another file had already taken it

    def path(self, file_format: str | None) -> Path:
        return self.folder / (self.stem + (self.suffix or f".{file_format or 'png'}"))
