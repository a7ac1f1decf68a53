"""Reading what follows `/image` in a chat: the prompt as it was typed, and the options of `generate`.

A shell's rules would not do here. Prompts have apostrophes, line breaks and quoted words, and paths have backslashes.
"""

import difflib
import re
from typing import Any

import click

from agnes_mcp.cli.images import generate
from agnes_mcp.errors import Refusal, quoted

_QUOTED = r""""[^"]*"|“[^”]*”|'[^']*'(?!\w)"""
# Chinese puts no space before an option, and keyboards turn two hyphens into a dash.
_OPTION = re.compile(
    rf"(?<![!-~])(?:{_QUOTED}|(?P<dashes>--?|[—–]{{1,2}}|－－)(?P<name>[A-Za-z][A-Za-z_-]*)(?=[=\s]|$))"
)
_VALUE = re.compile(rf"(?:=|\s+)(?!--)(?:(?P<quoted>{_QUOTED})|(?P<bare>(?:\\ |\S)+))")
_EXAMPLE = "/image a lighthouse at dusk --size 1200x630 --out public/hero.webp"


def read_line(line: str) -> dict[str, Any]:
    """`generate_image`'s arguments. After a `--` that comes before the prompt, all is prompt."""
    options = {
        spelling: option
        for option in generate.params
        if isinstance(option, click.Option) and option.name != "as_json"
        for spelling in option.opts
    }
    arguments: dict[str, Any] = {}
    prompt, rest = "", line
    while not re.match(r"\s*--\s", prompt + rest) and (found := _next_option(rest, options)):
        option, prompt, rest = found[1], prompt + rest[: found[0].start()].rstrip(" "), rest[found[0].end() :]
        name = str(option.name)
        if option.is_flag:
            arguments[name] = True
            continue
        if not (value := _VALUE.match(rest)):
            raise Refusal(f"{option.opts[0]} needs a value: {option.help}")
        text, rest = value["bare"] or value["quoted"][1:-1], rest[value.end() :]
        arguments[name] = [*arguments.get(name, ()), text] if option.multiple else text

    prompt = re.sub(r"\A--\s", "", (prompt + rest).strip()).strip()
    if not prompt:
        raise Refusal(f"Say what to draw, as in: {_EXAMPLE}. The options are: {_listed(options)}.")
    return arguments | {"prompt": prompt[1:-1] if re.fullmatch(_QUOTED, prompt) else prompt}


def _next_option(text: str, options: dict[str, click.Option]) -> tuple[re.Match[str], click.Option] | None:
    """Only two real hyphens make an unknown word a mistake. After anything else it is part of the prompt."""
    for found in _OPTION.finditer(text):
        if not found["name"]:
            continue
        spelling = f"{'-' if found['dashes'] == '-' else '--'}{found['name'].lower()}"
        if spelling in options:
            return found, options[spelling]
        if found["dashes"] == "--":
            close = difflib.get_close_matches(spelling, options, 1, cutoff=0.75)
            hint = f"The closest is {close[0]}." if close else f"The options are: {_listed(options)}."
            raise Refusal(f"There is no option {quoted(found[0])}. {hint}")
    return None


def _listed(options: dict[str, click.Option]) -> str:
    return ", ".join(spelling for spelling in options if spelling.startswith("--"))
