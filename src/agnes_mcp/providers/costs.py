"""What a picture cost: as its reply says, or else by the prices in the settings."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from agnes_mcp.domain import Cost, Endpoint
from agnes_mcp.redaction import redact

ANY_MODEL = "*"  # in a table of prices, for the models that have none of their own
_ENVELOPES = ("response", "data")
_TICKS_IN_A_DOLLAR = 10**10  # xAI's unit
_MOST_CREDIBLE = 10_000  # dollars, for one picture
# As OpenAI's Images, its chat and Gemini name them. Gemini bills its thoughts as output.
_INPUT_TOKENS = ("input_tokens", "prompt_tokens", "promptTokenCount")
_OUTPUT_TOKENS = ("output_tokens", "completion_tokens", "candidatesTokenCount")


def usage_in(parsed: Sequence[Any], key: str | None) -> dict[str, Any]:
    """Return the last usage that a reply's documents give, since a stream ends with its totals."""
    for document in reversed(parsed):
        holders = (document, *map(document.get, _ENVELOPES)) if isinstance(document, dict) else ()
        for holder in (holder for holder in holders if isinstance(holder, dict)):
            if usage := _numbers(holder.get("usage") or holder.get("usageMetadata"), key, depth=2):
                return usage
    return {}


def _numbers(usage: Any, key: str | None, depth: int) -> dict[str, Any]:
    """Return the counts and costs in `usage`, and nothing else that a provider may have put beside them."""
    if isinstance(usage, list):  # Gemini's details
        usage = {str(each.get("modality")): each.get("tokenCount") for each in usage[:20] if isinstance(each, dict)}
    kept: dict[str, Any] = {}
    for name, value in list(usage.items())[:20] if isinstance(usage, dict) and depth else ():
        if isinstance(value, int | float) and -math.inf < value < 1e15:
            kept[redact(name, key)[:40]] = value
        elif inner := _numbers(value, key, depth - 1):
            kept[redact(name, key)[:40]] = inner
    return kept


def reported(usage: Mapping[str, Any], headers: Mapping[str, str]) -> Cost | None:
    """Return the cost that a reply reports, if any. Every provider that is known to report one uses dollars."""
    ticks = _amount(usage.get("cost_in_usd_ticks"))
    amounts = (
        _amount(headers.get("x-litellm-response-cost")) or None,  # it says 0 for a model that it has no price for
        _amount(usage.get("cost")),
        None if ticks is None else ticks / _TICKS_IN_A_DOLLAR,
    )
    credible = [amount for amount in amounts if amount is not None and amount <= _MOST_CREDIBLE]
    return Cost.of(credible[0], "USD") if credible else None


def _amount(value: object) -> Decimal | None:
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        return None
    return amount if amount.is_finite() and amount >= 0 else None


def by_price(endpoint: Endpoint, model: str) -> Cost | None:
    """Estimate a picture's cost from the price in the settings, which is known before the picture is made."""
    prices = endpoint.price if isinstance(endpoint.price, Mapping) else {ANY_MODEL: endpoint.price}
    price = prices.get(model, prices.get(ANY_MODEL))
    return None if price is None else Cost.of(price, endpoint.currency, estimated=True)


def by_tokens(endpoint: Endpoint, usage: Mapping[str, Any] | None) -> Cost | None:
    if not endpoint.token_price or not usage or not (drawn := _tokens(usage, _OUTPUT_TOKENS)):
        return None
    output = drawn + _tokens(usage, ["thoughtsTokenCount"])
    total = _tokens(usage, _INPUT_TOKENS) * endpoint.token_price.input + output * endpoint.token_price.output
    return Cost.of(total / 1_000_000, endpoint.currency, estimated=True)


def _tokens(usage: Mapping[str, Any], names: Sequence[str]) -> Decimal:
    counts = (_amount(usage.get(name)) for name in names)
    return next((count for count in counts if count and count < 10**8), Decimal(0))
