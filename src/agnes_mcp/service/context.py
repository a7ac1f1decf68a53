"""What one front holds for as long as it runs, and passes to every operation."""

import math
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agnes_mcp.config.home import Home
from agnes_mcp.config.settings import Settings, load
from agnes_mcp.files.access import Access, everyday_folders
from agnes_mcp.service.changes import Changes
from agnes_mcp.service.runner_link import RunnerLink
from agnes_mcp.store.database import Database


@dataclass(frozen=True)
class Caller:
    """Who is asking, which decides how far they are trusted."""

    reach: Literal["anywhere", "this machine", "over a network"]
    is_model: bool  # a model repeats a call that it thinks was lost; a person means it
    waits: float | None = None  # for how many seconds; None leaves it to the settings


MODEL = Caller("this machine", is_model=True)
REMOTE_MODEL = Caller("over a network", is_model=True)
CONSOLE = Caller("this machine", is_model=False, waits=0)
COMMAND_LINE = Caller("anywhere", is_model=False, waits=math.inf)


class Service:
    """Making one touches no file and starts no process."""

    def __init__(self, caller: Caller, changes: Changes | None = None) -> None:
        self.caller = caller
        self.home = Home.find()
        self.database = Database(self.home.database)
        self.changes = changes or Changes()
        self.runner = RunnerLink(self.home, self.changes)
        self.awaited = Counter[str]()  # the batches that a call of this process is waiting on
        self.submitting = threading.Lock()

    def settings(self) -> Settings:
        return load(self.home)

    def access(self, current: Settings) -> Access:
        output_dir = current.output_dir
        base = current.workspace or output_dir
        if self.caller.reach == "anywhere":
            return Access(Path.cwd(), None)
        granted = (output_dir, *map(current.folder, current.values.allowed_dirs))
        if self.caller.reach == "over a network":
            return Access(base if Access(base, granted).allows(base) else output_dir, granted)
        return Access(base, (base, *granted, self.home.spare_output, *everyday_folders()))

    def close(self) -> None:
        self.runner.close()
        self.database.close()
