"""The table of batches."""

from collections.abc import Sequence

from agnes_mcp.domain import Batch
from agnes_mcp.store.rows import JsonTable, codec_of, linking_to, set_links


class Batches(JsonTable[Batch]):
    name, kind = "batches", Batch

    def get(self, batch_id: str) -> Batch:
        """Return the batch. An unknown or damaged batch comes back empty and answered, so it holds up no image."""
        return self._first("id = ?", batch_id) or Batch(id=batch_id, answered=True)

    def add(self, batch: Batch) -> None:
        self.save(batch)
        set_links(self._connection, "batch", batch.id, [entry.asset for entry in batch.entries])

    def save(self, batch: Batch) -> None:
        data = codec_of(Batch).dump_json(batch, exclude_defaults=True).decode()
        self._sql("INSERT INTO batches VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET data = ?2", (batch.id, data))

    def having(self, asset_id: str) -> list[Batch]:
        """Return the batches of all the calls that have made or kept this asset."""
        return self._where(linking_to("batch"), asset_id)

    def with_exact_assets(self, asset_ids: Sequence[str]) -> Batch | None:
        """Return the batch that has exactly these assets in this order, if there is one."""
        for batch in self.having(asset_ids[0]):
            if [entry.asset for entry in batch.entries] == list(asset_ids):
                return batch
        return None

    def forget_asset(self, asset_id: str) -> None:
        """Unlink an asset from its batches, and delete any batch that is left with no assets."""
        owners = self._sql(f"SELECT id FROM batches WHERE {linking_to('batch')}", (asset_id,)).fetchall()
        self._sql("DELETE FROM links WHERE target = ? AND +kind = 'batch'", (asset_id,))
        is_empty = "NOT EXISTS (SELECT 1 FROM links WHERE kind = 'batch' AND owner = ?1)"
        self._connection.executemany(f"DELETE FROM batches WHERE id = ?1 AND {is_empty}", owners)
