"""Gathering the facts that `decide` needs from the history, a list's lock and the disk. It changes nothing."""

import functools
import itertools
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets import files
from agnes_mcp.assets.destinations import SUFFIXES
from agnes_mcp.domain import Ask, Asset, Content, Destination, Generation, Original, Request, SourceFile
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.runner import liveness
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.projects import Project, is_a_dummy
from agnes_mcp.service.making import ranking
from agnes_mcp.service.making.decide import DAY, BuildFrom, Facts, Known
from agnes_mcp.service.making.wanted import Listing, Wanted
from agnes_mcp.store import Tables


class _Place(Frozen):
    """Where a wanted file goes, and what is there."""

    destination: Destination | None = None
    path: Path | None = None
    content: Content | None = None
    outputs: Sequence[Asset] = ()  # the outputs that had this content
    pin: Asset | None = None


class Memory:
    """All that is known of one call's files, within one transaction."""

    def __init__(self, service: Service, tables: Tables, call: Sequence[Wanted], now: float) -> None:
        self._tables, self._home, self._contents = tables, service.home, service.contents
        self.call, self.now = call, now
        folders = list({wanted.asset.destination.folder for wanted in call if wanted.asset.destination})
        self.project = Project(tables, call[0].asset.project, service.contents, folders)
        self._answering = functools.cache(tables.assets.answering)
        self._generation = functools.cache(tables.generations.get)
        self._is_unsettled = functools.cache(self._is_batch_unsettled)
        self._places = list(map(self._place_of, call))
        locked = [pin for wanted in call if wanted.listing for pin in wanted.listing.pins]
        for outputs in (*(place.outputs for place in self._places), *map(self._same_content_as, locked)):
            self.project.recognise(outputs)

    def facts(self) -> list[Facts]:
        """Return the facts for each file, in the call's order."""
        known = [self._find_known(wanted, place) for wanted, place in zip(self.call, self._places, strict=True)]
        known = ranking.ranked(self.call, known)
        return [
            Facts(
                destination=self._destination_for(wanted, place),
                is_taken=place.content is not None,
                lacks_its_atlas_data=_is_an_atlas(wanted.asset) and not self._atlas_data(place.path),
                may_answer_its_purchase=not its_known and self._may_match_by_request(wanted, place),
                known=its_known,
            )
            for wanted, place, its_known in zip(self.call, self._places, known, strict=True)
        ]

    def _destination_for(self, wanted: Wanted, place: _Place) -> Destination | None:
        may_replace = wanted.listing is not None and (not place.content or self._is_owned_by_list(wanted, place))
        return replace(place.destination, overwrite=True) if place.destination and may_replace else place.destination

    def _is_owned_by_list(self, wanted: Wanted, place: _Place) -> bool:
        """Return whether the wanted file's list wrote the existing file, and nobody has changed the file since."""
        if not (wanted.listing and place.path and place.content):
            return False
        output = next(iter(place.outputs), None)
        if output and self._has_edited_atlas_data(output, place.path):
            return False
        return wanted.listing.may_replace(place.path, place.content, output)

    def _may_match_by_request(self, wanted: Wanted, place: _Place) -> bool:
        there = [each for each in (*place.outputs[:1], place.pin) if each and place.content and wanted.asking == "set"]
        asks = [ask for output in there for ask in output.asks if ask.picture]
        may_be_its_ask = any(ask.is_migrated or ask.picture == wanted.ask.picture for ask in asks)
        return may_be_its_ask or any(is_a_dummy(self._generation_of(output)) for output in there)

    def _place_of(self, wanted: Wanted) -> _Place:
        """Return the place that was asked for, or the place of an earlier result that took another name or format."""
        destination = wanted.asset.destination
        if not destination:
            return _Place()
        asked = self._look_at(destination, destination.path(wanted.asset.encoding.format))
        if wanted.asking not in ("set", "export"):
            return asked
        others = (self._look_at(destination, path) for path in _other_names(wanted.asset, destination))
        for place in itertools.chain([asked], others):
            if place.path and any(self._match(wanted, each) for each in (*place.outputs, place.pin) if each):
                return replace(place, destination=replace(destination, stem=place.path.stem, suffix=place.path.suffix))
        return asked

    def _look_at(self, destination: Destination, path: Path) -> _Place:
        content, assets = self._contents(path), self._tables.assets
        outputs = assets.with_digest(content.digest, path) if content else []
        return _Place(destination, path, content, outputs, assets.pin(path))

    def _find_known(self, wanted: Wanted, place: _Place) -> list[Known]:
        matches = [found for asset in self._candidates(wanted, place) if (found := self._match(wanted, asset))]
        known = [self._add_file_facts(wanted, place, each) for each in matches]
        if wanted.asking == "repeat":
            known = list(map(self._add_batch_facts, known))
        return known

    def _candidates(self, wanted: Wanted, place: _Place) -> list[Asset]:
        assets = self._tables.assets
        if wanted.asking == "redo":
            return [asset for asset in [assets.get(wanted.asset.id)] if asset]
        pictures = dict.fromkeys(ask.picture for ask in (wanted.ask, *wanted.former_asks) if ask.picture)
        if wanted.asking in ("once", "repeat"):
            return [asset for picture in pictures for asset in assets.answering_with_name(wanted.asset, picture)]
        found = [*place.outputs, *filter(None, [place.pin])]
        found += [asset for picture in pictures for asset in self._answering(picture) if self._is_ours(asset)]
        if wanted.listing and wanted.listing.pins:
            found = self._merge_with_lock(wanted, wanted.listing, found, place)
        return list({asset.id or id(asset): asset for asset in found}.values())

    def _is_ours(self, asset: Asset) -> bool:
        """Return whether the asset belongs to this project, to one of its origins, or to a project that is gone."""
        if self.project.owns(asset):
            return True
        return asset.project is not None and (self.project.came_from(asset.project) or not asset.project.exists())

    def _merge_with_lock(self, wanted: Wanted, listing: Listing, found: Sequence[Asset], place: _Place) -> list[Asset]:
        """Add the lock's outputs to the assets found, and drop older assets of pictures that the lock overrules."""
        locked, assets = [], self._tables.assets
        for pin in listing.pins:
            seen = self._same_content_as(pin)[:1]
            locked += [each if self._match(wanted, each) else _with_asks_from_lock(each, pin) for each in seen] + [pin]

        def is_later(asset: Asset) -> bool:
            return not asset.pinned or asset.pinned > (listing.pins[0].pinned or 0)

        def has_its_picture(asset: Asset) -> bool:
            generation = self._generation_of(asset)
            original = generation.original.digest if generation and generation.original else asset.original_digest
            return original is not None and original == listing.original

        def overrules_the_history(pin: Asset) -> bool:
            own = assets.pin(pin.place) if pin.place else None
            return bool(own and own.file and pin.file and own.file.digest != pin.file.digest and not is_later(own))

        # A teammate or a checkout may have put another picture into the lock than the one that was chosen here.
        was_bought_here = any(has_its_picture(asset) for asset in found if asset.generation)
        if not was_bought_here or any(map(overrules_the_history, listing.pins)):
            found = [asset for asset in found if is_later(asset) or asset in place.outputs or has_its_picture(asset)]
        return [*found, *locked]

    def _same_content_as(self, pin: Asset) -> list[Asset]:
        assert pin.file
        return self._tables.assets.with_digest(pin.file.digest or "", pin.file.path)

    def _generation_of(self, asset: Asset) -> Generation | None:
        with suppress(DamagedRecord):
            return self._generation(asset.generation) if asset.generation else None
        return None

    def _match(self, wanted: Wanted, asset: Asset) -> Known | None:
        """Return what is known of the asset if it answers the wanted file's ask."""
        generation = self._generation_of(asset)
        if asset.generation and not generation:
            return None
        if wanted.asking == "redo":
            return Known(
                asset=asset, ask=wanted.ask, generation=generation, has_its_steps=_is_built_alike(asset, wanted)
            )
        if wanted.asking == "export":
            ask = next((ask for ask in asset.asks if (ask.picture, ask.look) == ("", wanted.ask.look)), None)
            return Known(asset=asset, ask=ask) if ask and (not asset.id or _is_built_alike(asset, wanted)) else None
        if is_a_dummy(generation) and not (wanted.purchase and is_a_dummy(wanted.purchase.generation)):
            return None
        asks = [ask for ask in asset.asks if _is_for_the_same_picture(wanted, ask, generation)]
        if not asks:
            return None
        ask = max(asks, key=lambda ask: (_has_its_steps(wanted, ask), ask.is_inherited))
        known = Known(asset=asset, ask=ask, generation=generation, has_its_steps=_has_its_steps(wanted, ask))
        was_chosen_for_it = (ask.is_inherited or ask.is_of_a_set) and self.project.had_chosen(asset)
        return replace(known, chosen=asset.chosen) if was_chosen_for_it else known

    def _add_file_facts(self, wanted: Wanted, place: _Place, known: Known) -> Known:
        asset, destination = known.asset, place.destination
        is_for_this_place = bool(asset.destination and destination and _is_one_place(asset, destination, wanted))
        known = replace(known, is_for_this_place=is_for_this_place or not (asset.destination or destination))
        known = replace(known, is_its_pin=place.pin is not None and asset.id == place.pin.id)
        if wanted.asking not in ("set", "export"):
            known = replace(known, is_in_the_file=self._is_where_it_was_written(known, wanted))
        elif asset.file and asset.file.holds(place.content) and not self._has_edited_atlas_data(asset, place.path):
            known = replace(
                known, is_in_the_file=True, chosen=self.now if _was_put_back(asset, place) else known.chosen
            )
        elif self._is_retouched_here(wanted, place, asset):
            return replace(known, is_for_this_place=True, is_retouched=True)
        elif not is_for_this_place and known.has_its_steps and (retouched := self._find_retouched_version(asset)):
            return replace(known, asset=retouched, is_retouched=True, build_from="file")  # the retouch goes along
        return known if wanted.asking == "export" else replace(known, build_from=self._build_from(wanted, known))

    def _is_where_it_was_written(self, known: Known, wanted: Wanted) -> bool:
        asset, destination = known.asset, wanted.asset.destination
        if asset.destination and asset.destination.taken_stem and destination and destination.overwrite:
            return False  # it may now have the name that it was refused before
        file = asset.file or (known.generation.original if known.generation else None)
        is_there = file is not None and asset.place in (None, file.path) and file.holds(self._contents(file.path))
        return asset.state == "written" and known.is_for_this_place and is_there

    def _is_retouched_here(self, wanted: Wanted, place: _Place, asset: Asset) -> bool:
        """Return whether the file at the wanted place is a person's version of this output."""
        content = place.content
        if not (content and place.path and asset.file and asset.pinned) or self._is_owned_by_list(wanted, place):
            return False
        if content.digest in [each.digest for each in wanted.asset.given]:
            return False  # the photo is back, to be edited in place
        is_pinned = asset.id == place.pin.id if asset.id and place.pin else not asset.id and asset.place == place.path
        if is_pinned or asset.file.holds(content):
            return True
        if place.pin or any(output.sources for output in place.outputs) or not asset.place:
            return False
        was_renamed = asset.file.path == asset.place and not files.is_present(asset.file)
        is_in_a_copy = not self.project.owns(asset) and asset.place.name == place.path.name
        return was_renamed or is_in_a_copy or self._contents(asset.place) == content

    def _find_retouched_version(self, output: Asset) -> Asset | None:
        """Return the output with its path in this project if a person has changed that file, or else None."""
        if not (output.place and output.file and output.file.path == output.place):
            return None
        path = output.place if self.project.owns(output) else output.moved(output.place, self.project.folder)
        content = self._contents(path) if path else None
        if (
            not (path and content)
            or output.file.holds(content)
            or self._tables.assets.with_digest(content.digest, path)
        ):
            return None
        return replace(output, file=replace(output.file, path=path)) if files.may_be_replaced(path) else None

    def _atlas_data(self, sheet: Path | None) -> Content | None:
        return self._contents(files.atlas_data_beside(sheet)) if sheet else None

    def _has_edited_atlas_data(self, asset: Asset, path: Path | None) -> bool:
        data = (
            self._atlas_data(path)
            if asset.atlas_data and path and asset.place and asset.place.name == path.name
            else None
        )
        return data is not None and data.digest != asset.atlas_data

    def _build_from(self, wanted: Wanted, known: Known) -> BuildFrom:
        asset, original = known.asset, known.generation.original if known.generation else None
        given = {each.path: each.digest for each in asset.given}

        def is_unchanged(source: Original | SourceFile) -> bool:
            if isinstance(source, Original):
                return files.seems_intact(original)
            if source.steps:  # the picture under a file's layers, which is kept
                return source.path.is_file()
            content = None if source.temporary else self._contents(source.path)
            return content is not None and content.digest == given.get(source.path)

        if asset.sources and all(map(is_unchanged, asset.sources)):
            return "sources"
        has_its_look = known.ask.is_inherited or known.ask.is_migrated or known.ask.look == wanted.ask.look
        has_its_look = has_its_look and (known.has_its_steps or not asset.has_layers)  # layers are in its pixels
        can_stand_in = has_its_look and wanted.asking == "set" and not _is_an_atlas(asset)
        is_intact = known.is_in_the_file or bool(asset.file and asset.file.holds(self._contents(asset.file.path)))
        return "file" if can_stand_in and is_intact and not _is_an_atlas(wanted.asset) else None

    def _add_batch_facts(self, known: Known) -> Known:
        generation = known.generation
        if not generation or (generation.received and not self._is_unsettled(generation.batch)):
            return known
        is_awaited = bool(liveness.waiting_for(self._home, self._tables.batches.get(generation.batch)))
        return replace(known, batch_is_unsettled=True, is_awaited=is_awaited)

    def _is_batch_unsettled(self, batch_id: str) -> bool:
        members = self._tables.generations.bought_by(batch_id)
        if len(members) > len(self.call):  # a call for a part of that batch is no repeat of it
            return False
        if not all(member.received for member in members):
            return True
        phases = {member.phase for member in members}
        is_partly_failed = "done" in phases and not phases.isdisjoint({"failed", "cancelled"})
        return is_partly_failed and self.now - max(member.updated for member in members) < DAY


