"""Which projects were copied or moved from which, as far as their files have shown it."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

from agnes_mcp.store.rows import spelled


class Origins:
    """The table of origins. Paths keep their letter case, since they are read back, so `spelled` compares them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def of(self, project: Path) -> dict[Path, float]:
        """Return the projects that this project's files came from, each with the time by which the two had parted."""
        # Where a project is stored in two spellings, the earlier time comes last, and so counts.
        rows = self._sql("SELECT project, origin, parted FROM origins ORDER BY parted DESC")
        return {Path(origin): parted for copy, origin, parted in rows if spelled(copy) == spelled(project)}

    def copies_of(self, origin: Path) -> list[Path]:
        rows = self._sql("SELECT project, origin FROM origins")
        return [Path(copy) for copy, its_origin in rows if spelled(its_origin) == spelled(origin)]

    def save(self, project: Path, origins: Mapping[Path, float]) -> None:
        for origin, parted in origins.items():
            self._sql("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", (str(project), str(origin), parted))

    def forget_all(self) -> None:
        self._sql("DELETE FROM origins")
