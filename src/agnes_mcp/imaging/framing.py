"""Which part of a picture a file shows."""

import math

from PIL import Image

from agnes_mcp.domain import Anchor, Box, Pixels
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.transparency import is_cut_out, subject_of

_KEEP = {"center": (0.5, 0.5), "top": (0.5, 0), "bottom": (0.5, 1), "left": (0, 0.5), "right": (1, 0.5)}
_MARGIN = 0.02  # around a subject that had to be given more room


def frame(picture: Picture, shape: Pixels, anchor: Anchor = "center", seen: Box | None = None) -> Box:
    """The largest part in this shape: the one that was `seen` before, or as near to it as can be.

    For a cut-out it holds all of the subject, and so may reach beyond the picture. Only an anchor overrules that.
    """
    if seen and math.isclose(seen.size.aspect, shape.aspect, rel_tol=0.01):
        return seen
    whole = pixels_of(picture)
    scale = min(whole.width / shape.width, whole.height / shape.height)
    size = Pixels(*(min(limit, max(1, round(edge * scale))) for edge, limit in zip(shape, whole, strict=True)))
    across, down = _KEEP[anchor]
    box = size.box.moved(int((whole.width - size.width) * across), int((whole.height - size.height) * down))
    box = around(seen, size, whole) if seen else box
    if box == whole.box or anchor != "center" or not (subject := is_cut_out(picture) and subject_of(picture)):
        return box
    if subject.within(box) == subject:
        return box
    needed = max(subject.size.width / size.width, subject.size.height / size.height)
    if needed > 1:
        size = Pixels(*(round(edge * needed * (1 + 2 * _MARGIN)) for edge in size))
    return around(subject, size, whole)


def around(part: Box, size: Pixels, whole: Pixels) -> Box:
    """A box of this size with the part at its centre, moved to lie inside the picture wherever it fits."""

    def start(length: int, low: int, high: int, room: int) -> int:
        centred = (low + high - length) // 2
        return centred if length > room else min(max(0, centred), room - length)

    left = start(size.width, part.left, part.right, whole.width)
    return size.box.moved(left, start(size.height, part.top, part.bottom, whole.height))


def padded(picture: Picture, pixels: Pixels, anchor: Anchor) -> Picture:
    """With clear room around it, out to these pixels."""
    across, down = _KEEP[anchor]
    canvas = Image.new("RGBA", pixels)
    canvas.paste(picture, (int((pixels.width - picture.width) * across), int((pixels.height - picture.height) * down)))
    return canvas


def contained(picture: Picture, pixels: Pixels) -> Picture:
    """All of it, at the middle of these pixels."""
    scale = min(pixels.width / picture.width, pixels.height / picture.height)
    size = [max(1, round(edge * scale)) for edge in picture.size]
    return padded(picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2), pixels, "center")


def stretched(picture: Picture, pixels: Pixels) -> Picture:
    return picture.resize(pixels, Image.Resampling.LANCZOS)


def shown(picture: Picture, box: Box, pixels: Pixels) -> Picture:
    """That part of the picture, at these pixels."""
    if box.within(pixels_of(picture).box) != box:
        picture, box = picture.crop(box), box.size.box
    # A box in whole pixels is only nearly of the right shape, so a sliver of it is left out.
    scale = min(box.size.width / pixels.width, box.size.height / pixels.height)
    width, height = min(pixels.width * scale, box.size.width), min(pixels.height * scale, box.size.height)
    if scale == 1:
        return picture if picture.size == pixels else picture.crop(pixels.box.moved(box.left, box.top))
    return picture.resize(pixels, Image.Resampling.LANCZOS, (box.left, box.top, box.left + width, box.top + height))
