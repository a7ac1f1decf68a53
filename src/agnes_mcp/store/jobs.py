"""The job table, which is also the history."""

import functools
import secrets
import sqlite3
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agnes_mcp.domain import Job
from agnes_mcp.errors import Refusal, StoreDamaged, quoted

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # nothing that reads as something else


def id_from(noise: bytes, prefix: str = "img") -> str:
    return f"{prefix}_{''.join(_ALPHABET[byte % len(_ALPHABET)] for byte in noise[:6])}"


@dataclass(frozen=True, kw_only=True)
class Filter:
    query: str = ""
    since: float | None = None
    until: float | None = None
    status: str | None = None


class Jobs:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def add(self, jobs: Sequence[Job]) -> list[Job]:
        """Store new jobs as one batch, and give an id to each that has none."""
        batch, added = self._unused("bat", "batch"), []
        for draft in jobs:
            job = replace(draft, id=draft.id or self._unused("img", "id"), batch=batch)
            self._sql(
                "INSERT INTO jobs (status, runner, fingerprint, search, data, id, batch, created, private, provider) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*_changing(job), job.id, batch, job.created, job.private, job.request.provider),
            )
            self._link(job)
            added.append(job)
        return added

    def save(self, job: Job) -> Job:
        found = self._sql(
            "UPDATE jobs SET status = ?, runner = ?, fingerprint = ?, search = ?, data = ? WHERE id = ?",
            (*_changing(job), job.id),
        )
        if found.rowcount:
            self._link(job)
        if job.unbilled:
            self._sql("DELETE FROM spending WHERE job = ?", (job.id,))
        return job

    def delete(self, job: Job) -> None:
        self._sql("DELETE FROM jobs WHERE id = ?", (job.id,))
        self._sql("DELETE FROM links WHERE job = ?", (job.id,))

    def note_new_file(self, path: Path, old_file_at: Path | None) -> None:
        """A different picture is at `path` now, so no record may point there any more."""
        for job in self.pointing_at(path):
            stale = [file.path for file in job.files if _target(file.path) == _target(path)]
            self.save(functools.reduce(lambda found, old: found.with_file_moved(old, old_file_at), stale, job))

    def get(self, job_id: str) -> Job | None:
        return next(iter(self._where("id = ?", job_id)), None)

    def has(self, job_id: str) -> bool:
        return self._sql("SELECT 1 FROM jobs WHERE id = ?", (job_id,)).fetchone() is not None

    def has_private(self) -> bool:
        return self._sql("SELECT 1 FROM jobs WHERE private = 1").fetchone() is not None

    def in_batch(self, batch: str) -> list[Job]:
        return self._where("batch = ? ORDER BY seq", batch)

    def open_under(self, runner: str) -> list[Job]:
        return self._where("runner = ? ORDER BY +seq", runner)

    def runners(self) -> list[str]:
        """Those that have open jobs."""
        return [row[0] for row in self._sql("SELECT DISTINCT runner FROM jobs WHERE runner IS NOT NULL")]

    def in_flight(self) -> list[tuple[str, str, int]]:
        """How many jobs each runner has running at each provider."""
        return self._sql(
            "SELECT runner, provider, count(*) FROM jobs WHERE runner IS NOT NULL AND status = 'running' GROUP BY 1, 2"
        ).fetchall()

    def joinable(self, fingerprint: str) -> list[Job]:
        return self._where("fingerprint = ? ORDER BY seq DESC", fingerprint)

    def pointing_at(self, target: str | Path) -> list[Job]:
        """The jobs that have this file, this parent or this reference copy."""
        return self._where("id IN (SELECT job FROM links WHERE target = ?) ORDER BY seq", _target(target))

    def is_pointed_at(self, target: str | Path) -> bool:
        return self._sql("SELECT 1 FROM links WHERE target = ?", (_target(target),)).fetchone() is not None

    def last_done(self, project: Path | None) -> Job | None:
        """An image that was made outside any project, as in the console, counts in all of them."""
        clause = (
            "private = ? AND status = 'done' AND coalesce(json_extract(data, '$.project') = ?, 1) "
            "ORDER BY created DESC, seq DESC LIMIT 1"
        )
        newest = [job for private in (0, 1) for job in self._where(clause, private, project and str(project))]
        return max(newest, key=lambda job: job.created, default=None)

    def finished(self, *, private: bool, before: float, limit: int) -> list[Job]:
        return self._where("private = ? AND created < ? AND runner IS NULL LIMIT ?", private, before, limit)

    def count(self) -> int:
        return int(self._sql("SELECT count(*) FROM jobs WHERE private = 0").fetchone()[0])

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        rows = self._sql(
            "SELECT id FROM jobs WHERE id >= ? AND id < ? AND +private = 0 LIMIT ?", (prefix, f"{prefix}~", limit)
        )
        return [row[0] for row in rows]

    def page(self, wanted: Filter, limit: int, cursor: str | None = None) -> tuple[list[Job], str | None]:
        """Newest first, and the cursor for the next page if there is one."""
        conditions: list[tuple[str, Sequence[object]]] = [("private = 0", ())]
        # Substrings rather than a full-text index, whose trigrams miss one- and two-character Chinese words.
        conditions += [("instr(search, ?)", [word]) for word in dict.fromkeys(_folded(wanted.query).split())]
        for condition, value in (
            ("created >= ?", wanted.since),
            ("created < ?", wanted.until),
            ("status = ?", wanted.status),
        ):
            conditions += [(condition, [value])] if value is not None else []
        conditions += [("(created, seq) < (?, ?)", _position(cursor))] if cursor else []
        rows = self._sql(
            f"SELECT created, seq, data FROM jobs WHERE {' AND '.join(text for text, _ in conditions)} "
            "ORDER BY created DESC, seq DESC LIMIT ?",
            (*(value for _, values in conditions for value in values), limit + 1),
        ).fetchall()
        following = f"{rows[limit - 1][0]!r}_{rows[limit - 1][1]}" if len(rows) > limit else None
        return [_loaded(row[2]) for row in rows[:limit]], following

    def _where(self, clause: str, *values: object) -> list[Job]:
        return [_loaded(row[0]) for row in self._sql(f"SELECT data FROM jobs WHERE {clause}", values).fetchall()]

    def _link(self, job: Job) -> None:
        self._sql("DELETE FROM links WHERE job = ?", (job.id,))
        names = (*job.parents, *(reference.name for reference in job.request.uploads))
        for target in {*names, *(_target(file.path) for file in job.files)}:
            self._sql("INSERT INTO links VALUES (?, ?)", (job.id, target))

    def _unused(self, prefix: str, column: str) -> str:
        while True:
            candidate = id_from(secrets.token_bytes(6), prefix)
            if not self._sql(f"SELECT 1 FROM jobs WHERE {column} = ?", (candidate,)).fetchone():
                return candidate


@functools.cache
def _codec() -> TypeAdapter[Job]:
    return TypeAdapter(Job)


def _loaded(data: str) -> Job:
    try:
        return _codec().validate_json(data)
    except ValidationError:
        raise StoreDamaged(
            "A record in the history database is damaged. Move history.db away to start a new one."
        ) from None


def _changing(job: Job) -> tuple[object, ...]:
    words = "\n".join((job.request.prompt, *(file.path.name for file in job.files)))
    data = _codec().dump_json(job, exclude_none=True).decode()
    return job.status, job.runner if job.open else None, job.fingerprint, "" if job.private else _folded(words), data


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _target(target: str | Path) -> str:
    """One spelling for each file, on the systems that ignore letter case."""
    return str(target).lower() if sys.platform in ("win32", "darwin") else str(target)


def _position(cursor: str) -> tuple[float, int]:
    created, _, seq = cursor.partition("_")
    try:
        return float(created), int(seq[:18])
    except ValueError:
        raise Refusal(f"cursor {quoted(cursor)} is not one that a listing gave. Leave it out to start again.") from None
