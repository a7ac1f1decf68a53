"""Finding the image in a reply. Relays agree on little, so this goes by the bytes and not by labels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin

import pybase64

from agnes_mcp.domain import Connection, HttpReply, Receipt
from agnes_mcp.frozen import Frozen
from agnes_mcp.net.addresses import origin
from agnes_mcp.providers import costs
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
    "item",
    "response",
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


class Found(Frozen):
    """One image: its bytes, a link in the receipt, or both."""

    data: bytes | None
    receipt: Receipt


def images_in(reply: HttpReply, connection: Connection, parsed: list[Any] | None = None) -> list[Found]:
    """Return a reply's images, usually one. Of several, all were paid for, and the likeliest final one is first.

    `parsed` is the reply's documents, if they have been read already.
    """
    parsed = documents_of(reply) if parsed is None else parsed
    found: list[Found] = []
    for image in _candidates(parsed, reply, connection.key):
        if not any((image.data, image.receipt.link) == (seen.data, seen.receipt.link) for seen in found):
            found.append(image)
        if len(found) == _MAX_IMAGES:
            break
    if not found:
        return []
    usage = costs.usage_in(parsed, connection.key)
    cost = costs.reported(usage, reply.headers)
    return [replace(image, receipt=replace(image.receipt, usage=usage or None, cost=cost)) for image in found]


def documents_of(reply: HttpReply) -> list[Any]:
    return [] if is_image(reply.body) else list(documents(reply.body))


def _candidates(parsed: list[Any], reply: HttpReply, key: str | None) -> Iterable[Found]:
    if is_image(reply.body):
        return [Found(reply.body, Receipt(layout="raw body"))]
    turn = turn_in(parsed)
    return (turn and _images_in_turn(turn, reply, key)) or _images_in_fields(parsed, reply, key)


def _images_in_turn(turn: Turn, reply: HttpReply, key: str | None) -> list[Found]:
    """Return the images in a model's turn, the last first, since a model shows its drafts before the result."""
    for place, values in turn.pictures():
        latest_first = list(dict.fromkeys(values))[::-1][:_MAX_IMAGES]
        if found := [image for each in latest_first if (image := _image(place, {"": each}, reply, key))]:
            return found
    return []


def _images_in_fields(parsed: list[Any], reply: HttpReply, key: str | None) -> Iterator[Found]:
    """Yield the images in the documents' fields, starting with a stream's last event."""
    for document in reversed(parsed or _as_bare_text(reply)):
        top = document if isinstance(document, dict) else {}
        if "partial_image_index" in top or "partial_image" in str(top.get("type", "")):
            continue  # a draft that a stream sends ahead of the image
        for place, entry in _entries(document, "", _MAX_DEPTH):
            # An error's link leads to documentation, and its `images` are the request's own, quoted back.
            if reply.status >= 300 and not place.startswith("data"):
                continue
            if place.endswith(("message", "content", "response")) and "" in entry:
                continue  # words, which may begin with a link
            if image := _image(place, entry, reply, key):
                yield image


def _as_bare_text(reply: HttpReply) -> list[str]:
    """Return the body as the only document, if it may be nothing but base64 or a link."""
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


def _image(place: str, entry: dict[str, Any], reply: HttpReply, key: str | None) -> Found | None:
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
    return Found(data, Receipt(layout=layouts[0], link=link, revised_prompt=revised or None))


def _decoded(text: str) -> bytes | None:
    """Decode a base64 image strictly, since the lenient decoder silently turns a data URI's prefix into garbage."""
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
    """Return the URL in a text, if any. A path is always taken to be on the provider's site, never on this disk."""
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


def is_image(data: bytes) -> bool:
    """Return whether the data begins like an image. Whether it is whole is judged later."""
    signatures = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
    bitmap = data[:2] == b"BM" and data[6:10] == bytes(4)
    return data.startswith(signatures) or data[8:12] == b"WEBP" or data[4:12] == b"ftypavif" or bitmap
