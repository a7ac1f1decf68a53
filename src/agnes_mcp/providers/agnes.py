"""Agnes AI's request format and rate limits."""

from agnes_mcp.domain import Connection, HttpRequest, Pace, Request
from agnes_mcp.providers.wire_format import Order, WireFormat, given, post

_PER_MINUTE = {
    "free": {"1K": 10, "2K": 5, "3K": 1, "4K": 1},
    "enterprise": {"1K": 40, "2K": 20, "3K": 1, "4K": 1},
    "token": {"1K": 100, "2K": 80, "3K": 1, "4K": 1},
}


def build(order: Order) -> HttpRequest:
    """Build a request to Agnes, where edits use the same route as generations."""
    request, by_link = order.request, order.connection.endpoint.response == "url"
    body = given(
        model=request.model,
        prompt=request.prompt,
        size=request.model_size.size,
        ratio=request.model_size.ratio,
        seed=request.seed,
        return_base64=None if by_link or order.images else True,
        # A real key here. At the top level `response_format` is refused and `image` is silently ignored.
        extra_body=given(
            image=list(order.images), response_format="url" if by_link else "b64_json" if order.images else None
        ),
    )
    return post(order.connection, "/images/generations", body)


def pace(request: Request, connection: Connection) -> Pace:
    subscription = connection.endpoint.subscription or (
        "token" if (connection.key or "").startswith("cpk-") else "free"
    )
    tier = request.model_size.size or ""
    return Pace(_PER_MINUTE[subscription].get(tier, 0), tier)


AGNES = WireFormat(route="agnes", build=build, carries={"seed"})
