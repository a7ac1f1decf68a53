"""Keeping the provider's bytes, whatever else fails."""

import glob
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.assets.files import content_at, image_at, measured
from agnes_mcp.domain import Asset, Generation, ImageFile
from agnes_mcp.domain.file import RESCUE_FOLDER
from agnes_mcp.errors import OutOfMemory, Refusal
from agnes_mcp.files import disk
from agnes_mcp.files.paths import slug
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, ImageInfo, decoding

ORIGINAL_NAME = re.compile(r"\d{8}-\d{6}-.+\.(png|jpg|webp|gif|avif)")
# The file of a list's row that has no `out`, which is named after the row's prompt.
ROW_NAME = re.compile(r".+-[0-9a-f]{6}(-\d+)*\.\w+")


class Kept(Frozen):
    file: ImageFile
    info: ImageInfo
    decoded: Decoded | None


class OriginalKeeper(Frozen):
    generation: Generation
    spare_folders: tuple[Path, ...]  # for when the output folder fails, best first
    temp_folder: Path  # for when those fail too
    marker: Path  # holds the original's digest, so that a file that was named just before a crash is found again

    def keep(self, data: bytes, *, decoding: bool) -> Kept:
        """Save the bytes unchanged. Raise BadImage if they are not a whole image, or OSError if no folder works."""
        tag = self.generation.id
        # The disk and two cores work side by side. The file gets its name only when all have succeeded.
        with ThreadPoolExecutor(1 if decoding else 2) as helpers:
            staging = helpers.submit(disk.stage, data, self.generation.output_dir, tag)
            verifying, hashing = helpers.submit(imaging.verify, data), helpers.submit(disk.digest, data)
            try:
                decoded = _decode_if_memory_allows(data) if decoding else None
                info = verifying.result()
            except BaseException:
                with suppress(OSError):
                    disk.discard(staging.result())
                raise
        errors: list[OSError] = []
        for folder in self._folders:
            try:
                if folder == self.temp_folder:
                    disk.make_own_folder(folder)
                staged = disk.stage(data, folder, tag) if errors else staging.result()
                if folder.name == RESCUE_FOLDER:
                    with suppress(OSError):
                        (folder / ".gitignore").write_bytes(b"*\n")
                return Kept(self._publish(staged, info, hashing.result()), info, decoded)
            except OSError as error:
                disk.discard(disk.staged_path(folder, tag))
                errors.append(error)
        raise errors[0]

    def salvage(self) -> ImageFile | None:
        """Clear away what a dead runner was writing, but keep an original that it had written whole."""
        original = self._find_published()
        for staged in (disk.staged_path(folder, self.generation.id) for folder in self._folders):
            with suppress(OSError):
                if not original and (info := image_at(staged)):
                    original = self._publish(staged, info, disk.digest(staged.read_bytes()))
                disk.discard(staged)
        return original

    @property
    def _folders(self) -> list[Path]:
        """Return the folders to try, best first. There are several because a paid image must be saved somewhere."""
        return [self.generation.output_dir, *self.spare_folders, self.temp_folder]

    @property
    def _stem(self) -> str:
        generation = self.generation
        if generation.private:
            return private_stem(generation)
        return f"{_timestamp_of(generation)}-{slug(generation.subject or generation.request.prompt)}"

    def _publish(self, staged: Path, info: ImageInfo, digest: str) -> ImageFile:
        size = staged.stat().st_size
        if info.has_its_recipe:
            with suppress(OSError):  # not every disk has permissions
                staged.chmod(0o600)
        try:
            self.marker.write_text(digest, "ascii")
            stem = self._stem
        except OSError:  # the data folder's disk is full, so the name itself has to say whose it is
            stem = private_stem(self.generation)
        path = disk.publish(staged, f"{stem}.{info.format}")
        return ImageFile(path, info.pixels, info.format, size, digest)

    def _find_published(self) -> ImageFile | None:
        with suppress(OSError, Refusal):
            for folder in self._folders:
                for path in folder.glob(f"{private_stem(self.generation)}.*"):
                    return measured(path)
            digest = self.marker.read_text("ascii")
            for path in (path for folder in self._folders for path in folder.glob(f"{glob.escape(self._stem)}*")):
                if (content := content_at(path)) and content.digest == digest:
                    return measured(path)
        return None


def private_stem(record: Generation | Asset) -> str:
    return f"{_timestamp_of(record)}-{record.id}"


def _timestamp_of(record: Generation | Asset) -> str:
    return time.strftime("%Y%m%d-%H%M%S", time.localtime(record.created))


def _decode_if_memory_allows(data: bytes) -> Decoded | None:
    try:
        return decoding.decode(data)
    except (OutOfMemory, MemoryError):  # the picture may be sound, and building its asset tries again
        return None


def keep_unreadable(data: bytes, generation_id: str, folder: Path, temp_folder: Path) -> Path | None:
    """Save paid-for bytes that could not be read as a picture, since someone may yet recover one from them."""
    for place in (folder, temp_folder):
        with suppress(OSError):
            if place == temp_folder:
                disk.make_own_folder(place)
            with disk.staging(data, place, mode=0o600) as staged:
                return disk.publish(staged, f"{generation_id}.bin")
    return None
