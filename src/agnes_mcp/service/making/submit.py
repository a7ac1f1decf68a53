"""Entering a plan in the database: as a new batch, or by joining the earlier call that it repeats.

It is one transaction, so two processes cannot both buy the same image, take the same file or pass the daily limit.
"""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from agnes_mcp import assets
from agnes_mcp.assets import inputs
from agnes_mcp.domain import Assignment, Batch, Endpoint, Job
from agnes_mcp.errors import Newer, Refusal
from agnes_mcp.files import disk
from agnes_mcp.messages import msg
from agnes_mcp.runner import liveness, recovery
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.sources import Input
from agnes_mcp.service.making.planning import Plan
from agnes_mcp.store import Tables, lifecycle

PARTLY_FAILED_SECONDS = 86_400
_JOINED = msg("call.joined")


def submit(service: Service, plan: Plan, call: str) -> list[Job]:
    """The plan's jobs. `call` is the name under which the caller shows that it is waiting for them."""
    service.recover()
    _check_output_folder(plan)
    with (
        inputs.keeping(plan.copies, service.home.references) as keep_copies,
        service.runner.engaged(list(plan.connections.values())) as runner,
        service.database.writing() as tables,
    ):
        if not liveness.is_there(service.home, call):  # it was cancelled, and nobody will read the answer
            return []
        jobs = _Entry(service, tables, plan, call, runner, time.time()).enter()
        keep_copies()
    service.changes.publish(*(job.id for job in jobs))
    if jobs[0].private:
        service.erase_private_jobs_later()
    return jobs


def rehearse(service: Service, plan: Plan) -> None:
    """Refuses a plan of new images as `submit` would, and stores nothing."""
    _check_output_folder(plan)
    for delivery in (job.delivery for job in plan.jobs):
        if delivery.destination:
            assets.check_free(delivery.destination, delivery.recipe.format)
    with service.database.reading() as tables:
        _check_daily_limits(tables, plan, plan.jobs)


def _check_output_folder(plan: Plan) -> None:
    output_dir = (*plan.jobs, *plan.retries)[0].delivery.output_dir
    disk.check_writable(output_dir, msg("outputs.folder", folder=output_dir))


