"""What an export would write, or why it would be refused, for a form to show. Nothing is written."""

import base64
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from agnes_mcp import imaging
from agnes_mcp.assets import inputs, pipeline, placing
from agnes_mcp.assets.pipeline import Pipeline, Rendering
from agnes_mcp.domain import MEDIA_TYPES, Asset, Cell, Crop, Step, Turn
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.records import FileRecord
from agnes_mcp.service.library.sources import resources_of
from agnes_mcp.service.making import checks
from agnes_mcp.service.making.decide import Decision
from agnes_mcp.service.making.export import spool_sources_to_disk
from agnes_mcp.service.making.facts import Memory
from agnes_mcp.service.making.planning.exporting import plan_export
from agnes_mcp.service.making.submit import decide_all

_LARGEST_TO_PLAY = 12_000_000  # bytes


class Outline(Frozen, kw_only=True):
    count: int  # the number of files in the whole export
    files: Sequence[FileRecord]  # those of the first source, or of its first cell
    picture: str  # the largest of those, or the sheet that is cut, as a data URI
    cuts: Sequence[tuple[float, ...]] = ()  # each cell's left, top, width and height, as shares of that sheet
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Export) -> Outline:
    plan, resources = plan_export(service, service.settings(), call), resources_of(service)
    source, cell = plan.sources[0][0], plan.wanted[0].asset.last_step(Cell)
    with inputs.staged_copies(plan.copies, service.home.references) as keep_copies:
        keep_copies()  # `clean` removes those that no export comes to use
    with ExitStack() as stack:
        readable = spool_sources_to_disk(service, plan, stack)
        with service.database.reading() as tables:
            decided = decide_all(Memory(service, tables, readable, time.time()))
            checks.check(tables, decided)
        first = [
            decision
            for decision, its_sources in zip(decided, plan.sources, strict=True)
            if its_sources[0] is source and decision.wanted.asset.last_step(Cell) == cell
        ]
        assets, generation = [each.wanted.asset for each in first], source.image.generation if source.image else None
        with service.decoding:
            renderer = plan.pipeline or pipeline.renderer_for(assets, generation, resources, None)
            renderings = [renderer.render(replace(asset, preview=True)) for asset in assets]
            largest = max(renderings, key=lambda rendering: rendering.info.pixels)
            if isinstance(renderer, Pipeline) and cell and cell in assets[0].steps:
                picture, cuts = _sheet_with_its_cuts(renderer, assets[0].steps[: assets[0].steps.index(cell)])
            else:
                picture, cuts = _preview_uri(assets[0], largest), []
    doubt = [largest.doubt] if largest.doubt else []
    return Outline(
        count=len(plan.wanted),
        files=[_file_record(each, rendering) for each, rendering in zip(first, renderings, strict=True)],
        picture=picture,
        cuts=cuts,
        notes=(*plan.notes(), *doubt, *largest.notes),
    )


def _sheet_with_its_cuts(sheet: Pipeline, cutting: Sequence[Step]) -> tuple[str, list[tuple[float, ...]]]:
    """Return the sheet with its background still on it, and where its cells lie."""
    cuts: list[tuple[float, ...]] = [cell.cut for cell in sheet.after(cutting) if cell.cut]
    [whole] = sheet.after([step for step in cutting if isinstance(step, Turn | Crop)])
    return data_uri(imaging.preview(whole.cropped_picture())), cuts


def _preview_uri(asset: Asset, rendering: Rendering) -> str:
    """Return a preview as a data URI. It is made from the encoded file, so compression shows and animations play."""
    if rendering.info.format in ("pdf", "pptx"):
        return data_uri(rendering.preview or b"")
    if asset.encoding.combine == "animation" and len(rendering.data) <= _LARGEST_TO_PLAY:
        return data_uri(rendering.data, rendering.info.format)
    return data_uri(imaging.preview(imaging.decode(rendering.data).picture))


def data_uri(data: bytes, file_format: str = "jpg") -> str:
    return f"data:{MEDIA_TYPES[file_format]};base64,{base64.b64encode(data).decode()}"


def _file_record(decision: Decision, rendering: Rendering) -> FileRecord:
    asset, info = replace(decision.wanted.asset, destination=decision.destination), rendering.info
    destination = placing.destination_of(asset, None, rendering)
    names = disk.names_like(destination.path(info.format))
    path = next(name for name in names if decision.known or destination.overwrite or not os.path.lexists(name))
    width, height = info.pixels
    return FileRecord(path=path, width=width, height=height, format=info.format, bytes=len(rendering.data))
