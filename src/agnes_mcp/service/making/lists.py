"""Making what a list of images still lacks, so that the same list can be run again and again."""

import functools
import hashlib
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agnes_mcp import assets
from agnes_mcp.config.settings import Settings
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import local_path, on_any_disk, slug
from agnes_mcp.messages import Message, msg, name_of, sentences
from agnes_mcp.service.arguments import MAX_IMAGES, Generate, Item, ItemRefused
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.records import ImageRecord
from agnes_mcp.service.making import generate, planning, rows, submit
from agnes_mcp.service.making.collect import OnProgress
from agnes_mcp.service.making.planning import Plan
from agnes_mcp.service.making.rows import Row


@dataclass(frozen=True)
class Run:
    service: Service
    shared: Mapping[str, Any]  # arguments of `generate_image` for every row

    def sorted_out(self, listed: Sequence[Row], name: str) -> tuple[list[Row], list[Row]]:
        """The rows to make and those whose files exist, each with the whole path of its file as its `out`."""
        Generate.read({**self.shared, "prompt": "any"})  # a mistake in these is no row's
        access, seen = self.service.access(self.service.settings()), Counter[str]()
        taken: dict[str, int] = {}
        missing, present = list[Row](), list[Row]()
        for row in listed:
            try:
                if not (row.item.prompt or row.item.images or row.item.model or row.item.provider):
                    raise Refusal("call.invalid", name=name_of("prompt"), problem=msg("value.missing"))
                path = access.for_writing(self._file_of(row.item, name, seen))
                assets.parse_out(str(path), None, False, access).destination("")
            except Refusal as refusal:
                raise rows.refused(row.number, refusal.message) from None
            if (other := taken.setdefault(on_any_disk(path), row.number)) != row.number:
                raise rows.refused(row.number, msg("call.same_as_row", number=other, path=path))
            exists = os.path.lexists(path) and not self.shared.get("overwrite")
            (present if exists else missing).append(Row(row.number, row.item.model_copy(update={"out": str(path)})))
        return missing, present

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

    def check(self, missing: Sequence[Row]) -> Message:
        """Everything, before anything is sent. Returns notes on rows that may be paid for twice, and on limits."""
        settings, billed, wanted = self.service.settings(), [], Counter[str]()
        for some in _in_calls(missing):
            for row, job in zip(some, self._plan(some, settings).jobs, strict=True):
                try:
                    assert job.delivery.destination
                    assets.check_free(job.delivery.destination, job.delivery.recipe.format)
                except Refusal as refusal:
                    raise rows.refused(row.number, refusal.message) from None
                wanted[job.request.provider] += 1
                with self.service.database.reading() as tables:
                    old = tables.jobs.claimant(Path(row.item.out or ""))
                if old and old.error and old.error.may_be_billed and not old.resumable:
                    billed.append(row.number)
        notes = [msg("call.billed_rows", rows=billed)] if billed else []
        for name, count in wanted.items():
            with self.service.database.reading() as tables:
                left = submit.left_today(tables, settings.provider(name).endpoint)
            if left is not None and count > left:
                notes.append(msg("call.beyond_today", name=name, left=left, wanted=count, step=MAX_IMAGES))
        return sentences(*notes)

    async def make(self, missing: Sequence[Row], on_progress: OnProgress) -> AsyncIterator[Sequence[ImageRecord]]:
        """Gives each call's images. It stops after one that wholly failed, unless that was for what it asked for."""
        for some in _in_calls(missing):
            answer = await generate.carry_out(self.service, functools.partial(self._plan, some), on_progress)
            yield (images := answer.data.images)
            if not any(image.status == "done" or (image.error and image.error.code == "policy") for image in images):
                return

    def _plan(self, some: Sequence[Row], settings: Settings) -> Plan:
        items = [row.item.model_dump(exclude_defaults=True) for row in some]
        try:
            return planning.plan(self.service, settings, Generate.read({**self.shared, "out": None, "items": items}))
        except ItemRefused as refusal:
            raise rows.refused(some[refusal.index].number, refusal.problem) from None


def _in_calls(listed: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (listed[start : start + MAX_IMAGES] for start in range(0, len(listed), MAX_IMAGES))
