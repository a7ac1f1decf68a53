import base64
import json
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agnes_mcp.redaction import fingerprint, redact, seal_link, unseal_link

keys = st.text(string.ascii_letters + string.digits + "-_./+=", min_size=12, max_size=120)
spellings = st.sampled_from(
    [
        lambda key: key,
        lambda key: quote(key, safe=""),
        lambda key: json.dumps(key).replace("/", "\\/"),
        lambda key: base64.b64encode(key.encode()).decode(),
        lambda key: key[:11],
        lambda key: f"{key[:5]}\u200b\x00{key[5:]}",
    ]
)


@given(keys, spellings, st.text(max_size=600), st.text())
def test_no_key_survives_in_any_spelling(key, spelling, before, after):
    cleared = redact(before + spelling(key) + after, key)
    assert key[:11] not in cleared
    assert spelling(key) not in cleared
    assert len(cleared) <= 500
    assert cleared.isprintable()


@pytest.mark.parametrize(
    ("text", "cleared"),
    [
        ("无效的令牌 (id: 42)", "无效的令牌 (id: 42)"),
        ("upstream key sk-proj-abcdefghijklmnop1234 failed", "upstream key [key] failed"),
        ("bad image data:image/png;base64," + "QUJD" * 50_000, "bad image [data]"),
        ("two\r\nlines \x1b[2J", "two lines [2J"),
    ],
    ids=["plain", "another key", "an image", "controls"],
)
def test_what_is_left_of_a_message(text, cleared):
    assert redact(text, "our-own-key-123") == cleared


def test_a_link_is_stored_without_the_key_and_can_still_be_fetched():
    key, link = "abc/def+123", "https://relay.example/f.png?token=abc%2Fdef%2B123"
    assert seal_link(link, key) == "https://relay.example/f.png?token=[key]"
    assert unseal_link(seal_link(link, key), key) == link


@given(keys)
def test_a_fingerprint_never_shows_most_of_a_key(key):
    assert len(fingerprint(key).replace("…", "")) < 0.4 * len(key)
