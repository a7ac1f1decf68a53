"""Building assets and recording them. A runner does it for what it has bought, and a server for its own exports."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from agnes_mcp.assets import pipeline, placing
from agnes_mcp.assets.draft import Draft, UnfitPicture
from agnes_mcp.assets.pipeline import Combining, Pipeline, Rendering
from agnes_mcp.assets.placing import Placed, Staged
from agnes_mcp.assets.steps import Resources
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Asset, Generation, SourceFile
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.errors import Refusal, StoreUnavailable
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.runner import matting_model, outputs
from agnes_mcp.store import Database, Tables, lifecycle

T = TypeVar("T")


@dataclass
class _Attempt:
    """The progress and the result of building one asset."""

    asset: Asset
    generation: Generation | None
    rendering: Rendering | None = None
    staged: Staged | None = None  # none is needed where the original serves
    placed: Placed | None = None  # kept, since the transaction may fail and be tried again
    error: Exception | None = None


class Builder(Frozen):
    name: str
    home: Home
    database: Database
    on_change: Callable[[str], None]  # takes an id
    keeps_trying: Callable[[Message, float], bool]  # takes why the database cannot be written, and since when

    def build(self, assets: Sequence[Asset], source: Draft | Pipeline | None = None) -> None:
        """Build assets that share a source, which the caller may pass in if it is already loaded. Never raises."""
        try:
            self._build(assets, source)
        except Exception:  # in a runner, letting it escape would end the requests in flight too
            logging.exception("%s could not be recorded", assets[0].id)
        for given in assets[0].sources:
            if isinstance(given, SourceFile) and given.temporary:
                disk.discard(given.path)

    def _build(self, wanted: Sequence[Asset], source: Draft | Pipeline | None) -> None:
        assets, generation = self._write_with_retries(lambda tables: self._begin(tables, wanted))
        if not assets:
            return
        resources = Resources(
            self.home.references, matting_model.getter(self.home, self._report_progress), matting_model.is_installed
        )
        shared: Pipeline | Combining | Exception
        try:
            shared = (
                source if isinstance(source, Pipeline) else pipeline.renderer_for(assets, generation, resources, source)
            )
        except Exception as error:
            shared = error
        to_build = list(assets)
        while to_build:
            if changed := self._build_one(_Attempt(to_build.pop(0), generation), shared):
                to_build.append(changed)

    def _begin(self, tables: Tables, wanted: Sequence[Asset]) -> tuple[list[Asset], Generation | None]:
        """Mark this builder's assets as building. They are read again, since a later call may have changed them."""
        assets = []
        for asset in (tables.assets.get(asset.id) for asset in wanted):
            if asset and asset.builder == self.name:
                is_begun = asset.state == "building"
                assets.append(asset if is_begun else tables.save_asset(lifecycle.begin_building(asset, self.name)))
        return assets, tables.image_of(assets[0]).generation if assets else None

    def _build_one(self, attempt: _Attempt, shared: Pipeline | Combining | Exception) -> Asset | None:
        """Build and record one asset. Return it if a later call has changed it meanwhile, so it must be built again."""
        try:
            if isinstance(shared, Exception):
                raise shared
            self._stage(attempt, shared.render(attempt.asset))
        except Exception as error:  # of whatever kind, since the asset must not stay open for ever
            if not isinstance(error, Refusal):
                logging.exception("%s was not built", attempt.asset.id)
            attempt.error = error
        try:
            stored = self._write_with_retries(lambda tables: self._record(tables, attempt))
        finally:
            if attempt.staged:
                attempt.staged.discard()
        self.on_change(attempt.asset.generation or attempt.asset.id)
        return stored if stored and stored.builder == self.name else None

    def _stage(self, attempt: _Attempt, rendering: Rendering) -> None:
        asset, attempt.rendering = attempt.asset, rendering
        if asset.destination or asset.is_export or not rendering.is_its_source:
            destination = placing.destination_of(asset, attempt.generation, rendering)
            attempt.staged = placing.stage(rendering, destination, _staging_tag(self.name, asset))

    def _record(self, tables: Tables, attempt: _Attempt) -> Asset | None:
        """Record the result and name the file in one transaction, so that no later call can claim it in between."""
        stored, built = tables.assets.get(attempt.asset.id), attempt.asset
        if not stored or stored.builder != self.name:
            return stored
        if (stored.steps, stored.encoding, stored.path) != (built.steps, built.encoding, built.path):
            return stored
        if attempt.staged and not attempt.placed and not attempt.error:
            _place(attempt, attempt.staged, stored)
            attempt.staged.discard()  # if it was not needed; whoever waits may look as soon as this is recorded
        if attempt.error:
            unfit = isinstance(attempt.error, UnfitPicture)
            return tables.save_asset(lifecycle.fail_to_build(stored, _cause(attempt.error), unfit=unfit))

        assert attempt.rendering
        self._save_preview(stored, attempt.rendering.preview)
        if not attempt.placed:
            return tables.save_asset(lifecycle.write(stored, None))
        notes = (attempt.rendering.doubt, *attempt.rendering.notes, *attempt.placed.notes)
        return outputs.record(tables, stored, attempt.placed, tuple(note for note in notes if note))

    def _save_preview(self, asset: Asset, preview: bytes | None) -> None:
        path = self.home.preview(asset.id)
        try:
            disk.write_cache(path, preview) if preview else disk.discard(path)
        except OSError as error:
            logging.warning("The preview of %s was not saved: %s", asset.id, error)

    def _report_progress(self, progress: Message) -> None:
        with suppress(Refusal), self.database.writing() as tables:
            for asset in tables.assets.with_a_builder():
                if asset.builder == self.name and asset.state == "building":
                    tables.save_asset(replace(asset, progress=progress))

    def _write_with_retries(self, work: Callable[[Tables], T]) -> T:
        began = time.time()
        while True:
            try:
                with self.database.writing() as tables:
                    return work(tables)
            except StoreUnavailable as refusal:
                if not self.keeps_trying(refusal.message, began):
                    raise
                time.sleep(1)