def _is_for_the_same_picture(wanted: Wanted, ask: Ask, generation: Generation | None) -> bool:
    """Return whether a stored ask means the wanted picture. Naming the provider or model that draws it is no change."""
    own, purchase = wanted.ask, wanted.purchase.generation.request if wanted.purchase else None
    if not ask.picture or ask.picture not in [each.picture for each in (own, *wanted.former_asks)]:
        return False
    if (ask.provider, ask.model) == (own.provider, own.model) or (purchase and ask.picture == purchase.key):
        return True
    if own.provider or own.model:
        return generation is not None and _names_the_maker_of(own, generation.request)
    return purchase is not None and _names_the_maker_of(ask, purchase)


def _names_the_maker_of(ask: Ask, request: Request) -> bool:
    return ask.provider in (None, request.provider.lower()) and ask.model in (None, request.model)


def _has_its_steps(wanted: Wanted, ask: Ask) -> bool:
    return any(map(ask.has_the_steps_of, (wanted.ask, *wanted.former_asks)))


def _was_put_back(output: Asset, place: _Place) -> bool:
    """Return whether a person has put this output back over a later version of its file, as `git checkout` does."""
    pin = place.pin
    return bool(pin and pin.file and not pin.file.holds(place.content) and output.id and output.place == place.path)


