"""The offline provider, for trying a set-up or a layout."""

from collections.abc import Sequence

from agnes_mcp.domain import Connection, HttpReply, Request, Upload
from agnes_mcp.imaging.placeholder import draw
from agnes_mcp.providers.abilities import abilities
from agnes_mcp.sizes import Wish, fit


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpReply:
    """With nobody to ask, it gives the reply itself."""
    pixels = fit(Wish(request.size, request.ratio), abilities("placeholder", request.model).sizing).expected
    assert pixels  # a menu with a default tier always settles on a size
    return HttpReply(body=draw(pixels, request.prompt, request.seed))
