"""The state that a front keeps while it runs and passes to every operation, and the upkeep of the history."""

import copy
import functools
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, Self

from agnes_mcp.assets import uploads
from agnes_mcp.assets.files import Contents
from agnes_mcp.config import keys, presets
from agnes_mcp.config.home import Home, awaits_its_move, host_homes
from agnes_mcp.config.project import Hints
from agnes_mcp.config.settings import Settings, load
from agnes_mcp.domain import Asset, Connection, Generation
from agnes_mcp.errors import Refusal, StoreUnavailable
from agnes_mcp.files import disk
from agnes_mcp.files.access import Access, Pasted, everyday_folders
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message
from agnes_mcp.runner import liveness, recovery, rescued
from agnes_mcp.runner.client import RunnerClient
from agnes_mcp.service.changes import HISTORY, Changes
from agnes_mcp.service.received import ReceivedMarks
from agnes_mcp.service.trouble import Trouble
from agnes_mcp.store import Database, Tables

PRIVATE_SECONDS = 3600
DECODING_AT_ONCE = 2  # a decoded photo can take hundreds of megabytes


class Caller(Frozen):
    """Who is asking, which decides how far they are trusted."""

    reach: Literal["anywhere", "this machine", "over a network"]
    is_model: bool  # a model repeats a call that it thinks was lost; a person means it
    waits: float | None = None  # for how many seconds; None leaves it to the settings
    in_a_shell: bool = False  # where relative paths start at the current folder, whatever the project


MODEL = Caller("this machine", is_model=True)
REMOTE_MODEL = Caller("over a network", is_model=True)
CONSOLE = Caller("this machine", is_model=False, waits=0)
CHAT_COMMAND = Caller("anywhere", is_model=False, waits=0)
COMMAND_LINE = Caller("anywhere", is_model=False, waits=math.inf, in_a_shell=True)


