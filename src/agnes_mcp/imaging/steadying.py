"""Laying the frames of a movement over each other, so that what stays the same between them stays in its place."""

import functools
import itertools
import math
import statistics
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.imaging.arrays import Array, view_of
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.framing import around
from agnes_mcp.imaging.splitting import Colour, Sheet

_WORKING_EDGE = 64
_ALIKE = 0.45  # as a correlation; one girl's stickers gave 0.15, and real walks and jumps 0.57 or more


def frames_of(sheet: Sheet) -> list[Picture]:
    """Return steadied frames. Each row's lowest figure stands on one line, and the rest keep their height in a jump."""
    tops = [cell.place.top - max(each.place.bottom for each in row) for row in sheet.rows for cell in row]
    return _steadied([cell.picture for cell in sheet.cells], tops, sheet.backdrop)


def steadied_in_place(pictures: Sequence[Picture]) -> list[Picture]:
    """Return separate transparent pictures steadied. They keep their size, unless a subject would then not fit."""
    frames = _steadied(pictures, [-picture.height for picture in pictures], None)
    subjects = [box for frame in frames if (box := frame.getchannel("A").getbbox())]
    needed, canvas = functools.reduce(Box.joined, (Box(*box) for box in subjects)), pixels_of(frames[0])
    size = Pixels(max(needed.size.width, *(picture.width for picture in pictures)), canvas.height)
    return [frame.crop(around(needed, size, canvas)) for frame in frames]


def are_one_figure(pictures: Sequence[Picture]) -> bool:
    """Return whether most pictures look much like the one before them, once the two are laid over each other."""
    factor = math.ceil(max(max(picture.size) for picture in pictures) / _WORKING_EDGE)
    looks = [_reduced(_without_backdrop(picture, None), factor) for picture in pictures]
    return statistics.median(itertools.starmap(_likeness, itertools.pairwise(looks))) > _ALIKE


def _likeness(look: Array, other: Array) -> float:
    """Return how alike two pictures are in their detail alone, since any two round shapes of one colour are alike."""
    look, other = (each - cv2.GaussianBlur(each, (0, 0), 4) for each in (look, other))
    height, width = look.shape[:2]
    around = cv2.copyMakeBorder(other, height, height, width, width, cv2.BORDER_CONSTANT)
    agreement = cv2.matchTemplate(around, look, cv2.TM_CCORR).max()
    return float(agreement / max(1, np.linalg.norm(look) * np.linalg.norm(other)))


def _steadied(pictures: Sequence[Picture], tops: Sequence[int], backdrop: Colour | None) -> list[Picture]:
    """Return the pictures on canvases of one size, each at its top, moved sideways to match the one of median width."""
    looks = [_without_backdrop(picture, backdrop) for picture in pictures]
    ordinary = sorted(looks, key=lambda look: look.shape[1])[(len(looks) - 1) // 2]
    lefts = [_offset(look, ordinary) for look in looks]
    places = [Pixels(*each.size).box.moved(left, top) for each, left, top in zip(pictures, lefts, tops, strict=True)]
    whole = functools.reduce(Box.joined, places)
    frames = []
    for picture, place in zip(pictures, places, strict=True):
        frames.append(frame := Image.new(picture.mode, whole.size, backdrop or 0))
        frame.paste(picture, (place.left - whole.left, place.top - whole.top))
    return frames


def _without_backdrop(picture: Picture, backdrop: Colour | None) -> Array:
    """Return the picture as an array that is zero wherever nothing is drawn, so that it can be padded."""
    if backdrop:
        return np.asarray(np.subtract(np.asarray(picture), backdrop, dtype=np.float32))
    return np.asarray(picture.convert("RGBa"), np.float32)


def _offset(look: Array, other: Array) -> int:
    """Return how far to the right of `other`'s left edge `look`'s lies, where the two agree best at any height."""
    if look is other:
        return 0
    factor = math.ceil(max(*look.shape[:2], *other.shape[:2]) / _WORKING_EDGE)
    small, small_other = (_reduced(each, factor) for each in (look, other))
    height, width = small.shape[:2]
    around = cv2.copyMakeBorder(small_other, height, height, width, width, cv2.BORDER_CONSTANT)
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, small, cv2.TM_CCORR))
    best, step = ((x - width) * factor, (y - height) * factor), max(1, factor // 2)
    agreement = {best: _agreement(look, other, *best)}
    while step:  # then uphill at full size, in ever smaller steps
        for across, down in ((step, 0), (-step, 0), (0, step), (0, -step)):
            if (place := (best[0] + across, best[1] + down)) not in agreement:
                agreement[place] = _agreement(look, other, *place)
        better = max(agreement, key=agreement.__getitem__)
        best, step = better, step // 2 if better == best else step
    return int(best[0])


def _reduced(look: Array, factor: int) -> Array:
    padded = cv2.copyMakeBorder(look, 0, -look.shape[0] % factor, 0, -look.shape[1] % factor, cv2.BORDER_CONSTANT)
    return cv2.resize(padded, (padded.shape[1] // factor, padded.shape[0] // factor), interpolation=cv2.INTER_AREA)


def _agreement(look: Array, other: Array, left: int, top: int) -> float:
    place = Box(left, top, left + look.shape[1], top + look.shape[0])
    shared = place.within(Box(0, 0, other.shape[1], other.shape[0]))
    if not shared.size.area:
        return 0
    own, others = view_of(look, shared.moved(-left, -top)), view_of(other, shared)
    return float(np.einsum("ijk,ijk->i", own, others).sum(dtype=np.float64))
