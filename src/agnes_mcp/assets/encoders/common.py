"""The result type and the helpers that all encoders share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agnes_mcp import imaging
from agnes_mcp.assets.draft import Draft, notes_on_what_was_not_read
from agnes_mcp.domain import Encoding
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import ImageInfo, Picture
from agnes_mcp.imaging.animation import AtlasFrame, Effort
from agnes_mcp.messages import Message, msg

if TYPE_CHECKING:
    from agnes_mcp.imaging.layers.composing import Composition

LONGEST_EDGE = 16383  # WebP's limit
_MIN_LEGIBLE_TEXT_SIZE = 9  # pixels
_SHARP_PRINT_DPI = 200


class Encoded(Frozen):
    data: bytes
    picture: Picture  # for its preview
    notes: tuple[Message, ...] = ()
    info: ImageInfo | None = None  # set only for a file that is not a bitmap
    atlas: Sequence[AtlasFrame] = ()  # for the JSON file beside a sprite sheet


Encoder = Callable[[Iterable[Draft], Encoding], Encoded]


def first_that_fits(efforts: Sequence[Effort], encode: Callable[[Effort], Encoded], max_bytes: int | None) -> Encoded:
    """Encode with each effort in turn until the file is small enough, and add a note on what that has cost."""
    for effort in efforts:
        encoded = encode(effort)
        if not max_bytes or len(encoded.data) <= max_bytes:
            break
    else:
        raise will_not_fit(encoded)
    if not max_bytes or effort is efforts[0]:
        return encoded
    fewer = msg("outputs.fewer_colours", colours=effort.colours) if effort.colours else None
    cost = fewer or msg("outputs.lower_quality", quality=effort.quality)
    return replace(encoded, notes=(*encoded.notes, msg("outputs.squeezed", limit=max_bytes // 1000, costs=[cost])))


def will_not_fit(smallest: Encoded) -> Refusal:
    info = smallest.info or imaging.identify(smallest.data)
    return Refusal("outputs.will_not_fit", pixels=info.pixels, format=info.format, least=len(smallest.data) // 1000 + 1)


def unique_notes(notes: Iterable[Message]) -> list[Message]:
    """Return the notes with only one for each message key."""
    return list({note.key: note for note in notes}.values())


def sized(draft: Draft, longest_edge: int) -> tuple[Picture, list[Message]]:
    """Return the picture at its size and with its layers, and notes on what it has lost."""
    notes = notes_on(draft, longest_edge)
    if not draft.layers:
        return draft.resized_picture(), notes
    composition = draft.composed()
    return composition.flat(), [*notes, *notes_on_its_words(composition)]


def notes_on_its_words(composition: "Composition") -> list[Message]:
    sizes = [text.size for text in composition.texts if text.size < min(text.paragraph.size, _MIN_LEGIBLE_TEXT_SIZE)]
    return [msg("layers.tiny", size=round(min(sizes)))] if sizes else []


def notes_on(draft: Draft, longest_edge: int) -> list[Message]:
    """Return notes on what the draft loses at its size, and refuse a size that is too large."""
    target, detail = draft.pixels, draft.crop.size
    if max(target) > longest_edge:
        raise Refusal("outputs.too_large", pixels=target, limit=longest_edge)
    notes = [*draft.notes, *notes_on_what_was_not_read(draft.whole)]
    is_enlarged = target.width > detail.width + 1 or target.height > detail.height + 1
    if draft.page and not draft.palette:
        dpi = round(draft.page.dpi * detail.width / target.width)
        notes += [msg("outputs.coarse_print", dpi=dpi)] if dpi < min(_SHARP_PRINT_DPI, 0.9 * draft.page.dpi) else []
    elif is_enlarged and not draft.palette:
        notes.append(msg("outputs.scaled_up", source=imaging.pixels_of(draft.whole.picture), target=target))
    return notes
