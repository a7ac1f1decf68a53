"""Rules about URLs, addresses and proxies. httpx's own reading of the proxy variables crashes on common values."""

import ipaddress
import re
import socket
import urllib.request
from urllib.parse import urlsplit, urlunsplit

from agnes_mcp.errors import Refusal

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Clash and Surge answer every lookup from this range and route the connection by name.
_FAKE_IP = ipaddress.ip_network("198.18.0.0/15")
_EMBEDS_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))
_PASTED_ROUTE = re.compile(r"(/images(/generations|/edits)?|/chat/completions|/models)?/*$")
DIRECT = "none"


def base_url(pasted: str) -> str:
    """A provider's base URL, from what people paste. Messages leave the URL out, since it may hold a secret."""
    pasted = pasted.strip()
    if not origin(pasted) or re.search(r"\s", pasted):
        raise Refusal("value.url")
    parts = urlsplit(pasted)
    if "@" in parts.netloc:
        raise Refusal("value.url_secret")
    path = _PASTED_ROUTE.sub("", parts.path, count=1)
    return urlunsplit((parts.scheme, parts.netloc, path or "/v1", parts.query, ""))


def route(base: str, path: str) -> str:
    parts = urlsplit(base)
    return urlunsplit(parts._replace(path=parts.path + path))


def origin(url: str) -> str | None:
    """Scheme, host and port in one spelling, or None if this is no http(s) URL."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or not (usual_port := {"http": 80, "https": 443}.get(parts.scheme)):
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, usual_port) else f":{port}")


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def literal(host: str) -> Address | None:
    """The address that a host spells out, in any form that a resolver would take (0x7f.1 too)."""
    try:
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (ValueError, OSError):
        return None


def is_loopback(host: str) -> bool:
    address = literal(host)
    return address.is_loopback if address else host.rstrip(".").rpartition(".")[2] == "localhost"


def is_local(host: str) -> bool:
    """Whether the host is plainly on this machine or its network, judged without a lookup."""
    if address := literal(host):
        return not is_public(address, named=False)
    return is_loopback(host) or "." not in host or host.endswith((".local", ".lan", ".internal"))


def is_public(address: Address, *, named: bool) -> bool:
    """Whether an address is on the open internet. `named` says that it came from looking up a host name."""
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        if any(address in network for network in _EMBEDS_IPV4):
            address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return (named and address in _FAKE_IP) or (address.is_global and not address.is_multicast)


def proxy_for(url: str, setting: str | None) -> str | None:
    host = host_of(url)
    if setting == DIRECT or is_loopback(host):
        return None
    if setting:
        return spelled_out(setting)
    system = urllib.request.getproxies()
    proxy = system.get(urlsplit(url).scheme) or system.get("all")
    return spelled_out(proxy) if proxy and not urllib.request.proxy_bypass(host) else None


def spelled_out(proxy: str) -> str:
    """People write `socks://` for `socks5://` and leave `http://` out. Python calls Windows's SOCKS setting socks4."""
    scheme, _, address = proxy.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    return f"{'socks5' if scheme in ('socks', 'socks4') else scheme}://{address}"


def without_password(proxy: str) -> str:
    scheme, separator, address = proxy.rpartition("://")
    return f"{scheme}{separator}…@{address.rpartition('@')[2]}" if "@" in address else proxy
