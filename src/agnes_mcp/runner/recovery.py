"""What a server puts right at every call: the jobs of dead runners, and jobs whose key or settings have changed."""

import functools
import time
from collections.abc import Callable
from dataclasses import replace

from agnes_mcp.assets import salvage
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Assignment, Connection, Failure, Job
from agnes_mcp.files import disk
from agnes_mcp.messages import msg, sentences
from agnes_mcp.providers import pace
from agnes_mcp.runner import liveness
from agnes_mcp.runner.client import RunnerClient
from agnes_mcp.runner.policy import resume_advice
from agnes_mcp.store import Database, Tables, lifecycle

MAX_ADOPTIONS = 3  # a job that has outlived this many runners may be what kills them
UNSENT_SECONDS = 86_400  # nobody expects an older request to be bought now
Connect = Callable[[str], Connection | None]  # by a provider's name; None if it or its key is gone


def assignment(runner: str, job: Job, connection: Connection | None) -> Assignment:
    if not connection:
        return Assignment(runner=runner)
    return Assignment(runner=runner, stamp=connection.stamp, pace=pace(job.request, connection))


def sweep(client: RunnerClient, database: Database, home: Home, unfinished: list[Job], connect: Connect) -> list[str]:
    """Returns the ids of the jobs that changed."""
    connect, is_there = functools.cache(connect), functools.cache(functools.partial(liveness.is_there, home))

    def is_stale(job: Job, runner: str) -> bool:
        """Another server's runner is left to that server, which may have keys of its own."""
        if not job.assignment or not job.assignment.stamp or job.phase not in ("queued", "sent"):
            return False
        connection = connect(job.request.provider)
        if runner == client.id:
            return connection.stamp != job.assignment.stamp if connection else job.phase == "queued"
        unattended = job.phase == "queued" and not is_there(liveness.server_of(runner))
        return unattended and connection is not None and connection.stamp != job.assignment.stamp

    dead = {
        job.id: job for job in unfinished if job.runner != client.id and not is_there(job.runner or liveness.NOBODY)
    }
    stale = {job.id: job for job in unfinished if job.id not in dead and is_stale(job, job.runner or "")}
    if not (dead or stale):
        return []
    seen = dead | stale
    connections = list(filter(None, map(connect, {job.request.provider for job in seen.values()})))
    with client.engaged(connections) as runner, database.writing() as tables:
        for job in filter(None, map(tables.jobs.get, seen)):
            if job.runner != seen[job.id].runner or (job.id in stale and job.phase != seen[job.id].phase):
                continue  # it has moved on meanwhile
            connection = connect(job.request.provider)
            mine = assignment(runner, job, connection)
            job = _orphaned(tables, home, job, mine) if job.id in dead else _refreshed(job, mine)
            tables.jobs.save(replace(job, updated=time.time()))
    for name in {job.runner for job in dead.values() if job.runner}:
        liveness.forget(home, name)
        liveness.forget(home, liveness.server_of(name))
    return list(seen)


def _refreshed(job: Job, mine: Assignment) -> Job:
    if mine.stamp:
        return replace(job, assignment=mine)
    gone = msg("job.key_gone", name=job.request.provider)
    return lifecycle.fail(job, Failure("auth", gone, may_be_billed=False))


def _orphaned(tables: Tables, home: Home, job: Job, mine: Assignment) -> Job:
    tired = job.adoptions >= MAX_ADOPTIONS
    if job.phase == "queued":
        wanted = not job.unwanted and liveness.is_wanted(home, tables.batches.get(job.batch))
        if wanted and mine.stamp and not tired and time.time() - job.updated < UNSENT_SECONDS:
            return lifecycle.adopt(job, mine)
        return lifecycle.cancel(job, msg("job.never_sent"))

    disk.discard(disk.staged_path(home.previews, job.id))
    if original := salvage(job, home.spare_output):
        job = lifecycle.process(job, original, job.receipt)
        if not tired:
            return lifecycle.adopt(job, mine)
        return lifecycle.noting(lifecycle.finish(job), msg("outputs.interrupted"))
    if job.phase == "sent":
        lost = msg("job.lost")
        return lifecycle.fail(job, Failure("interrupted", lost, may_be_billed=True))
    if mine.stamp and not tired:
        return lifecycle.adopt(job, mine)
    cut_short = msg("job.not_fetched")
    return lifecycle.fail(job, Failure("interrupted", sentences(cut_short, resume_advice(job)), may_be_billed=True))
