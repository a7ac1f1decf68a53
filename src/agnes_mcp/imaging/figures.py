"""Telling the figures in a sheet apart, from where it is drawn on.

A figure is a large piece with the captions and sparks that lie nearest to it. Two that touch are parted along their
white outlines, or else at their neck.
"""

import itertools
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np

from agnes_mcp.domain import Box
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import outlines
from agnes_mcp.imaging.arrays import Array, box_of, parts_of, view_of

_SPECK = 0.0004  # of a usual piece's box
_MOST, _MOST_PIECES = 100, 1500
_NEAR = 0.4  # of a usual figure's edge
_THICKEST_NECK = 0.4  # of the figure's extent along the cut
_THICKEST_UNASKED_NECK = 0.15  # with no count to go by, a head must not pass for a figure
_LONGEST_TOUCH = 0.6  # of the smaller sticker's edge; drawings that share more of an outline are one sticker


class _Group(Frozen):
    """Pieces that belong together."""

    pieces: frozenset[int]
    box: Box
    area: int

    def joined(self, other: Self) -> "_Group":
        return _Group(self.pieces | other.pieces, self.box.joined(other.box), self.area + other.area)


class Figures(Frozen):
    owners: Array  # for each pixel, the number of the nearest figure
    boxes: dict[int, Box]  # by that number

    def reaching_over(self, area: Array) -> "Figures":
        """Return the figures with boxes that take in their own parts of the area."""
        owners = self.owners * area
        parts = {number: box_of(owners == number) for number in self.boxes}
        return Figures(self.owners, {n: b.joined(parts[n]) if parts[n].size.area else b for n, b in self.boxes.items()})


class _Separate(Frozen):
    """The figures as empty space parts them, so that some may still be several that touch."""

    figures: Figures
    groups: list[_Group]
    drawn: Array  # without specks


def find(pixels: Array, drawn: Array, count: int | None) -> Figures:
    """Return `count` figures if they can be told apart with confidence, and otherwise as many as there seem to be."""
    separate = _separate(drawn, count)
    if not separate.groups or (count and len(separate.groups) >= count):
        return separate.figures
    if (outline := outlines.white_outlines(pixels, drawn)) is not None:
        stickers = _split_touching(_separate(drawn & ~outline, count), count)
        if len(stickers.boxes) != count:
            stickers = _with_shared_outlines_joined(stickers, outline)
        if len(stickers.boxes) == count or (not count and len(stickers.boxes) > len(separate.groups)):
            return stickers.reaching_over(outline)
    return _split_touching(separate, count)


def in_cells(drawn: Array, cells: Sequence[Box]) -> Array:
    """Return each pixel's cell, counted from 1. A part that reaches over a line stays with its figure."""
    owners = np.zeros(drawn.shape, np.int32)
    for number, box in enumerate(cells, 1):
        view_of(owners, box)[:] = number
    _keep_pieces_whole(owners, drawn, len(cells))
    return owners


def _keep_pieces_whole(owners: Array, drawn: Array, count: int) -> None:
    """Give each piece to the owner of most of it. Two figures that have run together stay divided."""
    number, pieces = parts_of(drawn)
    shares = np.bincount(pieces[drawn] * (count + 1) + owners[drawn], minlength=number * (count + 1))
    shares = shares.reshape(number, count + 1)
    home = np.where(shares.max(1) > 0.75 * shares.sum(1), shares.argmax(1), 0)[pieces]
    np.copyto(owners, home, where=drawn & (home > 0))


def _separate(drawn: Array, count: int | None) -> _Separate:
    pieces, groups = _pieces(drawn)
    if not groups:
        return _Separate(Figures(np.zeros(drawn.shape, np.int32), {}), [], drawn)
    nearest, gaps = _neighbours(pieces)
    usual = _usual_box(groups)
    groups = _group_pieces(groups, gaps, usual)
    if count and len(groups) > count:
        groups = _join_closest(groups, gaps, count) or groups
    elif not count and not all(_is_whole(group.box, usual) for group in groups):
        fewer = (_join_closest(groups, gaps, each) for each in range(min(len(groups), _MOST) - 1, 1, -1))
        groups = next((each for each in fewer if each and _stand_apart(each, gaps)), groups)

    owner_of_piece = np.zeros(pieces.max() + 1, np.int32)
    for number, group in enumerate(groups, 1):
        owner_of_piece[list(group.pieces)] = number
    figures = Figures(owner_of_piece[nearest], {number: group.box for number, group in enumerate(groups, 1)})
    return _Separate(figures, groups, pieces > 0)


