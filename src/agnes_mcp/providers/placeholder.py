"""The offline provider, for trying a set-up or a layout."""

from dataclasses import replace

from agnes_mcp.domain import HttpReply
from agnes_mcp.providers import families
from agnes_mcp.providers.images import IMAGES
from agnes_mcp.providers.wire_format import Order, WireFormat

CAPABILITIES = replace(families.GPT_IMAGE, sizing=replace(families.AGNES_SIZES, default_tier="1K"), seeds=range(2**32))


def build(order: Order) -> HttpReply:
    """With nobody to ask, it gives the reply itself."""
    from agnes_mcp.imaging.placeholder import draw  # reading the settings should not load Pillow

    request = order.request
    assert request.model_size.pixels  # a menu with a default tier always settles on a size
    under = (order.images[0].path, order.mask.path) if order.mask else None
    transparent = request.background == "transparent"
    return HttpReply(
        body=draw(request.model_size.pixels, request.prompt, request.seed, transparent=transparent, under=under)
    )


PLACEHOLDER = WireFormat(route="placeholder", build=build, carries=IMAGES.carries)
