"""Work whose runner or builder has died, or whose connection has changed. Any server that looks takes it over."""

import functools
import time
from collections.abc import Callable
from dataclasses import replace

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Asset, Assignment, Connection, Failure, Generation
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import msg, sentences
from agnes_mcp.runner import builder, liveness, shaping
from agnes_mcp.runner.arrival import keeper_of
from agnes_mcp.runner.client import RunnerClient
from agnes_mcp.runner.policy import assignment, resume_advice
from agnes_mcp.store import Database, Tables, lifecycle

MAX_ADOPTIONS = 3  # work that has outlived this many processes may be what kills them
UNSENT_SECONDS = 86_400  # nobody expects an older request to be bought now
Connect = Callable[[str], Connection | None]  # by a provider's name; None if it or its key is gone


class Sweep:
    """One pass over the unfinished work, which takes over whatever is abandoned or has an outdated connection."""

    def __init__(self, client: RunnerClient, database: Database, home: Home, connect: Connect) -> None:
        self._client, self._database, self._home = client, database, home
        self._connect = functools.cache(connect)
        self._is_there = functools.cache(functools.partial(liveness.is_alive, home))

    def run(self, generations: list[Generation], assets: list[Asset]) -> list[str]:
        """Take over the work that needs it, and return the ids of the images that changed."""
        orphans = [each for each in generations if self._is_dead(each.runner)]
        stale = [each for each in generations if each not in orphans and self._has_an_old_connection(each)]
        unbuilt = [asset for asset in assets if self._is_dead(asset.builder)]
        if not (orphans or stale or unbuilt):
            return []

        connections = map(self._connect, {name for each in (*orphans, *stale) for name in each.providers})
        with (
            self._client.live_runner([each for each in connections if each]) as runner,
            self._database.writing() as tables,
        ):
            adopter = _Adopter(tables, self._home, runner, self._connect)
            for generation in orphans:
                adopter.adopt_generation(generation)
            for generation in stale:
                adopter.reconnect(generation)
            for asset in unbuilt:
                adopter.adopt_asset(asset)
        self._remove_leftovers(orphans, unbuilt)
        return [each.id for each in (*orphans, *stale)] + [asset.generation or asset.id for asset in unbuilt]

    def _is_dead(self, process: str | None) -> bool:
        return process != self._client.id and not self._is_there(process or liveness.NOBODY)

    def _has_an_old_connection(self, generation: Generation) -> bool:
        assigned = generation.assignment
        if not assigned or not assigned.stamp or generation.phase not in ("queued", "sent"):
            return False
        connection, is_queued = self._connect(generation.request.provider), generation.phase == "queued"
        if assigned.runner == self._client.id:
            return connection.stamp != assigned.stamp if connection else is_queued
        # Another server's runner is left to that server, which may have keys of its own.
        is_unattended = is_queued and not self._is_there(liveness.server_of(assigned.runner))
        return is_unattended and connection is not None and connection.stamp != assigned.stamp

    def _remove_leftovers(self, orphans: list[Generation], unbuilt: list[Asset]) -> None:
        for name in {each.runner for each in orphans} | {asset.builder for asset in unbuilt}:
            liveness.forget(self._home, name or liveness.NOBODY)
            liveness.forget(self._home, liveness.server_of(name or liveness.NOBODY))
        for generation_id in [each.id for each in orphans] + [asset.generation or asset.id for asset in unbuilt]:
            disk.discard(self._home.marker_of(generation_id))
            shaping.discard(self._home, generation_id)


class _Adopter(Frozen):
    """Hands work to a runner. Each method skips a record that has moved on since the sweep read it."""

    tables: Tables
    home: Home
    runner: str
    connect: Connect

    def reconnect(self, seen: Generation) -> None:
        stored = self.tables.generations.get(seen.id)
        if not stored or (stored.runner, stored.phase) != (seen.runner, seen.phase):
            return
        mine = self._assignment(stored)
        if mine.stamp:
            self._save(replace(stored, assignment=mine))
        else:
            gone = msg("job.key_gone", name=stored.request.provider)
            self._save(lifecycle.fail(stored, Failure("auth", gone, may_be_billed=False)))

    def adopt_generation(self, seen: Generation) -> None:
        stored = self.tables.generations.get(seen.id)
        if stored and stored.runner == seen.runner:
            self._save(self._recover_unsent(stored) if stored.phase == "queued" else self._recover_sent(stored))

    def _recover_unsent(self, generation: Generation) -> Generation:
        is_wanted = not generation.unwanted and liveness.is_wanted(self.home, self.tables.batches.get(generation.batch))
        is_recent = time.time() - generation.updated < UNSENT_SECONDS
        if is_wanted and is_recent and self._can_resume(generation):
            return lifecycle.adopt(generation, self._assignment(generation))
        return lifecycle.cancel(generation, msg("job.never_sent"))

    def _recover_sent(self, generation: Generation) -> Generation:
        if original := keeper_of(self.home, generation, self.tables.main_image(generation).asset).salvage():
            for asset in self.tables.assets.of_generation(generation.id):
                if asset.is_open:
                    self.tables.save_asset(lifecycle.hand_to(asset, self.runner))
            return lifecycle.finish(generation, original, generation.receipt)
        if generation.phase == "sent":
            return lifecycle.fail(generation, Failure("interrupted", msg("job.lost"), may_be_billed=True))
        if self._can_resume(generation):
            return lifecycle.adopt(generation, self._assignment(generation))
        cut_short = sentences(msg("job.not_fetched"), resume_advice(generation))
        return lifecycle.fail(generation, Failure("interrupted", cut_short, may_be_billed=True))

    def adopt_asset(self, seen: Asset) -> None:
        stored = self.tables.assets.get(seen.id)
        if not stored or stored.builder != seen.builder:
            return
        try:
            builder.discard_leftover(stored, self.tables.image_of(stored).generation)
        except DamagedRecord as damage:
            self.tables.save_asset(lifecycle.fail_to_build(stored, damage.message))
            return
        disk.discard(disk.staged_path(self.home.previews, stored.id))
        if stored.is_export and not liveness.is_wanted(self.home, self.tables.batches.get(stored.batch)):
            self.tables.save_asset(lifecycle.withdraw(stored))
        elif stored.adoptions >= MAX_ADOPTIONS:
            self.tables.save_asset(lifecycle.fail_to_build(stored, msg("outputs.interrupted")))
        else:
            self.tables.save_asset(replace(lifecycle.hand_to(stored, self.runner), adoptions=stored.adoptions + 1))

    def _can_resume(self, generation: Generation) -> bool:
        return generation.adoptions < MAX_ADOPTIONS and self.connect(generation.request.provider) is not None

    def _assignment(self, generation: Generation) -> Assignment:
        return assignment(self.runner, generation, self.connect(generation.request.provider))

    def _save(self, generation: Generation) -> None:
        self.tables.save_generation(replace(generation, updated=time.time()))
