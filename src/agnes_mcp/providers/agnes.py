"""Agnes AI's request format, models and rate limits."""

from collections.abc import Sequence
from typing import Any

from agnes_mcp.domain import Connection, HttpRequest, Pace, Request, Upload
from agnes_mcp.messages import msg
from agnes_mcp.providers.protocol import Abilities, Protocol, given, post
from agnes_mcp.sizes import Menu

# Agnes snaps literal pixels to some other size, so it is always sent a tier and a ratio.
SIZES = Menu.of_tiers(
    {
        "1:1": (1024, 1024),
        "3:4": (864, 1152),
        "4:3": (1152, 864),
        "16:9": (1312, 736),
        "9:16": (736, 1312),
        "2:3": (832, 1248),
        "3:2": (1248, 832),
        "21:9": (1568, 672),
    },
    default_tier="2K",
)
_PER_MINUTE = {
    "free": {"1K": 10, "2K": 5, "3K": 1, "4K": 1},
    "enterprise": {"1K": 40, "2K": 20, "3K": 1, "4K": 1},
    "token": {"1K": 100, "2K": 80, "3K": 1, "4K": 1},
}


def build(request: Request, images: Sequence[Upload], mask: Upload | None, connection: Connection) -> HttpRequest:
    """Edits use the same route as generations."""
    endpoint = connection.endpoint
    body = dict(endpoint.extra) | given(
        model=request.model,
        prompt=request.prompt,
        size=request.offer.size,
        ratio=request.offer.ratio,
        seed=request.seed,
    )
    # `extra_body` is a real key here. At the top level `response_format` is refused and `image` is silently ignored.
    nested: dict[str, Any] = {"image": list(images)} if images else {}
    if endpoint.response == "url":
        nested["response_format"] = "url"
    elif images:
        nested["response_format"] = "b64_json"
    else:
        body["return_base64"] = True
    if nested:
        body["extra_body"] = {**body.get("extra_body", {}), **nested}
    return post(connection, "/images/generations", body)


def pace(request: Request, connection: Connection) -> Pace:
    subscription = connection.endpoint.subscription or (
        "token" if (connection.key or "").startswith("cpk-") else "free"
    )
    tier = request.offer.size or ""
    return Pace(_PER_MINUTE[subscription][tier], tier)


AGNES = Protocol(
    build=build,
    families={"": Abilities(sizing=SIZES, references=6, reference_bytes=10_000_000, seeds=range(1000))},
    own_pace=pace,
    model_prefix="agnes-image-",
    rate_limit_pause=60,
    key_advice=msg("advice.agnes_region"),
    network_advice=msg("advice.agnes_china"),
    download_advice=msg("advice.agnes_base64"),
)
