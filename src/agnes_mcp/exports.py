"""Files coming out: the provider's original, kept unchanged, and the exports made from it."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.domain import Destination, Format, ImageFile, Job, Pixels, Shape
from agnes_mcp.errors import BadImage, Refusal, quoted, reason
from agnes_mcp.files import atomic
from agnes_mcp.files.access import Access
from agnes_mcp.files.names import slug
from agnes_mcp.files.reading import read_bytes
from agnes_mcp.imaging import geometry
from agnes_mcp.imaging.decode import Decoded, Facts, Picture, has_transparency, pixels_of, verify
from agnes_mcp.imaging.encode import encode, encode_within

MAX_FILE_BYTES = 300_000_000
_FORMATS: dict[str, Format] = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".webp": "webp"}


def writable_format(name: str) -> Format | None:
    return _FORMATS.get(f".{name}")


@dataclass(frozen=True)
class Out:
    """The `out` argument, understood: a file if it has a format, else a folder."""

    path: Path
    format: Format | None
    overwrite: bool

    @property
    def folder(self) -> Path:
        return self.path.parent if self.format else self.path

    def destinations(self, labels: Sequence[str]) -> list[Destination]:
        """One for each image. In a folder, an image is named after its label."""
        stems = [self.path.stem if self.format else slug(label) for label in labels]
        repeated = {stem for stem, times in Counter(stems).items() if times > 1}
        taken, found = set(stems), []
        for stem in stems:
            name, number = stem, 0
            while stem in repeated and name in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add(name)
            found.append(Destination(self.folder, name, self.path.suffix if self.format else None, self.overwrite))
        return found

    def check(self, destinations: Sequence[Destination], file_format: str | None) -> None:
        """Refuse now what would fail after the image is paid for."""
        atomic.check_writable(self.folder, f"out {quoted(self.path)}")
        for destination in destinations:
            path = _path(destination, file_format or "png")
            if self.overwrite and os.path.lexists(path) and not image_at(path):
                raise Refusal(f"{path} exists and is not an image, so it will not be replaced. Choose another name.")
            if not self.overwrite and path == self.path and os.path.lexists(path):
                raise Refusal(f"{path} already exists. Choose another name, or set overwrite (the old file is kept).")


def parse_out(text: str, file_format: Format | None, overwrite: bool, access: Access) -> Out:
    path = access.resolve(text)
    if text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path):  # noqa: PTH112 (it never raises)
        return Out(path, None, overwrite)
    if not (named := _FORMATS.get(path.suffix.lower())):
        raise Refusal(f"out {quoted(text)} must end in .png, .jpg or .webp. For a folder, end it with a slash.")
    if file_format and file_format != named:
        raise Refusal(f"format {file_format} and out {quoted(text)} contradict each other. Drop format.")
    return Out(path, named, overwrite)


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


def changes(shape: Shape, facts: Facts | ImageFile) -> bool:
    """Whether giving an image this shape would make a different file."""
    return _target(shape, facts.pixels) != facts.pixels or shape.format not in (None, facts.format)


def _target(shape: Shape, pixels: Pixels) -> Pixels:
    return shape.exact or (sizes.cropped(pixels, shape.crop) if shape.crop else pixels)


@dataclass(frozen=True)
class Rendering:
    data: bytes
    facts: Facts
    picture: Picture
    notes: tuple[str, ...] = ()


def render(data: bytes | None, decoded: Decoded, shape: Shape) -> Rendering:
    """Given the file's `data`, and nothing to change, the result is those very bytes."""
    picture, source = decoded.picture, pixels_of(decoded.picture)
    untouched = not changes(shape, decoded.facts) and decoded.orientation == 1
    if data and untouched and writable_format(decoded.facts.format) and len(data) <= (shape.max_bytes or len(data)):
        return Rendering(data, decoded.facts, picture)

    file_format, target = shape.format or writable_format(decoded.facts.format) or "png", _target(shape, source)
    if max(target) > sizes.MAX_EDGE:
        raise Refusal(f"An export of {target} is over the limit of {sizes.MAX_EDGE} pixels an edge. Give a size.")
    notes = []
    if target.width > source.width or target.height > source.height:
        notes.append(f"Scaled up from {source} to {target}, so it may look soft.")
    picture = geometry.cover(picture, target, shape.anchor)
    if file_format == "jpg" and has_transparency(picture):
        notes.append("JPEG has no transparency, so the picture was put on white.")
    if shape.max_bytes:
        picture, data, cost = _squeezed(picture, file_format, shape.max_bytes, may_shrink=not shape.exact)
        notes += [f"To stay under {shape.max_bytes // 1000} KB it was {cost}."] if cost else []
    else:
        data = encode(picture, file_format)
    return Rendering(data, verify(data), picture, tuple(notes))


