"""Telling whether two pictures are the same but for how they were saved, and whether one shows anything at all."""

from PIL import Image, ImageChops, ImageStat

from agnes_mcp.imaging.decoding import Decoded, Picture
from agnes_mcp.imaging.transparency import is_cut_out, on_background

_CELLS = 64  # along each edge
_LEAST_CELL = 12  # pixels, over which a JPEG's errors cancel out
_LEVELS = 8  # a model that changes anything changes some cell by more
_MOST_DRIFT = 6  # levels, by which a model shifts the colour of a picture that it only copies


def look_alike(one: Decoded, other: Decoded) -> bool:
    """Return whether two pictures of one shape show the same, at whatever size."""
    cells = max(1, min(_CELLS, *(edge // _LEAST_CELL for edge in (*one.picture.size, *other.picture.size))))
    difference = ImageChops.subtract(_in_cells(one.picture, cells), _in_cells(other.picture, cells), offset=128)
    statistics = ImageStat.Stat(difference)
    return all(
        abs(usual - 128) <= _MOST_DRIFT and max(high - usual, usual - low) <= _LEVELS
        for usual, (low, high) in zip(statistics.median, statistics.extrema, strict=True)
    )


def is_blank(picture: Picture) -> bool:
    """Return whether a picture is all black, white or clear. Any other plain colour may be what was asked for."""
    sample = picture.resize((4 * _CELLS, 4 * _CELLS), Image.Resampling.NEAREST)
    if is_cut_out(sample):
        return picture.getchannel("A").getbbox() is None
    levels = [level for band in ImageStat.Stat(_in_cells(sample)).extrema for level in band]
    return max(levels) <= _LEVELS or min(levels) >= 255 - _LEVELS // 2


def _in_cells(picture: Picture, cells: int = _CELLS) -> Picture:
    return on_background(picture).convert("RGB").resize((cells, cells), Image.Resampling.BOX)
