"""Reading a mask as people paint it. Inside the product a mask is black, and white where the picture may change."""

import io
import math

from PIL import Image, ImageChops, ImageFilter

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.errors import BadImage
from agnes_mcp.imaging.decoding import Decoded, Picture, has_transparency, pixels_of, upright
from agnes_mcp.imaging.encoding import saved

_MAX_BYTES = 4_000_000
_GREYS = 0.4  # of the picture; more than a soft brush leaves
_STRAY = 0.005  # of the picture; more than a mask's rounded corners


def read_mask(mask: Decoded, source: Decoded, whole: tuple[Pixels, Box] | None = None) -> Picture:
    """Return the mask at its source's size. For a cropped source, `whole` is the size before the crop, and the crop."""
    pixels, orientation = pixels_of(source.picture), source.orientation
    area = _erased_from(source.picture, mask.picture) or _marked_area(mask.picture)
    if mask.orientation == 1:
        # A mask painted over the upright photo of a sideways file already has the right shape, and stays as it is.
        turned = upright(area, orientation)
        area = turned if _same_shape(pixels_of(turned), pixels) else area
    if whole and area.size != pixels and (area.size == whole[0] or not _same_shape(pixels_of(area), pixels)):
        uncropped, crop = whole
        if _same_shape(pixels_of(area), uncropped):
            area = area.resize(uncropped, Image.Resampling.BILINEAR).crop(crop)
    if not _same_shape(pixels_of(area), pixels):
        raise BadImage("picture.mask_shape", alpha=pixels_of(area), pixels=pixels)
    area = _threshold(area.resize(pixels, Image.Resampling.BILINEAR))
    if not area.getbbox():
        raise BadImage("picture.mask_empty")
    return area


def _erased_from(source: Picture, mask: Picture) -> Picture | None:
    """Return what was erased, if the mask is a copy of a transparent source. What was clear before does not count."""
    if not (has_transparency(source) and has_transparency(mask) and _same_shape(pixels_of(source), pixels_of(mask))):
        return None
    mask = mask.resize(source.size, Image.Resampling.BILINEAR)
    was_clear, is_clear = (_threshold(ImageChops.invert(each.getchannel("A"))) for each in (source, mask))
    filled_in = ImageChops.subtract(was_clear, is_clear)
    if _count(filled_in) > 0.05 * _count(was_clear):
        return None
    left = ImageChops.invert(ImageChops.lighter(was_clear, is_clear))
    recoloured = _threshold(ImageChops.difference(source.convert("L"), mask.convert("L")), 32)
    if _count(ImageChops.darker(recoloured, left)) > 0.2 * _count(left):
        return None
    # A copy at another size differs by a hair all along the outline.
    erased = ImageChops.subtract(is_clear, was_clear)
    cores = _threshold(erased.filter(ImageFilter.BoxBlur(2)), 254)
    erased = ImageChops.darker(erased, _threshold(cores.filter(ImageFilter.BoxBlur(4)), 1))
    return erased if erased.getbbox() else None


def _count(area: Picture) -> int:
    return area.histogram()[255]


def _marked_area(picture: Picture) -> Picture:
    """Return the area that a mask marks.

    That is its transparent part, or its white part if the former is none, stray pixels or a layer around white strokes.
    """
    grey = picture.convert("L")
    if not has_transparency(picture):
        if sum(grey.histogram()[48:208]) > _GREYS * grey.width * grey.height:
            raise BadImage("picture.mask_is_a_picture")
        return _threshold(grey)
    clear = _threshold(ImageChops.invert(picture.getchannel("A")))
    white, total = ImageChops.subtract(_threshold(grey), clear), picture.width * picture.height
    if not clear.getbbox():
        return white
    levels, clear_count, white_count = grey.histogram(), clear.histogram()[255], white.histogram()[255]
    pure = ImageChops.subtract(_threshold(grey, 240), clear).histogram()[255]
    if clear_count > total / 2 and pure > 0.95 * (total - clear_count):  # white strokes on an empty layer
        return white
    painted = sum(levels[:32]) + sum(levels[224:]) > 0.9 * total and 0 < white_count < total - clear_count
    if not painted or clear_count > _STRAY * total:
        return clear
    # A white page with a small part erased is no mask of white on black.
    is_an_area = _threshold(clear.filter(ImageFilter.BoxBlur(2)), 254).getbbox()
    return clear if is_an_area and not 10 * clear_count < white_count < 0.8 * total else white


def _threshold(grey: Picture, half: int = 128) -> Picture:
    """Return white where a level reaches `half` and black elsewhere, so a JPEG's or a soft brush's "nearly" is all."""
    return grey.point(lambda value: 255 * (value >= half))


def of_box(box: Box, pixels: Pixels) -> Picture:
    mask = Image.new("L", pixels)
    mask.paste(255, box)
    return mask


def as_stored(mask: Picture) -> bytes:
    return saved(mask.convert("1", dither=Image.Dither.NONE), "PNG", compress_level=1)


def from_stored(data: bytes) -> Picture:
    return Image.open(io.BytesIO(data), formats=["PNG"]).convert("L")


def as_sent(mask: Picture) -> bytes:
    """Return the mask as OpenAI's route takes it: a PNG whose alpha is 0 where the picture may change."""
    result = Image.new("RGBA", mask.size)
    result.putalpha(ImageChops.invert(mask))
    if len(data := saved(result, "PNG", compress_level=3)) >= _MAX_BYTES:
        raise BadImage("picture.mask_speckled")
    return data


def _same_shape(one: Pixels, other: Pixels) -> bool:
    return math.isclose(one.aspect, other.aspect, rel_tol=0.02)
