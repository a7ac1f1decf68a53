"""What providers have shown about themselves: their models, and the route that serves each. Only a cache."""

import logging
import time
from collections.abc import Sequence

from pydantic import BaseModel, TypeAdapter

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Endpoint, Request
from agnes_mcp.files import disk

_WIRE_FORMAT_SECONDS = 86_400  # then the usual route is tried again, in case it was only down


class _Learned(BaseModel):
    address: str
    models: list[str] = []
    ways: dict[str, tuple[str, float]] = {}  # the wire format that worked, and when that was found


_BY_PROVIDER = TypeAdapter(dict[str, _Learned])


def models(home: Home, endpoint: Endpoint) -> list[str]:
    """As last listed."""
    return _about(home, endpoint).models


def note_models(home: Home, endpoint: Endpoint, listed: Sequence[str]) -> None:
    _write(home, endpoint, _about(home, endpoint).model_copy(update={"models": list(listed)}))


def wire_format(home: Home, endpoint: Endpoint, request: Request) -> str | None:
    name, found = _about(home, endpoint).ways.get(_purpose(request), (None, 0))
    return name if abs(time.time() - found) < _WIRE_FORMAT_SECONDS else None


def note_wire_format(home: Home, endpoint: Endpoint, request: Request, name: str) -> None:
    learned = _about(home, endpoint)
    learned.ways[_purpose(request)] = name, time.time()
    _write(home, endpoint, learned)


def _purpose(request: Request) -> str:
    return f"{'edit' if request.references else 'make'} {request.model}"


def _about(home: Home, endpoint: Endpoint) -> _Learned:
    address, found = endpoint.base_url.partition("?")[0], _read(home).get(endpoint.name)  # a query may hold a key
    return found if found and found.address == address else _Learned(address=address)


def _read(home: Home) -> dict[str, _Learned]:
    try:
        return _BY_PROVIDER.validate_json(home.learned.read_bytes())
    except (OSError, ValueError):
        return {}


def _write(home: Home, endpoint: Endpoint, learned: _Learned) -> None:
    try:
        disk.make_private_folder(home.data)
        disk.write_cache(home.learned, _BY_PROVIDER.dump_json(_read(home) | {endpoint.name: learned}))
    except OSError as error:
        logging.warning("%s was not saved: %s", home.learned, error)
