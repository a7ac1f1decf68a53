"""Format 5 stores with each file the asks that it answers, its sources, and when it was pinned to its path.

Earlier formats worked these out from paths whenever they were needed. This does so one last time, on plain JSON.
"""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.store.migrations import format_5_asks, format_5_tables
from agnes_mcp.store.migrations.format_4 import request_key
from agnes_mcp.store.migrations.format_4_assets import Json
from agnes_mcp.store.migrations.format_5_seeds import correct_the_seeds_of_sets
from agnes_mcp.store.rows import as_source, in_set, searchable_path, spelled

_DAMAGED_ROW_ERRORS = (ValueError, KeyError, TypeError, AttributeError, IndexError)
_MAX_INHERITED_ASKS = 24
TABLES_FROM_FORMAT_4 = (
    "DROP INDEX generations_by_key",
    "DROP INDEX generations_standing_in",
    "DROP INDEX charges_totalled",
    "CREATE TABLE old_assets AS SELECT * FROM assets",  # a renamed table would keep the names of its indexes
    "DROP TABLE assets",
    *format_5_tables.SINCE_5,
    """INSERT INTO assets (seq, id, generation, created, private, state, builder, name, claim, file_name, data)
        SELECT seq, id, generation, created, private, state, builder, name, claim, file_name, data FROM old_assets""",
    "DROP TABLE old_assets",
)


def convert(connection: sqlite3.Connection) -> None:
    conversion = _Conversion(connection)
    rows = connection.execute(
        "SELECT assets.seq, assets.data, generations.data FROM assets "
        "LEFT JOIN generations ON generations.id = generation ORDER BY assets.seq"
    )
    for seq, asset, generation in rows:
        with suppress(*_DAMAGED_ROW_ERRORS):  # the row keeps its old text, as a damaged record
            conversion.add(seq, json.loads(asset), json.loads(generation or "{}"))
    conversion.pin_current_files()


class _Conversion:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute
        self._latest: dict[str, Json] = {}  # what was last written to each place
        self._current_rows: dict[str, int] = {}  # the row of the asset whose file each place has
        self._members: dict[tuple[str, str], Json] = {}  # by their generation, and for a cell its subject

    def add(self, seq: int, asset: Json, generation: Json) -> None:
        destination, file, project = asset.get("destination"), asset.get("file"), generation.get("project")
        place = _place_of(asset)
        asset |= {
            "project": project,
            "is_a_cell": asset.get("has_own_id", False),
            "given": self._given_sources(asset, generation),
        }
        asset["asks"] = self._asks(asset, generation, place)
        asset["starred"] = bool(asset["is_a_cell"] and asset.get("request") and generation.get("starred"))
        if member := self._member(asset, generation):
            asset["member"] = member
            self._sql("INSERT INTO links VALUES ('asset', ?, ?)", (asset["id"], in_set(member["set"])))
        asset["chosen"] = asset.get("created", 0) if any(ask.get("is_inherited") for ask in asset["asks"]) else 0
        if place and file and asset["state"] == "written":
            earlier = self._latest.get(place, {}).get("pinned", 0)
            asset["pinned"] = max(asset.get("created", 0), math.nextafter(earlier, math.inf))
            self._latest[place] = {name: asset.get(name) for name in ("pinned", "asks", "generation", "file")}
            self._current_rows |= {place: seq} if file["path"] == place else {}

        folder = Path(project) if project else None
        name = (
            Path(destination["folder"], destination.get("taken_stem") or destination["stem"]) if destination else None
        )
        columns = {
            "project": spelled(project) if project else None,
            "name": on_any_disk(name or Path(project or "", "*")),
            "place": spelled(place) if place else None,
            "pinned": asset.get("pinned"),
            "digest": file.get("digest") if file else None,
            "file_name": searchable_path(Path(file["path"]), folder) if file else None,
            "data": json.dumps({name: value for name, value in asset.items() if name not in _DROPPED_FIELDS}),
        }
        assignments = ", ".join(f"{name} = :{name}" for name in columns)
        self._sql(f"UPDATE assets SET {assignments} WHERE seq = :seq", columns | {"seq": seq})
        for picture in {ask["picture"] for ask in asset["asks"]} - {""}:
            self._sql("INSERT INTO asks VALUES (?, ?)", (picture, seq))
        for target in (name for each in asset["given"] if place for name in as_source(Path(each["path"]), folder)):
            self._sql("INSERT OR IGNORE INTO links VALUES ('asset', ?, ?)", (asset["id"], target))
        if place and file:
            more = f"\n{columns['file_name']}", asset.get("generation")
            self._sql("UPDATE generations SET search = search || ? WHERE id = ? AND NOT private", more)

    def _member(self, asset: Json, generation: Json) -> Json | None:
        """Return the asset's position in its sheet or series. A new take gets that of the picture that it redoes."""
        is_in_a_series = generation.get("request", {}).get("in_a_series")
        if asset.get("is_export") or not (asset.get("request") or is_in_a_series):
            return None
        subject, folder = asset.get("subject", ""), (asset.get("destination") or {}).get("folder")
        new = {"set": folder or generation["batch"], "index": len(self._members)}
        earlier = self._members.get((generation.get("redo_of", ""), subject))
        return self._members.setdefault((generation["id"], subject), earlier if earlier and not folder else new)

    def _given_sources(self, asset: Json, generation: Json) -> list[Json]:
        sources = [each for each in asset.get("sources", ()) if each["kind"] == "file" and not each.get("temporary")]
        digests = {each["path"]: each.get("digest") for each in sources}
        if not digests and asset.get("made_from"):
            digests = {asset["made_from"]: None if asset.get("is_export") else generation.get("source_digest")}
        paths = [each["path"] for each in sources] or digests
        written = {path: self._latest.get(path, {}).get("file") or {} for path in digests}
        is_ours = not sources or any(each.get("generated") for each in sources)
        return [
            {"path": path, "digest": digests[path] or (written[path].get("digest") if is_ours else None)}
            for path in paths
        ]

    def _asks(self, asset: Json, generation: Json, place: str | None) -> list[Json]:
        listed_as = asset.get("listed_as")
        list_folder = None if listed_as is None else listed_as.get("list_folder") or ""
        own = [ask | {"list_folder": list_folder} for ask in _own_asks(asset, generation, place)]
        earlier = self._latest.get(place or "", {})
        is_a_redo = generation.get("redo_of") is not None and generation["redo_of"] == earlier.get("generation")
        asset["is_a_choice"] = is_a_redo or (place is not None and asset.get("made_from") == place)
        passed_on = [ask for ask in earlier.get("asks", ()) if ask["picture"]] if asset["is_a_choice"] else []
        return [*(ask | {"is_inherited": True} for ask in passed_on[:_MAX_INHERITED_ASKS]), *own]

    def pin_current_files(self) -> None:
        """Pin the file that each place holds now. A rebuilt asset kept its old row, so row order is not enough."""
        for place, seq in self._current_rows.items():
            last = self._latest[place]["pinned"] + 1e-3
            self._sql(
                "UPDATE assets SET pinned = ?1, data = json_set(data, '$.pinned', ?1) WHERE seq = ?2 AND pinned < ?3",
                (last, seq, self._latest[place]["pinned"]),
            )


