"""Cutting a subject out of a background of one strong colour, its key."""

import math

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import leftovers, veils
from agnes_mcp.imaging.arrays import Array, depth_in, grown, largest, rim_of, touching
from agnes_mcp.imaging.background import Background, angle_between
from agnes_mcp.imaging.decoding import Picture

_EDGE_PIXELS = 4  # how deep the key reaches into a subject, at 1K
_AT_A_TIME = 2**18


class CutOut(Frozen):
    picture: Picture
    doubtful: bool
    is_out_of_a_scene: bool = False


def cut(picture: Picture, background: Background) -> CutOut:
    pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    excess, reach = background.excess(pixels), edge_width(picture)
    keyish = excess > 0.1 * background.excess(background.colour)
    if veiled := veils.find(pixels, keyish, background, reach):
        background = veiled.background
    behind = background.at(*picture.size)
    clear = background.matches(pixels, behind)
    if veiled:
        clear |= veiled.area  # what borders on a veil has an edge there, as it has on the background
    shade, bright = _shade(pixels, behind, clear, keyish, reach)
    # In a crevice no pixel is background alone. It is told from the subject's own colours by being thin.
    thin = keyish & ~clear & ~shade
    thin &= ~grown(grown(thin, -reach), 2 * reach)
    bright &= ~grown(grown(bright, -2 * reach), 4 * reach)
    gaps = bright | (touching(thin, grown(clear | bright, 1)) & grown(clear | bright, 3 * reach))
    solid = ~_without_specks(clear | shade)

    result = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    result.view(np.uint32)[..., 0] *= solid  # all four channels at once
    shaded = np.nonzero(shade)
    result[shaded[0], shaded[1], 3] = _shadow_alpha(pixels[shaded], behind[shaded], background.tolerance)
    depth = depth_in(solid & ~(gaps & (bright | (depth_in(solid) > reach))))
    # How much of the key's colour the subject has of its own, near each place.
    own: Array = np.maximum(excess, 0, out=excess).astype(np.uint8) * ((depth > reach) & ~gaps)
    del excess, thin, bright, gaps, shade, clear  # each is a byte or two for every pixel
    own = cv2.dilate(own, np.ones((4 * reach + 1,) * 2, np.uint8))

    edge = np.flatnonzero(solid & (depth <= reach))
    for start in range(0, len(edge), _AT_A_TIME):
        at = np.unravel_index(edge[start : start + _AT_A_TIME], solid.shape)
        colour, back = pixels[at].astype(np.float32), behind[at].astype(np.float32)
        alpha, front = unmixed(pixels, depth, at, back, reach)
        # Where all near by is mixed too, as in a hair, the key's share still shows in the colour itself.
        allowed, full = own[at].astype(np.float32), background.excess(back)
        alpha = np.minimum(alpha, ((full - background.excess(colour)) / np.maximum(full - allowed, 20)).clip(0, 1))
        front = without_key(in_front(colour, back, alpha, front), background, allowed)
        result[at] = as_bytes(front, alpha)
    del depth, own, edge
    _clear_pockets(result, pixels, behind, leftovers.pockets(result, pixels, keyish, background, reach), background)
    if veiled:
        _unveil(result, pixels, behind, veiled)
    leftovers.wipe_strays(result, reach)

    rim = rim_of(solid)
    left = (result[rim][:, 3] > 128) & (angle_between(pixels[rim].astype(np.float32), background.colour) < 15)
    return CutOut(Image.fromarray(result), doubtful=bool(left.mean() > 0.03))


def _clear_pockets(result: Array, pixels: Array, behind: Array, pockets: Array, background: Background) -> None:
    """Take the key's share out of each pocket's pixels. Neighbours have no vote, as JPEG has smeared their colour."""
    at = np.unravel_index(np.flatnonzero(pockets), pockets.shape)
    colour, back = pixels[at].astype(np.float32), behind[at].astype(np.float32)
    alpha = (1 - background.excess(colour) / np.maximum(background.excess(back), 1)).clip(0.01, 1)
    result[at] = as_bytes((back + (colour - back) / alpha[:, None]).clip(0, 255), alpha)


