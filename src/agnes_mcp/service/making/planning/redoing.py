"""Which images a redo means, and whether each is to be completed or to get a new picture."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets import files
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import (
    ID,
    Asset,
    Cell,
    Generation,
    Image,
    Original,
)
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.service.arguments import Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import images_named, is_batch_id
from agnes_mcp.service.library.moves import Move, moved_here
from agnes_mcp.service.making.planning.plans import Plan
from agnes_mcp.service.making.planning.redo_planner import RedoPlanner, is_taken
from agnes_mcp.store import Tables


def plan_redo(service: Service, settings: Settings, call: Redo) -> Plan:
    """A batch's id means its images that have no picture or no file. A finished image asks for a new take."""
    service.recover()
    new_takes: dict[str, Image] = {}
    unfinished: dict[str, Image] = {}
    with service.database.reading() as tables:
        for name in call.ids:
            for named in _named(service, settings, tables, name):
                image = _keeping_its_link(named) if is_batch_id(name) else named
                if _is_a_cell_without_a_picture(image, call):
                    new_takes |= {} if _is_filled(image.asset) else {image.asset.id: image}
                elif image.status != "done" or (is_batch_id(name) and _lacks_only_its_file(image, call)):
                    unfinished |= {each.asset.id: each for each in _with_its_other_sizes(tables, image)}
                elif not is_batch_id(name) or _needs_another_picture(image):
                    new_takes |= {each.asset.id: each for each in _with_its_other_files(tables, image, call)}
    if not (new_takes or unfinished):
        raise Refusal("call.nothing_to_redo", ids=call.ids)
    return RedoPlanner(service, settings, call).plan([*new_takes.values()], [*unfinished.values()])


def plan_another_try(service: Service, settings: Settings, ids: Sequence[str]) -> Plan:
    """One more try at each request: into its own file if it has no picture, and otherwise beside the first."""
    call = Redo.read({"ids": ids})
    with service.database.reading() as tables:
        named = [image for name in ids for image in _named(service, settings, tables, name)]
        images = {each.asset.id: each for image in named for each in _to_try_with(tables, image, call)}.values()
    failed = [_giving_up(each) for each in images if _has_failed(each) and not is_taken(each.asset)]
    unfinished = [each for each in failed if not _is_a_cell_without_a_picture(each, call)]
    new_takes = [each for each in images if each.asset not in [other.asset for other in unfinished]]
    return RedoPlanner(service, settings, call).plan(new_takes, unfinished)


def _to_try_with(tables: Tables, image: Image, call: Redo) -> list[Image]:
    """A sheet that brought no picture, or one that could not be cut, is tried again whole."""
    if not image.purchase or not _has_failed(image):
        return _with_its_other_files(tables, image, call)
    return _cells_of(tables, image.purchase) or _with_its_other_sizes(tables, image)


def _has_failed(image: Image) -> bool:
    return image.status in ("failed", "cancelled")


def _with_its_other_sizes(tables: Tables, image: Image) -> list[Image]:
    """The files that were to come of a picture which never arrived."""
    generation, asset = image.purchase, image.asset
    if not generation or not _has_failed(image) or asset.request:
        return [image]
    others = {each.path: each for each in tables.assets.of_generation(generation.id) if each.path != asset.path}
    return [image, *(Image(each, generation) for each in others.values() if not is_taken(each))]


def _keeping_its_link(image: Image) -> Image:
    """A picture that the provider has made is given up only by a redo that names it."""
    assert image.generation
    return replace(image, generation=replace(image.generation, resumed_by_a_redo=False))


def _giving_up(image: Image) -> Image:
    """A page offers the download beside this, so someone who has tried that means to buy."""
    assert image.generation
    return replace(image, generation=replace(image.generation, resumed_by_a_redo=image.generation.resumed))


def _named(service: Service, settings: Settings, tables: Tables, name: str) -> list[Image]:
    if is_batch_id(name) and ID.fullmatch(name):
        images = images_named(service, tables, [name])
        if not any(image.purchase for image in images):
            raise Refusal("call.redo_of_an_export", batch=name)
        return [image for image in images if image.purchase]
    # Here `last` is whatever was last asked for, which is most often redone because it failed.
    latest = tables.generations.last(settings.project.folder, done=False) if name.lower() == "last" else None
    if latest:
        return _cells_of(tables, latest) or [tables.main_image(latest)]
    if ID.fullmatch(name):
        images = images_named(service, tables, [name])
    else:
        images = _at(tables, service.access(settings).for_reading(name))
    if not images or not images[0].generation:
        raise NotFound("call.not_generated", name=quoted(name))
    generation = images[0].generation
    cells = _cells_of(tables, generation) if images[0].asset.id == generation.id else []
    return cells or [_as_it_was_asked_for(tables, images[0], generation)]


