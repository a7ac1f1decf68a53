"""Work on the chunks of a PNG or a WebP and on a JPEG's segments, which leaves the pixels as they are."""

import zlib
from collections.abc import Iterator

from agnes_mcp.domain import Pixels

_PNG_CHUNKS = (b"IHDR", b"PLTE", b"IDAT")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_STEP = 2**22
_JPEG_SCAN, _JPEG_ADOBE, _JPEG_COMMENT = 0xDA, 0xEE, 0xFE
_WEBP_PIXELS = (b"ALPH", b"VP8 ", b"VP8L")
_WEBP_HAS_ALPHA, _WEBP_HAS_XMP = 0x10, 0x04


def stripped(data: bytes, file_format: str) -> bytes | None:
    """Return the file with only its picture, so that unknown metadata goes too, or None if that takes re-encoding."""
    return _stripped_png(data) if file_format == "png" else _stripped_jpeg(data) if file_format == "jpg" else None


def webp_with_only(xmp: bytes, webp: bytes, pixels: Pixels, *, has_alpha: bool) -> bytes:
    """Return a still WebP with this XMP packet, which may be empty, in the place of all its metadata."""
    flags = _WEBP_HAS_ALPHA * has_alpha | _WEBP_HAS_XMP * bool(xmp)
    header = flags.to_bytes(4, "little") + b"".join((edge - 1).to_bytes(3, "little") for edge in pixels)
    kept, at = [_riff_chunk(b"VP8X", header)], 12
    while at + 8 <= len(webp):
        kind, length = webp[at : at + 4], int.from_bytes(webp[at + 4 : at + 8], "little")
        if kind in _WEBP_PIXELS:
            kept.append(_riff_chunk(kind, webp[at + 8 : at + 8 + length]))
        at += 8 + length + length % 2
    if xmp:
        kept.append(_riff_chunk(b"XMP ", xmp))
    return _riff_chunk(b"RIFF", b"".join((b"WEBP", *kept)))


def text_keys(data: bytes) -> list[bytes]:
    """Return the keys of a PNG's text chunks. A file of another format has none."""
    chunks = _chunks(data) if data.startswith(b"\x89PNG") else ()
    return [body.partition(b"\0")[0] for kind, body, _ in chunks if kind in (b"tEXt", b"zTXt", b"iTXt")]


def mended(data: bytes) -> bytes | None:
    """Return a PNG with its end mark and no side chunk whose checksum is wrong, or None if its pixels are in doubt."""
    if not data.startswith(b"\x89PNG"):
        return None
    kept, pixels = [data[:8]], zlib.decompressobj()
    try:
        for kind, body, checksum in _chunks(data):
            if kind == b"IDAT":
                # The pixels have a checksum of their own, which settles whether they are sound. In steps, since
                # they may inflate to any size.
                pixels.decompress(body, _STEP)
                while pixels.unconsumed_tail and not pixels.eof:
                    pixels.decompress(pixels.unconsumed_tail, _STEP)
            elif checksum != _checksum(kind, body):
                if kind in _PNG_CHUNKS:
                    return None
                continue
            kept += [len(body).to_bytes(4), kind, body, _checksum(kind, body)]
    except zlib.error:
        return None
    return b"".join((*kept, _PNG_END))


def with_chunk(png: bytes, kind: bytes, body: bytes) -> bytes:
    """Return the PNG with a chunk added straight after its header."""
    return b"".join((png[:33], len(body).to_bytes(4), kind, body, _checksum(kind, body), png[33:]))


def with_segment(jpeg: bytes, marker: int, body: bytes) -> bytes:
    """Return the JPEG with a segment added after its JFIF and EXIF segments, which have to come first."""
    at = 2
    while jpeg[at : at + 2] in (b"\xff\xe0", b"\xff\xe1"):
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return b"".join((jpeg[:at], bytes((0xFF, marker)), (len(body) + 2).to_bytes(2), body, jpeg[at:]))


def with_dpi(data: bytes, file_format: str, dpi: int) -> bytes:
    """Return a PNG or a JPEG with its DPI set. Other formats stay as they are, since programs heed no DPI in them."""
    if file_format == "png":
        kept = [chunk for chunk in _chunks(data) if chunk[0] != b"pHYs"]
        bare = b"".join(
            (data[:8], *(len(body).to_bytes(4) + kind + body + check for kind, body, check in kept), _PNG_END)
        )
        return with_chunk(bare, b"pHYs", round(dpi / 0.0254).to_bytes(4) * 2 + b"\1")
    if file_format != "jpg":
        return data
    rest = data[4 + int.from_bytes(data[4:6]) :] if data[2:4] == b"\xff\xe0" else data[2:]
    return b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\1" + dpi.to_bytes(2) * 2 + b"\0\0" + rest


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yield the kind, body and checksum of each chunk of a PNG, up to its end mark or as far as the data goes."""
    at = 8
    while at + 8 <= len(data) and (kind := data[at + 4 : at + 8]) != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        yield kind, data[at + 8 : end], data[end : end + 4]
        at = end + 4


def _riff_chunk(kind: bytes, body: bytes) -> bytes:
    return kind + len(body).to_bytes(4, "little") + body + b"\0" * (len(body) % 2)


def _checksum(kind: bytes, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)


def _stripped_png(data: bytes) -> bytes | None:
    if data[24] != 8:  # 16 bits a channel
        return None
    chunks = [chunk for chunk in _chunks(data) if chunk[0] in _PNG_CHUNKS]
    return b"".join(
        (data[:8], *(len(body).to_bytes(4) + kind + body + checksum for kind, body, checksum in chunks), _PNG_END)
    )


def _stripped_jpeg(data: bytes) -> bytes | None:
    kept, at = [data[:2]], 2
    while at + 4 < len(data) and data[at] == 0xFF and (marker := data[at + 1]) != 0xFF:
        if marker == _JPEG_SCAN:
            # Phones append whole videos and further pictures after the end mark, each with a location of its own.
            end = data.find(b"\xff\xd9", at)
            return b"".join((*kept, data[at : end + 2])) if end > 0 else None
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == _JPEG_ADOBE or not (0xE0 <= marker <= 0xEF or marker == _JPEG_COMMENT):
            kept.append(data[at:end])  # Adobe's segment says how the colours are coded
        at = end
    return None
