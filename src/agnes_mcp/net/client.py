"""The one place that opens connections. Every exchange is bounded in time and in size."""

import functools
import io
import ipaddress
import json
import math
import os
import re
import secrets
import socket
import ssl
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from urllib.parse import urljoin

import anyio
import httpx2
import pybase64
import socksio
import truststore

from agnes_mcp.domain import Dialogue, HttpReply, HttpRequest, Upload
from agnes_mcp.domain.connection import Result
from agnes_mcp.errors import (
    ForbiddenAddress,
    NetworkError,
    TimedOut,
    TooLarge,
    Unreachable,
    Untrusted,
    causes_of,
    reason,
)
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, verbatim
from agnes_mcp.net import addresses

MAX_REPLY_BYTES = 150_000_000
STALL_SECONDS = 60
_GRACE_SECONDS = 0.25
_CONNECT_SECONDS = 20
_PIECE_BYTES = 3 * 2**18  # a multiple of three, so that the pieces' base64 can be joined
_KEEP_ALIVE = re.compile(rb"(?:\s++|:[^\n]{0,80}\n)*+")  # white space, or the comments of an event stream
_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, socksio.ProtocolError)


class Client(Frozen, kw_only=True):
    proxy: str | None
    seconds: float
    max_bytes: int = MAX_REPLY_BYTES

    async def send(self, request: HttpRequest) -> HttpReply:
        """Send one request. Redirects are not followed, since that would send the key and the order elsewhere."""
        return await self._exchange(request, _Patience(self.seconds), public_only=False)

    async def converse(
        self, dialogue: Dialogue[Result], send: Callable[[HttpRequest], Awaitable[HttpReply]] | None = None
    ) -> Result:
        try:
            request = next(dialogue)
            while True:
                request = dialogue.send(await (send or self.send)(request))
        except StopIteration as end:
            return cast(Result, end.value)

    async def download(
        self, url: str, *, home: str | None = None, credentials: Mapping[str, str] | None = None
    ) -> bytes:
        """Fetch the body at `url`. Credentials go only to `home`; only a private home may link to private places."""
        patience = _Patience(self.seconds)
        public_only = home is None or await self._is_public_url(home)
        for _ in range(_MAX_REDIRECTS + 1):
            if not (origin := addresses.origin(url)):
                raise ForbiddenAddress("net.not_http")
            at_home = home is not None and origin == addresses.origin(home)
            request = HttpRequest(method="GET", url=url, headers=credentials if credentials and at_home else {})
            reply = await self._exchange(request, patience, public_only=public_only and not at_home)
            if reply.status == 200:
                return reply.body
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                raise NetworkError("net.status", origin=origin, status=reply.status)
            try:
                url = urljoin(url, reply.headers["location"])
            except ValueError:
                raise ForbiddenAddress("net.bad_redirect") from None
        raise NetworkError("net.redirects")

    async def _exchange(self, request: HttpRequest, patience: "_Patience", *, public_only: bool) -> HttpReply:
        host, proxy = addresses.host_of(request.url), addresses.proxy_for(request.url, self.proxy)
        route = verbatim(addresses.origin(request.url) or "")
        if proxy:
            route = msg("net.through", origin=route, proxy=addresses.without_password(proxy))
        body, began = io.BytesIO(), time.monotonic()
        failure: Exception | None
        watch = _Watch(host, check_peer=public_only and not proxy)
        async with anyio.create_task_group() as exchange:
            exchange.start_soon(patience.run_out, exchange.cancel_scope)
            failure = TimedOut("net.timed_out", route=route, seconds=f"{self.seconds:g}")
            try:
                if public_only and not await self._is_public_url(request.url):
                    raise _private(host)
                # A client per exchange: on a reused connection that had gone stale, a failure would look like a cut
                # after sending, and a paid image could not be retried.
                async with self._client(proxy) as client:
                    with _built(client, request, {"trace": watch.notice}) as built:
                        response = await client.send(built, stream=True)
                    await self._read(response, body, patience)
                    failure = None
            except Exception as error:  # carried out of the task group, which would wrap it
                failure = _translated(error, route, watch)
            exchange.cancel_scope.cancel()
        if isinstance(failure, NetworkError) and watch.tunnelling and not isinstance(failure, Unreachable):
            failure = Unreachable("net.unreachable", route=route, reason=msg("net.no_tunnel"))
        if failure:
            if isinstance(failure, NetworkError) and not body.closed:
                failure.received = body.getvalue()
            raise failure
        headers, seconds = dict(response.headers), time.monotonic() - began
        return HttpReply(
            status=response.status_code, headers=headers, body=body.getvalue(), url=request.url, seconds=seconds
        )

    async def _is_public_url(self, url: str) -> bool:
        """Return whether the host is public. An unresolved name that is not local passes: a proxy may resolve it."""
        if address := addresses.literal(host := addresses.host_of(url)):
            return addresses.is_public(address, named=False)
        if addresses.is_loopback(host):
            return False
        try:
            found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, ValueError):
            return not addresses.is_local(host)
        proxied = bool(addresses.proxy_for(url, self.proxy))
        return addresses.are_public((ipaddress.ip_address(entry[4][0]) for entry in found), proxied=proxied)

    def _client(self, proxy: str | None) -> httpx2.AsyncClient:
        # Connecting gives up before the whole exchange does, so that "never sent" stays distinguishable.
        timeout = httpx2.Timeout(None, connect=min(_CONNECT_SECONDS, self.seconds * 0.8))
        headers = {"User-Agent": "agnes-mcp", "Accept-Encoding": "gzip"}
        try:
            trust = trusted()
            via = httpx2.Proxy(proxy, ssl_context=trust if proxy.startswith("https") else None) if proxy else None
            return httpx2.AsyncClient(trust_env=False, verify=trust, proxy=via, timeout=timeout, headers=headers)
        except (ValueError, httpx2.InvalidURL):
            raise Unreachable("net.bad_proxy", proxy=addresses.without_password(proxy or "")) from None
        except ssl.SSLError as error:  # before anything was sent, so it is no cut connection
            raise Unreachable("net.no_tls", reason=reason(error)) from None

    async def _read(self, response: httpx2.Response, body: io.BytesIO, patience: "_Patience") -> None:
        too_large = TooLarge("net.too_large", limit=self.max_bytes // 1000000)
        declared = response.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > self.max_bytes:
            raise too_large
        # Inflated here, within the limit, or a few kilobytes could fill the memory.
        packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None
        async for chunk in response.aiter_raw():
            data = inflater.decompress(chunk, self.max_bytes + 1 - body.tell()) if inflater else chunk
            body.write(data)
            patience.notice(data)
            if max(body.tell(), response.num_bytes_downloaded) > self.max_bytes:
                body.close()
                raise too_large


class _Patience:
    """The time limit for a reply to begin. A reply that is arriving has been paid for, and gets longer."""

    def __init__(self, seconds: float) -> None:
        self._deadline = anyio.current_time() + seconds
        self._at_most = self._deadline + 2 * seconds

    def notice(self, data: bytes) -> None:
        if not _KEEP_ALIVE.fullmatch(data):
            self._deadline = max(self._deadline, min(anyio.current_time() + STALL_SECONDS, self._at_most))

    async def run_out(self, scope: anyio.CancelScope) -> None:
        while True:
            await anyio.sleep_until(self._deadline)
            if (late := anyio.current_time() - self._deadline) > _GRACE_SECONDS:
                self._at_most += late  # we were held up or asleep ourselves, which is not the provider's time
            await anyio.sleep(_GRACE_SECONDS)  # lets what has arrived meanwhile be read
            if anyio.current_time() >= self._deadline:
                scope.cancel()


@contextmanager
def _built(client: httpx2.AsyncClient, request: HttpRequest, extensions: dict[str, Any]) -> Iterator[httpx2.Request]:
    with ExitStack() as opened:
        files = [
            (name, (upload.path.name, opened.enter_context(upload.path.open("rb")), upload.media_type))
            for name, upload in request.files
        ]
        try:
            content, headers = _json_body(request.json) if request.json is not None else (None, {})
            built = client.build_request(
                request.method,
                request.url,
                headers={**request.headers, **headers},
                content=content,
                data=request.form,
                files=files or None,
                extensions=extensions,
            )
        except (ValueError, httpx2.InvalidURL):
            raise Unreachable("net.malformed") from None
        yield built


def _json_body(document: Mapping[str, Any]) -> tuple[AsyncIterator[bytes], dict[str, str]]:
    """Return a JSON body and its headers. Each upload is encoded from its file, piece by piece, as it is sent."""
    uploads: list[Upload] = []
    gap = secrets.token_hex()

    def with_a_gap(upload: Upload) -> str:
        uploads.append(upload)
        return gap if upload.bare else f"data:{upload.media_type};base64,{gap}"

    text = json.dumps(document, default=with_a_gap, ensure_ascii=False, separators=(",", ":"))
    first, *rest = text.encode().split(gap.encode())
    length = len(first) + sum(map(len, rest)) + sum(4 * math.ceil(u.path.stat().st_size / 3) for u in uploads)

    async def pieces() -> AsyncIterator[bytes]:
        yield first
        for upload, after in zip(uploads, rest, strict=True):
            with upload.path.open("rb") as file:
                while piece := file.read(_PIECE_BYTES):
                    yield pybase64.b64encode(piece)
            yield after

    return pieces(), {"Content-Type": "application/json", "Content-Length": str(length)}


def _named_certificates() -> tuple[tuple[str, str], ...]:
    return tuple(
        (name, path.strip("\"'")) for name in addresses.CERTIFICATE_VARIABLES if (path := os.environ.get(name))
    )


@functools.cache
def _trust(named: tuple[tuple[str, str], ...]) -> tuple[ssl.SSLContext, list[str]]:
    """Return a TLS context with the system's and the `named` certificates, and the variables that were unusable."""
    context, unread = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), []
    for variable, path in named:
        try:
            context.load_verify_locations(Path(path).expanduser())
        except OSError:  # often left behind by a program long removed, so it matters only if a certificate is refused
            unread.append(variable)
    return context, unread


