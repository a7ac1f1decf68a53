"""Array operations for the modules that use OpenCV. It is slow to import, so they are loaded only when needed."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from agnes_mcp.domain import Box

Array = NDArray[Any]


def grown(area: Array, by: int) -> Array:
    """Return a boolean area grown by `by` pixels all round, or shrunk if that is negative."""
    square = np.ones((2 * abs(by) + 1,) * 2, np.uint8)
    return (cv2.dilate if by > 0 else cv2.erode)(area.view(np.uint8), square).view(bool)


def view_of(array: Array, box: Box) -> Array:
    return array[box.top : box.bottom, box.left : box.right]


def box_of(area: Array) -> Box:
    left, top, width, height = cv2.boundingRect(area.view(np.uint8))
    return Box(left, top, left + width, top + height)


def depth_in(area: Array) -> Array:
    """Return how far each pixel of an area is from the nearest pixel outside it."""
    return cv2.distanceTransform(area.view(np.uint8), cv2.DIST_L2, 3)


def largest(colours: Array) -> Array:
    """Return each colour's largest channel. This is several times faster than `max` along so short an axis."""
    return np.asarray(np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2]))


def smallest(colours: Array) -> Array:
    return np.asarray(np.minimum(np.minimum(colours[..., 0], colours[..., 1]), colours[..., 2]))


def rim_of(area: Array, width: int = 1) -> Array:
    """Return a mask of the outermost pixels of a picture that has the area's size."""
    rim = np.ones(area.shape[:2], bool)
    rim[width:-width, width:-width] = False
    return rim


def parts_of(area: Array) -> tuple[int, Array]:
    """Return the number of an area's connected parts, counting all outside it as part 0, and each pixel's part."""
    return cv2.connectedComponents(area.view(np.uint8), connectivity=4)


def pieces_of(area: Array) -> tuple[int, Array]:
    """Return what `parts_of` does, but join pixels that meet at a corner, as those of a slanting hair do."""
    return cv2.connectedComponents(area.view(np.uint8), connectivity=8)


def touching(area: Array, other: Array) -> Array:
    """Return the connected parts of `area` that overlap `other`."""
    if not area.any():
        return area
    count, labels = parts_of(area)
    kept = np.zeros(count, bool)
    kept[labels[area & other]] = True
    found = np.zeros(area.shape, bool)
    found[area] = kept[labels[area]]
    return found


def spread(values: Array, weights: Array) -> Array:
    """Return the values, which have channels, carried smoothly from where they have weight to where they have none."""
    weights = weights.astype(np.float32)[..., None]
    return _spread(values.astype(np.float32) * weights, weights)


def _spread(sums: Array, weights: Array) -> Array:
    height, width = weights.shape[:2]
    if max(height, width) <= 2:
        return np.broadcast_to(sums.sum((0, 1)) / max(float(weights.sum()), 1e-9), sums.shape).astype(np.float32)
    half_sums, half_weights = cv2.pyrDown(sums), cv2.pyrDown(weights)[..., None]
    boost = np.minimum(4, 1 / np.maximum(half_weights, 1e-9))  # a thin ring still decides its own surroundings
    coarse = cv2.pyrUp(_spread(half_sums * boost, half_weights * boost), dstsize=(width, height))
    return np.asarray(sums + (1 - weights) * coarse)
