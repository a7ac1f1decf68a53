"""What has been asked of each provider lately, for pacing."""

import sqlite3

_KEEP_SENDS = 120
_HEARD_SECONDS = 5


class Usage:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def sends(self, provider: str) -> list[tuple[float, str]]:
        """When recent requests went, and at which tier."""
        return self._sql("SELECT at, tier FROM sends WHERE provider = ? ORDER BY at", (provider,)).fetchall()

    def note_send(self, provider: str, tier: str, now: float) -> None:
        self._sql("INSERT INTO sends VALUES (?, ?, ?)", (provider, tier, now))

    def pauses(self, provider: str) -> dict[str, float]:
        """Until when the provider wants no request of each tier."""
        rows = self._sql("SELECT tier, max(until) FROM pauses WHERE provider = ? GROUP BY tier", (provider,))
        return dict(rows.fetchall())

    def pause(self, provider: str, tier: str, now: float, seconds: float) -> None:
        self._sql("INSERT INTO pauses VALUES (?, ?, ?, ?)", (provider, tier, now, now + seconds))

    def runners_in_line(self) -> set[str]:
        """Those that have lately asked for a turn. One that is frozen keeps no place from the others."""
        return {row[0] for row in self._sql("SELECT runner FROM line")}

    def stand_in_line(self, runner: str, now: float) -> None:
        self._sql("INSERT OR REPLACE INTO line VALUES (?, ?)", (runner, now))

    def forget_the_past(self, now: float) -> None:
        """And the future: after the clock is set back, what happened "later" would hold everything up."""
        self._sql("DELETE FROM sends WHERE abs(at - ?) > ?", (now, _KEEP_SENDS))
        self._sql("DELETE FROM pauses WHERE ? NOT BETWEEN since - 1 AND until", (now,))
        self._sql("DELETE FROM line WHERE abs(at - ?) > ?", (now, _HEARD_SECONDS))
