"""Telling the figures in a sheet apart, from where it is drawn on.

A figure is a large piece with the captions and sparks that lie nearest to it. Two that touch are parted at their neck.
"""

import itertools
import statistics
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from agnes_mcp.domain import Box
from agnes_mcp.imaging.arrays import Array

_SPECK = 0.0004  # of a usual piece's box
_MOST, _MOST_PIECES = 100, 1500
_NEAR = 0.4  # of a usual figure's edge
_THICKEST_NECK = 0.4  # of the figure's extent along the cut


@dataclass(frozen=True)
class _Group:
    """Pieces that belong together."""

    pieces: frozenset[int]
    box: Box
    area: int

    def joined(self, other: Self) -> "_Group":
        return _Group(self.pieces | other.pieces, self.box.joined(other.box), self.area + other.area)


@dataclass(frozen=True)
class Figures:
    owners: Array  # for each pixel, the number of the nearest figure
    boxes: dict[int, Box]  # by that number


def find(drawn: Array, count: int | None) -> Figures:
    """As many as `count` if they can be told apart in good faith, and otherwise as many as there seem to be."""
    pieces, groups = _pieces(drawn)
    if not groups:
        return Figures(np.zeros(drawn.shape, np.int32), {})
    nearest, gaps = _neighbours(pieces)
    usual = _usual_box(groups)
    groups = _gathered(groups, gaps, usual)
    if count and len(groups) > count:
        groups = _with_the_closest_joined(groups, gaps, count) or groups
    elif not count and not all(_is_whole(group.box, usual) for group in groups):
        fewer = (_with_the_closest_joined(groups, gaps, each) for each in range(min(len(groups), _MOST) - 1, 1, -1))
        groups = next((each for each in fewer if each and _stand_apart(each, gaps)), groups)

    owner_of_piece = np.zeros(pieces.max() + 1, np.int32)
    for number, group in enumerate(groups, 1):
        owner_of_piece[list(group.pieces)] = number
    figures = Figures(owner_of_piece[nearest], {number: group.box for number, group in enumerate(groups, 1)})
    return _with_the_touching_parted(figures, pieces > 0, groups, count)


def _pieces(drawn: Array) -> tuple[Array, list[_Group]]:
    """Without specks, which would otherwise stretch a figure's box across the sheet."""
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
    """That of the piece at the middle, if each counts by the size of its box."""
    boxes = sorted((group.box for group in groups), key=lambda box: box.size.area)
    totals = list(itertools.accumulate(box.size.area for box in boxes))
    return next(box for box, total in zip(boxes, totals, strict=True) if total >= totals[-1] / 2)


def _neighbours(pieces: Array) -> tuple[Array, dict[tuple[int, int], float]]:
    """The nearest piece to each pixel, and the gap between each two pieces that face each other."""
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


def _gathered(pieces: list[_Group], gaps: dict[tuple[int, int], float], usual: Box) -> list[_Group]:
    """Across the narrowest gaps first, so that a caption's letters find each other and then their figure."""
    group_of = {piece: group for group in pieces for piece in group.pieces}
    boxes = {piece: group.box for piece, group in group_of.items()}
    near = _NEAR * usual.size.area**0.5

    def distance(pair: tuple[int, int]) -> float:
        """A caption belongs to the figure above it rather than to the one below."""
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
    """Figures that touch make the usual box too wide, so its height counts for more."""
    return box.size.height >= 0.55 * min(usual.size) and box.size.area >= 0.3 * min(usual.size) ** 2


def _with_the_closest_joined(groups: list[_Group], gaps: dict[tuple[int, int], float], count: int) -> list[_Group]:
    """Empty unless the gaps that it closes are plainly narrower than all that it leaves."""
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
    """Whether there is room for a figure between any two, as in a sheet of icons."""
    number_of = {piece: number for number, group in enumerate(groups) for piece in group.pieces}
    narrowest = min(gap for (one, other), gap in gaps.items() if number_of[one] != number_of[other])
    return narrowest > statistics.median(max(group.box.size) for group in groups)


def _with_the_touching_parted(figures: Figures, drawn: Array, groups: list[_Group], count: int | None) -> Figures:
    if len(groups) == count:
        return figures
    evident, _ = _parted(figures, drawn, [_share_beside_the_others(group, groups) for group in groups])
    if not count or len(evident.boxes) >= count:
        return evident
    expected, has_necks = _parted(figures, drawn, _shares_for([group.area for group in groups], count))
    return expected if has_necks and len(expected.boxes) == count else evident


def _share_beside_the_others(group: _Group, groups: list[_Group]) -> int:
    """How many figures it holds, if it is as tall as another but several times as wide, or the other way round."""
    shares = [1]
    for other in groups:
        across, down = sorted(own / its for own, its in zip(group.box.size, other.box.size, strict=True))
        if 0.85 < across < 1.15 and down > 1.7 and group.area > 1.7 * other.area:
            shares.append(round(min(down, group.area / other.area)))
    return max(shares)


def _shares_for(areas: list[int], count: int) -> list[int]:
    """How many figures each group holds, going by its area. One each if that would leave halves of figures."""
    shares = [1] * len(areas)
    for _ in range(count - len(areas)):
        shares[max(range(len(areas)), key=lambda index: areas[index] / (shares[index] + 0.5))] += 1
    each = [area / share for area, share in zip(areas, shares, strict=True)]
    is_even = all(area > 0.7 * statistics.median(each) for area, share in zip(each, shares, strict=True) if share > 1)
    return shares if is_even else [1] * len(areas)


def _parted(figures: Figures, drawn: Array, shares: list[int]) -> tuple[Figures, bool]:
    """With whether each could be cut into its share."""
    if max(shares) == 1:
        return figures, True
    parted = Figures(figures.owners.copy(), dict(figures.boxes))
    were_cut = [_part(parted, drawn, number, share) for number, share in zip(figures.boxes, shares, strict=True)]
    return parted, all(were_cut)


def _part(figures: Figures, drawn: Array, number: int, share: int) -> bool:
    """In place. False if it has no neck where it would have to be cut."""
    if share == 1:
        return True
    own = figures.owners == number
    box, before = figures.boxes[number], share // 2
    body = (own & drawn)[box.top : box.bottom, box.left : box.right]
    across, down = _neck(body, before / share), _neck(body.T, before / share)
    is_side_by_side = across[0] <= down[0]
    thickness, seam = across if is_side_by_side else down
    if thickness > _THICKEST_NECK:
        return False

    height, width = own.shape
    if is_side_by_side:
        edge = np.pad(seam + box.left, (box.top, height - box.bottom), "edge")
        beyond = own & (np.arange(width) >= edge[:, None])
    else:
        edge = np.pad(seam + box.top, (box.left, width - box.right), "edge")
        beyond = own & (np.arange(height)[:, None] >= edge)
    figures.owners[beyond] = other = max(figures.boxes) + 1
    figures.boxes[number], figures.boxes[other] = box_of(own & ~beyond & drawn), box_of(beyond & drawn)
    return _part(figures, drawn, number, before) and _part(figures, drawn, other, share - before)


def _neck(body: Array, share: float) -> tuple[float, Array]:
    """The cut from top to bottom through the least that is drawn, and about where `share` of that lies on its left.

    Gives how much of the height it goes through, and its column in each row.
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


def box_of(area: Array) -> Box:
    left, top, width, height = cv2.boundingRect(area.view(np.uint8))
    return Box(left, top, left + width, top + height)
