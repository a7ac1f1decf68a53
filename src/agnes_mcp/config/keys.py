"""Finding, storing and clearing keys."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from agnes_mcp.config import builtin, documents, dsh
from agnes_mcp.config.home import Home, dsh_home, variable
from agnes_mcp.config.schema import expanded
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection
from agnes_mcp.errors import Refusal
from agnes_mcp.files.locks import locked
from agnes_mcp.files.reading import read_text
from agnes_mcp.net import addresses

STORED = "the stored keys"
_LEAD_IN = re.compile(r"^(?:(?:export |set |\$env:)?\w*(?:KEY|TOKEN) *[=:] *)?[\"'“‘`]*(?:Bearer +)?", re.IGNORECASE)


@dataclass(frozen=True)
class Lookup:
    key: str | None = field(default=None, repr=False)
    source: str | None = None
    from_environment: bool = False
    problems: tuple[str, ...] = ()  # places that seemed to hold a key but could not be used


class _StoredKey(BaseModel):
    origin: str
    key: str


class _StoredKeys(documents.Document):
    keys: dict[str, _StoredKey] = {}


@dataclass(frozen=True)
class _Place:
    source: str
    read: Callable[[], str | None]
    environment: bool = False
    # Someone else's file may be broken without that stopping a good key further down. One of ours, or one that
    # the user named, may not: the next key could be another account's.
    optional: bool = False


def find(provider: Provider, home: Home) -> Lookup:
    problems: list[str] = []
    for place in _places(provider, home):
        try:
            if key := clean(place.read() or "", place.source):
                return Lookup(key, place.source, place.environment, tuple(problems))
        except Refusal as refusal:
            problems += [] if str(refusal) in problems else [str(refusal)]
            if not place.optional:
                break
    return Lookup(problems=tuple(problems))


def _places(provider: Provider, home: Home) -> Iterator[_Place]:
    """The order of precedence."""
    table, template = provider.table, provider.template
    for names in ([table.api_key_env] if table.api_key_env else [], template.key_variables):
        for name in names:
            yield _Place(name, partial(variable, name), environment=True)
        for name in names:
            for path, look_up in dsh.credential_files().items():
                yield _Place(f"{name} in {path}", partial(look_up, path, name), optional=True)
    if table.api_key_file:
        path = home.config / expanded(table.api_key_file)
        yield _Place(str(path), partial(read_text, path))
        yield _Place(str(path), partial(_must_exist, path), optional=True)
    yield _Place(STORED, partial(_stored, provider, home), optional=True)
    for pattern in template.key_files:
        path = Path(pattern.replace("{dsh}", str(dsh_home()))).expanduser()
        yield _Place(str(path), partial(read_text, path), optional=True)


def _must_exist(path: Path) -> None:
    if not path.exists():
        raise Refusal(f"Its api_key_file, {path}, does not exist.")


def clean(text: str, source: str) -> str | None:
    """The key in what someone typed or pasted, or None if that is blank."""
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    lines = [line for line in map(str.strip, visible.splitlines()) if line and not line.startswith("#")]
    if not lines:
        return None
    key = _LEAD_IN.sub("", lines[0]).strip("\"'”’`;, \t")
    if len(lines) > 1 or not re.fullmatch(r"[!-~]{0,4096}", key):
        raise Refusal(
            f"The key in {source} has spaces, several lines or non-ASCII characters in it. Put only the key there."
        )
    return key or None


def needs_key(provider: Provider) -> bool:
    """A local server needs none, unless the settings say where its key is."""
    url, table = provider.endpoint.base_url, provider.table
    expected = table.api_key_env or table.api_key_file or provider.template.key_variables
    return bool(url) and bool(expected or not addresses.is_local(addresses.host_of(url)))


def connect(provider: Provider, settings: Settings) -> Connection:
    found, values = find(provider, settings.home), settings.values
    if not found.key and (found.problems or needs_key(provider)):
        raise Refusal(" ".join((f"{provider.endpoint.name} has no usable key.", *found.problems, how_to_add(provider))))
    return Connection(
        endpoint=provider.endpoint,
        key=found.key,
        key_source=found.source,
        proxy=values.proxy,
        timeout=values.timeout_seconds,
        retries=values.retries,
    )


def how_to_add(provider: Provider) -> str:
    name = provider.table.api_key_env or next(reversed(provider.template.key_variables), None)
    alternative = f", or set {name}" if name else ""
    return (
        f"Run `agnes-mcp key set {provider.endpoint.name}` or `agnes-mcp console`{alternative}; no restart is needed."
    )


def _origin(provider: Provider) -> str:
    origin = addresses.origin(provider.endpoint.base_url) or ""
    return builtin.SAME_ACCOUNTS.get(origin, origin)


def _stored(provider: Provider, home: Home) -> str | None:
    entry = documents.read(home.keys, _StoredKeys).keys.get(provider.endpoint.name)
    if entry and entry.origin != _origin(provider):
        raise Refusal(f"Its stored key is for {entry.origin}, so it is not sent to {_origin(provider)}.")
    return entry.key if entry else None


def store(provider: Provider, home: Home, typed: str) -> None:
    if not provider.endpoint.base_url:
        raise Refusal(f"{provider.endpoint.name} takes no key.")
    if not (key := clean(typed, "what you entered")):
        raise Refusal("The key is empty, so nothing was stored.")
    with locked(home.config_lock):
        stored = documents.read(home.keys, _StoredKeys)
        stored.keys[provider.endpoint.name] = _StoredKey(origin=_origin(provider), key=key)
        documents.write(home.keys, stored)


def clear(name: str, home: Home) -> bool:
    """Whether there was a stored key to clear."""
    with locked(home.config_lock):
        stored = documents.read(home.keys, _StoredKeys)
        if found := stored.keys.pop(name, None):
            documents.write(home.keys, stored)
    return found is not None
