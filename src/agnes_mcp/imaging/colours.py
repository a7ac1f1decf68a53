"""Converting a file's colours, however they are coded, to 8 bits of sRGB."""

import io
import re
from contextlib import suppress
from typing import Any

from PIL import Image, ImageChops

Picture = Image.Image

# AVIF and HEIC may give their colours as two codes from ITU-T H.273, in place of a profile.
_CODES = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
_PQ, _HLG = 16, 18
_P3 = ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0982))
_BT2020 = ((1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188))
_SAME = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
_TO_SRGB = {9: _BT2020, 11: _P3, 12: _P3}  # in linear light
_KNEE = 0.8  # of white, above which HDR's highlights are eased in
_ROWS = 256  # converted at once, to spare memory
_SAMPLE_FORMAT, _UNSIGNED = 339, (1,)  # a TIFF tag, and its default


def in_srgb(image: Picture, data: bytes) -> Picture:
    """Return `image`, which Pillow opened from `data`, as sRGB in RGB or RGBA. It is not copied if already so."""
    profile, coded = image.info.get("icc_profile"), image.format in ("AVIF", "HEIF")
    if image.mode.startswith("I") or image.mode == "F":
        image = _in_8_bits(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    plain = image if image.mode == mode else image.convert(mode)

    converted = None
    if profile:
        converted = _convert_by_profile(image, plain, profile)
    elif coded and (codes := _CODES.search(data, 0, 65536)):
        converted = _convert_by_codes(plain, ord(codes[1]), ord(codes[2]))
    if converted and mode == "RGBA":
        converted.putalpha(plain.getchannel("A"))
    return converted or plain


def _convert_by_profile(image: Picture, plain: Picture, profile: bytes) -> Picture | None:
    from PIL import ImageCms  # most pictures have no profile, and this is slow to import

    with suppress(OSError, ImageCms.PyCMSError):  # viewers too ignore a damaged or mismatched profile
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = {"CMYK": "CMYK", "GRAY": "L"}.get(source.profile.xcolor_space.strip(), "RGB")
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), space, "RGB")
        if space != "RGB":
            return transform.apply(image.convert(space))
        # A profile is sRGB by what it does. Its name may be anything, such as "sRGB linear".
        probe = Image.frombytes(
            "RGB", (5, 1), bytes((200, 60, 60, 60, 200, 60, 60, 60, 200, 128, 128, 128, 30, 30, 30))
        )
        if max(ImageChops.difference(probe, transform.apply(probe)).tobytes()) > 1:
            return transform.apply(plain.convert("RGB"))
    return None


def _convert_by_codes(plain: Picture, primaries: int, transfer: int) -> Picture | None:
    is_hdr = transfer in (_PQ, _HLG)
    if primaries not in _TO_SRGB and not is_hdr:
        return None

    import numpy as np

    light_of, matrix = _linear_light_table(transfer), np.array(_TO_SRGB.get(primaries, _SAME), np.float32).T
    steps = np.linspace(0, 1, 4096)
    curve = np.where(steps <= 0.0031308, 12.92 * steps, 1.055 * steps ** (1 / 2.4) - 0.055)
    level_of, pixels = np.rint(255 * curve).astype(np.uint8), np.array(plain.convert("RGB"))
    for top in range(0, len(pixels), _ROWS):
        light = light_of[pixels[top : top + _ROWS]] @ matrix
        if is_hdr:  # all three channels alike, so that a highlight keeps its hue
            peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
            light *= (1 - (1 - _KNEE) * np.exp((_KNEE - peak) / (1 - _KNEE))) / peak
        pixels[top : top + _ROWS] = level_of[np.rint(light.clip(0, 1) * 4095).astype(np.uint16)]
    return Image.fromarray(pixels)


def _linear_light_table(transfer: int) -> Any:
    """Return the linear light of each of 256 levels, where 1 is the white of paper."""
    import numpy as np

    level = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == _PQ:  # SMPTE ST 2084, with that white at 203 nits
        power = level ** (1 / 78.84375)
        return (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578) * 10000 / 203
    if transfer == _HLG:  # ITU-R BT.2100, with that white at three quarters of the signal
        return np.where(level <= 0.5, level**2 / 3, (np.exp((level - 0.5599107) / 0.1788328) + 0.2846689) / 12) / 0.265
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def _in_8_bits(image: Picture) -> Picture:
    """Convert the 16 or 32 bits of grey that scanners save to 8. Pillow's own conversion clips them to white."""
    import numpy as np

    values = np.asarray(image)
    if image.mode == "I" and getattr(image, "tag_v2", {}).get(_SAMPLE_FORMAT, _UNSIGNED) == _UNSIGNED:
        values = values.view(np.uint32)  # Pillow takes them all for signed
    # A wide sample often holds a narrower range.
    whites = {"F": (2, 255, 65535), "I": (255, 65535, 2**32 - 1 if values.dtype == np.uint32 else 2**31 - 1)}
    brightest = np.nanmax(values)
    white = next((white for white in whites.get(image.mode, ()) if brightest <= white), 65535)
    scale = 255 if white == 2 else 255 / white  # floating point runs to 1, and may overshoot
    grey = Image.fromarray(np.nan_to_num(values.astype(np.float32) * scale + 0.5).clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
