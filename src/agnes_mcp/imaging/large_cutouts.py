"""Cutting out a picture that is too large to work on whole: a smaller copy is cut, and the detail is then put back."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image

from agnes_mcp.imaging.arrays import Array
from agnes_mcp.imaging.background import Background
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.keying import CutOut, without_key

MOST_PIXELS = 4096**2  # each takes some 30 bytes while it is cut
_ROWS = 64  # of the copy, at a time
_LEAST_CONTRAST = 50  # a subject that is nearer to its background's colour says little of where its edge is


def within_memory(picture: Picture, background: Background, cut: Callable[[Picture], CutOut]) -> CutOut:
    factor = math.ceil(math.sqrt(picture.width * picture.height / MOST_PIXELS))
    if factor == 1:
        return cut(picture)
    copy = picture.reduce(factor).convert("RGB")
    coarse = cut(copy)
    result, field = Image.new("RGBA", picture.size), Image.fromarray(background.field)
    for top in range(0, picture.height, _ROWS * factor):
        band = picture.crop((0, top, picture.width, min(top + _ROWS * factor, picture.height))).convert("RGB")
        shares = top / picture.height, (top + band.height) / picture.height
        blurred, cut_band, behind = (_enlarged(small, shares, band) for small in (copy, coarse.picture, field))
        detailed = _with_its_detail(np.asarray(band), blurred, cut_band, behind, background)
        result.paste(Image.fromarray(detailed), (0, top))
    return replace(coarse, picture=result)


def _enlarged(small: Picture, shares: tuple[float, float], band: Picture) -> Array:
    """Return the part of a smaller picture between these shares of its height, at the size of the band."""
    top, bottom = (share * small.height for share in shares)
    first = max(0, int(top) - 2)  # Pillow would weigh all of an RGBA picture by its alpha, each time
    rows = small.crop((0, first, small.width, min(small.height, int(bottom) + 3)))
    box = 0, top - first, small.width, bottom - first
    return np.asarray(rows.resize(band.size, Image.Resampling.BILINEAR, box))


def _with_its_detail(pixels: Array, blurred: Array, coarse: Array, behind: Array, background: Background) -> Array:
    """Return an enlarged cut-out with its detail put back.

    Detail that lies on the line from the background's colour to the subject's belongs to the edge, so it changes alpha.
    """
    result = np.dstack([pixels, coarse[..., 3]])
    is_as_it_was = (coarse[..., 3] == 255) & (coarse[..., :3] == blurred).all(2)
    result[coarse[..., 3] == 0] = 0
    at = np.nonzero((coarse[..., 3] > 0) & ~is_as_it_was)
    front, alpha = coarse[at][:, :3].astype(np.float32), coarse[at][:, 3].astype(np.float32) / 255
    detail, line = pixels[at].astype(np.float32) - blurred[at], front - behind[at]
    gain = (detail * line).sum(1) / np.maximum((line * line).sum(1), _LEAST_CONTRAST**2)
    alpha = (alpha + gain).clip(0, 1)
    colour = front + (detail - gain[:, None] * line) * alpha[:, None]
    if background.is_key:
        colour = without_key(colour, background, np.maximum(background.excess(front), 0))
    result[at] = np.column_stack([colour.clip(0, 255), alpha * 255]).round()
    return result
