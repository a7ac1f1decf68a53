"""Finding the image in a reply. Relays agree on little, so this goes by the bytes and not by labels."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import pybase64

from agnes_mcp.domain import Connection, HttpReply, Receipt
from agnes_mcp.net.addresses import origin
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.conversation import Turn, turn_in
from agnes_mcp.redaction import redact, seal_link

_CONTAINERS = (
    "data",
    "images",
    "image_urls",
    "output_images",
    "result",
    "results",
    "output",
    "choices",
    "message",
    "content",
)
_INLINE_FIELDS = ("b64_json", "base64", "b64", "image")
_LINK_FIELDS = ("url", "image_url")
_MAX_DEPTH = 8
_MAX_IMAGES = 8
_MAX_LINK = 8192
_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n=")


@dataclass(frozen=True)
class Found:
    """One image: its bytes, a link in the receipt, or both."""

    data: bytes | None
    receipt: Receipt


def images_in(reply: HttpReply, connection: Connection) -> list[Found]:
    """Usually one. A relay that ignores the request may send several, and all were paid for."""
    if is_image(reply.body):
        return [Found(reply.body, Receipt(layout="raw body"))]
    parsed = list(documents(reply.body))
    turn = turn_in(parsed)
    found: list[Found] = []
    for image in (turn and _in_turn(turn, reply, connection.key)) or _in_fields(parsed, reply, connection.key):
        if not any((image.data, image.receipt.link) == (seen.data, seen.receipt.link) for seen in found):
            found.append(image)
        if len(found) == _MAX_IMAGES:
            break
    return found


def _in_turn(turn: Turn, reply: HttpReply, key: str | None) -> list[Found]:
    for place, values in turn.pictures():
        distinct = list(dict.fromkeys(values))[:_MAX_IMAGES]
        if found := [
            image for each in distinct if (image := _image(place, {"": each}, {"usage": turn.usage}, reply, key))
        ]:
            return found
    return []


def _in_fields(parsed: list[Any], reply: HttpReply, key: str | None) -> Iterator[Found]:
    for document in parsed or _as_bare_text(reply):
        top = document if isinstance(document, dict) else {}
        if "partial_image_index" in top or "partial_image" in str(top.get("type", "")):
            continue  # a draft that a stream sends ahead of the image
        for place, entry in _entries(document, "", _MAX_DEPTH):
            # An error's link leads to documentation, and its `images` are the request's own, quoted back.
            if reply.status >= 300 and not place.startswith("data"):
                continue
            if place.endswith(("message", "content")) and "" in entry:
                continue  # words, which may begin with a link
            if image := _image(place, entry, top, reply, key):
                yield image


def _as_bare_text(reply: HttpReply) -> list[str]:
    """A body that is nothing but base64 or a link."""
    return [reply.body.decode(errors="replace")] if re.match(rb"\s*[\w/]", reply.body) else []


def _entries(value: Any, place: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, str):
        yield place, {"": value}
    elif isinstance(value, list) and depth:
        for item in value[:100]:
            yield from _entries(item, f"{place}[]", depth - 1)
    elif isinstance(value, dict) and depth:
        listed = [name for name in (*_INLINE_FIELDS, *_LINK_FIELDS) if isinstance(value.get(name), list)]
        for name in (*_CONTAINERS, *listed):
            yield from _entries(value.get(name), f"{place}.{name}".lstrip("."), depth - 1)
        if place or not any(value.get(name) for name in ("error", *_CONTAINERS)):
            yield place, value


def _image(place: str, entry: dict[str, Any], top: dict[str, Any], reply: HttpReply, key: str | None) -> Found | None:
    data = link = None
    layouts = []
    for name in (*_INLINE_FIELDS, *_LINK_FIELDS, ""):
        value = entry.get(name)
        value = value.get("url") if isinstance(value, dict) else value
        if not isinstance(value, str) or not value:
            continue
        where = f"{place}.{name}".strip(".") or "the body"
        if decoded := _decoded(value):
            data = data or decoded
            layouts.append(f"base64 in {where}")
        elif reply.status < 300 and (found := _link(value, reply.url, named_as_link=name in _LINK_FIELDS)):
            link = link or seal_link(found, key)
            layouts.append(f"link in {where}")
    if not layouts:
        return None
    revised = entry.get("revised_prompt")
    revised = redact(revised, key) if isinstance(revised, str) else None
    usage = _numbers(top.get("usage"), key, depth=2)
    return Found(data, Receipt(layout=layouts[0], link=link, revised_prompt=revised or None, usage=usage or None))


def _decoded(text: str) -> bytes | None:
    """Strictly, because the lenient decoder turns a data URI's prefix into garbage without complaint."""
    while text[:100].lstrip().lower().startswith("data:"):  # some relays add the prefix twice
        text = text.partition(",")[2]
    try:
        data = pybase64.b64decode(text, validate=True)
    except ValueError:
        digits = text.translate(_URL_SAFE)
        try:
            data = pybase64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
        except ValueError:
            return None
    return data if is_image(data) else None


def _link(text: str, base: str, *, named_as_link: bool) -> str | None:
    """A path is always taken to be on the provider's site, never on this disk."""
    text = text.strip()
    if len(text) <= _MAX_LINK and (markdown := re.fullmatch(r"!?\[[^]]*]\((\S+)\)", text)):
        text = markdown[1]
    if not text or len(text) > _MAX_LINK or not text.isprintable():
        return None
    if not (named_as_link or text.lower().startswith(("http://", "https://", "/"))):
        return None
    try:
        link = urljoin(base, text)
    except ValueError:
        return None
    return link if origin(link) else None


def _numbers(usage: Any, key: str | None, depth: int) -> dict[str, Any]:
    """Token counts, and nothing else that a provider may have put beside them."""
    kept: dict[str, Any] = {}
    for name, value in list(usage.items())[:20] if isinstance(usage, dict) and depth else ():
        if isinstance(value, int | float) and -math.inf < value < 1e15:
            kept[redact(name, key)[:40]] = value
        elif inner := _numbers(value, key, depth - 1):
            kept[redact(name, key)[:40]] = inner
    return kept


def is_image(data: bytes) -> bool:
    """By its first bytes only. Whether it is whole is judged later."""
    signatures = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
    bitmap = data[:2] == b"BM" and data[6:10] == bytes(4)
    return data.startswith(signatures) or data[8:12] == b"WEBP" or data[4:12] == b"ftypavif" or bitmap
