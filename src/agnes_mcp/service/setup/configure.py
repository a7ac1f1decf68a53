"""Settings and keys, for the user's own fronts. No tool reaches this module."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agnes_mcp.config import builtin, editing, keys, presets
from agnes_mcp.config.home import Home
from agnes_mcp.config.schema import GENERAL, KINDS, SettingsFile
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.net import addresses
from agnes_mcp.providers import watermark_to_choose
from agnes_mcp.providers.services import SERVICES, ImageService
from agnes_mcp.redaction import fingerprint
from agnes_mcp.service.changes import DEFAULTS, HISTORY
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import select_provider


class Setting(Frozen):
    value: object
    source: Message
    locked: bool  # by the environment


class KeyStatus(Frozen, kw_only=True):
    fingerprint: str | None = None
    source: Message | None = None
    stored: bool
    unused: bool = False  # another key is stored, which is outranked or was for another address
    locked: bool
    needed: bool
    problems: tuple[Message, ...] = ()
    cleared: bool | None = None  # after clearing: whether there was a stored key


class ProviderSetup(Frozen):
    built_in: bool
    settings: Mapping[str, Setting]
    key: KeyStatus
    watermark: Message | None = None  # a question that the user has yet to answer


class Setup(Frozen, kw_only=True):
    file: Path
    data_folder: Path
    output_folder: Path
    settings: Mapping[str, Setting]
    providers: Mapping[str, ProviderSetup]
    preferred: str  # the provider that a new user is asked to add a key for
    regions: Mapping[str, str]  # the preferred provider's addresses
    services: Mapping[str, Message]  # the title of each service that a key alone would add


def describe(service: Service) -> Setup:
    """Return every setting with its source, and every key as a fingerprint."""
    settings = service.settings()
    values = settings.values.model_dump(mode="json") | {
        "output_dir": settings.values.output_dir or str(settings.output_dir),
        "proxy": settings.values.proxy and addresses.without_password(settings.values.proxy),
    }
    online = {name: each for name, each in settings.providers.items() if not each.service.offline}
    return Setup(
        file=service.home.settings,
        data_folder=service.home.data,
        output_folder=settings.output_dir,
        settings={name: _setting(settings, name, values[name]) for name in GENERAL},
        providers={name: _describe_provider(settings, provider) for name, provider in online.items()},
        preferred=builtin.PREFERRED,
        regions=builtin.AGNES_REGIONS,
        services={kind: _title(SERVICES[kind]) for kind in addable(settings)},
    )


def _title(service: ImageService) -> Message:
    return msg("settings.title", en=service.title, zh=service.chinese_title or service.title)


def addable(settings: Settings) -> list[str]:
    by_a_key = [kind for kind in KINDS if not SERVICES[kind].runs_workflows]
    return [kind for kind in by_a_key if kind not in map(str.lower, settings.providers)]


def _setting(settings: Settings, name: str, value: object) -> Setting:
    return Setting(value, settings.source(name), name in settings.from_environment)


def _describe_provider(settings: Settings, provider: Provider) -> ProviderSetup:
    """Describe a provider by its endpoint's values, which include the defaults that its table leaves out."""
    name, written = provider.endpoint.name, provider.table.model_dump(exclude={"extra", "headers"})
    values = {field: getattr(provider.endpoint, field, value) for field, value in written.items()}
    values["model"] = saved_models(settings.home).get(name, provider.endpoint.model)
    values["workflows"] = str(provider.workflows_folder(settings.home)) if provider.service.runs_workflows else None
    values["base_url"] = addresses.without_query_values(provider.endpoint.base_url)
    described = {field: _setting(settings, f"providers.{name}.{field}", value) for field, value in values.items()}
    return ProviderSetup(
        name in builtin.BUILT_IN, described, key_status(settings, provider), watermark_question(provider)
    )


def saved_models(home: Home) -> dict[str, str]:
    """Return the saved default model of each provider. These outrank the models in the settings."""
    try:
        return presets.load(home).defaults.models
    except Refusal:  # unreadable presets are reported where they are needed
        return {}


def watermark_question(provider: Provider) -> Message | None:
    condition = watermark_to_choose(provider.endpoint)
    return msg("settings.watermark", name=provider.endpoint.name, condition=condition) if condition else None


def key_status(settings: Settings, provider: Provider) -> KeyStatus:
    found = keys.find(provider, settings.home)
    return KeyStatus(
        fingerprint=found.key and fingerprint(found.key),
        source=found.source,
        stored=found.source == keys.STORED,
        unused=found.source != keys.STORED and keys.is_stored(provider.endpoint.name, settings.home),
        locked=found.from_environment,
        needed=keys.needs_key(provider) or bool(found.problems),
        problems=found.problems,
    )