def by_source(assets: Sequence[Asset]) -> list[list[Asset]]:
    """Group assets by their sources and generation, as `Builder.build` takes them."""
    groups: dict[object, list[Asset]] = {}
    for asset in assets:
        groups.setdefault((asset.sources, asset.generation), []).append(asset)
    return list(groups.values())


def discard_leftover(asset: Asset, generation: Generation | None) -> None:
    """Delete the staged file that the asset's dead builder may have left."""
    folder = asset.destination.folder if asset.destination else placing.home_folder(asset, generation)
    disk.discard(disk.staged_path(folder, _staging_tag(asset.builder or "", asset)))


def _staging_tag(builder: str, asset: Asset) -> str:
    """Return a tag for a staged file. It differs by builder, since one that lost the asset may still be at work."""
    return disk.digest(f"{builder} {asset.id}".encode())[:12]


def _place(attempt: _Attempt, staged: Staged, stored: Asset) -> None:
    overwrite = stored.destination is not None and stored.destination.overwrite
    # A set's file has one name, and a set would otherwise add a file beside its own at every run.
    is_doubtful = attempt.rendering is not None and attempt.rendering.doubt is not None and stored.is_a_choice
    replaced_folder = placing.home_folder(stored, attempt.generation) / REPLACED_FOLDER
    may_replace = overwrite and not is_doubtful
    try:
        placed = staged.place(replaced_folder, overwrite=may_replace, may_be_there=stored.adoptions > 0)
    except Refusal as refusal:
        attempt.error = refusal
        return
    wanted, got = staged.wanted.path.name, placed.file.path.name
    if got != wanted and overwrite and is_doubtful:
        placed = replace(placed, notes=(msg("outputs.not_replaced", wanted=wanted, name=got),))
    elif got != wanted and stored.destination:
        placed = replace(placed, notes=(msg("outputs.renamed", wanted=wanted, name=got),))
    attempt.placed = placed
    if attempt.rendering and attempt.rendering.atlas:
        attempt.placed = placing.with_atlas_data(
            placed, attempt.rendering.atlas, replaced_folder, overwrite=may_replace
        )


def _cause(error: Exception) -> Message:
    if isinstance(error, Refusal):
        return error.message
    if isinstance(error, MemoryError):
        return msg("outputs.no_memory")
    return msg("job.our_mistake", error=f"{type(error).__name__}: {error}")