def _pieces(drawn: Array) -> tuple[Array, list[_Group]]:
    """Return each pixel's piece and a group for each, less specks, which would stretch a box across the sheet."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(drawn.view(np.uint8), connectivity=8)
    largest_first = np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:_MOST_PIECES] + 1
    groups = []
    for label in map(int, largest_first):
        left, top, width, height, area = map(int, stats[label])
        groups.append(_Group(frozenset([label]), Box(left, top, left + width, top + height), area))
    if not groups:
        return labels, []
    least = _SPECK * _usual_box(groups).size.area
    groups = [group for group in groups if group.area >= least]
    kept = np.zeros(len(stats), np.int32)
    labels_kept = [label for group in groups for label in group.pieces]
    kept[labels_kept] = labels_kept
    return kept[labels.astype(np.int32, copy=False)], groups


def _usual_box(groups: list[_Group]) -> Box:
    """Return the median of the groups' boxes, where each is weighted by its area."""
    boxes = sorted((group.box for group in groups), key=lambda box: box.size.area)
    totals = list(itertools.accumulate(box.size.area for box in boxes))
    return next(box for box, total in zip(boxes, totals, strict=True) if total >= totals[-1] / 2)


def _neighbours(pieces: Array) -> tuple[Array, dict[tuple[int, int], float]]:
    """Return the nearest piece to each pixel, and the gap between each two pieces that face each other."""
    is_empty = (pieces == 0).view(np.uint8)
    distance, components = cv2.distanceTransformWithLabels(is_empty, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_CCOMP)
    piece_of = np.zeros(components.max() + 1, np.int32)
    is_drawn = pieces > 0
    piece_of[components[is_drawn]] = pieces[is_drawn]
    nearest = piece_of[components]

    gaps: dict[tuple[int, int], float] = {}
    for one, other, between in (
        (nearest[:, :-1], nearest[:, 1:], distance[:, 1:]),
        (nearest[:-1], nearest[1:], distance[1:]),
    ):
        meet = one != other
        low, high, gap = np.minimum(one[meet], other[meet]), np.maximum(one[meet], other[meet]), 2 * between[meet]
        order = np.argsort(gap)
        _, firsts = np.unique((low.astype(np.int64) * len(pieces.flat) + high)[order], return_index=True)
        for at in order[firsts]:
            pair = int(low[at]), int(high[at])
            gaps[pair] = min(gaps.get(pair, np.inf), float(gap[at]))
    return nearest, gaps


def _group_pieces(pieces: list[_Group], gaps: dict[tuple[int, int], float], usual: Box) -> list[_Group]:
    """Group pieces across the narrowest gaps first, so that a caption's letters join up and then join their figure."""
    group_of = {piece: group for group in pieces for piece in group.pieces}
    boxes = {piece: group.box for piece, group in group_of.items()}
    near = _NEAR * usual.size.area**0.5

    def distance(pair: tuple[int, int]) -> float:
        """Return a pair's gap, lessened so that a caption joins the figure above it rather than the one below."""
        small, large = sorted((boxes[piece] for piece in pair), key=lambda box: box.size.area)
        return gaps[pair] * (0.6 if small.top > large.centre[1] and small.overlap_across(large) else 1)

    for pair in sorted(gaps, key=distance):
        one, other = group_of[pair[0]], group_of[pair[1]]
        if one is not other and _belong_together(one.box, other.box, usual, is_near=gaps[pair] < near):
            both = one.joined(other)
            group_of |= dict.fromkeys(both.pieces, both)
    return list({id(group): group for group in group_of.values()}.values())


