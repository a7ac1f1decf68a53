"""Encoding an animation."""

import math
from collections.abc import Iterable, Sequence

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.encoders.common import Encoded, first_that_fits, sized, unique_notes
from agnes_mcp.domain import Encoding
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Picture, animation
from agnes_mcp.imaging.animation import Effort
from agnes_mcp.messages import Message

_USUAL_FPS = 8


class Moving(Frozen):
    format: str
    efforts: Sequence[Effort]  # each gives a smaller file than the one before

    def __call__(self, drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
        listed = list(drafts)
        frames, notes = frames_in(listed)
        times, first = [milliseconds_of(draft, encoding) for draft in listed], listed[0]
        efforts = [Effort(quality=None), *self.efforts] if first.palette else self.efforts
        plays = first.plays if all(draft.plays == first.plays for draft in listed) else 0
        overview, _ = animation.grid(frames[:: math.ceil(len(frames) / 12)])  # a model judges a movement by its frames

        def encode(effort: Effort) -> Encoded:
            data = animation.animate(frames, times, self.format, effort, first.whole.provenance, plays)
            return Encoded(data, overview, tuple(notes))

        return first_that_fits(efforts, encode, encoding.max_bytes)


def frames_in(drafts: Sequence[Draft]) -> tuple[list[Picture], list[Message]]:
    """Return the frames and their notes. All get the first frame's size, and either all or none have alpha."""
    size, frames, notes = drafts[0].pixels, [], []
    if size.area * len(drafts) > imaging.MAX_PIXELS:
        raise Refusal("outputs.too_many_pixels", count=len(drafts), pixels=size)
    for draft in drafts:
        picture, its_notes = sized(draft, sizes.MAX_EDGE)
        frames.append(picture if picture.size == size else imaging.contained(picture, size))
        notes += its_notes
    mode = "RGBA" if any(map(imaging.has_transparency, frames)) else "RGB"
    return [frame.convert(mode) for frame in frames], unique_notes(notes)


def milliseconds_of(draft: Draft, encoding: Encoding) -> float:
    return draft.milliseconds if draft.milliseconds and not encoding.fps else 1000 / (encoding.fps or _USUAL_FPS)