class Service:
    """The database, the runner and the other state that a front passes to every operation.

    Creating it starts no process, and writes nothing unless an earlier release's files have to be moved.
    """

    def __init__(self, caller: Caller, changes: Changes | None = None) -> None:
        if awaits_its_move():
            from agnes_mcp.service.setup import migrate_windows

            migrate_windows.move()
        self.caller, self.hints = caller, Hints()
        self.home = Home.find()
        self.database = Database(self.home.database)
        self.contents = Contents()
        self.received = ReceivedMarks(self.database)
        self.changes = changes or Changes()
        self.trouble = Trouble()
        self.runner = RunnerClient(self.home, self.changes.publish, self.trouble.report, self._recover_after_runner)
        self.decoding = threading.BoundedSemaphore(DECODING_AT_ONCE)
        self.exporting = threading.BoundedSemaphore(DECODING_AT_ONCE)  # separate, so exports block no other decoding
        self._builders: set[str] = set()
        self._erasing = threading.Lock()

    def for_call(self, caller: Caller, hints: Hints) -> Self:
        """Return a service that shares this database and runner, for a call with its own caller or project."""
        view = copy.copy(self)
        view.caller, view.hints = caller, hints
        return view

    def settings(self) -> Settings:
        return load(self.home, self.hints)

    def access(self, current: Settings) -> Access:
        project, output_dir = current.project.folder, current.output_dir
        granted = (output_dir, *map(current.folder, current.values.allowed_dirs))
        pinned_by = current.from_environment.get("allowed_dirs")
        if self.caller.reach == "over a network":
            project = project if project and Access(project, granted).allows(project) else None
            return Access(project or output_dir, granted, homeless=not project, pinned_by=pinned_by)

        hosts = host_homes()
        attached = hosts["dsh"] / "attachments/v1"
        others = (attached / "files", hosts["claude-code"] / "image-cache", hosts["codex"] / "generated_images")
        pasted = Pasted(attached / "objects", others)
        if self.caller.in_a_shell:
            return Access(Path.cwd(), None, pasted)
        base = project or output_dir
        roots = (base, *current.project.roots, *granted, self.home.spare_output, *everyday_folders())
        return Access(base, None if self.caller.reach == "anywhere" else roots, pasted, not project, pinned_by)

    def connection(self, current: Settings, provider: str) -> Connection | None:
        """Return the connection to a provider, or None if the provider or its key is gone."""
        try:
            return keys.connect(current.provider(provider), current)
        except Refusal:
            return None

    @contextmanager
    def building_as(self, name: str) -> Iterator[None]:
        """Show the builder `name` as alive inside the block, so that no other process takes over its assets."""
        with liveness.hold_lock(self.home, name):
            self._builders.add(name)
            try:
                yield
            finally:
                self._builders.remove(name)

    def keeps_trying(self, trouble: Message, since: float) -> bool:
        """Note why an export cannot be recorded, and return whether to try again."""
        self.trouble.report(trouble)
        return not self.runner.closed

    def is_own(self, worker: str | None) -> bool:
        """Return whether a runner or builder belongs to this process, which then hears of its changes."""
        return worker == self.runner.id or worker in self._builders

    def recover(self) -> None:
        """Adopt abandoned work, and erase expired uploads and private images. Operations on the history call this."""
        uploads.discard_old(self.home.uploads)
        cutoff = time.time() - PRIVATE_SECONDS
        with self.database.reading() as tables:
            generations, assets = tables.generations.unfinished(), tables.assets.with_a_builder()
            old = tables.generations.finished(private=True, before=cutoff, limit=1000)
            expired = [generation.id for generation in old if generation.updated < cutoff]
            expired += tables.assets.ids_without_a_generation(private=True, before=cutoff)
            spare_folders = tables.generations.rescue_folders() | set(filter(Path.exists, [self.home.temp_folder]))
        with suppress(StoreUnavailable):  # reading still works, and the next call tries again
            if expired:
                self.forget(expired)
        # Broken settings, or a runner that will not start, must not stop a call that does not need them.
        with suppress(Refusal):
            if generations or assets:
                self._adopt(generations, assets, self.settings())
            elif spare_folders:
                rescued.move_back(self.home, self.database, spare_folders, self.settings().output_dir)

    def _adopt(self, generations: list[Generation], assets: list[Asset], settings: Settings) -> None:
        sweep = recovery.Sweep(self.runner, self.database, self.home, functools.partial(self.connection, settings))
        try:
            self.changes.publish(*sweep.run(generations, assets))
        except Refusal as refusal:  # a call that waits for this work would otherwise wait for ever
            self.trouble.report(refusal.message)

    def _recover_after_runner(self) -> None:
        with suppress(Refusal):
            self.recover()
        self.changes.publish(HISTORY)

    def erase_private_images_later(self) -> None:
        """Start a thread that erases private images as they expire, in case the server gets no further call."""

        def erase() -> None:
            with suppress(Refusal), ExitStack() as stack:
                stack.callback(self._erasing.release)
                remaining = True
                while remaining:
                    time.sleep(PRIVATE_SECONDS / 12)
                    if self.runner.closed:
                        break
                    self.recover()
                    with self.database.reading() as tables:
                        remaining = tables.has_private()

        if self._erasing.acquire(blocking=False):
            threading.Thread(target=erase, daemon=True).start()

    def forget(self, ids: Sequence[str]) -> None:
        """Remove images from the history, with their previews and the reference copies that nothing else uses."""
        with self.database.writing() as tables:
            removed = [tables.delete_image(image_id) for image_id in ids]
            used = {name for each in removed for name in each.copies}
            for name in self.unused_copies(tables, used):
                disk.discard(self.home.references / name)
        for asset_id in (asset_id for each in removed for asset_id in each.assets):
            disk.discard(self.home.preview(asset_id))
        self.database.scrub()
        self.changes.publish(HISTORY)

    def unused_copies(self, tables: Tables, names: set[str]) -> set[str]:
        try:
            of_presets = presets.load(self.home).copies()
        except Refusal:  # with the presets unreadable, any copy may be one of theirs
            return set()
        return {name for name in names - of_presets if not tables.is_linked(name)}

    def close(self) -> None:
        self.runner.close()
        self.received.save_now()
        self.database.close()
