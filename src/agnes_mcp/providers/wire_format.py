"""What a wire format is, and what all of them build their requests from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from agnes_mcp.domain import Connection, Dialogue, HttpReply, HttpRequest, Request, Upload
from agnes_mcp.frozen import Frozen
from agnes_mcp.net.addresses import route
from agnes_mcp.providers.families import Capabilities

Feature = Literal["mask", "background", "quality", "seed"]


class Order(Frozen):
    """All that goes into one request."""

    request: Request
    images: Sequence[Upload]
    mask: Upload | None
    capabilities: Capabilities
    connection: Connection


class WireFormat(Frozen, kw_only=True):
    """One way to ask for a picture. Replies are all read alike, since relays mix their shapes freely."""

    route: str  # as the `route` setting names it
    build: Callable[[Order], HttpRequest | HttpReply | Dialogue[HttpReply]]
    carries: Collection[Feature] = ()
    references: int = 16
    by_ratio: bool = False  # it names a ratio and a tier, never pixels
    is_a_form: bool = False
    variant: str = ""  # where a route takes more than one kind of body

    @property
    def name(self) -> str:
        return f"{self.route} {self.variant}".strip()


def credentials(connection: Connection) -> dict[str, str]:
    """Return the key's header and the user's own headers, which go to the provider's address and to no other."""
    header, key, own = connection.endpoint.auth_header, connection.key, dict(connection.endpoint.headers)
    if not key:
        return own
    return own | {header: f"Bearer {key}" if header.lower() == "authorization" else key}


def get(connection: Connection, path: str, headers: Mapping[str, str] | None = None) -> HttpRequest:
    url = route(connection.endpoint.base_url, path)
    return HttpRequest(method="GET", url=url, headers={**credentials(connection), **(headers or {})})


def post(
    connection: Connection, path: str, body: Mapping[str, Any], headers: Mapping[str, str] | None = None
) -> HttpRequest:
    """Build a JSON POST request, adding those of the user's `extra` fields that the body does not set."""
    return replace(get(connection, path, headers), method="POST", json=_merged(connection.endpoint.extra, body))


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    shared = [name for name in over if isinstance(over[name], dict) and isinstance(under.get(name), dict)]
    return {**under, **over, **{name: _merged(under[name], over[name]) for name in shared}}


def given(**fields: Any) -> dict[str, Any]:
    """Return the fields that have a value, since providers answer 400 to fields that they do not expect."""
    return {name: value for name, value in fields.items() if value not in (None, {}, [])}
