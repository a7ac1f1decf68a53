"""Changing one member of a JSON file, comments allowed, and leaving every other character as it is."""

import json
import re
from typing import Any

from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import msg

_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/|[{}\[\]:,]|[^\s{}\[\]:,"/]+|\S', re.DOTALL)
Tokens = list[re.Match[str]]


class _Member(Frozen):
    """A member of a JSON object, as positions in the list of tokens."""

    name: int
    value: int
    last: int


def loads(text: str) -> Any:
    """Parse JSON with comments. Raise ValueError if it is bad or repeats a name, which hosts would read differently."""
    words = [token[0] for token in _tokens(text)]
    kept = [
        word for word, after in zip(words, [*words[1:], ""], strict=False) if not (word == "," and after in ("}", "]"))
    ]
    return json.loads(" ".join(kept) or "{}", object_pairs_hook=_without_repeats)


def put(text: str, section: str, name: str, value: Any) -> str:
    """Set `section.name`, adding the section if there is none."""
    if not _tokens(text):
        text += "\n" * (bool(text.strip()) and not text.endswith("\n")) + "{}\n"
    tokens = _tokens(text)
    if not (outer := _members(tokens, 0).get(section)):
        return _added(text, tokens, 0, section, {name: value})
    if not (member := _members(tokens, outer.value).get(name)):
        return _added(text, tokens, outer.value, name, value)
    written = _dumped(value, _indent_at(text, tokens[member.name].start()), _step(text))
    return text[: tokens[member.value].start()] + written + text[tokens[member.last].end() :]


def remove(text: str, section: str, name: str) -> str:
    tokens = _tokens(text)
    member = _members(tokens, _members(tokens, 0)[section].value)[name]
    start, end = tokens[member.name].start(), tokens[member.last].end()
    # A comma goes on its own, since a comment may stand between it and the member.
    comma = next((token for token in (tokens[member.last + 1], tokens[member.name - 1]) if token[0] == ","), None)
    if comma:
        text = text[: comma.start()] + text[comma.end() :]
        start, end = (start - 1, end - 1) if comma.start() < start else (start, end)
    before, after = text[:start], text[end:]
    alone = re.search(r"\n[ \t]*\Z", before) and re.match(r"[ \t]*\n", after)
    return before.rstrip(" \t")[:-1] + after.lstrip(" \t") if alone else before + after


def _added(text: str, tokens: Tokens, opening: int, name: str, value: Any) -> str:
    closing = _end_of(tokens, opening)
    previous, outer_indent, step = tokens[closing - 1], _indent_at(text, tokens[opening].start()), _step(text)
    indent, comma = outer_indent + step, "" if previous[0] in ("{", ",") else ","
    comments = text[previous.end() : tokens[closing].start()].rstrip()
    member = f"\n{indent}{json.dumps(name)}: {_dumped(value, indent, step)}{',' * (previous[0] == ',')}\n{outer_indent}"
    return text[: previous.end()] + comma + comments + member + text[tokens[closing].start() :]


def _tokens(text: str) -> Tokens:
    return [token for token in _TOKEN.finditer(text) if not token[0].startswith(("//", "/*"))]


def _members(tokens: Tokens, opening: int) -> dict[str, _Member]:
    found, at = {}, opening + 1
    while tokens[at][0] != "}":
        member = found[json.loads(tokens[at][0])] = _Member(at, at + 2, _end_of(tokens, at + 2))
        at = member.last + 1 + (tokens[member.last + 1][0] == ",")
    return found


def _end_of(tokens: Tokens, at: int) -> int:
    depth = 0
    while depth := depth + (tokens[at][0] in ("{", "[")) - (tokens[at][0] in ("}", "]")):
        at += 1
    return at


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(msg("hosts.twice"))
    return found


def _dumped(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 :]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
