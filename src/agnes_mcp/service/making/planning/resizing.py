"""Adapting a stored request and its asset to another size, or to a model that has other sizes."""

from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import sizes
from agnes_mcp.domain import (
    Asset,
    CutOut,
    Generation,
    ModelSize,
    Pad,
    Pixels,
    Request,
    Resize,
    Step,
    Stitch,
    Stretch,
)
from agnes_mcp.messages import Message
from agnes_mcp.providers import Capabilities, prompts
from agnes_mcp.service.making.planning import regions, sheets
from agnes_mcp.sizes import RequestedSize


def replace_sizing_steps(stretch: Sequence[Step], resize: Resize, asset: Asset) -> tuple[Step, ...]:
    """Return the asset's steps with its stretch and its last sizing replaced. A padded picture stays padded."""
    steps = [step for step in asset.steps if not isinstance(step, Stretch)]
    places = [index for index, step in enumerate(steps) if isinstance(step, Resize | Pad)]
    last, old = places[-1] if places else len(steps), asset.sizing
    sizing: Step
    if isinstance(old, Pad):
        sizing = replace(old, size=resize.size, ratio=resize.ratio or old.ratio)
    else:
        sizing = replace(resize, keeps_the_subject=old.keeps_the_subject)
    return (*steps[:last], *stretch, sizing, *steps[last + 1 :])


def steps_of_a_cell_at(pixels: Pixels, cell: Asset) -> tuple[Step, ...]:
    """Return a cell's steps with these pixels, unless it has a size. A panel gets only the width, to stay whole."""
    if cell.sizing.size:
        return cell.steps
    is_a_figure = cell.last_step(CutOut) is not None and not cell.sizing.ratio
    size = str(pixels) if is_a_figure else f"{pixels.width}w"
    return replace_sizing_steps([], Resize(size=size, ratio=cell.sizing.ratio, anchor="center"), cell)


def with_figures_at(
    size: str | None, request: Request, asset: Asset, capabilities: Capabilities
) -> tuple[Request, Asset]:
    """Return the request and the asset of frames or a cell at a new size, which is the size of one figure."""
    if size:
        asset = replace(asset, steps=replace_sizing_steps([], Resize(size=size, anchor="center"), asset))
    if not request.frames:
        return request, asset
    cell = sheets.cell_pixels(asset.sizing.size, asset.sizing.ratio)
    model_size = sheets.model_size_for(prompts.rows_of_frames(request.frames), cell, capabilities)
    return replace(request, model_size=model_size), asset


def sized_anew(
    generation: Generation, asset: Asset, size: str | None, capabilities: Capabilities
) -> tuple[ModelSize, Resize, Message | None]:
    before = asset.last_step(Resize) or Resize()
    exact = sizes.exact_of(before.size)
    if stitch := asset.last_step(Stitch):
        model_size = regions.model_size_for(stitch.window, size if size in sizes.TIERS else None, capabilities)
        both_edges = sizes.with_both_edges(size, before.ratio, (exact or stitch.canvas.size).aspect)
        return model_size, sizes.resize_to(sizes.exact_of(both_edges) or exact, before.ratio), None
    requested = sizes.merge([_requested_size(generation, asset, size)])
    model_size, resize = sizes.fit(requested, capabilities.sizing, takes_auto=capabilities.takes_auto)
    return model_size, resize, sizes.shortfall(requested, model_size)


def _requested_size(generation: Generation, asset: Asset, size: str | None) -> RequestedSize:
    """Return the size that was first asked for or, if `size` is given, that size in the same shape."""
    drawn, resize = generation.request.model_size, asset.sizing
    exact = asset.file.pixels if asset.is_export and asset.file else sizes.exact_of(resize.size)
    if sizes.exact_of(size) or (exact and not size):
        return RequestedSize(size or str(exact))
    if exact:
        return RequestedSize(size, f"{exact.width}:{exact.height}")

    # An imported record holds whatever its plugin sent.
    ratio = resize.ratio or (sizes.parse_ratio(drawn.ratio) if drawn.ratio else None)
    if drawn.pixels:
        return RequestedSize(size or sizes.tier_of(drawn.pixels), ratio, drawn.pixels.aspect)
    original = generation.original
    aspect = original.pixels.aspect if size and original and original.pixels.area else None
    return RequestedSize(size or (sizes.parse_size(drawn.size) if drawn.size else None), ratio, aspect)
