"""Format 4 splits each job into a generation and its assets.

The migration works on plain JSON and uses none of today's classes, so that it stays the same when they change. It
fills the tables of format 5, whose migration then completes the rows.
"""

import hashlib
import itertools
import json
import re
import sqlite3
from collections import Counter
from pathlib import Path
from typing import Any

from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.store.migrations.format_4_assets import Json, assets_of, path_of
from agnes_mcp.store.migrations.format_5_tables import SINCE_4, SINCE_5
from agnes_mcp.store.rows import spelled

TABLES = ("DROP TABLE links", "ALTER TABLE batches RENAME TO old_batches", *SINCE_4, *SINCE_5)
OLD_TABLES_DROPPED = tuple(
    f"DROP TABLE IF EXISTS {table}" for table in ("jobs", "rests", "history", "pointers", "claims", "old_batches")
)
_UNCHANGED_FIELDS = (
    *("id", "batch", "project", "created", "updated", "subject", "parents", "private", "starred", "assignment"),
    *("round", "adoptions", "resumed", "unwanted", "wait", "key_source", "attempts", "receipt", "original", "error"),
)
_DAMAGED_ROW_ERRORS = (ValueError, KeyError, TypeError, AttributeError, IndexError)


def convert(connection: sqlite3.Connection) -> None:
    conversion = _Conversion(connection)
    rows = connection.execute("SELECT batch, seq, data FROM history ORDER BY batch, seq")
    for batch_id, members in itertools.groupby(rows, key=lambda row: row[0]):
        conversion.add_batch(batch_id, [(seq, data) for _, seq, data in members])


class _Conversion:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def add_batch(self, batch_id: str, members: list[tuple[int, str]]) -> None:
        batch = self._query_json("SELECT data FROM old_batches WHERE id = ?", batch_id) or {"answered": True}
        variants, entries = Counter[str](), []
        for seq, data in members:
            self._copy_row(seq)
            try:
                entries.append({"asset": self._add_job(json.loads(data), batch, variants)})
            except _DAMAGED_ROW_ERRORS:
                continue  # the row keeps its old text, as a damaged record
        kept = {name: batch[name] for name in ("created", "answered") if name in batch}
        self._sql(
            "INSERT INTO batches VALUES (?, ?)", (batch_id, json.dumps(kept | {"id": batch_id, "entries": entries}))
        )
        self._link("batch", batch_id, [entry["asset"] for entry in entries])

    def _copy_row(self, seq: int) -> None:
        columns = "seq, id, batch, created, private, project, status, starred, search, data"
        self._sql(f"INSERT INTO generations ({columns}) SELECT {columns} FROM history WHERE seq = ?", (seq,))

    def _add_job(self, job: Json, batch: Json, variants: Counter[str]) -> str:
        name = _name_of(job)
        request = _request_of(job)
        alike = request_key(request | {"seed": None}) + name
        request["variant"] = variants[alike]
        variants[alike] += 1

        main, *exports = assets_of(job, holds_its_claim=self._holds_its_claim(job))
        main |= {"name": name, "made_from": self._source_of(job)}
        generation = _generation_of(job, request, batch) | {"notes": main.pop("other_notes")}
        generation["stands_for"] = _key_in_a_set(request) if job["delivery"].get("destination") else None
        is_open = generation["phase"] not in ("done", "failed", "cancelled")
        runner = job["assignment"]["runner"] if is_open else None
        self._sql(
            "UPDATE generations SET runner = ?, key = ?, stands_for = ?, data = ? WHERE id = ?",
            (runner, request_key(request), generation["stands_for"], json.dumps(generation), job["id"]),
        )
        original = [job["original"]["path"]] if job.get("original") else []
        references = (*request.get("references", ()), request.get("mask"), request.get("marked"))
        self._link("generation", job["id"], [*job.get("parents", ()), *_copy_names(*references), *original])
        for asset in (main, *exports):
            self._add_asset(asset, job)
        return str(job["id"])

    def _add_asset(self, asset: Json, job: Json) -> None:
        destination, file, patch = asset.get("destination"), asset.get("file"), job.get("patch") or {}
        is_claiming = (
            destination and asset["state"] == "waiting" and (destination.get("exact") or destination.get("overwrite"))
        )
        columns = {
            **{name: asset.get(name) for name in ("id", "generation", "created", "private", "state", "builder")},
            "name": asset.get("name", ""),
            "claim": spelled(path_of(job)) if is_claiming else None,
            "file_name": Path(file["path"]).name if file else None,
            "data": json.dumps(asset),
        }
        self._sql(f"INSERT INTO assets ({', '.join(columns)}) VALUES (:{', :'.join(columns)})", columns)
        self._link(
            "asset", asset["id"], _copy_names(patch.get("source"), patch.get("mask")) + ([file["path"]] if file else [])
        )

    def _holds_its_claim(self, job: Json) -> bool:
        """Return whether the job may write its file. Format 1 kept no claims, so an unclaimed file counts too."""
        holder = self._sql("SELECT job FROM claims WHERE path = ?", (spelled(path_of(job)),)).fetchone()
        return not holder or bool(holder[0] == job["id"])

    def _source_of(self, job: Json) -> str | None:
        """Return the path of the job's first reference, which was stored as an id if it had one, else as a path."""
        if not job["request"].get("references"):
            return None
        source = job["request"]["references"][0]["source"]
        if parent := self._query_json("SELECT data FROM history WHERE id = ?", source):
            return path_of(parent) or None
        return str(Path(job.get("project") or "", source))

    def _query_json(self, query: str, value: str) -> Json:
        row = self._sql(query, (value,)).fetchone()
        try:
            return dict(json.loads(row[0]))
        except _DAMAGED_ROW_ERRORS:
            return {}

    def _link(self, kind: str, owner: str, targets: list[str]) -> None:
        for target in targets:
            self._sql("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", (kind, owner, spelled(Path(target))))


