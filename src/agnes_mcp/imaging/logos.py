"""Reading a logo: which part of the picture is its mark, and what that stands on."""

import functools
import math
import re
import statistics
from collections.abc import Sequence

from PIL import Image, ImageChops, ImageFilter, ImageStat

from agnes_mcp.domain import Box
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.encoding import shrunk_to_fit
from agnes_mcp.imaging.framing import shown
from agnes_mcp.imaging.transparency import is_cut_out, on_background, subject_of

_LARGEST = 2048  # pixels, which no icon needs more of
_SKETCH = 256  # the pixels at which a shape is measured
_STANDS_OUT = 24  # of 255, which the noise of a JPEG stays below
_MOST_OF_A_BORDER = 0.6
_TILE_FILLS = 0.9  # of its box. A rounded square fills 95%, and a circle 79%.
_TILE_CORNER = 0.09  # of its edge, which is as far in as a rounded corner reaches
_LEAST_SEEN = 40  # of 255, by which a colour has to differ from its ground
_OTHER_INK = 70  # of 255, in brightness


class Mark(Frozen):
    """The part of a logo that is drawn, on a clear ground."""

    picture: Picture  # with no margins
    box: Box  # where that lies in the picture that it was taken from
    contrast: Picture | None = None  # to the ground that it was taken from

    @functools.cached_property
    def premultiplied(self) -> Picture:
        """Return the picture in the mode in which Pillow scales it, to spare converting it for each icon."""
        return self.picture.convert("RGBa")

    @functools.cached_property
    def _sketch(self) -> Picture:
        alpha = shrunk_to_fit(self.picture.getchannel("A"), 2 * _SKETCH, 2 * _SKETCH, Image.Resampling.BOX)
        return _threshold(alpha, _STANDS_OUT)

    @functools.cached_property
    def diameter(self) -> float:
        """Return the width of the smallest circle around the mark's middle that holds all of it."""
        (width, height), data = self._sketch.size, self._sketch.tobytes()
        rows = ((y, data[y * width : (y + 1) * width]) for y in range(height))
        ends = [(x, y) for y, row in rows if 255 in row for x in (row.find(255), row.rfind(255))]
        radius = max((math.hypot(abs(x + 0.5 - width / 2), abs(y + 0.5 - height / 2)) for x, y in ends), default=width)
        return (2 * radius + 1) * self.picture.width / width

    @functools.cached_property
    def silhouette(self) -> Picture:
        """Return the mark's shape in one ink. Details inside an outline or on a plate stay open, so that they show."""
        alpha = self.picture.getchannel("A")
        if self.contrast:
            strongest = ImageStat.Stat(self.contrast).extrema[0][1]
            return self.contrast.point(lambda level: (level - strongest / 5) * 255 * 5 / strongest)
        inside = Image.new("L", (self._sketch.width + 8, self._sketch.height + 8))
        inside.paste(_threshold(alpha.resize(self._sketch.size), 250), (4, 4))
        rim = ImageChops.subtract(inside, inside.filter(ImageFilter.MinFilter(5))).crop(
            pixels_of(self._sketch).box.moved(4, 4)
        )
        if not rim.getbbox():
            return alpha
        grey = self.picture.convert("L")
        ink = ImageStat.Stat(grey.resize(rim.size), rim).median[0]
        same_ink = grey.point(lambda level: 255 - 8 * (abs(level - ink) - _OTHER_INK))
        has_one_rim = ImageStat.Stat(same_ink.resize(rim.size), rim).mean[0] > 0.9 * 255
        return ImageChops.multiply(alpha, same_ink) if has_one_rim else alpha

    def is_lost_on(self, colour: tuple[int, int, int]) -> bool:
        """Return whether this colour would hide most of the mark, or one end of it, such as a name beside a symbol."""
        small = self._thumbnail
        solid = _threshold(small.getchannel("A"), 127)
        contrast = _contrast(small.convert("RGB"), Image.new("RGB", small.size, colour))
        seen = ImageChops.multiply(solid, _threshold(contrast, _LEAST_SEEN))
        if not (whole := solid.getbbox()) or not (part := seen.getbbox()):
            return whole is not None
        is_mostly_lost = seen.histogram()[255] < 0.2 * solid.histogram()[255]
        return is_mostly_lost or Box(*part).size.area < 0.5 * Box(*whole).size.area

    @functools.cached_property
    def _thumbnail(self) -> Picture:
        return self.picture.resize((64, 64))

    @functools.cached_property
    def symbol(self) -> "Mark | None":
        """Return the symbol alone if the mark is a symbol with a name to its right or below it, or else None."""
        sketch, scale = self._sketch, self.picture.width / self._sketch.width
        for axis, projection in enumerate(sketch.getprojection()):
            if not (between := _gaps_in(projection)):
                continue
            end, start = max(between, key=lambda gap: gap[1] - gap[0])
            first = sketch.crop((0, 0, sketch.width, end) if axis else (0, 0, end, sketch.height)).getbbox()
            name = sketch.crop((0, start, *sketch.size) if axis else (start, 0, *sketch.size))
            gaps = [right - left for left, right in _gaps_in(name.getprojection()[0])]
            is_apart = len(gaps) >= 2 and start - end > 1.5 * statistics.median(gaps)
            if (
                first
                and is_apart
                and 0.6 < Box(*first).size.aspect < 1.7
                and Box(*first).size.height > sketch.height / 2
            ):
                box = Box(*(round(edge * scale) for edge in first))
                return Mark(self.picture.crop(box), box.moved(self.box.left, self.box.top))
        return None


