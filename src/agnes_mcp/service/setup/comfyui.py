"""Adding ComfyUI as a provider, with the workflow that it ran last, and checking its workflows."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from anyio import to_thread
from pydantic import ValidationError

from agnes_mcp.config import keys, workflows
from agnes_mcp.config.schema import ProviderTable
from agnes_mcp.config.settings import Provider, Settings, provider_from
from agnes_mcp.domain import Connection, Dialogue, Endpoint
from agnes_mcp.errors import NetworkError, Refusal, objection, reason
from agnes_mcp.files import disk
from agnes_mcp.files.paths import portable
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of, sentences
from agnes_mcp.net.client import Client
from agnes_mcp.providers.comfyui import paid_nodes, reports, wire, workflow
from agnes_mcp.providers.comfyui.graph import Graph
from agnes_mcp.providers.comfyui.workflow import Workflow
from agnes_mcp.service.arguments import Arguments, Name
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import configure

KIND, _USUAL_NAME = "comfyui", "comfy"
_SECONDS, _SECONDS_FOR_A_NODE = 20, 5


class Form(Arguments):
    provider: Name | None = None
    base_url: str | None = None
    name: Name | None = None  # for the workflow


class Taken(Frozen):
    provider: str
    model: str
    path: Path
    notes: tuple[Message, ...]  # what was found in it


async def take_last_workflow(service: Service, form: Form) -> Taken:
    """Save the workflow that ComfyUI ran last as a model. Nothing is saved unless the workflow can be used."""
    settings = await to_thread.run_sync(service.settings)
    provider = _provider_from_form(settings, form)
    connection = keys.connect(provider, settings)
    try:
        graph, text = await Client(proxy=connection.proxy, seconds=_SECONDS).converse(_usable_last_workflow(connection))
    except NetworkError as error:
        problem = msg("provider.network", name=provider.endpoint.name, problem=error.message)
        raise Refusal(sentences(problem, provider.service.network_advice)) from None
    name = portable(form.name.removesuffix(".json") if form.name else _name_for(graph)).lstrip("-.") or "workflow"
    wanted = provider.workflows_folder(settings.home) / f"{name}.json"
    path, old = await to_thread.run_sync(_save, wanted, f"{text}\n", bool(form.name))
    changes = provider.table.model_dump(include={"kind", "base_url", "workflows"}, exclude_none=True)
    await to_thread.run_sync(configure.change_provider, service, provider.endpoint.name, changes)
    replaced = [msg("outputs.replaced", path=old)] if old else []
    endpoint = (await to_thread.run_sync(service.settings)).provider(provider.endpoint.name).endpoint
    return Taken(endpoint.name, path.stem, path, (*_notes_on(workflow.read(text), path.stem, endpoint), *replaced))


def _usable_last_workflow(connection: Connection) -> Dialogue[tuple[Mapping[str, Any], str]]:
    """Return the graph and its text. API nodes are refused first, since mending anything else would be in vain."""
    run = yield from reports.last_run(connection)
    text = json.dumps(run.graph, indent=2, ensure_ascii=False)
    problem: Message | None = None
    try:
        found = workflow.read(text)
        nodes = found.used
        if found.saver.id not in run.may_have_saved:
            problem = msg("comfyui.saver_without_history", node=found.saver.label)
    except Refusal as refusal:
        nodes, problem = list(Graph.parse(text).nodes.values()), refusal.message
    if objection := (yield from paid_nodes.objection(nodes, connection)):
        raise Refusal("comfyui.never_taken", problem=objection)
    if run.has_failed:
        raise Refusal("comfyui.last_failed")
    if problem:
        raise Refusal("comfyui.not_taken", problem=problem)
    return run.graph, text


def _notes_on(found: Workflow, model: str, endpoint: Endpoint) -> list[Message]:
    """Return what was found in the workflow, for a person to check."""
    prompt, seeds = ([found.graph.nodes[node].label for node in dict(slots)] for slots in (found.prompt, found.seeds))
    loaders = [loader.label for loader in found.loaders]
    notes = [msg("comfyui.found_prompt", nodes=prompt)] if prompt else []
    if found.canvas:
        notes.append(msg("comfyui.found_size", node=found.canvas.label, pixels=found.pixels))
    elif not loaders:
        notes.append(msg("comfyui.found_no_size"))
    notes += [msg("comfyui.found_seed", nodes=seeds)] if seeds else []
    notes += [msg("comfyui.found_pictures", nodes=loaders)] if loaders else []
    notes += [msg("comfyui.found_mask", nodes=[node.label for node in found.masked])] if found.masked else []
    if model in endpoint.paid_models:
        nodes = [node.label for node in paid_nodes.with_a_key(found.graph, found.used)]
        notes.append(msg("comfyui.found_key", nodes=nodes, name=endpoint.name))
    if model != endpoint.model:
        notes.append(msg("comfyui.default_stays", default=endpoint.model, name=endpoint.name, model=model))
    return notes


async def problems_of(provider: Provider, settings: Settings) -> list[Message]:
    """Return why any of a provider's workflows would be refused, however they came into its folder."""
    problems = []
    for model in provider.endpoint.workflows or [""]:
        try:
            nodes = wire.workflow_of(provider.endpoint, model).used
        except Refusal as refusal:
            problems.append(refusal.message)
            continue
        with suppress(Refusal, NetworkError):  # the check of its connection tells of those
            connection = keys.connect(provider, settings)
            client = Client(proxy=connection.proxy, seconds=_SECONDS_FOR_A_NODE)
            if objection := await client.converse(paid_nodes.objection(nodes, connection)):
                problems.append(msg("comfyui.in_workflow", model=model, problem=objection))
    return problems