def _cells_of(tables: Tables, sheet: Generation) -> list[Image]:
    """A sheet that has ended stands for its cells, since a new one is to be cut up too."""
    assets = [] if sheet.is_open else tables.assets.of_generation(sheet.id)
    return [Image(asset, sheet) for asset in assets if asset.request and asset.has_own_id]


def _at(tables: Tables, path: Path) -> list[Image]:
    if images := [image for image in tables.images_at(path) if image.generation]:
        return images
    content = files.content_at(path)
    if content and (moved := moved_here(tables, path, content.digest)):
        return [moved]
    meant = map(tables.image_of, tables.assets.meant_for(path))
    return [image for image in meant if image.purchase and image.status != "done"]


def _as_it_was_asked_for(tables: Tables, image: Image, generation: Generation) -> Image:
    """An export's new take goes through all the steps that led to it, if those are known."""
    asset = image.asset
    if asset.id and asset.sources and isinstance(asset.sources[0], Original):
        return Image(replace(asset, steps=asset.all_steps, sources=(Original(generation=generation.id),)), generation)
    first = tables.assets.get(generation.id) or asset
    return Image(replace(asset, steps=first.steps), generation)


def _lacks_only_its_file(image: Image, call: Redo) -> bool:
    """It was cancelled on its way, or its file was deleted, and nothing else has that file's name."""
    asset, original = image.asset, image.generation.original if image.generation else None
    if asset.unfit or not asset.destination or files.is_present(asset.file) or not files.is_present(original):
        return False
    return call.overwrite or not is_taken(asset)


def _needs_another_picture(image: Image) -> bool:
    """Its own could not be cut out, stitched or split, and no other has filled its file since."""
    return image.asset.unfit and not _is_filled(image.asset)


def _is_filled(asset: Asset) -> bool:
    is_guarded = asset.destination is not None and (not asset.destination.overwrite or asset.state == "cancelled")
    return is_guarded and asset.path is not None and os.path.lexists(asset.path)


def _is_a_cell_without_a_picture(image: Image, call: Redo) -> bool:
    """It goes on a new sheet, with any others like it."""
    sheet = image.purchase
    if not image.asset.request or not sheet or sheet.phase not in ("failed", "cancelled"):
        return False
    return call.changes_the_request or not sheet.is_resumable or sheet.resumed_by_a_redo


def _in_the_same_copy(tables: Tables, asset: Asset, generation: Generation) -> list[Asset]:
    """Of a picture's assets. A project that was copied has the same pictures, and its files are its own."""
    stored = tables.assets.get(asset.id) or asset
    found = [each for each in tables.assets.of_generation(generation.id) if each.moved_to == stored.moved_to]
    if stored.destination and asset.destination and stored.moved_to != asset.moved_to:  # it has no records there yet
        return [*map(Move.between(stored.destination.folder, asset.destination.folder).of, found)]
    return found


def _with_its_other_files(tables: Tables, image: Image, call: Redo) -> list[Image]:
    """A new picture that takes over a file takes over the other sizes and formats that were asked for with it.

    A sheet that could not be cut is drawn again whole.
    """
    asset, generation = image.asset, image.purchase
    if not generation or not (call.overwrite or asset.unfit):
        return [image]
    others = [
        other
        for other in _in_the_same_copy(tables, asset, generation)
        if not other.is_export
        and other.id != asset.id
        and (other.path not in (None, asset.path) or (asset.unfit and other.request))
        and (asset.unfit or other.last_step(Cell) == asset.last_step(Cell))
    ]
    others = [other for other in others if not (other.unfit and _is_filled(other))]
    in_their_place = [other for other in others if other.unfit or (other.file and other.file.path == other.path)]
    return [
        image,
        *(Image(other, generation) for other in in_their_place if other.unfit or files.is_intact(other.file)),
    ]
