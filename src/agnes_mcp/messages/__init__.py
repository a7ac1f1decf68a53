"""All that the product says, as keys with values, worded only once it is known who reads it.

A key is `FILE.NAME`, for the table NAME in FILE.toml beside this module. Each table has `en` and `zh`, which may hold:

    {value}          one of the message's values
    {$value}         the same inside a command, in quotes if it needs them
    {@size}          an argument or a setting, as this reader knows it (see names.toml)
    {@FILE.NAME}     another message, with the same values
    {{ and }}        braces

A table may have other wordings, such as `console.en` and `console.zh`, for readers whose way out of a problem differs.
"""

import functools
import re
import tomllib
from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any, Literal

from agnes_mcp.frozen import Frozen

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
Front = Literal["model", "terminal", "chat", "console", "card"]

# The wordings that each kind of reader prefers, before the plain one, which is the model's.
_WORDINGS: dict[Front, tuple[str, ...]] = {
    "model": (),
    "terminal": ("terminal", "person"),
    "chat": ("chat", "terminal", "person"),
    "console": ("console", "person"),
    "card": ("card", "console", "person"),
}
_SLOT = re.compile(r"\{\{|\}\}|\{([@$]?)([\w.]+)\}")
_SENTENCES, _LINES, _VERBATIM, _RENAMING = "sentences", "lines", "verbatim", "renaming"


class Message(Frozen):
    key: str
    values: Mapping[str, "Value"] = field(default_factory=dict)

    def __str__(self) -> str:
        return Reader().words(self)


Value = str | Message | tuple[str | Message, ...]


def msg(key: str, /, **values: object) -> Message:
    """Make a message. Among its values, a list becomes words with commas between them, and None becomes nothing."""

    def plain(value: object) -> str | Message:
        if isinstance(value, Message):
            return value
        # A file's name that is not UTF-8 has characters which no JSON can carry.
        return "" if value is None else str(value).encode(errors="replace").decode()

    kept = {name: tuple(map(plain, v)) if isinstance(v, list) else plain(v) for name, v in values.items()}
    return Message(key, kept)


def sentences(*parts: Message | None) -> Message:
    return Message(_SENTENCES, {"parts": tuple(filter(None, parts))})


def lines(*parts: Message) -> Message:
    return Message(_LINES, {"parts": parts})


def verbatim(text: str) -> Message:
    """Make a message of a text that needs no wording, such as a path."""
    return Message(_VERBATIM, {"text": text})


def name_of(argument: str) -> Message:
    """Return the name of an argument or a setting, which differs for a model, a terminal and the console."""
    return Message(f"names.{argument}")


def renaming(message: Message, names: Mapping[str, str]) -> Message:
    """Return the message with these arguments called by other names, such as those of a spreadsheet's columns."""
    return Message(_RENAMING, {**names, _RENAMING: message})


class Reader(Frozen):
    front: Front = "model"
    language: Language = "en"
    names: Mapping[str, Value] = field(default_factory=dict, compare=False)  # that come before the front's own

    def words(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, tuple):
            return (", " if self.language == "en" else "、").join(map(self.words, value))
        if value.key == _VERBATIM:
            return str(value.values["text"])
        if value.key == _RENAMING:
            return replace(self, names=value.values).words(value.values[_RENAMING])
        if value.key in (_SENTENCES, _LINES):
            parts = value.values["parts"]
            assert isinstance(parts, tuple)
            space = " " if self.language == "en" else ""
            return ("\n" if value.key == _LINES else space).join(filter(None, map(self.words, parts)))
        file, _, name = value.key.partition(".")
        entry = wordings_in(file).get(name)
        if file == "names":
            return self._name(name, entry or {})
        if not entry:  # stored by another release
            return f"{value.key}: {self.words(tuple(map(self.words, value.values.values())))}"
        wording = next((entry[kind] for kind in _WORDINGS[self.front] if kind in entry), entry)
        return _SLOT.sub(lambda slot: self._filled(slot, value.values), wording[self.language]).strip()

    def _filled(self, slot: re.Match[str], values: Mapping[str, Value]) -> str:
        if not slot[2]:
            return slot[0][0]
        if slot[1] != "@":
            text = self.words(values.get(slot[2], ""))
            return f'"{text}"' if slot[1] and re.search(r"[^\w.-]", text) else text
        return self.words(Message(slot[2], values) if "." in slot[2] else name_of(slot[2]))

    def _name(self, name: str, entry: Mapping[str, str]) -> str:
        column = {"model": "", "terminal": "option", "chat": "option"}.get(self.front, self.language)
        return self.words(self.names.get(name, entry.get(column, name)))


@functools.cache
def wordings_in(file: str) -> dict[str, Any]:
    path = Path(__file__).with_name(f"{file}.toml")
    return tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}