def _is_built_alike(asset: Asset, wanted: Wanted) -> bool:
    return (asset.steps, asset.encoding) == (wanted.asset.steps, wanted.asset.encoding)


def _is_an_atlas(asset: Asset) -> bool:
    return asset.encoding.combine == "atlas"


def _is_one_place(asset: Asset, destination: Destination, wanted: Wanted) -> bool:
    assert asset.destination
    if wanted.asking in ("once", "repeat"):  # a single call's candidates were already found by name
        return destination.suffix is None or asset.path == wanted.asset.path
    is_named_alike = (asset.destination.folder, asset.destination.stem) == (destination.folder, destination.stem)
    return is_named_alike and (not asset.file or asset.place == destination.path(wanted.asset.encoding.format))


def _with_asks_from_lock(output: Asset, pin: Asset) -> Asset:
    """Return the history's record of a file, with the ask that the lock says it answers."""
    asks = tuple(replace(ask, is_inherited=output.is_a_choice) for ask in pin.asks)
    return replace(output, asks=(*asks, *output.asks))


def _other_names(wanted: Asset, destination: Destination) -> Iterable[Path]:
    """Return existing files that may hold the wanted file in another format or under a numbered name."""
    asked = destination.path(wanted.encoding.format)
    has_any_format = not destination.suffix and (wanted.encoding.any_format or not wanted.encoding.format)
    formats = [asked.with_suffix(suffix) for suffix in SUFFIXES] if has_any_format else []
    like_it = itertools.takewhile(os.path.lexists, disk.names_like(asked)) if not destination.exact else ()
    return (path for path in itertools.chain(formats, like_it) if path != asked and os.path.lexists(path))
