"""The database's formats. This list only ever grows: a released step is never changed."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # `data` is the whole job as JSON. The other columns repeat the parts that queries need.
        """CREATE TABLE jobs (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            batch TEXT NOT NULL,
            created REAL NOT NULL,
            status TEXT NOT NULL,
            private INTEGER NOT NULL,
            provider TEXT NOT NULL,
            runner TEXT,
            fingerprint TEXT,
            search TEXT NOT NULL,
            data TEXT NOT NULL
        )""",
        # Holds all that a listing filters on, so that a search never reads the wide rows.
        "CREATE INDEX jobs_listing ON jobs (private, created, seq, status, search)",
        "CREATE INDEX jobs_by_batch ON jobs (batch)",
        "CREATE INDEX jobs_open ON jobs (runner, status, provider) WHERE runner IS NOT NULL",
        "CREATE INDEX jobs_joinable ON jobs (fingerprint) WHERE fingerprint IS NOT NULL",
        # What each job points at: its files, its parents and its reference copies.
        """CREATE TABLE links (
            job TEXT NOT NULL,
            target TEXT NOT NULL,
            PRIMARY KEY (job, target)
        ) WITHOUT ROWID""",
        "CREATE INDEX links_by_target ON links (target)",
        # Apart from the jobs, so that clearing the history resets neither a limit nor a pace.
        "CREATE TABLE spending (job TEXT PRIMARY KEY, provider TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID",
        "CREATE INDEX spending_by_day ON spending (provider, at)",
        "CREATE TABLE sends (provider TEXT NOT NULL, tier TEXT NOT NULL, at REAL NOT NULL)",
        """CREATE TABLE rests (
            provider TEXT NOT NULL,
            tier TEXT NOT NULL,
            until REAL NOT NULL,
            PRIMARY KEY (provider, tier)
        ) WITHOUT ROWID""",
    ),
)
