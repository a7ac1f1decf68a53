"""Making what a list of images still lacks, so that the same list can be run again and again."""

import functools
import hashlib
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from agnes_mcp.assets.destinations import parse_out
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Cost, Endpoint
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import local_path, on_any_disk, slug
from agnes_mcp.messages import Message, msg, name_of, sentences
from agnes_mcp.providers import costs
from agnes_mcp.runner import allowance
from agnes_mcp.service.arguments import MAX_IMAGES, Generate, Item, ItemRefused
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.records import ImageRecord
from agnes_mcp.service.making import generate, planning, rows, submit
from agnes_mcp.service.making.collect import OnProgress
from agnes_mcp.service.making.decide import Decision, Wanted
from agnes_mcp.service.making.planning import Plan
from agnes_mcp.service.making.rows import Row


@dataclass(frozen=True)
class Survey:
    """Each row has the whole path of its file as its `out`."""

    to_make: Sequence[Row]
    skipped: Sequence[Row]
    remarks: Message


@dataclass(frozen=True)
class Run:
    service: Service
    shared: Mapping[str, Any]  # arguments of `generate_image` for every row

    def survey(self, listed: Sequence[Row], name: str) -> Survey:
        """Checks every row before anything is sent."""
        Generate.read({**self.shared, "prompt": "any"})  # a mistake in these is no row's
        settings, with_files = self.service.settings(), self._with_files(listed, name)
        decided: list[tuple[Row, Wanted, Decision]] = []
        for some in _in_calls([row for row in with_files if not self._is_someone_elses(row)]):
            decided += self._rehearse(list(some), settings)
        to_make = [row for row, _, decision in decided if not decision.changes_nothing]
        numbers = {row.number for row in to_make}
        skipped = [row for row in with_files if row.number not in numbers]
        return Survey(to_make, skipped, self._remarks(decided, settings))

    async def make(self, to_make: Sequence[Row], on_progress: OnProgress) -> AsyncIterator[Sequence[ImageRecord]]:
        """Gives each call's images. It stops after one whose requests all failed, unless for what they asked for."""
        for some in _in_calls(to_make):
            answer = await generate.carry_out(self.service, functools.partial(self._plan, some), on_progress)
            yield answer.data.images
            sent = [image for image in answer.data.images if not image.reused]
            if sent and all(image.error and image.error.code != "policy" for image in sent):
                return

    def _with_files(self, listed: Sequence[Row], name: str) -> list[Row]:
        access, seen = self.service.access(self.service.settings()), Counter[str]()
        taken: dict[str, int] = {}
        found = []
        for row in listed:
            try:
                if not (row.item.prompt or row.item.images or row.item.model or row.item.provider):
                    raise Refusal("call.invalid", name=name_of("prompt"), problem=msg("value.missing"))
                path = access.for_writing(self._file_of(row.item, name, seen))
                parse_out(str(path), None, False, access).destination("")
            except Refusal as refusal:
                raise rows.refused(row.number, refusal.message) from None
            if (other := taken.setdefault(on_any_disk(path), row.number)) != row.number:
                raise rows.refused(row.number, msg("call.same_as_row", number=other, path=path))
            found.append(Row(row.number, row.item.model_copy(update={"out": str(path)})))
        return found

    def _file_of(self, item: Item, name: str, seen: Counter[str]) -> str:
        """A row without a name gets one from what it says, which is the same wherever in the list it stands."""
        suffix = f".{self.shared.get('format') or 'png'}".lower()
        folder = local_path(self.shared.get("out") or ("." if item.out else name), shares=True)
        path = folder / local_path(item.out or ".", shares=True)
        if item.out and not item.out.endswith(("/", "\\")):
            return str(path) if path.suffix else f"{path}{suffix}"
        seen[said := item.model_dump_json(exclude_defaults=True)] += 1
        mark = hashlib.sha256(f"{said}{seen[said]}".encode()).hexdigest()[:6]
        return str(path / f"{slug(item.prompt)}-{mark}{suffix}")

    def _stays_whatever_it_says(self, row: Row) -> bool:
        return os.path.lexists(row.item.out or "") and not self.shared.get("overwrite")

    def _is_someone_elses(self, row: Row) -> bool:
        """Its file is in no record, as in a fresh clone. That needs no plan, and so no key and no reference."""
        if not self._stays_whatever_it_says(row):
            return False
        with self.service.database.reading() as tables:
            return not tables.assets.at(Path(row.item.out or ""))

    def _rehearse(self, some: list[Row], settings: Settings) -> list[tuple[Row, Wanted, Decision]]:
        """A row that has its file is passed over if it can no longer be planned, as when its reference is gone."""
        while some:
            try:
                plan = self._plan_items(some, settings)
                break
            except ItemRefused as refusal:
                row = some.pop(refusal.index)
                if not self._stays_whatever_it_says(row):
                    raise rows.refused(row.number, refusal.problem) from None
        else:
            return []
        decided = [(row, *pair) for row, pair in zip(some, submit.rehearse(self.service, plan), strict=True)]
        for row, wanted, decision in decided:
            try:
                submit.check_replaceable(wanted, decision)
            except Refusal as refusal:
                raise rows.refused(row.number, refusal.message) from None
        return decided

    def _remarks(self, decided: Sequence[tuple[Row, Wanted, Decision]], settings: Settings) -> Message:
        held = [row.number for row, _, decision in decided if decision.action == "hold"]
        left = [row.number for row, _, decision in decided if decision.action == "leave"]
        notes = [msg("call.held_rows", rows=held) if held else None, msg("call.left_rows", rows=left) if left else None]
        for name, models in submit.purchases([(wanted, decision) for _, wanted, decision in decided]).items():
            notes += self._remarks_on_spending(settings.provider(name).endpoint, models)
        return sentences(*notes)

    def _remarks_on_spending(self, endpoint: Endpoint, models: Sequence[str]) -> list[Message]:
        name, notes = endpoint.name, []
        with self.service.database.reading() as tables:
            left = allowance.left(tables, endpoint)
        if left.images_today is not None and len(models) > left.images_today:
            notes.append(
                msg("call.beyond_today", name=name, left=left.images_today, wanted=len(models), step=MAX_IMAGES)
            )
        prices = [price for model in models if (price := costs.by_price(endpoint, model))]
        if len(prices) == len(models):
            cost = Cost(sum((price.amount for price in prices), Decimal(0)), endpoint.currency)
            notes.append(msg("call.would_cost", cost=cost))
            if left.budget and endpoint.monthly_budget is not None and cost.amount > left.budget.amount:
                budget = Cost(endpoint.monthly_budget, endpoint.currency)
                notes.append(msg("call.budget", name=name, left=left.budget, budget=budget))
        return notes

    def _plan(self, some: Sequence[Row], settings: Settings) -> Plan:
        try:
            return self._plan_items(some, settings)
        except ItemRefused as refusal:
            raise rows.refused(some[refusal.index].number, refusal.problem) from None

    def _plan_items(self, some: Sequence[Row], settings: Settings) -> Plan:
        items = [row.item.model_dump(exclude_defaults=True) for row in some]
        call = Generate.read({**self.shared, "out": None, "items": items})
        return planning.plan(self.service, settings, call, is_a_list=True)


def _in_calls(listed: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (listed[start : start + MAX_IMAGES] for start in range(0, len(listed), MAX_IMAGES))
