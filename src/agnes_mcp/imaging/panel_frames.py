"""Finding the panels of a page by the frames that are drawn around them, whatever paper lies between."""

import functools

import cv2
import numpy as np

from agnes_mcp.domain import Box
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.arrays import Array, view_of

_LEAST_PANEL = 0.08  # of the page's shorter edge, which the letters of a title stay under
_LEAST_FILLED = 0.9  # of its box; a corner may be round, and a balloon may stick out
_STRAY_INK = 0.002  # of the page


class Frames(Frozen):
    boxes: list[Box]
    are_the_page: bool  # otherwise they are figures, which may have captions between them
    has_more_outside: bool  # such as a title


def find(ink: Array) -> Frames | None:
    """Return the frames, if there are several and every large shape in the ink is one."""
    boxes, outside = [], ink.copy()
    for outline in cv2.findContours(ink.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if min(width, height) < _LEAST_PANEL * min(ink.shape):
            continue
        if cv2.contourArea(outline) < _LEAST_FILLED * width * height:
            return None
        boxes.append(Box(left, top, left + width, top + height))
        view_of(outside, boxes[-1])[:] = False
    if len(boxes) < 2:
        return None
    between = np.count_nonzero(view_of(outside, functools.reduce(Box.joined, boxes)))
    fill_the_page = sum(box.size.area for box in boxes) > 0.6 * ink.size
    stray = _STRAY_INK * ink.size
    return Frames(boxes, bool(fill_the_page and between < stray), bool(np.count_nonzero(outside) > stray))
