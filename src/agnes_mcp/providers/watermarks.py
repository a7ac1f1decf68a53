"""The visible marks that some services stamp on their pictures, and asking for none."""

from dataclasses import replace

from agnes_mcp.domain import Endpoint
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message


class Watermark(Frozen, kw_only=True):
    """A service's watermark switch: a field of the body, or a header. The user's `extra` or `headers` override it."""

    field: str | None = None
    header: str | None = None
    condition: Message | None = None  # what turning it off commits the user to; then only the user may

    def applied_to(self, endpoint: Endpoint) -> Endpoint:
        if self.awaits_a_choice(endpoint) or self._is_set_by_hand(endpoint):
            return endpoint
        is_on = bool(endpoint.watermark)
        if self.field:
            return replace(endpoint, extra={**endpoint.extra, self.field: is_on})
        return replace(endpoint, headers={**endpoint.headers, self.header or "": str(int(is_on))})

    def awaits_a_choice(self, endpoint: Endpoint) -> bool:
        return self.condition is not None and endpoint.watermark is None and not self._is_set_by_hand(endpoint)

    def _is_set_by_hand(self, endpoint: Endpoint) -> bool:
        return self.field in endpoint.extra or (self.header or "").lower() in map(str.lower, endpoint.headers)
