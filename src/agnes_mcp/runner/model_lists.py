"""Asking a provider for its models, which is free."""

from anyio import to_thread

from agnes_mcp import providers
from agnes_mcp.config import learned
from agnes_mcp.config.home import Home
from agnes_mcp.domain import Connection, HttpReply
from agnes_mcp.errors import NetworkError
from agnes_mcp.net.client import Client

_QUIET_SECONDS = 10


async def ask(home: Home, connection: Connection, seconds: float) -> tuple[HttpReply, list[str] | None]:
    """The reply and the image models in it, which are remembered. Raises NetworkError."""
    client = Client(proxy=connection.proxy, seconds=seconds, max_bytes=20_000_000)
    reply = await client.send(providers.list_models(connection))
    if (models := providers.models_in(reply, connection)) is not None:
        await to_thread.run_sync(learned.note_models, home, connection.endpoint, models)
    return reply, models


async def models(home: Home, connection: Connection) -> list[str]:
    """None at all if it will not tell."""
    try:
        return (await ask(home, connection, _QUIET_SECONDS))[1] or []
    except NetworkError:
        return []