def _unveil(result: Array, pixels: Array, behind: Array, veiled: veils.Veils) -> None:
    places = np.flatnonzero(veiled.area)
    for start in range(0, len(places), _AT_A_TIME // 4):
        some = places[start : start + _AT_A_TIME // 4]
        at = np.unravel_index(some, veiled.area.shape)
        colour, back = (each.reshape(-1, 3).take(some, 0).astype(np.float32) for each in (pixels, behind))
        alpha, front = veils.unmixed(veiled, at, colour, back)
        result[at] = as_bytes(front, alpha)


def edge_width(picture: Picture) -> int:
    """Return an edge's width in pixels. Larger pictures are mostly scaled up, and their edges with them."""
    return max(2, round(_EDGE_PIXELS * (max(picture.size) / 1024) ** 0.5))


def unmixed(pixels: Array, depth: Array, at: tuple[Array, ...], back: Array, reach: int) -> tuple[Array, Array]:
    """Return, for each edge pixel, how much of it is subject and what colour the subject has there.

    The pixels around it vote. One counts if the edge pixel is a mixture of it and the background, and the more the
    deeper it lies in the subject. So an outline is solved against the outline, and not against what that encloses.
    """
    (rows, columns), (height, width) = at, depth.shape
    seen = pixels[at].astype(np.float32) - back
    length = np.einsum("ij,ij->i", seen, seen)
    votes, alpha, front = np.zeros(len(rows), np.float32), np.zeros(len(rows), np.float32), np.zeros_like(seen)
    for down, across in _neighbour_offsets(reach):
        place = (rows + down).clip(0, height - 1) * width + (columns + across).clip(0, width - 1)
        other = pixels.reshape(-1, 3).take(place, 0).astype(np.float32) - back
        along, span = np.einsum("ij,ij->i", seen, other), np.maximum(np.einsum("ij,ij->i", other, other), 1)
        share = (along / span).clip(0, 1)
        miss = np.maximum(length - 2 * share * along + share * share * span, 0)
        purity = (np.minimum(depth.take(place), reach * 0.75) / reach) ** 4 + 1e-6
        vote = purity * (span / 1e4) ** 2 / (1 + miss / 100) ** 2
        votes += vote
        alpha += vote * share
        front += vote[:, None] * other
    return alpha / votes, back + front / votes[:, None]


def _neighbour_offsets(reach: int) -> list[tuple[int, int]]:
    turns = [(math.sin(eighth * math.pi / 4), math.cos(eighth * math.pi / 4)) for eighth in range(8)]
    steps = (reach / 4, reach / 2, reach)
    return sorted({(0, 0)} | {(round(down * step), round(across * step)) for down, across in turns for step in steps})


def in_front(colour: Array, back: Array, alpha: Array, guess: Array) -> Array:
    """Return colours without the background's share. The fainter and so grainier a pixel, the more `guess` counts."""
    share = alpha[:, None]
    return np.asarray(guess + (colour - back - share * (guess - back)) * (2 - share)).clip(0, 255)


def as_bytes(colour: Array, alpha: Array) -> Array:
    alpha = ((alpha - 0.02) / 0.95).clip(0, 1)  # grain would leave the ends just short of clear and of solid
    return np.asarray(np.column_stack([colour * (alpha > 0)[:, None], alpha * 255]).round().astype(np.uint8))


def without_key(colours: Array, background: Background, allowed: Array) -> Array:
    return np.asarray(colours - np.maximum(background.excess(colours) - allowed, 0)[:, None] * background.strong)


def _shadow_alpha(colours: Array, back: Array, tolerance: int) -> Array:
    """Return a shadow as the alpha of plain black. It starts from nothing where the clear background ends."""
    lit, start = back.max(1).astype(np.float32), tolerance
    lost = lit - colours.max(1)
    return np.asarray((255 * np.minimum(lost, 3 * (lost - start)) / np.maximum(lit, 1)).clip(0, 255).round())


def _shade(pixels: Array, behind: Array, clear: Array, keyish: Array, reach: int) -> tuple[Array, Array]:
    """Return where the background is in shadow or lit, and the other pixels that are nearly of its colour."""
    at = np.nonzero(keyish & ~clear)
    colours, back = pixels[at].astype(np.float32), behind[at].astype(np.float32)
    angle, light = angle_between(colours, back), largest(colours) / np.maximum(largest(back), 1)

    def area(chosen: Array) -> Array:
        found = np.zeros(clear.shape, bool)
        found[at] = chosen
        return found

    # A soft shadow fades into the background, where a part of the subject in a near colour begins with a step.
    step = largest(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))[at])
    soft = touching(area((angle < 13) & (step < 26)), grown(clear, 1))
    soft = touching(soft, grown(soft, -1))  # the outermost pixels of a blurred edge are no shadow
    hard = touching(area((angle < 6) & (light > 0.25)), grown(clear, 1))
    shade = soft | _floor_shadows(hard & ~soft, clear, reach)
    if (outer := shade[at]).sum() > 0.002 * shade.size:  # a hole may lie wholly in that shadow, and be no darker
        enclosed = area((angle < 6) & (light > np.percentile(light[outer], 2) - 0.05)) & ~hard
        shade |= touching(enclosed, grown(enclosed, -reach))
    shade |= grown(shade, 2) & area(angle < 6)
    return shade, area((angle < 11) & (light > 0.45)) & ~shade


def _floor_shadows(area: Array, clear: Array, reach: int) -> Array:
    """Return the hard-edged patches of the key's hue that are shadows at the subject's foot. Others are subject."""
    if not (thick := grown(area, -max(1, reach // 2))).any():
        return thick
    rows = np.flatnonzero(grown(~clear, -1).any(1))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((area & grown(thick, reach)).view(np.uint8))
    low = boxes[:count, cv2.CC_STAT_TOP] > rows[0] + 0.6 * (rows[-1] - rows[0])
    low[0] = False
    return np.asarray(low[labels])


def _without_specks(clear: Array) -> Array:
    neighbours = cv2.boxFilter(clear.view(np.uint8), -1, (3, 3), normalize=False)
    return np.asarray(clear | (neighbours >= 8))
