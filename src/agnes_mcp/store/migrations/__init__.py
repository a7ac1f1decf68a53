"""Migrations from every earlier database format. A new format adds its steps to the end of each."""

import sqlite3
from collections.abc import Callable

from agnes_mcp.store.migrations import format_3, format_4, format_4_charges, format_5
from agnes_mcp.store.migrations.format_5_tables import SINCE_1, SINCE_2, SINCE_4, SINCE_5

FORMAT = 5
Change = str | Callable[[sqlite3.Connection], None]
_FROM_NOTHING = (*SINCE_1, *SINCE_2, *SINCE_4, *SINCE_5)
_FROM_FORMAT_3: tuple[Change, ...] = (
    format_3.take_over_format_1,
    *format_4.TABLES,
    format_4.convert,
    *format_4_charges.STEPS,
    *format_4.OLD_TABLES_DROPPED,
    *format_5.STEPS,
)
_CHANGES: dict[int, tuple[Change, ...]] = {
    1: (*format_3.FROM_FORMAT_1, *format_3.FROM_FORMAT_2, *_FROM_FORMAT_3),
    2: (*format_3.FROM_FORMAT_2, *_FROM_FORMAT_3),
    3: _FROM_FORMAT_3,
    4: (*format_5.TABLES_FROM_FORMAT_4, *format_5.STEPS),
}


class OlderRunnerAtWork(Exception):
    """A runner of an older release still has work, and could not record its images in the new format."""


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection, is_alive: Callable[[str], bool] = lambda runner: False) -> None:
    """Bring the database to the current format in one transaction, so that a crash leaves the file as it was."""
    version = version_of(connection)
    if version == FORMAT:
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if any(map(is_alive, _runners_with_work(connection, version))):
            raise OlderRunnerAtWork
        for change in _CHANGES.get(version, _FROM_NOTHING):
            if isinstance(change, str):
                connection.execute(change)
            else:
                change(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT}")


def _runners_with_work(connection: sqlite3.Connection, version: int) -> list[str]:
    tables = {0: (), 1: ("jobs",), 2: ("jobs", "history"), 3: ("jobs", "history")}.get(version, ("generations",))
    queries = [f"SELECT DISTINCT runner FROM {table} WHERE runner IS NOT NULL" for table in tables]
    if version >= 4:
        queries.append("SELECT DISTINCT builder FROM assets WHERE builder IS NOT NULL")
    return [runner for query in queries for (runner,) in connection.execute(query)]
