"""Bringing formats 1 and 2 to format 3, as far as the next migration reads it. A job was a purchase and its files."""

import json
import sqlite3
from typing import Any

from agnes_mcp.store.migrations import format_5_tables
from agnes_mcp.store.rows import spelled

FROM_FORMAT_1 = (
    *format_5_tables.SINCE_2,
    "INSERT INTO pauses SELECT provider, tier, until - 600, until FROM rests",
    # These are dropped again before the transaction ends, so they need no types and no indexes.
    "CREATE TABLE history (seq INTEGER PRIMARY KEY, id UNIQUE, batch, created, status, private, project, runner, "
    "search, data)",
    "CREATE TABLE batches (id, data)",
    "CREATE TABLE claims (path, job)",
)
FROM_FORMAT_2 = ("ALTER TABLE history ADD COLUMN starred INTEGER NOT NULL DEFAULT 0",)
_COPIED = "\n"  # in `jobs.search`, how formats 2 and 3 marked a row of format 1 that they had taken over


def take_over_format_1(connection: sqlite3.Connection) -> None:
    """Copy format 1's jobs into `history`. An old release could keep writing them alongside formats 2 and 3."""
    query = "SELECT id, data FROM jobs WHERE search != ? OR runner = 'unreadable' ORDER BY created, seq"
    for job_id, data in connection.execute(query, (_COPIED,)).fetchall():
        project = None
        try:
            job = _convert_to_format_2(json.loads(data))
            data, project = json.dumps(job), job.get("project")
        except (ValueError, KeyError, TypeError, AttributeError):
            pass  # it stays as it is, a damaged record
        connection.execute(
            "INSERT INTO history (id, batch, created, status, private, project, runner, search, data) "
            "SELECT id, batch, created, status, private, ?, runner, search, ? FROM jobs WHERE id = ? "
            "ON CONFLICT (id) DO UPDATE SET (status, runner, search, data) = "
            "(excluded.status, excluded.runner, excluded.search, excluded.data)",
            (spelled(project) if project else None, data, job_id),
        )


def _convert_to_format_2(old: dict[str, Any]) -> dict[str, Any]:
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
