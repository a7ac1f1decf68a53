"""What a call for images comes to, before anything is decided or stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.domain import Connection
from agnes_mcp.messages import Message
from agnes_mcp.service.context import Service
from agnes_mcp.service.making.decide import Asking, Wanted


@dataclass(frozen=True, kw_only=True)
class Plan:
    wanted: Sequence[Wanted]
    connections: Mapping[str, Connection]
    copies: Sequence[Prepared] = ()  # to be kept for the runner
    notes: tuple[Message, ...] = ()  # about the call as a whole


def single_call_by(service: Service) -> Asking:
    return "repeat" if service.caller.is_model else "once"
