"""Storing what is decided about a plan's files, and handing the work to the runner.

It is one transaction, so two processes cannot both buy the same image, take the same file or pass the daily limit.
"""

import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from agnes_mcp.assets import files, inputs
from agnes_mcp.domain import Asset, Assignment, Batch, Cell, Cost, Entry, Generation, Original, Split
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import costs
from agnes_mcp.runner import liveness, policy
from agnes_mcp.service.context import Service
from agnes_mcp.service.making.checks import check, path_of
from agnes_mcp.service.making.decide import Decision, Known, Wanted
from agnes_mcp.service.making.known import Decided, decide_all
from agnes_mcp.service.making.planning import Plan
from agnes_mcp.service.making.planning.sheets import with_a_cell
from agnes_mcp.service.making.sharing import with_shared_purchases
from agnes_mcp.store import Tables, lifecycle


def submit(service: Service, plan: Plan, call: str) -> str | None:
    """The id of the plan's batch. `call` is the name under which the caller shows that it is waiting for that."""
    service.recover()
    _prepare(service, plan)
    if all(wanted.asking == "set" for wanted in plan.wanted):
        with suppress(_HasWork):  # a finished set needs no runner, which is slow to start, and no copies
            return _store(service, plan, call, None, None)
    with (
        inputs.keeping(plan.copies, service.home.references) as keep_copies,
        service.runner.engaged(list(plan.connections.values())) as runner,
    ):
        return _store(service, plan, call, runner, keep_copies)


class _HasWork(Exception):
    pass


def _store(
    service: Service, plan: Plan, call: str, runner: str | None, keep_copies: Callable[[], None] | None
) -> str | None:
    with service.database.writing() as tables:  # a refusal rolls all of it back
        if not liveness.is_there(service.home, call):  # it was cancelled, and nobody will read the answer
            return None
        now = time.time()
        decided = _decide(service, tables, plan, now)
        has_work = not all(decision.changes_nothing for _, decision in decided)
        if has_work and not runner:
            raise _HasWork
        check(tables, plan, decided)
        submission = _Submission(service, tables, plan, call, runner or liveness.NOBODY, now, tables.new_batch_id())
        batch = submission.store(decided)
        if keep_copies and any(decision.costs or decision.action == "build" for _, decision in decided):
            keep_copies()
        changed = [image.id for image in tables.images_in(batch.id)] if runner else []
    service.changes.publish(*changed)
    if plan.wanted[0].asset.private:
        service.erase_private_images_later()
    return batch.id


def rehearse(service: Service, plan: Plan) -> Decided:
    """What `submit` would do now. Nothing is stored."""
    _prepare(service, plan)
    with service.database.reading() as tables:
        return _decide(service, tables, plan, time.time())


def _prepare(service: Service, plan: Plan) -> None:
    """The files are read now, so that no transaction waits for that."""
    output_dir = plan.wanted[0].generation.output_dir
    disk.check_writable(output_dir, msg("outputs.folder", folder=output_dir))
    for wanted in plan.wanted:
        if path := wanted.asset.path:
            service.contents(path)


def _decide(service: Service, tables: Tables, plan: Plan, now: float) -> Decided:
    return with_shared_purchases(decide_all(tables, service.home, plan.wanted, service.contents, now), plan.connections)


def _leader_in(decided: Decided) -> int | None:
    """The first of a series' pictures that is there or under way, or else the first that is to be bought."""
    members = [(index, decision) for index, (wanted, decision) in enumerate(decided) if wanted.may_follow]
    there = [index for index, decision in members if not decision.costs and decision.action not in ("hold", "join")]
    return next(iter(there or [index for index, decision in members if decision.costs]), None)


def _in_the_place_of(earlier: Asset, wanted: Asset) -> Asset:
    """Other steps for a cell are still for that cell of its sheet."""
    split, cell = earlier.last_step(Split), earlier.last_step(Cell)
    if not (split and cell) or wanted.last_step(Cell):
        return wanted
    return replace(wanted, steps=with_a_cell(wanted.steps, split, cell), first_steps=wanted.steps)