def _belong_together(one: Box, other: Box, usual: Box, *, is_near: bool) -> bool:
    small, large = sorted((one, other), key=lambda box: box.size.area)
    if small.within(large).size.area > 0.6 * small.size.area:
        return True
    if _is_whole(small, usual) and _is_whole(large, usual):
        return False
    # By itself, even a flat thing, such as an icon of three dots, is a figure.
    return is_near or max(small.size) < 0.45 * max(usual.size)


def _is_whole(box: Box, usual: Box) -> bool:
    """Return whether a box is large enough for a figure. Touching figures widen `usual`, so height counts for more."""
    return box.size.height >= 0.55 * min(usual.size) and box.size.area >= 0.3 * min(usual.size) ** 2


def _join_closest(groups: list[_Group], gaps: dict[tuple[int, int], float], count: int) -> list[_Group]:
    """Join the closest groups until `count` are left.

    Return an empty list unless the closed gaps are plainly narrower than the rest, and the groups come out alike.
    """
    group_of, left, widest = {piece: group for group in groups for piece in group.pieces}, len(groups), 0.0
    for pair in sorted(gaps, key=gaps.__getitem__):
        one, other = group_of[pair[0]], group_of[pair[1]]
        if one is other:
            continue
        if left == count and gaps[pair] < 1.5 * widest:
            return []
        if left == count:
            break
        both, left, widest = one.joined(other), left - 1, gaps[pair]
        group_of |= dict.fromkeys(both.pieces, both)
    joined = list({id(group): group for group in group_of.values()}.values())
    areas = [group.box.size.area for group in joined]
    is_even = max(areas) < 1.9 * statistics.median(areas)
    is_one_figure = count > 1 or len(groups) == 1
    return joined if is_even and is_one_figure else []


def _stand_apart(groups: list[_Group], gaps: dict[tuple[int, int], float]) -> bool:
    """Return whether there is room for a figure between any two groups, as in a sheet of icons."""
    number_of = {piece: number for number, group in enumerate(groups) for piece in group.pieces}
    narrowest = min(gap for (one, other), gap in gaps.items() if number_of[one] != number_of[other])
    return narrowest > statistics.median(max(group.box.size) for group in groups)


def _with_shared_outlines_joined(stickers: Figures, outline: Array) -> Figures:
    """Join the drawings that lie in one outline. Two stickers meet at a waist, which is short beside either."""
    owners, boxes = stickers.owners.copy(), dict(stickers.boxes)
    meets = outline[1:, 1:] & (owners[1:, 1:] != owners[1:, :-1]), outline[1:, 1:] & (owners[1:, 1:] != owners[:-1, 1:])
    touches = Counter(
        (min(pair), max(pair))
        for meet, others in zip(meets, (owners[1:, :-1], owners[:-1, 1:]), strict=True)
        for pair in zip(owners[1:, 1:][meet].tolist(), others[meet].tolist(), strict=True)
    )
    joined_to = {number: number for number in boxes}
    for pair, length in touches.items():
        one, other = (joined_to[number] for number in pair)
        if one != other and length > _LONGEST_TOUCH * min(stickers.boxes[n].size.area for n in pair) ** 0.5:
            owners[owners == other] = one
            boxes[one] = boxes[one].joined(boxes.pop(other))
            joined_to = {number: one if to == other else to for number, to in joined_to.items()}
    return Figures(owners, boxes)


def _split_touching(separate: _Separate, count: int | None) -> Figures:
    figures, groups = separate.figures, separate.groups
    if not groups or (count and len(groups) >= count):
        return figures
    evident = _split_evident_groups(separate)
    if not count or len(evident.boxes) >= count:
        return evident
    for number, share in enumerate(_figures_per_group([group.area for group in groups], count), 1):
        if not (parted := _split_figure(figures, separate.drawn, number, share, _THICKEST_NECK)):
            return evident
        figures = parted
    return figures if len(figures.boxes) == count else evident


