"""The earlier edits that a call may be a repeat of, though its source no longer looks as it did then."""

from collections.abc import Sequence
from pathlib import Path

from agnes_mcp.assets.destinations import names_of
from agnes_mcp.domain import Image
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.decide import Wanted
from agnes_mcp.service.making.planning.parts import Part
from agnes_mcp.store import Tables

_LATEST_EDITS = 5


def unreceived(source: Source) -> list[Image]:
    """The source itself, if a model has never been told of it."""
    image = _unless_named_by_its_id(source)
    return [image] if image and image.purchase and not image.purchase.received else []


def of_a_set(tables: Tables, source: Source, part: Part) -> list[Image]:
    edits = []
    if image := _unless_named_by_its_id(source):
        edits += _in_place(tables, image)
    if source.path and source.digest and not part.call.patches:
        edits += _of_this_very_file(tables, source.path, source.digest)
    return edits


def is_among(wanted: Sequence[Wanted], edit: Image) -> bool:
    """Whether the edit is from one of these very requests, for its very name."""
    keys = (edit.generation.request.key, edit.generation.stands_for) if edit.generation else ()
    candidates = [each for file in wanted for each in (file, *file.formerly)]
    return any(each.generation.request.key in keys and _has_its_name(each, edit) for each in candidates)


def _has_its_name(wanted: Wanted, edit: Image) -> bool:
    asset, earlier = wanted.asset, edit.asset
    if not names_of(asset).isdisjoint(names_of(earlier)):
        return True
    return asset.path == asset.made_from and earlier.path == earlier.made_from


def _unless_named_by_its_id(source: Source) -> Image | None:
    """An id means one picture for good."""
    return None if source.image and source.image.id == source.name.lower() else source.image


def _in_place(tables: Tables, latest: Image) -> list[Image]:
    """All that have led to a file by replacing it, latest first. Exports in place may lie between them."""
    paths = {latest.file.path if latest.file else None}
    if latest.asset.made_from not in paths:
        return []
    if latest.asset.moved_to and (stored := tables.assets.get(latest.asset.id)):
        paths.add(stored.made_from)  # where its folder was before
    edits = []
    image: Image | None = latest
    while image and (generation := image.generation):
        asset = image.asset if image.purchase else tables.assets.get(generation.id)
        if not asset or asset.made_from not in paths:
            break
        edits.append(Image(asset, generation))
        image = tables.image(generation.parents[0]) if generation.parents else None
    return edits


def _of_this_very_file(tables: Tables, path: Path, digest: str) -> list[Image]:
    images = [tables.image_of(asset) for asset in tables.assets.made_from(path)[-_LATEST_EDITS:]]
    return [each for each in images if each.purchase and each.purchase.source_digest == digest]
