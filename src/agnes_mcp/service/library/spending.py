"""What was spent, in all and by provider, model and project."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from agnes_mcp.domain import Cost, Endpoint
from agnes_mcp.frozen import Frozen
from agnes_mcp.store.charges import Subtotal


class Spending(Frozen, kw_only=True):
    images: int
    cost: Mapping[str, Decimal]  # by currency
    unpriced: int  # of those images, how many are from a paid provider and have no known cost
    may_be_billed: int  # failures, which are in none of the above


class Breakdown(Frozen, kw_only=True):
    spending: Spending
    by_provider: Mapping[str, Spending]
    by_model: Mapping[str, Spending]
    by_project: Mapping[str, Spending]  # an empty name stands for no project


class Month(Breakdown, kw_only=True):
    by_day: Mapping[str, Mapping[str, Spending]]  # by the date of every day, and then by provider
    budgets: Mapping[str, Cost]  # by provider, as they are set now


def total(subtotals: Iterable[Subtotal]) -> Spending:
    images = unpriced = may_be_billed = 0
    cost = defaultdict[str, Decimal](Decimal)
    for each in subtotals:
        if each.state == "doubtful" and each.paid:
            may_be_billed += each.images
        elif each.state in ("billed", "wasted"):
            images += each.images if each.state == "billed" else 0
            if each.currency:
                cost[each.currency] += each.amount
            elif each.paid:
                unpriced += each.images
    return Spending(images=images, cost=dict(sorted(cost.items())), unpriced=unpriced, may_be_billed=may_be_billed)


def breakdown(subtotals: Sequence[Subtotal]) -> Breakdown:
    def by(name_of: Callable[[Subtotal], str]) -> dict[str, Spending]:
        groups = defaultdict[str, list[Subtotal]](list)
        for each in subtotals:
            groups[name_of(each)].append(each)
        totals = {name: total(group) for name, group in sorted(groups.items())}
        return {name: spent for name, spent in totals.items() if spent.images or spent.cost or spent.may_be_billed}

    return Breakdown(
        spending=total(subtotals),
        by_provider=by(lambda each: each.provider),
        by_model=by(lambda each: each.model),
        by_project=by(lambda each: each.project or ""),
    )


def month(days: Mapping[date, Sequence[Subtotal]], endpoints: Iterable[Endpoint]) -> Month:
    whole = breakdown([each for subtotals in days.values() for each in subtotals])
    return Month(
        **vars(whole),
        by_day={day.isoformat(): breakdown(subtotals).by_provider for day, subtotals in days.items()},
        budgets={
            each.name: Cost.of(each.monthly_budget, each.currency)
            for each in endpoints
            if each.monthly_budget is not None
        },
    )
