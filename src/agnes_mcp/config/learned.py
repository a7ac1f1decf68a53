"""What providers have shown about themselves: their models, and the route that serves each. Only a cache."""

import logging
import time

from pydantic import BaseModel, TypeAdapter

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Endpoint, Request
from agnes_mcp.files import disk
from agnes_mcp.providers.models import ModelList, current_default, on_offer

_DAY = 86_400  # after which anything is tried afresh, in case it was only down
_LIST_RETRY_SECONDS = 3600


class _Learned(BaseModel, defer_build=True):
    address: str
    models: list[str] = []
    shut_down: list[str] = []
    listed: float = 0
    asked: float = 0  # for the list, whether or not that came
    refused: dict[str, float] = {}  # the models that it would not serve, and when
    charges: bool = False  # though it was free once
    wire_formats: dict[str, tuple[str, float]] = {}  # the one that worked, and when that was found


_BY_PROVIDER = TypeAdapter(dict[str, _Learned], config={"defer_build": True})


def models(home: Home, endpoint: Endpoint) -> list[str]:
    """Return the models on offer, as the provider last listed them."""
    return on_offer(_about(home, endpoint).models, endpoint)


def is_shut_down(home: Home, endpoint: Endpoint, model: str) -> bool:
    return model in _about(home, endpoint).shut_down


def is_gone(home: Home, endpoint: Endpoint, model: str) -> bool:
    """Return whether the provider has shut the model down, or has refused it within the last day."""
    learned = _about(home, endpoint)
    return model in learned.shut_down or _is_within(learned.refused.get(model, 0), _DAY)


def default_model(home: Home, endpoint: Endpoint, preferred: str) -> str:
    learned = _about(home, endpoint)
    refused = [model for model, when in learned.refused.items() if _is_within(when, _DAY)]
    return current_default(preferred, ModelList(models(home, endpoint), learned.shut_down), refused)


def list_is_due(home: Home, endpoint: Endpoint) -> bool:
    learned = _about(home, endpoint)
    return not (_is_within(learned.listed, _DAY) or _is_within(learned.asked, _LIST_RETRY_SECONDS))


def note_models(home: Home, endpoint: Endpoint, listed: ModelList | None) -> None:
    """Record a provider's list of models. None keeps the last list, and only delays the next request for one."""
    learned = _about(home, endpoint)
    learned.asked = time.time()
    if listed:
        learned.models, learned.shut_down, learned.listed = list(listed.offered), list(listed.shut_down), learned.asked
    _write(home, endpoint, learned)


def note_refused(home: Home, endpoint: Endpoint, model: str) -> None:
    learned = _about(home, endpoint)
    learned.refused = {name: when for name, when in learned.refused.items() if _is_within(when, _DAY)}
    learned.refused[model] = time.time()
    _write(home, endpoint, learned)


def is_charging(home: Home, endpoint: Endpoint) -> bool:
    return _about(home, endpoint).charges


def note_charging(home: Home, endpoint: Endpoint) -> None:
    _write(home, endpoint, _about(home, endpoint).model_copy(update={"charges": True}))


def _is_within(when: float, seconds: float) -> bool:
    return abs(time.time() - when) < seconds


def wire_format(home: Home, endpoint: Endpoint, request: Request) -> str | None:
    name, found = _about(home, endpoint).wire_formats.get(_purpose(request), (None, 0))
    return name if _is_within(found, _DAY) else None


def note_wire_format(home: Home, endpoint: Endpoint, request: Request, name: str) -> None:
    learned = _about(home, endpoint)
    learned.wire_formats[_purpose(request)] = name, time.time()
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