def _request_of(job: Json) -> Json:
    renamed = {"offer": "model_size", "key": "key_colour"}
    return {renamed.get(name, name): value for name, value in job["request"].items()}


def _generation_of(job: Json, request: Json, batch: Json) -> Json:
    phase = job.get("phase", "queued")
    retries = dict(job.get("retries") or {})
    retries["refused"] = retries.pop("wrong_ways", ())
    return {name: job[name] for name in _UNCHANGED_FIELDS if name in job} | {
        "request": request,
        "output_dir": job["delivery"]["output_dir"],
        "main_asset": job["id"],
        "phase": "done" if phase == "processing" else phase,
        "retries": retries,
        "received": job.get("handed_over") or not batch.get("signature"),  # only a model's call had a signature
    }


def _name_of(job: Json) -> str:
    """Return the name that the job was asked for, without the number that told a call's files apart."""
    if not (destination := job["delivery"].get("destination")):
        return on_any_disk(Path(job.get("project") or "", "*"))
    stem = destination["stem"] if destination.get("exact") else re.sub(r"-\d+$", "", destination["stem"])
    return on_any_disk(Path(destination["folder"], stem))


def _key_in_a_set(request: Json) -> str | None:
    """Return the key of a seeded request as the first file of a set. `format_5_seeds` corrects that of the others."""
    seed = request.get("seed")
    return None if seed is None else request_key(request | {"seed": seed + request["variant"]})


def request_key(request: Json, more: Json | None = None) -> str:
    size, mask = request.get("model_size", {}), request.get("mask")
    decisive: dict[str, Any] = {
        **{name: request.get(name) for name in ("model", "prompt", "quality", "background", "seed")},
        "provider": request["provider"].lower(),
        "size": [size.get("size"), size.get("ratio")],
        "variant": request.get("variant", 0),
        "references": [reference["name"] for reference in request.get("references", ())],
        "mask": mask["name"] if mask else None,
        "extending": request.get("extending", False),
    }
    return hashlib.sha256(json.dumps(decisive | (more or {}), sort_keys=True).encode()).hexdigest()[:32]


def _copy_names(*references: Json | None) -> list[str]:
    return [
        reference[name] for reference in references if reference for name in ("name", "flat") if reference.get(name)
    ]
