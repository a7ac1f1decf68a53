"""Asking a client which folders it has open, in the way of each protocol era."""

import logging
from typing import Any

import mcp.types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from pydantic import ValidationError

_SECONDS = 5
_QUESTION = "roots"


async def ask(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> tuple[str, ...] | types.InputRequiredResult | None:
    """The roots as URIs; or a result that has the client call again with them; or None if it will not say.

    Asked at every call, since not every client announces that its folders have changed.
    """
    capabilities = context.session.client_capabilities
    if not capabilities or capabilities.roots is None:
        return None
    if context.protocol_version >= "2026":
        if params.input_responses is None:
            return types.InputRequiredResult(input_requests={_QUESTION: types.ListRootsRequest()})
        answer = params.input_responses.get(_QUESTION)
    else:
        try:
            answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult, _SECONDS)
        except (MCPError, ValidationError) as error:
            logging.warning("The host did not list its roots (%s).", type(error).__name__)
            return None
    return tuple(str(root.uri) for root in answer.roots) if isinstance(answer, types.ListRootsResult) else None
