"""An edit in place of one of a set's files is the set's picture from then on, so that `overwrite` does not undo it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.domain import Asset, Corrected
from agnes_mcp.service.making.decide import Disk, Wanted
from agnes_mcp.store import Tables


def with_corrections(tables: Tables, wanted: Wanted, assets: Sequence[Asset], disk: Disk) -> list[Asset]:
    """`assets` are the request's, latest first. An edit has steps of its own, so it answers only an unchanged set."""
    asked = Corrected(request_key=wanted.generation.request.key, steps=wanted.asset.steps)
    usable = [each for each in assets if not _corrects_other_steps(each, asked)]
    own = next((each for each in usable if each.state == "written"), None)
    if not own or not own.path or asked.steps not in (own.steps, own.steps_asked_for):
        return usable
    if own.file and own.file.holds(disk(own.path)):
        return usable
    edit = _last_edit_of(tables, own)
    if not edit or edit.id in {each.id for each in usable}:
        return usable
    return [replace(edit, corrects=asked, name=own.name, encoding=own.encoding), *usable]


def _corrects_other_steps(asset: Asset, asked: Corrected) -> bool:
    return asset.corrects is not None and asset.corrects.request_key == asked.request_key and asset.corrects != asked


def _last_edit_of(tables: Tables, own: Asset) -> Asset | None:
    """If each later file of that name was made from the one before, by an edit, a redo or an export."""
    assert own.path
    later = itertools.takewhile(lambda each: each.id != own.id, tables.assets.meant_for(own.path))
    latest, last_edit = own, None
    for asset in reversed([each for each in later if each.state == "written"]):
        generation = tables.generations.get(asset.generation or "")
        is_a_redo = generation is not None and generation.redo_of == latest.generation
        if asset.made_from != own.path and not is_a_redo:
            return None
        latest = asset
        if not asset.is_export:
            last_edit = asset
    return last_edit
