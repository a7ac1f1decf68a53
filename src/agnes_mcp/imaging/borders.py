"""Finding a thin line around a picture, which an extension would leave running across it."""

from PIL import Image, ImageChops, ImageStat

from agnes_mcp.domain import Box
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.transparency import is_cut_out

_LEAST_DEPTH, _THICKEST = 6, 0.015  # of the shorter edge; a wider one is a frame, and part of the picture
_LEVELS = 24
_TURNS = (Image.Transpose.TRANSPOSE, None, Image.Transpose.ROTATE_90, Image.Transpose.FLIP_TOP_BOTTOM)


def inside_thin_border(picture: Picture, canvas: Box) -> Box | None:
    """Return the box inside a thin border, or None unless one runs along a side that the canvas reaches beyond."""
    width, height = pixels = pixels_of(picture)
    depth = max(_LEAST_DEPTH, round(_THICKEST * min(pixels))) + 3
    if min(pixels) < 8 * depth or is_cut_out(picture):
        return None
    strips = (
        (0, 0, depth, height),
        (0, 0, width, depth),
        (width - depth, 0, width, height),
        (0, height - depth, width, height),
    )
    is_extended = canvas.left < 0, canvas.top < 0, canvas.right > width, canvas.bottom > height
    left, top, right, bottom = lines = [
        _thickness(picture.crop(strip), turn) for strip, turn in zip(strips, _TURNS, strict=True)
    ]
    if not any(line and extended for line, extended in zip(lines, is_extended, strict=True)):
        return None
    return Box(left, top, width - right, height - bottom)


def _thickness(strip: Picture, turn: Image.Transpose | None) -> int:
    """Return the thickness of a strip's border line, with one more row into which its colour has bled, or else 0.

    `turn` brings the picture's edge to the top.
    """
    strip = (strip if turn is None else strip.transpose(turn)).convert("RGB")
    colour = tuple(ImageStat.Stat(strip.crop((0, 0, strip.width, 1))).median)
    red, green, blue = ImageChops.difference(strip, Image.new("RGB", strip.size, colour)).split()
    differing = ImageChops.lighter(red, ImageChops.lighter(green, blue)).point(lambda level: 255 * (level > _LEVELS))
    shares = [level / 255 for level in differing.resize((1, strip.height), Image.Resampling.BOX).tobytes()]
    rows = next((row for row, share in enumerate(shares[:-2]) if share > 0.1), 0)
    # A sky is even too, but it does not end all at once.
    return rows + 1 if rows and min(shares[rows + 1 : rows + 3]) > 0.5 else 0
