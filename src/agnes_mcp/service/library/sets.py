"""The sets of pictures as they stand now: which picture each member has, and which are on their way."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from agnes_mcp import sizes
from agnes_mcp.domain import Asset, Image
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.files import folders
from agnes_mcp.frozen import Frozen
from agnes_mcp.store import Tables

_MOST_TAKES = 1000  # a larger set is shown as single pictures
_Position = Path | int  # a file's place, or the index of a picture that has no name


class Group(Frozen, kw_only=True):
    kind: Literal["sheet", "series", "set"]
    id: str
    folder: Path | None = None
    members: tuple[str, ...]
    coming: tuple[str, ...] = ()  # new takes and edits, each of which takes a member's place if it succeeds
    sheets: tuple[str, ...] = ()  # the generations that its members were cut from
    purchases: tuple[str, ...] = ()  # the generations of all its takes


class Sets:
    """A reader of sets. It caches each set, so use it within one transaction only."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._look_up = functools.cache(self._read_set)

    def of(self, image: Image) -> Group | None:
        """Return the set in which the image is a member, an earlier take of a member, or a sheet."""
        sheet = image.generation if _is_a_sheet(image) else None
        for asset in self._tables.assets.of_generation(sheet.id) if sheet else [image.asset]:
            group, positions = self._look_up(asset.set_name) if asset.set_name else (None, ())
            if group and _position_of(asset) in positions:
                return group
        return None

    def is_superseded(self, asset: Asset) -> bool:
        """Return whether another take has replaced the asset in its set."""
        current = self._look_up(asset.set_name)[1].get(_position_of(asset)) if asset.set_name else None
        return current is not None and current.generation != asset.generation

    def _read_set(self, name: str) -> tuple[Group | None, dict[_Position, Asset]]:
        takes = self._tables.assets.of_set(name, _MOST_TAKES + 1)
        if len(takes) > _MOST_TAKES:
            return None, {}
        takes = [take for take in takes if bool(take.destination) == bool(takes[0].destination)]
        by_position: dict[_Position, list[Asset]] = {}
        for take in takes:
            is_beside_its_file = take.destination and take.destination.taken_stem
            if not is_beside_its_file:
                by_position.setdefault(_position_of(take), []).append(take)
        current = {position: asset for position, own in by_position.items() if (asset := self._current_take(own))}
        members = _keep_largest_sizes(self._order_members(current, takes))
        if len(members) < 2:
            return None, current
        first, shown = self._image_unless_damaged(takes[0]), {member.id for member in members}
        is_a_series = first and first.generation and first.generation.request.in_a_series
        cells = [member for member in members if member.is_a_bought_cell]
        live = [take for position in current for take in by_position[position]]
        group = Group(
            kind="series" if is_a_series else "sheet" if takes[0].is_a_bought_cell else "set",
            id=name,
            folder=members[0].place.parent if members[0].place else None,
            members=tuple(member.id for member in members),
            coming=tuple(take.id for take in live if take.id not in shown and self._is_coming(take)),
            sheets=tuple(dict.fromkeys(cell.generation for cell in cells if cell.generation)),
            purchases=tuple(dict.fromkeys(take.generation for take in live if take.generation and not take.is_export)),
        )
        return group, current

    def _current_take(self, takes: Sequence[Asset]) -> Asset | None:
        """Return the take that a member shows: its pin or its latest picture, or else its latest attempt."""
        if not (place := takes[0].place):
            return max(takes, key=lambda take: (take.state == "written", take.created, _area_of(take)))
        pin = self._tables.assets.pin(place)
        if pin and pin.file and pin.file.path == place:
            return pin
        has_left_the_set = pin is not None and pin.file is not None and takes[-1].state == "written"
        return None if has_left_the_set else takes[-1]

    def _order_members(self, current: dict[_Position, Asset], takes: Sequence[Asset]) -> list[Asset]:
        """Order the members by their numbered names, else as in the latest call for them all, else as added."""
        names = {asset.place.name: asset for asset in current.values() if asset.place}
        is_numbered = len({re.sub(r"[0-9]{2,}", "", name) for name in names}) == 1 and "01" in min(names)
        if is_numbered and len(names) == len(current):
            return [names[name] for name in sorted(names, key=folders.as_people_sort)]
        positions = {take.id: _position_of(take) for take in takes}
        last = next(reversed(current), None)
        last_added = [take for take in takes if positions[take.id] == last]
        calls = [batch for take in last_added for batch in self._tables.batches.having(take.id)]
        for call in sorted(calls, key=lambda batch: batch.created, reverse=True):
            asked = dict.fromkeys(positions[entry.asset] for entry in call.entries if entry.asset in positions)
            if asked.keys() >= current.keys():
                return [current[position] for position in asked if position in current]
        return list(current.values())

    def _is_coming(self, take: Asset) -> bool:
        return take.is_open and (image := self._image_unless_damaged(take)) is not None and image.is_open

    def _image_unless_damaged(self, asset: Asset) -> Image | None:
        with suppress(DamagedRecord):
            return self._tables.image_of(asset)
        return None


def _is_a_sheet(image: Image) -> bool:
    """Return whether the image is a whole sheet, and not one of its cells."""
    generation = image.generation
    return generation is not None and bool(generation.request.sheet_rows) and image.id == generation.id


def _position_of(asset: Asset) -> _Position:
    return asset.place or (asset.member.index if asset.member else 0)


def _keep_largest_sizes(files: Sequence[Asset]) -> list[Asset]:
    """Return the files, keeping only the largest of a picture that was asked for in several sizes."""
    by_picture: dict[object, list[Asset]] = {}
    for file in files:
        ask = next((ask for ask in file.asks if ask.is_of_a_set), None)
        by_picture.setdefault(ask.picture if ask else file.member or file.id, []).append(file)
    kept = set()
    for alike in by_picture.values():
        largest = max(map(_area_of, alike))
        kept |= {file.id for file in alike if _area_of(file) == largest}
    return [file for file in files if file.id in kept]


def _area_of(asset: Asset) -> int:
    pixels = asset.file.pixels if asset.file else sizes.exact_of(asset.sizing.size)
    return pixels.area if pixels else 0
