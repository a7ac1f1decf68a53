"""Generations, assets and batches: their life cycles, and the database in which all processes share them."""

from agnes_mcp.store import lifecycle
from agnes_mcp.store.database import Database
from agnes_mcp.store.generations import Filter
from agnes_mcp.store.rows import id_from
from agnes_mcp.store.tables import Tables
