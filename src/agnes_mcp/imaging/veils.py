"""Veils: smoke, glass, glows and whatever else the key shows through.

One pixel cannot tell white glass on green from pale green paint. So an area is judged whole, and without a sign that
it is see-through it stays opaque.
"""

import cv2
import numpy as np

from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.arrays import Array, grown, largest, parts_of, spread, touching
from agnes_mcp.imaging.background import Background, angle_between, behind_haze, hue_between

_STEP = 32  # levels across three cells at which one area ends and another begins
_THIN = 0.4  # the density up to which the key outweighs what is in front of it
_MOST_AREAS = 64
_COARSE = 4  # cells to a side of the field of directions


class Veils(Frozen):
    area: Array
    background: Background  # measured anew, without their haze
    directions: Array  # the way in which the veil near each place draws the key's colour, at a small size
    overshoots: Array  # the least and the most by which its own colour's excess is below zero, at a small size


class _Grid(Frozen):
    """The picture in cells, each half an edge wide, and what each is part of."""

    colours: Array
    back: Array
    density: Array  # the share of the key's excess that is gone
    smoke: Array  # glows too: whatever fades into the background
    glass: Array
    overshoots: Array


def find(pixels: Array, keyish: Array, background: Background, reach: int) -> Veils | None:
    height, width = keyish.shape
    size = max(1, 2 * width // reach), max(1, 2 * height // reach)
    colours = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    grid = _classify_cells(colours, background)
    if grid and grid.smoke.any():
        background = behind_haze(background, grid.smoke)
        grid = _classify_cells(colours, background)
    if not grid:
        return None
    chosen, directions = _without_opaque_parts(grid)

    clear = background.matches(pixels, background.at(width, height))
    area = _resized(chosen, (width, height)) & ~clear
    # Its rim and its streaks are too steep to have been chosen. They are told from an opaque neighbour by being thin.
    rest = keyish & ~clear & ~area
    rest &= ~grown(grown(rest, -reach), reach + 1)
    area |= rest & grown(area, 2 * reach)
    return Veils(area, background, directions, cv2.dilate(grid.overshoots, np.ones((9, 9), np.uint8)))


def _classify_cells(colours: Array, background: Background) -> _Grid | None:
    """Return which cells are smoke and which are glass, or None if none is a veil."""
    back = background.at(colours.shape[1], colours.shape[0])
    empty = background.matches(colours, back)
    density = 1 - background.excess(colours) / np.maximum(background.excess(back), 1).astype(np.float32)
    if not grown((density < 0.9) & ~empty, -2).any():
        return None
    step = largest(cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    fading = grown(empty, 1) & (step <= _STEP / 2)
    smoke, glass, overshoots = _find_smoke_and_glass(
        (step < _STEP) & ~empty, colours, back, density, fading, background
    )
    if not smoke.any() and not glass.any():
        return None
    return _Grid(colours, back, density, smoke, glass, overshoots)


def _without_opaque_parts(grid: _Grid) -> tuple[Array, Array]:
    """Return the cells of the veils without their opaque parts, and the veils' directions.

    An opaque part may run into smoke with no step, but it lies off the line from the key to the smoke's colour.
    """
    chosen = grid.smoke | grid.glass
    sure = grid.glass | (grid.smoke & (grid.density < _THIN))
    shift = grid.colours.astype(np.float32) - grid.back
    directions = _directions(shift, sure)
    dense = np.nonzero(chosen & ~sure)
    expected = _looked_up(directions, dense, chosen.shape)
    chosen[dense] = (hue_between(shift[dense], expected) < 12) & (angle_between(shift[dense], expected) < 22)
    return touching(chosen, sure), directions


def unmixed(veils: Veils, at: tuple[Array, ...], colour: Array, back: Array) -> tuple[Array, Array]:
    """Return the alpha and the veil's colour at these pixels. That lies on the line from the key through the pixel."""
    key, shift = veils.background, colour - back
    full = np.maximum(key.excess(back), 1)
    density = np.maximum(1 - key.excess(colour) / full, 0.01)
    # Where the line loses the key's tint it is grey for smoke. For a glow it is not, and the true colour lies further.
    beyond = 2 * np.maximum(_chroma(back + shift / density[:, None]) - 20, 0)
    bounds = _looked_up(veils.overshoots, at, veils.area.shape)
    beyond = beyond.clip(bounds[:, 0], bounds[:, 1])
    if (coloured := np.flatnonzero(beyond)).size:
        there = tuple(axis[coloured] for axis in at)
        turn = hue_between(shift[coloured], _looked_up(veils.directions, there, veils.area.shape))
        beyond[coloured] *= ((18 - turn) / 8).clip(0, 1)
    room = np.where(shift > 0, 255 - back, back)
    least = largest(np.abs(shift) / np.maximum(room, 60))  # any less would need a colour that does not exist
    alpha = np.maximum(density * full / (full + beyond), np.minimum(least, density)).clip(0.01, 1)
    front = (back + shift / alpha[:, None]).clip(0, 255)
    # It starts from nothing where the clear background ends.
    off = np.maximum(largest(np.abs(shift)), 1)
    return alpha * (4 * (1 - key.tolerance / off)).clip(0, 1), front


def _find_smoke_and_glass(
    smooth: Array, colours: Array, back: Array, density: Array, fading: Array, background: Background
) -> tuple[Array, Array, Array]:
    """Return which of the smooth areas are smoke, which are glass, and the `overshoots` of each."""
    smoke, glass = np.zeros_like(smooth), np.zeros_like(smooth)
    overshoots = np.zeros((*smooth.shape, 2), np.uint8)
    count, labels = parts_of(smooth)
    sizes = np.bincount(labels[grown(smooth & (density < 0.8), -1)], minlength=count)
    for part in np.argsort(-sizes)[:_MOST_AREAS]:
        if sizes[part] < 12:
            break
        inside = labels == part
        at = np.flatnonzero(inside)
        at = at[:: 1 + len(at) // 4096]
        colour, back_colour = (each.reshape(-1, 3)[at].astype(np.float32) for each in (colours, back))
        share = density.take(at)
        shift = colour - back_colour
        if np.count_nonzero(inside & fading) > np.count_nonzero(inside) ** 0.5 / 2:
            kind, is_veil = smoke, _is_smoke(shift, back_colour, share)
        else:
            kind, is_veil = glass, _is_glass(shift, back_colour, share, background)
        if is_veil:
            kind |= inside
            overshoots[inside] = _overshoots(shift, share, background.excess(colour))
    return smoke, glass, overshoots


def _overshoots(shift: Array, density: Array, excess: Array) -> tuple[int, int]:
    """Return the least and the most by which the excess of a veil's own colour may be below zero.

    A core that is well free of the key is taken as opaque. If the rest points at it, it is the veil's colour.
    """
    overshoot = -int(np.percentile(excess, 1))
    if overshoot < 20:
        return 0, 255
    core = shift[excess <= -overshoot].mean(0)
    rest = shift[density <= np.median(density)].mean(0)
    return (overshoot if angle_between(core, rest) < 12 else 0), overshoot


def _is_smoke(shift: Array, back_colour: Array, density: Array) -> bool:
    """Return whether an area that fades into the background is smoke or a glow."""
    thin = density < _THIN
    tinted = density < 1
    is_glow = tinted.mean() > 0.33 and thin[tinted].mean() > 0.3  # a strong colour soon outweighs the key
    if thin.mean() < 0.2 and not is_glow:  # an opaque thing that is out of focus
        return False
    if np.percentile(density, 97) < 0.2:  # light on the background
        return False
    front = back_colour[thin].mean(0) + shift[thin].mean(0) / max(density[thin].mean(), 0.01)
    return bool(front.max() > 58)  # or it is a shadow


def _is_glass(shift: Array, back_colour: Array, density: Array, background: Background) -> bool:
    """Return whether an area that has an edge is glass."""
    front = back_colour + shift / np.maximum(density, 0.01)[:, None]
    if np.median(largest(front)) < 100:  # a shadow, or a dark part in the key's hue
        return False
    lit = back_colour[:, background.strong].mean(1)
    seen = lit + shift[:, background.strong].mean(1)
    if lit.std() > 1.5:  # the background is uneven enough to be looked for
        expected = (1 - np.median(density)) * lit
        if (seen - expected).var() < 0.4 * expected.var():
            return True
        if density.std() < 0.03 and seen.var() < 0.5 * expected.var():  # flat paint
            return False
    is_pale = (largest(-front) < -170) & (_chroma(front) < 60)
    return bool(is_pale.mean() > 0.8 and (density < _THIN).mean() > 0.3)


def _directions(shift: Array, sure: Array) -> Array:
    """Return the way in which a veil shifts the key's colour at each place, carried over from the `sure` places."""
    weights: Array = sure.astype(np.float32)
    size = max(1, shift.shape[1] // _COARSE), max(1, shift.shape[0] // _COARSE)
    sums = cv2.resize(shift * weights[..., None], size, interpolation=cv2.INTER_AREA)
    weights = cv2.resize(weights, size, interpolation=cv2.INTER_AREA)
    return spread(sums / np.maximum(weights, 1e-6)[..., None], weights)


def _looked_up(field: Array, at: tuple[Array, ...], shape: tuple[int, ...]) -> Array:
    return np.asarray(field[at[0] * field.shape[0] // shape[0], at[1] * field.shape[1] // shape[1]])


def _resized(area: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(area.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def _chroma(colours: Array) -> Array:
    return np.asarray(largest(colours) + largest(-colours))
