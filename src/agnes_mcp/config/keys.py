"""Finding, storing and clearing keys. DSH strips its own from a server's environment, so its files are read too."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agnes_mcp.config import builtin, documents
from agnes_mcp.config.home import Home, dsh_home, variable
from agnes_mcp.config.schema import expanded
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection
from agnes_mcp.errors import Refusal
from agnes_mcp.files.disk import read_text
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, sentences, verbatim
from agnes_mcp.net import addresses

STORED = msg("settings.stored_keys")
_LEAD_IN = re.compile(r"^(?:(?:export |set |\$env:)?\w*(?:KEY|TOKEN) *[=:] *)?[\"'“‘`]*(?:Bearer +)?", re.IGNORECASE)


class Lookup(Frozen):
    key: str | None = field(default=None, repr=False)
    source: Message | None = None
    from_environment: bool = False
    problems: tuple[Message, ...] = ()  # places that seemed to hold a key but could not be used


class _StoredKey(BaseModel, extra="forbid", defer_build=True):
    origin: str
    key: str


class _StoredKeys(documents.Document):
    keys: dict[str, _StoredKey] = {}


class _Place(Frozen):
    source: Message
    read: Callable[[], str | None]
    environment: bool = False
    # Someone else's file may be broken without that stopping a good key further down. One of ours, or one that
    # the user named, may not: the next key could be another account's.
    optional: bool = False


def find(provider: Provider, home: Home) -> Lookup:
    problems: list[Message] = []
    for place in _places(provider, home):
        try:
            if key := clean(place.read() or "", place.source):
                return Lookup(key, place.source, place.environment, tuple(problems))
        except Refusal as refusal:
            problems += [] if refusal.message in problems else [refusal.message]
            if not place.optional:
                break
    return Lookup(problems=tuple(problems))


def _places(provider: Provider, home: Home) -> Iterator[_Place]:
    """Yield the places where a provider's key may be, in order of precedence."""
    table, template = provider.table, provider.template
    dsh_files = {dsh_home() / ".credentials.yaml": _from_yaml, dsh_home() / ".env": _from_dotenv}
    for names in ([table.api_key_env] if table.api_key_env else [], template.key_variables):
        for name in names:
            yield _Place(verbatim(name), partial(variable, name), environment=True)
        for name in names:
            for path, look_up in dsh_files.items():
                source = msg("settings.variable_in_file", name=name, path=path)
                yield _Place(source, partial(look_up, path, name), optional=True)
    if table.api_key_file:
        path = home.config / expanded(table.api_key_file)
        yield _Place(verbatim(str(path)), partial(read_text, path))
        yield _Place(verbatim(str(path)), partial(_must_exist, path), optional=True)
    yield _Place(STORED, partial(_stored, provider, home), optional=True)
    for pattern in template.key_files:
        path = Path(pattern.replace("{dsh}", str(dsh_home()))).expanduser()
        yield _Place(verbatim(str(path)), partial(read_text, path), optional=True)


def _must_exist(path: Path) -> None:
    if not path.exists():
        raise Refusal("settings.no_key_file", path=path)


def clean(text: str, source: Message) -> str | None:
    """Return the key in what someone typed or pasted, or None if that is blank."""
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    lines = [line for line in map(str.strip, visible.splitlines()) if line and not line.startswith("#")]
    if not lines:
        return None
    key = _LEAD_IN.sub("", lines[0]).strip("\"'”’`;, \t")
    if len(lines) > 1 or not re.fullmatch(r"[!-~]{0,4096}", key):
        raise Refusal("settings.unclean_key", source=source)
    return key or None


def needs_key(provider: Provider) -> bool:
    """Return whether the provider needs a key. A local server does not, unless the settings say where its key is."""
    url, table = provider.endpoint.base_url, provider.table
    expected = table.api_key_env or table.api_key_file or provider.template.key_variables
    is_local = provider.service.runs_workflows or addresses.is_local(addresses.host_of(url))
    return bool(url) and bool(expected or not is_local)


