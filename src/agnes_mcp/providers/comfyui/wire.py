"""What each workflow can do as a model, and sending one with its pictures.

Every command loads this module, so the ones that read a workflow are imported only once there is one.
"""

import math
import secrets
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from agnes_mcp.domain import Dialogue, Endpoint, HttpReply, WorkflowFile
from agnes_mcp.errors import Fault, Outcome, Refusal, quoted
from agnes_mcp.messages import msg
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.families import Capabilities
from agnes_mcp.providers.wire_format import Order, WireFormat, get, post
from agnes_mcp.sizes import Grid

if TYPE_CHECKING:
    from agnes_mcp.providers.comfyui.workflow import Workflow

CLIENT = "agnes-mcp"
_STEP = 16  # most models need edges that are multiples of this
_SEEDS = range(2**32)
_SMALL_MODEL = 500_000  # pixels; such a model draws things twice on a canvas that is much larger


def workflow_file(text: str) -> WorkflowFile:
    """Read a workflow's file, or refuse a text that is no graph. Its keys are found even if it cannot be used."""
    from agnes_mcp.providers.comfyui import paid_nodes, workflow
    from agnes_mcp.providers.comfyui.graph import Graph

    graph = Graph.parse(text)
    keys = tuple(key for node in graph.nodes.values() for key in paid_nodes.keys_in(graph, node))
    try:
        found = workflow.read(text)
    except Refusal as refusal:
        return WorkflowFile(problem=refusal.message, secrets=keys)
    return WorkflowFile(text, secrets=keys, uses_a_key=bool(paid_nodes.with_a_key(graph, found.used)))


def workflow_of(endpoint: Endpoint, model: str) -> "Workflow":
    from agnes_mcp.providers.comfyui import workflow

    if not endpoint.workflows:
        raise Refusal("comfyui.no_workflows", name=endpoint.name)
    if not (file := endpoint.workflows.get(model)):
        raise Refusal("comfyui.no_such_workflow", name=endpoint.name, model=quoted(model), models=[*endpoint.workflows])
    if file.problem:
        raise Refusal("comfyui.in_workflow", model=model, problem=file.problem)
    return workflow.read(file.text)


def capabilities_of(endpoint: Endpoint, model: str) -> Capabilities:
    try:
        found = workflow_of(endpoint, model)
    except Refusal as refusal:
        return Capabilities(sizing=None, references=0, problem=refusal.message)
    return Capabilities(
        sizing=_sizing(found.pixels.area, found.selector.multiple if found.selector else 1) if found.pixels else None,
        references=len(found.loaders),
        least_references=found.least_references,
        reference_bytes=50_000_000,
        mask=bool(found.masked),
        needs_mask=found.needs_a_mask,
        seeds=_SEEDS if found.seeds else None,
        may_enlarge=True,
    )


def _sizing(area: int, multiple: int) -> Grid:
    """Return sizes near the workflow's saved area, since that is what its model and its GPU are known to manage."""
    area = min(max(area, 128**2), 4096**2)
    step = max(_STEP, math.gcd(multiple, 64))  # a coarser grid would leave a small canvas no size for some shapes
    most = round((1.5 if area < _SMALL_MODEL else 2) * area)
    return Grid(step=step, min_edge=64, min_area=round(0.85 * area), max_area=most)


def default_model(endpoint: Endpoint, references: int, has_mask: bool) -> str:
    """Return the earliest added workflow that can serve the call. If none can, return one whose refusal says why."""
    by_model = {model: capabilities_of(endpoint, model) for model in endpoint.workflows}
    usable = [model for model, each in by_model.items() if not each.problem]
    fitting = [
        model for model in usable if by_model[model].least_references <= references <= by_model[model].references
    ]

    def misfit(model: str) -> tuple[bool, int, bool, bool]:
        can, seniority = by_model[model], endpoint.workflows[model].seniority
        return can.needs_mask and not has_mask, seniority, has_mask and not can.mask, can.references > references

    return next(iter(sorted(fitting, key=misfit) or usable or by_model), "")


def _build(order: Order) -> Dialogue[HttpReply]:
    from agnes_mcp.providers.comfyui import paid_nodes

    found, request, names = workflow_of(order.connection.endpoint, order.request.model), order.request, []
    if problem := (yield from paid_nodes.objection(found.used, order.connection)):  # its file may not come from set-up
        cause = msg("comfyui.in_workflow", model=request.model, problem=problem)
        raise Fault("bad_request", cause, msg("comfyui.other_workflow"), Outcome.REFUSED)
    for picture in (*order.images, *filter(None, [order.mask])):
        # ComfyUI empties its temporary folder when it starts, so nobody's photos pile up there.
        form, files = {"type": "temp", "overwrite": "true"}, (("image", picture),)
        reply = yield replace(get(order.connection, "/upload/image"), method="POST", form=form, files=files)
        if not (name := _name_in(reply)):
            return reply
        names.append(name)
    mask = names.pop() if order.mask else None
    seed = secrets.randbelow(_SEEDS.stop) if request.seed is None else request.seed
    graph = found.filled(request.prompt, request.model_size.pixels, seed, names, mask, secrets.token_hex(4))
    return (yield post(order.connection, "/prompt", {"prompt": graph, "client_id": CLIENT}))


def _name_in(reply: HttpReply) -> str | None:
    """Return the name of an uploaded picture as a loader takes it, or None if the reply has none."""
    with suppress(StopIteration, KeyError, TypeError, AttributeError):
        stored = next(documents(reply.body))
        name = "/".join(filter(None, (stored.get("subfolder"), stored["name"])))
        return f"{name} [temp]" if stored.get("type") == "temp" else name
    return None


COMFYUI = WireFormat(route="comfyui", build=_build, carries={"mask", "seed"})
