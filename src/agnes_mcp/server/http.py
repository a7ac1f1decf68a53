"""Streamable HTTP at /mcp."""

import socket
from collections.abc import Sequence

from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from agnes_mcp.net import addresses
from agnes_mcp.net.gate import Gate
from agnes_mcp.server.app import ImageServer

_MAX_REQUEST_BYTES = 80_000_000  # a reference at its limit, as a data URI


def application(host: str, token: str, other_names: Sequence[str], workspace: str | None = None) -> ASGIApp:
    names = [name.lower() for name in other_names]
    if not addresses.is_loopback(host):
        own = socket.gethostname().lower()
        names += [host.lower(), own, f"{own}.local"]
    # The gate checks Host and Origin on every bind address; the SDK's own check knows only fixed lists.
    app = ImageServer(remote=True, workspace=workspace).streamable_http_app(
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        max_request_body_size=_MAX_REQUEST_BYTES,
    )
    return Gate(app, token, names)
