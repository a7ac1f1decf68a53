"""From a row that is stale to the plan for its files, which replaces only what the list has written."""

import functools
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agnes_mcp.assets import files
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asked, Asset, Locked
from agnes_mcp.errors import Refusal
from agnes_mcp.service.arguments import Export, Generate, Item, ItemRefused
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.making import planning
from agnes_mcp.service.making.decide import Recalled, Wanted
from agnes_mcp.service.making.lists.rows import Row, is_many
from agnes_mcp.service.making.lists.status import PictureList
from agnes_mcp.service.making.planning import ExportPlan, Plan
from agnes_mcp.service.setup import select_provider


@dataclass(frozen=True)
class Work:
    row: Row
    asked: Asked
    plan: Plan | ExportPlan
    paths: Sequence[str]  # that the plan writes, in its order
    staying: Sequence[str]  # the row's other files, which it may not replace or need not


@dataclass(frozen=True)
class Planner:
    service: Service
    settings: Settings
    listed: PictureList
    overwrite: bool

    @functools.cached_property
    def _resolver(self) -> SourceResolver:
        return SourceResolver(self.service, self.settings)

    def recall(self, row: Row) -> tuple[Locked | None, Recalled]:
        """The history is asked too, since a run may have been killed before it could lock a file that it had bought."""
        places, locked = self.listed.places, self.listed.locked.get(row.key)
        digest = places.digest(row.out) if row.has_one_file else None
        if digest and not (locked and digest in locked.files.values()) and (asked := self._written_for(row.out)):
            locked = Locked(asked, {places.name_of(row.out): digest})
        recalled = self.listed.recall(row, locked)
        is_a_stand_in = locked and locked.asked.is_placeholder and not recalled.by_hand and self._has_a_real_model(row)
        if is_a_stand_in:
            recalled = replace(recalled, action=None, arguments=(*recalled.arguments, "provider"))
        if self.overwrite and recalled.action != "keep":
            return locked, replace(recalled, action=None)
        if (
            locked
            and not recalled.action
            and not any(self._may_write(row, places.named(each)) for each in locked.files)
        ):
            return locked, replace(recalled, action="leave")
        return locked, recalled

    def _written_for(self, path: str) -> Asked | None:
        with self.service.database.reading() as tables:
            assets = tables.assets.at(Path(path))
        return next((asset.listed_as for asset in assets if files.is_intact(asset.file)), None)

    def _has_a_real_model(self, row: Row) -> bool:
        try:
            provider = select_provider.provider_for(self.settings, row.value("provider"), row.value("model"), [])
        except Refusal:
            return False
        return not provider.service.offline

    def work_for(self, row: Row, recalled: Recalled, *, without: Collection[str] = ()) -> Work:
        """`without` are inputs that are yet to be made, so the plan is only good for telling what would be bought."""
        asked = self.listed.asked_by(row)
        if row.is_export:
            return self._export(row, asked, recalled)
        try:
            plan = planning.plan(self.service, self.settings, self._purchase(row, without), self._resolver)
        except ItemRefused as refusal:
            raise Refusal(refusal.problem) from None
        provider = self.settings.provider(plan.wanted[0].generation.request.provider)
        asked = replace(asked, is_placeholder=provider.service.offline)
        kept = [_owned(each, asked) for each in plan.wanted if self._may_write(row, str(each.asset.path))]
        planned, written = ([each.asset for each in some] for some in (plan.wanted, kept))
        return _work(row, asked, replace(plan, wanted=kept), planned, written)

    def _purchase(self, row: Row, without: Collection[str]) -> Generate:
        """As a set's item, which overrides its call in the way that a row does its list."""
        own, shared = (_with_paths(values, row, without) for values in (row.own, row.shared))
        item = {name: value for name, value in own.items() if name in Item.model_fields} | {"out": row.out}
        call = shared | {name: value for name, value in own.items() if name not in item}
        if without:
            call = {name: value for name, value in call.items() if name not in ("mask", "fit")}
        return Generate.read({"prompt": call.pop("style", None), **call, "items": [item], "overwrite": True})

    def export_call(self, row: Row, sources: Sequence[str]) -> Export:
        out = os.path.join(row.out, "") if row.is_a_folder else row.out
        shared = {name: value for name, value in row.shared.items() if name != "size" or "ratio" not in row.own}
        return Export.read({**shared, **row.own, "image": sources, "out": out, "overwrite": True})

    def _export(self, row: Row, asked: Asked, recalled: Recalled) -> Work:
        given = [row.inputs.get(text, text) for text in row.own["image"]]
        sources = [path for each in given for path in (self.listed.sources_in(each) if is_many(each) else [each])]
        plan = planning.plan_export(self.service, self.settings, self.export_call(row, sources))
        groups = []
        for group in plan.groups:
            read = {self.listed.places.name_of(str(source.path)) for source in group.sources}
            # Of a folder's exports, only those of a changed picture are built again.
            is_as_it_was = recalled.is_known and not recalled.arguments and read.isdisjoint(recalled.inputs)
            is_as_it_was &= not (recalled.inputs and (len(group.sources) > 1 or "{index}" in row.out))
            needed = [each for each in group.assets if not (is_as_it_was and self._is_as_locked(row, str(each.path)))]
            allowed = [each for each in needed if self._may_write(row, str(each.path))]
            if assets := [replace(each, listed_as=Asked({}, {})) for each in allowed]:
                groups.append(replace(group, assets=assets, pipeline=None))
        planned, kept = ([asset for group in some for asset in group.assets] for some in (plan.groups, groups))
        return _work(row, asked, replace(plan, groups=groups), planned, kept)

    def _is_as_locked(self, row: Row, path: str) -> bool:
        places, locked = self.listed.places, self.listed.locked.get(row.key)
        return locked is not None and locked.files.get(places.name_of(path), "") == places.digest(path)

    def _may_write(self, row: Row, path: str) -> bool:
        """A lock may come from a stranger, so its word counts only within the project."""
        places = self.listed.places
        places.forget(path)
        if self.overwrite or not os.path.lexists(path):
            return True
        return (places.is_own(path) and self._is_as_locked(row, path)) or self._written_for(path) is not None


def _with_paths(values: Mapping[str, Any], row: Row, without: Collection[str]) -> dict[str, Any]:
    found = dict(values)
    if "images" in found:
        paths = [row.inputs.get(text, text) for text in found["images"]]
        found["images"] = [path for path in paths if path not in without]
    if isinstance(mask := found.get("mask"), str):
        found["mask"] = row.inputs.get(mask, mask)
    return found


def _owned(wanted: Wanted, asked: Asked) -> Wanted:
    formerly = tuple(_owned(each, asked) for each in wanted.formerly)
    return replace(wanted, asset=replace(wanted.asset, listed_as=asked), formerly=formerly)


def _work(row: Row, asked: Asked, plan: Plan | ExportPlan, planned: Sequence[Asset], kept: Sequence[Asset]) -> Work:
    paths = [str(asset.path) for asset in kept]
    return Work(row, asked, plan, paths, [path for asset in planned if (path := str(asset.path)) not in paths])


def as_one_purchase(plans: Sequence[Plan]) -> Plan:
    return Plan(
        wanted=[wanted for plan in plans for wanted in plan.wanted],
        connections={name: each for plan in plans for name, each in plan.connections.items()},
        copies=[copy for plan in plans for copy in plan.copies],
    )


def as_one_export(plans: Sequence[ExportPlan]) -> ExportPlan:
    return ExportPlan([group for plan in plans for group in plan.groups], ())
