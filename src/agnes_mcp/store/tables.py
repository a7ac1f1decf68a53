"""The queries. The table of jobs is also the history."""

import re
import secrets
import sqlite3
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from agnes_mcp.domain import Batch, ImageFile, Job
from agnes_mcp.errors import Newer, Refusal, StoreDamaged, is_from_a_newer_release, quoted
from agnes_mcp.store import lifecycle, migrations

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # nothing that reads as something else
_KEEP_SENDS = 120
_KEEP_SPENDING = 2 * 86_400
_HEARD_SECONDS = 5
_JOB, _BATCH = TypeAdapter(Job), TypeAdapter(Batch)
T = TypeVar("T")


def id_from(noise: bytes, prefix: str = "img") -> str:
    return f"{prefix}_{''.join(_ALPHABET[byte % len(_ALPHABET)] for byte in noise[:6])}"


@dataclass(frozen=True, kw_only=True)
class Filter:
    query: str = ""
    since: float | None = None
    until: float | None = None
    status: str | None = None
    starred: bool = False
    project: Path | None = None


@dataclass(frozen=True)
class Page:
    jobs: list[Job]
    cursor: str | None  # for the next page, if there is one
    newer: int  # records that were left out, because only a newer release can read them


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.jobs, self.batches, self.usage = Jobs(connection), Batches(connection), Usage(connection)
        self._connection = connection

    def add(self, batch: Batch, drafts: Sequence[Job], *, imported: bool = False) -> list[Job]:
        batch = replace(batch, id=_unused(self._connection, "bat"))
        self._connection.execute(
            "INSERT INTO batches VALUES (?, ?, ?)", (batch.id, batch.signature, _dumped(_BATCH, batch))
        )
        return [self.jobs.add(replace(draft, batch=batch.id), imported=imported) for draft in drafts]

    def old_release_has_written(self) -> bool:
        return migrations.is_behind(self._connection)


