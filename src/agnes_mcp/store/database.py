"""Opening the database, and transactions on it."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from agnes_mcp.errors import Newer, Refusal, StoreDamaged, StoreUnavailable
from agnes_mcp.files.disk import is_held, locked
from agnes_mcp.messages import Message, msg
from agnes_mcp.store import migrations
from agnes_mcp.store.tables import Tables

_BUSY_SECONDS = 5
_OLDER_RUNNER_SECONDS = 20  # how long one call waits for an older release to finish its images


class Database:
    """One connection for a whole process, used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._last_seen: tuple[int, int, int] | None = None

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with self._lock, self._translate_errors():
            if self.path.exists():
                with self._transaction("DEFERRED") as tables:
                    yield tables
                return
            # Hosts list resources as they start, and that must not create files.
            with closing(_new_connection(":memory:")) as empty:
                migrations.migrate(empty)
                yield Tables(empty)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """Open a transaction that excludes every other writer, in this process and in others."""
        with self._lock, self._translate_errors(), self._transaction("IMMEDIATE") as tables:
            yield tables

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted prompts would otherwise linger."""
        with self._lock, self._translate_errors():
            self._connect().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            connection, self._connection, self._last_seen = self._connection, None, None
            if connection is None:
                return
            # The last connection to close copies the log into the file. A read-only one cannot, so it goes last
            # when the file is damaged.
            with closing(connection), suppress(sqlite3.Error):
                if self._has_damaged_header():
                    with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as last:
                        last.execute("PRAGMA schema_version")
                        connection.close()

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Tables]:
        connection = self._connect()
        connection.execute(f"BEGIN {mode}")
        with connection:  # commits, or rolls back on an exception
            self._check_version(connection)  # a later release may have migrated it since it was opened
            yield Tables(connection)

    def _check_version(self, connection: sqlite3.Connection) -> None:
        if migrations.version_of(connection) > migrations.FORMAT:
            raise Newer("history.newer", what=self.path)

    def _connect(self) -> sqlite3.Connection:
        seen = _file_identity(self.path)
        if seen != self._last_seen:
            if self._has_damaged_header():
                raise self._damage_error(msg("history.not_sqlite"))
            if not seen or not self._last_seen or seen[0] != self._last_seen[0]:  # moved away or replaced
                self.close()
        if self._connection is None:
            self._connection = self._open()
        self._last_seen = seen or _file_identity(self.path)
        return self._connection

    def _open(self) -> sqlite3.Connection:
        deadline = time.monotonic() + _OLDER_RUNNER_SECONDS
        while True:
            try:
                return self._open_and_migrate()
            except migrations.OlderRunnerAtWork:
                if time.monotonic() > deadline:
                    raise StoreUnavailable("history.older_at_work") from None
                time.sleep(0.2)

    def _open_and_migrate(self) -> sqlite3.Connection:
        # The switch to WAL fails under contention whatever the busy timeout, so processes take turns.
        with locked(self.path.with_suffix(".lock")):
            connection = _new_connection(self.path)
            try:
                self._check_version(connection)
                for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
                    connection.execute(f"PRAGMA {pragma}")
                migrations.migrate(connection, lambda runner: is_held(self.path.parent / f"runners/{runner}.lock"))
            except BaseException:
                connection.close()
                raise
        return connection

    def _has_damaged_header(self) -> bool:
        """Return whether the file's header is damaged. The log is ignored, or SQLite would write over the damage."""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro&immutable=1", uri=True)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
        return False

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._refusal_for(error) from None

    def _refusal_for(self, error: sqlite3.DatabaseError) -> Refusal:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StoreUnavailable("history.locked", path=self.path)
        if code == sqlite3.SQLITE_FULL:
            return StoreUnavailable("history.disk_full", path=self.path)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            self.close()  # Windows cannot move a file that is open
            return self._damage_error(str(error))
        return StoreUnavailable("history.unusable", path=self.path, error=error)

    def _damage_error(self, cause: Message | str) -> StoreDamaged:
        return StoreDamaged("history.damaged", path=self.path, cause=cause)


def _file_identity(path: Path) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (on every transaction's path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _new_connection(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
