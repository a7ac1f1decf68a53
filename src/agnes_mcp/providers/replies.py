"""Finding the image or the task in a reply. Relays agree on little, so this goes by the bytes and not by labels."""

import codecs
import itertools
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urljoin

import pybase64
from pydantic_core import from_json

from agnes_mcp.domain import Connection, HttpReply, Receipt, Task
from agnes_mcp.net.addresses import origin
from agnes_mcp.redaction import redact, seal_link

_CONTAINERS = ("data", "images", "image_urls", "output_images", "result", "results", "output")
_INLINE_FIELDS = ("b64_json", "base64", "b64", "image")
_LINK_FIELDS = ("url", "image_url")
_TASK_ROUTES = ("/images/tasks", "/tasks")
_DONE = ("succeed", "succeeded", "success", "completed")
_FAILED = ("failed", "failure", "error", "canceled", "cancelled")
_MAX_DEPTH = 7
_MAX_IMAGES = 8
_MAX_LINK = 8192
_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n=")
_EVENT_DATA = re.compile(rb"(?:^data:.*\n?)+", re.MULTILINE)
_OBJECT_START = re.compile(r"(?:^|(?<=}))\{", re.MULTILINE)
_MAX_EVENTS = 10_000
# Each small value costs some fifty times its bytes once parsed, and no image reply holds many.
_MAX_VALUES = 500_000


@dataclass(frozen=True)
class Found:
    """One image: its bytes, a link in the receipt, or both."""

    data: bytes | None
    receipt: Receipt


def images_in(reply: HttpReply, connection: Connection) -> list[Found]:
    """Usually one. A relay that ignores the request may send several, and all were paid for."""
    if is_image(reply.body):
        return [Found(reply.body, Receipt(layout="raw body"))]
    found: list[Found] = []
    for document in list(documents(reply.body)) or _as_bare_text(reply):
        top = document if isinstance(document, dict) else {}
        if "partial_image_index" in top or "partial_image" in str(top.get("type", "")):
            continue  # a draft that a stream sends ahead of the image
        for place, entry in _entries(document, "", _MAX_DEPTH):
            # An error's link leads to documentation, and its `images` are the request's own, quoted back.
            if reply.status >= 300 and not place.startswith("data"):
                continue
            image = _image(place, entry, top, reply, connection.key)
            if image and not any((image.data, image.receipt.link) == (seen.data, seen.receipt.link) for seen in found):
                found.append(image)
            if len(found) == _MAX_IMAGES:
                return found
    return found


def _as_bare_text(reply: HttpReply) -> list[str]:
    """A body that is nothing but base64 or a link."""
    return [reply.body.decode(errors="replace")] if re.match(rb"\s*[\w/]", reply.body) else []


def task_in(reply: HttpReply, connection: Connection) -> Task | None:
    """For a reply with no image in it."""
    document = next(reversed(list(documents(reply.body))), None)
    if (
        reply.status >= 300
        or not isinstance(document, dict)
        or document.get("error")
        or state_of_task(reply) == "failed"
    ):
        return None
    top, *inner = _holders(document)
    if "status" not in top and any(field in holder for holder in inner for field in ("url", "b64_json")):
        return None  # Agnes puts a task id on every reply, so this is an ordinary one that came empty
    if re.fullmatch(r"[45]\d\d", str(top.get("code"))):
        return None
    for holder in (top, *inner):
        name = next(
            filter(None, map(holder.get, ("task_id", "taskId", "job_id"))), "status" in holder and holder.get("id")
        )
        if name and isinstance(name, str | int):
            # Those that wrap the id mostly report under /tasks, and the others under /images/tasks.
            routes = _TASK_ROUTES if holder is top else _TASK_ROUTES[::-1]
            return Task(seal_link(str(name)[:200], connection.key), routes)
    return None


def state_of_task(reply: HttpReply) -> Literal["done", "failed", "pending"] | None:
    """A word that is not known means pending. The innermost one counts, since the outer may be about the poll."""
    document = next(reversed(list(documents(reply.body))), None)
    for holder in reversed(_holders(document) if isinstance(document, dict) else ()):
        if isinstance(word := holder.get("task_status") or holder.get("status"), str) and reply.status < 300:
            return "done" if word.lower() in _DONE else "failed" if word.lower() in _FAILED else "pending"
    return None


def _holders(document: dict[str, Any]) -> list[dict[str, Any]]:
    data = document.get("data")
    inner = (data[0] if isinstance(data, list) and data else data, document.get("output"))
    return [document, *(holder for holder in inner if isinstance(holder, dict))]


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


def documents(body: bytes) -> Iterator[Any]:
    """The body as one JSON document, or those in its server-sent events or on its lines."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) > _MAX_VALUES and _crowded(body):
        return
    try:
        yield _parsed(body)
    except (ValueError, RecursionError):
        for event in itertools.islice(_EVENT_DATA.finditer(body), _MAX_EVENTS):
            yield from _event(event[0])
        if not is_page(body) or body.rstrip().endswith(b"}"):  # PHP puts its warnings, as HTML, before the JSON
            yield from itertools.islice(_objects(body.decode(errors="replace")), _MAX_EVENTS)


def _objects(text: str) -> Iterator[Any]:
    """Objects that follow keep-alive lines, warnings or one another."""
    at, decoder = 0, json.JSONDecoder(strict=False)
    with suppress(ValueError, RecursionError):
        while start := _OBJECT_START.search(text, at):
            document, at = decoder.raw_decode(text, start.start())
            yield document


def _event(lines: bytes) -> Iterator[Any]:
    parts = [line.removeprefix(b"data:") for line in lines.splitlines()]
    try:
        yield _parsed(b"".join(parts))
    except (ValueError, RecursionError):  # some relays leave out the blank line between events
        for part in parts:
            with suppress(ValueError, RecursionError):
                yield _parsed(part)


def _parsed(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings=False)  # seven times quicker than `json` on megabytes of base64
    except ValueError:
        # Relays also send base64 with raw line breaks, and messages cut in the middle of a character.
        return json.loads(data.decode(errors="replace"), strict=False)


def _crowded(body: bytes) -> bool:
    """Finding is far quicker than counting when, as usual, megabytes pass without a comma."""
    at = 0
    return all(at := body.find(b",", at) + 1 for _ in range(_MAX_VALUES))


def is_page(body: bytes) -> bool:
    return body[:1000].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")


def is_image(data: bytes) -> bool:
    """By its first bytes only. Whether it is whole is judged later."""
    signatures = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
    bitmap = data[:2] == b"BM" and data[6:10] == bytes(4)
    return data.startswith(signatures) or data[8:12] == b"WEBP" or data[4:12] == b"ftypavif" or bitmap
