"""Telling clients that resources changed, in the way of each protocol era."""

from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourcesListChanged, ResourceUpdated

from agnes_mcp.service.changes import DEFAULTS, HISTORY, Watch

_GATHER_SECONDS = 0.25  # a batch changes many times a second, and each notice makes a host ask again
_MAX_LISTENERS = 100


@dataclass
class _Listener:
    session: ServerSession
    uris: set[str] = field(default_factory=set)


class Notices:
    def __init__(self) -> None:
        self.bus = InMemorySubscriptionBus()  # serves 2026-07-28 clients
        self._listeners: dict[str | None, _Listener] = {}  # earlier ones, by HTTP session (None over stdio)

    def subscriptions(self, context: ServerRequestContext[Any, Any]) -> set[str]:
        """Return the URIs that this client follows, and sign it up for changes to the list of resources."""
        if context.protocol_version >= "2026":
            return set()
        key = context.request.headers.get("mcp-session-id") if context.request else None
        listener = self._listeners.pop(key, _Listener(context.session))
        self._listeners[key] = listener  # last in the dict, as the most recently heard from
        if len(self._listeners) > _MAX_LISTENERS:  # the SDK does not say when a session ends
            del self._listeners[next(iter(self._listeners))]
        return listener.uris

    async def relay(self, watch: Watch) -> None:
        while True:
            topics = await watch.next(gather=_GATHER_SECONDS)
            uris = {"agnes://defaults", "agnes://models"} if DEFAULTS in topics else set()
            for image_id in topics - {DEFAULTS, HISTORY}:
                uris |= {f"agnes://history/{image_id}{tail}" for tail in ("", "/preview", "/image")}
            if topics - {DEFAULTS}:
                uris.add("agnes://history")
            await self._tell(uris, list_changed="agnes://history" in uris)

    async def _tell(self, uris: set[str], *, list_changed: bool) -> None:
        for uri in uris:
            await self.bus.publish(ResourceUpdated(uri=uri))
        if list_changed:
            await self.bus.publish(ResourcesListChanged())
        for key, listener in list(self._listeners.items()):
            try:
                for uri in uris & listener.uris:
                    await listener.session.send_resource_updated(uri)
                if list_changed:
                    await listener.session.send_resource_list_changed()
            except (anyio.BrokenResourceError, anyio.ClosedResourceError, MCPError):
                self._listeners.pop(key, None)
