"""What the commands share."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from agnes_mcp.service.context import Service

json_option = click.option("--json", "as_json", is_flag=True, help="Print the records as JSON.")


def service() -> "Service":
    """Closed when the command ends."""
    from agnes_mcp.service.context import COMMAND_LINE, Service

    made = Service(COMMAND_LINE)
    click.get_current_context().call_on_close(made.close)
    return made


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Options as an operation's arguments, without the flags that were not set."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value is not False
    }


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, ensure_ascii=False, indent=2))


def say(text: str) -> None:
    """Anything that is not the result goes to stderr, so that stdout can be piped."""
    click.echo(text, err=True)


def one_line(text: str) -> str:
    """A prompt may hold line breaks, and escape codes that a terminal would obey."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def pixels_in(image: dict[str, Any]) -> str:
    return f"{image['width']}x{image['height']}" if "width" in image else ""


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(
            indent + "  ".join(cell.ljust(min(width, 44)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
