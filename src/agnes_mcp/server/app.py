"""The MCP server: each protocol method, routed to what answers it.

The service and its libraries are imported at the first request that needs them, so that a host that only starts the
server and lists its tools waits for nothing but the SDK.
"""

from collections.abc import AsyncIterable, AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib import metadata
from typing import TYPE_CHECKING, Any

import anyio
import mcp.types as types
from anyio import to_thread
from mcp import MCPError, stdio_server
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.apps import EXTENSION_ID, client_supports_apps
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import ListenHandler
from mcp.shared.message import SessionMessage

from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.server import catalog, roots
from agnes_mcp.server.notices import Notices
from agnes_mcp.service.changes import Changes

if TYPE_CHECKING:
    from agnes_mcp.service.context import Caller, Service

Context = ServerRequestContext[Any, Any]
_RESOURCE_NOT_FOUND = -32002  # until protocol 2026-07-28 retired the code


class ImageServer(Server[None]):
    def __init__(self, *, remote: bool = False, workspace: str | None = None) -> None:
        self._remote, self._changes, self._notices = remote, Changes(), Notices()
        self._workspace = workspace
        self._roots: tuple[str, ...] = ()  # as the client last gave them
        self._started: Service | None = None
        super().__init__(
            "agnes",
            title="Agnes images",
            version=metadata.version("agnes-image-mcp"),
            instructions=catalog.INSTRUCTIONS,
            lifespan=lambda _: self._running(),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=ListenHandler(self._notices.bus),
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_completion=self._complete,
        )
        self.extensions[EXTENSION_ID] = {}

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """Return options that announce list changes, for which the SDK's HTTP transport offers no other way."""
        return super().create_initialization_options(NotificationOptions(resources_changed=True))

    async def serve_stdio(self) -> None:
        relaying, relayed = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def relay(messages: AsyncIterable[SessionMessage | Exception]) -> None:
            """Pass messages on, then close the runner, so that calls can tell the end of input from a cancel.

            The SDK cancels every call when the input ends.
            """
            with relaying, suppress(anyio.BrokenResourceError):
                async for message in messages:
                    if isinstance(message, SessionMessage):
                        roots.repair(message.message)
                    await relaying.send(message)
                if self._started:
                    self._started.runner.close()

        async with stdio_server() as (reading, writing), anyio.create_task_group() as tasks:
            tasks.start_soon(relay, reading)
            await self.run(relayed, writing, self.create_initialization_options())

    def service(self, context: Context, caller: "Caller | None" = None) -> "Service":
        """Return the service for a request's project. An HTTP client cannot name that, or it could open any folder."""
        from agnes_mcp.config.project import Hints
        from agnes_mcp.service.context import MODEL, REMOTE_MODEL, Service

        self._started = self._started or Service(REMOTE_MODEL if self._remote else MODEL, self._changes)
        named = None if self._remote else (context.meta or {}).get("agnes/workspace")
        hints = Hints(request=named if isinstance(named, str) else None, option=self._workspace, roots=self._roots)
        return self._started.for_call(caller or self._started.caller, hints)

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        try:
            with self._changes.watching() as watch:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._notices.relay, watch)
                    yield
                    tasks.cancel_scope.cancel()
        finally:
            if self._started:
                self._started.close()

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=catalog.tools(with_the_cards=client_supports_apps(context)))

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        from agnes_mcp.server import tools

        if params.name not in catalog.TOOLS:
            known = ", ".join(tool.name for tool in catalog.tools())
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}. The tools are: {known}.")
        self._notices.subscriptions(context)
        listed = None if self._remote else await roots.ask(context, params)
        if isinstance(listed, types.InputRequiredResult):
            return listed
        self._roots = self._roots if listed is None else listed
        return await tools.call(self.service(context), params.name, params.arguments or {}, context.session)

    async def _list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        from agnes_mcp.server import resources

        self._notices.subscriptions(context)
        recent = await to_thread.run_sync(resources.recent, self.service(context))
        views = [catalog.card_listing()] if client_supports_apps(context) else []
        return types.ListResourcesResult(resources=[*catalog.resources(), *views, *recent])

    async def _list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=catalog.resource_templates())

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        from agnes_mcp.server import resources

        if params.uri == catalog.CARD_URI:
            return types.ReadResourceResult(contents=[catalog.card_contents()])
        try:
            return types.ReadResourceResult(
                contents=[await to_thread.run_sync(resources.read, self.service(context), params.uri)]
            )
        except Refusal as refusal:
            missing = types.INVALID_PARAMS if context.protocol_version >= "2026" else _RESOURCE_NOT_FOUND
            code = missing if isinstance(refusal, NotFound) else types.INTERNAL_ERROR
            raise MCPError(code, str(refusal), {"uri": params.uri}) from None

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._notices.subscriptions(context).add(params.uri)
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._notices.subscriptions(context).discard(params.uri)
        return types.EmptyResult()

    async def _list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=catalog.prompts())

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        given: Mapping[str, str] = params.arguments or {}
        if params.name != "image" or not given.get("idea", "").strip():
            raise MCPError(types.INVALID_PARAMS, "The one prompt is image, and it needs an idea.")
        return catalog.image_prompt(given["idea"])

    async def _complete(self, context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        from agnes_mcp.service.library import history

        ids: list[str] = []
        if params.argument.name == "id":
            with suppress(Refusal):
                ids = await to_thread.run_sync(history.complete, self.service(context), params.argument.value)
        return types.CompleteResult(completion=types.Completion(values=ids))
