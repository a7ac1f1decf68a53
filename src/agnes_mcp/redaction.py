"""Making text from a provider safe for a result, a log or the database."""

import base64
import json
import re
import unicodedata
from urllib.parse import quote

from agnes_mcp.messages import Message

MAX_LENGTH = 500
_READ_LENGTH = 20_000  # an error may quote a whole image, and reading it all would gain nothing
_FRAGMENT = 10  # providers also echo keys cut short or wrapped over lines
_KEY_MARK = "[key]"
_OTHER_KEYS = re.compile(r"(?<![A-Za-z0-9])(?:sk|cpk)-[\w-]{16,}|(?<=Bearer )[\w.~+/=-]{16,}", re.ASCII)
_BASE64 = re.compile(r"(?:data:[\w/+.-]{1,40};base64,)?[A-Za-z0-9+/\\_-]{64,}={0,2}")


def redact(text: str, *keys: str | None) -> str:
    """Return the text as one line of at most 500 characters, with no key, base64 or control character in it."""
    # Invisible characters go first, because one inside a key would hide the key from the search.
    spaced = re.sub(r"\s+", " ", text[:_READ_LENGTH])
    text = "".join(character for character in spaced if not unicodedata.category(character).startswith("C"))
    for key in filter(None, keys):
        text = _without_key(text, key)
    text = _BASE64.sub("[data]", _OTHER_KEYS.sub(_KEY_MARK, text)).strip()
    return text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 1] + "…"


def redacted(message: Message, key: str | None) -> Message:
    """Return the message with its values redacted, since they may quote a provider or a library."""

    def safe(value: str | Message) -> str | Message:
        return redact(value, key) if isinstance(value, str) else redacted(value, key)

    values = message.values.items()
    return Message(message.key, {n: tuple(map(safe, v)) if isinstance(v, tuple) else safe(v) for n, v in values})


def scrubbed(data: bytes, *keys: str | None) -> bytes:
    """Return a whole reply with the keys taken out, so that it can be kept in a file."""
    for form in (form for key in keys if key for form in _spellings(key)):
        data = data.replace(form.encode(), _KEY_MARK.encode())
    return data


def _spellings(key: str) -> tuple[str, ...]:
    escaped = json.dumps(key)[1:-1].replace("/", "\\/")
    return key, quote(key, safe=""), escaped, base64.b64encode(key.encode()).decode()


def _without_key(text: str, key: str) -> str:
    hidden = [False] * len(text)
    for form in _spellings(key):
        width = min(_FRAGMENT, len(form))
        fragments = {form[start : start + width] for start in range(len(form) - width + 1)}
        for start in range(len(text) - width + 1):
            if text[start : start + width] in fragments:
                hidden[start : start + width] = [True] * width
    marked = "".join("\0" if hide else character for character, hide in zip(text, hidden, strict=True))
    return re.sub("\0+", _KEY_MARK, marked)


def seal_link(link: str, key: str | None) -> str:
    """Make a link safe to store and show. It must stay whole to be of use, so only the key is taken out."""
    return link.replace(key, _KEY_MARK).replace(quote(key, safe=""), _KEY_MARK) if key else link


def unseal_link(link: str, key: str | None) -> str:
    return link.replace(_KEY_MARK, quote(key, safe="")) if key else link


def fingerprint(key: str) -> str:
    """Return enough of a key to tell it from another, and never most of it."""
    if len(key) >= 20:
        return f"{key[:3]}…{key[-4:]}"
    return f"…{key[-2:]}" if len(key) >= 8 else "…"
