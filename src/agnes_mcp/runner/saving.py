"""From a provider's bytes to the files that were asked for."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from agnes_mcp import sizes
from agnes_mcp.config.home import Home
from agnes_mcp.domain import ImageFile, Job
from agnes_mcp.errors import Refusal
from agnes_mcp.exports.originals import keep_original, publish_original, shelters
from agnes_mcp.exports.rendering import render, would_change
from agnes_mcp.exports.writing import Written, beside, write_export
from agnes_mcp.files import atomic
from agnes_mcp.imaging import previews
from agnes_mcp.imaging.decode import Decoded, decode, has_transparency, verify


@dataclass(frozen=True)
class Kept:
    original: ImageFile
    decoded: Decoded | None  # only where something will be made from the pixels
    needs_export: bool


@dataclass(frozen=True)
class Finished:
    written: Written | None = None
    notes: tuple[str, ...] = ()


def keep(data: bytes, job: Job, home: Home) -> Kept:
    """Save the bytes unchanged. Raises BadImage if they are no whole image, OSError if no folder takes them."""
    # The disk and the processor work side by side. The file gets its name only when both have succeeded.
    with ThreadPoolExecutor(1) as disk:
        staging = disk.submit(atomic.stage, data, job.delivery.output_dir, job.id)
        try:
            facts = verify(data)
            needs_export = bool(job.delivery.destination) or would_change(job.delivery.shape, facts)
            needs_pixels = needs_export or job.delivery.preview or job.request.background == "transparent"
            decoded = decode(data) if needs_pixels else None
        except BaseException:
            with suppress(OSError):
                atomic.discard(staging.result())
            raise
    try:
        original = publish_original(staging.result(), facts, job)
    except OSError:
        original = keep_original(data, facts, job, shelters(job, home.spare_output))
    return Kept(original, decoded, needs_export)


def keep_extra(data: bytes, job: Job, home: Home) -> ImageFile:
    return keep_original(data, verify(data), job, shelters(job, home.spare_output))


def finish(data: bytes, kept: Kept, job: Job, home: Home) -> Finished:
    """Make the export and the preview. The image is safe by now, so what goes wrong here is only a note."""
    delivery, original, written = job.delivery, kept.original, None
    notes: list[str] = []
    picture = kept.decoded.picture if kept.decoded else None
    if kept.needs_export and kept.decoded:
        try:
            rendering = render(data, kept.decoded, delivery.shape)
            destination = delivery.destination or beside(original.path.stem, original.path.parent, rendering)
            written, picture = write_export(rendering, destination, original.path.parent, job.id), rendering.picture
            notes += written.notes
        except (Refusal, MemoryError) as error:
            notes.append(f"The export failed, so this is the original; export_image makes it again for free. {error}")
    if delivery.preview and picture:
        try:
            atomic.write_cache(home.preview(job.id), previews.preview(picture))
        except OSError as error:
            logging.warning("The preview of %s was not saved: %s", job.id, error)
    return Finished(written, tuple(notes))


def remarks(job: Job, kept: Kept) -> tuple[str, ...]:
    delivery, facts, notes = job.delivery, kept.original, []
    if kept.original.path.parent != delivery.output_dir:
        notes.append(f"{delivery.output_dir} could not be written, so the image is in {kept.original.path.parent}.")
    if delivery.expected and not sizes.honoured(delivery.expected, facts.pixels, any_tier=bool(delivery.shape.exact)):
        notes.append(f"The provider did not honour the size or ratio: it sent {facts.pixels}, not {delivery.expected}.")
    if job.request.background == "transparent" and kept.decoded and not has_transparency(kept.decoded.picture):
        notes.append("The provider did not honour the transparent background.")
    return tuple(notes)
