"""One request to a configured provider: what its model can do there, the ways to ask, and reading the answer."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.domain import Connection, Endpoint, HttpReply, HttpRequest, Pace, Request, Task, Upload
from agnes_mcp.errors import Fault
from agnes_mcp.providers import families, faults, replies, tasks
from agnes_mcp.providers.families import Abilities
from agnes_mcp.providers.images import MULTIPART
from agnes_mcp.providers.prompts import prompt_for
from agnes_mcp.providers.protocol import Order, Protocol
from agnes_mcp.providers.replies import Found
from agnes_mcp.providers.services import RELAY, SERVICES, service_of


def abilities(endpoint: Endpoint, model: str) -> Abilities:
    """What the model's family can do, as far as this provider can ask for it."""
    service, protocols, able = service_of(endpoint), _protocols(endpoint), _family(endpoint, model)
    sizing, carried = able.sizing, {feature for protocol in protocols for feature in protocol.carries}
    if sizing and all(protocol.by_ratio for protocol in protocols):
        sizing = sizes.by_ratio(sizing)
    if sizing and service.needs_size:
        sizing = replace(sizing, default_tier="1K")
    return replace(
        able,
        sizing=sizing,
        references=min(able.references, max(protocol.references for protocol in protocols)),
        mask=able.mask and "mask" in carried,
        backgrounds=able.backgrounds and "background" in carried,
        qualities=able.qualities if "quality" in carried else {},
        seeds=able.seeds if "seed" in carried else None,
        prompt_length=service.prompt_length or able.prompt_length,
    )


def _family(endpoint: Endpoint, model: str) -> Abilities:
    service = service_of(endpoint)
    if service.offline and service.guess:
        return service.guess
    known = families.family_of(model) if re.search(service.makes, model, re.IGNORECASE) else None
    able = known or service.guess or families.family_of(service.models[0])
    assert able
    # Whoever lists sizes beside a provider's own model means that model, whatever it is called.
    if endpoint.sizes is not None and not service.sole_seller and (not known or model == endpoint.model):
        listed = sizes.Menu.of_pixels(endpoint.sizes) if endpoint.sizes else None
        return replace(able, sizing=listed, takes_auto=False, takes_no_pixels=False, guessed=not known)
    return replace(able, guessed=not known and not service.makes)


def _protocols(endpoint: Endpoint) -> Sequence[Protocol]:
    own = service_of(endpoint).protocols
    if not endpoint.route or service_of(endpoint).offline:
        return own
    pinned = [protocol for protocol in own if protocol.route == endpoint.route]
    return pinned or [protocol for protocol in SERVICES[RELAY].protocols if protocol.route == endpoint.route]


def ways_for(request: Request, endpoint: Endpoint) -> list[Protocol]:
    """In the order to try."""
    as_a_form = bool(request.references) and endpoint.edits == "multipart"
    return [protocol for protocol in _protocols(endpoint) if as_a_form or protocol is not MULTIPART]


def build(
    way: Protocol, request: Request, copies: Path, connection: Connection, refused: Collection[str] = ()
) -> HttpRequest | HttpReply:
    """What the model or the way lacks, or the provider has `refused`, is put into words and pictures instead."""
    able = abilities(connection.endpoint, request.model)
    with_alpha = able.backgrounds and "background" in way.carries and "background" not in refused
    with_mask = able.mask and "mask" in way.carries and "mask" not in refused
    if len(request.references) >= able.references:
        request = replace(request, marked=None)
    names = [each.name if with_alpha else each.flat or each.name for each in request.references]
    names += [request.marked.name] if request.marked and not with_mask else []
    mask = Upload(copies / request.mask.name) if request.mask and with_mask else None
    prompt = prompt_for(request, with_alpha=with_alpha, with_mask=with_mask)
    request = replace(request, prompt=prompt, background=request.background if with_alpha else None)
    return way.build(Order(request, [Upload(copies / name) for name in names], mask, able, connection))


def pace(request: Request, connection: Connection) -> Pace:
    """The provider's own limit, unless the user set one."""
    own, rpm = service_of(connection.endpoint).own_pace(request, connection), connection.endpoint.rpm
    return own if rpm is None else replace(own, per_minute=rpm, shared=True)


def read(reply: HttpReply, request: Request, connection: Connection, now: float) -> list[Found] | Task | Fault:
    return (
        replies.images_in(reply, connection)
        or tasks.task_in(reply, connection)
        or faults.fault_in(reply, connection, request, now=now)
    )
