"""The one place that opens connections. Every exchange is bounded in time and in size."""

import functools
import io
import ipaddress
import socket
import ssl
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import anyio
import httpcore
import httpx
import socksio
import truststore

from agnes_mcp.domain import HttpReply, HttpRequest
from agnes_mcp.errors import ForbiddenAddress, NetworkError, TimedOut, TooLarge, Unreachable, reason
from agnes_mcp.net import addresses
from agnes_mcp.net.proxies import proxy_for, without_password

MAX_REPLY_BYTES = 150_000_000
_CONNECT_SECONDS = 20
_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, socksio.ProtocolError)


@dataclass(frozen=True, kw_only=True)
class Client:
    proxy: str | None
    seconds: float
    max_bytes: int = MAX_REPLY_BYTES

    async def send(self, request: HttpRequest) -> HttpReply:
        """One request. Redirects are not followed, since that would send the key and the order elsewhere."""
        return await self._exchange(request, anyio.current_time() + self.seconds, public_only=False)

    async def download(
        self, url: str, *, home: str | None = None, credentials: Mapping[str, str] | None = None
    ) -> bytes:
        """The body at `url`. Credentials go only to `home`, and only a private home may link to private places."""
        deadline = anyio.current_time() + self.seconds
        public_only = home is None or await _is_public(addresses.host_of(home)) is not False
        for _ in range(_MAX_REDIRECTS + 1):
            if not (origin := addresses.origin(url)):
                raise ForbiddenAddress("it is not an http or https address")
            at_home = home is not None and origin == addresses.origin(home)
            request = HttpRequest(method="GET", url=url, headers=credentials if credentials and at_home else {})
            reply = await self._exchange(request, deadline, public_only=public_only and not at_home)
            if reply.status == 200:
                return reply.body
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                raise NetworkError(f"{origin} answered HTTP {reply.status}")
            try:
                url = urljoin(url, reply.headers["location"])
            except ValueError:
                raise ForbiddenAddress("it redirects to a malformed address") from None
        raise NetworkError("it redirects too many times")

    async def _exchange(self, request: HttpRequest, deadline: float, *, public_only: bool) -> HttpReply:
        host, proxy = addresses.host_of(request.url), proxy_for(request.url, self.proxy)
        route = f"{addresses.origin(request.url)}" + (f" through the proxy {without_password(proxy)}" if proxy else "")
        body, began = io.BytesIO(), time.monotonic()
        try:
            with anyio.fail_after(deadline - anyio.current_time()):
                if public_only and await _is_public(host) is False:
                    raise _private(host)
                # A client per exchange: on a reused connection that had gone stale, a failure would look like a cut
                # after sending, and a paid image could not be retried.
                async with self._client(proxy) as client:
                    extensions = {"trace": functools.partial(_check_peer, host)} if public_only and not proxy else {}
                    response = await client.send(_built(client, request, extensions), stream=True)
                    await self._read(response, body)
        except _BEFORE_SENDING as error:
            raise Unreachable(f"could not connect to {route} ({reason(error)})") from None
        except TimeoutError:
            raise TimedOut(f"{route} gave no whole answer in {self.seconds:g} s", body.getvalue()) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, zlib.error) as error:
            raise NetworkError(f"the connection to {route} broke ({reason(error)})", body.getvalue()) from None
        headers, seconds = dict(response.headers), time.monotonic() - began
        return HttpReply(
            status=response.status_code, headers=headers, body=body.getvalue(), url=request.url, seconds=seconds
        )

    def _client(self, proxy: str | None) -> httpx.AsyncClient:
        # Each read costs a trip through three libraries, and at httpcore's 64 KB a picture takes a hundred.
        httpcore.AsyncHTTP11Connection.READ_NUM_BYTES = 2**20
        # Connecting gives up before the whole exchange does, so that "never sent" stays distinguishable.
        timeout = httpx.Timeout(None, connect=min(_CONNECT_SECONDS, self.seconds * 0.8))
        headers = {"User-Agent": "agnes-mcp", "Accept-Encoding": "gzip"}
        try:
            return httpx.AsyncClient(trust_env=False, verify=_trust(), proxy=proxy, timeout=timeout, headers=headers)
        except (ValueError, httpx.InvalidURL):
            raise Unreachable(f"the proxy {without_password(proxy or '')} is no http or socks5 address") from None

    async def _read(self, response: httpx.Response, body: io.BytesIO) -> None:
        too_large = TooLarge(f"the reply is over the limit of {self.max_bytes // 1_000_000} MB")
        declared = response.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > self.max_bytes:
            raise too_large
        # httpx inflates without a bound, so a few kilobytes could fill the memory.
        packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None
        async for chunk in response.aiter_raw():
            body.write(inflater.decompress(chunk, self.max_bytes + 1 - body.tell()) if inflater else chunk)
            if max(body.tell(), response.num_bytes_downloaded) > self.max_bytes:
                body.close()
                raise too_large


def _built(client: httpx.AsyncClient, request: HttpRequest, extensions: dict[str, Any]) -> httpx.Request:
    files = [(name, (upload.name, upload.data, upload.media_type)) for name, upload in request.files]
    try:
        return client.build_request(
            request.method,
            request.url,
            headers=request.headers,
            json=request.json,
            data=request.form,
            files=files or None,
            extensions=extensions,
        )
    except (ValueError, httpx.InvalidURL):
        raise Unreachable("the address is malformed") from None


@functools.cache
def _trust() -> ssl.SSLContext:
    """The system's certificates, which include those of company and school proxies."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _is_public(host: str) -> bool | None:
    """None for a name that does not resolve here, as happens where only a proxy can look names up."""
    if address := addresses.literal(host):
        return addresses.is_public(address, named=False)
    if addresses.is_loopback(host):
        return False
    try:
        found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return False if addresses.is_local(host) else None
    return all(addresses.is_public(ipaddress.ip_address(entry[4][0]), named=True) for entry in found)


async def _check_peer(host: str, event: str, info: Mapping[str, Any]) -> None:
    """A name can resolve differently the second time, so the address really reached is checked before any byte goes."""
    if event == "connection.connect_tcp.complete":
        stream = info["return_value"]
        if not addresses.is_public(ipaddress.ip_address(stream.get_extra_info("server_addr")[0]), named=True):
            await stream.aclose()
            raise _private(host)


def _private(host: str) -> ForbiddenAddress:
    return ForbiddenAddress(f"it leads to a private address ({host})")
