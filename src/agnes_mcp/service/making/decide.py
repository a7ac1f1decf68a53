"""The one rule: what to do about a wanted file, given the facts. It is pure. docs/asking-again.md has it for users."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from agnes_mcp.domain import Ask, Asset, Cell, Destination, Generation
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.making.wanted import Wanted

DAY = 86_400
SINGLE_HOLD_SECONDS = 600

BuildFrom = Literal["sources", "file"] | None  # the sources that made an output, or the output's own file
Action = Literal[
    "keep",  # the file is already as wanted
    "keep_retouched",  # a person has changed the file
    "keep_outdated",  # the file shows the picture by other steps, and may not be replaced
    "leave",  # the file is something else, and may not be replaced
    "wait",  # the picture is under way
    "build",  # build the file from a picture that exists, for free
    "fetch",  # download the picture that the provider has made, for free
    "hold",  # do not send the request again, since its failure may have been billed
    "resend",  # send again a request that brought no picture
    "buy",
    "join",  # share the purchase of another of the call's files
]


class Known(Frozen, kw_only=True):
    """An asset that answers the wanted file's ask."""

    asset: Asset
    ask: Ask  # the asset's ask that matches the wanted file's
    generation: Generation | None = None
    has_its_steps: bool = True  # it was asked for with the size and the look that are wanted
    chosen: float = 0  # when a set bought it, or it was put in another's place
    is_large_enough: bool = True
    is_for_this_place: bool = False
    is_its_pin: bool = False  # it is what that place should hold
    is_in_the_file: bool = False  # the file at the wanted place has its content
    is_retouched: bool = False  # a person has changed the file at its place
    build_from: BuildFrom = None
    is_awaited: bool = False  # another call is waiting for it now
    batch_is_unsettled: bool = False  # one of its call's images was never received, or some failed within a day

    @property
    def picture(self) -> Hashable:
        """Return a value that is equal for assets of one picture. A lock's assets have a subject but no id."""
        if self.generation:
            return self.generation.id, self.asset.last_step(Cell)
        return self.asset.original_digest or (self.asset.file if self.asset.id else self.asset.subject)

    def shows_the_picture_of(self, other: "Known") -> bool:
        own, its = self.asset.file, other.asset.file
        return self.picture == other.picture or bool(own and its and own.digest and own.digest == its.digest)

    @property
    def phase(self) -> str:
        return self.generation.phase if self.generation else "done"

    @property
    def is_under_way(self) -> bool:
        is_being_built = self.phase == "done" and self.asset.is_open
        return is_being_built or (self.generation is not None and self.generation.is_open)


class Facts(Frozen, kw_only=True):
    destination: Destination | None  # with `overwrite` wherever the call or its list may replace the file
    is_taken: bool = False
    lacks_its_atlas_data: bool = False
    # The file is a placeholder, a named provider's or from before format 5, so only the request tells if it is the one.
    may_answer_its_purchase: bool = False
    known: Sequence[Known] = ()  # the one that was chosen last comes first

    @property
    def is_blocked(self) -> bool:
        """Return whether a new file could neither replace the file that has its name nor take another name."""
        return (
            self.is_taken and self.destination is not None and self.destination.exact and not self.destination.overwrite
        )

    def with_overwrite(self) -> Self:
        return replace(self, destination=self.destination and replace(self.destination, overwrite=True))


class Decision(Frozen):
    wanted: Wanted
    facts: Facts
    action: Action
    known: Known | None = None

    @property
    def destination(self) -> Destination | None:
        return self.facts.destination

    @property
    def path(self) -> Path:
        """Return the path of a file that has a name."""
        assert self.destination
        return self.destination.path(self.wanted.asset.encoding.format)

    @property
    def costs(self) -> bool:
        return self.action in ("buy", "resend")

    @property
    def changes_nothing(self) -> bool:
        return self.action in ("keep", "keep_retouched", "keep_outdated", "leave")

    def about(self, wanted: Wanted) -> Self:
        """Return the same decision for a further draft of its file."""
        return replace(self, wanted=wanted)


def decide(wanted: Wanted, facts: Facts, now: float) -> Decision:
    """Keep the file if it answers the ask; else reuse a picture that does; else buy. Replace only if allowed."""
    facts = replace(facts, known=[each for each in facts.known if _may_reuse(wanted, each, now)])
    decision = _by_file(wanted, facts) or _unless_blocked(_by_picture(wanted, facts, now))
    return Decision(wanted, decision.facts, "buy") if _needs_a_new_sheet(decision) else decision


def join_duplicate_purchases(decisions: Sequence[Decision]) -> list[Decision]:
    """Return the decisions with each picture paid for once: its first file pays, and its other files join."""
    joined, paid_for = [], set[Hashable]()
    for decision in decisions:
        if decision.costs and decision.wanted.picture in paid_for:
            decision = replace(decision, action="join")
        elif decision.costs:
            paid_for.add(decision.wanted.picture)
        joined.append(decision)
    return joined


def _needs_a_new_sheet(decision: Decision) -> bool:
    """Return whether a resend is for a cell, which must be bought anew: one file may not change a shared sheet."""
    wanted, known = decision.wanted, decision.known
    was_a_cell = known is not None and known.asset.is_a_cell and wanted.asking != "redo"
    return decision.action == "resend" and (was_a_cell or wanted.asset.request is not None)


