"""The offline provider, for trying a set-up or a layout."""

from dataclasses import replace

from agnes_mcp.domain import HttpReply
from agnes_mcp.providers import families, prompts
from agnes_mcp.providers.images import IMAGES
from agnes_mcp.providers.wire_format import Order, WireFormat

MODEL = "placeholder"
CAPABILITIES = replace(families.GPT_IMAGE, sizing=replace(families.AGNES_SIZES, default_tier="1K"), seeds=range(2**32))


def build(order: Order) -> HttpReply:
    """Draw the picture and return it as the reply, since there is no server to ask."""
    from agnes_mcp.imaging.placeholder import draw, draw_sheet  # reading the settings should not load Pillow

    request = order.request
    pixels, transparent = request.model_size.pixels, request.background == "transparent"
    assert pixels  # a menu with a default tier always settles on a size
    rows = prompts.rows_of_frames(request.frames) if request.frames else request.sheet_rows
    if rows:
        return HttpReply(body=draw_sheet(pixels, rows, request.prompt, request.seed, transparent=transparent))
    under = (order.images[0].path, order.mask.path) if order.mask else None
    return HttpReply(body=draw(pixels, request.prompt, request.seed, transparent=transparent, under=under))


PLACEHOLDER = WireFormat(route="placeholder", build=build, carries=IMAGES.carries)