def _split_evident_groups(separate: _Separate) -> Figures:
    """Part a group only if it falls, at thin necks, into figures that each have the shape of the usual one."""
    figures, groups = separate.figures, separate.groups
    usual = sorted(groups, key=lambda group: group.area)[(len(groups) - 1) // 2]
    for number, group in enumerate(groups, 1):
        share = round(group.area / usual.area) if group.area > 1.7 * usual.area else 1
        if 1 < share <= _MOST and (
            parted := _split_figure(figures, separate.drawn, number, share, _THICKEST_UNASKED_NECK)
        ):
            new = [box for each, box in parted.boxes.items() if each == number or each not in figures.boxes]
            if all(0.7 < own / its < 1.4 for box in new for own, its in zip(box.size, usual.box.size, strict=True)):
                figures = parted
    return figures


def _figures_per_group(areas: list[int], count: int) -> list[int]:
    """Return how many figures each group holds, going by its area, or one each if that would leave half figures."""
    shares = [1] * len(areas)
    for _ in range(count - len(areas)):
        shares[max(range(len(areas)), key=lambda index: areas[index] / (shares[index] + 0.5))] += 1
    each = [area / share for area, share in zip(areas, shares, strict=True)]
    is_even = all(area > 0.7 * statistics.median(each) for area, share in zip(each, shares, strict=True) if share > 1)
    return shares if is_even else [1] * len(areas)


def _split_figure(figures: Figures, drawn: Array, number: int, share: int, thickest: float) -> Figures | None:
    """Return the figures with one of them cut into `share`, or None if it has no neck where it would be cut."""
    if share == 1:
        return figures
    own = figures.owners == number
    box, before = figures.boxes[number], share // 2
    body = _fill_holes(view_of(own, box) & view_of(drawn, box))
    if not body.any():
        return None
    across, down = _neck(body, before / share), _neck(body.T, before / share)
    is_side_by_side = across[0] <= down[0]
    thickness, seam = across if is_side_by_side else down
    if thickness > thickest:
        return None

    height, width = own.shape
    if is_side_by_side:
        edge = np.pad(seam + box.left, (box.top, height - box.bottom), "edge")
        beyond = own & (np.arange(width) >= edge[:, None])
    else:
        edge = np.pad(seam + box.top, (box.left, width - box.right), "edge")
        beyond = own & (np.arange(height)[:, None] >= edge)
    other = max(figures.boxes) + 1
    halves = {number: box_of(own & ~beyond & drawn), other: box_of(beyond & drawn)}
    if not all(half.size.area for half in halves.values()):
        return None
    parted = Figures(np.where(beyond, np.int32(other), figures.owners), figures.boxes | halves)
    first = _split_figure(parted, drawn, number, before, thickest)
    return first and _split_figure(first, drawn, other, share - before, thickest)


def _fill_holes(body: Array) -> Array:
    """Fill a body's holes, since a face of the background's colour is no gap to cut through."""
    filled = np.zeros(body.shape, np.uint8)
    edges, _ = cv2.findContours(body.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(filled, edges, -1, (1,), cv2.FILLED).view(bool)


def _neck(body: Array, share: float) -> tuple[float, Array]:
    """Find the cut from top to bottom that crosses the least of the body and has about `share` of it on its left.

    Return the share of the height in which it crosses the body, and its column in each row.
    """
    height, width = body.shape
    to_its_left = np.cumsum(body.sum(0)) / body.sum()
    astray = np.abs(to_its_left - share) / min(share, 1 - share)
    costs = body + np.where(astray < 0.35, 0.05 * astray, 10).astype(np.float32)
    totals = costs.copy()
    for row in range(1, height):
        totals[row] += cv2.erode(totals[row - 1 : row], np.ones((1, 3), np.uint8))[0]
    seam = np.zeros(height, np.int32)
    column = seam[-1] = totals[-1].argmin()
    for row in range(height - 2, -1, -1):
        start = max(0, column - 1)
        column = seam[row] = start + totals[row, start : min(width, column + 2)].argmin()
    return float(body[np.arange(height), seam].mean()), seam
