"""The folders that a host has open, which MCP calls its roots."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import mcp.types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from pydantic import FileUrl, ValidationError

_WAIT_SECONDS = 5


async def ask(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> tuple[str, ...] | types.InputRequiredResult | None:
    """Return the roots as URIs, or a result that has the client call again with them, or None if it will not say.

    The client is asked at every call, since not every client announces that its folders have changed.
    """
    capabilities = context.session.client_capabilities
    if not capabilities or capabilities.roots is None:
        return None
    if context.protocol_version >= "2026":
        if params.input_responses is None:
            return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
        answer = params.input_responses.get("roots")
    else:
        try:
            answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult, _WAIT_SECONDS)
        except (MCPError, ValidationError) as error:
            logging.warning("The host did not list its roots (%s).", type(error).__name__)
            return None
    return tuple(str(root.uri) for root in answer.roots) if isinstance(answer, types.ListRootsResult) else None


def repair(message: types.JSONRPCMessage) -> None:
    """Leave only file: URIs in a message that lists roots, since the SDK refuses the whole list for any other.

    Cursor sends a bare path, and VS Code under WSL adds roots of schemes of its own.
    """
    match message:
        case (
            types.JSONRPCResponse(result={"roots": list(roots)})
            | types.JSONRPCRequest(params={"inputResponses": {"roots": {"roots": list(roots)}}})
        ):
            roots[:] = [{"uri": uri} for uri in map(_file_uri, roots) if uri]


def _file_uri(root: object) -> str | None:
    text = root.get("uri") if isinstance(root, dict) else None
    if not isinstance(text, str):
        return None
    with suppress(ValueError):
        path = Path(re.sub(r"^/(?=[A-Za-z]:)", "", text))  # editors write a drive as /c:/
        return path.as_uri() if path.is_absolute() else str(FileUrl(text))
    return None