def trusted() -> ssl.SSLContext:
    return _trust(_named_certificates())[0]


def _translated(error: Exception, route: Message, watch: "_Watch") -> Exception:
    if isinstance(error, _BEFORE_SENDING):
        return _untrusted(error, route) or Unreachable("net.unreachable", route=route, reason=reason(error))
    if not isinstance(error, httpx2.HTTPError | httpx2.InvalidURL | OSError | zlib.error):
        return error
    if watch.shaking_hands:
        return Unreachable("net.unreachable", route=route, reason=reason(error))
    return NetworkError("net.broken", route=route, reason=reason(error))


def _untrusted(error: BaseException, route: Message) -> Untrusted | None:
    causes = causes_of(error)
    if not (refused := next((each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None)):
        return None
    unread = _trust(_named_certificates())[1]
    why = getattr(refused, "verify_message", None) or reason(refused)
    lack = msg("net.unread_certificates", variable=unread) if unread else None
    return Untrusted("net.untrusted", route=route, reason=why, unread=lack)


@dataclass
class _Watch:
    """An observer that follows an exchange through httpcore2's trace."""

    host: str
    check_peer: bool
    tunnelling: bool = False  # a proxy is being asked for a connection, so the provider has had nothing yet
    shaking_hands: bool = False  # nor has it while TLS is being set up

    async def notice(self, event: str, info: Mapping[str, Any]) -> None:
        if event == "http11.send_request_headers.started":
            self.tunnelling = info["request"].method == b"CONNECT"
        elif event.endswith((".start_tls.started", ".start_tls.complete")):
            self.shaking_hands = event.endswith("started")
        elif event.startswith("socks."):
            self.tunnelling = True
        elif event == "connection.connect_tcp.complete" and self.check_peer:
            # A name can resolve differently the second time, so the address reached is checked before any byte goes.
            stream = info["return_value"]
            if not addresses.is_public(ipaddress.ip_address(stream.get_extra_info("server_addr")[0]), named=True):
                await stream.aclose()
                raise _private(self.host)


def _private(host: str) -> ForbiddenAddress:
    return ForbiddenAddress("net.private", host=host)
