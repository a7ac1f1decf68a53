"""The offline provider, for trying a set-up or a layout."""

from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.domain import Connection, HttpReply, Request, Upload
from agnes_mcp.imaging.placeholder import draw
from agnes_mcp.providers import agnes
from agnes_mcp.providers.images import GPT_IMAGE
from agnes_mcp.providers.protocol import Protocol

_ABLE = replace(GPT_IMAGE, sizing=replace(agnes.SIZES, default_tier="1K"), seeds=range(2**32))


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpReply:
    """With nobody to ask, it gives the reply itself."""
    assert request.offer.pixels  # a menu with a default tier always settles on a size
    return HttpReply(body=draw(request.offer.pixels, request.prompt, request.seed))


PLACEHOLDER = Protocol(build=build, families={"": _ABLE}, offline=True)
