"""Gathering what `decide` needs for a whole plan, from the database and the disk."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agnes_mcp.assets import files
from agnes_mcp.assets.destinations import names_of, unique_names
from agnes_mcp.assets.files import Contents
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Asset, Destination, Generation
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.runner import liveness
from agnes_mcp.service.making.corrections import with_corrections
from agnes_mcp.service.making.decide import DAY, Decision, Known, Wanted, decide, place_of
from agnes_mcp.service.making.elsewhere import Elsewhere, as_another_size
from agnes_mcp.store import Tables

Decided = list[tuple[Wanted, Decision]]


def decide_all(tables: Tables, home: Home, wanted: Sequence[Wanted], contents: Contents, now: float) -> Decided:
    memory = _Memory(tables, home, contents, now, wanted)
    found = [_as_it_is_known(each, memory, contents, now) for each in wanted]
    meant, known = [each for each, _ in found], [earlier for _, earlier in found]
    known = _with_their_siblings_pictures(meant, known)
    named = _with_unique_names(meant, known)
    return [(each, decide(each, earlier, contents, now)) for each, earlier in zip(named, known, strict=True)]


def _as_it_is_known(wanted: Wanted, memory: "_Memory", contents: Contents, now: float) -> tuple[Wanted, list[Known]]:
    """What an earlier default model has made still answers the call. Only today's is ever bought from."""
    known = memory.about(wanted)
    if wanted.formerly and not any(each.generation.is_made or each.generation.is_open for each in known):
        for former in wanted.formerly:
            earlier = memory.about(former)
            if earlier and not decide(former, earlier, contents, now).costs:
                return former, earlier
    return wanted, known


def _with_their_siblings_pictures(wanted: Sequence[Wanted], known: Sequence[list[Known]]) -> list[list[Known]]:
    """A size that is added to a set is built from the picture that its other sizes have."""
    pairs = list(zip(wanted, known, strict=True))
    of_picture = {each.picture: earlier[0] for each, earlier in pairs if earlier and each.asking == "set"}

    def borrowed(sibling: Known, own: Asset) -> Known:
        return replace(sibling, asset=as_another_size(sibling.asset, own))

    return [
        earlier or ([borrowed(of_picture[each.picture], each.asset)] if each.picture in of_picture else [])
        for each, earlier in pairs
    ]


def _with_unique_names(wanted: Sequence[Wanted], known: Sequence[list[Known]]) -> list[Wanted]:
    """A set's files keep the names that they have, and the others are numbered around them."""
    indexes: list[int] = []
    destinations: list[Destination] = []
    settled: dict[int, Destination] = {}
    for index, (each, earlier) in enumerate(zip(wanted, known, strict=True)):
        if not each.asset.destination:
            continue
        if earlier and each.asking in ("set", "redo"):
            settled[len(indexes)] = place_of(each.asset, earlier) or each.asset.destination
        indexes.append(index)
        destinations.append(each.asset.destination)

    named = list(wanted)
    for index, asked, unique in zip(indexes, destinations, unique_names(destinations, settled), strict=True):
        each = wanted[index]
        is_a_variant = unique != asked and each.asking in ("once", "repeat")  # whose number nobody has named
        destination = replace(unique, exact=False) if is_a_variant else unique
        named[index] = replace(each, asset=replace(each.asset, destination=destination))
    return named


class _Memory:
    def __init__(self, tables: Tables, home: Home, contents: Contents, now: float, call: Sequence[Wanted]) -> None:
        self._tables, self._home, self._contents = tables, home, contents
        self._now, self._call_size = now, len(call)
        self._elsewhere = Elsewhere(tables, call, contents)
        self._is_awaited = functools.cache(self._has_waiters)
        self._is_unsettled = functools.cache(self._has_loose_ends)

    def about(self, wanted: Wanted) -> list[Known]:
        """Latest first."""
        if wanted.asking == "redo":
            assets = [asset for asset in [self._tables.assets.get(wanted.asset.id)] if asset]
        else:
            assets = self._tables.assets.asked_for(wanted.generation.request.key, names_of(wanted.asset))
        if not assets and wanted.asking == "set":
            assets = [asset for asset in [self._elsewhere.find(wanted)] if asset]
        if wanted.asking == "set" and not wanted.asset.listed_as:  # a list's lock tells what has changed
            with suppress(DamagedRecord):
                assets = with_corrections(self._tables, wanted, assets, self._contents)

        found = []
        for asset in assets:
            with suppress(DamagedRecord):
                generation = self._tables.generations.get(asset.generation or "")
                if generation and _may_answer(generation, wanted):
                    known = Known(
                        generation=generation, asset=asset, has_original=files.seems_intact(generation.original)
                    )
                    found.append(self._for_a_repeat(known) if wanted.asking == "repeat" else known)
        return found

    def _for_a_repeat(self, known: Known) -> Known:
        batch = known.generation.batch
        if known.generation.received and not self._is_unsettled(batch):
            return known
        return replace(known, batch_is_unsettled=True, is_awaited=self._is_awaited(batch))

    def _has_waiters(self, batch_id: str) -> bool:
        return bool(liveness.waiting_for(self._home, self._tables.batches.get(batch_id)))

    def _has_loose_ends(self, batch_id: str) -> bool:
        members = self._tables.generations.bought_by(batch_id)
        if len(members) > self._call_size:  # a call for a part of that batch is no repeat of it
            return False
        if not all(member.received for member in members):
            return True
        phases = {member.phase for member in members}
        is_partly_failed = "done" in phases and not phases.isdisjoint({"failed", "cancelled"})
        return is_partly_failed and self._now - max(member.updated for member in members) < DAY


def _may_answer(generation: Generation, wanted: Wanted) -> bool:
    """A new take of an image is answered by nothing but an earlier try at that take."""
    is_a_new_take = wanted.asking != "redo" and wanted.generation.redo_of is not None
    return not is_a_new_take or generation.redo_of == wanted.generation.redo_of
