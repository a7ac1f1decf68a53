"""The straight lines in a sheet: those that are ruled between its figures, and the gutters between its panels."""

import itertools
import statistics

import numpy as np

from agnes_mcp.domain import Box
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.arrays import Array

Span = tuple[int, int]
_SAMPLES = 256  # along a row
_THICKEST_RULE, _WIDEST_GUTTER = 0.025, 0.12  # of the picture
_BLEED = 2  # pixels into which a line's colour runs


class Rules(Frozen):
    area: Array  # the lines' own pixels; a figure that crosses one is not among them
    cells: list[Box]


def ruled_lines(pixels: Array, drawn: Array) -> Rules | None:
    area = np.zeros(drawn.shape, bool)
    rows, columns = _mark_rows(pixels, drawn, area), _mark_rows(pixels.transpose(1, 0, 2), drawn.T, area.T)
    if not (rows or columns):
        return None
    height, width = drawn.shape
    places = itertools.product(between(rows, height), between(columns, width))
    return Rules(area, [Box(left, top, right, bottom) for (top, bottom), (left, right) in places])


def _mark_rows(pixels: Array, drawn: Array, area: Array) -> list[Span]:
    height, width = drawn.shape
    step = max(1, width // _SAMPLES)
    crossing = np.flatnonzero(drawn[:, ::step].mean(1) > 0.85)
    is_even, colours = np.zeros(height, bool), np.zeros((height, 3), np.int16)
    if len(crossing):
        shares, colours[crossing] = _evenness(pixels[crossing, ::step], 36)
        is_even[crossing] = shares > 0.8
    lines = []
    for top, bottom in _runs(is_even):
        if bottom - top > max(4, _THICKEST_RULE * height):
            continue
        core = (top + bottom) // 2
        beside = [row for row in (top - _BLEED - 1, bottom + _BLEED) if 0 <= row < height]
        is_alike = np.abs(pixels[beside, ::step] - pixels[core, ::step].astype(np.int16)).max(2) <= 20
        if ((is_alike & drawn[beside, ::step]).mean(1) > 0.7).any():
            continue  # it is only the evenest part of something broad, such as a row of cards
        is_on_top = np.abs(pixels[core].astype(np.int16) - colours[core]).max(1) <= 60
        top, bottom = max(0, top - _BLEED), min(height, bottom + _BLEED)
        area[top:bottom] |= is_on_top
        lines.append((top, bottom))
    return lines


def panels(pixels: Array, box: Box) -> list[Box]:
    """Return the panels in reading order. Each row may have its own number of them, so each part is searched again."""
    part = pixels[box.top : box.bottom, box.left : box.right]
    height, width = part.shape[:2]
    if len(rows := _between_gutters(part, pixels.shape[0])) > 1:
        boxes = [Box(0, top, width, bottom) for top, bottom in rows]
    elif len(columns := _between_gutters(part.transpose(1, 0, 2), pixels.shape[1])) > 1:
        boxes = [Box(left, 0, right, height) for left, right in columns]
    else:
        (top, bottom), (left, right) = (rows or [(0, height)])[0], (columns or [(0, width)])[0]
        return [Box(left, top, right, bottom).moved(box.left, box.top)]
    return [panel for each in boxes for panel in panels(pixels, each.moved(box.left, box.top))]


def without_empty_places(pixels: Array, boxes: list[Box]) -> list[Box]:
    """Return the boxes without the white, too wide for a gutter, that a last row leaves if it is not full."""
    usual = statistics.median(box.size.width for box in boxes)
    found = []
    for box in boxes:
        is_drawn = (pixels[box.top : box.bottom : 4, box.left : box.right] < 235).any(2).mean(0) > 0.015
        drawn = np.flatnonzero(is_drawn)
        if len(boxes) < 3 or (drawn.size and box.size.width < 1.3 * usual):
            found.append(box)
        elif drawn.size:
            found.append(Box(box.left + int(drawn[0]), box.top, box.left + int(drawn[-1]) + 1, box.bottom))
    return found


def _between_gutters(part: Array, whole_height: int) -> list[Span]:
    """Return the rows between gutters, which are even bands of white, grey or black that differ from both sides."""
    height, width = part.shape[:2]
    sample = part[:, :: max(1, width // _SAMPLES)]
    shares, colours = _evenness(sample, 20)
    gutters = []
    is_like_the_last = np.abs(np.diff(colours, axis=0, prepend=colours[:1])).max(1) <= 20
    for top, bottom in _runs((shares > 0.985) & (np.ptp(colours, axis=1) < 30) & is_like_the_last):
        beside = [row for row in (top - _BLEED - 1, bottom + _BLEED) if 0 <= row < height]
        differs = np.abs(sample[beside].astype(np.int16) - colours[(top + bottom) // 2]).max(2) > 20
        if bottom - top <= _WIDEST_GUTTER * whole_height and beside and differs.mean(1).min() > 0.5:
            gutters.append((max(0, top - _BLEED), min(height, bottom + 1)))
    return [(top, bottom) for top, bottom in between(gutters, height) if bottom - top > 0.05 * whole_height]


def _evenness(rows: Array, levels: int) -> tuple[Array, Array]:
    """Return, for each row, the share of it that has its usual colour, and that colour."""
    colours = np.median(rows, axis=1).astype(np.int16)
    return (np.abs(rows - colours[:, None]).max(2) <= levels).mean(1), colours


def _runs(flags: Array) -> list[Span]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def between(bands: list[Span], length: int) -> list[Span]:
    """Return what the bands leave of a length."""
    edges = [0, *itertools.chain.from_iterable(bands), length]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]
