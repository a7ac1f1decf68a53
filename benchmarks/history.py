"""How listing, searching and totalling scale."""

import random
import time
from contextlib import closing
from decimal import Decimal

from agnes_mcp.domain import Cost, Endpoint, Generation, Receipt, Request
from agnes_mcp.service.library import spending
from agnes_mcp.store import Database
from benchmarks.measuring import compare
from tests.support import pictures
from tests.support.seeding import fill_history


def scaling(user):
    file, hosts = user.write("one.png", pictures.png(64, 64)), {}
    for count in (1000, 10_000, 100_000):
        fill_history(state := user.root / f"history of {count}", count, file, user.project)
        hosts[count] = user.host(env=user.env | {"AGNES_MCP_HOME": str(state)})

    def listing(count, **arguments):
        return lambda: hosts[count].history(**arguments)

    yield compare("A page of 100,000 / of 1,000", listing(100_000), listing(1000), 2, 101)
    for name in ("starred", "project"):
        gallery = {name: True, "limit": 100}
        assert len(listing(100_000, **gallery)()) == 100
        yield compare(f"The same, 100 by {name}", listing(100_000, **gallery), listing(1000, **gallery), 2, 51)
    yield compare(
        "A search with no hit, 100,000 / 10,000",
        listing(100_000, query="zebra"),
        listing(10_000, query="zebra"),
        12,
        31,
    )


def totals(user):
    """Of a month in which ten projects used three models, at a different reported cost each time."""
    dice, now = random.Random(1), time.time()
    with closing(Database(user.state / "history.db")) as database, database.writing() as tables:
        for number in range(100_000):
            generation = Generation(
                id=f"img_{number}",
                request=Request(provider="relay", model=f"gpt-image-{dice.randint(2, 4)}", prompt=""),
                output_dir=user.output,
                project=user.root / f"project {dice.randrange(10)}",
                phase="done",
                receipt=Receipt(cost=Cost(Decimal(dice.randrange(10**6)) / 10**7, "USD")),
            )
            tables.charges.reserve(generation, now - 25 * (100_000 - number), Endpoint(name="relay"))
            tables.charges.follow(generation)

    def add_up():
        with database.reading() as tables:
            assert spending.breakdown(tables.charges.subtotals((0, now))).spending.images == 100_000

    def start_up():
        assert user.run("spending", "--since", "2999-01-01").returncode == 0

    with closing(database):
        user.env["AGNES_MCP_HOME"] = str(user.root / "an empty home")
        yield compare("Totals of 100,000 / the command's start-up", add_up, start_up, 0.1, 15)
