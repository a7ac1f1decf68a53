"""What each workflow can do as a model, and sending one with its pictures."""

import secrets
from contextlib import suppress
from dataclasses import replace

from agnes_mcp.domain import Dialogue, Endpoint, HttpReply
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers.bodies import documents
from agnes_mcp.providers.comfyui import workflow
from agnes_mcp.providers.comfyui.workflow import Workflow
from agnes_mcp.providers.families import Capabilities
from agnes_mcp.providers.wire_format import Order, WireFormat, get, post
from agnes_mcp.sizes import Grid

CLIENT = "agnes-mcp"
_SEEDS = range(2**32)
_SMALL_MODEL = 500_000  # pixels; such a model draws things twice on a canvas that is much larger


def workflow_of(endpoint: Endpoint, model: str) -> Workflow:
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
        sizing=_sizing(found.pixels.area) if found.pixels else None,
        references=len(found.loaders),
        least_references=found.least_references,
        reference_bytes=50_000_000,
        mask=bool(found.masked),
        needs_mask=found.needs_a_mask,
        seeds=_SEEDS if found.seeds else None,
        may_enlarge=True,
    )


def _sizing(area: int) -> Grid:
    """Near the size that the workflow was saved with, since that is what its model and its card are known to do."""
    area = min(max(area, 128**2), 4096**2)
    return Grid(min_edge=64, min_area=round(0.85 * area), max_area=round((1.5 if area < _SMALL_MODEL else 2) * area))


def default_model(endpoint: Endpoint, references: int, has_mask: bool) -> str:
    """The first workflow that suits the call best. If none can serve, one whose refusal will say why."""
    by_model = {model: capabilities_of(endpoint, model) for model in endpoint.workflows}
    usable = [model for model, each in by_model.items() if not each.problem]
    fitting = [
        model for model in usable if by_model[model].least_references <= references <= by_model[model].references
    ]

    def misfit(model: str) -> tuple[bool, bool]:
        suits_the_mask = by_model[model].mask if has_mask else not by_model[model].needs_mask
        return not suits_the_mask, by_model[model].references > references

    return next(iter(sorted(fitting, key=misfit) or usable or by_model), "")


def findings_in(found: Workflow) -> list[Message]:
    """For a person to check."""
    prompt, seeds = ([found.graph.nodes[node].label for node in dict(slots)] for slots in (found.prompt, found.seeds))
    loaders = [loader.label for loader in found.loaders]
    findings = [msg("comfyui.found_prompt", nodes=prompt)] if prompt else []
    if found.canvas:
        findings.append(msg("comfyui.found_size", node=found.canvas.label, pixels=found.pixels))
    elif not loaders:
        findings.append(msg("comfyui.found_no_size"))
    findings += [msg("comfyui.found_seed", nodes=seeds)] if seeds else []
    findings += [msg("comfyui.found_pictures", nodes=loaders)] if loaders else []
    findings += [msg("comfyui.found_mask", nodes=[node.label for node in found.masked])] if found.masked else []
    return findings


def _build(order: Order) -> Dialogue[HttpReply]:
    found, request, names = workflow_of(order.connection.endpoint, order.request.model), order.request, []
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
    """As a loader takes it."""
    with suppress(StopIteration, KeyError, TypeError, AttributeError):
        stored = next(documents(reply.body))
        name = "/".join(filter(None, (stored.get("subfolder"), stored["name"])))
        return f"{name} [temp]" if stored.get("type") == "temp" else name
    return None


COMFYUI = WireFormat(route="comfyui", build=_build, carries={"mask", "seed"})
