"""Changing `config.toml` while keeping its comments and order."""

import json
import re
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from pydantic import TypeAdapter, ValidationError

from agnes_mcp.config import settings, toml
from agnes_mcp.config.home import Home
from agnes_mcp.config.schema import ProviderTable, SettingsFile
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.files.disk import locked, read_text
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.net import addresses

Address = tuple[str, ...]


def key_of(dotted: str, *, removing: bool) -> Address:
    """Split a dotted name into keys. A provider's name may itself hold dots, as in providers.api.example.com.model.

    A name that ends like a setting is told from one by quotes, as in providers."relay.paid".
    """
    head, _, rest = dotted.partition(".")
    if head != "providers" or not rest:
        return (dotted,)
    if re.fullmatch(r'"[^"]+"', rest):
        return head, rest[1:-1]
    name, _, field = rest.rpartition(".")
    is_field = name and (field in ProviderTable.model_fields or not removing)
    return (head, name, field) if is_field else (head, rest)


def change(home: Home, changes: Mapping[Address, Any]) -> list[Address]:
    """Set each key, or remove it where the value is None, and return those that were there to remove.

    Nothing is written if that would add a problem.
    """
    with locked(home.config_lock):
        text = read_text(home.settings) or ""
        document, removed = _changed(home, text, changes)
        changed = tomlkit.dumps(document).replace("\r\n", "\n")
        disk.write(home.settings, (changed.replace("\n", "\r\n") if "\r\n" in text else changed).encode())
    return removed


def provider_after(home: Home, name: str, fields: Mapping[str, Any]) -> ProviderTable:
    """Return a provider's table as `change` would leave it, or refuse as that would. Nothing is written."""
    changes: dict[Address, Any] = {("providers", name, field): value for field, value in fields.items()}
    document, _ = _changed(home, read_text(home.settings) or "", changes)
    return ProviderTable.model_validate(document.unwrap().get("providers", {}).get(name, {}))


def _changed(home: Home, text: str, changes: Mapping[Address, Any]) -> tuple[tomlkit.TOMLDocument, list[Address]]:
    before = settings.problems(toml.parse(text, home.settings))
    document = tomlkit.parse(text)
    removed = [key for key, value in changes.items() if _put(document, key, value)]
    touched = {".".join(key) for key in changes}
    # A problem that was already there may stay, so that several can be fixed one at a time.
    for name, problem in settings.problems(document.unwrap()).items():
        if name not in before or name in touched:
            raise _refused(name, problem)
    return document, removed


def _refused(name: str, problem: Message) -> Refusal:
    return Refusal("settings.refused", name=name, label=name_of(name.rpartition(".")[2]), problem=problem)


def _put(table: MutableMapping[str, Any], key: Address, value: Any) -> bool:
    """Set a key, or remove it if the value is None. Return whether something was removed."""
    for depth, name in enumerate(key[:-1]):
        if value is None and name not in table:
            return False
        if not isinstance(table.setdefault(name, tomlkit.table(is_super_table=depth == 0)), MutableMapping):
            raise Refusal("settings.not_a_table", name=".".join(key[: depth + 1]))
        table = table[name]
    if value is None:
        return table.pop(key[-1], None) is not None
    if key[-1] in ("proxy", "base_url") and isinstance(value, str):
        value = addresses.with_secrets_of(value, str(table.get(key[-1], "")))
        if addresses.HIDDEN in value:
            raise _refused(".".join(key), msg("value.hidden", mark=addresses.HIDDEN))
    table[key[-1]] = _typed(key, value)
    return False


def _typed(key: Address, value: Any) -> Any:
    """Convert text from a command line or a form to the number, switch or list that the setting takes."""
    field = (ProviderTable if len(key) > 1 else SettingsFile).model_fields.get(key[-1])
    if not field or not field.annotation or not isinstance(value, str):
        return value
    if key[-1] == "sizes":  # with or without brackets and quotes, which a shell takes out
        return re.findall(r"\d+\s*[x×*X]\s*\d+|[^\s,，;\"'[\]]+", value)
    if key[-1] == "fallback":
        return list(SettingsFile.model_validate({"fallback": value}).fallback)
    if key[-1] == "headers":
        return _table(value)
    if key[-1] in ("price", "token_price", "monthly_budget"):
        return _with_numbers(_table(value))
    with suppress(ValueError, ValidationError):  # left as text, it is refused in the usual words
        parsed = json.loads(value) if value.startswith(("[", "{")) else [value] if key == ("allowed_dirs",) else value
        typed: Any = TypeAdapter(field.annotation).validate_python(parsed)
        if isinstance(typed, float) and typed.is_integer():
            return int(typed)
        return list(typed) if isinstance(typed, tuple) else typed
    return value


def _table(text: str) -> Any:
    """Parse a table from JSON, or from `name=value` pairs, which no shell takes apart. Other text stays as it is."""
    with suppress(ValueError):
        if text.startswith("{"):
            return json.loads(text)
    with suppress(ValueError):
        pairs = (pair.split("=" if "=" in pair else ":", 1) for pair in re.split("[,，]", text.strip("{} ")))
        return {name.strip("\"' "): value.strip("\"' ") for name, value in pairs}
    return text


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_numbers(each) for name, each in value.items()}
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value