def _unless_blocked(decision: Decision) -> Decision:
    """Return the decision, unless it would replace a file that may not be replaced."""
    wanted, facts = decision.wanted, decision.facts
    if not facts.is_blocked or decision.action == "hold":
        return decision
    if wanted.asking == "set" and (outdated := _first(facts.known, lambda each: each.is_in_the_file)):
        return Decision(wanted, facts, "keep_outdated", outdated)
    return Decision(wanted, facts, "leave", None if decision.costs else decision.known)


def _by_file(wanted: Wanted, facts: Facts) -> Decision | None:
    if coming := _first(facts.known, lambda each: each.is_for_this_place and each.asset.is_open and each.is_under_way):
        if not coming.is_large_enough:
            return None
        if coming.asset.destination and coming.asset.destination.overwrite:  # the first call's `overwrite` still holds
            facts = facts.with_overwrite()
        return Decision(wanted, facts, _action_while_under_way(wanted, coming), coming)
    if there := _first(facts.known, lambda each: each.is_in_the_file and each.has_its_steps and each.is_large_enough):
        is_an_export = wanted.asking == "export"
        if facts.destination and facts.lacks_its_atlas_data and (is_an_export or there.build_from == "sources"):
            return Decision(wanted, facts.with_overwrite(), "build", None if is_an_export else there)
        return Decision(wanted, facts, "keep", there)
    retouched = [each for each in facts.known if each.is_for_this_place and each.is_retouched]
    closest = max(retouched, key=lambda each: each.has_its_steps, default=None)
    return Decision(wanted, facts, "keep_retouched", closest) if closest else None


def _by_picture(wanted: Wanted, facts: Facts, now: float) -> Decision:
    usable = [each for each in facts.known if each.is_large_enough]
    # If the picture that was chosen last is lost, one that was rejected before does not come back in its place.
    chosen = _first(usable, lambda each: each.phase == "done")
    alike = [each for each in usable if chosen and each.shows_the_picture_of(chosen)]
    if source := _first(alike, lambda each: bool(each.build_from)):
        return Decision(wanted, facts, "build", source)
    if coming := _first(usable, lambda each: each.phase != "done" and each.is_under_way):
        return Decision(wanted, facts, _action_while_under_way(wanted, coming), coming)
    if failed := _first(facts.known, lambda each: each.phase in ("failed", "cancelled")):
        return Decision(wanted, facts, _action_after_failure(wanted, failed, now), failed)
    return Decision(wanted, facts, "build" if wanted.asking == "export" else "buy")


def _action_while_under_way(wanted: Wanted, coming: Known) -> Action:
    """Return "wait", or "resend" if a redo changes a request that is still queued, say to another provider."""
    is_movable = wanted.asking == "redo" and coming.phase == "queued"
    return "resend" if is_movable and not _has_same_request(wanted, coming) else "wait"


def _action_after_failure(wanted: Wanted, known: Known, now: float) -> Action:
    failed = known.generation
    assert failed  # only a purchase can fail
    if wanted.asking == "redo":  # a resend gives the link up for good, so a redo first tries it once more
        has_tried = wanted.purchase is not None and wanted.purchase.generation.resumed_by_a_redo
        return "fetch" if failed.is_resumable and _has_same_request(wanted, known) and not has_tried else "resend"
    if _can_be_fetched(failed):
        return "fetch"
    is_paid = (wanted.purchase and wanted.purchase.is_paid) or failed.first_request is not None  # a fallback may charge
    return "hold" if is_paid and failed.may_be_billed and now - failed.updated < DAY else "resend"


def _has_same_request(wanted: Wanted, known: Known) -> bool:
    assert wanted.purchase  # a redo has one from the start
    draft = wanted.purchase.generation
    keys = [draft.request.key, *(fallback.request.key for fallback in draft.fallbacks)]
    return known.generation is not None and known.generation.request.key in keys


def _can_be_fetched(generation: Generation) -> bool:
    """Return whether to retry the download. A link that has failed twice has probably expired."""
    return generation.is_resumable and not generation.resumed


def _may_reuse(wanted: Wanted, known: Known, now: float) -> bool:
    """Return whether the call may reuse this picture. A single call reuses only a result that nobody received."""
    generation, asset = known.generation, known.asset
    if wanted.asking not in ("once", "repeat"):
        return True
    if not generation:
        return False
    names_a_file = wanted.asset.destination is not None and wanted.asset.destination.suffix is not None
    was_not_written = asset.state == "failed" and not asset.unfit and now - generation.updated < DAY
    if was_not_written or (known.phase == "done" and asset.is_open and names_a_file):
        return True
    if wanted.asking == "once" or not known.has_its_steps or wanted.asset.encoding.format != asset.encoding.format:
        return False
    if not generation.received or known.batch_is_unsettled:
        # The same call twice at once asks for two pictures, unless they could only go into the same file.
        return names_a_file or not known.is_awaited
    is_a_fresh_loss = generation.may_be_billed and now - generation.updated < SINGLE_HOLD_SECONDS
    return is_a_fresh_loss or _can_be_fetched(generation)


def _first(known: Sequence[Known], fits: Callable[[Known], bool]) -> Known | None:
    return next(filter(fits, known), None)