@dataclass(frozen=True)
class _Submission:
    service: Service
    tables: Tables
    plan: Plan
    call: str
    runner: str
    now: float
    batch_id: str
    bought: dict[Hashable, Generation] = field(default_factory=dict)  # by `Wanted.picture`

    def store(self, decided: Decided) -> Batch:
        earlier_batches = {decision.known.generation.batch for _, decision in decided if decision.known}
        for batch_id in earlier_batches:
            self._wait_for(batch_id)
        first, *others = self._marking_shared(self._carry_out_all(decided))
        entries = (replace(first, notes=(*self.plan.notes, *first.notes)), *others)

        # A call that is merely run again has the batch that it had.
        same = self.tables.batches.of_just([entry.asset for entry in entries])
        batch = same or Batch(id=self.batch_id, created=self.now, waiters=(self.call,))
        self.tables.batches.add(batch := replace(batch, entries=entries))
        return batch

    def _carry_out_all(self, decided: Decided) -> list[Entry]:
        """A series' leader goes first, so that the others can be told its id."""
        leader = _leader_in(decided)
        if leader is None:
            return [self._carry_out(wanted, decision) for wanted, decision in decided]
        first, entries = self._carry_out(*decided[leader]), []
        for index, (wanted, decision) in enumerate(decided):
            if wanted.may_follow:
                wanted = replace(wanted, generation=replace(wanted.generation, follows=first.asset))
            entries.append(first if index == leader else self._carry_out(wanted, decision))
        return entries

    def _marking_shared(self, entries: list[Entry]) -> list[Entry]:
        seen, marked = set[str](), []
        for entry in entries:
            asset = self.tables.assets.get(entry.asset)
            generation = asset.generation if asset and not asset.is_export else None
            marked.append(replace(entry, shared=generation in seen))
            seen |= {generation} if generation else set()
        return marked

    def _wait_for(self, batch_id: str) -> None:
        batch = self.tables.batches.get(batch_id)
        waiters = (*liveness.waiting_for(self.service.home, batch), self.call)
        # An earlier answer still vouches for the images that it left unfinished, but not for any after those.
        answered = batch.answered and any(each.is_open for each in self.tables.generations.bought_by(batch_id))
        self.tables.batches.save(replace(batch, waiters=waiters, answered=answered, billed_failures=0))

    def _carry_out(self, wanted: Wanted, decision: Decision) -> Entry:
        known = decision.known
        if decision.action == "buy":
            return self._buy(wanted, decision)
        if decision.action == "join":
            return self._join(wanted, decision)
        if not known:
            path = path_of(wanted, decision)
            return Entry(self._asset_at(path, wanted).id, kept=True, notes=(msg("call.left", path=path),))
        if decision.action == "hold":
            return Entry(
                (known.asset if known.asset.id else self.tables.add_asset(known.asset)).id, reused=True, held=True
            )
        if decision.action == "keep":
            return self._keep(wanted, decision, known)
        if decision.changes_nothing:
            path = path_of(wanted, decision)
            changed, outdated = msg("call.kept_changed", path=path), msg("call.kept_outdated", path=path)
            note = changed if decision.action == "keep_changed" else outdated
            return Entry(self._asset_at(path, wanted).id, reused=True, kept=True, notes=(note,))
        return self._take_up(wanted, decision, known)

    def _buy(self, wanted: Wanted, decision: Decision) -> Entry:
        generation = replace(
            wanted.generation,
            batch=self.batch_id,
            created=self.now,
            updated=self.now,
            assignment=self._assignment(wanted.generation),
            received=not self.service.caller.is_model,
            price=self._price(wanted),
        )
        asset = replace(wanted.asset, destination=decision.destination, batch=self.batch_id, created=self.now)
        # A sheet's id means the whole sheet.
        whole = Asset(output_dir=asset.output_dir, batch=asset.batch, created=asset.created, private=asset.private)
        image = self.tables.add_generation(generation, whole if asset.has_own_id else asset)
        assert image.generation
        self._reserve(image.generation)
        self.bought[wanted.picture] = image.generation
        if asset.has_own_id:
            return self._join(wanted, decision)
        self.tables.claim(image.asset)
        return Entry(image.asset.id)

    def _join(self, wanted: Wanted, decision: Decision) -> Entry:
        generation, known = self.bought[wanted.picture], decision.known
        if known and known.generation.id == generation.id:
            asset = self._asset_for(wanted, decision, known)
        else:
            draft = replace(wanted.asset, destination=decision.destination, batch=self.batch_id, created=self.now)
            sources = (Original(generation=generation.id),)
            asset = self.tables.add_asset(replace(draft, generation=generation.id, sources=sources))
        self.tables.claim(asset)
        return Entry(asset.id)

    def _meaning(self, wanted: Wanted, known: Known, asset: Asset) -> Generation:
        """Its id comes to mean this file, unless that is only a cell, or a further size."""
        generation = self._stored(known)
        is_further = asset.has_own_id or wanted.picture in self.bought
        self.bought[wanted.picture] = generation
        return generation if is_further else replace(generation, main_asset=asset.id)

    def _keep(self, wanted: Wanted, decision: Decision, known: Known) -> Entry:
        asset = known.asset if known.asset.id else self.tables.add_asset(known.asset)
        generation = self._meaning(wanted, known, asset)
        if wanted.asking == "repeat":  # if this answer is lost too, the next repeat has to find the image again
            generation = replace(generation, received=False)
        if generation != known.generation:
            self.tables.save_generation(generation)
        if decision.destination and decision.destination.overwrite:
            self.tables.claim(replace(asset, destination=decision.destination))
        return Entry(asset.id, reused=True, kept=known.generation.received)

    def _take_up(self, wanted: Wanted, decision: Decision, known: Known) -> Entry:
        asset = self._asset_for(wanted, decision, known)
        self.tables.claim(asset)
        generation = replace(self._meaning(wanted, known, asset), unwanted=False)
        if self.service.caller.is_model:
            generation = replace(generation, received=False)

        notes: tuple[Message, ...] = ()
        if decision.action == "resend":
            generation = self._resent(generation, wanted)
        elif decision.action == "fetch":
            is_its_own = generation.request.key == wanted.generation.request.key  # whose provider may be spelled anew
            renamed = replace(generation, request=wanted.generation.request) if is_its_own else generation
            generation = lifecycle.resume(renamed, self._assignment(renamed))
            generation = replace(generation, resumed_by_a_redo=wanted.asking == "redo")
        elif generation.phase == "queued" and generation.request.provider in self.plan.connections:
            generation = replace(generation, assignment=self._assignment(generation))
        elif generation.is_open and wanted.asking == "redo" and wanted.generation.request != generation.request:
            notes = (msg("call.already_sent", name=generation.request.provider),)
        self.tables.save_generation(replace(generation, updated=self.now))
        return Entry(asset.id, reused=not decision.costs and wanted.asking != "redo", notes=notes)

    def _resent(self, generation: Generation, wanted: Wanted) -> Generation:
        if generation.phase == "queued":  # it is moved before it has cost anything
            self.tables.charges.release(generation)
        given_up = msg("call.bought_anew", link=lifecycle.link_of(generation)) if generation.is_resumable else None
        request = wanted.generation.request
        first_key = generation.stands_for or generation.request.key
        changed = replace(
            generation,
            request=request,
            stands_for=None if first_key == request.key else first_key,
            follows=wanted.generation.follows,
            may_fall_back=wanted.generation.may_fall_back,
            fallbacks=wanted.generation.fallbacks,
            first_request=None,
            price=self._price(wanted),
        )
        resent = lifecycle.send_again(changed, self._assignment(changed), wanted.generation.notes)
        self._reserve(resent)
        return lifecycle.noting(resent, given_up)

    def _asset_for(self, wanted: Wanted, decision: Decision, known: Known) -> Asset:
        """The earlier one on the new call's terms, unless that has or is getting a file of its own."""
        generation = known.generation
        stored = self.tables.assets.get(known.asset.id)
        earlier = stored if stored and not known.asset.corrects else known.asset
        keeps_its_steps = wanted.asset.steps == earlier.steps_asked_for and decision.action != "resend"
        planned = earlier if keeps_its_steps else _in_the_place_of(earlier, wanted.asset)
        terms = replace(
            earlier,
            sources=(Original(generation=generation.id),),
            steps=planned.steps,
            first_steps=planned.first_steps,
            encoding=wanted.asset.encoding,
            destination=decision.destination,
            listed_as=wanted.asset.listed_as,
            preview=wanted.asset.preview,
        )
        if earlier.builder and terms.path == earlier.path:
            return self.tables.save_asset(terms)
        waiting = lifecycle.hand_to(terms, self.runner if generation.phase == "done" else None)
        is_getting_a_file = earlier.is_open and decision.action == "wait" and terms.path != earlier.path
        if not earlier.id or is_getting_a_file or files.is_present(earlier.file):
            return self.tables.add_asset(replace(waiting, id="", created=self.now))
        return self.tables.save_asset(waiting)

    def _asset_at(self, path: Path, wanted: Wanted) -> Asset:
        """For a file that stays as it is. One that is in no record gets one, so that it has an id like the others."""
        if asset := next((image.asset for image in self.tables.images_at(path) if image.asset.id), None):
            return asset
        draft = Asset(
            is_export=True,
            subject=path.stem,
            output_dir=wanted.asset.output_dir,
            batch=self.batch_id,
            created=self.now,
            private=wanted.asset.private,
        )
        try:
            return self.tables.add_asset(lifecycle.write(draft, files.measured(path)))
        except Refusal:
            return self.tables.add_asset(lifecycle.fail_to_build(draft, msg("outputs.not_an_image", path=path)))

    def _stored(self, known: Known) -> Generation:
        """An earlier file of this call may have changed it since it was looked up."""
        return self.tables.generations.get(known.generation.id) or known.generation

    def _price(self, wanted: Wanted) -> Cost | None:
        request = wanted.generation.request
        return costs.by_price(self.plan.connections[request.provider].endpoint, request.model)

    def _reserve(self, generation: Generation) -> None:
        self.tables.charges.reserve(generation, self.now, self.plan.connections[generation.request.provider].endpoint)

    def _assignment(self, generation: Generation) -> Assignment:
        return policy.assignment(self.runner, generation, self.plan.connections.get(generation.request.provider))
