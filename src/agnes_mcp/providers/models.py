"""Which models a provider offers."""

import re
from collections.abc import Sequence

from agnes_mcp.domain import Connection, Endpoint, HttpReply, HttpRequest
from agnes_mcp.providers import families
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.conversation import GEMINI, at_geminis_base
from agnes_mcp.providers.services import SERVICES, service_of
from agnes_mcp.providers.wire_format import get
from agnes_mcp.redaction import redact

_DRAWS = re.compile("image|dall|kolors|midjourney|ideogram|recraft", re.IGNORECASE)
_NEEDS_A_PICTURE = re.compile("edit|kontext|fill|upscal|i2i|i2v|video|embed", re.IGNORECASE)
_MAX_MODELS = 200


def may_offer(endpoint: Endpoint, model: str) -> bool:
    """Names are free text, so only a model that is plainly another maker's is ruled out."""
    service = service_of(endpoint)
    if sole := next((each for each in SERVICES.values() if each.sole_seller and re.search(each.makes, model)), None):
        return service is sole
    return service.offline or bool(re.search(service.makes, model, re.IGNORECASE)) or not families.family_of(model)


def is_known_for(endpoint: Endpoint, model: str) -> bool:
    makes = service_of(endpoint).makes
    return bool(makes and re.search(makes, model, re.IGNORECASE))


def maker_of(model: str) -> str:
    """The kind of provider to add for it."""
    makers = (kind for kind, each in SERVICES.items() if each.makes and re.search(each.makes, model, re.IGNORECASE))
    return next(makers, "openai" if model.startswith("gpt-") else "openrouter")


def list_models(connection: Connection) -> HttpRequest:
    service = service_of(connection.endpoint)
    return get(at_geminis_base(connection) if service.wire_formats == (GEMINI,) else connection, service.models_path)


def models_in(reply: HttpReply, connection: Connection) -> list[str] | None:
    """The image models in a list that mixes in chat models. None if the reply is no such list."""
    document, endpoint = next(documents(reply.body), None), connection.endpoint
    listed = document.get("data", document.get("models")) if isinstance(document, dict) else document
    if reply.status != 200 or not isinstance(listed, list):
        return None
    names = (str(each.get("id") or each.get("name") or "") if isinstance(each, dict) else str(each) for each in listed)
    service = service_of(endpoint)

    def draws(name: str) -> bool:
        if name == endpoint.model or (name and "images" in service.models_path):
            return True
        if service.makes:
            return is_known_for(endpoint, name)
        return bool(_DRAWS.search(name) or families.family_of(name))

    wanted = filter(draws, dict.fromkeys(name.removeprefix("models/") for name in names if len(name) <= 200))
    return [redact(name, connection.key) for name in list(wanted)[:_MAX_MODELS]]


def best_of(models: Sequence[str]) -> str:
    """For a default: one that draws from words alone, and of a family whose sizes are known."""

    def merit(model: str) -> tuple[bool, int]:
        rank = families.rank_of(model)
        return bool(_NEEDS_A_PICTURE.search(model)), len(families.FAMILIES) if rank is None else rank

    return min(models, key=merit)
