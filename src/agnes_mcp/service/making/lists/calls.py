"""Planning the files that a stale row wants, by turning the row into a generate or an export call."""

import functools
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agnes_mcp import sizes
from agnes_mcp.assets import files
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asked, Resize
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.arguments import Export, Generate, Item, ItemRefused
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.making.lists.pins import Pins
from agnes_mcp.service.making.lists.rows import Row, is_many
from agnes_mcp.service.making.lists.status import PictureList, Status
from agnes_mcp.service.making.planning.exporting import ExportPlan, plan_export
from agnes_mcp.service.making.planning.generating import plan_generation
from agnes_mcp.service.making.wanted import Plan, Wanted
from agnes_mcp.service.setup import select_provider


class Work(Frozen):
    row: Row
    status: Status
    asked: Asked
    plan: Plan
    table: str | None  # the key under which the lock has the row's picture, if it has


class Planner(Frozen):
    service: Service
    settings: Settings
    listed: PictureList
    pins: Pins
    overwrite: bool

    @functools.cached_property
    def _resolver(self) -> SourceResolver:
        return SourceResolver(self.service, self.settings)

    def status(self, row: Row) -> Status:
        """Return the row's status by the lock. A placeholder is stale once there is a provider to draw it."""
        status = self.listed.status(row)
        is_a_dummy = status.locked and status.locked.asked.is_placeholder and not status.by_hand
        return (
            replace(status, arguments=(*status.arguments, "provider"))
            if is_a_dummy and self._has_a_real_model(row)
            else status
        )

    def needs_a_plan(self, row: Row, status: Status) -> bool:
        may_be_mended = row.key in self.pins.unlocked or (self.overwrite and bool(status.outdated))
        return (status.needs_making or may_be_mended) and not status.unusable

    def _has_a_real_model(self, row: Row) -> bool:
        try:
            provider = select_provider.provider_for(self.settings, row.value("provider"), row.value("model"), [])
        except Refusal:
            return False
        return not provider.service.offline

    def work_for(self, row: Row, status: Status, *, without: Collection[str] = ()) -> Work:
        """Plan a row. `without` names inputs not made yet; a plan made so only tells what would be bought."""
        try:
            plan = self._plan_export(row) if row.is_export else self._plan_generation(row, without)
        except ItemRefused as refusal:
            raise Refusal(refusal.problem) from None
        asked, takes_dummies = self.listed.asked_by(row), row.is_export or not self._has_a_real_model(row)
        key = self.pins.table_for(row, asked, takes_dummies=takes_dummies)

        def tie_to_list(wanted: Wanted) -> Wanted:
            # The command's provider and model say who draws what is missing, and are no part of what a row asks.
            provider, model = (name in row.asked or not row.value(name) for name in ("provider", "model"))
            ask = replace(wanted.ask, list_folder=self.listed.places.folder)
            ask = replace(ask, provider=ask.provider if provider else None, model=ask.model if model else None)
            is_a_choice = wanted.asset.is_a_choice and not row.is_export
            wanted = replace(wanted, asset=replace(wanted.asset, asks=(ask,), is_a_choice=is_a_choice))
            return replace(wanted, listing=self.pins.listing(row, wanted, asked, self.pins.table(key)))

        return Work(row, status, asked, replace(plan, wanted=list(map(tie_to_list, plan.wanted))), key)

    def _plan_generation(self, row: Row, without: Collection[str]) -> Plan:
        return plan_generation(self.service, self.settings, self._generate_call(row, without), self._resolver)

    def _source_size(self, row: Row, without: Collection[str]) -> str | None:
        """Return the size of the other row's file that this row edits, unless the row sets its own size.

        The edit then keeps that size even on a machine that does not know the file as a generated one.
        """
        first = row.inputs.get((row.value("images") or [""])[0], "")
        is_sized = any(map(row.value, ("size", "sizes", "ratio", "preset", "mask", "fit", "frames")))
        if is_sized or first in without or not self.listed.order.makers[row].get(first):
            return None
        return str(files.measured(Path(first)).pixels)

    def _generate_call(self, row: Row, without: Collection[str]) -> Generate:
        """Return the row as a set of one item, since an item overrides its call as a row overrides its list."""
        own, shared = (_with_paths(values, row, without) for values in (row.own, row.shared))
        item = {name: value for name, value in own.items() if name in Item.model_fields} | {"out": row.out}
        call = shared | {name: value for name, value in own.items() if name not in item}
        item["size"] = item.get("size") or self._source_size(row, without)
        if without:
            call = {name: value for name, value in call.items() if name not in ("mask", "fit")}
        return Generate.read({"prompt": call.pop("style", None), **call, "items": [item], "overwrite": self.overwrite})

    def export_call(self, row: Row, sources: Sequence[str]) -> Export:
        out = os.path.join(row.out, "") if row.is_a_folder else row.out
        shared = {name: value for name, value in row.shared.items() if name != "size" or "ratio" not in row.own}
        layers = _layers_with_paths(row.value("layers") or (), row)
        given = {"image": sources, "layers": layers, "out": out, "overwrite": self.overwrite}
        return Export.read({**shared, **row.own, **given})

    def _plan_export(self, row: Row) -> ExportPlan:
        given = [row.inputs.get(text, text) for text in row.own["image"]]
        sources = [path for each in given for path in (self.listed.sources_in(each) if is_many(each) else [each])]
        plan = plan_export(self.service, self.settings, self.export_call(row, sources))
        self._refuse_baked_in_layers(row, plan)
        return replace(plan, wanted=[_with_exact_name(wanted) for wanted in plan.wanted], pipeline=None)

    def _refuse_baked_in_layers(self, row: Row, plan: ExportPlan) -> None:
        """Refuse to crop or add layers to a file whose own layers are known only as pixels.

        Only the machine that set a row's layers has the picture under them. Any other would cut or double them.
        """
        with_layers = {
            Path(file)
            for maker in self.listed.order.needed_by(row)
            if maker.value("layers") not in (None, ["none"])
            for file in self.listed.files_of(maker)
        }
        for wanted, sources in zip(plan.wanted, plan.sources, strict=True):
            sizing = wanted.asset.sizing
            for source in (each for each in sources if each.path in with_layers and not each.layers):
                is_cropped = isinstance(sizing, Resize) and not sizes.have_one_shape(
                    sizes.result(sizing, source.info.pixels), source.info.pixels
                )
                if is_cropped or row.value("layers"):
                    raise Refusal("layers.in_its_pixels", path=source.path)


