"""The table of assets, which also records the asks that each file answers and the output that each path should hold."""

import os
from collections.abc import Sequence
from pathlib import Path

from agnes_mcp.domain import Asset
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.store.rows import (
    Condition,
    JsonTable,
    Position,
    as_source,
    codec_of,
    in_set,
    linking_to,
    searchable_path,
    set_links,
    spelled,
)

_MAX_RECENT_CALLS = 8  # how many earlier calls to search for one that a single call repeats
_MAX_SAME_DIGEST = 20  # placeholders and copies can give very many outputs the same bytes
_ANSWERS_PICTURE = "seq IN (SELECT asset FROM asks WHERE picture = ?)"


class Assets(JsonTable[Asset]):
    """Queries on the table of assets. Make changes through `Tables`, which keeps the other tables in step."""

    name, kind = "assets", Asset

    def insert(self, asset: Asset) -> None:
        self._sql(
            "INSERT INTO assets (id, generation, created, private) VALUES (?, ?, ?, ?)",
            (asset.id, asset.generation, asset.created, asset.private),
        )

    def update(self, asset: Asset) -> None:
        # Defaults are stored too, since each step's `kind` is a default.
        columns = {
            "id": asset.id,
            "state": asset.state,
            "builder": asset.builder,
            "project": spelled(asset.project) if asset.project else None,
            "name": _name_asked_for(asset),
            "place": spelled(asset.place) if asset.place else None,
            "pinned": asset.pinned,
            "digest": asset.file.digest if asset.file else None,
            "claim": spelled(asset.claim) if asset.claim and asset.is_open else None,
            "file_name": searchable_path(asset.file.path, asset.project) if asset.file else None,
            "data": codec_of(Asset).dump_json(asset, exclude_none=True).decode(),
        }
        self._sql(f"UPDATE assets SET {', '.join(f'{name} = :{name}' for name in columns)} WHERE id = :id", columns)
        self._connection.executemany(
            "INSERT OR IGNORE INTO asks SELECT ?, seq FROM assets WHERE id = ?",
            {(ask.picture, asset.id) for ask in asset.asks if ask.picture},
        )
        file = [asset.file.path] if asset.file else []
        given = [*asset.given, *asset.logos, *filter(None, [asset.folder])]
        sources = [name for each in given if asset.destination for name in as_source(each.path, asset.project)]
        targets: list[str | Path] = [*asset.copies, *file, *sources]
        targets += [in_set(asset.set_name)] if asset.set_name else []
        set_links(self._connection, "asset", asset.id, targets)

    def delete(self, asset_id: str) -> None:
        self._sql("DELETE FROM asks WHERE asset = (SELECT seq FROM assets WHERE id = ?)", (asset_id,))
        self._sql("DELETE FROM assets WHERE id = ?", (asset_id,))
        set_links(self._connection, "asset", asset_id, ())

    def get(self, asset_id: str) -> Asset | None:
        return self._first("id = ?", asset_id)

    def of_generation(self, generation_id: str) -> list[Asset]:
        return self._where("generation = ? ORDER BY seq", generation_id)

    def outlines(self, generation_id: str) -> list[tuple[str, str, str | None]]:
        """Return the id, state and file name of a generation's assets, oldest first, without parsing their JSON."""
        query = "SELECT id, state, file_name FROM assets WHERE generation = ? ORDER BY seq"
        return self._sql(query, (generation_id,)).fetchall()

    def with_a_builder(self) -> list[Asset]:
        return self._where("builder IS NOT NULL ORDER BY +seq")

    def claiming(self, path: Path) -> list[Asset]:
        """Return the unfinished assets that claim this path."""
        return self._where("claim = ?", spelled(path))

    def at(self, path: Path) -> list[Asset]:
        """Return the assets whose file is at this path, latest first."""
        return self._where(f"{linking_to('asset')} ORDER BY seq DESC", spelled(path))

    def pin(self, place: Path) -> Asset | None:
        """Return the output that this place should hold."""
        return next(iter(self.versions(place, limit=1)), None)

    def versions(self, place: Path, limit: int) -> list[Asset]:
        """Return the outputs that this place has held, latest first."""
        return self._where("place = ? AND pinned IS NOT NULL ORDER BY pinned DESC LIMIT ?", spelled(place), limit)

    def when_replaced(self, output: Asset) -> float | None:
        """Return the time of the call that put another file in this output's place, if one has."""
        query = "SELECT created FROM assets WHERE place = ? AND pinned > ? ORDER BY pinned LIMIT 1"
        row = self._sql(query, (spelled(output.place), output.pinned)).fetchone() if output.place else None
        return row[0] if row else None

    def meant_for(self, place: Path) -> Asset | None:
        """Return the latest asset that was to be written to this place, whatever became of the asset."""
        return self._first("place = ? ORDER BY seq DESC", spelled(place))

    def with_digest(self, digest: str, place: Path) -> list[Asset]:
        """Return the outputs that had this content, wherever they were written: first this place's, then the latest."""
        order = "place IS ? DESC, pinned DESC, seq DESC"
        return self._where(f"digest = ? ORDER BY {order} LIMIT {_MAX_SAME_DIGEST}", digest, spelled(place))

    def answering(self, picture: str) -> list[Asset]:
        """Return the assets that answer an ask for this picture, in any project and state, latest first."""
        return self._where(f"{_ANSWERS_PICTURE} ORDER BY seq DESC", picture)

    def answering_with_name(self, wanted: Asset, picture: str) -> list[Asset]:
        """Return the latest assets that answer an ask for `picture` under `wanted`'s name, with any extension."""
        return self._where(
            "seq IN (SELECT asset FROM asks CROSS JOIN assets ON seq = asset WHERE picture = ? AND name = ? "
            f"ORDER BY asset DESC LIMIT {_MAX_RECENT_CALLS}) ORDER BY seq DESC",
            picture,
            _name_asked_for(wanted),
        )

    def made_from(self, path: Path, project: Path | None) -> list[Asset]:
        """Return the named files that were made from this path, or from the same path within any other project."""
        names = as_source(path, project)
        return self._where(f"{' OR '.join([linking_to('asset')] * len(names))} ORDER BY seq", *names)

    def of_set(self, name: str, limit: int) -> list[Asset]:
        """Return every take of every member of a set, oldest first."""
        return self._where(f"{linking_to('asset')} ORDER BY seq LIMIT ?", in_set(name), limit)

    def places_under(self, folder: Path) -> list[str]:
        """Return the paths in a folder, at any depth, that a file has been written to."""
        query = "SELECT DISTINCT place FROM assets WHERE place > ? AND place < ? AND pinned IS NOT NULL"
        start = spelled(folder)
        return [place for (place,) in self._sql(query, (start + os.sep, start + chr(ord(os.sep) + 1)))]

    def projects(self) -> list[Path]:
        """Return the projects that have a named file."""
        samples = self._one_of_each_project("pinned IS NOT NULL")
        return [asset.project for asset, _ in samples if asset and asset.project and not asset.private]

    def latest_purchases_in(self, project: Path, limit: int) -> list[Asset]:
        clause = "project = ? AND pinned IS NOT NULL AND +generation IS NOT NULL ORDER BY pinned DESC LIMIT ?"
        return self._where(clause, spelled(project), limit)

    def without_a_generation(self, conditions: Sequence[Condition], limit: int) -> list[tuple[Asset, Position]]:
        """Return the written files, such as decks, that no generation's record lists, newest first."""
        found = self._newest([("generation IS NULL AND file_name IS NOT NULL", ()), *conditions], limit)
        return [(asset, position) for asset, position in found if asset]

    def ids_without_a_generation(self, *, private: bool, before: float) -> list[str]:
        """Return the ids of the assets, created before this time, that have no generation and no builder."""
        query = "SELECT id FROM assets WHERE generation IS NULL AND private = ? AND created < ? AND +builder IS NULL"
        return [row[0] for row in self._sql(query, (private, before))]


def _name_asked_for(asset: Asset) -> str:
    if destination := asset.destination:
        return on_any_disk(destination.folder / (destination.taken_stem or destination.stem))
    return on_any_disk((asset.project or Path()) / "*")
