"""From a picture to the bytes of a file."""

import bisect
import io
from typing import Any

from PIL import Image

from agnes_mcp.domain import Format
from agnes_mcp.imaging.decode import Picture

QUALITY = 90
_LOWEST_QUALITY = 20
_FULL_COLOUR_FROM = 85  # below this, halving the colour resolution costs less than coarser blocks would


def encode(picture: Picture, file_format: Format, quality: int = QUALITY) -> bytes:
    if file_format == "jpg":
        subsampling = "4:4:4" if quality >= _FULL_COLOUR_FROM else "4:2:0"
        # Pillow sizes the buffer for an optimised JPEG by its pixels, which a noisy picture at 4:4:4 overflows.
        return saved(
            _on_white(picture), "JPEG", quality=quality, subsampling=subsampling, optimize=subsampling != "4:4:4"
        )
    if file_format == "webp":
        return saved(picture, "WEBP", quality=quality)
    return saved(picture, "PNG")


def encode_within(picture: Picture, file_format: Format, max_bytes: int) -> tuple[bytes, str | None]:
    """The best encoding that fits and what was given up for it, or else the smallest that is worth having."""
    data = encode(picture, file_format)
    if len(data) <= max_bytes:
        return data, None
    if file_format == "png":
        for colours in (256, 128, 64, 32):
            data = saved(picture.quantize(colours), "PNG", optimize=True)
            if len(data) <= max_bytes:
                break
        return data, f"reduced to {colours} colours"
    qualities = range(_LOWEST_QUALITY, QUALITY, 5)
    fitting = bisect.bisect(qualities, max_bytes, key=lambda quality: len(encode(picture, file_format, quality)))
    quality = qualities[max(0, fitting - 1)]
    return encode(picture, file_format, quality), f"saved at quality {quality}"


def saved(picture: Picture, pillow_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, pillow_format, **options)
    return buffer.getvalue()


def _on_white(picture: Picture) -> Picture:
    if picture.mode != "RGBA":
        return picture
    white = Image.new("RGB", picture.size, "white")
    white.paste(picture, mask=picture)
    return white
