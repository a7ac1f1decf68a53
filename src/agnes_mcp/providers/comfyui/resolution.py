"""ComfyUI's Resolution Selector, which gives a size as a ratio and a number of megapixels."""

import math
import re

from agnes_mcp.domain import Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers.comfyui.graph import Graph, Link, Node

_RATIO = re.compile(r"([1-9]\d?):([1-9]\d?)")  # as in "16:9 (Widescreen)"


class Selector(Frozen):
    id: str
    pixels: Pixels
    multiple: int  # that each edge is rounded to


def selector_behind(graph: Graph, canvas: Node) -> Selector | None:
    """Return the selector that the canvas has its width from, directly or through nodes that round it."""
    width = canvas.inputs.get("width")
    sources = graph.behind(graph.nodes[width.node]) if isinstance(width, Link) else []
    if not (node := next((each for each in sources if each.kind == "ResolutionSelector"), None)):
        return None
    ratio = _RATIO.match(str(graph.value_of(node, "aspect_ratio")))
    megapixels, multiple = graph.value_of(node, "megapixels"), graph.value_of(node, "multiple")
    if not (ratio and isinstance(megapixels, int | float) and 0.1 <= megapixels <= 16):
        return None
    if not (isinstance(multiple, int) and 8 <= multiple <= 128):  # older versions of the node have no such input
        multiple = 8
    across, down = int(ratio[1]), int(ratio[2])
    unit = 1024 * math.sqrt(megapixels / (across * down))  # its megapixel is 1024 by 1024
    edges = (multiple * max(1, round(parts * unit / multiple)) for parts in (across, down))
    return Selector(node.id, Pixels(*edges), multiple)
