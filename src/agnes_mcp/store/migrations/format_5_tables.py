"""The tables of format 5, grouped by the format since which they have not changed."""

SINCE_1 = ("CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL)",)
SINCE_2 = (
    "CREATE TABLE pauses (provider TEXT NOT NULL, tier TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL)",
    # When each runner last asked for a turn.
    "CREATE TABLE line (runner TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID",
)
SINCE_4 = (
    # `data` is the whole value as JSON. The other columns repeat the parts that queries need.
    """CREATE TABLE generations (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        batch TEXT NOT NULL,
        created REAL NOT NULL,
        private INTEGER NOT NULL,
        project TEXT,
        status TEXT,
        runner TEXT,
        starred INTEGER,
        key TEXT,
        stands_for TEXT,
        search TEXT,
        data TEXT
    )""",
    # Holds all that a listing filters on, so that a search never reads the wide rows.
    "CREATE INDEX generations_listing ON generations (private, created, seq, status, search)",
    "CREATE INDEX generations_by_batch ON generations (batch)",
    "CREATE INDEX generations_by_project ON generations (private, project, created, seq)",
    "CREATE INDEX generations_open ON generations (runner) WHERE runner IS NOT NULL",
    "CREATE INDEX generations_starred ON generations (private, starred, created, seq) WHERE starred = 1",
    "CREATE TABLE batches (id TEXT PRIMARY KEY, data TEXT NOT NULL)",
    # What each row uses: files, parents and reference copies; and for a batch, its assets.
    "CREATE TABLE links (kind TEXT, owner TEXT, target TEXT, PRIMARY KEY (kind, owner, target)) WITHOUT ROWID",
    "CREATE INDEX links_by_target ON links (target)",
    """CREATE TABLE charges (
        seq INTEGER PRIMARY KEY,
        generation TEXT NOT NULL,
        provider TEXT NOT NULL,
        model TEXT NOT NULL,
        sort TEXT,
        project TEXT,
        at REAL NOT NULL,
        dated_ahead INTEGER NOT NULL DEFAULT 0,
        paid INTEGER NOT NULL,
        by_tokens INTEGER NOT NULL DEFAULT 0,
        state TEXT NOT NULL,
        amount INTEGER,
        currency TEXT,
        seconds REAL,
        by_price INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX charges_by_generation ON charges (generation)",
    "CREATE INDEX charges_by_day ON charges (provider, at)",
)
SINCE_5 = (
    """CREATE TABLE assets (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        generation TEXT,
        created REAL NOT NULL,
        private INTEGER NOT NULL,
        state TEXT,
        builder TEXT,
        project TEXT,
        name TEXT,
        place TEXT,
        pinned REAL,
        digest TEXT,
        claim TEXT,
        file_name TEXT,
        data TEXT
    )""",
    "CREATE INDEX assets_by_generation ON assets (generation, private, created)",
    "CREATE INDEX assets_by_place ON assets (place, pinned) WHERE place IS NOT NULL",
    "CREATE INDEX assets_by_project ON assets (project, pinned) WHERE pinned IS NOT NULL",
    "CREATE INDEX assets_by_digest ON assets (digest) WHERE digest IS NOT NULL",
    "CREATE INDEX assets_open ON assets (builder) WHERE builder IS NOT NULL",
    "CREATE INDEX assets_by_claim ON assets (claim) WHERE claim IS NOT NULL",
    "CREATE TABLE asks (picture TEXT, asset INTEGER, PRIMARY KEY (picture, asset)) WITHOUT ROWID",
    "CREATE INDEX asks_by_asset ON asks (asset)",
    "CREATE TABLE origins (project TEXT, origin TEXT, parted REAL NOT NULL, PRIMARY KEY (project, origin))",
    # In the order in which totals are grouped, so that those need neither sorting nor the table.
    "CREATE INDEX charges_totalled ON charges (provider, model, project, state, paid, currency, by_price, at, amount)",
)