def _provider_from_form(settings: Settings, form: Form) -> Provider:
    existing = [name for name, each in settings.providers.items() if each.endpoint.kind == KIND]
    name = form.provider or next(iter(existing), _USUAL_NAME)
    if name.lower() in map(str.lower, settings.providers):
        known = settings.provider(name)
        if known.endpoint.kind != KIND:
            raise Refusal("settings.name_taken", name=name)
        name, table = known.endpoint.name, known.table
    else:  # a second machine has other models, and so a folder of its own
        own_folder = str(settings.home.config / f"workflows-{portable(name)}") if existing else None
        table = ProviderTable(kind=KIND, workflows=own_folder)
    if form.base_url:
        try:
            address = form.base_url if "://" in form.base_url else f"http://{form.base_url}"
            table = table.model_copy(update={"base_url": ProviderTable(base_url=address).base_url})
        except ValidationError as invalid:
            raise Refusal("call.invalid", name=name_of("base_url"), problem=objection(invalid.errors()[0])) from None
    provider, before = provider_from(name, table), settings.providers.get(name)
    if before and before.endpoint.workflows and before.endpoint.base_url != provider.endpoint.base_url:
        raise Refusal("comfyui.other_address", name=name, address=before.endpoint.base_url)
    return provider


def _name_for(graph: Mapping[str, Any]) -> str:
    """Return a name for the workflow, taken from its checkpoint or UNet file."""
    inputs = [node["inputs"] for node in graph.values() if isinstance(node, dict) and "inputs" in node]
    files = [each[name] for each in inputs for name in ("ckpt_name", "unet_name") if isinstance(each.get(name), str)]
    return PureWindowsPath(files[0]).stem if files else "workflow"


def _save(path: Path, text: str, is_replacing: bool) -> tuple[Path, Path | None]:
    """Save the workflow, and return its path and where the file that it replaced was moved, if any.

    A file is replaced only with `is_replacing`, which means that a person gave the name.
    """
    try:
        old = disk.read_text(path)
        if old == text:
            return path, None
        if old is None or not is_replacing:
            return _write_under_free_name(path, text), None
        kept = _write_under_free_name(path.parent / workflows.REPLACED / path.name, old)
        disk.write(path, text.encode(), private=True)
    except OSError as error:
        raise Refusal("files.unwritten", path=path, reason=reason(error)) from None
    return path, kept


def _write_under_free_name(path: Path, text: str) -> Path:
    with disk.staging(text.encode(), path.parent, mode=0o600) as staged:
        return disk.publish(staged, path.name)