def _squeezed(
    full: Picture, file_format: Format, max_bytes: int, *, may_shrink: bool
) -> tuple[Picture, bytes, str | None]:
    picture, factor = full, 1.0
    while True:
        data, cost = encode_within(picture, file_format, max_bytes)
        if len(data) <= max_bytes:
            costs = [f"scaled down to {pixels_of(picture)}" if factor < 1 else None, cost]
            return picture, data, " and ".join(filter(None, costs))
        if not may_shrink or max(picture.size) <= 16:
            raise Refusal(
                f"A {pixels_of(picture)} {file_format} of this image takes at least {len(data) // 1000 + 1} KB. "
                "Raise max_kb, or choose a smaller size or webp."
            )
        factor *= 0.7 * (max_bytes / len(data)) ** 0.5  # well past the mark, which leaves room for a decent quality
        picture = geometry.scaled(full, factor)


@dataclass(frozen=True)
class Written:
    file: ImageFile
    notes: tuple[str, ...]
    replaced: Path | None  # where the file that had this name went


def beside(name: str, folder: Path, rendering: Rendering) -> Destination:
    """The product's own name for an export."""
    return Destination(folder, f"{name[:70]}-{rendering.facts.pixels}")


def write(rendering: Rendering, destination: Destination, output_dir: Path, tag: str | None = None) -> Written:
    wanted, notes, replaced = _path(destination, rendering.facts.format), list(rendering.notes), None
    try:
        if Path(os.path.realpath(destination.folder)) != destination.folder:
            raise Refusal(f"{destination.folder} now leads somewhere else than when it was checked.")
        with atomic.staging(rendering.data, destination.folder, tag) as staged:
            if destination.overwrite and image_at(wanted):
                # Copied before it is replaced, so that a crash at any point leaves both pictures on disk.
                with atomic.staging(wanted.read_bytes(), output_dir / "replaced") as old:
                    replaced = atomic.publish(old, wanted.name)
                atomic.replace(staged, path := wanted)
                notes.append(f"The file that was there is kept at {replaced}.")
            else:
                path = atomic.publish(staged, wanted.name)
    except OSError as error:
        raise Refusal(f"{wanted} could not be written ({reason(error)}). Choose another place.") from None
    if path != wanted:
        notes.append(f"{wanted.name} was taken, so this is {path.name}.")
    file = ImageFile(path, rendering.facts.pixels, rendering.facts.format, len(rendering.data))
    return Written(file, tuple(notes), replaced)


def _path(destination: Destination, file_format: str) -> Path:
    return destination.folder / (destination.stem + (destination.suffix or f".{file_format}"))


def image_at(path: Path) -> Facts | None:
    try:
        return None if os.path.islink(path) else verify(read_bytes(path, MAX_FILE_BYTES))  # noqa: PTH114
    except (BadImage, Refusal):
        return None


def is_present(file: ImageFile) -> bool:
    """A link put in the file's place does not count, or an id would open whatever that leads to."""
    return os.path.isfile(file.path) and not os.path.islink(file.path)  # noqa: PTH113, PTH114 (these never raise)
