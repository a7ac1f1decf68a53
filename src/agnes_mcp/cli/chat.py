"""Reading what follows `/image` in a chat: the prompt as it was typed, and the options of `generate`.

A shell's rules would not do here. Prompts have apostrophes, line breaks and quoted words, and paths have backslashes.
"""

import difflib
import re
from pathlib import PureWindowsPath
from typing import Any

import click

from agnes_mcp.cli.images import generate, with_layers
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.messages import Message, msg

_QUOTED = r""""[^"]*"|“[^”]*”|'[^']*'(?!\w)"""
# Chinese puts no space before an option, and keyboards turn two hyphens into a dash.
_OPTION = re.compile(
    rf"(?<![!-~])(?:{_QUOTED}|(?P<dashes>--?|[—–]{{1,2}}|－－)(?P<name>[A-Za-z][A-Za-z_-]*)(?=[=\s]|$))"
)
_VALUE = re.compile(rf"(?:=|\s+)(?!--)(?:@?(?P<quoted>{_QUOTED})|(?P<bare>(?:\\ |\S)+))")
_PICTURE = r"(?i:\.(?:png|jpe?g|webp|gif|avif|heic|tiff?|bmp|psd))(?![A-Za-z0-9])"
_MENTION = re.compile(rf'(?<![!-~])@(?:"([^"]+{_PICTURE})"|(\S+?{_PICTURE}))')


def read_line(line: str) -> dict[str, Any]:
    """Parse a line into `generate_image`'s arguments. After a `--` that comes before the prompt, all is prompt."""
    options = {
        spelling: option
        for option in generate.params
        if isinstance(option, click.Option) and option.name not in ("as_json", "items", "dry_run")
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
            raise Refusal("cli.no_value", opts=option.opts[0])
        text, rest = value["bare"] or value["quoted"][1:-1], rest[value.end() :]
        if name == "out" and value["bare"] and re.match(rf"(?: [^\s@-]\S*?)+?{_PICTURE}", rest) and "." not in text:
            raise Refusal("cli.spaces", text=quoted(text))
        arguments[name] = [*arguments.get(name, ()), text] if option.multiple else text

    prompt, arguments = (prompt + rest).strip(), with_layers(arguments)
    if literal := re.match(r"--\s+", prompt):
        return arguments | {"prompt": prompt[literal.end() :]}
    if not prompt:
        raise _usage(options)
    if mentioned := [in_quotes or bare for in_quotes, bare in _MENTION.findall(prompt)]:
        arguments["images"] = list(dict.fromkeys((*arguments.get("images", ()), *mentioned)))
        prompt = _MENTION.sub(lambda found: PureWindowsPath(found[1] or found[2]).name, prompt)
    return arguments | {"prompt": prompt[1:-1] if re.fullmatch(_QUOTED, prompt) else prompt}


def _usage(options: dict[str, click.Option]) -> Refusal:
    return Refusal("cli.say_what", options=_listed(options))


def _next_option(text: str, options: dict[str, click.Option]) -> tuple[re.Match[str], click.Option] | None:
    """Find the next option. An unknown word is a mistake only after two real hyphens, and otherwise is prompt."""
    for found in _OPTION.finditer(text):
        if not found["name"]:
            continue
        spelling = f"{'-' if found['dashes'] == '-' else '--'}{found['name'].lower()}"
        if spelling in options:
            return found, options[spelling]
        if spelling in ("--help", "-h"):
            raise _usage(options)
        if found["dashes"] == "--":
            close = difflib.get_close_matches(spelling, options, 1, cutoff=0.75)
            hint = msg("call.closest", name=close[0]) if close else _listed(options)
            raise Refusal("cli.no_option", name=quoted(found[0]), hint=hint)
    return None


def _listed(options: dict[str, click.Option]) -> Message:
    return msg("cli.options", names=[name for name in options if name.startswith("--")])
