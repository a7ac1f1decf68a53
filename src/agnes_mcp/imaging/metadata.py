"""Dropping metadata without re-encoding. Only what draws the picture is kept, so unknown kinds go too."""

_PNG_CHUNKS = (b"IHDR", b"PLTE", b"IDAT")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_JPEG_SCAN, _JPEG_ADOBE, _JPEG_COMMENT = 0xDA, 0xEE, 0xFE


def stripped(data: bytes, file_format: str) -> bytes | None:
    """The same pixels with nothing attached, or None if that would take a re-encoding."""
    return _png(data) if file_format == "png" else _jpeg(data) if file_format == "jpg" else None


def _png(data: bytes) -> bytes | None:
    if data[24] != 8:  # 16 bits a channel
        return None
    kept, at = [data[:8]], 8
    while at < len(data) and (kind := data[at + 4 : at + 8]) != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            return None
        if kind in _PNG_CHUNKS:
            kept.append(data[at:end])
        at = end
    return b"".join((*kept, _PNG_END))


def _jpeg(data: bytes) -> bytes | None:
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
