"""Settings and keys, for the user's own fronts. No tool reaches this module."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agnes_mcp.config import builtin, editing, keys, presets
from agnes_mcp.config.schema import GENERAL
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.errors import Refusal
from agnes_mcp.net.proxies import without_password
from agnes_mcp.providers.kinds import TRAITS
from agnes_mcp.redaction import fingerprint
from agnes_mcp.service.changes import DEFAULTS, HISTORY
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record, without_empty

_PROVIDER_FIELDS = (
    "kind",
    "base_url",
    "model",
    "plan",
    "response",
    "edits",
    "paid",
    "daily_limit",
    "rpm",
    "auth_header",
)


def describe(service: Service) -> Record:
    """Every setting with its source, and every key as a fingerprint."""
    settings = service.settings()
    values = settings.values.model_dump(mode="json") | {
        "output_dir": settings.values.output_dir or str(settings.output_dir),
        "proxy": settings.values.proxy and without_password(settings.values.proxy),
    }
    return {
        "file": str(service.home.settings),
        "data_folder": str(service.home.data),
        "output_folder": str(settings.output_dir),
        "settings": {name: _setting(settings, name, values[name]) for name in GENERAL},
        "providers": {
            name: _provider(settings, provider)
            for name, provider in settings.providers.items()
            if not TRAITS[provider.endpoint.kind].offline
        },
        "regions": builtin.AGNES_REGIONS,
    }


def _setting(settings: Settings, name: str, value: Any) -> Record:
    return {"value": value, "source": settings.source(name), "locked": name in settings.from_environment}


def _provider(settings: Settings, provider: Provider) -> Record:
    name = provider.endpoint.name
    values = {field: getattr(provider.endpoint, field) for field in _PROVIDER_FIELDS}
    values |= provider.table.model_dump(include={"api_key_env", "api_key_file"})
    return {
        "built_in": name in builtin.BUILT_IN,
        "settings": {field: _setting(settings, f"providers.{name}.{field}", value) for field, value in values.items()},
        "key": key_status(settings, provider),
    }


def key_status(settings: Settings, provider: Provider) -> Record:
    found = keys.find(provider, settings.home)
    return without_empty(
        {
            "fingerprint": found.key and fingerprint(found.key),
            "source": found.source,
            "stored": found.source == keys.STORED,
            "locked": found.from_environment,
            "needed": keys.needs_key(provider),
            "problems": list(found.problems),
        }
    )


def change(service: Service, changes: Mapping[str, Any], *, respect_environment: bool = False) -> None:
    """Set settings by their dotted names; None restores the built-in value."""
    for name, variable in service.settings().from_environment.items() if respect_environment else ():
        if name in changes:
            raise Refusal(f"{name} is set by the environment variable {variable}. Change or unset that instead.")
    by_key = {editing.key_of(name, removing=value is None): value for name, value in changes.items()}
    editing.change(service.home, by_key)
    for key, value in by_key.items():
        if value is None and len(key) == 2 and key[1] not in builtin.BUILT_IN:
            _forget_provider(service, key[1])
    service.changes.publish(DEFAULTS, HISTORY)


def remove_provider(service: Service, name: str) -> None:
    name = service.settings().provider(name).endpoint.name
    if name in builtin.BUILT_IN:
        raise Refusal(f"{name} is built in and cannot be removed. Clear its key instead.")
    change(service, {f"providers.{name}": None})


def _forget_provider(service: Service, name: str) -> None:
    """Its stored key, and its place as the default."""
    keys.clear(name, service.home)
    with presets.changing(service.home) as saved:
        if saved.defaults.provider == name:
            saved.defaults = saved.defaults.model_copy(update={"provider": None})


def allow(service: Service, folder: Path) -> Path:
    folder, settings = folder.expanduser().resolve(), service.settings()
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give one that exists.")
    if folder not in map(settings.folder, settings.values.allowed_dirs):
        change(service, {"allowed_dirs": [*settings.values.allowed_dirs, str(folder)]}, respect_environment=True)
    return folder


def store_key(service: Service, name: str, typed: str) -> Record:
    """Returns the key now in use, which is another one if something outranks the stored keys."""
    settings = service.settings()
    keys.store(provider := settings.provider(name), service.home, typed)
    service.changes.publish(DEFAULTS)
    return key_status(settings, provider)


def clear_key(service: Service, name: str) -> Record:
    settings = service.settings()
    provider = settings.provider(name)
    cleared = keys.clear(provider.endpoint.name, service.home)
    service.changes.publish(DEFAULTS)
    return key_status(settings, provider) | {"cleared": cleared}
