"""The two requests, beyond MCP's own, with which the DSH plugin serves `/image` and the console.

Only a host can send them, and only over stdio. What they need from the other fronts is handed in by the command line.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mcp.types as types
from anyio import Lock, to_thread

from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Reader
from agnes_mcp.server.app import Context, ImageServer

if TYPE_CHECKING:
    from agnes_mcp.service.context import Service


class _Typed(types.RequestParams):
    line: str
    pasted: tuple[str, ...] = ()
    language: str = "en"  # that of DSH's page


def add_requests(
    server: ImageServer,
    read_line: Callable[[str], dict[str, Any]],
    start_console: Callable[["Service"], dict[str, str]],
) -> None:
    address: dict[str, str] = {}
    starting = Lock()

    async def image(context: Context, params: _Typed) -> types.CallToolResult:
        """Answer `/image` at once, in the form that `generate_image` would. The card follows the images from there."""
        from agnes_mcp.config import language
        from agnes_mcp.server import tools
        from agnes_mcp.service.context import CHAT_COMMAND

        reader = Reader("chat", language.of_page(params.language))
        try:
            arguments = read_line(params.line)
        except Refusal as refusal:
            return tools.refused(refusal.message, reader, card=False)
        arguments["images"] = [*params.pasted, *arguments.get("images", ())]
        return await tools.call(
            server.service(context, CHAT_COMMAND), "generate_image", arguments, context.session, reader
        )

    async def console(context: Context, params: types.RequestParams) -> dict[str, str]:
        from agnes_mcp.service.context import CONSOLE

        async with starting:
            if not address:
                address.update(await to_thread.run_sync(start_console, server.service(context, CONSOLE)))
        return address

    server.add_request_handler("agnes/image", _Typed, image)
    server.add_request_handler("agnes/console", types.RequestParams, console)
