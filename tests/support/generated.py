"""The files that are made from the code: `python -m tests.support.generated` writes them, and a test compares them.

In a page of the manual, what follows the marker is generated, and what precedes it is written by hand.
"""

import functools
import json

import click

from agnes_mcp.cli.main import root
from agnes_mcp.console.api import ENDPOINTS
from agnes_mcp.server import catalog
from tests.support.user import REPOSITORY

SNAPSHOTS = REPOSITORY / "tests/tools/schemas"
MARKER = "<!-- The rest is generated from the code: python -m tests.support.generated -->\n"


def table(heading, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))


def tools():
    for tool in catalog.tools():
        rows = []
        for name, field in tool.input_schema["properties"].items():
            kind = ", ".join(f"`{value}`" for value in field.get("enum", ())) or field["type"]
            required = "Required. " * (name in tool.input_schema.get("required", ()))
            rows.append((f"`{name}`", kind, required + field.get("description", "")))
        yield f"## {tool.name}\n\n{tool.description}\n\n{table(('Argument', 'Type', 'Meaning'), rows)}"
    listed = [(resource.uri, resource.description) for resource in catalog.resources()]
    listed += [(template.uri_template, template.description) for template in catalog.resource_templates()]
    yield f"## Resources\n\n{table(('URI', 'Content'), [(f'`{uri}`', text) for uri, text in listed])}"
    prompts = [(f"`{prompt.name}`", prompt.description) for prompt in catalog.prompts()]
    yield f"## Prompts\n\n{table(('Name', 'Use'), prompts)}"


def commands(command=root, parent=None):
    context = click.Context(command, parent, command.name, terminal_width=110)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in getattr(command, "commands", {}).values():
        yield from commands(child, context)


def endpoints():
    rows = [(f"`{method} {path}`", handler.__doc__) for method, path, handler in ENDPOINTS]
    yield f"## Endpoints\n\n{table(('Request', 'Meaning'), rows)}"


@functools.cache
def pages():
    found = {}
    for tool in catalog.tools():
        wire = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        found[SNAPSHOTS / f"{tool.name}.json"] = json.dumps(wire, indent=2, ensure_ascii=False) + "\n"
    for name, sections in (("tools", tools()), ("command-line", commands()), ("console", endpoints())):
        path = REPOSITORY / "docs" / f"{name}.md"
        found[path] = "\n".join((path.read_text("utf-8").partition(MARKER)[0] + MARKER, *sections))
    return found


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8", newline="\n")
