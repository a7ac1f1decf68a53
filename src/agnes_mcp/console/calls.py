"""From an HTTP request to a handler's call, and from its result or refusal to the response."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Any

from anyio import to_thread
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from agnes_mcp.config import language
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Reader, msg
from agnes_mcp.service.arguments import Ids
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import history
from agnes_mcp.service.library.records import as_json

_MAX_BODY_BYTES = 200_000_000


class _TooLarge(Refusal):
    pass


class Call(Frozen):
    service: Service
    path: dict[str, str]
    query: dict[str, str]
    body: dict[str, Any]
    file_pass: str
    project: Path | None  # if `?in=` names one

    @property
    def ids(self) -> list[str]:
        """Return the id in the address, or else the ids in the body."""
        return [self.path["id"]] if "id" in self.path else Ids.read({"ids": self.body.get("ids")}).ids


Handler = Callable[[Call], Any]


def served(handler: Handler, service: Service, file_pass: str) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        reader = Reader("console", language.of_page(request.headers.get("accept-language", "")))
        query = dict(request.query_params)
        try:
            named = query.pop("in", "")
            project = await to_thread.run_sync(history.known_project, service, named) if named else None
            there = service.for_call(service.caller, replace(service.hints, request=named)) if project else service
            call = Call(there, request.path_params, query, await _body(request), file_pass, project)
            outcome = await (handler(call) if iscoroutinefunction(handler) else to_thread.run_sync(handler, call))
        except Refusal as refusal:
            status = 404 if isinstance(refusal, NotFound) else 413 if isinstance(refusal, _TooLarge) else 400
            return JSONResponse({"error": reader.words(refusal.message)}, status)
        except ClientDisconnect:  # a page was closed while its pictures were loading
            return Response(status_code=400)
        except Exception as error:
            logging.exception("%s failed", request.url.path)
            return JSONResponse({"error": reader.words(msg("call.our_mistake", error=type(error).__name__))}, 500)
        return outcome if isinstance(outcome, Response) else JSONResponse(as_json(outcome or {}, reader))

    return respond


async def _body(request: Request) -> dict[str, Any]:
    too_large = _TooLarge("call.large_body", limit=_MAX_BODY_BYTES // 1000000)
    if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > _MAX_BODY_BYTES:
            raise too_large
    try:
        body = from_json(data or b"{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Refusal("call.body")
    return body