class Jobs:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._sql = connection, connection.execute

    def add(self, draft: Job, *, imported: bool) -> Job:
        job = replace(draft, id=draft.id or _unused(self._connection, "img"))
        # `seq` says which image is the latest, whatever the clock does. One from another program never is.
        seq = "(SELECT min(0, coalesce(min(seq), 0)) - 1 FROM history)" if imported else "NULL"
        self._sql(
            f"INSERT INTO history (seq, status, runner, starred, search, data, id, batch, created, private, project) "
            f"VALUES ({seq}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*_changing(job), job.id, job.batch, job.created, job.private, job.project and _target(job.project)),
        )
        self._point(job)
        return job

    def save(self, job: Job) -> Job:
        if job.read_only:
            raise Newer("history.newer", what=job.id)
        found = self._sql(
            "UPDATE history SET status = ?, runner = ?, starred = ?, search = ?, data = ? WHERE id = ?",
            (*_changing(job), job.id),
        )
        migrations.forget(self._connection, job.id)
        if found.rowcount:
            self._point(job)
        if job.unbilled:
            self._sql("DELETE FROM spending WHERE job = ?", (_charge(job),))
        return job

    def delete(self, job: Job) -> None:
        self._sql("DELETE FROM history WHERE id = ?", (job.id,))
        self._sql("DELETE FROM pointers WHERE job = ?", (job.id,))
        self._sql("DELETE FROM claims WHERE job = ?", (job.id,))
        self._sql(
            "DELETE FROM batches WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM history WHERE batch = ?1)", (job.batch,)
        )
        migrations.forget(self._connection, job.id)

    def claim(self, path: Path, job: Job | None) -> None:
        """The latest call that names a file owns it. An export, which writes at once, claims it for no job."""
        self._sql("DELETE FROM claims WHERE path = ?", (_target(path),))
        if job:
            self._sql("INSERT INTO claims VALUES (?, ?)", (_target(path), job.id))

    def claimant(self, path: Path) -> Job | None:
        return next(iter(self._where("id = (SELECT job FROM claims WHERE path = ?)", _target(path))), None)

    def holds_its_claim(self, job: Job) -> bool:
        if not (path := job.delivery.claim):
            return True
        return bool(self._sql("SELECT 1 FROM claims WHERE path = ? AND job = ?", (_target(path), job.id)).fetchone())

    def note_new_file(self, path: Path, old_file_at: Path | None) -> None:
        """A different picture is at `path` now, so no record may point there any more."""
        for job in (job for job in self.pointing_at(path) if not job.read_only):
            for file in self.files_at(job, path):
                job = self.save(lifecycle.with_file_moved(job, file.path, old_file_at))

    @staticmethod
    def files_at(job: Job, path: Path) -> list[ImageFile]:
        return [file for file in job.files if _target(file.path) == _target(path)]

    def get(self, job_id: str) -> Job | None:
        row = self._sql("SELECT data FROM history WHERE id = ?", (job_id,)).fetchone()
        return _job(row[0], job_id) if row else None

    def has(self, job_id: str) -> bool:
        return self._sql("SELECT 1 FROM history WHERE id = ?", (job_id,)).fetchone() is not None

    def has_private(self) -> bool:
        return self._sql("SELECT 1 FROM history WHERE private = 1").fetchone() is not None

    def in_batch(self, batch: str) -> list[Job]:
        rows = self._sql("SELECT data, id FROM history WHERE batch = ? ORDER BY seq", (batch,))
        return [_job(*row) for row in rows.fetchall()]

    def unfinished(self) -> list[Job]:
        """Those of every runner, oldest first. A newer release looks after its own."""
        return [job for job in self._where("runner IS NOT NULL ORDER BY +seq") if not job.read_only]

    def pointing_at(self, target: str | Path) -> list[Job]:
        """The jobs that have this file, this parent or this reference copy."""
        return self._where("id IN (SELECT job FROM pointers WHERE target = ?) ORDER BY seq", _target(target))

    def is_pointed_at(self, target: str | Path) -> bool:
        return self._sql("SELECT 1 FROM pointers WHERE target = ?", (_target(target),)).fetchone() is not None

    def last(self, project: Path | None, *, done: bool) -> Job | None:
        """An image that was made outside any project, as in the console, counts in all of them."""
        row = self._sql(
            "SELECT data, id FROM history WHERE (+status = 'done' OR NOT ?) AND coalesce(project = ?, 1) "
            "ORDER BY seq DESC LIMIT 1",
            (done, project and _target(project)),
        ).fetchone()
        return _job(*row) if row else None

    def finished(self, *, private: bool, before: float, limit: int) -> list[Job]:
        return self._where("private = ? AND created < ? AND +runner IS NULL LIMIT ?", private, before, limit)

    def everything(self) -> list[Job]:
        return [_job(*row) for row in self._sql("SELECT data, id FROM history ORDER BY seq").fetchall()]

    def count(self) -> int:
        return int(self._sql("SELECT count(*) FROM history WHERE private = 0").fetchone()[0])

    def projects(self, *, private: bool) -> list[Path]:
        """Each is one step along the index, however many records it has."""
        found, after = [], ""
        while row := self._sql(
            "SELECT data, id, project FROM history WHERE private = ? AND project > ? ORDER BY project LIMIT 1",
            (private, after),
        ).fetchone():
            found += [job.project for job in _readable([row]) if job.project]  # the column may be in lower case
            after = row[2]
        return found

    def all_files(self) -> list[Path]:
        targets = (Path(row[0]) for row in self._sql("SELECT DISTINCT target FROM pointers"))
        return [path for path in targets if path.is_absolute()]

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        rows = self._sql(
            "SELECT id FROM history WHERE id >= ? AND id < ? AND +private = 0 LIMIT ?", (prefix, f"{prefix}~", limit)
        )
        return [row[0] for row in rows]

    def page(self, wanted: Filter, limit: int, cursor: str | None = None) -> Page:
        """Newest first."""
        conditions: list[tuple[str, Sequence[object]]] = [("private = 0", ())]
        conditions += [_matching(word) for word in _words(wanted.query)]
        if wanted.starred:
            conditions.append(("starred = 1", ()))
        for condition, value in (
            ("created >= ?", wanted.since),
            ("created < ?", wanted.until),
            ("status = ?", wanted.status),
            ("project = ?", wanted.project and _target(wanted.project)),
        ):
            if value is not None:
                conditions.append((condition, [value]))
        if cursor:
            conditions.append(("(created, seq) < (?, ?)", _position(cursor)))
        rows = self._sql(
            f"SELECT data, id, created, seq FROM history WHERE {' AND '.join(text for text, _ in conditions)} "
            "ORDER BY created DESC, seq DESC LIMIT ?",
            (*(value for _, values in conditions for value in values), limit + 1),
        ).fetchall()
        following = f"{rows[limit - 1][2]!r}_{rows[limit - 1][3]}" if len(rows) > limit else None
        jobs = _readable(rows[:limit])
        return Page(jobs, following, len(rows[:limit]) - len(jobs))

    def _where(self, clause: str, *values: object) -> list[Job]:
        return _readable(self._sql(f"SELECT data, id FROM history WHERE {clause}", values).fetchall())

    def _point(self, job: Job) -> None:
        self._sql("DELETE FROM pointers WHERE job = ?", (job.id,))
        names = (*job.parents, *job.copies)
        for target in {*names, *(_target(file.path) for file in job.files)}:
            self._sql("INSERT INTO pointers VALUES (?, ?)", (job.id, target))


