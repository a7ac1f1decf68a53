"""What has been asked of each provider lately, for pacing and for the daily limit."""

import sqlite3
from datetime import datetime, timedelta

from agnes_mcp.domain import Generation

_KEEP_SENDS = 120
_HEARD_SECONDS = 5
_DAY = 86_400


def local_day(moment: float) -> tuple[float, float]:
    """Its start and its end."""
    midnight = datetime.fromtimestamp(moment).replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ006
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()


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

    def spent_today(self, provider: str, now: float) -> int:
        query = "SELECT count(*) FROM spending WHERE provider = ? AND at >= ? AND at < ?"
        return int(self._sql(query, (provider, *local_day(now))).fetchone()[0])

    def spend(self, generation: Generation, now: float) -> None:
        """Counts until it is refunded. What a clock that ran ahead has dated to a later day is forgotten."""
        provider = generation.request.provider
        self._sql(
            "DELETE FROM spending WHERE provider = ? AND at NOT BETWEEN ? AND ?",
            (provider, now - 2 * _DAY, local_day(now)[1]),
        )
        self._sql("INSERT OR REPLACE INTO spending VALUES (?, ?, ?)", (_charge(generation), provider, now))

    def refund(self, generation: Generation) -> None:
        self._sql("DELETE FROM spending WHERE job = ?", (_charge(generation),))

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


def _charge(generation: Generation) -> str:
    """One that is sent again after a billed failure counts twice."""
    return f"{generation.id}/{generation.round}" if generation.round else generation.id
