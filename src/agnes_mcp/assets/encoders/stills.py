"""Encoding a file that shows one picture, which may be made of many."""

from collections.abc import Iterable
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.draft import Draft, notes_on_what_was_not_read
from agnes_mcp.assets.encoders.common import LONGEST_EDGE, Encoded, sized, unique_notes, will_not_fit
from agnes_mcp.assets.encoders.moving import frames_in, milliseconds_of
from agnes_mcp.domain import Encoding, Format, Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import ImageInfo, Picture, Provenance, animation, documents
from agnes_mcp.imaging.encoding import QUALITY
from agnes_mcp.messages import Message, msg

_LONGEST_COLUMN = 65_500  # JPEG's limit
_SMALLEST_EDGE = 16
_QUALITY_ON_A_BACKDROP = 95  # a JPEG's ripples show on a plain colour, and shops ask for pure white
_DPI_BYTES = 21  # room for the dpi metadata, which is added after encoding


class Still(Frozen):
    """The encoder of single pictures in one format."""

    format: Format
    if_unfaithful: Message | None = None  # the note to give if the format cannot keep pixels exactly

    def __call__(self, drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
        [draft] = drafts
        picture, notes = sized(draft, LONGEST_EDGE if encoding.faithful else sizes.MAX_EDGE)
        return self.encode(picture, notes, draft, encoding)

    def encode(self, picture: Picture, notes: list[Message], draft: Draft, encoding: Encoding) -> Encoded:
        if self.format == "jpg" and imaging.has_transparency(picture):
            notes.append(msg("outputs.on_white"))
        if encoding.max_bytes:
            max_bytes = encoding.max_bytes - (_DPI_BYTES if encoding.dpi or draft.whole.dpi else 0)
            squeezed = _encode_to_fit(picture, self.format, encoding, max_bytes, draft.whole.provenance)
            return Encoded(squeezed.data, squeezed.picture, (*notes, *squeezed.notes))
        if encoding.faithful or (draft.palette and self.format == "webp"):
            notes += [self.if_unfaithful] if self.if_unfaithful else []
            return Encoded(imaging.encode_faithfully(picture, self.format, draft.whole), picture, tuple(notes))
        if draft.is_an_untouched_jpeg and self.format == "jpg":
            return Encoded(imaging.encode_faithfully(picture, "jpg", draft.whole), picture, tuple(notes))
        quality = _QUALITY_ON_A_BACKDROP if draft.backdrop and self.format == "jpg" else QUALITY
        return Encoded(imaging.encode(picture, self.format, quality, draft.whole.provenance), picture, tuple(notes))

    def column(self, drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
        """Encode the pictures as one tall image, each scaled to the first picture's width."""
        pictures, notes, height, first = list[Picture](), list[Message](), 0, None
        for draft in drafts:
            first = first or draft
            width = first.pixels.width
            pixels = Pixels(width, max(1, round(width / draft.pixels.aspect)))
            height += pixels.height
            longest = _LONGEST_COLUMN if self.format in ("png", "jpg") else LONGEST_EDGE
            if height > longest or width * height > imaging.MAX_PIXELS:
                raise Refusal("outputs.too_long", pixels=Pixels(width, height), format=self.format)
            picture, its_notes = sized(replace(draft, pixels=pixels), LONGEST_EDGE)
            pictures.append(picture)
            notes += its_notes
        assert first
        return self.encode(documents.column(pictures), unique_notes(notes), first, encoding)

    def atlas(self, drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
        listed = list(drafts)
        frames, notes = frames_in(listed)
        sheet, places = animation.atlas(frames)
        if max(sheet.size) > LONGEST_EDGE:
            raise Refusal("outputs.too_long", pixels=imaging.pixels_of(sheet), format=self.format)
        encoded = self.encode(sheet, notes, listed[0], replace(encoding, keeps_pixels=True, any_format=False))
        described = [
            animation.AtlasFrame(place, draft.title, draft.movement, milliseconds_of(draft, encoding))
            for place, draft in zip(places, listed, strict=True)
        ]
        return replace(encoded, atlas=described)


def icon(drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
    listed = list(drafts)
    largest = max(listed, key=lambda draft: draft.pixels)
    picture, notes = sized(largest, sizes.MAX_EDGE)
    data = imaging.icon([sized(draft, sizes.MAX_EDGE)[0] for draft in listed])
    return _check_max_bytes(Encoded(data, picture, tuple(notes)), encoding)


def traced(drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
    from agnes_mcp.imaging import tracing

    [draft] = drafts
    picture = sized(draft, LONGEST_EDGE)[0] if draft.palette or draft.layers else draft.cropped_picture()
    data = tracing.trace(picture, draft.pixels, draft.whole.provenance)
    notes = (*draft.notes, *notes_on_what_was_not_read(draft.whole))
    return _check_max_bytes(Encoded(data, picture, notes, ImageInfo("svg", draft.pixels)), encoding)


def _check_max_bytes(encoded: Encoded, encoding: Encoding) -> Encoded:
    if encoding.max_bytes and len(encoded.data) > encoding.max_bytes:
        raise will_not_fit(encoded)
    return encoded


def _encode_to_fit(
    full: Picture, file_format: Format, encoding: Encoding, max_bytes: int, provenance: Provenance | None
) -> Encoded:
    """Encode within `max_bytes` by giving up PNG, then quality, then pixels. A requested format or size stays."""
    costs = []
    if file_format == "png" and encoding.any_format:
        data = imaging.encode(full, file_format, provenance=provenance)
        if len(data) <= max_bytes:
            return Encoded(data, full)
        file_format = "webp" if imaging.has_transparency(full) else "jpg"
        costs.append(msg("outputs.other_format", format=file_format))

    picture, factor = full, 1.0
    data, compression = imaging.encode_within(picture, file_format, max_bytes, provenance)
    while len(data) > max_bytes:
        if encoding.keeps_pixels or max(picture.size) <= _SMALLEST_EDGE:
            raise will_not_fit(Encoded(data, picture))
        factor *= 0.7 * (max_bytes / len(data)) ** 0.5  # well past the mark, which leaves room for a decent quality
        picture = imaging.scaled(full, factor)
        data, compression = imaging.encode_within(picture, file_format, max_bytes, provenance)
    if factor < 1:
        costs.append(msg("outputs.scaled_down", pixels=imaging.pixels_of(picture)))
    if compression:
        costs.append(compression)
    return Encoded(
        data, picture, (msg("outputs.squeezed", limit=round(max_bytes / 1000), costs=costs),) if costs else ()
    )