class Artwork(Frozen):
    """An opaque picture. A photo or a pattern has no mark, and is all ground."""

    picture: Picture
    ground: Picture  # with its mark painted out
    mark: Mark | None


class Logo(Frozen):
    """A logo has a cut-out, or an opaque artwork. A rounded square with a mark on it has both."""

    cut_out: Mark | None
    artwork: Artwork | None
    whole: Box  # in which its boxes lie

    @property
    def mark(self) -> Mark | None:
        return self.cut_out or (self.artwork.mark if self.artwork else None)


def read_logo(picture: Picture) -> Logo:
    if max(picture.size) > _LARGEST:
        picture = shrunk_to_fit(picture, _LARGEST, _LARGEST, Image.Resampling.BICUBIC)
    if not (is_cut_out(picture) and (box := subject_of(picture))):
        return Logo(None, _artwork_in(on_background(picture).convert("RGB")), pixels_of(picture).box)
    cut_out = picture.crop(box)
    tile = _artwork_in(_with_its_corners_filled(cut_out)) if _is_a_tile(cut_out) else None
    return Logo(Mark(cut_out, box), tile if tile and tile.mark else None, pixels_of(picture).box)


def _is_a_tile(cut_out: Picture) -> bool:
    is_square = math.isclose(cut_out.width, cut_out.height, rel_tol=0.04)
    return is_square and ImageStat.Stat(cut_out.getchannel("A")).mean[0] > _TILE_FILLS * 255


def _with_its_corners_filled(tile: Picture) -> Picture:
    inset, pixels = round(_TILE_CORNER * tile.width), pixels_of(tile)
    inner = on_background(tile.crop((inset, inset, tile.width - inset, tile.height - inset)))
    filled = shown(inner, pixels.box.moved(-inset, -inset), pixels)
    filled.paste(tile, mask=tile)
    return filled


def _artwork_in(picture: Picture) -> Artwork:
    if not (plain := _ground_of(picture)):
        return Artwork(picture, picture, None)
    plain = plain.resize(picture.size, Image.Resampling.BILINEAR)
    contrast = _contrast(picture, plain)
    # The mark takes a little of its ground along, so that the two add up to the picture with no fringe.
    drawn = _threshold(contrast, _STANDS_OUT)
    alpha = _threshold(drawn.filter(ImageFilter.BoxBlur(max(1, max(picture.size) // 400))), 0)
    if not (box := subject_of(Image.merge("LA", (drawn, alpha)))):
        return Artwork(picture, picture, None)
    mark = Image.merge("RGBA", (*picture.split(), alpha)).crop(box)
    return Artwork(picture, Image.composite(plain, picture, alpha), Mark(mark, box, contrast.crop(box)))


def _ground_of(picture: Picture) -> Picture | None:
    """Return the one colour, or the blend of its corners' colours, that most of the picture's border has."""
    small, edge = picture.resize((64, 64), Image.Resampling.BOX), 64
    border = Image.new("L", small.size, 255)
    border.paste(0, (1, 1, edge - 1, edge - 1))
    colour = Image.new("RGB", small.size, tuple(ImageStat.Stat(small, border).median))
    corners = small.resize((2, 2))
    corners.putdata([small.getpixel((x, y)) for y in (0, edge - 1) for x in (0, edge - 1)])  # type: ignore[arg-type]
    blend = corners.resize(small.size, Image.Resampling.BILINEAR, (0.5, 0.5, 1.5, 1.5))

    def share_of_the_border(ground: Picture) -> float:
        levels = _contrast(small, ground).histogram(border)
        return sum(levels[: _STANDS_OUT // 2]) / sum(levels)

    best = max((colour, blend), key=share_of_the_border)
    return best if share_of_the_border(best) >= _MOST_OF_A_BORDER else None


def _contrast(picture: Picture, ground: Picture) -> Picture:
    return functools.reduce(ImageChops.lighter, ImageChops.difference(picture, ground).split())


def _threshold(levels: Picture, threshold: int) -> Picture:
    return levels.point(lambda level: 255 * (level > threshold))


def _gaps_in(projection: Sequence[int]) -> list[tuple[int, int]]:
    """Return the start and the end of each empty stretch between two in which something is drawn."""
    return [gap.span() for gap in re.finditer(b"(?<=\x01)\x00+(?=\x01)", bytes(projection))]
