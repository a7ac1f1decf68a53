"""The image services, their models and their wire formats. Nothing here opens a connection."""

from agnes_mcp.providers.exchange import abilities, build, pace, read, ways_for
from agnes_mcp.providers.families import Abilities
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.models import best_of, is_known_for, list_models, maker_of, may_offer, models_in
from agnes_mcp.providers.prompts import prompt_for
from agnes_mcp.providers.protocol import Protocol, credentials
from agnes_mcp.providers.replies import Found, images_in
from agnes_mcp.providers.services import RELAY, SERVICES, ImageService, kind_at, service_of
from agnes_mcp.providers.tasks import poll, read_poll

__all__ = [
    "RELAY",
    "SERVICES",
    "Abilities",
    "Found",
    "ImageService",
    "Protocol",
    "abilities",
    "best_of",
    "build",
    "credentials",
    "fault_in",
    "images_in",
    "is_known_for",
    "kind_at",
    "list_models",
    "maker_of",
    "may_offer",
    "models_in",
    "pace",
    "poll",
    "prompt_for",
    "read",
    "read_poll",
    "service_of",
    "ways_for",
]
