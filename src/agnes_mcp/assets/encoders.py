"""From finished drafts to the bytes of a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.draft import Draft
from agnes_mcp.domain import Encoding, Format
from agnes_mcp.errors import Refusal
from agnes_mcp.imaging import Picture, Provenance
from agnes_mcp.messages import Message, msg

_LONGEST_EDGE = 16383  # that WebP can have
_SMALLEST_EDGE = 16


@dataclass(frozen=True)
class Encoded:
    data: bytes
    picture: Picture  # for its preview
    notes: tuple[Message, ...] = ()


@dataclass(frozen=True)
class _Still:
    """Encodes one picture."""

    format: Format
    has_alpha: bool = True
    if_unfaithful: Message | None = None  # where it cannot keep pixels exactly

    def __call__(self, drafts: Sequence[Draft], encoding: Encoding) -> Encoded:
        [draft] = drafts
        picture, notes = _sized(draft, _LONGEST_EDGE if encoding.faithful else sizes.MAX_EDGE)
        if not self.has_alpha and imaging.has_transparency(picture):
            notes.append(msg("outputs.on_white"))
        if encoding.max_bytes:
            squeezed = _squeezed(picture, self.format, encoding, encoding.max_bytes, draft.whole.provenance)
            return Encoded(squeezed.data, squeezed.picture, (*notes, *squeezed.notes))
        if encoding.faithful:
            notes += [self.if_unfaithful] if self.if_unfaithful else []
            return Encoded(imaging.encode_faithfully(picture, self.format, draft.whole), picture, tuple(notes))
        return Encoded(imaging.encode(picture, self.format, provenance=draft.whole.provenance), picture, tuple(notes))


def _icon(drafts: Sequence[Draft], encoding: Encoding) -> Encoded:
    largest = max(drafts, key=lambda draft: draft.pixels)
    picture, notes = _sized(largest, sizes.MAX_EDGE)
    data = imaging.icon([draft.at_its_size() for draft in drafts])
    if encoding.max_bytes and len(data) > encoding.max_bytes:
        raise Refusal("outputs.will_not_fit", pixels=largest.pixels, format="ico", least=len(data) // 1000 + 1)
    return Encoded(data, picture, tuple(notes))


ENCODERS: dict[str, Callable[[Sequence[Draft], Encoding], Encoded]] = {
    "png": _Still("png"),
    "webp": _Still("webp"),
    "jpg": _Still("jpg", has_alpha=False, if_unfaithful=msg("outputs.jpeg_differs")),
    "avif": _Still("avif", if_unfaithful=msg("outputs.avif_differs")),
    "ico": _icon,
}


def _sized(draft: Draft, longest_edge: int) -> tuple[Picture, list[Message]]:
    """The picture at its size, and notes on what it has lost."""
    target, detail = draft.pixels, draft.crop.size
    if max(target) > longest_edge:
        raise Refusal("outputs.too_large", pixels=target, limit=sizes.MAX_EDGE)
    notes = list(draft.notes)
    if draft.whole.animated:
        notes.append(msg("outputs.one_frame"))
    if target.width > detail.width + 1 or target.height > detail.height + 1:
        notes.append(msg("outputs.scaled_up", source=imaging.pixels_of(draft.whole.picture), target=target))
    return draft.at_its_size(), notes


def _squeezed(
    full: Picture, file_format: Format, encoding: Encoding, max_bytes: int, provenance: Provenance | None
) -> Encoded:
    """What gives way first is a PNG that nobody asked for, then quality, and last pixels that nobody asked for."""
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
            pixels = imaging.pixels_of(picture)
            raise Refusal("outputs.will_not_fit", pixels=pixels, format=file_format, least=len(data) // 1000 + 1)
        factor *= 0.7 * (max_bytes / len(data)) ** 0.5  # well past the mark, which leaves room for a decent quality
        picture = imaging.scaled(full, factor)
        data, compression = imaging.encode_within(picture, file_format, max_bytes, provenance)
    if factor < 1:
        costs.append(msg("outputs.scaled_down", pixels=imaging.pixels_of(picture)))
    if compression:
        costs.append(compression)
    return Encoded(data, picture, (msg("outputs.squeezed", limit=max_bytes // 1000, costs=costs),) if costs else ())
