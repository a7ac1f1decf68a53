"""One request to a configured provider: what its model can do there, the wire formats to try, and the answer."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.domain import Connection, Dialogue, Endpoint, HttpReply, HttpRequest, Pace, Request, Task, Upload
from agnes_mcp.errors import Fault
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import costs, families, faults, replies, tasks
from agnes_mcp.providers.comfyui import reports, wire
from agnes_mcp.providers.families import Capabilities
from agnes_mcp.providers.images import REPEATED_IMAGE
from agnes_mcp.providers.prompts import prompt_for
from agnes_mcp.providers.replies import Found
from agnes_mcp.providers.services import RELAY, SERVICES, service_of
from agnes_mcp.providers.tasks import Report
from agnes_mcp.providers.wire_format import Order, WireFormat


def capabilities_of(endpoint: Endpoint, model: str) -> Capabilities:
    """Return what the model's family can do, as far as this provider can ask for it."""
    if service_of(endpoint).runs_workflows:
        return wire.capabilities_of(endpoint, model)
    service, wire_formats, capabilities = service_of(endpoint), _wire_formats(endpoint), _family(endpoint, model)
    sizing, carried = capabilities.sizing, {feature for wire_format in wire_formats for feature in wire_format.carries}
    if sizing and all(wire_format.by_ratio for wire_format in wire_formats):
        sizing = sizes.by_ratio(sizing)
    if sizing and service.needs_size:
        sizing = replace(sizing, default_tier="1K")
    return replace(
        capabilities,
        sizing=sizing,
        references=min(capabilities.references, max(wire_format.references for wire_format in wire_formats)),
        mask=capabilities.mask and "mask" in carried,
        backgrounds=capabilities.backgrounds and "background" in carried,
        qualities=capabilities.qualities if "quality" in carried else {},
        seeds=capabilities.seeds if "seed" in carried else None,
        prompt_length=service.prompt_length or capabilities.prompt_length,
    )


def _family(endpoint: Endpoint, model: str) -> Capabilities:
    service = service_of(endpoint)
    if service.offline and service.guess:
        return service.guess
    known = families.family_of(model) if re.search(service.makes, model, re.IGNORECASE) else None
    capabilities = known or service.guess or families.family_of(service.models[0])
    assert capabilities
    # Whoever lists sizes beside a provider's own model means that model, whatever it is called.
    if endpoint.sizes is not None and not service.sole_seller and (not known or model == endpoint.model):
        listed = sizes.Menu.of_pixels(endpoint.sizes) if endpoint.sizes else None
        return replace(capabilities, sizing=listed, takes_auto=False, takes_no_pixels=False, guessed=not known)
    return replace(capabilities, guessed=not known and not service.makes)


def _wire_formats(endpoint: Endpoint) -> Sequence[WireFormat]:
    service = service_of(endpoint)
    if not endpoint.route or service.offline or service.runs_workflows:
        return service.wire_formats
    pinned = [each for each in service.wire_formats if each.route == endpoint.route]
    return pinned or [each for each in SERVICES[RELAY].wire_formats if each.route == endpoint.route]


def wire_formats_for(request: Request, endpoint: Endpoint) -> list[WireFormat]:
    """Return the wire formats that suit the request, in the order in which to try them."""
    takes_forms = bool(request.references) and endpoint.edits == "multipart"
    possible = [each for each in _wire_formats(endpoint) if takes_forms or not each.is_a_form]
    return [each for each in possible if len(request.references) > 1 or each is not REPEATED_IMAGE]


def build(
    wire_format: WireFormat,
    request: Request,
    path_of: Callable[[str], Path],
    connection: Connection,
    refused: Collection[str] = (),
) -> HttpRequest | HttpReply | Dialogue[HttpReply]:
    """Build a request. Words and pictures stand in for what is `refused`, or what the model or wire format lacks."""
    capabilities = capabilities_of(connection.endpoint, request.model)
    with_alpha = capabilities.backgrounds and "background" in wire_format.carries and "background" not in refused
    with_mask = capabilities.mask and "mask" in wire_format.carries and "mask" not in refused
    if len(request.references) >= capabilities.references:
        request = replace(request, marked=None)
    names = [each.name if with_alpha else each.flat or each.name for each in request.references]
    names += [request.marked.name] if request.marked and not with_mask else []
    mask = Upload(path_of(request.mask.name)) if request.mask and with_mask else None
    prompt = prompt_for(request, with_alpha=with_alpha, with_mask=with_mask)
    request = replace(request, prompt=prompt, background=request.background if with_alpha else None)
    if watermark := service_of(connection.endpoint).watermark:
        connection = replace(connection, endpoint=watermark.applied_to(connection.endpoint))
    images = [Upload(path_of(name)) for name in names]
    return wire_format.build(Order(request, images, mask, capabilities, connection))


def watermark_to_choose(endpoint: Endpoint) -> Message | None:
    """Return what turning the watermark off commits the user to, if pictures are stamped until they decide."""
    watermark = service_of(endpoint).watermark
    return watermark.condition if watermark and watermark.awaits_a_choice(endpoint) else None


def pace(request: Request, connection: Connection) -> Pace:
    """Return the provider's own rate limit for the request, or the user's if they have set one."""
    own, rpm = service_of(connection.endpoint).own_pace(request, connection), connection.endpoint.rpm
    return own if rpm is None else replace(own, per_minute=rpm, shared=True)


def read(reply: HttpReply, request: Request, connection: Connection, now: float) -> list[Found] | Task | Fault:
    if service_of(connection.endpoint).runs_workflows:
        return reports.read(reply, connection, now)
    parsed = replies.documents_of(reply)
    found = replies.images_in(reply, connection, parsed)
    if answer := tasks.task_in(reply, parsed, connection, has_a_picture=bool(found)) or found:
        return answer
    fault = faults.fault_in(reply, connection, request, now=now)
    cost = costs.reported(costs.usage_in(parsed, connection.key), reply.headers)
    fault.cost = cost if cost and cost.amount else None
    if _is_agnes_behind_a_relay(request, connection.endpoint) and fault.code in ("bad_request", "bad_reply", "network"):
        fault.advice = msg("advice.agnes_gateway", name=connection.endpoint.name)
    return fault


def follow(task: Task, request: Request, connection: Connection, now: float, *, is_unwanted: bool) -> Dialogue[Report]:
    """Poll a task once. An unwanted task is withdrawn, where the provider allows that."""
    if service_of(connection.endpoint).runs_workflows:
        is_paid = connection.endpoint.charges_for(request.model)
        return (yield from reports.follow(task, connection, is_unwanted=is_unwanted, is_paid=is_paid))
    return (yield from tasks.follow(task, request, connection, now))


def _is_agnes_behind_a_relay(request: Request, endpoint: Endpoint) -> bool:
    """Return whether the request is an edit by an Agnes model through a relay.

    Agnes's own form of an edit is not tried there: a relay that drops unknown fields would sell another picture.
    """
    is_agnes = families.family_of(request.model) is families.AGNES
    return is_agnes and bool(request.references) and service_of(endpoint).is_relay
