"""Cutting a sheet along a grid: at the seams between its tiles, at the lanes between its figures, or evenly."""

import itertools
import math

import cv2
import numpy as np

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.imaging.arrays import Array, box_of, largest, view_of
from agnes_mcp.imaging.rules import Span, between

_WORKING_EDGE = 512
_MOST_ALONG, _LEAST_TILE = 10, 24  # tiles along one edge, and working pixels along one tile
_FAINTEST_STEP = 3  # levels, as between two studio greys
_LEAST_SEAM = 0.3  # of its length; two tiles may happen to have one ground
_SEAM_ASTRAY, _LANE_ASTRAY = 0.06, 0.4  # of a cell, from the even place


def even_tiles(size: Pixels, columns: int, rows: int) -> list[Box]:
    tile = Pixels(size.width // columns, size.height // rows).box
    places = itertools.product(range(rows), range(columns))
    return [tile.moved(x * size.width // columns, y * size.height // rows) for y, x in places]


def between_seams(pixels: Array) -> list[Box]:
    """Return the tiles of a picture that changes abruptly along evenly spaced lines, or else the whole picture."""
    height, width = pixels.shape[:2]
    factor = math.ceil(max(height, width) / _WORKING_EDGE)
    if min(height, width) < _LEAST_TILE * factor:
        return [Box(0, 0, width, height)]
    whole_blocks = pixels[: height - height % factor, : width - width % factor]
    small = cv2.resize(whole_blocks, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
    rows = between([_seam_span(pixels.transpose(1, 0, 2), at, factor) for at in _seams(cv2.transpose(small))], height)
    columns = between([_seam_span(pixels, at, factor) for at in _seams(small)], width)
    return [Box(left, top, right, bottom) for (top, bottom), (left, right) in itertools.product(rows, columns)]


def _seams(pixels: Array) -> list[int]:
    """Return the upright seams of the finest even grid that has one at each of its lines."""
    width = pixels.shape[1]
    padded = cv2.copyMakeBorder(pixels, 0, 0, 5, 5, cv2.BORDER_REPLICATE)
    steps = largest(cv2.absdiff(padded[:, 2:], padded[:, :-2])).astype(np.int16)
    step, beside = steps[:, 4:-4], np.maximum(steps[:, :-8], steps[:, 8:])
    shares = ((step >= _FAINTEST_STEP) & (step > 2 * beside)).mean(0)

    for count in range(min(_MOST_ALONG, width // _LEAST_TILE), 1, -1):
        reach = round(_SEAM_ASTRAY * width / count)
        starts = [round(number * width / count) - reach for number in range(1, count)]
        peaks = [start + int(shares[start : start + 2 * reach + 1].argmax()) for start in starts]
        elsewhere = np.delete(shares, [peak + offset for peak in peaks for offset in range(-3, 4)])[4:-4]
        # Graph paper, a fence and the frames of panels have lines as good in other places.
        if shares[peaks].min() >= _LEAST_SEAM and shares[peaks].mean() > 1.5 * elsewhere.max():
            return peaks
    return []


def _seam_span(pixels: Array, seam: int, factor: int) -> Span:
    """Return the columns that a seam colours at full size. A clean step has none, so that a tile set loses nothing."""
    start, end = (seam - 4) * factor, (seam + 5) * factor
    steps = largest(np.abs(np.diff(pixels[::factor, start:end].astype(np.int16), axis=1))).mean(0)
    steps -= np.median(steps)
    steep = start + 1 + np.flatnonzero(steps >= 0.2 * steps.max())
    return int(steep[0]), int(steep[-1])


def between_lanes(drawn: Array, columns: int, rows: int) -> list[Box]:
    """Return a grid whose lines are moved into the gaps between figures. It is empty if a line finds no gap."""
    if not (whole := box_of(drawn)).size.area:
        return []
    height, width = drawn.shape
    boxes = []
    for top, bottom in _spans_between_lanes(view_of(drawn, whole).mean(1), rows, whole.top, height):
        row = drawn[top:bottom, whole.left : whole.right]
        spans = _spans_between_lanes(row.mean(0), columns, whole.left, width)
        boxes += [Box(left, top, right, bottom) for left, right in spans]
    return boxes if len(boxes) == columns * rows else []


def _spans_between_lanes(ink: Array, count: int, offset: int, length: int) -> list[Span]:
    """Part a length where `ink`, the drawn share of each line from `offset` on, is least."""
    cell = len(ink) / count
    if cell < 8:
        return []
    blurred = cv2.GaussianBlur(ink[None], (0, 0), cell / 20)[0]  # so that the middle of the widest gap wins
    lanes = []
    for number in range(1, count):
        start, end = (round((number + side * _LANE_ASTRAY) * cell) for side in (-1, 1))
        lanes.append(start + int((ink + blurred)[start:end].argmin()))
    if (ink[lanes] > 0.3 * ink.mean()).any():
        return []
    return list(itertools.pairwise([0, *(offset + lane for lane in lanes), length]))
