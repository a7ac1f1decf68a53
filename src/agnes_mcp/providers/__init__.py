"""What the providers' wire formats and models are. Nothing here does I/O, and nothing elsewhere knows their names."""

from agnes_mcp.domain import Endpoint, Kind
from agnes_mcp.providers.agnes import AGNES
from agnes_mcp.providers.images import IMAGES
from agnes_mcp.providers.placeholder import PLACEHOLDER
from agnes_mcp.providers.protocol import Abilities, Protocol, credentials
from agnes_mcp.providers.replies import Found, images_in

__all__ = ["PROTOCOLS", "Abilities", "Found", "Protocol", "credentials", "images_in", "kind_implied_by", "protocol_of"]

PROTOCOLS: dict[Kind, Protocol] = {"agnes": AGNES, "openai": IMAGES, "placeholder": PLACEHOLDER}


def protocol_of(endpoint: Endpoint) -> Protocol:
    return PROTOCOLS[endpoint.kind]


def kind_implied_by(model: str) -> Kind | None:
    return next((kind for kind, p in PROTOCOLS.items() if p.model_prefix and model.startswith(p.model_prefix)), None)
