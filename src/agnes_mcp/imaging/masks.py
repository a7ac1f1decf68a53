"""Turning a mask as people paint it into the one that a relay takes."""

import math

from PIL import Image, ImageOps

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import BadImage
from agnes_mcp.imaging.decoding import Decoded, has_transparency, pixels_of, upright
from agnes_mcp.imaging.encoding import saved

_MAX_BYTES = 4_000_000


def fitted_mask(mask: Decoded, pixels: Pixels, orientation: int, crop: Pixels | None) -> bytes:
    """A PNG of `pixels` whose alpha is 0 where the picture may change.

    `orientation` is the picture's, from EXIF. `crop` is the centred part of it that the user was given, if any.
    """
    picture = mask.picture
    alpha = picture.getchannel("A") if has_transparency(picture) else ImageOps.invert(picture.convert("L"))
    if mask.orientation == 1:
        # A mask painted over the upright photo of a sideways file already has the right shape, and stays as it is.
        turned = upright(alpha, orientation)
        alpha = turned if _alike(pixels_of(turned), pixels) else alpha
    if crop and _alike(pixels_of(alpha), crop) and not _alike(pixels_of(alpha), pixels):
        alpha = ImageOps.pad(alpha, pixels, Image.Resampling.BILINEAR, color=255)
    if not _alike(pixels_of(alpha), pixels):
        raise BadImage("picture.mask_shape", alpha=pixels_of(alpha), pixels=pixels)

    # Relays change only what is fully clear, and a JPEG's or a soft brush's "nearly" would be lost on them.
    alpha = alpha.resize(pixels, Image.Resampling.BILINEAR).point(lambda value: 255 * (value >= 128))
    if alpha.getextrema()[0] == 255:
        raise BadImage("picture.mask_empty")
    result = Image.new("RGBA", pixels)
    result.putalpha(alpha)
    if len(data := saved(result, "PNG")) >= _MAX_BYTES:
        raise BadImage("picture.mask_speckled")
    return data


def _alike(one: Pixels, other: Pixels) -> bool:
    return math.isclose(one.aspect, other.aspect, rel_tol=0.02)
