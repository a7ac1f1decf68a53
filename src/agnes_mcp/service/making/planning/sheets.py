"""Many figures in one picture: the subjects of a sheet, and the frames of a movement."""

import math
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import sizes
from agnes_mcp.domain import Cell, CutOut, ModelSize, PixelArt, Pixels, Request, Split, Step
from agnes_mcp.providers import Capabilities, prompts
from agnes_mcp.sizes import RequestedSize

MOST_IN_A_SHEET = 9
CELL = ModelSize("a cell")  # stands in for the size in a cell's request, which depends on the number of cells
USUAL_CELL = Pixels(512, 512)
_GAP_FACTOR = 1.25  # for the gaps between figures
_LEAST_EDGE, _LONGEST_EDGE = 1024, 4096


def cell_pixels(size: str | None, ratio: str | None) -> Pixels:
    """Return the pixels at which one figure has to be drawn."""
    if size in sizes.TIERS:
        return sizes.export_pixels(USUAL_CELL, size, ratio) or USUAL_CELL
    if exact := sizes.exact_of(sizes.with_both_edges(size, ratio, None)):
        return exact
    return sizes.enclosing(USUAL_CELL, float(sizes.aspect_of(ratio))) if ratio else USUAL_CELL


def model_size_for(rows: Sequence[int], cell: Pixels, capabilities: Capabilities) -> ModelSize:
    """Return the size to ask the model for. `rows` gives the number of figures in each row."""
    width, height = max(rows) * cell.width * _GAP_FACTOR, len(rows) * cell.height * _GAP_FACTOR
    height = max(height, width * 9 / 21)  # few models draw anything wider
    scale = min(max(1, _LEAST_EDGE / max(width, height)), _LONGEST_EDGE / max(width, height))
    wanted = Pixels(round(width * scale), round(height * scale))
    return sizes.fit(RequestedSize(str(wanted)), capabilities.sizing)[0]


def request_for(cells: Sequence[tuple[str | None, Request]], cell: Pixels, capabilities: Capabilities) -> Request:
    """Return a sheet's request, given each cell's subject and request. The requests differ only in their prompts."""
    first, rows = cells[0][1], _rows_of(len(cells))
    model_size = model_size_for(rows, cell, capabilities)
    if len(cells) == 1:
        return replace(first, model_size=model_size)
    named = [(subject or "", request.prompt) for subject, request in cells]
    prompt = prompts.for_a_sheet(named, rows, has_panels=first.background != "transparent")
    return replace(first, prompt=prompt, model_size=model_size, sheet_rows=tuple(rows))


def _rows_of(count: int) -> list[int]:
    return prompts.in_rows(count, count if count < 4 else math.ceil(math.sqrt(count)))


def with_a_cell(steps: Sequence[Step], split: Split, cell: Cell) -> tuple[Step, ...]:
    """Return the steps with the split and the cell inserted after the steps that all cells share."""
    shared = [step for step in steps if isinstance(step, CutOut | PixelArt)]
    return (*shared, split, cell, *(step for step in steps if step not in shared))
