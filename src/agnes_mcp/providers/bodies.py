"""A reply's body as JSON documents, however a relay has framed or spoilt them."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

_EVENT_DATA = re.compile(rb"(?:^data:.*\n?)+", re.MULTILINE)
_OBJECT_START = re.compile(r"(?:^|(?<=}))\{", re.MULTILINE)
_MAX_EVENTS = 100_000  # a chat stream may spell a picture out in small pieces
# Each small value costs some fifty times its bytes once parsed, and no image reply holds many.
_MAX_VALUES = 1_000_000


def documents(body: bytes) -> Iterator[Any]:
    """Yield the body as one JSON document, or else the documents in its server-sent events or on its lines."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) > _MAX_VALUES and _has_too_many_values(body):
        return
    try:
        yield _parsed(body)
    except (ValueError, RecursionError):
        for event in itertools.islice(_EVENT_DATA.finditer(body), _MAX_EVENTS):
            yield from _event(event[0])
        if not is_page(body) or body.rstrip().endswith(b"}"):  # PHP puts its warnings, as HTML, before the JSON
            yield from itertools.islice(_objects(body.decode(errors="replace")), _MAX_EVENTS)


def _objects(text: str) -> Iterator[Any]:
    """Yield the JSON objects that follow keep-alive lines, warnings or one another."""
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


def _has_too_many_values(body: bytes) -> bool:
    """Return whether the body has too many commas. Finding beats counting when, as usual, megabytes have none."""
    at = 0
    return all(at := body.find(b",", at) + 1 for _ in range(_MAX_VALUES))


def is_page(body: bytes) -> bool:
    return body[:1000].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")
