"""The database's formats. This list only ever grows: a released step is never changed.

Format 2 has new tables rather than changed ones, because a server or runner of format 1 may still have the file open.
It goes on writing to its own `jobs` table, from which `carry_over` copies each change.
"""

import json
import sqlite3
import sys
import time
from pathlib import Path
from typing import Any

_CARRIED = "\n"  # put in `jobs.search`, which format 1 overwrites at each save
_LINGER_SECONDS = 3600  # a format 1 server may still be waiting to read its finished job
_STALE = (
    f"(runner IS NULL AND CASE WHEN json_valid(data) THEN json_extract(data, '$.updated') END < ? - {_LINGER_SECONDS})"
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # `data` is the whole job as JSON. The other columns repeat the parts that queries need.
        """CREATE TABLE jobs (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            batch TEXT NOT NULL,
            created REAL NOT NULL,
            status TEXT NOT NULL,
            private INTEGER NOT NULL,
            provider TEXT NOT NULL,
            runner TEXT,
            fingerprint TEXT,
            search TEXT NOT NULL,
            data TEXT NOT NULL
        )""",
        # Holds all that a listing filters on, so that a search never reads the wide rows.
        "CREATE INDEX jobs_listing ON jobs (private, created, seq, status, search)",
        "CREATE INDEX jobs_by_batch ON jobs (batch)",
        "CREATE INDEX jobs_open ON jobs (runner, status, provider) WHERE runner IS NOT NULL",
        "CREATE INDEX jobs_joinable ON jobs (fingerprint) WHERE fingerprint IS NOT NULL",
        # What each job points at: its files, its parents and its reference copies.
        """CREATE TABLE links (
            job TEXT NOT NULL,
            target TEXT NOT NULL,
            PRIMARY KEY (job, target)
        ) WITHOUT ROWID""",
        "CREATE INDEX links_by_target ON links (target)",
        # Apart from the jobs, so that clearing the history resets neither a limit nor a pace.
        "CREATE TABLE spending (job TEXT PRIMARY KEY, provider TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID",
        "CREATE INDEX spending_by_day ON spending (provider, at)",
        "CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL)",
        """CREATE TABLE rests (
            provider TEXT NOT NULL,
            tier TEXT NOT NULL,
            until REAL NOT NULL,
            PRIMARY KEY (provider, tier)
        ) WITHOUT ROWID""",
    ),
    (
        """CREATE TABLE history (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            batch TEXT NOT NULL,
            created REAL NOT NULL,
            status TEXT NOT NULL,
            private INTEGER NOT NULL,
            project TEXT,
            runner TEXT,
            search TEXT NOT NULL,
            data TEXT NOT NULL
        )""",
        "CREATE INDEX history_listing ON history (private, created, seq, status, search)",
        "CREATE INDEX history_by_batch ON history (batch)",
        "CREATE INDEX history_open ON history (runner) WHERE runner IS NOT NULL",
        "CREATE TABLE pointers (job TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (job, target)) WITHOUT ROWID",
        "CREATE INDEX pointers_by_target ON pointers (target)",
        "CREATE TABLE batches (id TEXT PRIMARY KEY, signature TEXT, data TEXT NOT NULL)",
        "CREATE INDEX batches_by_signature ON batches (signature) WHERE signature IS NOT NULL",
        # Which job may write each contested file.
        "CREATE TABLE claims (path TEXT PRIMARY KEY, job TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX claims_by_job ON claims (job)",
        "CREATE TABLE pauses (provider TEXT NOT NULL, tier TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL)",
        "INSERT INTO pauses SELECT provider, tier, until - 600, until FROM rests",
        # When each runner last asked for a turn.
        "CREATE TABLE line (runner TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID",
    ),
    (
        "ALTER TABLE history ADD COLUMN starred INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX history_starred ON history (private, starred, created, seq) WHERE starred = 1",
        "CREATE INDEX history_by_project ON history (private, project, created, seq)",
    ),
)


