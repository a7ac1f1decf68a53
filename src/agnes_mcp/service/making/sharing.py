"""Letting one purchase serve many files: the sizes of a picture, and the cells of a sheet."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from agnes_mcp.domain import Cell, CutOut, Fallback, Pixels, Request, Split
from agnes_mcp.providers import capabilities_of
from agnes_mcp.service.making.decide import Decision, join_duplicate_purchases
from agnes_mcp.service.making.planning import resizing, sheets
from agnes_mcp.service.making.wanted import Purchase, Wanted


def with_shared_purchases(decisions: Sequence[Decision]) -> list[Decision]:
    """Lay the cells that have to be bought out on sheets, and let one file pay for each picture."""
    groups = _cells_by_sheet(decisions)
    there = (each.known.asset.file for each in decisions if each.known and each.known.asset.is_a_bought_cell)
    # A model draws each sheet's figures at another scale, so cells that have no size of their own need a common one.
    # Only the panels of a single sheet stay as they were drawn, since a comic needs all its pixels.
    needs_one = len(groups) > 1 or decisions[0].wanted.asset.last_step(CutOut)
    common = next((file.pixels for file in there if file), sheets.USUAL_CELL if needs_one else None)
    placed = {key: wanted for cells in groups for key, wanted in _lay_out_on_one_sheet(cells, common).items()}
    return join_duplicate_purchases([each.about(placed.get(id(each.wanted), each.wanted)) for each in decisions])


def _cells_by_sheet(decisions: Sequence[Decision]) -> list[list[list[Wanted]]]:
    """Group the cells that must be bought onto sheets. A set that grows gets a sheet of only its new cells."""
    alike: dict[str, dict[Hashable, list[Wanted]]] = {}
    for wanted in (decision.wanted for decision in decisions if decision.costs):
        if wanted.purchase and wanted.asset.request:
            kind = replace(wanted.purchase.generation.request, prompt="").key
            alike.setdefault(kind, {}).setdefault(wanted.picture, []).append(wanted)
    groups = []
    for cells in (list(by_picture.values()) for by_picture in alike.values()):
        each = math.ceil(len(cells) / math.ceil(len(cells) / sheets.MOST_IN_A_SHEET))
        groups += [cells[start : start + each] for start in range(0, len(cells), each)]
    return groups


def _lay_out_on_one_sheet(cells: Sequence[Sequence[Wanted]], common: Pixels | None) -> dict[int, Wanted]:
    """Put the cells, each a list of its sizes' files, on one sheet. Return the new files by `id()` of the old."""
    sizings = [wanted.asset.sizing for files in cells for wanted in files]
    largest = max((sheets.cell_pixels(each.size, each.ratio) for each in sizings), key=lambda pixels: pixels.area)
    sheet, picture = _sheet_purchase([files[0].purchase for files in cells if files[0].purchase], largest), object()
    placed = {}
    for index, files in enumerate(cells):
        for wanted in files:
            alone = resizing.steps_of_a_cell_at(common, wanted.asset) if common else wanted.asset.steps
            steps = sheets.with_a_cell(alone, Split(count=len(cells)), Cell(index=index))
            asset = replace(wanted.asset, steps=steps, first_steps=alone, is_a_cell=len(cells) > 1)
            placed[id(wanted)] = replace(wanted, purchase=sheet, asset=asset, picture=picture)
    return placed


def _sheet_purchase(purchases: Sequence[Purchase], cell: Pixels) -> Purchase:
    def request_of(requests: Sequence[Request]) -> Request:
        capabilities = capabilities_of(purchases[0].connections[requests[0].provider].endpoint, requests[0].model)
        return sheets.request_for(list(zip(subjects, requests, strict=True)), cell, capabilities)

    cells = [purchase.generation for purchase in purchases]
    subjects = [each.subject for each in cells]
    fallbacks = [
        Fallback(request=request_of([each.request for each in alike]), steps=(), notes=alike[0].notes)
        for alike in zip(*(each.fallbacks for each in cells), strict=False)
    ]
    generation = replace(
        cells[0],
        request=request_of([each.request for each in cells]),
        fallbacks=tuple(fallbacks),
        subject=", ".join(filter(None, subjects)),
    )
    return replace(purchases[0], generation=generation)
