"""Pure rules: nothing here opens a connection."""

import ipaddress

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
    "::1 :: fe80::1 fd00::1 fec0::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1::".split(),
)
def test_private_addresses_are_known_in_every_spelling(host):
    assert not addresses.is_public(addresses.literal(host), named=False)


@pytest.mark.parametrize("found", ["93.184.216.34", "2606:2800:220:1::1", "198.18.0.7"])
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


def test_a_proxys_password_is_never_shown():
    assert without_password("http://me:p@ss@proxy.example:1") == "http://…@proxy.example:1"
