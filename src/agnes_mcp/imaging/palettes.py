"""Flat art as a few colours, and each pixel as a blend of two of them. All colours here are premultiplied RGBA.

The nearest colour would not do for a soft edge: between black and white it finds grey, or red, and draws a halo.
"""

import itertools

import cv2
import numpy as np

from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.arrays import Array, grown

_MOST_COLOURS = 24
_SAMPLES = 40_000
# These are distances between colours, in levels of 255.
_EVEN = 14  # across the neighbours of a pixel that is inside a shape
_SAME = 20
_DISTINCT = 40
_STEP = 40
_FOREIGN = 16  # the cost of explaining a pixel by a colour that has no shape nearby
_SLIGHT_ERROR = 4.5
_MOST_ERROR = 12

_LEAST_SHARE = 0.0003  # of the samples, for a colour
_MOST_BLENDED = 0.1  # of the changes of colour, in pixel art
_MOST_SLOPES = 0.15  # of the borders between colours, in flat art


class Blend(Frozen):
    palette: Array
    first: Array  # for each pixel, a place in the palette
    second: Array
    amount: Array  # of the second, out of 255

    def share_of(self, label: int) -> Array:
        return np.asarray((self.first == label) * (255 - self.amount) + (self.second == label) * self.amount)


def as_blend(levels: Array) -> Blend | None:
    """Return the picture as a blend, or None for a photograph or anything else that a few flat colours cannot show."""
    colours = _denoised(levels)
    spread = _lengths(cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    even = spread < _EVEN
    if not even.any():
        return None
    palette = _palette_of(_sampled(colours[even]))
    palette = _with_line_colours(palette, _sampled(colours[~even]))
    first, errors = _nearest(colours, palette)
    inside = even & (errors < _SAME)
    nearby = [grown(inside & (first == label), 3)[~inside] for label in range(len(palette))]
    second, amount = first.copy(), np.zeros_like(first)
    first[~inside], second[~inside], amount[~inside], errors[~inside] = _unmixed(colours[~inside], palette, nearby)
    if _is_shaded(np.where(amount > 127, second, first), spread, errors):
        return None
    return Blend(palette, first, second, amount)


def _is_shaded(labels: Array, spread: Array, errors: Array) -> bool:
    """Return whether the colours meet on slopes and fit badly in between, as in a photograph. Flat art has steps."""
    subject = labels != np.bincount(labels.ravel()).argmax()  # a wide, plain background would hide the error
    error = errors[subject].mean() if subject.any() else 0
    if error < _SLIGHT_ERROR:
        return False
    borders = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    step = _STEP * max(1, 192 / max(labels.shape))  # in a thumbnail, slopes are steeper
    return bool(error > _MOST_ERROR or (spread[borders] < step).mean() > _MOST_SLOPES)


def has_soft_edges(levels: Array) -> bool:
    """Return whether many changes of colour pass through one pixel that is a blend of those on either side."""
    rows = levels[:: 1 + len(levels) // 256].astype(np.float32)
    steps = _lengths(rows[:, 1:] - rows[:, :-1])
    into, out_of, across = steps[:, :-1], steps[:, 1:], _lengths(rows[:, 2:] - rows[:, :-2])
    blended = (into > 0) & (out_of > 0) & (into + out_of < across + 1)
    return bool(blended.sum() > (steps > 0).sum() * _MOST_BLENDED)


def _denoised(levels: Array) -> Array:
    colours = levels.astype(np.float32)
    colours[..., :3] = cv2.bilateralFilter(np.ascontiguousarray(levels[..., :3]), 5, 20, 2)
    return colours


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...c,...c", vectors, vectors)))


def _sampled(values: Array) -> Array:
    if len(values) <= _SAMPLES:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLES)]


def _nearest(colours: Array, palette: Array) -> tuple[Array, Array]:
    """Return the index of each colour's nearest in the palette, and how far it is from that."""
    labels = np.zeros(colours.shape[:-1], np.uint8)
    least = np.full(labels.shape, np.inf, np.float32)
    for label, colour in enumerate(palette):
        distances = _lengths(colours - colour)
        labels[distances < least] = label
        least = np.minimum(least, distances)
    return labels, least


def _palette_of(samples: Array) -> Array:
    """Return a palette of the commonest colour, then the commonest of those unlike it, and so on."""
    least = len(samples) * _LEAST_SHARE
    palette: list[Array] = []
    while len(samples) and len(palette) < _MOST_COLOURS:
        colour = _commonest(samples)
        alike = _lengths(samples - colour) < _SAME
        if alike.sum() >= least or not palette:
            palette.append(colour)
        samples = samples[~alike]
    return np.array([_snap_alpha(colour) for colour in palette])


def _with_line_colours(palette: Array, edges: Array) -> Array:
    """Add the colours of thin lines, which have no inside and so show only as edge pixels that no blend explains."""
    least = max(4, len(edges) * 0.02)
    while len(palette) < _MOST_COLOURS:
        *_, errors = _unmixed(edges, palette, [np.ones(len(edges), bool)] * len(palette))
        unexplained = errors > _DISTINCT
        if unexplained.sum() < least:
            break
        edges, errors = edges[unexplained], errors[unexplained]
        purest = edges[errors >= np.quantile(errors, 0.75)]
        palette = np.vstack([palette, _snap_alpha(_commonest(purest))])
    return palette


def _commonest(samples: Array) -> Array:
    bins = (samples // 8).astype(np.uint8).view(np.uint32).ravel()
    values, counts = np.unique(bins, return_counts=True)
    return np.asarray(np.median(samples[bins == values[counts.argmax()]], axis=0))


def _snap_alpha(colour: Array) -> Array:
    """Return the colour wholly clear or wholly opaque, if it is nearly so."""
    if colour[3] < 16:
        return np.zeros_like(colour)
    return np.asarray(colour / colour[3] * 255).round() if colour[3] > 239 else colour


def _unmixed(colours: Array, palette: Array, nearby: list[Array]) -> tuple[Array, Array, Array, Array]:
    """Return the two palette indices that best explain each colour, the amount of the second, and the error."""
    first, second, amounts = np.zeros((3, len(colours)), np.uint8)
    squares = [_lengths(colours - colour) ** 2 for colour in palette]
    costs = [~near * np.float32(_FOREIGN) for near in nearby]
    errors = np.sqrt(squares[0])
    least = np.full(len(colours), np.inf, np.float32)
    for one, other in itertools.combinations(range(len(palette)), 2):
        span = max(1.0, float(_lengths(palette[one] - palette[other])) ** 2)
        along = (squares[one] - squares[other] + span) / (2 * span)
        amount = along.clip(0, 1)
        error = np.sqrt(np.abs(squares[one] + span * amount * (amount - 2 * along)))
        # Beside a thin black line, grey is more likely a part of black than the whole of a grey from elsewhere.
        cost = error + (costs[one] + costs[other]) * (1 - span**0.5 / 2000)
        better = np.flatnonzero(cost < least)
        first[better], second[better], amounts[better] = one, other, (amount[better] * 255).round()
        errors[better], least[better] = error[better], cost[better]
    return first, second, amounts, errors
