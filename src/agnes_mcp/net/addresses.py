"""Rules about URLs, addresses and proxies. httpx2's reading of the proxy variables crashes on common values."""

import ipaddress
import re
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit, urlunsplit

from agnes_mcp.errors import Refusal

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Clash, mihomo and Surge answer every lookup from these ranges, and route the connection by name.
_FAKE_IP = tuple(map(ipaddress.ip_network, ("198.18.0.0/15", "2001:2::/48", "fdfe:dcba:9876::/48", "fc00::/18")))
# What a censor or an ad blocker answers for a name that it does not like.
_POISON = tuple(map(ipaddress.ip_network, ("0.0.0.0/32", "::/128", "2001::/32")))
_EMBEDS_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))
_PASTED_ROUTE = re.compile(r"(/images(/generations|/edits)?|/chat/completions|/models(/[^/]+:generateContent)?)?/*$")
DIRECT = "none"
HIDDEN = "…"  # stands for a secret wherever an address is shown
_QUERY_VALUE = re.compile(r"(?<=[?&])(?!api-version=)([^=&]*=)?([^&]+)")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


def base_url(pasted: str) -> str:
    """Return a provider's base URL from what people paste. Refusals leave the URL out, since it may hold a secret."""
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
    path, _, query = path.partition("?")
    return urlunsplit(parts._replace(path=parts.path + path, query="&".join(filter(None, (parts.query, query)))))


def origin(url: str) -> str | None:
    """Return the URL's scheme, host and port in one spelling, or None if it is no http(s) URL."""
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
    """Return the IP address that a host spells out, in any form that a resolver takes (0x7f.1 too), or None."""
    try:
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (ValueError, OSError):
        return None


def is_loopback(host: str) -> bool:
    address = literal(host)
    return address.is_loopback if address else host.rstrip(".").rpartition(".")[2] == "localhost"


def is_local(host: str) -> bool:
    """Return whether the host is plainly on this machine or its network, judged without a lookup."""
    if address := literal(host):
        return not is_public(address, named=False)
    return is_loopback(host) or "." not in host or host.endswith((".local", ".lan", ".internal"))


def is_public(address: Address, *, named: bool) -> bool:
    """Return whether an address is on the open internet. `named` says that it came from looking up a host name."""
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        if any(address in network for network in _EMBEDS_IPV4):
            address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    if any(address in network for network in _FAKE_IP):
        return named
    return address.is_global and not address.is_multicast


def are_public(found: Iterable[Address], *, proxied: bool) -> bool:
    """Return whether a name with these addresses is on the open internet. A proxy looks the name up for itself."""
    telling = (address for address in found if not (proxied and any(address in network for network in _POISON)))
    return all(is_public(address, named=True) for address in telling)


def proxy_for(url: str, setting: str | None) -> str | None:
    import urllib.request  # slow to import, and the settings are read without it

    host, scheme = host_of(url), urlsplit(url).scheme
    if setting == DIRECT or is_loopback(host):
        return None
    if setting:
        return spelled_out(setting)
    variables = urllib.request.getproxies_environment()
    if is_exempt(url, variables.pop("no", "")):
        return None
    # Windows and macOS have settings of their own, which `getproxies` would pass over for a lone NO_PROXY.
    proxies, store = variables, {"win32": "registry", "darwin": "macosx_sysconf"}.get(sys.platform)
    if store and not variables.keys() & {"http", "https", "all"}:
        proxies = getattr(urllib.request, f"getproxies_{store}")()
        if proxies and getattr(urllib.request, f"proxy_bypass_{store}")(host):
            return None
    proxy = proxies.get(scheme) or proxies.get("all")
    return spelled_out(proxy) if proxy else None


def is_exempt(url: str, no_proxy: str) -> bool:
    """Return whether NO_PROXY names the URL's host, as a domain, address, network or pattern, perhaps with a port."""
    parts = urlsplit(url)
    host, port = host_of(url).rstrip("."), parts.port or (443 if parts.scheme == "https" else 80)

    def names_it(entry: str) -> bool:
        if with_port := re.fullmatch(r"(\[.*]|[^:]+):(\d+)", entry):
            return int(with_port[2]) == port and names_it(with_port[1])
        with suppress(ValueError):
            network = ipaddress.ip_network(entry.strip("[]"), strict=False)
            return (address := literal(host)) is not None and address in network
        if entry == "<local>":  # Windows's word for a name without a dot
            return "." not in host and ":" not in host
        if entry[:1].isdigit() and entry.endswith("*") and not literal(host):
            return False  # 10.* is no pattern for 10.example.com
        domain = entry.removeprefix("*.").strip(".")
        return fnmatchcase(host, domain) or fnmatchcase(host, f"*.{domain}")

    entries = re.findall(r"[^\s,;，\"']+", no_proxy.lower())
    return any(names_it(entry.rpartition("://")[2].rstrip("/")) for entry in entries)


def spelled_out(proxy: str) -> str:
    """Return a proxy's URL with a usable scheme.

    People write `socks://` for `socks5://` and leave `http://` out. Python calls Windows's SOCKS setting socks4.
    """
    scheme, _, address = proxy.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    return f"{'socks5' if scheme in ('socks', 'socks4') else scheme}://{address}"


def without_password(proxy: str) -> str:
    scheme, separator, address = proxy.rpartition("://")
    return f"{scheme}{separator}{HIDDEN}@{address.rpartition('@')[2]}" if "@" in address else proxy


def without_query_values(url: str) -> str:
    """Hide the values in a URL's query, since some gateways take their key there."""
    return _QUERY_VALUE.sub(lambda pair: f"{pair[1] or ''}{HIDDEN}", url) if "?" in url else url


def with_secrets_of(shown: str, stored: str) -> str:
    """Put the stored secrets back into an address that was edited with them hidden, if it names the same host."""
    with suppress(ValueError):  # it is no address at all, and is refused as such
        if HIDDEN in shown and _bare_host(shown) == _bare_host(stored):
            if "@" in stored and f"{HIDDEN}@" in shown:
                return shown.replace(HIDDEN, spelled_out(stored).partition("://")[2].rpartition("@")[0], 1)
            values = {pair[1]: pair[0] for pair in _QUERY_VALUE.finditer(stored)}
            return _QUERY_VALUE.sub(lambda pair: values.get(pair[1], pair[0]) if pair[2] == HIDDEN else pair[0], shown)
    return shown


def _bare_host(address: str) -> str:
    return host_of(f"//{spelled_out(address.partition('?')[0]).partition('://')[2].rpartition('@')[2]}")
