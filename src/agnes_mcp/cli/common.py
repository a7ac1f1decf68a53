"""What the commands share."""

import json
import locale
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from agnes_mcp.messages import Message, Reader, Value, msg

if TYPE_CHECKING:
    from agnes_mcp.service.context import Service
    from agnes_mcp.service.library.records import FileRecord


def _note_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    context.meta["json"] = wanted  # for the top command, which reports refusals
    return wanted


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_note_json, is_eager=True, help="Print the records as JSON."
)
_WIDEST_COLUMN = 44


def service(*, will_buy: bool = False) -> "Service":
    """Return a service that closes when the command ends. With `will_buy`, the runner starts while this loads."""
    from agnes_mcp.config.home import Home
    from agnes_mcp.runner.launching import launch_early

    launch = launch_early(Home.find()) if will_buy else None
    from agnes_mcp.service.context import COMMAND_LINE, Service

    made = Service(COMMAND_LINE)
    made.runner.launched_early = launch
    click.get_current_context().call_on_close(made.close)
    return made


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return options as an operation's arguments, without the flags that were not set."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value is not False
    }


def reader() -> Reader:
    """Return the terminal's reader, whose language holds for a whole command, even one that changes the setting."""
    from agnes_mcp.config import language

    context = click.get_current_context(silent=True)
    kept = context.meta if context else {}
    if "reader" not in kept:
        kept["reader"] = Reader("terminal", language.of_system())
    found: Reader = kept["reader"]
    return found


def words(value: Value) -> str:
    return value if isinstance(value, str) else reader().words(value)


def print_json(data: object) -> None:
    from agnes_mcp.service.library.records import as_json

    # PowerShell reads a pipe in the console's code page, and other programs as UTF-8. Escapes mean the same to both.
    escaped = sys.platform == "win32" and not sys.stdout.isatty()
    click.echo(json.dumps(as_json(data, reader()), ensure_ascii=escaped, indent=2))


def piped_text(limit: int) -> str:
    """Read standard input as Unicode, or in the system's code page, which `echo` in cmd writes."""
    from agnes_mcp.files.disk import decode_text

    return decode_text(sys.stdin.buffer.read(limit), "Standard input", ("utf_8", "utf_16", locale.getencoding()))


def say(message: Message | str, /, **values: object) -> None:
    """Print a message, or its key and values, to stderr, so that stdout can be piped."""
    click.echo(words(message if isinstance(message, Message) else msg(message, **values)), err=True)


def one_line(value: Value) -> str:
    """Return the words on one line. A prompt may hold line breaks, and escape codes that a terminal would obey."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", words(value))


def pixels_in(image: "FileRecord") -> str:
    return f"{image.width}x{image.height}" if image.width else ""


def columns(text: str) -> int:
    """Return the text's width in a terminal, where a Chinese character takes two columns."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def print_table(rows: Sequence[Sequence[Value]], indent: str = "") -> None:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [min(_WIDEST_COLUMN, max(map(columns, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - columns(cell)) for cell, width in zip(row, widths, strict=True))
        click.echo(indent + "  ".join(padded).rstrip())
