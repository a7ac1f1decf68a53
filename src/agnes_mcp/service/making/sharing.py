"""Letting one purchase serve many files: the sizes of a picture, and the cells of a sheet."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from agnes_mcp.domain import Cell, Connection, Fallback, Generation, Pixels, Request, Split
from agnes_mcp.providers import capabilities_of
from agnes_mcp.service.making.decide import Decision, Wanted
from agnes_mcp.service.making.known import Decided
from agnes_mcp.service.making.planning import sheets


def with_shared_purchases(decided: Decided, connections: Mapping[str, Connection]) -> Decided:
    """Of the files that one picture would serve, the first pays and the others join it."""
    shared, paid_for = [], set[Hashable]()
    for wanted, decision in _on_sheets(decided, connections):
        if decision.costs and wanted.picture in paid_for:
            decision = replace(decision, action="join")
        elif decision.costs:
            paid_for.add(wanted.picture)
        shared.append((wanted, decision))
    return shared


def _on_sheets(decided: Decided, connections: Mapping[str, Connection]) -> Decided:
    """Only the cells that have to be bought are drawn, so a set that grows gets a sheet of what is new."""
    alike: dict[str, dict[Hashable, list[Wanted]]] = {}
    for wanted, decision in decided:
        if wanted.asset.request and decision.costs:
            kind = replace(wanted.generation.request, prompt="").key
            alike.setdefault(kind, {}).setdefault(wanted.picture, []).append(wanted)

    placed: dict[int, Wanted] = {}
    for cells in (list(by_picture.values()) for by_picture in alike.values()):
        each = math.ceil(len(cells) / math.ceil(len(cells) / sheets.MOST_IN_A_SHEET))
        for start in range(0, len(cells), each):
            placed |= _on_one_sheet(cells[start : start + each], connections)
    return [
        (placed[id(wanted)], Decision("buy", decision.destination)) if id(wanted) in placed else (wanted, decision)
        for wanted, decision in decided
    ]


def _on_one_sheet(cells: Sequence[Sequence[Wanted]], connections: Mapping[str, Connection]) -> dict[int, Wanted]:
    """Each cell has a file for each of its sizes. They are returned by the identity of what they were."""
    sizings = [wanted.asset.sizing for files in cells for wanted in files]
    largest = max((sheets.cell_pixels(each.size, each.ratio) for each in sizings), key=lambda pixels: pixels.area)
    sheet, picture = _sheet([files[0].generation for files in cells], largest, connections), object()
    placed = {}
    for index, files in enumerate(cells):
        for wanted in files:
            steps = sheets.with_a_cell(wanted.asset.steps, Split(count=len(cells)), Cell(index=index))
            asset = replace(wanted.asset, steps=steps, first_steps=wanted.asset.steps, has_own_id=len(cells) > 1)
            placed[id(wanted)] = replace(wanted, generation=sheet, asset=asset, picture=picture)
    return placed


def _sheet(cells: Sequence[Generation], cell: Pixels, connections: Mapping[str, Connection]) -> Generation:
    def request_of(requests: Sequence[Request]) -> Request:
        capabilities = capabilities_of(connections[requests[0].provider].endpoint, requests[0].model)
        return sheets.request_for(list(zip(subjects, requests, strict=True)), cell, capabilities)

    subjects = [each.subject for each in cells]
    fallbacks = [
        Fallback(request=request_of([each.request for each in alike]), steps=(), notes=alike[0].notes)
        for alike in zip(*(each.fallbacks for each in cells), strict=False)
    ]
    return replace(
        cells[0],
        request=request_of([each.request for each in cells]),
        fallbacks=tuple(fallbacks),
        subject=", ".join(filter(None, subjects)),
    )
