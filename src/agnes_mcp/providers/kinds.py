"""The kinds of provider, and all that the rest of the program needs to know about each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agnes_mcp.domain import Connection, HttpReply, HttpRequest, Kind, Pace, Request, Upload
from agnes_mcp.providers import agnes, openai, placeholder


@dataclass(frozen=True, kw_only=True)
class Traits:
    build: Callable[[Request, Sequence[Upload], Upload | None, Connection], HttpRequest | HttpReply]
    pace: Callable[[Request, Connection], Pace] = lambda request, connection: Pace(0)
    model_prefix: str = ""  # a model named like this belongs to this kind
    offline: bool = False
    rate_limit_rest: float | None = None  # how long to wait after a 429 that does not say
    key_advice: str = ""
    network_advice: str = ""
    download_advice: str = ""


TRAITS: dict[Kind, Traits] = {
    "agnes": Traits(
        build=agnes.build,
        pace=agnes.pace,
        model_prefix="agnes-image-",
        rate_limit_rest=60,
        key_advice=(
            "It may belong to Agnes's other region: apihub.agnes-ai.com and apihub.agnes-ai.cn share keys, "
            "while api.agnes-ai.cn has accounts of its own (set base_url to match)."
        ),
        network_advice="From mainland China, the base_url https://apihub.agnes-ai.cn/v1 takes the same keys.",
        download_advice='If the download host is blocked on this network, set the provider\'s response to "base64".',
    ),
    "openai": Traits(build=openai.build),
    "placeholder": Traits(build=placeholder.build, offline=True),
}


def pace(request: Request, connection: Connection) -> Pace:
    """The provider's own limit, unless the user set one."""
    own, rpm = TRAITS[connection.endpoint.kind].pace(request, connection), connection.endpoint.rpm
    return own if rpm is None else replace(own, per_minute=rpm, shared=True)


def kind_implied_by(model: str) -> Kind | None:
    return next(
        (kind for kind, traits in TRAITS.items() if traits.model_prefix and model.startswith(traits.model_prefix)), None
    )
