"""Finding where a picture's subject is, with Pillow alone, since a crop should not wait for NumPy to load.

On a plain ground, the subject is all that has an outline. In a scene, it is what cannot be reached from the picture's
edge without a large change of colour on the way. That is the minimum barrier distance (Zhang and others, 2015).
"""

import functools
import math

from PIL import Image, ImageChops, ImageFilter, ImageOps

from agnes_mcp.domain import Box
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.specks import connected

_FINE, _COARSE = 256, 48  # pixels along the longer edge of the thumbnails, for outlines and for barriers
_LEAST_OUTLINE = 10  # levels between neighbours, which neither grain nor a soft shadow reaches
_RIM = 3  # pixels of the fine thumbnail
_MOST_SPECKS, _MOST_CROSSING = 40, 90  # pixels of outline on that rim: of a plain ground, and of a head that touches it
_LEAST_BARRIER = 12
_TOWARDS_THE_MIDDLE = 1.5  # how steeply a barrier counts for less towards the sides
_LESSER_PART = 0.3  # of the weight of the subject's heaviest part, below which a part is something else
_FAINT, _DISTINCT = 1.6, 3.2  # times the barriers of the rest: of mere texture, and of a subject beyond doubt
_HEAD = 0.25  # of a subject's height


class Subject(Frozen):
    box: Box
    head: Box  # its uppermost part
    is_on_a_plain_ground: bool  # all round, so that the ground could be continued
    certainty: float = 1  # from 0. Something stands out in a landscape too, but less.
    is_outlined: bool = True  # otherwise it may reach further than its box, as dark hair does above a face


def find_subject(picture: Picture) -> Subject | None:
    """Return the subject of an opaque picture, or None if nothing stands out."""
    fine = _thumbnail(picture, _FINE)
    if min(fine.size) < _COARSE // 2:
        return None
    outlines = _outlines(fine)
    is_plain_behind = _outlines_on_its_rim(outlines, foot=0) <= _MOST_CROSSING
    if is_plain_behind:
        mask, contrast = ImageOps.expand(ImageOps.crop(outlines, _RIM), _RIM), math.inf
    else:
        mask, contrast = _standing_out(_thumbnail(fine, _COARSE))
    if contrast < _FAINT or not (found := mask.getbbox()):
        return None
    box = Box(*found)
    spans_it = box.size.width >= fine.width - 2 * _RIM or box.size.height >= fine.height - 2 * _RIM  # as a horizon does
    is_plain = is_plain_behind and not spans_it and _outlines_on_its_rim(outlines, foot=_RIM) <= _MOST_SPECKS
    top = Box(box.left, box.top, box.right, box.top + max(1, round(_HEAD * box.size.height)))
    head = Box(*mask.crop(top).getbbox() or top.size.box).moved(box.left, box.top)
    scales = (picture.width / mask.width, picture.height / mask.height) * 2
    box, head = (Box(*(round(edge * scale) for edge, scale in zip(each, scales, strict=True))) for each in (box, head))
    return Subject(
        box, head, is_plain, certainty=min(1, (contrast - _FAINT) / (_DISTINCT - _FAINT)), is_outlined=is_plain_behind
    )


def _thumbnail(picture: Picture, edge: int) -> Picture:
    scale = min(1, edge / max(picture.size))
    width, height = (max(1, round(each * scale)) for each in picture.size)
    if scale < 1 / 4:  # nine pixels for each tell as much as all of them, and far sooner
        picture = picture.resize((3 * width, 3 * height), Image.Resampling.NEAREST)
    return picture.resize((width, height), Image.Resampling.BOX).convert("RGB")


def _outlines(picture: Picture) -> Picture:
    """Return a mask of the pixels that differ from the one before or above them."""
    steps: list[Picture] = []
    for offset in ((1, 0), (0, 1)):
        shifted = picture.copy()
        shifted.paste(picture, offset)
        steps += ImageChops.difference(picture, shifted).split()
    return functools.reduce(ImageChops.lighter, steps).point(lambda level: 255 * (level >= _LEAST_OUTLINE))


def _outlines_on_its_rim(outlines: Picture, foot: int) -> int:
    """Count the pixels of outline along the top and the sides, and in `foot` rows at the bottom."""
    inner = outlines.crop((_RIM, _RIM, outlines.width - _RIM, outlines.height - foot))
    return outlines.histogram()[255] - inner.histogram()[255]


def _standing_out(picture: Picture) -> tuple[Picture, float]:
    """Return a mask of the places behind the highest barriers, and how many times higher those are than the rest's."""
    bands, width = zip(*map(_barriers, picture.convert("YCbCr").split()), strict=True), picture.width
    barriers = [light // 2 + blue + red for light, blue, red in bands]
    columns = [math.exp(-_TOWARDS_THE_MIDDLE * ((2 * column + 1) / width - 1) ** 2) for column in range(width)]
    weights = [barrier * columns[index % width] for index, barrier in enumerate(barriers)]
    least = max(_LEAST_BARRIER, sorted(weights)[int(0.95 * len(weights))] / 2)
    mask = Image.frombytes("L", picture.size, bytes(weight >= least for weight in weights))
    without_specks = mask.filter(ImageFilter.MinFilter(3)).filter(ImageFilter.MaxFilter(3))

    marked = {index for index, is_set in enumerate(without_specks.tobytes()) if is_set}
    # None of them lies on a side, so no row runs on into the next.
    groups = connected(marked, lambda index: (index - 1, index + 1, index - width, index + width))
    parts = [(sum(weights[index] ** 2 for index in part), part) for part in groups]
    heaviest = max((weight for weight, _ in parts), default=0)
    subject = {index for weight, part in parts if weight >= _LESSER_PART * heaviest for index in part}
    inside = sum(barriers[index] for index in subject)
    contrast = inside * (len(barriers) - len(subject)) / max(1, len(subject) * (sum(barriers) - inside))
    return Image.frombytes("L", picture.size, bytes(index in subject for index in range(len(barriers)))), contrast


def _barriers(band: Picture) -> list[int]:
    """Return for each pixel the least range of levels on any way to it from the top or a side.

    No way starts at the bottom, since most figures stand on it or run off it.
    """
    width, levels = band.width, band.tobytes()
    highest, lowest = list(levels), list(levels)  # on the best way so far
    barriers = [0 if index < width or index % width in (0, width - 1) else 256 for index in range(len(levels))]
    forwards = [index for index, barrier in enumerate(barriers) if barrier]
    backwards = [index for index in reversed(forwards) if index + width < len(levels)]
    for order, neighbours in ((forwards, (-1, -width)), (backwards, (1, width)), (forwards, (-1, -width))):
        for index in order:
            level = levels[index]
            for step in neighbours:
                high, low = highest[index + step], lowest[index + step]
                if level > high:
                    high = level
                elif level < low:
                    low = level
                if high - low < barriers[index]:
                    barriers[index], highest[index], lowest[index] = high - low, high, low
    return barriers
