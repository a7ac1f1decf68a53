"""One transaction's view of the database: the tables, and all that concerns more than one of them."""

import math
import re
import sqlite3
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.domain import Asset, Cell, Entry, Generation, Image, Original
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.frozen import Frozen
from agnes_mcp.store import lifecycle
from agnes_mcp.store.assets import Assets
from agnes_mcp.store.batches import Batches
from agnes_mcp.store.charges import Charges
from agnes_mcp.store.generations import Generations
from agnes_mcp.store.origins import Origins
from agnes_mcp.store.rows import links_of, spelled, unused_id
from agnes_mcp.store.usage import Usage

_COPY_NAME = re.compile(r"[0-9a-f]{32}\.\w+")


class Removed(Frozen):
    assets: list[str]
    copies: list[str]  # the copies in the data folder that the deleted image used


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.generations, self.assets = Generations(connection), Assets(connection)
        self.batches, self.usage = Batches(connection), Usage(connection)
        self.charges, self.origins = Charges(connection), Origins(connection)
        self._connection = connection

    # Reading

    def image(self, image_id: str) -> Image | None:
        if asset := self.assets.get(image_id):
            return self.image_of(asset)
        generation = self.generations.get(image_id)
        return self.main_image(generation) if generation else None

    def main_image(self, generation: Generation) -> Image:
        """Return the generation's main image, or the bare original if the main asset is damaged."""
        return Image(self.assets.get(generation.main_asset) or _asset_for_original(generation), generation)

    def image_of(self, asset: Asset, entry: Entry | None = None) -> Image:
        generation = None
        if asset.generation:
            generation = self.generations.get(asset.generation)
        if not generation or not asset.file or asset.is_a_cell:
            return Image(asset, generation, entry)
        if asset.id == generation.main_asset and not asset.is_export:
            return Image(asset, generation, entry)
        ids = self._ids_of_files(generation)
        return Image(asset, generation, entry, number=ids.index(asset.id) + 1 if asset.id in ids else None)

    def images_in(self, batch_id: str) -> list[Image]:
        """Return the batch's images, leaving out any that are deleted or damaged."""
        images = []
        for entry in self.batches.get(batch_id).entries:
            with suppress(DamagedRecord):
                if asset := self.assets.get(entry.asset):
                    images.append(self.image_of(asset, entry))
        return images

    def images_at(self, path: Path) -> list[Image]:
        """Return the images whose file is at this path, latest first. An original is an image with no steps."""
        images = []
        for asset in self.assets.at(path):
            with suppress(DamagedRecord):
                images.append(self.image_of(asset))
        for generation in self.generations.linking_to(path):
            main = self.main_image(generation)
            images.append(Image(_asset_for_original(generation), generation) if main.asset.file else main)
        return images

    def files_of(self, generation: Generation) -> list[Asset]:
        """Return the generation's assets that have a file, the main asset first and then the oldest."""
        return [asset for asset in map(self.assets.get, self._ids_of_files(generation)) if asset]

    def files_showing(self, image: Image) -> list[Asset]:
        """Return the files that show the image's picture. For a cell, the sheet's other cells are left out."""
        found = self.files_of(image.generation) if image.generation else []
        if not image.asset.is_a_cell:
            return found
        cell, same = image.asset.last_step(Cell), list[Asset]()
        for asset in found:
            is_made_of_one = any(each.file and each.file.path == asset.made_from for each in same)
            if asset.id == image.id or is_made_of_one or (cell and asset.last_step(Cell) == cell):
                same.append(asset)
        return same

    def _ids_of_files(self, generation: Generation) -> list[str]:
        ids = [asset_id for asset_id, _, file_name in self.assets.outlines(generation.id) if file_name]
        return sorted(ids, key=lambda asset_id: asset_id != generation.main_asset)

    def is_linked(self, target: str | Path) -> bool:
        found = self._connection.execute("SELECT 1 FROM links WHERE target = ?", (spelled(target),))
        return found.fetchone() is not None

    def all_files(self) -> list[Path]:
        """Return the paths of the originals and the written files of all generations."""
        rows = self._connection.execute(
            "SELECT DISTINCT target FROM links WHERE kind = 'generation' "
            "OR (kind = 'asset' AND owner IN (SELECT id FROM assets WHERE generation IS NOT NULL))"
        )
        return [path for (target,) in rows if (path := Path(target)).is_absolute()]

    def has_private(self) -> bool:
        query = (
            "SELECT 1 FROM generations WHERE private = 1 "
            "UNION ALL SELECT 1 FROM assets WHERE generation IS NULL AND private = 1"
        )
        return self._connection.execute(query).fetchone() is not None

    # Writing

    def new_batch_id(self) -> str:
        return unused_id(self._connection, "bat")

    def add_generation(self, draft: Generation, first_asset: Asset, *, imported: bool = False) -> Image:
        """Store a new generation and its first asset, which share one id."""
        new_id = draft.id or unused_id(self._connection, "img")
        generation = replace(draft, id=new_id, main_asset=new_id)
        asset = replace(first_asset, id=new_id, generation=new_id, sources=(Original(generation=new_id),))
        self.generations.insert(generation, imported=imported)
        self.assets.insert(asset)
        self.assets.update(asset)
        return Image(asset, self.save_generation(generation))

    def add_asset(self, draft: Asset) -> Asset:
        asset = replace(draft, id=draft.id or unused_id(self._connection, "img"))
        self.assets.insert(asset)
        return self.save_asset(asset)

    def save_generation(self, generation: Generation) -> Generation:
        self.generations.update(generation)
        self._update_search_index(generation)
        self.charges.follow(generation)
        return generation

    def save_asset(self, asset: Asset) -> Asset:
        self.assets.update(asset)
        with suppress(DamagedRecord):
            if asset.generation and (generation := self.generations.get(asset.generation)):
                self._update_search_index(generation)
        return asset

    def _update_search_index(self, generation: Generation) -> None:
        outlines, status = self.assets.outlines(generation.id), generation.status
        states = {asset_id: state for asset_id, state, _ in outlines}
        if status == "done" and states.get(generation.main_asset) in ("waiting", "building"):
            status = "running"
        original = [generation.original.path.name] if generation.original else []
        self.generations.index(generation, status, original + [name for _, _, name in outlines if name])

    def claim(self, asset: Asset) -> list[Asset]:
        """Give the asset's file to this asset, as the latest to name it, and return the assets that lose it."""
        if not asset.claim:
            return []
        losers = [other for other in self.assets.claiming(asset.claim) if other.id != asset.id]
        return [self.save_asset(lifecycle.supersede(loser)) for loser in losers]

    def pin(self, output: Asset, now: float) -> Asset:
        """Save an output as the one that its place should hold. It ranks as the latest, whatever the clock says."""
        before = self.assets.pin(output.place) if output.place else None
        pinned = max(now, math.nextafter(before.pinned, math.inf)) if before and before.pinned else now
        pinned_output = replace(output, pinned=pinned if output.place else None)
        return self.save_asset(pinned_output) if output.id else self.add_asset(pinned_output)

    def move_file(self, path: Path, new_path: Path | None) -> None:
        """Record that the file at `path` has moved, or is gone and another is in its place.

        An output whose file is gone stays known by its content. Its path is then one that no file has.
        """
        for asset in self.assets.at(path):
            assert asset.file
            nowhere = asset.output_dir / REPLACED_FOLDER / f"{asset.id}{path.suffix}"
            self.save_asset(replace(asset, file=replace(asset.file, path=new_path or nowhere)))
        for generation in self.generations.linking_to(path):
            moved = replace(generation.original, path=new_path) if generation.original and new_path else None
            self.save_generation(replace(generation, original=moved))

    def delete_image(self, image_id: str) -> Removed:
        """Delete an asset, or a generation with all its assets. No JSON is parsed, since it may be damaged."""
        asset_ids = list({image_id, *(asset_id for asset_id, _, _ in self.assets.outlines(image_id))})
        targets = [target for owner in asset_ids for target in links_of(self._connection, owner)]
        self.generations.delete(image_id)
        for asset_id in asset_ids:
            self.assets.delete(asset_id)
            self.batches.forget_asset(asset_id)
        return Removed(asset_ids, [target for target in targets if _COPY_NAME.fullmatch(target)])


def _asset_for_original(generation: Generation) -> Asset:
    """Return an asset that stands for the generation's original. It is never stored."""
    sources = (Original(generation=generation.id),)
    return Asset(sources=sources, generation=generation.id, output_dir=generation.output_dir, state="written")
