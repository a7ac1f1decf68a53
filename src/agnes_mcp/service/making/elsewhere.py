"""What a set has made under other names than it now asks for: in a folder that has moved, or in other sizes."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets.destinations import names_of
from agnes_mcp.domain import Asset
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.service.library.moves import Move
from agnes_mcp.service.making.corrections import with_corrections
from agnes_mcp.service.making.decide import Disk, Wanted
from agnes_mcp.service.making.planning.naming import name_in_any_size
from agnes_mcp.store import Tables, lifecycle


class Elsewhere:
    """For one call. The assets that it gives have no record yet, and so no id."""

    def __init__(self, tables: Tables, call: Sequence[Wanted], disk: Disk) -> None:
        self._tables, self._call, self._disk = tables, call, disk
        self._of_request = functools.cache(tables.assets.of_request)

    def find(self, wanted: Wanted) -> Asset | None:
        if found := next(self._unchanged_files(wanted), None) or next(self._locked_pictures(wanted), None):
            _, asset = found
            return replace(asset, id="", name=wanted.asset.name, made_from=wanted.asset.made_from)
        if wanted.asset.listed_as:  # a list's lock tells which of its files are what
            return None
        return self._in_another_size(wanted) or self._gone_along(wanted)

    def _unchanged_files(self, wanted: Wanted) -> Iterator[tuple[Move, Asset]]:
        """The request's files that may have been moved or copied to where it is wanted."""
        for move, moved in self._in_other_folders(wanted):
            if moved.file and moved.file.holds(self._disk(moved.file.path)):
                yield move, moved

    def _locked_pictures(self, wanted: Wanted) -> Iterator[tuple[Move, Asset]]:
        """A list's lock names the very original, so no file has to be there."""
        for move, moved in self._in_other_folders(wanted) if wanted.locked_picture else ():
            with suppress(DamagedRecord):
                generation = self._tables.generations.get(moved.generation or "")
                original = generation.original if generation else None
                if moved.file and original and original.digest == wanted.locked_picture:
                    yield move, moved

    def _in_other_folders(self, wanted: Wanted) -> Iterator[tuple[Move, Asset]]:
        """The request's assets of this name, each as it would be if its folder had been moved here."""
        destination, name = wanted.asset.destination, Path(wanted.asset.name).name
        for asset in self._of_request(wanted.generation.request.key):
            if destination and asset.destination and Path(asset.name).name == name:
                move = Move.between(asset.destination.folder, destination.folder)
                if move.old != move.new:
                    yield move, move.of(asset)

    @functools.cached_property
    def _moves(self) -> list[Move]:
        """Those that the call's unchanged files tell of."""
        return list(dict.fromkeys(move for wanted in self._call for move, _ in self._unchanged_files(wanted)))

    def _gone_along(self, wanted: Wanted) -> Asset | None:
        """With its folder, though it has been corrected, changed or deleted, before or since."""
        key = wanted.generation.request.key
        for move in self._moves if self._of_request(key) else ():
            there = self._tables.assets.asked_for(key, names_of(move.undone.of(wanted.asset)))
            with suppress(DamagedRecord):
                there = with_corrections(self._tables, wanted, there, self._disk_after(move))
            if written := next((each for each in there if each.state == "written"), None):
                return replace(move.of(written), id="")
        return None

    def _disk_after(self, move: Move) -> Disk:
        return lambda path: self._disk(move.of_path(path))

    def _in_another_size(self, wanted: Wanted) -> Asset | None:
        name = name_in_any_size(wanted.asset)
        for asset in self._of_request(wanted.generation.request.key):
            if asset.state == "written" and not asset.corrects and name_in_any_size(asset) == name:
                return as_another_size(asset, wanted.asset)
        return None


def as_another_size(earlier: Asset, wanted: Asset) -> Asset:
    """One that was never written, of the same picture."""
    never_written = lifecycle.withdraw(lifecycle.hand_to(earlier, None))
    return replace(
        never_written, id="", name=wanted.name, destination=wanted.destination, encoding=wanted.encoding, notes=()
    )
