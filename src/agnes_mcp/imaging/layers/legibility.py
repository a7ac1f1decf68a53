"""Making words read on what is under them: the colour of their ink, and a shade where that is not enough."""

import colorsys
import itertools

from PIL import Image, ImageDraw, ImageFilter, ImageStat

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture

Rgb = tuple[int, int, int]
WHITE: Rgb = (255, 255, 255)
_EDGE = 160  # of the thumbnail
_VERY_BUSY = 24  # levels of edges, as in foliage or a crowd
_STRAY = 0.04  # of the ground, which may be lighter or darker than the words need
# The lightest ground for white words and the darkest for dark ones, if it is calm and if it is very busy.
_UNDER_WHITE, _UNDER_DARK = (128, 84), (150, 205)
_FEATHER = 0.22  # of the shorter edge, over which a shade fades


class Ink(Frozen):
    colour: Rgb
    shade: Rgb
    strength: float  # of the shade, which is 0 where none is needed


class Ground:
    """A thumbnail of a picture, which tells how light and how busy it is under words."""

    def __init__(self, picture: Picture) -> None:
        self._small = picture.reduce(max(1, max(picture.size) // _EDGE)).convert("RGB")
        self._light, self._scale = self._small.convert("L"), self._small.width / picture.width
        self._edges = self._light.filter(ImageFilter.FIND_EDGES)

    def _part(self, of: Picture, box: Box) -> Picture:
        """Crop a thumbnail to the box, without its outermost pixels, which the filter for edges does not reach."""
        left, top, right, bottom = (round(edge * self._scale) for edge in box)
        inner = Box(1, 1, of.width - 1, of.height - 1) if min(of.size) > 4 else Box(0, 0, *of.size)
        part = Box(left - 1, top - 1, right + 1, bottom + 1).within(inner)
        return of.crop(part) if part.size.area else of

    def busyness(self, box: Box) -> float:
        """Return 0 for a plain part, and 1 or more for one as busy as foliage."""
        return ImageStat.Stat(self._part(self._edges, box)).mean[0] / _VERY_BUSY

    def ink_for(self, box: Box, thin_share: float) -> Ink:
        """Return the ink and the shade that make words in the box readable.

        `thin_share` is how much of the words is in thin letters, which need as much help as on a busy ground.
        """
        counts = list(itertools.accumulate(self._part(self._light, box).histogram()))
        dark, usual, light = (
            next(level for level, count in enumerate(counts) if count >= share * counts[-1])
            for share in (_STRAY, 0.5, 1 - _STRAY)
        )
        busy, deep = min(1, self.busyness(box) * (1 + 2 * thin_share)), _deep_tone_of(self._part(self._small, box))
        most, least = (calm + busy * (very - calm) for calm, very in (_UNDER_WHITE, _UNDER_DARK))
        darkening = max(0, 1 - (most - 16) / max(1, light - 16))
        lightening = max(0, (least - dark) / max(1, 255 - dark))
        # A pale veil looks washed out, where a dark one looks like a shadow.
        if usual > 140 and lightening * 1.5 <= darkening:
            return Ink(deep, WHITE, lightening)
        return Ink(WHITE, _deep_tone_of(self._small, 0.05), darkening)


def ink_on(plate: Rgb) -> Rgb:
    red, green, blue = plate
    return WHITE if 0.3 * red + 0.59 * green + 0.11 * blue < 150 else (24, 24, 28)


def _deep_tone_of(picture: Picture, lightness: float = 0.13) -> Rgb:
    """Return a near black in the picture's own hue, which belongs to it as pure black does not."""
    hue, _, saturation = colorsys.rgb_to_hls(*(level / 255 for level in ImageStat.Stat(picture).mean))
    red, green, blue = (round(255 * level) for level in colorsys.hls_to_rgb(hue, lightness, min(0.4, saturation)))
    return red, green, blue


def shade(picture: Picture, ink: Ink, words: Box, place: str) -> None:
    """Lay the ink's shade under the words. It runs out to the edges at which they stand, so that it shows no shape."""
    whole, feather = Pixels(*picture.size), _FEATHER * min(picture.size)
    far = 2 * max(whole)
    left, top, right, bottom = words.left - feather, words.top - feather, words.right + feather, words.bottom + feather
    if place in ("top", "bottom", "center") or place.endswith("left"):
        left = -far
    if place in ("top", "bottom", "center") or place.endswith("right"):
        right = far
    fills_its_height = place in ("left", "right", "center") and whole.width > whole.height
    if fills_its_height or place.startswith("top"):
        top = -far
    if fills_its_height or place.startswith("bottom"):
        bottom = far
    scale = min(1, _EDGE / max(whole))
    mask = Image.new("L", (max(1, round(whole.width * scale)), max(1, round(whole.height * scale))))
    ImageDraw.Draw(mask).rectangle([edge * scale for edge in (left, top, right, bottom)], round(255 * ink.strength))
    mask = mask.filter(ImageFilter.GaussianBlur(0.8 * feather * scale)).resize(whole, Image.Resampling.BILINEAR)
    picture.paste(ink.shade, mask=mask)
