"""How listing and searching scale, through the tool."""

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