def is_behind(connection: sqlite3.Connection) -> bool:
    row = connection.execute(f"SELECT 1 FROM jobs WHERE search != ? OR {_STALE}", (_CARRIED, time.time()))
    return row.fetchone() is not None


def carry_over(connection: sqlite3.Connection) -> None:
    """Copy what format 1 has written since the last time. A row that cannot be read stays where it is."""
    sql = connection.execute
    for job_id, search, data in sql(
        "SELECT id, search, data FROM jobs WHERE search != ? ORDER BY created, seq", (_CARRIED,)
    ).fetchall():
        try:
            old = json.loads(data)
            new = _in_format_2(old)
        except (ValueError, KeyError, TypeError, AttributeError):
            sql("UPDATE jobs SET search = ?, runner = 'unreadable' WHERE id = ?", (_CARRIED, job_id))
            continue
        sql(
            "INSERT INTO history (id, batch, created, status, private, project, runner, search, data) "
            "SELECT id, batch, created, status, private, ?, runner, ?, ? FROM jobs WHERE id = ? "
            "ON CONFLICT (id) DO UPDATE SET (status, runner, search, data) = "
            "(excluded.status, excluded.runner, excluded.search, excluded.data)",
            (_folded(new.get("project")), search, json.dumps(new, ensure_ascii=False), job_id),
        )
        sql("DELETE FROM pointers WHERE job = ?", (job_id,))
        sql("INSERT INTO pointers SELECT job, target FROM links WHERE job = ?", (job_id,))
        if old["status"] != "done" and (wanted := new["delivery"].get("destination")):
            suffix = wanted.get("suffix") or f".{new['delivery']['recipe'].get('format', 'png')}"
            path = _folded(str(Path(wanted["folder"], wanted["stem"] + suffix)))
            sql("INSERT OR IGNORE INTO claims VALUES (?, ?)", (path, job_id))
        sql("UPDATE jobs SET search = ? WHERE id = ?", (_CARRIED, job_id))
    sql(f"DELETE FROM jobs WHERE {_STALE}", (time.time(),))
    sql("DELETE FROM links WHERE job NOT IN (SELECT id FROM jobs)")


def forget(connection: sqlite3.Connection, job_id: str) -> None:
    """Once format 2 has changed or deleted a job, its old row must not come back, nor its prompt linger."""
    connection.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
    connection.execute("DELETE FROM links WHERE job = ?", (job_id,))


def _in_format_2(old: dict[str, Any]) -> dict[str, Any]:
    def text(words: str) -> dict[str, Any]:
        return {"key": "verbatim", "values": {"text": words}}

    request, delivery, receipt = dict(old["request"]), dict(old["delivery"]), dict(old.get("receipt", {}))
    request["offer"] = {name: request.pop(name, None) for name in ("size", "ratio")}
    request["offer"]["pixels"] = delivery.pop("expected", None)
    delivery["recipe"] = {"pixels" if name == "exact" else name: v for name, v in delivery.pop("shape", {}).items()}
    receipt["layout"] = receipt.pop("shape", "")

    phase = old["status"]
    if phase in ("queued", "running") and (old.get("original") or receipt.get("link")):
        phase = "processing" if old.get("original") else "downloading"
    unchanged = ("id", "batch", "project", "created", "updated", "subject", "parents", "private", "wait", "retries")
    return {name: old[name] for name in (*unchanged, "attempts", "original") if name in old} | {
        "request": request,
        "delivery": delivery,
        "receipt": receipt,
        "phase": "sent" if phase == "running" else phase,
        "assignment": old.get("runner") and {"runner": old["runner"]},
        "unwanted": old.get("demand") == "withdrawn",
        "handed_over": True,
        "key_source": old.get("key_source") and text(old["key_source"]),
        "outputs": [*([old["export"] | {"main": True}] if "export" in old else []), *old.get("later_exports", ())],
        "notes": [text(note) for note in old.get("notes", ())],
        "error": old.get("error") and old["error"] | {"message": text(old["error"]["message"])},
    }


def _folded(path: str | None) -> str | None:
    return path and (path.lower() if sys.platform in ("win32", "darwin") else path)
