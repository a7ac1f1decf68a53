"""Batches and jobs: their life cycle, and the SQLite database in which every process of one user shares them."""

from agnes_mcp.store import lifecycle
from agnes_mcp.store.database import Database
from agnes_mcp.store.tables import Filter, Tables, id_from

__all__ = ["Database", "Filter", "Tables", "id_from", "lifecycle"]
