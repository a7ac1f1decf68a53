"""What has been asked of each provider lately, for pacing and for the daily limit."""

import sqlite3

_KEEP_SENDS = 120
_KEEP_SPENDING = 2 * 86_400


class Usage:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def sends(self, provider: str) -> list[tuple[float, str]]:
        """When recent requests went, and at which tier."""
        return self._sql("SELECT at, tier FROM sends WHERE provider = ? ORDER BY at", (provider,)).fetchall()

    def note_send(self, provider: str, tier: str, now: float) -> None:
        self._sql("INSERT INTO sends VALUES (?, ?, ?)", (provider, tier, now))

    def rests(self, provider: str) -> dict[str, float]:
        return dict(self._sql("SELECT tier, until FROM rests WHERE provider = ?", (provider,)).fetchall())

    def rest(self, provider: str, tier: str, until: float) -> None:
        self._sql(
            "INSERT INTO rests VALUES (?, ?, ?) "
            "ON CONFLICT (provider, tier) DO UPDATE SET until = max(until, excluded.until)",
            (provider, tier, until),
        )

    def spent(self, provider: str, since: float) -> int:
        found = self._sql("SELECT count(*) FROM spending WHERE provider = ? AND at >= ?", (provider, since))
        return int(found.fetchone()[0])

    def spend(self, job_id: str, provider: str, now: float) -> None:
        """Counts until the job is saved as unbilled."""
        self._sql("DELETE FROM spending WHERE provider = ? AND at < ?", (provider, now - _KEEP_SPENDING))
        self._sql("INSERT OR REPLACE INTO spending VALUES (?, ?, ?)", (job_id, provider, now))

    def forget_old_sends(self, now: float) -> None:
        """Those in the future too: after the clock is set back, they would hold everything up."""
        self._sql("DELETE FROM sends WHERE abs(at - ?) > ?", (now, _KEEP_SENDS))
