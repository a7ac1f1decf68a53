"""Who may talk to the product's own HTTP servers, and how those are started."""

import hmac
import socket
from collections.abc import Callable, Collection

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agnes_mcp.errors import Refusal, reason
from agnes_mcp.frozen import Frozen
from agnes_mcp.net import addresses


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


class Gate(Frozen):
    """ASGI middleware that keeps out other web pages, rebound host names, and anyone without the token."""

    app: ASGIApp
    token: str
    # Other names of this machine. With any given, bare addresses pass too: rebinding always needs a name.
    names: Collection[str] = ()
    is_public: Callable[[HTTPConnection], bool] = lambda request: False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not (objection := self._objection(HTTPConnection(scope))):
            return await self.app(scope, receive, send)
        status, message = objection
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return await JSONResponse({"error": message}, status, challenge)(scope, receive, send)

    def _objection(self, request: HTTPConnection) -> tuple[int, str] | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            return 403, "This server does not answer to that host name."
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Requests from other sites are refused."
        if self.is_public(request):
            return None
        if request.headers.get("sec-fetch-site") == "cross-site":
            return 403, "Requests from other sites are refused."
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not matches(token.strip(), self.token):
            return 401, "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
        return None

    def _is_ours(self, host: str) -> bool:
        if not addresses.origin(f"http://{host}") or any(mark in host for mark in "@/?#"):
            return False
        name = addresses.host_of(f"http://{host}")
        if address := addresses.literal(name):
            return address.is_loopback or bool(self.names)
        return name == "localhost" or name in self.names


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket. Call this before printing the address, so that the address works from that moment."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal("net.listen", host=host, port=port, reason=reason(error)) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    # The access log is off because it would print the console's token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