def change(service: Service, changes: Mapping[str, Any], *, respect_environment: bool = False) -> list[str]:
    """Set settings by their dotted names; None restores the built-in value. Returns the providers that it removed."""
    if respect_environment:
        refuse_locked(service.settings(), changes)
    by_key = {editing.key_of(name, removing=value is None): value for name, value in changes.items()}
    return _apply(service, by_key)


def refuse_locked(settings: Settings, names: Collection[str]) -> None:
    for name, variable in settings.from_environment.items():
        if name in names:
            raise Refusal("settings.locked", name=name, variable=variable)


def _apply(service: Service, by_key: Mapping[editing.Address, Any]) -> list[str]:
    gone = [
        key[1] for key, value in by_key.items() if value is None and len(key) == 2 and key[1] not in builtin.BUILT_IN
    ]
    settings = None
    with suppress(Refusal):  # the change may be one that mends the settings
        settings = service.settings()
    if settings:
        if chosen := by_key.get(("output_dir",)):
            _check_output_folder(settings, chosen)
        _keep_the_default(settings)
        by_key = {**_fallback_without(settings, gone), **by_key}
    removed = editing.change(service.home, by_key)
    for name in gone:
        keys.clear(name, service.home)
    _forget_saved_defaults(service.home, gone, [key[1] for key in by_key if key[2:] == ("model",)])
    spread(service)
    return [name for name in gone if ("providers", name) in removed]


def _keep_the_default(settings: Settings) -> None:
    """Note today's default provider, so that the coming change does not displace it.

    The provider must be in the settings file or have a stored key: one in the environment may be another program's.
    """
    name = select_provider.default_name(settings) or ""
    if f"providers.{name}" in settings.from_file or keys.is_stored(name, settings.home):
        select_provider.keep_the_default(settings)


def _fallback_without(settings: Settings, gone: Collection[str]) -> dict[editing.Address, Any]:
    left = [name for name in settings.values.fallback if name.lower() not in map(str.lower, gone)]
    return {} if len(left) == len(settings.values.fallback) else {("fallback",): left or None}


def _check_output_folder(settings: Settings, chosen: object) -> None:
    with suppress(ValidationError):  # the change itself is refused for that
        folder = settings.output_dir_for(SettingsFile.model_validate({"output_dir": chosen}).output_dir)
        disk.check_writable(folder, msg("outputs.folder", folder=folder))


def spread(service: Service) -> None:
    """Pass a change of settings or keys on to queued images and to subscribers."""
    with suppress(Refusal):  # the change is saved, whatever state the history is in
        service.recover()
    service.changes.publish(DEFAULTS, HISTORY)


def change_provider(service: Service, name: str, changes: Mapping[str, Any]) -> None:
    _apply(service, {("providers", name, field): value for field, value in changes.items()})


def remove_provider(service: Service, name: str) -> None:
    name = service.settings().provider(name).endpoint.name
    if name in builtin.BUILT_IN:
        raise Refusal("settings.irremovable", name=name)
    _apply(service, {("providers", name): None})


def _forget_saved_defaults(home: Home, gone: Collection[str], remodelled: Collection[str]) -> None:
    """Forget a default provider that is gone, and a saved model that would outrank the one in the settings."""
    # The presets may be unreadable, and are then in nobody's way.
    with suppress(Refusal), presets.changing(home) as saved:
        old = saved.defaults
        provider = None if old.provider in gone else old.provider
        models = {name: model for name, model in old.models.items() if name not in (*gone, *remodelled)}
        saved.defaults = old.model_copy(update={"provider": provider, "models": models})


def allow(service: Service, folder: Path) -> Path:
    folder, settings = folder.expanduser().resolve(), service.settings()
    if not folder.is_dir():
        raise Refusal("settings.not_a_folder", folder=folder)
    if folder not in map(settings.folder, settings.values.allowed_dirs):
        change(service, {"allowed_dirs": [*settings.values.allowed_dirs, str(folder)]}, respect_environment=True)
    return folder


def store_key(service: Service, name: str, typed: str) -> None:
    """Store a key without trying it."""
    _keep_the_default(settings := service.settings())
    keys.store(settings.provider(name), service.home, typed)
    spread(service)


def readdressed(changes: Mapping[str, Any]) -> list[str]:
    """Return the providers to which these changes give an address."""
    given = (editing.key_of(name, removing=False) for name, value in changes.items() if value)
    return [key[1] for key in given if key[2:] == ("base_url",)]


def clear_key(service: Service, name: str) -> KeyStatus:
    settings = service.settings()
    provider = settings.provider(name)
    cleared = keys.clear(provider.endpoint.name, service.home)
    spread(service)
    return replace(key_status(settings, provider), cleared=cleared)
