"""From ids to images."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agnes_mcp.domain import Generation, Image
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import moves
from agnes_mcp.store import Tables


def is_batch_id(name: str) -> bool:
    return name.lower().startswith("bat_")


def images_named(service: Service, tables: Tables, ids: Iterable[str]) -> list[Image]:
    """The images behind image ids, batch ids and `last`, each once."""
    found: dict[str, Image] = {}
    for name in ids:
        images = _behind(service, tables, name.lower())
        if not images:
            raise NotFound("history.no_image", id=quoted(name))
        for image in images:
            found.setdefault(image.asset.id or image.id, image)
    return list(found.values())


def _behind(service: Service, tables: Tables, name: str) -> list[Image]:
    if is_batch_id(name):
        return tables.images_in(name)
    if name == "last":
        latest = tables.generations.last(service.settings().project.folder, done=True)
        return [_in_this_copy(service, tables, tables.main_image(latest))] if latest else []
    image = tables.image(name)
    return [_in_this_copy(service, tables, image)] if image else []


def _in_this_copy(service: Service, tables: Tables, image: Image) -> Image:
    """Where copies of a project share an id, each means its own file by it."""
    assets = tables.files_of(image.purchase) if image.purchase and not image.asset.has_own_id else []
    if not moves.has_copies(assets):
        return image
    project, name = service.settings().project.folder, Path(image.asset.name).name
    own = [each for each in assets if moves.is_in(project, each) and Path(each.name).name == name]
    return replace(image, asset=own[0]) if own and not moves.is_in(project, image.asset) else image


def in_its_place(tables: Tables, image: Image) -> Image:
    """The image that has its file now, which is another if it was redone into that."""
    asset = image.asset
    if not asset.destination or (asset.file and asset.file.path.parent == asset.destination.folder):
        return image
    path = asset.destination.path(asset.file.format if asset.file else asset.encoding.format)
    return next(iter(tables.images_at(path)), image)


def image_named(service: Service, image_id: str) -> Image:
    with service.database.reading() as tables:
        image, *others = images_named(service, tables, [image_id])
    if others:
        raise Refusal("call.batch_id", batch=image_id, id=image.id)
    return image


def generations_named(service: Service, tables: Tables, ids: Iterable[str]) -> list[Generation]:
    """The history's records behind these ids. Of a batch, only those that it bought."""
    found: dict[str, Generation] = {}
    for name in ids:
        if is_batch_id(name):
            generations = tables.generations.bought_by(name.lower())
        else:
            generations = [image.generation for image in _behind(service, tables, name.lower()) if image.generation]
        if not generations:
            raise NotFound("history.no_image", id=quoted(name))
        found |= {generation.id: generation for generation in generations}
    return list(found.values())
