"""From finished drafts to the bytes of a file."""

from agnes_mcp.assets.encoders.common import Encoder
from agnes_mcp.assets.encoders.moving import Moving
from agnes_mcp.assets.encoders.pages import Document
from agnes_mcp.assets.encoders.stills import Still, icon, traced
from agnes_mcp.domain import Encoding
from agnes_mcp.imaging.animation import Effort
from agnes_mcp.messages import msg

STILLS: dict[str, Still] = {
    "png": Still("png"),
    "webp": Still("webp"),
    "jpg": Still("jpg", if_unfaithful=msg("outputs.jpeg_differs")),
    "avif": Still("avif", if_unfaithful=msg("outputs.avif_differs")),
}
_FEWER_COLOURS = [Effort(colours=count) for count in (None, 128, 64, 32)]
_MOVING: dict[str, Moving] = {
    "gif": Moving("gif", _FEWER_COLOURS),
    "png": Moving("png", _FEWER_COLOURS),
    "webp": Moving("webp", [Effort(quality) for quality in (90, 75, 60, 40, 20)]),
}
_OTHERS: dict[str, Encoder] = {
    "gif": _MOVING["gif"],
    "ico": icon,
    "svg": traced,
    "pdf": Document("pdf"),
    "pptx": Document("pptx"),
}


def encoder_for(file_format: str, encoding: Encoding, *, is_moving: bool) -> Encoder:
    if encoding.combine == "column":
        return STILLS[file_format].column
    if encoding.combine == "atlas":
        return STILLS[file_format].atlas
    if encoding.combine == "animation" or is_moving:
        return _MOVING[file_format]
    return _OTHERS.get(file_format) or STILLS[file_format]
