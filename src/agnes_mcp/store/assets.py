"""The table of assets."""

import sqlite3
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter

from agnes_mcp.domain import Asset, SourceFile
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.store.rows import Loader, linking_to, set_links, spelled

CODEC = TypeAdapter(Asset)
_LATEST_TAKES = 8  # as far back as a call looks for the same request
_OF_A_REQUEST = (
    "(key = ? OR generation IN (SELECT id FROM generations WHERE key = ? OR stands_for = ?)) AND +name != ''"
)


class Assets:
    """Changes go through `Tables`, which keeps the other tables in step."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._sql = connection, connection.execute
        self._load = Loader(CODEC)

    def insert(self, asset: Asset) -> None:
        self._sql(
            "INSERT INTO assets (id, generation, created, private) VALUES (?, ?, ?, ?)",
            (asset.id, asset.generation, asset.created, asset.private),
        )

    def update(self, asset: Asset) -> None:
        columns = {
            "id": asset.id,
            "state": asset.state,
            "builder": asset.builder,
            "name": asset.name,
            "final_name": on_any_disk(asset.destination.folder / asset.destination.stem) if asset.destination else None,
            "key": asset.request_key,
            "claim": spelled(asset.claim) if asset.claim and asset.is_open else None,
            "made_from": spelled(asset.made_from) if asset.made_from else None,
            "file_name": asset.file.path.name if asset.file else None,
            "data": CODEC.dump_json(asset, exclude_none=True).decode(),  # with its defaults, since `kind` is one
        }
        self._sql(f"UPDATE assets SET {', '.join(f'{name} = :{name}' for name in columns)} WHERE id = :id", columns)
        file = [asset.file.path] if asset.file else []
        targets: list[str | Path] = [*asset.copies, *file]
        set_links(self._connection, "asset", asset.id, targets)

    def delete(self, asset_id: str) -> None:
        self._sql("DELETE FROM assets WHERE id = ?", (asset_id,))
        set_links(self._connection, "asset", asset_id, ())

    def get(self, asset_id: str) -> Asset | None:
        return next(iter(self._where("id = ?", asset_id)), None)

    def of_generation(self, generation_id: str) -> list[Asset]:
        return self._where("generation = ? ORDER BY seq", generation_id)

    def outlines(self, generation_id: str) -> list[tuple[str, str, str | None]]:
        """The id, state and file name of each of a generation's assets, oldest first, without reading them whole."""
        query = "SELECT id, state, file_name FROM assets WHERE generation = ? ORDER BY seq"
        return self._sql(query, (generation_id,)).fetchall()

    def with_a_builder(self) -> list[Asset]:
        return self._where("builder IS NOT NULL ORDER BY +seq")

    def claiming(self, path: Path) -> list[Asset]:
        """Those that are yet to be written there."""
        return self._where("claim = ?", spelled(path))

    def at(self, path: Path) -> list[Asset]:
        """Those whose file this is, latest first."""
        return self._where(f"{linking_to('asset')} ORDER BY seq DESC", spelled(path))

    def made_from(self, path: Path) -> list[Asset]:
        return self._where("made_from = ? ORDER BY seq", spelled(path))

    def joined_from(self, path: Path) -> list[Asset]:
        """Those of many sources, of which this is a later one and the first is in the same folder."""
        folder = spelled(path.parent)
        clause = "made_from > ? AND made_from < ? AND json_valid(data) AND json_array_length(data, '$.sources') > 1"
        joined = self._where(f"{clause} ORDER BY seq", folder, f"{folder}\U0010ffff")
        return [each for each in joined if path in (s.path for s in each.sources[1:] if isinstance(s, SourceFile))]

    def with_file(self, name: str, digest: str) -> list[Asset]:
        """Those whose file has that name and content, in whatever folder, latest first."""
        has_the_content = "json_valid(data) AND json_extract(data, '$.file.digest') = ?"
        return self._where(f"file_name = ? AND {has_the_content} ORDER BY seq DESC", name, digest)

    def meant_for(self, path: Path) -> list[Asset]:
        """Those that were to be written there, whatever became of them, latest first."""
        named = self._where("final_name = ? ORDER BY seq DESC", on_any_disk(path.with_suffix("")))
        return [asset for asset in named if asset.path == path]

    def of_request(self, key: str) -> list[Asset]:
        """Those that a request was to fill, latest first."""
        return self._where(f"{_OF_A_REQUEST} ORDER BY seq DESC LIMIT {_LATEST_TAKES}", key, key, key)

    def asked_for(self, key: str, names: Collection[str]) -> list[Asset]:
        """Those of them that have one of these names."""
        marks = ", ".join("?" * len(names))
        has_the_name = f"(+name IN ({marks}) OR +final_name IN ({marks}))"
        clause = f"{_OF_A_REQUEST} AND {has_the_name} ORDER BY seq DESC LIMIT {_LATEST_TAKES}"
        return self._where(clause, key, key, key, *names, *names)

    def ids_without_a_generation(self, *, private: bool, before: float) -> list[str]:
        """Of those that have ended."""
        query = "SELECT id FROM assets WHERE generation IS NULL AND private = ? AND created < ? AND +builder IS NULL"
        return [row[0] for row in self._sql(query, (private, before))]

    def _where(self, clause: str, *values: object) -> list[Asset]:
        return self._load.all(self._sql(f"SELECT data FROM assets WHERE {clause}", values).fetchall())
