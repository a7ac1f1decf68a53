"""Knowing a generated file again after its folder has been moved or copied, as into another worktree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp.domain import Asset, Image
from agnes_mcp.errors import DamagedRecord
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.store import Tables


@dataclass(frozen=True)
class Move:
    """All that was under `old` is under `new`, or is there too."""

    old: Path
    new: Path

    @classmethod
    def between(cls, old: Path, new: Path) -> "Move":
        """Of as much as can have gone along, since a picture's other sizes may lie in folders beside its own."""
        while old.name and old.name == new.name:
            old, new = old.parent, new.parent
        return cls(old, new)

    @property
    def undone(self) -> "Move":
        return Move(self.new, self.old)

    def of_path(self, path: Path) -> Path:
        return self.new / path.relative_to(self.old) if path.is_relative_to(self.old) else path

    def of(self, asset: Asset) -> Asset:
        """Its record as it would be at the new place. Its file has its name there, though it may be replaced here."""
        if not asset.destination:
            return asset
        old_name, new_name = (Path(on_any_disk(folder)) for folder in (self.old, self.new))
        destination = replace(asset.destination, folder=self.of_path(asset.destination.folder))
        return replace(
            asset,
            destination=destination,
            name=on_any_disk(Move(old_name, new_name).of_path(Path(asset.name))),
            file=replace(asset.file, path=destination.path(asset.file.format)) if asset.file else None,
            made_from=self.of_path(asset.made_from) if asset.made_from else None,
            moved_to=self.new,
        )


def moved_here(tables: Tables, path: Path, digest: str) -> Image | None:
    """The generated image whose file had this name and content in another folder. Nothing is stored about it."""
    for asset in tables.assets.with_file(path.name, digest):
        if not (asset.generation and asset.destination):
            continue
        moved = Move.between(asset.destination.folder, path.parent).of(asset)
        if moved.file and moved.file.path == path:
            with suppress(DamagedRecord):
                return replace(tables.image_of(asset), asset=moved)
    return None


def has_copies(assets: Sequence[Asset]) -> bool:
    """Whether a generation's files are known in several projects, which then share its id."""
    return any(asset.moved_to for asset in assets)


def is_in(project: Path | None, asset: Asset) -> bool:
    return project is not None and asset.path is not None and asset.path.is_relative_to(project)