@dataclass(frozen=True)
class _Entry:
    service: Service
    tables: Tables
    plan: Plan
    call: str
    runner: str
    now: float

    def enter(self) -> list[Job]:
        """A refusal rolls all of it back."""
        earlier = self._repeated() if self.plan.jobs and self.service.caller.is_model else []
        if self.plan.is_a_set and not earlier:
            return replace(self, plan=self._without_what_is_bought()).enter()
        stored = [job for job in map(self.tables.jobs.get, (job.id for job in self.plan.retries)) if job]
        for batch in dict.fromkeys(job.batch for job in (*earlier, *stored)):
            self._wait_for(batch)

        pairs = [(self._rejoined(old, new), old) for old, new in zip(earlier, self.plan.jobs, strict=False)]
        wanted = {job.id: job for job in self.plan.retries}
        pairs += [(self._retried(old, wanted[old.id]), old) for old in stored]
        jobs = [job if job == old else self.tables.jobs.save(replace(job, updated=self.now)) for job, old in pairs]
        bought = [job for job, old in pairs if job.phase == "queued" and job.round != old.round]
        if self.plan.jobs and not earlier:
            jobs += (added := self._added())
            bought += added
        for job in jobs:
            if job.open and (destination := job.delivery.destination):
                assets.check_free(destination, job.delivery.recipe.format)
            if job.delivery.claim and (job.open or job.phase == "done"):
                self.tables.jobs.claim(job.delivery.claim, job)
        self._spend(bought)
        return jobs

    def _assignment(self, job: Job) -> Assignment:
        return recovery.assignment(self.runner, job, self.plan.connections.get(job.request.provider))

    def _added(self) -> list[Job]:
        signature = self.plan.signature if self.service.caller.is_model else None  # a person's call is never joined
        origins = tuple(given.origin for given in self.plan.inputs)
        batch = Batch(created=self.now, signature=signature, origins=origins, waiters=(self.call,))
        drafts = [
            replace(job, created=self.now, updated=self.now, assignment=self._assignment(job)) for job in self.plan.jobs
        ]
        return self.tables.add(batch, drafts)

    def _wait_for(self, batch_id: str) -> None:
        batch = self.tables.batches.get(batch_id)
        waiters = (*liveness.waiting_for(self.service.home, batch), self.call)
        # An earlier answer still vouches for the images that it left unfinished, but not for any after those.
        answered = batch.answered and any(job.open for job in self.tables.jobs.in_batch(batch_id))
        self.tables.batches.save(replace(batch, waiters=waiters, answered=answered, billed_failures=0))

    # Joining

    def _repeated(self) -> list[Job]:
        """The jobs of the latest batch that this call is a repeat of, if there is one."""
        for batch_id in self.tables.batches.unsettled(self.plan.signature):
            try:
                batch, jobs = self.tables.batches.get(batch_id), self.tables.jobs.in_batch(batch_id)
            except Newer:  # only the release that made it can carry it on
                continue
            if any(job.read_only for job in jobs):
                continue
            if len(jobs) != len(self.plan.jobs) or not self._has_the_same_references(batch, jobs):
                continue
            # The same call twice at once asks for two pictures, unless they could only go into the same file.
            if liveness.waiting_for(self.service.home, batch) and not self.plan.names_a_file:
                continue
            if not all(job.handed_over for job in jobs) or self._has_partly_failed(jobs):
                return jobs
        return []

    def _without_what_is_bought(self) -> Plan:
        """A set may have grown, or been stopped or started twice. So each of its files is looked for by itself."""
        fresh, taken_up = [], []
        for job in self.plan.jobs:
            old = job.delivery.claim and self.tables.jobs.claimant(job.delivery.claim)
            if old and _will_do(old, job):
                taken_up.append(lifecycle.noting(replace(old, delivery=job.delivery), msg("call.made_before")))
            else:
                fresh.append(job)
        return replace(self.plan, jobs=tuple(fresh), retries=tuple(taken_up), is_a_set=False)

    def _has_partly_failed(self, jobs: Sequence[Job]) -> bool:
        recent = self.now - max(job.updated for job in jobs) < PARTLY_FAILED_SECONDS
        bought = any(job.phase == "done" or (job.resumable and not job.resumed) for job in jobs)
        return recent and bought and any(job.phase != "done" for job in jobs)

    def _has_the_same_references(self, batch: Batch, jobs: Sequence[Job]) -> bool:
        """When an edit of `last`, or of the file that it replaces, is repeated, its reference has become its result."""

        def is_its_result(given: Input) -> bool:
            if given.origin == "last":
                return given.job is not None and given.job.batch == batch.id
            made = (job.main_output for job in jobs)
            return any(output and str(output.path) == given.origin and assets.is_intact(output) for output in made)

        references = (reference for job in jobs for reference in job.given)
        return all(
            given.reference.name == sent.name or (given.origin == origin != "" and is_its_result(given))
            for given, sent, origin in zip(self.plan.inputs, references, batch.origins, strict=False)
        )

    def _rejoined(self, old: Job, new: Job) -> Job:
        """Only what is missing and unbilled is sent again. All goes on under the new call's terms."""
        delivery = replace(new.delivery, recipe=old.delivery.recipe)
        job = replace(old, delivery=delivery, unwanted=False, handed_over=False)
        if old.request.provider not in self.plan.connections:  # it was since redone elsewhere
            return lifecycle.noting(job, _JOINED)
        mine = self._assignment(job)
        if job.phase == "queued":
            job = replace(job, assignment=mine)
        elif job.resumable:
            job = lifecycle.resume(job, mine)
        elif job.unbilled:
            return lifecycle.send_again(job, mine, new.notes)
        elif job.phase == "done" and _lacks_its_file(job):
            if not (job.original and assets.is_present(job.original)):
                return lifecycle.send_again(job, mine, new.notes)
            job = lifecycle.write_again(job, mine, new.notes)
        return lifecycle.noting(job, _JOINED)

    def _retried(self, old: Job, wanted: Job) -> Job:
        if old.open:  # still on its way, or another call has taken it up already
            return replace(old, unwanted=False)
        if old.phase == "done":
            if not (old.original and _lacks_its_file(old)):
                return replace(old, notes=wanted.notes)
            job = replace(old, delivery=wanted.delivery, unwanted=False)
            return lifecycle.write_again(job, self._assignment(job), ())
        delivery, destination = wanted.delivery, wanted.delivery.destination
        if destination and old.delivery.claim and self.tables.jobs.holds_its_claim(old) and old.delivery.destination:
            # The first call's leave to replace the file holds until a later call names that file.
            overwrite = destination.overwrite or old.delivery.destination.overwrite
            delivery = replace(delivery, destination=replace(destination, overwrite=overwrite))
        job = replace(old, request=wanted.request, delivery=delivery, unwanted=False)
        # A link that has failed twice has probably expired.
        if old.resumable and wanted.request == old.request and not old.resumed:
            return lifecycle.resume(job, self._assignment(job))
        given_up = msg("call.bought_anew", link=lifecycle.link_of(old)) if old.resumable else None
        return lifecycle.noting(lifecycle.send_again(job, self._assignment(job), wanted.notes), given_up)

    def _spend(self, jobs: Sequence[Job]) -> None:
        _check_daily_limits(self.tables, self.plan, jobs)
        for job in jobs:
            self.tables.usage.spend(job, self.now)


def left_today(tables: Tables, endpoint: Endpoint) -> int | None:
    """None where there is no limit."""
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()  # noqa: DTZ005 (a local day)
    return max(0, endpoint.daily_limit - tables.usage.spent(endpoint.name, midnight)) if endpoint.daily_limit else None


def _check_daily_limits(tables: Tables, plan: Plan, jobs: Sequence[Job]) -> None:
    for name, wanted in Counter(job.request.provider for job in jobs).items():
        endpoint = plan.connections[name].endpoint
        limit, left = endpoint.daily_limit, left_today(tables, endpoint)
        if left is not None and wanted > left:
            advice = msg("advice.raise_limit", name=name)
            if wanted > limit:  # midnight would not help
                advice = msg("advice.beyond_limit", name=name)
            raise Refusal("call.daily_limit", name=name, left=left, limit=limit, wanted=wanted, advice=advice)


def _will_do(old: Job, new: Job) -> bool:
    """It is the same picture: on its way, paid for but never written, or in its file and not to be replaced."""
    if old.read_only or (old.request, old.delivery.recipe) != (new.request, new.delivery.recipe):
        return False
    if output := old.main_output:
        replacing = new.delivery.destination and new.delivery.destination.overwrite
        return not replacing and output.path == new.delivery.claim and assets.is_intact(output)
    return old.open or old.resumable or bool(old.unwanted and old.original and assets.is_present(old.original))


def _lacks_its_file(job: Job) -> bool:
    output, destination = job.main_output, job.delivery.destination
    if not output:
        return bool(destination) or not (job.original and assets.is_present(job.original))
    if destination and job.delivery.claim:
        return output.path.parent != destination.folder or not assets.is_intact(output)
    return not assets.is_present(output)  # one of many in a folder, which the user may well have retouched
