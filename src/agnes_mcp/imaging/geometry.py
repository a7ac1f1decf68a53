"""Cropping and scaling. Nothing here ever stretches."""

from PIL import Image

from agnes_mcp.domain import Anchor, Pixels
from agnes_mcp.imaging.decode import Picture

_KEEP = {"center": (0.5, 0.5), "top": (0.5, 0), "bottom": (0.5, 1), "left": (0, 0.5), "right": (1, 0.5)}


def cover(picture: Picture, pixels: Pixels, anchor: Anchor = "center") -> Picture:
    """Fill `pixels` with as much of the picture as fits, keeping the anchor's side."""
    scale = min(picture.width / pixels.width, picture.height / pixels.height)
    width, height = min(pixels.width * scale, picture.width), min(pixels.height * scale, picture.height)
    across, down = _KEEP[anchor]
    # Whole offsets let a plain crop copy its pixels instead of blurring between them.
    left, top = int((picture.width - width) * across), int((picture.height - height) * down)
    if scale == 1:
        return picture.crop((left, top, left + pixels.width, top + pixels.height))
    return picture.resize(pixels, Image.Resampling.LANCZOS, box=(left, top, left + width, top + height))


def scaled(picture: Picture, factor: float) -> Picture:
    pixels = max(1, round(picture.width * factor)), max(1, round(picture.height * factor))
    return picture.resize(pixels, Image.Resampling.LANCZOS)
