"""Making what a list lacks, wave by wave, and locking each row as it is finished."""

import functools
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from agnes_mcp.assets import files
from agnes_mcp.config.home import Home
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import OUTDATED, Asked, Image, Locked
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.service.arguments import MAX_FILES, MAX_IMAGES, ItemRefused
from agnes_mcp.service.library.projects import is_a_dummy
from agnes_mcp.service.library.records import ImageRecord
from agnes_mcp.service.making import export, generate, leftovers
from agnes_mcp.service.making.answers import Answer
from agnes_mcp.service.making.collect import OnProgress
from agnes_mcp.service.making.lists import calls
from agnes_mcp.service.making.lists.calls import Planner, Work
from agnes_mcp.service.making.lists.rows import Row
from agnes_mcp.service.making.lists.status import Stale, Status, few, why_stale
from agnes_mcp.service.making.lists.survey import Survey
from agnes_mcp.service.making.planning.exporting import ExportPlan
from agnes_mcp.service.making.progress import Progress
from agnes_mcp.service.making.wanted import Plan

_ACCOUNT_ERRORS = ("auth", "quota")
_NUMBERED = re.compile(r"\d+([-_ .].*)?|.*[-_ ]\d+")  # a file's stem, such as 03, 03-results or slide-3


@contextmanager
def lock_list(home: Home, file: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold a lock on the list, so that a second run waits for the first and neither writes the other's files."""
    turn = home.turn_of_a_list(disk.digest(os.fsencode(os.path.realpath(file))))
    if disk.is_held(turn):
        on_wait()
    with disk.locked(turn, however_long=True):
        yield


class Run:
    def __init__(self, planner: Planner, survey: Survey) -> None:
        self._planner, self._listed, self._places = planner, planner.listed, planner.listed.places
        self._survey = survey
        self.lock_problem: Message | None = None
        self.finished, self.sent = set[Row](), set[Row]()
        self.left: dict[Row, Stale] = {}  # stale, and not sent for a reason of their own
        self.refusal: Message | None = None  # the refusal that stopped the buying
        self._retouched, self._adopted = set[Row](), list[str]()
        self._renamed, self._notes = set[str | None](), list[Message]()  # the keys of tables whose picture has moved on
        self._out_of_sequence = set[str]()  # the files that a numbered row no longer has

    async def make(self, on_progress: OnProgress) -> AsyncIterator[Sequence[ImageRecord]]:
        """Make the stale rows, and yield each call's images. If buying would only fail again, do just what is free."""
        may_buy = True
        try:
            for wave in self._listed.waves:
                works = await to_thread.run_sync(self._work_in, wave)
                # What is free goes first, since it may be made from a file that a purchase is about to replace.
                for some in _split_calls([work for work in works if not work.row.is_export and not self._buys(work)]):
                    yield await self._generate(some, on_progress)
                for some in _split_calls([work for work in works if self._buys(work)]):
                    if may_buy:
                        images = await self._generate(some, on_progress)
                        may_buy = not (self.refusal or _would_fail_alike(images))
                        yield images
                for some in _split_calls([work for work in works if work.row.is_export]):
                    yield await self._export(some, on_progress)
                await to_thread.run_sync(self._put_away_leftovers)
        finally:
            self._save()

    @property
    def remarks(self) -> list[Message]:
        remarks = [msg("lists.adopted", paths=few(self._adopted))] if self._adopted else []
        return [*remarks, *self._notes, *self._listed.remarks()]

    def _buys(self, work: Work) -> bool:
        foreseen = self._survey.to_make.get(work.row)
        return not work.row.is_export and (foreseen.buys if foreseen else work.row not in self._survey.work)

    def _work_in(self, wave: Sequence[Row]) -> list[Work]:
        """Return the work for its stale rows. Only those whose inputs were yet to be made have no plan so far."""
        works = []
        for row in wave:
            status = self._planner.status(row)
            lacking = [each.key for each in self._listed.order.needed_by(row) if not self._is_input_ready(each, row)]
            if row not in self._survey.work and not self._planner.needs_a_plan(row, status):
                self._leave_stale(row, status, why_stale(status)) if status.is_stale else self._keep_row(row)
            elif lacking:
                self.left[row] = Stale(row.key, msg("lists.lacks", paths=few(lacking)))
            elif work := self._survey.work.get(row) or self._try_to_plan(self._planner, row, status):
                works.append(work)
        return works

    def _try_to_plan(self, planner: Planner, row: Row, status: Status) -> Work | None:
        try:
            return replace(planner).work_for(row, status)  # a new planner, which knows the files as they are now
        except Refusal as refusal:
            self.left[row] = Stale(row.key, refusal.message)
            return None

    def _is_input_ready(self, maker: Row, row: Row) -> bool:
        """Return whether `row` can be made from `maker`'s files now.

        Nothing is bought from a file that is about to be replaced, but exports follow it meanwhile.
        """
        if row.is_export:
            return maker in self.finished or maker in self._retouched
        return maker in self.finished and maker not in self.left

    def _leave_stale(self, row: Row, status: Status, why: Message) -> None:
        self.left[row] = Stale(row.key, why)
        self._retouched |= {row} if status.by_hand and not status.unusable else set()

    def _keep_row(self, row: Row) -> None:
        """Mark an up-to-date row as finished, and refresh its inputs in the lock, since they may have been renamed."""
        locked = self._listed.locked[row.key]
        asked = replace(locked.asked, inputs=self._listed.asked_by(row).inputs)
        self._listed.locked[row.key] = replace(locked, asked=asked)
        self.finished.add(row)

    async def _generate(self, works: list[Work], on_progress: OnProgress) -> Sequence[ImageRecord]:
        plans = [calls.merge_plans(works)]

        def prepare(settings: Settings) -> Plan:
            """Return the plan. A second call, made if a default model turns out to be gone, plans the rows again."""
            if not plans:
                planner = replace(self._planner, settings=settings)
                works[:] = filter(None, [self._try_to_plan(planner, work.row, work.status) for work in works])
            return plans.pop() if plans else calls.merge_plans(works)

        watch = functools.partial(self._watch, works, on_progress)
        try:
            return self._collect(works, await generate.carry_out(self._planner.service, prepare, watch))
        except Refusal as refusal:
            self.refusal = refusal.problem if isinstance(refusal, ItemRefused) else refusal.message
            return []

    async def _export(self, works: Sequence[Work], on_progress: OnProgress) -> Sequence[ImageRecord]:
        plan, watch = calls.merge_plans(works), functools.partial(self._watch, works, on_progress)
        assert isinstance(plan, ExportPlan)
        return self._collect(works, await export.carry_out(self._planner.service, self._planner.settings, plan, watch))

    async def _watch(self, works: Sequence[Work], on_progress: OnProgress, progress: Progress) -> None:
        self._lock_finished(works, progress.images)
        await on_progress(progress)

    def _collect(self, works: Sequence[Work], answer: Answer) -> Sequence[ImageRecord]:
        """Lock the rows that are finished, and return the records of what was made or tried."""
        self.sent |= {work.row for work in works if work.row in self._survey.to_make}
        self._lock_finished(works, answer.images)
        pairs = zip(answer.data.images, answer.images, strict=True)
        return [record for record, image in pairs if not (image.entry and image.entry.kept)]

    def _lock_finished(self, works: Sequence[Work], images: Sequence[Image]) -> None:
        rest = iter(images)
        for work in works:
            own = [next(rest) for _ in work.plan.wanted]
            if work.row not in self.finished and work.row not in self.left and all(map(_has_its_file, own)):
                self._finish(work, own)
        self._save()

    def _finish(self, work: Work, images: Sequence[Image]) -> None:
        row, places, locked = work.row, self._places, self._listed.locked
        own_before = locked[row.key].files if row.key in locked else {}
        before = {**self._digests_before_retouch(images), **own_before} if work.table else own_before
        stays = {
            str(image.asset.place or wanted.asset.path): image.entry.stays if image.entry else None
            for wanted, image in zip(work.plan.wanted, images, strict=True)
        }
        stays |= {
            str(files.atlas_data_beside(Path(path))): why
            for path, why in stays.items()
            if work.plan.wanted[0].asset.encoding.combine == "atlas"
        }
        stays |= dict.fromkeys(map(str, work.plan.companions))
        digests = {places.name_of(path): self._digest_to_lock(path, why, before) for path, why in stays.items()}
        outdated = [name for name, digest in digests.items() if digest == OUTDATED]
        is_its_own_source = any(why and path in row.inputs.values() for path, why in stays.items())
        if is_its_own_source or (outdated and all(stays.values())):
            return self._leave_stale(row, work.status, _why_it_stays(work.status, is_its_own_source=is_its_own_source))

        adopted = [name for (path, why), name in zip(stays.items(), digests, strict=True) if why and name not in before]
        locked[row.key] = self._table(work, images, {name: each for name, each in digests.items() if each}, adopted)
        for name in own_before.keys() - digests.keys() - {row.key}:  # from here on, each is like a removed row's
            locked[name] = Locked(Asked({}, {}), {name: before[name]})
            self._out_of_sequence |= {name} if row.is_a_pack or _is_numbered(row.key, locked[row.key]) else set()
        if outdated:
            self.left[row] = Stale(row.key, msg("lists.by_hand", paths=few(outdated)))
        self._adopted += adopted if row.is_locked else []
        self._renamed |= set() if adopted else {work.table}
        self.finished.add(row)
        return None

    def _digests_before_retouch(self, images: Sequence[Image]) -> dict[str, str]:
        """Return the digests that retouched files once had. Only a row that has no table accepts them as its own."""
        retouched = [image.asset.file for image in images if image.entry and image.entry.stays == "retouched"]
        return {self._places.name_of(str(file.path)): file.digest for file in retouched if file and file.digest}

    def _digest_to_lock(self, path: str, stays: str | None, before: Mapping[str, str]) -> str | None:
        """Return the digest to lock. A locked file that stayed does not get its new one, so a hand edit still shows."""
        self._places.forget(path)
        name = self._places.name_of(path)
        if not stays or name not in before:
            return self._places.digest(path)
        return before[name] if stays == "retouched" else OUTDATED

    def _table(self, work: Work, images: Sequence[Image], digests: Mapping[str, str], adopted: Sequence[str]) -> Locked:
        """Return the row's new lock table. If this machine lacks the picture's record, the earlier table fills in."""
        earlier = self._planner.pins.table(work.table)
        made = [image.generation for image in images if image.generation and not (image.entry and image.entry.stays)]
        if work.row.is_export:
            return Locked(work.asked, digests)
        if made and made[0].original:
            return Locked(replace(work.asked, is_placeholder=is_a_dummy(made[0])), digests, made[0].original.digest)
        asked = replace(work.asked, is_placeholder=earlier is not None and earlier.asked.is_placeholder)
        return Locked(asked, digests, earlier.picture if earlier else None, is_adopted=len(adopted) == len(digests))

    def _put_away_leftovers(self) -> None:
        """Move the numbered and the renamed files of removed rows out of the project, once no row needs them."""
        planner, needed = (
            self._planner,
            {work.table for row, work in self._survey.work.items() if row not in self.finished},
        )
        paths = [
            Path(self._places.named(name))
            for key, table in self._listed.removed_tables().items()
            for name in table.files
            if key not in needed and (key in self._renamed or key in self._out_of_sequence or _is_numbered(key, table))
        ]
        if not paths:
            return
        with planner.service.database.writing() as tables:
            ours = [
                path for path in paths if planner.pins.was_written_by_list(tables, path) and files.may_be_replaced(path)
            ]
            self._notes += leftovers.put_away(tables, ours, planner.settings.output_dir)
        for path in paths:
            self._places.forget(str(path))

    def _save(self) -> None:
        """Write the lock. If that fails the run goes on, since the history keeps anything from being bought twice."""
        try:
            self._listed.save_lock()
            self.lock_problem = None
        except Refusal as refusal:
            self.lock_problem = sentences(refusal.message, msg("lists.lock_unwritten"))


def _is_numbered(key: str, table: Locked) -> bool:
    """Return whether a row's `out` is one of a sequence. A file that has lost its row may end in its width instead."""
    stem = Path(key).stem.replace("{index}", "1")
    return bool(table.asked.arguments and _NUMBERED.fullmatch(re.sub(r"[-_ ]?\{\w+\}", "", stem)))


def _has_its_file(image: Image) -> bool:
    is_written = image.status == "done" and not image.is_incomplete and files.is_present(image.file)
    return is_written or (image.entry is not None and image.entry.stays is not None)


def _why_it_stays(status: Status, *, is_its_own_source: bool) -> Message:
    if is_its_own_source:
        return msg("lists.in_place")
    return why_stale(status) if status.by_hand else sentences(why_stale(status), msg("lists.elsewhere"))


def _split_calls(works: Sequence[Work]) -> Iterator[list[Work]]:
    call: list[Work] = []
    for work in works:
        is_full = len(call) == MAX_IMAGES and not work.row.is_export
        if is_full or sum(len(each.plan.wanted) for each in (*call, work)) > MAX_FILES:
            yield call
            call = []
        call.append(work)
    if call:
        yield call


def _would_fail_alike(images: Sequence[ImageRecord]) -> bool:
    codes = [image.error.code if image.error else None for image in images if not image.reused]
    if not codes or None in codes or "policy" in codes:
        return False
    return len(codes) >= MAX_IMAGES or all(code in _ACCOUNT_ERRORS for code in codes)
