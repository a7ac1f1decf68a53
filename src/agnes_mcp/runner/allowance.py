"""What a provider may still be asked for: its daily limit and its monthly budget."""

import time
from collections.abc import Iterable, Sequence
from decimal import Decimal

from agnes_mcp.domain import Cost, Endpoint, Request
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.providers import costs
from agnes_mcp.store import Tables
from agnes_mcp.store.charges import Billed, Subtotal, local_month, pricing_key


class Allowance(Frozen, kw_only=True):
    """What is left of a provider's daily limit and monthly budget. A field is None where there is no such limit."""

    images_today: int | None = None
    budget: Cost | None = None
    doubt: Message | None = None  # why the budget may not be enforceable


def left(tables: Tables, endpoint: Endpoint) -> Allowance:
    images_today = _images_left_today(tables, endpoint, time.time())
    if endpoint.monthly_budget is None:
        return Allowance(images_today=images_today)
    budget = Budget(tables, endpoint, time.time())
    doubt = doubt_about_the_budget(tables, endpoint, endpoint.model)
    return Allowance(images_today=images_today, budget=budget.as_cost(max(Decimal(0), budget.left())), doubt=doubt)


def objection(tables: Tables, endpoint: Endpoint, models: Sequence[str], now: float) -> Message | None:
    """Return why the daily limit or the budget forbids one more picture from each of these models, or None."""
    name, limit, allowed = endpoint.name, endpoint.daily_limit, _images_left_today(tables, endpoint, now)
    wanted = endpoint.count_limited(models)
    if allowed is not None and wanted > allowed:
        # Beyond a whole day's limit, midnight would not help.
        advice = msg("advice.beyond_limit", name=name) if wanted > limit else msg("advice.raise_limit", name=name)
        return msg("call.daily_limit", name=name, left=allowed, limit=limit, wanted=wanted, advice=advice)
    if endpoint.monthly_budget is None:
        return None
    budget = Budget(tables, endpoint, now)
    return budget.objection(models, budget.left())


def doubt_about_the_budget(tables: Tables, endpoint: Endpoint, model: str) -> Message | None:
    budget = Budget(tables, endpoint, time.time())
    if budget.expected(model) is not None or (endpoint.token_price and not budget.why_unenforceable(model)):
        return None
    return budget.why_unenforceable(model) or msg("call.budget_untried", name=endpoint.name)


def _images_left_today(tables: Tables, endpoint: Endpoint, now: float) -> int | None:
    if not endpoint.daily_limit:
        return None
    used = tables.charges.count_today(endpoint.name, now, only_paid=bool(endpoint.paid_models))
    return max(0, endpoint.daily_limit - used)


class Budget:
    """One provider's spending this month, as it stands when the object is created."""

    def __init__(self, tables: Tables, endpoint: Endpoint, now: float) -> None:
        self._tables, self._endpoint, self._month = tables, endpoint, local_month(now)
        self._subtotals = tables.charges.subtotals(self._month, provider=endpoint.name)
        self._recent: dict[str, list[Billed]] = {}

    def as_cost(self, amount: Decimal) -> Cost:
        return Cost.of(amount, self._endpoint.currency)

    def expected(self, model: str) -> Decimal | None:
        """Return a picture's expected cost: the model's price, or its highest recent cost if that is more."""
        return self._highest([costs.by_price(self._endpoint, model), *(each.cost for each in self._billed(model))])

    def _highest(self, known: Iterable[Cost | None]) -> Decimal | None:
        return max((cost.amount for cost in known if cost and cost.currency == self._endpoint.currency), default=None)

    def knows_the_cost_of(self, request: Request) -> bool:
        """Return whether a picture of this quality and size has been billed. Until then, a price is only a guess."""
        has_a_price = costs.by_price(self._endpoint, request.model) is not None
        return any(
            (each.cost or has_a_price) and each.sort == pricing_key(request) for each in self._billed(request.model)
        )

    def left(self, *, reserving: bool = True) -> Decimal:
        counted = [each for each in self._subtotals if reserving or each.state != "reserved"]
        return (self._endpoint.monthly_budget or Decimal(0)) - sum(map(self._spent_on, counted), Decimal(0))

    def _spent_on(self, charges: Subtotal) -> Decimal:
        """Return what the charges count for. One with no reported cost counts at least as much as recent ones."""
        if charges.currency != self._endpoint.currency:
            return charges.images * (self.expected(charges.model) or Decimal(0))
        reported = self._highest(each.cost for each in self._billed(charges.model)) if charges.by_price else None
        return max(charges.amount, charges.images * (reported or Decimal(0)))

    def objection(self, models: Sequence[str], room: Decimal) -> Message | None:
        if why := next(filter(None, map(self.why_unenforceable, set(models))), None):
            return why
        expected = {model: self.expected(model) for model in set(models)}
        needed = sum((expected[model] or Decimal(0) for model in models), Decimal(0))
        if needed <= room and (room > 0 or None not in expected.values()):
            return None
        name, budget = self._endpoint.name, self.as_cost(self._endpoint.monthly_budget or Decimal(0))
        return sentences(
            msg("call.budget", name=name, left=self.as_cost(max(Decimal(0), room)), budget=budget),
            msg("call.would_cost", cost=self.as_cost(needed)) if needed else None,
            msg("advice.raise_budget", name=name),
        )

    def why_unenforceable(self, model: str) -> Message | None:
        """Return a message if the budget cannot be enforced: a picture was bought, and nothing tells its cost."""
        tried = [each for each in self._billed(model) if each.by_tokens or not self._endpoint.token_price]
        if self.expected(model) is not None or not tried:
            return None
        name, currency = self._endpoint.name, self._endpoint.currency
        return msg("call.budget_unkeepable", name=name, model=model, currency=currency)

    def _billed(self, model: str) -> list[Billed]:
        if model not in self._recent:
            self._recent[model] = self._tables.charges.recent(self._endpoint.name, model, self._month[0])
        return self._recent[model]
