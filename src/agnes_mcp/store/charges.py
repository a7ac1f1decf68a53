"""The table of charges: one row for each picture that is, or may be, paid for. It outlasts the history."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Literal

from agnes_mcp.domain import SMALLEST_AMOUNT, Cost, Endpoint, Generation, Request
from agnes_mcp.frozen import Frozen
from agnes_mcp.store.rows import spelled

ChargeState = Literal["reserved", "billed", "doubtful", "wasted"]  # "wasted" was billed, but gave no picture
Period = tuple[float, float]  # its start, and the first moment after it
_LATEST_CHARGE = "seq = (SELECT max(seq) FROM charges WHERE generation = :id)"
_SUBTOTAL_COLUMNS = "provider, model, project, state, paid, currency, by_price"  # in the order of an index
_MAX_RECENT = 20
_MAX_TIMINGS = 200


def local_day(moment: float) -> Period:
    midnight = _midnight(moment)
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()


def local_month(moment: float) -> Period:
    first = _midnight(moment).replace(day=1)
    return first.timestamp(), (first + timedelta(days=31)).replace(day=1).timestamp()


def _midnight(moment: float) -> datetime:
    return datetime.fromtimestamp(moment).replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ006


class Subtotal(Frozen, kw_only=True):
    """The count and the sum of a group of charges that share all the other fields here."""

    provider: str
    model: str
    project: str | None
    state: ChargeState
    paid: bool
    currency: str | None  # None where the amounts are not known
    by_price: bool  # the amounts are the settings' prices, since no cost was reported
    images: int
    amount: Decimal


class Billed(Frozen):
    sort: str | None
    by_tokens: bool  # whether the provider had a price per token
    cost: Cost | None


class Timing(Frozen):
    model: str
    sort: str | None
    seconds: float


class Charges:
    """The table of charges. Amounts are whole multiples of `SMALLEST_AMOUNT`, which SQLite adds up exactly."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def reserve(self, generation: Generation, now: float, endpoint: Endpoint) -> None:
        request = generation.request
        # Charges that a fast clock dated to a later day must not use up that day's limit.
        self._sql(
            "UPDATE charges SET dated_ahead = 1 WHERE provider = ? AND at >= ?", (request.provider, local_day(now)[1])
        )
        project = str(generation.project) if generation.project and not generation.private else None
        terms = endpoint.charges_for(request.model), endpoint.token_price is not None, *_to_columns(generation.price)
        self._sql(
            "INSERT INTO charges (generation, provider, model, sort, project, at, paid, by_tokens, amount, currency, "
            "state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'reserved')",
            (generation.id, request.provider, request.model, pricing_key(request), project, now, *terms),
        )

    def release(self, generation: Generation) -> None:
        self._sql(f"DELETE FROM charges WHERE {_LATEST_CHARGE} AND state = 'reserved'", {"id": generation.id})

    def follow(self, generation: Generation) -> None:
        """Update the generation's latest charge to match its state. A retry after a doubtful failure has two."""
        if generation.is_made or (generation.cost and not generation.is_open):
            amount, currency = _to_columns(generation.cost)
            state = "billed" if generation.is_made else "wasted"
            cost = {"amount": amount, "currency": currency, "by_price": generation.receipt.cost is None}
            self._sql(
                "UPDATE charges SET state = :state, amount = :amount, currency = :currency, by_price = :by_price "
                f"WHERE {_LATEST_CHARGE} AND state != 'billed'",
                {"id": generation.id, "state": state, **cost},
            )
            if generation.phase == "done" and generation.attempts:
                timed = {"id": generation.id, "seconds": generation.attempts[-1].seconds}
                self._sql(f"UPDATE charges SET seconds = :seconds WHERE {_LATEST_CHARGE}", timed)
        elif generation.may_be_billed or generation.is_resumable:
            self._sql(f"UPDATE charges SET state = 'doubtful' WHERE {_LATEST_CHARGE}", {"id": generation.id})
        elif not generation.is_open:
            self.release(generation)

    def count_today(self, provider: str, now: float, *, only_paid: bool = False) -> int:
        query = "SELECT count(*) FROM charges WHERE provider = ? AND at >= ? AND at < ? AND NOT dated_ahead"
        query += " AND paid" if only_paid else ""
        return int(self._sql(query, (provider, *local_day(now))).fetchone()[0])

    def recent(self, provider: str, model: str, since: float) -> list[Billed]:
        """Return a model's latest billed charges. A cost taken from a price is None, as prices get corrected."""
        rows = self._sql(
            "SELECT sort, by_tokens, amount, CASE WHEN NOT by_price THEN currency END FROM charges "
            "WHERE provider = ? AND at >= ? AND +model = ? AND state = 'billed' ORDER BY at DESC LIMIT ?",
            (provider, since, model, _MAX_RECENT),
        )
        return [
            Billed(sort, bool(by_tokens), Cost(amount * SMALLEST_AMOUNT, currency) if currency else None)
            for sort, by_tokens, amount, currency in rows
        ]

    def timings(self, provider: str) -> list[Timing]:
        """Return how long the provider's latest pictures took, latest first."""
        rows = self._sql(
            "SELECT model, sort, seconds FROM charges "
            "WHERE provider = ? AND seconds IS NOT NULL ORDER BY at DESC LIMIT ?",
            (provider, _MAX_TIMINGS),
        )
        return [Timing(*row) for row in rows]

    def subtotals(
        self, period: Period, *, provider: str | None = None, projects: Sequence[Path] = ()
    ) -> list[Subtotal]:
        rows: Sequence[tuple[str, str, str | None, ChargeState, int, str | None, int, int, int]] = self._sql(
            f"SELECT {_SUBTOTAL_COLUMNS}, count(*), coalesce(sum(amount), 0) FROM charges "
            f"WHERE at >= ? AND at < ? {'AND provider = ?' if provider else ''} GROUP BY {_SUBTOTAL_COLUMNS}",
            (*period, provider) if provider else period,
        ).fetchall()
        return [
            Subtotal(
                provider=name,
                model=model,
                project=folder,
                state=state,
                paid=bool(paid),
                currency=currency,
                by_price=bool(by_price) or state in ("reserved", "doubtful"),
                images=images,
                amount=amount * SMALLEST_AMOUNT,
            )
            for name, model, folder, state, paid, currency, by_price, images, amount in rows
            if not projects or spelled(folder or "") in map(spelled, projects)
        ]


def pricing_key(request: Request) -> str:
    """Return a key of what a model's price and speed may depend on: quality, size and number of references."""
    return f"{request.quality} {request.model_size.size} {len(request.references)}"


def _to_columns(cost: Cost | None) -> tuple[int | None, str | None]:
    return (int(cost.amount / SMALLEST_AMOUNT), cost.currency) if cost else (None, None)
