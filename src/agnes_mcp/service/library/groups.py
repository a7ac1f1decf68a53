"""Images that belong together: the cells of a sheet, and the pictures of a series."""

from dataclasses import dataclass
from typing import Literal

from agnes_mcp.domain import Generation
from agnes_mcp.store import Tables


@dataclass(frozen=True)
class Group:
    kind: Literal["sheet", "series"]
    id: str  # of the sheet, or of the series' batch
    members: tuple[str, ...]  # in their order


class Groups:
    """Within one transaction, in which each is looked up once."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._series: dict[str, Group] = {}

    def of(self, generation: Generation | None) -> Group | None:
        if not generation:
            return None
        group = self._sheet(generation)
        if not group.members and generation.request.in_a_series:
            group = self._series.get(generation.batch) or self._find_series(generation.batch)
        return group if len(group.members) > 1 else None

    def _sheet(self, generation: Generation) -> Group:
        """A cell that has a file for each of several sizes stands once."""
        cells: dict[str, str] = {}
        if len(self._tables.assets.outlines(generation.id)) > 1:
            for asset in self._tables.assets.of_generation(generation.id):
                if asset.request and asset.has_own_id:
                    cells.setdefault(asset.request.key, asset.id)
        return Group("sheet", generation.id, tuple(cells.values()))

    def _find_series(self, batch: str) -> Group:
        members = tuple(each.id for each in self._tables.generations.bought_by(batch))
        return self._series.setdefault(batch, Group("series", batch, members))
