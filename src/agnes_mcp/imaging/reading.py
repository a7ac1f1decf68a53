"""Reading a user's picture, which unlike a provider's may be an SVG."""

from agnes_mcp.domain import Pixels
from agnes_mcp.imaging import decoding, svg
from agnes_mcp.imaging.decoding import Decoded, ImageInfo

_LEAST_EDGE, _EDGE_IN_FULL, _LONGEST_EDGE = 768, 2048, 8192


def upright_info(data: bytes) -> ImageInfo:
    return ImageInfo("svg", svg.natural_size(data)) if svg.is_svg(data) else decoding.upright_info(data)


def decode(data: bytes, scale: float = 1) -> Decoded:
    """Decode a picture or an SVG. An SVG is drawn large enough for detail, whatever size it says that it is."""
    if not svg.is_svg(data):
        return decoding.decode(data, scale)
    pixels = svg.natural_size(data)
    least_edge = _EDGE_IN_FULL if scale == 1 else _LEAST_EDGE
    longer_edge = min(max(max(pixels) * scale, least_edge), _LONGEST_EDGE)
    scale = longer_edge / max(pixels)
    drawing = svg.render(data, Pixels(*(max(1, round(edge * scale)) for edge in pixels)))
    return Decoded(drawing.picture, ImageInfo("svg", pixels), 1, altered=True, notes=drawing.notes)
