"""The console's web application: the page, the API, and what guards them."""

import re
import secrets

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agnes_mcp import pages
from agnes_mcp.console import api
from agnes_mcp.console.calls import served
from agnes_mcp.net.gate import Gate, matches
from agnes_mcp.service.context import Service

# Not left to `mimetypes`: the Windows registry often calls .js plain text, and browsers then refuse the modules.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors '{framers}'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PICTURE = re.compile(r"/api/(history/\w+/(preview|image)|(presets|project)/preview)")


def application(token: str, service: Service, *, framed: bool = False) -> ASGIApp:
    """Build the console's application. `framed` lets a page of the same origin hold it, as DSH's settings do."""
    # An <img> cannot send a header, and a cookie would go to every other port of this machine. So pictures are
    # fetched with a second secret in their address, which opens nothing else.
    file_pass = secrets.token_urlsafe(16)

    def needs_no_token(request: HTTPConnection) -> bool:
        path = request.scope["path"]
        return not path.startswith("/api/") or bool(
            _PICTURE.fullmatch(path) and matches(request.query_params.get("pass", ""), file_pass)
        )

    routes = [Route(path, served(handler, service, file_pass), methods=[how]) for how, path, handler in api.ENDPOINTS]
    routes.append(Route("/{name:path}", _page_file))
    policy = _POLICY.format(framers="self" if framed else "none")
    gate = Gate(Starlette(routes=routes), token, is_public=needs_no_token)
    return _with_headers(gate, _HEADERS | {"Content-Security-Policy": policy})


def _page_file(request: Request) -> Response:
    path = pages.console_files().get(request.path_params["name"] or "console/index.html")
    if not path or path.suffix not in _TYPES:
        return PlainTextResponse("Not found", 404)
    return FileResponse(path, media_type=_TYPES[path.suffix])


def _with_headers(app: ASGIApp, headers: dict[str, str]) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def add_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await app(scope, receive, add_headers)

    return wrapped
