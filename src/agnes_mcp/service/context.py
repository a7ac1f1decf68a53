"""What one front holds for as long as it runs, and passes to every operation."""

import copy
import math
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from agnes_mcp.config.home import Home, host_homes
from agnes_mcp.config.project import Hints
from agnes_mcp.config.settings import Settings, load
from agnes_mcp.files.access import Access, Pasted, everyday_folders
from agnes_mcp.service.changes import Changes
from agnes_mcp.service.runner_link import RunnerLink
from agnes_mcp.store.database import Database


@dataclass(frozen=True)
class Caller:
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
    """Making one touches no file and starts no process."""

    def __init__(self, caller: Caller, changes: Changes | None = None) -> None:
        self.caller, self.hints = caller, Hints()
        self.home = Home.find()
        self.database = Database(self.home.database)
        self.changes = changes or Changes()
        self.runner = RunnerLink(self.home, self.changes)
        self.awaited = Counter[str]()  # the batches that a call of this process is waiting on
        self.submitting = threading.Lock()

    def serving(self, caller: Caller, hints: Hints) -> Self:
        """The same database and runner, for a call that has a caller or a project of its own."""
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
        pasted = Pasted(hosts["dsh"] / "attachments/v1/objects", (hosts["claude-code"] / "image-cache",))
        if self.caller.in_a_shell:
            return Access(Path.cwd(), None, pasted)
        base = project or output_dir
        roots = (base, *current.project.roots, *granted, self.home.spare_output, *everyday_folders())
        return Access(base, None if self.caller.reach == "anywhere" else roots, pasted, not project, pinned_by)

    def close(self) -> None:
        self.runner.close()
        self.database.close()