_DROPPED_FIELDS = ("has_own_id", "corrects", "name", "made_from", "moved_to", "listed_as")


def _place_of(asset: Json) -> str | None:
    if not (destination := asset.get("destination")):
        return None
    file_format = (asset.get("file") or asset.get("encoding", {})).get("format") or "png"
    return str(Path(destination["folder"], destination["stem"] + (destination.get("suffix") or f".{file_format}")))


def _own_asks(asset: Json, generation: Json, place: str | None) -> Iterator[Json]:
    if asset.get("is_export"):
        yield {"picture": "", "look": format_5_asks.hashed([each["digest"] for each in asset["given"]])}
        return
    is_settled = generation.get("received", True) and generation.get("phase") == "done"
    if not asset.get("name") or (not place and is_settled):
        return
    request = asset.get("request") or generation.get("first_request") or generation["request"]
    encoding = asset.get("encoding", {})
    ask = {"size": format_5_asks.size(asset.get("first_steps") or asset.get("steps", ()), encoding)}
    if place and asset.get("made_from") == place:
        ask["of_itself"] = format_5_asks.of_itself(request["prompt"], request.get("variant", 0))
    yield ask | {"picture": format_5_asks.picture(request)}
    for key in dict.fromkeys(
        filter(None, (_key_of(request), None if asset.get("request") else generation.get("stands_for")))
    ):
        yield ask | {"picture": key}
    if corrected := asset.get("corrects"):
        size = format_5_asks.size(corrected["steps"], encoding)
        yield {"picture": corrected["request_key"], "size": size, "is_inherited": True}


def _key_of(request: Json) -> str:
    own = [reference for reference in request.get("references", ()) if reference.get("role") != "leader"]
    more = {name: request[name] for name in ("frames", "in_a_series") if request.get(name)}
    return request_key(request | {"references": own}, more)


def swap_main_asset_ids(connection: sqlite3.Connection) -> None:
    """Swap asset ids so that each main asset has its generation's id, which now means the asset with that id."""
    pairs = connection.execute(
        "SELECT generations.id, assets.id FROM generations JOIN assets ON assets.id = "
        "CASE WHEN json_valid(generations.data) THEN json_extract(generations.data, '$.main_asset') END "
        "WHERE assets.id != generations.id"
    )
    for shown, main in pairs.fetchall():
        for old, new in ((shown, "?"), (main, shown), ("?", main)):
            connection.execute("UPDATE links SET owner = ? WHERE kind = 'asset' AND owner = ?", (new, old))
            connection.execute(
                "UPDATE assets SET id = ?1, data = CASE WHEN json_valid(data) THEN json_set(data, '$.id', ?1) "
                "ELSE data END WHERE id = ?2",
                (new, old),
            )
        batches = "id IN (SELECT owner FROM links WHERE target = ?2 AND kind = 'batch')"
        connection.execute(f"UPDATE batches SET data = replace(data, ?2, ?1) WHERE {batches}", (shown, main))
        connection.execute("UPDATE OR REPLACE links SET target = ? WHERE target = ? AND kind = 'batch'", (shown, main))
        connection.execute("UPDATE generations SET data = json_set(data, '$.main_asset', id) WHERE id = ?", (shown,))


STEPS = (correct_the_seeds_of_sets, convert, swap_main_asset_ids)
