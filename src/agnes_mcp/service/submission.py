"""Turning a plan into rows, and rows into orders for the runner."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from agnes_mcp import references
from agnes_mcp.config import keys
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Endpoint, Job, Order
from agnes_mcp.errors import Refusal
from agnes_mcp.files import atomic
from agnes_mcp.service import upkeep
from agnes_mcp.service.context import Service
from agnes_mcp.service.planning import Plan, essence
from agnes_mcp.store.database import Tables

JOIN_SECONDS = 15 * 60
JOINED = "This repeats a call whose images were never handed over, so they were not bought again."


def submit(service: Service, plan: Plan, connection: Connection) -> list[Job]:
    """The plan's jobs, new or joined. Their batch counts as awaited, until the caller says otherwise."""
    upkeep.tidy(service)
    fingerprint = plan.fingerprint if service.caller.is_model else None
    with service.submitting:
        with service.database.reading() as tables:
            earlier = _earlier_batch(service, tables, plan) if fingerprint else None
            if not earlier:
                _check_limit(tables, connection.endpoint, len(plan.jobs))
        if not earlier:  # a repeat's own first images may be what now occupies `out`
            _check_destinations(plan)
        for upload in plan.uploads:
            references.keep(upload, service.home.references)

        with service.runner.engaged(connection.key) as runner:
            with service.database.writing() as tables:
                if earlier:
                    jobs, due = _join(tables, earlier, runner.id, connection.endpoint)
                else:
                    jobs = due = _add(tables, plan, fingerprint, runner.id, connection.endpoint)
            runner.send(Order(tuple(job.id for job in due), connection))
        service.awaited[jobs[0].batch] += 1
    service.changes.publish(*(job.id for job in due))
    if jobs[0].private:
        upkeep.erase_later(service)
    return jobs


def _earlier_batch(service: Service, tables: Tables, plan: Plan) -> str | None:
    # When an edit of `last`, or of the file that it replaces, is repeated, its reference has become its own result.
    fed_back = [
        job for job in plan.makers if job.fingerprint and essence(tables.jobs.in_batch(job.batch)) == essence(plan.jobs)
    ]
    for job in (*tables.jobs.joinable(plan.fingerprint), *fed_back):
        if not service.awaited[job.batch] and (job.open or time.time() - job.updated < JOIN_SECONDS):
            return job.batch
    return None


def _check_destinations(plan: Plan) -> None:
    delivery = plan.jobs[0].delivery
    atomic.check_writable(delivery.output_dir, f"The output folder {delivery.output_dir} (output_dir)")
    if plan.out:
        plan.out.check(
            [job.delivery.destination for job in plan.jobs if job.delivery.destination], delivery.shape.format
        )


def _add(tables: Tables, plan: Plan, fingerprint: str | None, runner: str, endpoint: Endpoint) -> list[Job]:
    now = time.time()
    jobs = tables.jobs.add(
        [replace(job, created=now, updated=now, fingerprint=fingerprint, runner=runner) for job in plan.jobs]
    )
    _spend(tables, endpoint, jobs)
    return jobs


def _join(tables: Tables, batch: str, runner: str, endpoint: Endpoint) -> tuple[list[Job], list[Job]]:
    """All of the batch, and those of it that need the runner again: whatever can be redone without paying twice."""
    jobs, due = [], []
    for job in tables.jobs.in_batch(batch):
        if job.resumable or job.unbilled:
            job = job.queued(runner)
            due.append(job)
        elif job.open:
            job = replace(job, demand="firm")  # two calls want it now, so neither one's end may drop it
        jobs.append(tables.jobs.save(replace(job.noting(JOINED), updated=time.time())))
    _spend(tables, endpoint, [job for job in due if job.unsent])
    return jobs, due


def _spend(tables: Tables, endpoint: Endpoint, jobs: Sequence[Job]) -> None:
    _check_limit(tables, endpoint, len(jobs))
    for job in jobs:
        tables.usage.spend(job.id, endpoint.name, time.time())


def _check_limit(tables: Tables, endpoint: Endpoint, wanted: int) -> None:
    if not (endpoint.daily_limit and wanted):
        return
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()  # noqa: DTZ005 (a local day)
    left = max(0, endpoint.daily_limit - tables.usage.spent(endpoint.name, midnight))
    if wanted > left:
        raise Refusal(
            f"{endpoint.name} has {left} of its daily limit of {endpoint.daily_limit} images left, and this needs "
            f"{wanted}. Nothing was sent. It renews at midnight, or the user can raise it: "
            f"agnes-mcp config set providers.{endpoint.name}.daily_limit NUMBER"
        )


def resume_downloads(service: Service, settings: Settings, jobs: Sequence[Job]) -> None:
    """Fetch again the images that were made but not saved."""
    for job in jobs:
        if not job.resumable:
            continue
        try:
            connection = keys.connect(settings.provider(job.request.provider), settings)
        except Refusal:  # the provider or its key is gone; the job's error still gives the link
            continue
        with service.runner.engaged(connection.key) as runner:
            with service.database.writing() as tables:
                if (stored := tables.jobs.get(job.id)) and stored.resumable:
                    tables.jobs.save(stored.queued(runner.id))
            runner.send(Order((job.id,), connection))
