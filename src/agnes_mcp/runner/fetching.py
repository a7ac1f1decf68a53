"""Getting an image's bytes from a provider. Every way that can fail becomes a `Fault`."""

import functools
from pathlib import Path

from anyio import to_thread

from agnes_mcp import references
from agnes_mcp.domain import Connection, HttpReply, HttpRequest, Request
from agnes_mcp.errors import Fault, NetworkError, Outcome, Refusal, TimedOut, TooLarge, Unreachable
from agnes_mcp.net.client import Client
from agnes_mcp.providers import failures, replies, wire
from agnes_mcp.providers.kinds import TRAITS
from agnes_mcp.redaction import redact, unseal_link
from agnes_mcp.runner.clock import Clock


async def generate(request: Request, connection: Connection, copies: Path, clock: Clock) -> list[replies.Found]:
    build = functools.partial(_build, request, connection, copies)
    slow = request.uploads or TRAITS[connection.endpoint.kind].offline  # reading files, or drawing
    call = await to_thread.run_sync(build) if slow else build()
    try:
        reply = await _client(connection).send(call) if isinstance(call, HttpRequest) else call
    except NetworkError as error:
        # A stream may break, or stay open, after the whole image has come.
        if found := replies.images_in(HttpReply(body=error.received), connection):
            return found
        raise _fault(error, connection) from None
    if found := replies.images_in(reply, connection):
        return found
    raise failures.fault_in(reply, connection, request.prompt, now=clock.now())


async def download(link: str, connection: Connection) -> bytes:
    home, credentials = connection.endpoint.base_url, wire.credentials(connection)
    return await _client(connection).download(unseal_link(link, connection.key), home=home, credentials=credentials)


def _client(connection: Connection) -> Client:
    return Client(proxy=connection.proxy, seconds=connection.timeout)


def _build(request: Request, connection: Connection, copies: Path) -> HttpRequest | HttpReply:
    try:
        images = [references.kept(reference.name, copies) for reference in request.references]
        mask = references.kept(request.mask.name, copies) if request.mask else None
    except Refusal:
        raise Fault(
            "disk", "The stored copy of a reference is gone.", "Give the image again.", Outcome.REFUSED
        ) from None
    return TRAITS[connection.endpoint.kind].build(request, images, mask, connection)


def _fault(error: NetworkError, connection: Connection) -> Fault:
    cause = f"{connection.endpoint.name}: {redact(str(error), connection.key)}."
    if isinstance(error, Unreachable):
        advice = (
            f"`agnes-mcp doctor` checks the address and the proxy. {TRAITS[connection.endpoint.kind].network_advice}"
        )
        return Fault("network", cause, advice.strip(), Outcome.PASSING)
    if isinstance(error, TimedOut):
        return Fault("timeout", cause, "Try again, or raise timeout_seconds.", Outcome.UNCLEAR)
    if isinstance(error, TooLarge):
        return Fault("bad_reply", cause, "Check the provider's base_url, or ask for a smaller size.", Outcome.ACCEPTED)
    return Fault("network", cause, "Try again.", Outcome.UNCLEAR)
