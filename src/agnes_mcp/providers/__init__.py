"""The image services, their models and their wire formats. Nothing here opens a connection."""

from agnes_mcp.providers import costs, prompts
from agnes_mcp.providers.exchange import (
    build,
    capabilities_of,
    follow,
    pace,
    read,
    watermark_to_choose,
    wire_formats_for,
)
from agnes_mcp.providers.families import Capabilities
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.models import ModelList, list_models, models_in
from agnes_mcp.providers.prompts import prompt_for
from agnes_mcp.providers.replies import Found, images_in
from agnes_mcp.providers.services import SERVICES, service_of
from agnes_mcp.providers.tasks import Report
from agnes_mcp.providers.wire_format import WireFormat, credentials