class Batches:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def get(self, batch_id: str) -> Batch:
        """Format 1 had no record of a call, and nobody is still waiting on one of those."""
        row = self._sql("SELECT data FROM batches WHERE id = ?", (batch_id,)).fetchone()
        return _loaded(_BATCH, row[0], batch_id) if row else Batch(id=batch_id, answered=True)

    def save(self, batch: Batch) -> None:
        self._sql(
            "INSERT INTO batches VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET signature = ?2, data = ?3",
            (batch.id, batch.signature, _dumped(_BATCH, batch)),
        )

    def unsettled(self, signature: str) -> list[str]:
        """Newest first. One whose images were all made and handed over leaves the index, until it is next saved."""
        self._sql(
            "UPDATE batches SET signature = NULL WHERE signature = ? AND NOT EXISTS (SELECT 1 FROM history "
            "WHERE batch = batches.id AND (status != 'done' OR json_extract(history.data, '$.handed_over') IS NOT 1))",
            (signature,),
        )
        rows = self._sql("SELECT id FROM batches WHERE signature = ? ORDER BY rowid DESC", (signature,))
        return [row[0] for row in rows]


class Usage:
    """What has been asked of each provider lately, for pacing and for the daily limit."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def sends(self, provider: str) -> list[tuple[float, str]]:
        """When recent requests went, and at which tier."""
        return self._sql("SELECT at, tier FROM sends WHERE provider = ? ORDER BY at", (provider,)).fetchall()

    def note_send(self, provider: str, tier: str, now: float) -> None:
        self._sql("INSERT INTO sends VALUES (?, ?, ?)", (provider, tier, now))

    def pauses(self, provider: str) -> dict[str, float]:
        """Until when the provider wants no request of each tier."""
        rows = self._sql("SELECT tier, max(until) FROM pauses WHERE provider = ? GROUP BY tier", (provider,))
        return dict(rows.fetchall())

    def pause(self, provider: str, tier: str, now: float, seconds: float) -> None:
        self._sql("INSERT INTO pauses VALUES (?, ?, ?, ?)", (provider, tier, now, now + seconds))

    def spent(self, provider: str, since: float) -> int:
        found = self._sql("SELECT count(*) FROM spending WHERE provider = ? AND at >= ?", (provider, since))
        return int(found.fetchone()[0])

    def spend(self, job: Job, now: float) -> None:
        """Counts until the job is saved as unbilled."""
        provider = job.request.provider
        self._sql("DELETE FROM spending WHERE provider = ? AND at < ?", (provider, now - _KEEP_SPENDING))
        self._sql("INSERT OR REPLACE INTO spending VALUES (?, ?, ?)", (_charge(job), provider, now))

    def runners_in_line(self) -> set[str]:
        """Those that have lately asked for a turn. One that is frozen keeps no place from the others."""
        return {row[0] for row in self._sql("SELECT runner FROM line")}

    def stand_in_line(self, runner: str, now: float) -> None:
        self._sql("INSERT OR REPLACE INTO line VALUES (?, ?)", (runner, now))

    def forget_the_past(self, now: float) -> None:
        """And the future: after the clock is set back, what happened "later" would hold everything up."""
        self._sql("DELETE FROM sends WHERE abs(at - ?) > ?", (now, _KEEP_SENDS))
        self._sql("DELETE FROM pauses WHERE ? NOT BETWEEN since - 1 AND until", (now,))
        self._sql("DELETE FROM line WHERE abs(at - ?) > ?", (now, _HEARD_SECONDS))


def _dumped(codec: TypeAdapter[T], value: T) -> str:
    return codec.dump_json(value, exclude_defaults=True).decode()


def _loaded(codec: TypeAdapter[T], data: str, name: str) -> T:
    try:
        return codec.validate_json(data, extra="forbid")
    except ValidationError as invalid:
        if is_from_a_newer_release(invalid):
            raise Newer("history.newer", what=name) from None
        raise StoreDamaged("history.damaged_record") from None


def _job(data: str, job_id: str) -> Job:
    """One that merely has more fields can still be shown."""
    try:
        return _loaded(_JOB, data, job_id)
    except Newer:
        with suppress(ValidationError):
            return replace(_JOB.validate_json(data), read_only=True)
        raise


def _readable(rows: Sequence[Sequence[Any]]) -> list[Job]:
    jobs = []
    for data, job_id, *_ in rows:
        with suppress(Newer):
            jobs.append(_job(data, job_id))
    return jobs


def _changing(job: Job) -> tuple[object, ...]:
    words = "\n".join((job.request.prompt, *(file.path.name for file in job.files)))
    return job.status, job.runner, job.starred, "" if job.private else _folded(words), _dumped(_JOB, job)


def _words(query: str) -> list[str]:
    """Punctuation parts them, unless it is all that there is. An underscore belongs to ids and file names."""
    text = _folded(query)
    spaced = "".join(" " if unicodedata.category(c)[0] == "P" and c != "_" else c for c in text)
    return list(dict.fromkeys(spaced.split() or text.split()))


def _matching(word: str) -> tuple[str, Sequence[object]]:
    """By substring rather than a full-text index, whose trigrams miss one- and two-character Chinese words."""
    if re.fullmatch(r"(img|bat)_[a-z0-9]{6}", word):  # which a camera's IMG_123456 looks like too
        return "(instr(search, ?) OR seq IN (SELECT seq FROM history WHERE id = ? OR batch = ?))", [word] * 3
    return "instr(search, ?)", [word]


def _charge(job: Job) -> str:
    """A job that is sent again after a billed failure counts twice."""
    return f"{job.id}/{job.round}" if job.round else job.id


def _unused(connection: sqlite3.Connection, prefix: str) -> str:
    while True:
        candidate = id_from(secrets.token_bytes(6), prefix)
        if not connection.execute("SELECT 1 FROM history WHERE id = ?1 OR batch = ?1", (candidate,)).fetchone():
            return candidate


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
        raise Refusal("history.cursor", cursor=quoted(cursor)) from None