def _with_exact_name(wanted: Wanted) -> Wanted:
    """Return the wanted file bound to its exact name. A list never takes a free name beside a file in its way."""
    assert wanted.asset.destination  # every row has an `out`
    return replace(wanted, asset=replace(wanted.asset, destination=replace(wanted.asset.destination, exact=True)))


def _with_paths(values: Mapping[str, Any], row: Row, without: Collection[str]) -> dict[str, Any]:
    found = dict(values)
    if "images" in found:
        paths = [row.inputs.get(text, text) for text in found["images"]]
        found["images"] = [path for path in paths if path not in without]
    if isinstance(mask := found.get("mask"), str):
        found["mask"] = row.inputs.get(mask, mask)
    if "layers" in found:
        found["layers"] = _layers_with_paths(found["layers"], row, without)
    return found


def _layers_with_paths(layers: Sequence[Any], row: Row, without: Collection[str] = ()) -> list[Any]:
    def with_paths(layer: dict[str, Any]) -> dict[str, Any]:
        return layer | {
            name: row.inputs[layer[name]] for name in ("image", "font") if str(layer.get(name)) in row.inputs
        }

    found = [with_paths(layer) if isinstance(layer, dict) else layer for layer in layers]
    return [layer for layer in found if not (isinstance(layer, dict) and layer.get("image") in without)]


def merge_plans(works: Sequence[Work]) -> Plan:
    """Return one plan for rows of one kind."""
    wanted = [each for work in works for each in work.plan.wanted]
    sources = [each for work in works if isinstance(work.plan, ExportPlan) for each in work.plan.sources]
    copies = [each for work in works for each in work.plan.copies]
    if not sources:
        return Plan(wanted=wanted, copies=copies)
    companions = {path: text for work in works for path, text in work.plan.companions.items()}
    notes = tuple(note for work in works if work.row.value("target") for note in work.plan.notes())
    return ExportPlan(wanted=wanted, sources=sources, copies=copies, companions=companions, notes=lambda: notes)
