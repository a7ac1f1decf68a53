"""Storing what has been decided about a call's files, and giving the work to the process that is to do it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agnes_mcp.assets import files
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asset, Assignment, Batch, Cell, Connection, Cost, Entry, Generation, Member, Original
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import costs
from agnes_mcp.runner import liveness, outputs, policy
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.projects import has_left_recorded_path
from agnes_mcp.service.making import leftovers, rebuilding
from agnes_mcp.service.making.decide import Decision, Known
from agnes_mcp.service.making.wanted import Plan, Purchase, Wanted
from agnes_mcp.store import Tables, lifecycle


@dataclass
class Storing:
    """The writer of one call's decisions, used within the transaction in which they were made."""

    service: Service
    settings: Settings
    tables: Tables
    worker: str  # the runner, or for an export its builder
    connections: Mapping[str, Connection]
    now: float
    _bought: dict[Hashable, Generation] = field(default_factory=dict)  # by `Wanted.picture`
    _retried: set[str] = field(default_factory=set)  # the ended generations that this call resends or resumes

    def __post_init__(self) -> None:
        self._batch_id = self.tables.new_batch_id()

    def store(self, plan: Plan, decided: Sequence[Decision], call: str) -> Batch:
        """Store the decisions and return their batch. `call` is the name under which the caller waits for it."""
        earlier = [decision.known.generation for decision in decided if decision.known]
        for batch_id in {generation.batch for generation in earlier if generation}:
            self._register_waiter(batch_id, call)
        first, *others = self._mark_shared_entries(self._carry_out_all(list(self._assign_positions(decided))))
        self._drop_other_files({entry.asset for entry in (first, *others)})
        left_over = leftovers.clear_away(self.service, self.settings, self.tables, plan, decided)
        entries = (replace(first, notes=(*plan.notes(), *left_over, *first.notes)), *others)

        # A call that is merely run again has the batch that it had.
        same = self.tables.batches.with_exact_assets([entry.asset for entry in entries])
        batch = same or Batch(id=self._batch_id, created=self.now)
        waiters = (*(name for name in liveness.waiting_for(self.service.home, batch) if name != call), call)
        self.tables.batches.add(batch := replace(batch, entries=entries, waiters=waiters))
        return batch

    def _assign_positions(self, decisions: Sequence[Decision]) -> Iterator[Decision]:
        """Record each picture's position in its sheet or series, unless it is in a set, whose file names give that."""
        earlier = [each.known.asset.member.set for each in decisions if each.known and each.known.asset.member]
        name, indexes = earlier[0] if earlier else self._batch_id, dict[Hashable, int]()
        for decision in decisions:
            wanted = decision.wanted
            if wanted.may_follow and wanted.asking != "set":
                index = indexes.setdefault((wanted.picture, wanted.asset.last_step(Cell)), len(indexes))
                wanted = replace(wanted, asset=replace(wanted.asset, member=Member(name, index)))
            yield decision.about(wanted)

    def _carry_out_all(self, decisions: Sequence[Decision]) -> list[Entry]:
        """Store each decision, starting with a series' leader so that the other pictures can refer to its id."""
        leader = _leader_in(decisions)
        first, entries = self._carry_out(leader) if leader else None, []
        for decision in decisions:
            wanted = decision.wanted
            if first and wanted.may_follow and wanted.purchase and wanted.purchase.can_follow:
                following = replace(wanted.purchase.generation, follows=first.asset)
                wanted = replace(wanted, purchase=replace(wanted.purchase, generation=following))
            entries.append(first if first and decision is leader else self._carry_out(decision.about(wanted)))
        return entries

    def _mark_shared_entries(self, entries: list[Entry]) -> list[Entry]:
        seen, marked = set[str](), []
        for entry in entries:
            asset = self.tables.assets.get(entry.asset)
            generation = asset.generation if asset and not asset.is_export else None
            marked.append(replace(entry, shared=generation in seen))
            seen |= {generation} if generation else set()
        return marked

    def _register_waiter(self, batch_id: str, call: str) -> None:
        batch = self.tables.batches.get(batch_id)
        waiters = (*liveness.waiting_for(self.service.home, batch), call)
        # An earlier answer still vouches for the images that it left unfinished, but not for any after those.
        answered = batch.answered and any(each.is_open for each in self.tables.generations.bought_by(batch_id))
        self.tables.batches.save(replace(batch, waiters=waiters, answered=answered, billed_failures=0))

    def _carry_out(self, decision: Decision) -> Entry:
        wanted, known = decision.wanted, decision.known
        if wanted.asking == "set" and decision.action in ("buy", "join"):
            decision = decision.about(replace(wanted, asset=replace(wanted.asset, chosen=self.now)))
        if decision.action == "buy":
            return self._buy(decision)
        if decision.action == "join":
            return self._join(decision)
        if decision.changes_nothing:
            return self._keep(decision)
        if not known:  # an export
            return Entry(self._add(replace(wanted.asset, builder=self.worker), decision).id)
        return self._reuse_known(decision, known)

    def _add(self, draft: Asset, decision: Decision) -> Asset:
        draft = replace(draft, id="", destination=decision.destination, batch=self._batch_id, created=self.now)
        asset = self.tables.add_asset(draft)
        self.tables.claim(asset)
        return asset

    def _buy(self, decision: Decision) -> Entry:
        wanted, purchase = decision.wanted, _purchase_of(decision)
        generation = replace(
            purchase.generation,
            batch=self._batch_id,
            created=self.now,
            updated=self.now,
            assignment=self._assignment(purchase.generation),
            received=not self.service.caller.is_model,
            price=self._price(purchase.generation),
        )
        asset = replace(wanted.asset, destination=decision.destination, batch=self._batch_id, created=self.now)
        # A sheet's id means the whole sheet.
        whole = Asset(output_dir=asset.output_dir, batch=asset.batch, created=asset.created, private=asset.private)
        image = self.tables.add_generation(generation, whole if asset.is_a_cell else asset)
        assert image.generation
        self._reserve(image.generation)
        self._bought[wanted.picture] = image.generation
        if asset.is_a_cell:
            return self._join(decision)
        self.tables.claim(image.asset)
        return Entry(image.asset.id)

    def _join(self, decision: Decision) -> Entry:
        wanted, known = decision.wanted, decision.known
        generation = self._bought[wanted.picture]
        if known and known.generation and known.generation.id == generation.id:
            return Entry(self._asset_for(decision, known).id)
        draft = replace(wanted.asset, generation=generation.id, sources=(Original(generation=generation.id),))
        return Entry(self._add(draft, decision).id)

    def _keep(self, decision: Decision) -> Entry:
        wanted, known = decision.wanted, decision.known
        if decision.action == "leave" or not known:
            path = decision.path
            note = msg("call.in_the_way", path=path) if known else msg("call.left", path=path)
            return Entry(self._record_blocking_file(path, wanted).id, kept=True, stays="in_the_way", notes=(note,))
        asset, generation = self._pin_kept_file(decision, known), known.generation
        if decision.action == "keep_retouched":
            note = msg("call.kept_retouched", path=asset.place)
            return Entry(
                asset.id,
                reused=True,
                kept=True,
                stays="retouched" if known.has_its_steps else "outdated",
                notes=(note,),
            )
        if decision.action == "keep_outdated":
            note = msg("call.kept_outdated", path=asset.place)
            return Entry(asset.id, reused=True, kept=True, stays="outdated", notes=(note,))
        if generation and wanted.asking == "repeat":  # if this answer is lost too, the next repeat has to find it
            self.tables.save_generation(replace(self._reload(generation), received=False))
        if decision.destination and decision.destination.overwrite:
            self.tables.claim(replace(asset, destination=decision.destination))
        return Entry(asset.id, reused=True, kept=not generation or generation.received)

    def _pin_kept_file(self, decision: Decision, known: Known) -> Asset:
        """Return the record of the file that stays. It is stored now if the file has come from elsewhere."""
        wanted, stored = decision.wanted, self.tables.assets.get(known.asset.id)
        if wanted.asking not in ("set", "export"):
            return stored or known.asset
        path, asset = decision.path, rebuilding.with_wanted_ask(stored or known.asset, wanted, known)
        asset = replace(asset, chosen=max(asset.chosen, known.chosen))
        if wanted.asking == "export" and asset.id:  # its sources may have other names, or its folder other pictures
            asset = replace(asset, given=wanted.asset.given, folder=wanted.asset.folder, pack=wanted.asset.pack)
        if asset.id and asset.file and asset.file.path == path and asset.pinned:
            return asset if asset == stored else self.tables.save_asset(asset)
        self.tables.move_file(path, None)
        here = asset.at(path, wanted.asset.project)
        is_another_files = stored is not None and stored.place != known.asset.place  # this call has moved it
        if is_another_files or not has_left_recorded_path(asset, wanted.asset.project, self.service.contents):
            here = replace(here, id="", batch=asset.batch or self._batch_id, created=self.now)
        return self.tables.pin(here, self.now)

    def _record_blocking_file(self, path: Path, wanted: Wanted) -> Asset:
        """Return the asset of a file that is in the way. An unknown file gets a new asset, so that it has an id."""
        if asset := next((image.asset for image in self.tables.images_at(path) if image.asset.id), None):
            return asset
        beside = replace(wanted.asset, batch=self._batch_id, created=self.now)
        try:
            return self.tables.add_asset(outputs.found_file(path, beside))
        except Refusal:
            bare = Asset(is_export=True, subject=path.stem, output_dir=beside.output_dir, created=self.now)
            bare = replace(bare, batch=beside.batch, private=beside.private)
            return self.tables.add_asset(lifecycle.fail_to_build(bare, msg("outputs.not_an_image", path=path)))

    def _reuse_known(self, decision: Decision, known: Known) -> Entry:
        if not known.asset.id:  # a file of a lock, which stays known if it is replaced by a smaller one
            self.tables.pin(replace(known.asset, batch=self._batch_id, created=self.now), self.now)
        asset = self._asset_for(decision, known)
        is_reused = not decision.costs and decision.wanted.asking != "redo"
        if not known.generation or asset.is_export:
            return Entry(asset.id, reused=is_reused)
        generation = self._update_main_asset(asset, self._reload(known.generation))
        self._bought[decision.wanted.picture] = generation
        if decision.action == "hold":
            self.tables.save_generation(generation)
            return Entry(asset.id, reused=True, held=True)
        generation = replace(
            generation, unwanted=False, received=generation.received and not self.service.caller.is_model
        )
        generation, notes = self._continue_generation(generation, decision)
        self.tables.save_generation(replace(generation, updated=self.now))
        return Entry(asset.id, reused=is_reused, notes=notes)

    def _update_main_asset(self, asset: Asset, generation: Generation) -> Generation:
        """Make this asset the generation's main asset if the present one has no file and none is on its way."""
        main = self.tables.assets.get(generation.main_asset)
        has_nothing = not main or (main.destination is not None and not files.is_present(main.file))
        is_coming = main is not None and main.is_open and (generation.is_open or generation.id in self._retried)
        is_its_turn = has_nothing and not is_coming and not asset.is_a_cell
        return replace(generation, main_asset=asset.id) if is_its_turn else generation

    def _continue_generation(
        self, generation: Generation, decision: Decision
    ) -> tuple[Generation, tuple[Message, ...]]:
        name, is_a_redo = generation.request.provider, decision.wanted.asking == "redo"
        if decision.action in ("resend", "fetch") and not generation.is_open:
            self._retried.add(generation.id)
        if decision.action == "resend":
            return self._resend(generation, _purchase_of(decision).generation), ()
        if decision.action == "fetch" and generation.is_resumable:  # another of its sizes may have resumed it
            spelled_anew = replace(generation.request, provider=self.connections[name].endpoint.name)
            resumed = lifecycle.resume(replace(generation, request=spelled_anew), self._assignment(generation))
            return replace(resumed, resumed_by_a_redo=is_a_redo), ()
        if generation.phase == "queued" and name in self.connections:
            return replace(generation, assignment=self._assignment(generation)), ()
        is_changed = is_a_redo and _purchase_of(decision).generation.request != generation.request
        return generation, (msg("call.already_sent", name=name),) if generation.is_open and is_changed else ()

    def _resend(self, generation: Generation, draft: Generation) -> Generation:
        if generation.phase == "queued":  # it is moved before it has cost anything
            self.tables.charges.release(generation)
        given_up = msg("call.bought_anew", link=lifecycle.link_of(generation)) if generation.is_resumable else None
        changed = replace(
            generation,
            request=draft.request,
            project=draft.project,
            follows=draft.follows,
            may_fall_back=draft.may_fall_back,
            subject=draft.subject,
            fallbacks=draft.fallbacks,
            passed_over=draft.passed_over,
            first_request=None,
            price=self._price(draft),
        )
        resent = lifecycle.send_again(changed, self._assignment(changed), draft.notes)
        self._reserve(resent)
        return lifecycle.noting(resent, given_up)

    def _asset_for(self, decision: Decision, known: Known) -> Asset:
        """Return a new asset of the known picture, or the earlier asset if it was for this place and has no file."""
        terms = rebuilding.asset_for(self.service.home, decision, known)
        builder = self.worker if known.phase == "done" else None
        earlier = self.tables.assets.get(known.asset.id)
        is_the_same_output = earlier and (not earlier.file or (known.has_its_steps and earlier.file.path == terms.path))
        if not (earlier and known.is_for_this_place and is_the_same_output) or files.is_present(earlier.file):
            return self._add(replace(terms, builder=builder), decision)
        asset = self.tables.save_asset(lifecycle.ask_again(earlier, terms, builder))
        self.tables.claim(asset)
        return asset

    def _drop_other_files(self, own: set[str]) -> None:
        """Withdraw earlier calls' unwritten files of a retried picture, so it goes only into this call's files."""
        for asset in (each for generation in self._retried for each in self.tables.assets.of_generation(generation)):
            if asset.is_open and asset.destination and asset.id not in own and not asset.is_a_cell:
                self.tables.save_asset(lifecycle.withdraw(asset))

    def _reload(self, generation: Generation) -> Generation:
        """Read the generation again, since an earlier file of this call may have changed it."""
        return self.tables.generations.get(generation.id) or generation

    def _price(self, draft: Generation) -> Cost | None:
        return costs.by_price(self.connections[draft.request.provider].endpoint, draft.request.model)

    def _reserve(self, generation: Generation) -> None:
        self.tables.charges.reserve(generation, self.now, self.connections[generation.request.provider].endpoint)

    def _assignment(self, generation: Generation) -> Assignment:
        return policy.assignment(self.worker, generation, self.connections.get(generation.request.provider))


def _purchase_of(decision: Decision) -> Purchase:
    assert decision.wanted.purchase  # nothing is stored until all that it buys is prepared
    return decision.wanted.purchase


def _leader_in(decisions: Sequence[Decision]) -> Decision | None:
    """Return the decision on a series' first picture that exists or is under way, or else on the first to be bought."""
    members = [each for each in decisions if each.wanted.may_follow]
    there = [each for each in members if not each.costs and each.action not in ("hold", "join")]
    return next(iter(there or [each for each in members if each.costs]), None)
