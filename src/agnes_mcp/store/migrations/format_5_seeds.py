"""Finding the seed with which each set of format 3 was run.

In format 3 a set's seed rose from file to file. Format 4 took any lower seed in the same folder for the set's own, even
the seed of an earlier run whose pictures had been replaced.
"""

import itertools
import json
import sqlite3
from collections import defaultdict

from agnes_mcp.frozen import Frozen
from agnes_mcp.store.migrations.format_4 import request_key
from agnes_mcp.store.migrations.format_4_assets import Json

_LONGEST_SET = 1000
_SEEDED_QUERY = """
    SELECT generations.id, batch, stands_for, json_extract(generations.data, '$.request'),
        json_extract(assets.data, '$.destination.folder'), name
    FROM generations JOIN assets USING (id)
    WHERE stands_for IS NOT NULL AND json_valid(generations.data) AND json_valid(assets.data)
        AND json_extract(generations.data, '$.request.seed') IS NOT NULL
    ORDER BY generations.seq
"""


class _SeededGeneration(Frozen):
    id: str
    batch: str
    stands_for: str
    request: Json
    folder: str
    name: str

    @property
    def variant(self) -> int:
        return int(self.request.get("variant", 0))

    def key_if_run_with(self, seed: int) -> str:
        return request_key(self.request | {"seed": seed + self.variant})

    @property
    def is_of_format_3(self) -> bool:
        seed = self.request["seed"]
        return self.stands_for in map(self.key_if_run_with, range(seed, seed - _LONGEST_SET, -1))


def correct_the_seeds_of_sets(connection: sqlite3.Connection) -> None:
    rows = [
        _SeededGeneration(image_id, batch, stands_for, json.loads(request), folder, name)
        for image_id, batch, stands_for, request, folder, name in connection.execute(_SEEDED_QUERY)
    ]
    seeds_by_folder = defaultdict[str, dict[tuple[str, int], int]](dict)  # each file's seed, after each batch
    for _, members in itertools.groupby((row for row in rows if row.is_of_format_3), key=lambda row: row.batch):
        batch = list(members)
        for each in batch:
            seeds_by_folder[each.folder][each.name, each.variant] = each.request["seed"]
        for each in batch:
            first, seeds = each.request["seed"], set(seeds_by_folder[each.folder].values())
            while first - 1 in seeds:
                first -= 1
            connection.execute(
                "UPDATE generations SET stands_for = ?1, data = json_set(data, '$.stands_for', ?1) WHERE id = ?2",
                (each.key_if_run_with(first), each.id),
            )
