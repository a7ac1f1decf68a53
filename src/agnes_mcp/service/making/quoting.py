"""What a call would buy, and what that is expected to cost."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from agnes_mcp.domain import Cost
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.providers import costs
from agnes_mcp.service.context import Service
from agnes_mcp.service.making import checks
from agnes_mcp.service.making.decide import Decision
from agnes_mcp.service.making.wanted import Purchase
from agnes_mcp.store import Tables
from agnes_mcp.store.charges import pricing_key


class Quote(Frozen, kw_only=True):
    images: int
    purchases: int
    paid: int  # how many of the purchases cost money
    cost: Mapping[str, Decimal]  # by currency
    unpriced: int  # how many of the paid purchases have no known price


def quote(service: Service, decisions: Sequence[Decision]) -> Quote:
    """Return what these decisions would buy. Refuse whatever the call itself would be refused for."""
    bought = [each.wanted.purchase for each in decisions if each.wanted.purchase and each.costs]
    with service.database.reading() as tables:
        checks.check(tables, decisions)
        expected = expected_costs(tables, [purchase for purchase in bought if purchase.is_paid])
    cost = defaultdict[str, Decimal](Decimal)
    for each in filter(None, expected):
        cost[each.currency] += each.amount
    return Quote(
        images=len(decisions), purchases=len(bought), paid=len(expected), cost=cost, unpriced=expected.count(None)
    )


def in_words(quoted: Quote, decisions: Sequence[Decision]) -> Message:
    """Return what a dry run tells a person, with the names of the files that need a new picture."""
    new = [each.wanted.asset.path for each in decisions if each.costs or each.action == "join"]
    names = [path.name for path in new if path]
    amounts = [Cost(amount, currency) for currency, amount in quoted.cost.items()]
    return sentences(
        msg("call.dry_run", purchases=quoted.purchases, paid=quoted.paid),
        msg("call.dry_run_cost", costs=amounts) if quoted.cost else None,
        msg("call.dry_run_unpriced", count=quoted.unpriced) if quoted.unpriced else None,
        msg("call.dry_run_files", names=names) if names else None,
    )


def expected_costs(tables: Tables, purchases: Sequence[Purchase]) -> list[Cost | None]:
    """Return for each purchase its model's configured price, or else what the latest similar purchase cost."""
    recent = functools.cache(tables.charges.recent)  # a list may have a thousand purchases of one model

    def cost_of(purchase: Purchase) -> Cost | None:
        request, endpoint = purchase.generation.request, purchase.endpoint
        if price := costs.by_price(endpoint, request.model):
            return price
        billed = recent(endpoint.name, request.model, 0)
        return next((each.cost for each in billed if each.cost and each.sort == pricing_key(request)), None)

    return list(map(cost_of, purchases))
