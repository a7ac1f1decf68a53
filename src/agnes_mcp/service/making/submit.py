"""Taking a plan to the runner: facts, decision and storing, in one transaction.

So two processes cannot both buy the same image, take the same file or pass the daily limit. No transaction may wait for
a photo to be prepared or a runner to start. Where the decision turns out to need either, it is left unstored, and is
taken again once they are ready.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from agnes_mcp.assets import inputs
from agnes_mcp.config import keys
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import msg
from agnes_mcp.runner import liveness
from agnes_mcp.service.context import DECODING_AT_ONCE, Service
from agnes_mcp.service.making import checks
from agnes_mcp.service.making.decide import Decision, decide
from agnes_mcp.service.making.facts import Memory
from agnes_mcp.service.making.sharing import with_shared_purchases
from agnes_mcp.service.making.storing import Storing
from agnes_mcp.service.making.wanted import Plan, Wanted


def decide_all(memory: Memory) -> list[Decision]:
    return [decide(wanted, facts, memory.now) for wanted, facts in zip(memory.call, memory.facts(), strict=True)]


class Submission:
    """A plan that is being submitted, with the purchases and connections prepared for it so far."""

    def __init__(self, service: Service, settings: Settings, plan: Plan) -> None:
        self._service, self._settings, self.plan = service, settings, plan
        self.wanted = list(plan.wanted)
        self._connections: dict[str, Connection | None] = {}
        disk.check_writable(settings.output_dir, msg("outputs.folder", folder=settings.output_dir))
        self._needs_a_runner = any(wanted.asking != "set" or wanted.purchase for wanted in plan.wanted)
        if self._needs_a_runner:
            self.prepare(lambda wanted: wanted.asking != "set")  # a single call nearly always buys
        for path in (wanted.asset.path for wanted in self.wanted if wanted.asset.path):
            service.contents(path)  # now, so that no transaction waits for the disk

    def submit(self, call: str) -> str | None:
        """Store the plan and return its batch's id, or None if the call that waits under the name `call` has gone."""
        service = self._service
        service.recover()
        while True:
            copies = [copy for wanted in self.wanted if wanted.purchase for copy in wanted.purchase.copies]
            connections = {name: each for name, each in self._connections.items() if each}
            engaged = service.runner.live_runner([*connections.values()]) if self._needs_a_runner else nullcontext(None)
            with (
                inputs.staged_copies(copies, service.home.references) as keep_copies,
                inputs.staged_copies(self.plan.copies, service.home.references) as keep_those_of_layers,
                engaged as runner,
                service.database.writing() as tables,  # a refusal rolls all of it back
            ):
                if not liveness.is_alive(service.home, call):
                    return None
                now = time.time()
                memory = Memory(service, tables, self.wanted, now)
                decided = decide_all(memory)
                if self._is_ready_for(decided) and (runner or all(each.changes_nothing for each in decided)):
                    decided = with_shared_purchases(decided)
                    checks.check(tables, decided)
                    storing = Storing(service, self._settings, tables, runner or liveness.NOBODY, connections, now)
                    batch = storing.store(self.plan, decided, call)
                    memory.project.remember_its_origins()
                    keep_those_of_layers()
                    if any(decision.costs for decision in decided):
                        keep_copies()
                    break
            self._get_ready_for(decided)
            self._needs_a_runner = self._needs_a_runner or not all(map(_may_change_nothing, decided))
        if runner:
            service.changes.publish(*(entry.asset for entry in batch.entries))
        if self.wanted[0].asset.private:
            service.erase_private_images_later()
        return batch.id

    def decide_without_storing(self) -> list[Decision]:
        """Return what `submit` would do now, and store nothing."""
        while True:
            with self._service.database.reading() as tables:
                decided = decide_all(Memory(self._service, tables, self.wanted, time.time()))
            if self._is_ready_for(decided):
                return with_shared_purchases(decided)
            self._get_ready_for(decided)

    def prepare(self, is_needed: Callable[[Wanted], bool]) -> None:
        """Prepare the purchase of each file that `is_needed` selects. A file whose photo is damaged is left out."""

        def prepared(wanted: Wanted) -> Wanted | None:
            return wanted.prepare(wanted) if wanted.prepare and not wanted.purchase and is_needed(wanted) else wanted

        # The first prepares the references that all share. Phone photos take a second each, so the rest go in pairs.
        first = next((index for index, wanted in enumerate(self.wanted) if is_needed(wanted)), 0) + 1
        found = list(map(prepared, self.wanted[:first]))
        with ThreadPoolExecutor(DECODING_AT_ONCE) as pool:
            found += pool.map(prepared, self.wanted[first:])
        self.wanted = [wanted for wanted in found if wanted]
        if not self.wanted:
            raise Refusal(self.plan.notes()[0])
        for purchase in (wanted.purchase for wanted in self.wanted if wanted.purchase):
            self._connections |= purchase.connections

    def _is_ready_for(self, decided: Sequence[Decision]) -> bool:
        is_connected = all(name in self._connections for name in _providers_to_reach(decided))
        return is_connected and not _pictures_to_prepare(decided)

    def _get_ready_for(self, decided: Sequence[Decision]) -> None:
        pictures = _pictures_to_prepare(decided)
        self.prepare(lambda wanted: wanted.picture in pictures)
        for name, is_needed in _providers_to_reach(decided).items():
            if name not in self._connections and is_needed:
                self._connections[name] = keys.connect(self._settings.provider(name), self._settings)
            elif name not in self._connections:
                self._connections[name] = self._service.connection(self._settings, name)


def _may_change_nothing(decision: Decision) -> bool:
    """Return whether the file stays, or may yet turn out to be the wanted one once its purchase is prepared."""
    return decision.changes_nothing or (decision.facts.may_answer_its_purchase and not decision.wanted.purchase)


def _pictures_to_prepare(decisions: Sequence[Decision]) -> set[object]:
    needy = [each for each in decisions if each.costs or (each.facts.may_answer_its_purchase and each.action != "keep")]
    return {each.wanted.picture for each in needy if not each.wanted.purchase}


def _providers_to_reach(decisions: Sequence[Decision]) -> dict[str, bool]:
    """Map the provider of each picture that is to be fetched or is still queued to whether its key is required."""
    taken_up = [(each.known.generation, each.action) for each in decisions if each.known and each.known.generation]
    queued = {generation.request.provider: False for generation, _ in taken_up if generation.phase == "queued"}
    return queued | {generation.request.provider: True for generation, action in taken_up if action == "fetch"}
