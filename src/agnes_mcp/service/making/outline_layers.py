"""How words and logos would look on a picture, and where each would lie, for a form to show. No file is written."""

from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import inputs
from agnes_mcp.assets.draft import Draft
from agnes_mcp.domain import Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, ImageInfo
from agnes_mcp.service.arguments import LayersTrial
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.making.outline_exporting import data_uri
from agnes_mcp.service.making.planning.layers import LayerPlanner


class Outline(Frozen, kw_only=True):
    picture: str  # as a data URI
    boxes: Sequence[tuple[float, ...]]  # each layer's left, top, width and height, as shares of the picture


def outline(service: Service, call: LayersTrial) -> Outline:
    resolver = SourceResolver(service, service.settings())
    source = resolver.references([call.image])[0][0] if call.image else None
    planner = LayerPlanner(service, resolver)
    step = planner.step(call.layers or (), {"subject": call.subject, "name": call.subject, "index": "01"})
    with inputs.staged_copies(planner.copies, service.home.references) as keep_copies:
        keep_copies()  # `clean` removes those that no file comes to use
    with service.decoding:
        draft = source.load(service) if source else _stand_in(call)
        is_a_frame = draft.is_one_of_many or draft.whole.animated
        composition = replace(
            draft, layers=step.layers, copies=service.home.references, is_one_of_many=is_a_frame
        ).composed()
        picture = data_uri(imaging.preview(composition.flat()))
    edges = (*draft.pixels, *draft.pixels)
    boxes = [(box.left, box.top, *box.size) for box in composition.boxes]
    return Outline(picture=picture, boxes=[tuple(a / b for a, b in zip(box, edges, strict=True)) for box in boxes])


def _stand_in(call: LayersTrial) -> Draft:
    pixels = sizes.exact_of(call.size) or Pixels(1024, 1024)
    picture = imaging.stand_in(pixels, is_clear=call.transparent)
    return Draft.of(Decoded(picture, ImageInfo("png", pixels), 1, altered=True), None)
