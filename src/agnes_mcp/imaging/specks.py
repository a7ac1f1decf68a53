"""Telling a cut-out's stray pixels from its small and thin parts, with Pillow alone."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from agnes_mcp.imaging.decoding import Picture

Cell = tuple[int, int]  # column and row
T = TypeVar("T")

_CELLS = 64  # along the longer edge; marks in neighbouring cells belong together
_SPECK = 6 / 1024  # in solid pixels for each pixel of the longer edge, so a tiny picture has no solid specks
_FAINT = 128
_MOST_STRAY = 0.05


def without_specks(alpha: Picture) -> Picture:
    """Return an alpha channel without the slight marks that lie apart from everything else."""
    side = math.ceil(max(alpha.size) / _CELLS)
    speck = _SPECK * max(alpha.size)
    weights = _weights(alpha, side)
    kept: set[Cell] = set()
    # Lone pixels link nothing, or scattered dust would add up to a part.
    for group in connected({cell for cell, weight in weights.items() if weight >= speck / 4}, _neighbours):
        weight = sum(weights[cell] for cell in group)
        if weight < speck:
            continue
        is_broad = weight >= max(4 * speck, 2) and not _lines_the_frame(alpha, group, side)
        if is_broad or any(any(alpha.crop(_box(cell, side)).histogram()[_FAINT:]) for cell in group):
            kept |= group

    strays = [cell for cell in weights.keys() - kept if kept.isdisjoint(_neighbours(cell))]
    if not strays or sum(weights[cell] for cell in strays) > _MOST_STRAY * sum(weights.values()):
        return alpha  # so many of them are the subject, as stars or snow are
    cleaned = alpha.copy()
    for cell in strays:
        cleaned.paste(0, _box(cell, side))
    return cleaned


def _weights(alpha: Picture, side: int) -> dict[Cell, float]:
    """Return how many solid pixels each cell's content amounts to. Empty cells are left out."""
    weights = {}
    width = math.ceil(alpha.width / side) * side
    for row, top in enumerate(range(0, alpha.height, side)):
        strip = alpha.crop((0, top, width, top + side))
        if not strip.getbbox():
            continue
        means = array("f", strip.convert("F").reduce(side).tobytes())  # in bytes, a hair would round to nothing
        for column, mean in enumerate(means):
            if mean:
                weights[column, row] = mean * side * side / 255
    return weights


def connected(places: set[T], neighbours: Callable[[T], Iterable[T]]) -> Iterator[set[T]]:
    """Yield the groups of places that are joined through their neighbours."""
    left = set(places)
    while left:
        group = [left.pop()]
        for place in group:  # it grows as it is read
            found = left.intersection(neighbours(place))
            left -= found
            group.extend(found)
        yield set(group)


def _lines_the_frame(alpha: Picture, group: set[Cell], side: int) -> bool:
    """Return whether a group keeps to the outermost cells, where scaling and compression leave their marks."""
    right, bottom = alpha.width - side, alpha.height - side
    return not any(side < (column + 1) * side <= right and side < (row + 1) * side <= bottom for column, row in group)


def _neighbours(cell: Cell) -> list[Cell]:
    column, row = cell
    return [(column + across, row + down) for across in (-1, 0, 1) for down in (-1, 0, 1)]


def _box(cell: Cell, side: int) -> tuple[int, int, int, int]:
    column, row = cell
    return column * side, row * side, (column + 1) * side, (row + 1) * side
