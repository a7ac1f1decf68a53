"""The files that are made from the code: `python -m tests.support.generated` writes them, and a test compares them.

In a page of the manual, what follows the marker is generated, and what precedes it is written by hand.
"""

import functools
import inspect
import json

import click

from agnes_mcp.cli.main import root
from agnes_mcp.config.builtin import BUILT_IN, Template
from agnes_mcp.config.schema import KINDS, ProviderTable
from agnes_mcp.config.settings import provider_from
from agnes_mcp.console.api import ENDPOINTS
from agnes_mcp.hosts.dsh import package
from agnes_mcp.providers import SERVICES, capabilities_of
from agnes_mcp.server import catalog
from agnes_mcp.service.setup.defaults import in_brief
from tests.support.user import REPOSITORY

TOOL_LIST = package.SOURCE / "tools.json"  # the DSH plugin offers it, and a change to it is reviewed here
MARKER = "<!-- The rest is generated from the code: python -m tests.support.generated -->\n"


def table(heading, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))


def tools():
    of_an_export = next(tool for tool in catalog.tools() if tool.name == "export_image").input_schema["properties"]
    for tool in catalog.tools():
        rows = []
        for name, field in tool.input_schema["properties"].items():
            kind = ", ".join(f"`{value}`" for value in field.get("enum", ())) or field["type"]
            required = "Required. " * (name in tool.input_schema.get("required", ()))
            shared = of_an_export.get(name, {}) if tool.name == "generate_image" else {}  # a model is told it only once
            meaning = field.get("description") or shared.get("description", "")
            rows.append((f"`{name}`", kind, required + meaning))
        yield f"## {tool.name}\n\n{tool.description}\n\n{table(('Argument', 'Type', 'Meaning'), rows)}"
    listed = [(resource.uri, resource.description) for resource in catalog.resources()]
    listed += [(template.uri_template, template.description) for template in catalog.resource_templates()]
    yield f"## Resources\n\n{table(('URI', 'Content'), [(f'`{uri}`', text) for uri, text in listed])}"
    prompts = [(f"`{prompt.name}`", prompt.description) for prompt in catalog.prompts()]
    yield f"## Prompts\n\n{table(('Name', 'Use'), prompts)}"


def commands():
    rows, own_options = [], {}
    arguments = {name for tool in catalog.tools() for name in tool.input_schema["properties"]}
    for usage, command in _each_command(root):
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        names = [max(option.opts, key=len) for option in options]
        summary = inspect.cleandoc(command.help).partition("\n")[0]
        rows.append((f"`{usage}`", summary, " ".join(f"`{name}`" for name in names)))
        for name, option in zip(names, options, strict=True):
            argument = name.removeprefix("--").replace("-", "_")
            if arguments.isdisjoint({argument, f"{argument}s"}) and name != "--json":
                own_options[f"`{' '.join(filter(str.islower, usage.split()))} {name}`"] = option.help
    yield f"## Commands\n\n{table(('Command', 'What it does', 'Options'), rows)}"
    yield f"## Options that no tool has\n\n{table(('Option', 'Meaning'), own_options.items())}"


def _each_command(group, path=()):
    for name, command in group.commands.items():
        context = click.Context(command, info_name=name)
        arguments = [
            piece for p in command.params if isinstance(p, click.Argument) for piece in p.get_usage_pieces(context)
        ]
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield " ".join((*path, name, *arguments)), command
        if isinstance(command, click.Group):
            yield from _each_command(command, (*path, name))


def endpoints():
    requests = {}
    for method, path, handler in ENDPOINTS:
        requests.setdefault(handler.__doc__, []).append(f"`{method} {path}`")
    rows = [(", ".join(each), meaning) for meaning, each in requests.items()]
    yield f"## Endpoints\n\n{table(('Request', 'Meaning'), rows)}"


def services():
    rows = []
    for kind in KINDS:
        endpoint = provider_from(kind, ProviderTable()).endpoint
        models = (*BUILT_IN.get(kind, Template()).models, *SERVICES[kind].models)
        if models:
            abilities = str(in_brief(capabilities_of(endpoint, models[0])))
            rows.append((f"`{kind}`", f"`{endpoint.base_url}`", ", ".join(f"`{each}`" for each in models), abilities))
    heading = ("`kind`", "Address", "Models, the default first", "The default")
    yield f"## The known services\n\n{table(heading, rows)}"


@functools.cache
def pages():
    wire = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in catalog.tools()]
    found = {TOOL_LIST: json.dumps(wire, indent=2, ensure_ascii=False) + "\n"}
    for name, sections in (
        ("tools", tools()),
        ("command-line", commands()),
        ("console", endpoints()),
        ("providers", services()),
    ):
        path = REPOSITORY / "docs" / f"{name}.md"
        found[path] = "\n".join((path.read_text("utf-8").partition(MARKER)[0] + MARKER, *sections))
    return found


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8", newline="\n")
