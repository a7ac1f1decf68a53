"""What the tables share: ids, values as JSON, and links from a row to the things that it uses."""

import functools
import secrets
import sqlite3
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # nothing that reads as something else
_CACHED_ROWS = 256
Kind = Literal["generation", "asset", "batch"]
Condition = tuple[str, Sequence[object]]  # a part of a WHERE clause, with its values
Position = tuple[float, int]  # in a listing: when a row was created, and its number
T = TypeVar("T")


def id_from(noise: bytes, prefix: str = "img") -> str:
    return f"{prefix}_{''.join(_ALPHABET[byte % len(_ALPHABET)] for byte in noise[:6])}"


def unused_id(connection: sqlite3.Connection, prefix: str) -> str:
    taken = " UNION ".join(f"SELECT 1 FROM {table} WHERE id = ?1" for table in ("generations", "assets", "batches"))
    while True:
        candidate = id_from(secrets.token_bytes(6), prefix)
        if not connection.execute(taken, (candidate,)).fetchone():
            return candidate


@functools.cache
def codec_of(kind: type) -> TypeAdapter[Any]:
    """Return the JSON codec for a type. It is built at first use, since many commands never need it."""
    return TypeAdapter(kind)


def _parse(kind: type[T], data: str) -> T | None:
    """Parse a row, or return None if it is damaged, so that it does not stop the work on other rows."""
    try:
        value: T = codec_of(kind).validate_json(data)  # type: ignore[arg-type]
    except ValidationError:
        return None
    return value


class JsonTable(Generic[T]):
    """A table whose column `data` holds a whole value as JSON, for one transaction."""

    name: str
    kind: type[T]

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._sql = connection, connection.execute
        # A set's call reads each row several times.
        self._load = functools.lru_cache(_CACHED_ROWS)(functools.partial(_parse, self.kind))

    def _where(self, clause: str, *values: object) -> list[T]:
        rows = self._sql(f"SELECT data FROM {self.name} WHERE {clause}", values).fetchall()
        return [value for (data,) in rows if (value := self._load(data))]

    def _first(self, clause: str, *values: object) -> T | None:
        return next(iter(self._where(f"{clause} LIMIT 1", *values)), None)

    def _newest(self, conditions: Sequence[Condition], limit: int) -> list[tuple[T | None, Position]]:
        rows = self._sql(
            f"SELECT data, created, seq FROM {self.name} WHERE {' AND '.join(text for text, _ in conditions)} "
            "ORDER BY created DESC, seq DESC LIMIT ?",
            (*(value for _, values in conditions for value in values), limit),
        )
        return [(self._load(data), (created, seq)) for data, created, seq in rows]

    def _one_of_each_project(self, clause: str, *values: object) -> Iterator[tuple[T | None, str]]:
        """Yield a value and its `project` column. Each project costs one index lookup, however many rows it has."""
        query = f"SELECT data, project FROM {self.name} WHERE {clause} AND project > ? ORDER BY project LIMIT 1"
        project = ""
        while row := self._sql(query, (*values, project)).fetchone():
            data, project = row
            yield self._load(data), project


def set_links(connection: sqlite3.Connection, kind: Kind, owner: str, targets: Iterable[str | Path]) -> None:
    connection.execute("DELETE FROM links WHERE kind = ? AND owner = ?", (kind, owner))
    rows = {(kind, owner, spelled(target)) for target in targets}
    connection.executemany("INSERT INTO links VALUES (?, ?, ?)", rows)


def links_of(connection: sqlite3.Connection, image_id: str) -> list[str]:
    query = "SELECT target FROM links WHERE kind IN ('generation', 'asset') AND owner = ?"
    return [target for (target,) in connection.execute(query, (image_id,))]


def linking_to(kind: Kind) -> str:
    """Return an SQL condition for the rows that link to a target, which is the condition's only parameter."""
    return f"id IN (SELECT owner FROM links WHERE target = ? AND +kind = '{kind}')"


def spelled(target: str | Path) -> str:
    """Return the text to store for a path or link: lower case on the systems that ignore letter case."""
    return str(target).lower() if sys.platform in ("win32", "darwin") else str(target)


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def searchable_path(path: Path, project: Path | None) -> str:
    """Return a file's path from its project, or else its name. The folders above would match nearly every file."""
    return searchable(path.relative_to(project).as_posix() if project and path.is_relative_to(project) else path.name)


def in_set(name: str) -> str:
    return spelled(f"in {name}")


def as_source(path: Path, project: Path | None) -> list[str]:
    """Return the link targets for a source file: its full path, and a relative one that survives a project's move."""
    within = [path.relative_to(project)] if project and path.is_relative_to(project) else []
    return [spelled(f"from {each}") for each in (path, *within)]
