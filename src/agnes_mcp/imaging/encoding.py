"""Scaling a picture, and encoding it as the bytes of a file."""

import bisect
import functools
import importlib
import io
from collections.abc import Sequence
from typing import Any

from PIL import Image

from agnes_mcp.domain import Format
from agnes_mcp.imaging import chunks
from agnes_mcp.imaging.decoding import Decoded, Picture
from agnes_mcp.imaging.provenance import Provenance, with_provenance
from agnes_mcp.imaging.transparency import on_background
from agnes_mcp.messages import Message, msg

QUALITY = 90
_PLUGINS = {"PNG": "Png", "JPEG": "Jpeg", "WEBP": "WebP", "AVIF": "Avif", "GIF": "Gif", "ICO": "Ico"}
_LOWEST_QUALITY = 20
_COLOURS_OF_A_PHOTO = 1000  # among 4,096 of its pixels
_FULL_COLOUR_FROM = 85  # below this, halving the colour resolution costs less than coarser blocks would


def scaled(picture: Picture, factor: float, resampling: Image.Resampling = Image.Resampling.LANCZOS) -> Picture:
    pixels = max(1, round(picture.width * factor)), max(1, round(picture.height * factor))
    return picture.resize(pixels, resampling)


def shrunk_to_fit(picture: Picture, width: int, height: int, resampling: Image.Resampling) -> Picture:
    """Return the picture shrunk to fit. Pillow's `thumbnail` could leave a thin picture with no pixels at all."""
    return scaled(picture, min(1, width / picture.width, height / picture.height), resampling)


def encode(
    picture: Picture, file_format: Format, quality: int = QUALITY, provenance: Provenance | None = None
) -> bytes:
    xmp = provenance.xmp if provenance else b""
    if file_format == "webp":
        # Twice as fast as the usual method, for 1 to 3% more bytes. A lower quality is asked for to save those.
        return saved(picture, "WEBP", quality=quality, method=2 if quality >= QUALITY else 4, xmp=xmp)
    if file_format == "avif":  # whose scale gives a like picture at a lower number
        return saved(picture, "AVIF", quality=quality * 3 // 4, speed=8, xmp=xmp)
    if file_format == "jpg":
        subsampling = "4:4:4" if quality >= _FULL_COLOUR_FROM else "4:2:0"
        # Pillow sizes the buffer for an optimised JPEG by its pixels, which a noisy picture at 4:4:4 overflows.
        options = {"quality": quality, "subsampling": subsampling, "optimize": subsampling != "4:4:4"}
        return with_provenance(saved(on_background(picture), "JPEG", **options), file_format, provenance)
    # A photograph takes half the time so, for 4% more bytes. Flat art would grow by more, and is quick as it is.
    is_a_photo = picture.resize((64, 64), Image.Resampling.NEAREST).getcolors(_COLOURS_OF_A_PHOTO) is None
    return with_provenance(saved(picture, "PNG", compress_level=3 if is_a_photo else 6), file_format, provenance)


def encode_faithfully(picture: Picture, file_format: Format, source: Decoded) -> bytes:
    """Encode a picture without loss, except as JPEG or AVIF. With its source's tables, a JPEG loses almost nothing."""
    if file_format == "webp":
        xmp = source.provenance.xmp if source.provenance else b""
        return saved(picture, "WEBP", lossless=True, quality=25, exact=True, xmp=xmp)
    if file_format == "jpg" and source.jpeg_coding:
        data = saved(on_background(picture), "JPEG", **source.jpeg_coding)
        return with_provenance(data, file_format, source.provenance)
    return encode(picture, file_format, 95, source.provenance)


def with_only_its_label(data: bytes, decoded: Decoded) -> bytes | None:
    """Return the file with no metadata but its provenance, or None if that would take encoding it again."""
    info, provenance = decoded.info, decoded.provenance
    if decoded.altered or decoded.animated:
        return None
    if info.format == "webp":
        xmp = provenance.xmp if provenance else b""
        return chunks.webp_with_only(xmp, data, info.pixels, has_alpha=info.may_have_alpha)
    bare = chunks.stripped(data, info.format)
    return with_provenance(bare, info.format, provenance) if bare else None


def encode_within(
    picture: Picture, file_format: Format, max_bytes: int, provenance: Provenance | None
) -> tuple[bytes, Message | None]:
    """Return the best encoding that fits, or else the smallest worth having, and a note of what was given up."""
    at_quality = functools.partial(encode, picture, file_format, provenance=provenance)
    if len(data := at_quality(QUALITY)) <= max_bytes:
        return data, None
    if file_format == "png":
        for colours in (256, 128, 64, 32):
            data = with_provenance(saved(picture.quantize(colours), "PNG", optimize=True), file_format, provenance)
            if len(data) <= max_bytes:
                break
        return data, msg("outputs.fewer_colours", colours=colours)
    qualities = range(_LOWEST_QUALITY, QUALITY, 5)
    fitting = bisect.bisect(qualities, max_bytes, key=lambda quality: len(at_quality(quality)))
    quality = qualities[max(0, fitting - 1)]
    return at_quality(quality), msg("outputs.lower_quality", quality=quality)


def icon(frames: Sequence[Picture]) -> bytes:
    """Return one .ico file that holds all the frames."""
    largest, *others = sorted((frame.convert("RGBA") for frame in frames), key=lambda frame: -frame.width)
    return saved(largest, "ICO", sizes=[frame.size for frame in frames], append_images=others)


def saved(picture: Picture, pillow_format: str, **options: Any) -> bytes:
    importlib.import_module(f"PIL.{_PLUGINS[pillow_format]}ImagePlugin")  # or Pillow loads all its forty to find it
    buffer = io.BytesIO()
    picture.save(buffer, pillow_format, **options)
    return buffer.getvalue()
