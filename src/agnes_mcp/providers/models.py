"""Which models a provider offers."""

import re
import time
from collections.abc import Collection, Sequence
from typing import Any

from agnes_mcp.domain import Connection, Endpoint, HttpReply, HttpRequest
from agnes_mcp.frozen import Frozen
from agnes_mcp.providers import families, succession
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.comfyui import wire
from agnes_mcp.providers.conversation import GEMINI, at_geminis_base
from agnes_mcp.providers.services import SERVICES, service_of
from agnes_mcp.providers.wire_format import get
from agnes_mcp.redaction import redact

_DRAWS = re.compile("image|dall|kolors|midjourney|ideogram|recraft", re.IGNORECASE)
_SHUT_DOWN = re.compile("shut.?down|retired|offline|disabled|discontinued", re.IGNORECASE)
_MAX_MODELS = _LONGEST_NAME = 200


def may_offer(endpoint: Endpoint, model: str) -> bool:
    """Return whether the provider may have the model. Names are free text, so only another maker's is ruled out."""
    service = service_of(endpoint)
    if service.runs_workflows:
        return model in endpoint.workflows
    if sole := next((each for each in SERVICES.values() if each.sole_seller and re.search(each.makes, model)), None):
        return service is sole
    return service.offline or bool(re.search(service.makes, model, re.IGNORECASE)) or not families.family_of(model)


def is_known_for(endpoint: Endpoint, model: str) -> bool:
    makes = service_of(endpoint).makes
    return bool(makes and re.search(makes, model, re.IGNORECASE)) or model in endpoint.workflows


def model_for(endpoint: Endpoint, references: int, *, has_mask: bool = False) -> str:
    """Return the model for a call that names none. For ComfyUI that varies, since few workflows both draw and edit."""
    if service_of(endpoint).runs_workflows:
        return wire.default_model(endpoint, references, has_mask)
    return endpoint.model


def maker_of(model: str) -> str:
    """Return the kind of provider to add in order to use the model."""
    makers = (kind for kind, each in SERVICES.items() if each.makes and re.search(each.makes, model, re.IGNORECASE))
    return next(makers, "openai" if model.startswith("gpt-") else "openrouter")


def list_models(connection: Connection) -> HttpRequest:
    service = service_of(connection.endpoint)
    is_googles = service.wire_formats[0].route == GEMINI.route
    return get(at_geminis_base(connection) if is_googles else connection, service.models_path)


class ModelList(Frozen):
    """The image models that a provider lists."""

    offered: Sequence[str] = ()
    shut_down: Sequence[str] = ()


def models_in(reply: HttpReply, connection: Connection) -> ModelList | None:
    """Return the image models from a list that mixes in chat models, or None if the reply is no such list."""
    document, endpoint = next(documents(reply.body), None), connection.endpoint
    if service_of(endpoint).runs_workflows:
        is_there = isinstance(document, dict) and "queue_pending" in document
        return ModelList([name for name, file in endpoint.workflows.items() if not file.problem]) if is_there else None
    listed = document.get("data", document.get("models")) if isinstance(document, dict) else document
    if reply.status != 200 or not isinstance(listed, list):
        return None
    service = service_of(endpoint)

    def draws(name: str) -> bool:
        if name == endpoint.model or (name and "images" in service.models_path):
            return True
        if service.makes:
            return is_known_for(endpoint, name)
        return bool(_DRAWS.search(name) or families.family_of(name))

    is_shut_down: dict[str, bool] = {}
    for entry in (each if isinstance(each, dict) else {"id": each} for each in listed):
        name = str(entry.get("id") or entry.get("name") or "").removeprefix("models/")
        if len(name) <= _LONGEST_NAME and len(is_shut_down) < _MAX_MODELS and draws(name):
            is_shut_down[redact(name, connection.key)] = _is_shut_down(entry)
    return ModelList(
        offered=on_offer([name for name, is_gone in is_shut_down.items() if not is_gone], endpoint),
        shut_down=[name for name, is_gone in is_shut_down.items() if is_gone],
    )


def on_offer(listed: Sequence[str], endpoint: Endpoint) -> list[str]:
    """Return a provider's own list without the models that are no longer offered, unless the user has set one."""
    return [model for model in listed if model not in service_of(endpoint).unoffered or model == endpoint.model]


def _is_shut_down(entry: dict[str, Any]) -> bool:
    ends = [str(entry.get(field))[:10] for field in ("shutdown_date", "expiration_date")]
    has_ended = any(re.fullmatch(r"\d{4}-\d\d-\d\d", day) and day <= time.strftime("%Y-%m-%d") for day in ends)
    return has_ended or bool(_SHUT_DOWN.fullmatch(str(entry.get("status"))))


def current_default(preferred: str, listed: ModelList, refused: Collection[str]) -> str:
    """Return the model that now serves as the default in place of `preferred`.

    A list with nothing of its series may only be incomplete, so `preferred` stays unless the list says it is gone.
    """
    if newest := succession.successor(preferred, listed.offered, refused):
        return newest
    return best_of(listed.offered) if preferred in listed.shut_down and listed.offered else preferred


def best_of(models: Sequence[str]) -> str:
    """Return the best model for a default: one that draws from words alone, of a family whose sizes are known."""

    def merit(model: str) -> tuple[bool, int]:
        rank = families.rank_of(model)
        return bool(succession.NEEDS_A_PICTURE.search(model)), len(families.FAMILIES) if rank is None else rank

    best = min(models, key=merit)
    return succession.successor(best, models) or best