def connect(provider: Provider, settings: Settings, *, typed: str = "") -> Connection:
    """Return a connection to the provider. `typed` is a key to try in place of the provider's own."""
    found = Lookup(entered(typed), msg("settings.entered")) if typed else find(provider, settings.home)
    values = settings.values
    if not found.key and (found.problems or needs_key(provider)):
        raise Refusal(
            sentences(msg("settings.no_key", name=provider.endpoint.name), *found.problems, how_to_add(provider))
        )
    return Connection(
        endpoint=provider.endpoint,
        key=found.key,
        key_source=found.source,
        proxy=values.proxy,
        timeout=values.timeout_seconds,
        retries=values.retries,
    )


def how_to_add(provider: Provider) -> Message:
    name = provider.table.api_key_env or next(reversed(provider.template.key_variables), None)
    other = name and msg("advice.or_variable", variable=name)
    return msg("advice.add_key", name=provider.endpoint.name, other=other)


def _origin(provider: Provider) -> str:
    origin = addresses.origin(provider.endpoint.base_url) or ""
    return builtin.SAME_ACCOUNTS.get(origin, origin)


def _stored(provider: Provider, home: Home) -> str | None:
    entry = documents.read(home.keys, _StoredKeys).keys.get(provider.endpoint.name)
    if entry and entry.origin != _origin(provider):
        raise Refusal("settings.other_origin", origin=entry.origin, provider=_origin(provider))
    return entry.key if entry else None


def is_stored(name: str, home: Home) -> bool:
    """Return whether a key is stored for the provider, even if another key is the one in use."""
    with suppress(Refusal):  # which `find` reports
        return name in documents.read(home.keys, _StoredKeys).keys
    return False


def entered(typed: str) -> str:
    if not (key := clean(typed, msg("settings.entered"))):
        raise Refusal("settings.empty_key")
    return key


def store(provider: Provider, home: Home, typed: str) -> None:
    if not provider.endpoint.base_url:
        raise Refusal("settings.keyless", name=provider.endpoint.name)
    key = entered(typed)
    with documents.changing(home.keys, _StoredKeys, home.config_lock) as stored:
        stored.keys[provider.endpoint.name] = _StoredKey(origin=_origin(provider), key=key)


def clear(name: str, home: Home) -> bool:
    """Return whether there was a stored key to clear."""
    with documents.changing(home.keys, _StoredKeys, home.config_lock) as stored:
        return stored.keys.pop(name, None) is not None


def names_in_dsh() -> list[str]:
    return list(_entries(dsh_home() / ".credentials.yaml", "NAME"))


def _from_yaml(path: Path, name: str) -> str | None:
    value = _entries(path, name).get(name) if name in (read_text(path) or "") else None
    return value if isinstance(value, str) else None


def _entries(path: Path, name: str) -> dict[str, Any]:
    """Return the entries of DSH's credential file: at the top level in DSH 0.1, and under `refs:` in later versions."""
    import yaml  # few users have this file, and every server would pay for the import

    try:
        # With this loader every scalar stays text, and no tag is acted on.
        document: Any = yaml.load(read_text(path) or "", yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)  # its message would quote the line, key and all
        raise Refusal("settings.bad_yaml", path=path, line=mark.line + 1 if mark else "?", name=name) from None
    refs = (document.get("refs") or {}) if isinstance(document, dict) else None
    if not isinstance(refs, dict) or any(entry.startswith((f"{name}:", f"{name}：")) for entry in (*document, *refs)):
        raise Refusal("settings.yaml_colon", path=path, name=name)
    return {**document, **refs}


def _from_dotenv(path: Path, name: str) -> str | None:
    text = read_text(path)
    if not text or name not in text:
        return None

    import dotenv

    value = dotenv.dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False).get(name)
    if value is None and any(
        line.strip().startswith((f"{name}:", f"{name}：", f"{name}＝", f"{name}=")) for line in text.splitlines()
    ):
        raise Refusal("settings.dotenv", path=path, name=name)
    return value
