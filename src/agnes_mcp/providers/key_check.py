"""Finding out whether a provider accepts a key. Only GET is used, so a check can buy nothing."""

import re
from dataclasses import replace

from agnes_mcp.domain import Connection, Dialogue
from agnes_mcp.errors import Fault
from agnes_mcp.providers.faults import fault_in
from agnes_mcp.providers.models import list_models, models_in
from agnes_mcp.providers.services import service_of
from agnes_mcp.providers.wire_format import get


def try_key(connection: Connection) -> Dialogue[bool | Fault]:
    """Return whether a key that was given the list of models is shown to be good, or else the provider's rejection."""
    service, endpoint = service_of(connection.endpoint), connection.endpoint
    if service.key_probe:
        path, accepted = service.key_probe
        root = replace(endpoint, base_url=re.sub(r"/v1(?=$|\?)", "", endpoint.base_url))
        reply = yield get(replace(connection, endpoint=root), path)
        if reply.status == 401:
            return fault_in(reply, connection, now=0)
        return accepted in reply.body
    if service.is_relay:  # anybody may run one, and some show their list to all
        return models_in((yield list_models(replace(connection, key=None))), connection) is None
    return not service.lists_for_anyone
