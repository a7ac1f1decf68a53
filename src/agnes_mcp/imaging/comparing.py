"""Whether two pictures are one, but for how they were saved."""

from PIL import ImageChops

from agnes_mcp.imaging.decoding import Decoded, Picture
from agnes_mcp.imaging.transparency import on_background

_CELL = 16  # pixels, over which a JPEG's errors cancel out
_LEVELS = 8  # a model that redraws a picture changes some part of it by more


def look_alike(one: Decoded, other: Decoded) -> bool:
    if one.picture.size != other.picture.size:
        return False
    return _largest_difference(_in_cells(one.picture), _in_cells(other.picture)) <= _LEVELS


def _largest_difference(one: Picture, other: Picture) -> int:
    bands = ImageChops.difference(one, other).split()
    return max(max(level for level, count in enumerate(band.histogram()) if count) for band in bands)


def _in_cells(picture: Picture) -> Picture:
    return on_background(picture).convert("RGB").reduce(_CELL)
