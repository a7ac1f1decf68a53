"""Pure rules: nothing here opens a connection."""

import ipaddress
import urllib.request
from types import SimpleNamespace

import pytest

from agnes_mcp.errors import Refusal
from agnes_mcp.net import addresses
from agnes_mcp.net.addresses import proxy_for, without_password


@pytest.mark.parametrize(
    ("pasted", "base"),
    [
        ("https://relay.example", "https://relay.example/v1"),
        (" https://relay.example/v1/ ", "https://relay.example/v1"),
        ("https://relay.example/v1/images/generations", "https://relay.example/v1"),
        ("https://relay.example/api", "https://relay.example/api"),
        ("https://a.example/deployments/d/images/edits?api-version=7", "https://a.example/deployments/d?api-version=7"),
    ],
)
def test_a_base_url_is_read_as_people_paste_it(pasted, base):
    assert addresses.base_url(pasted) == base


@pytest.mark.parametrize("pasted", ["relay.example", "ftp://a.example", "https://me:secret@a.example", "http://a:b"])
def test_a_bad_base_url_is_refused_without_being_quoted(pasted):
    with pytest.raises(Refusal, match="must") as refusal:
        addresses.base_url(pasted)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "host",
    "127.0.0.1 0x7f.1 2130706433 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 198.18.0.1 "
    "::1 :: fe80::1 fd00::1 fec0::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: "
    "2001:2::7 fdfe:dcba:9876::7 fc00::7".split(),
)
def test_private_addresses_are_known_in_every_spelling(host):
    assert not addresses.is_public(addresses.literal(host), named=False)


@pytest.mark.parametrize(
    "found", ["93.184.216.34", "2606:2800:220:1::1", "198.18.0.7", "2001:2::7", "fdfe:dcba:9876::7", "fc00::7"]
)
def test_a_name_may_resolve_to_a_public_or_a_fake_ip_address(found):
    assert addresses.is_public(ipaddress.ip_address(found), named=True)


@pytest.mark.parametrize(
    ("url", "setting", "proxy"),
    [
        ("https://relay.example", None, "http://system.example:1"),
        ("https://skipped.example", None, None),
        ("https://relay.example", "none", None),
        ("https://relay.example", "socks://127.0.0.1:1080", "socks5://127.0.0.1:1080"),
        ("https://relay.example", "127.0.0.1:7890", "http://127.0.0.1:7890"),
        ("http://localhost:3000", "127.0.0.1:7890", None),
        ("http://[::1]:3000", None, None),
    ],
)
def test_which_proxy_is_used(user, url, setting, proxy):
    user.env.update(ALL_PROXY="system.example:1", NO_PROXY="[::1],skipped.example")
    assert proxy_for(url, setting) == proxy


@pytest.mark.parametrize(
    ("found", "proxied", "public"),
    [
        ("0.0.0.0", True, True),
        (":: 2001::1f0d:5f21", True, True),
        ("0.0.0.0", False, False),
        ("2001::1f0d:5f21", False, False),
        ("0.0.0.0 10.0.0.1", True, False),
        ("127.0.0.1", True, False),
        ("198.18.0.7 2001:2::7", False, True),
        ("93.184.216.34 fd00::1", False, False),
        ("fc00:4000::1", False, False),
    ],
)
def test_a_poisoned_answer_says_nothing_behind_a_proxy(found, proxied, public):
    assert addresses.are_public(map(ipaddress.ip_address, found.split()), proxied=proxied) is public


@pytest.mark.parametrize(
    ("no_proxy", "url", "exempt"),
    [
        ("192.168.0.0/16", "http://192.168.3.4:3000", True),
        ("192.168.0.0/16", "http://192.169.3.4", False),
        ("192.168.*", "http://192.168.3.4", True),
        ("10.*", "https://10.example", False),
        ("nas:3000", "http://nas:3000", True),
        ("nas:3000", "http://nas:3001", False),
        ("relay.example:443", "https://relay.example", True),
        ("a.example; .Relay.Example", "https://api.relay.example", True),
        ("*.relay.example", "https://api.relay.example", True),
        ("relay.example", "https://myrelay.example", False),
        ("https://relay.example/", "https://relay.example", True),
        ("[fd00::1]:80, [::1]", "http://[fd00::1]", True),
        ("fd00::/8", "http://[fd00::1]", True),
        ("<local>", "http://nas", True),
        ("<local>", "https://relay.example", False),
        ("*", "https://relay.example", True),
        (",, [ /", "https://relay.example", False),
    ],
)
def test_no_proxy_is_read_as_people_write_it(no_proxy, url, exempt):
    assert addresses.is_exempt(url, no_proxy) is exempt


@pytest.mark.parametrize(("platform", "store"), [("win32", "registry"), ("darwin", "macosx_sysconf")])
@pytest.mark.parametrize(
    ("host", "proxy"), [("relay.example", "http://127.0.0.1:7897"), ("mine.example", None), ("theirs.example", None)]
)
def test_a_lone_no_proxy_does_not_hide_the_systems_proxy(user, monkeypatch, platform, store, host, proxy):
    user.env["NO_PROXY"] = "mine.example"
    monkeypatch.setattr(addresses, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(urllib.request, f"getproxies_{store}", lambda: {"https": "127.0.0.1:7897"}, raising=False)
    monkeypatch.setattr(urllib.request, f"proxy_bypass_{store}", lambda name: name == "theirs.example", raising=False)
    assert proxy_for(f"https://{host}", None) == proxy


def test_a_proxys_password_is_never_shown():
    assert without_password("http://me:p@ss@proxy.example:1") == "http://…@proxy.example:1"
