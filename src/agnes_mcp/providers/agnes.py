"""Agnes AI's request format and rate limits."""

from collections.abc import Sequence
from typing import Any

from agnes_mcp.domain import Connection, HttpRequest, Pace, Request, Upload
from agnes_mcp.providers.wire import data_uri, given, post_json

_PER_MINUTE = {
    "free": {"1K": 10, "2K": 5, "3K": 1, "4K": 1},
    "enterprise": {"1K": 40, "2K": 20, "3K": 1, "4K": 1},
    "token": {"1K": 100, "2K": 80, "3K": 1, "4K": 1},
}


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpRequest:
    """Edits use the same route as generations."""
    endpoint = connection.endpoint
    body = dict(endpoint.extra) | given(
        model=request.model, prompt=request.prompt, size=request.size, ratio=request.ratio, seed=request.seed
    )
    # `extra_body` is a real key here. At the top level `response_format` is refused and `image` is silently ignored.
    nested: dict[str, Any] = {"image": [data_uri(image) for image in images]} if images else {}
    if endpoint.response == "url":
        nested["response_format"] = "url"
    elif images:
        nested["response_format"] = "b64_json"
    else:
        body["return_base64"] = True
    if nested:
        body["extra_body"] = {**body.get("extra_body", {}), **nested}
    return post_json(connection, "/images/generations", body)


def pace(request: Request, connection: Connection) -> Pace:
    plan = connection.endpoint.plan or ("token" if (connection.key or "").startswith("cpk-") else "free")
    tier = request.size or ""
    return Pace(_PER_MINUTE[plan][tier], tier)
