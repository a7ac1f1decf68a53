"""Choosing a proxy. httpx's own reading of the environment crashes on common NO_PROXY values."""

import urllib.request
from urllib.parse import urlsplit

from agnes_mcp.net.addresses import host_of, is_loopback

DIRECT = "none"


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
