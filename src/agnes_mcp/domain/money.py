"""Amounts of money. They are decimals, so that sums are exact."""

from decimal import Decimal
from typing import Self

from agnes_mcp.frozen import Frozen

SMALLEST_AMOUNT = Decimal("1e-10")


class Cost(Frozen):
    amount: Decimal
    currency: str
    estimated: bool = False  # from the settings' prices, since the provider did not say

    @classmethod
    def of(cls, amount: Decimal, currency: str, *, estimated: bool = False) -> Self:
        """Return a cost that is rounded, to remove the noise of a provider's floating-point sums."""
        return cls(amount.quantize(SMALLEST_AMOUNT), currency, estimated)

    def __str__(self) -> str:
        whole, _, fraction = f"{self.amount:f}".partition(".")
        return f"{whole}.{fraction.rstrip('0'):0<2} {self.currency}"


class TokenPrice(Frozen):
    """The price of a million input tokens and of a million output tokens."""

    input: Decimal
    output: Decimal
