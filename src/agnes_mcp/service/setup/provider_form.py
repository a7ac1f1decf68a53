"""A provider's settings and key as one form: trying it out, and saving it."""

from typing import Any

from anyio import to_thread
from pydantic import Field

from agnes_mcp.config import editing, keys
from agnes_mcp.config.settings import PROVIDER_NAME, Provider, Settings, provider_from
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.arguments import Arguments, Name
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import configure, doctor, select_provider

Trial = doctor.Trial


class ProviderForm(Arguments):
    name: Name
    new: bool = False
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    key: str = Field("", repr=False)
    keyless: bool = False  # remove the stored key
    anyway: bool = False  # a key that the provider rejects is to replace the one that is there
    tried: bool = False  # the form has been tried out, so the provider need not be asked again


async def try_out(service: Service, form: ProviderForm) -> Trial:
    """Check the provider's address, key and models as the form would leave them. No setting or key is saved."""
    settings = await to_thread.run_sync(service.settings)
    return await doctor.try_out(settings, await to_thread.run_sync(_preview_provider, settings, form), form.key)


async def submit_key(service: Service, name: str, typed: str, *, anyway: bool) -> list[Message]:
    """Store a key as a form would. The name of a known service adds it."""
    settings = await to_thread.run_sync(service.settings)
    name = name.lower() if name.lower() in configure.addable(settings) else name
    return await submit(service, ProviderForm(name=name, key=keys.entered(typed), anyway=anyway))


async def submit(service: Service, form: ProviderForm) -> list[Message]:
    """Save a form, trying it first unless that has been done. Return what the user should be told."""
    settings = await to_thread.run_sync(service.settings)
    before = await to_thread.run_sync(select_provider.default_name, settings)
    # A service that is only now added has no key to lose, and its models are built in.
    is_added = not form.new and form.name in configure.addable(settings)
    is_telling = form.key or form.keyless or not form.settings.keys().isdisjoint(("base_url", "model"))
    trial = await try_out(service, form) if is_telling and not (form.tried or is_added) else Trial()
    if trial.rejected and not (form.anyway or form.new) and _has_a_key_to_lose(settings, form.name):
        raise Refusal("doctor.key_kept", why=trial.rejected)
    if trial.model:
        form = form.model_copy(update={"settings": form.settings | {"model": trial.model}})
    await to_thread.run_sync(_save, service, form)
    after = await to_thread.run_sync(lambda: select_provider.default_name(service.settings()))
    has_changed = before and after and before != after
    return [*trial.notes, *([msg("doctor.new_default", name=after, before=before)] if has_changed else [])]


def _has_a_key_to_lose(settings: Settings, name: str) -> bool:
    """Return whether a new key would displace one: a stored key, or one in a file that a stored key outranks."""
    provider = settings.provider(name)
    found = keys.find(provider, settings.home)
    return keys.is_stored(provider.endpoint.name, settings.home) or bool(found.key and not found.from_environment)


def _preview_provider(settings: Settings, form: ProviderForm) -> Provider:
    name, changes = _validate_form(settings, form)
    table = editing.provider_after(settings.home, name, changes)
    if f"providers.{name}.base_url" in settings.from_environment:
        table = table.model_copy(update={"base_url": settings.provider(name).table.base_url})
    return provider_from(name, table).with_current_model(settings.home)


def _save(service: Service, form: ProviderForm) -> None:
    """Save all of the form or none of it."""
    name, changes = _validate_form(service.settings(), form)
    if changes:
        configure.change_provider(service, name, changes)
    if form.key:
        configure.store_key(service, name, form.key)
    elif form.keyless:
        configure.clear_key(service, name)


def _validate_form(settings: Settings, form: ProviderForm) -> tuple[str, dict[str, Any]]:
    """Validate the form, and return the provider's name and the changes to make. A known service's name adds it."""
    is_a_service = not form.new and form.name in configure.addable(settings)
    name = form.name if form.new or is_a_service else settings.provider(form.name).endpoint.name
    if form.new and name.lower() in map(str.lower, settings.providers):
        raise Refusal("settings.name_taken", name=name)
    if form.new and not (PROVIDER_NAME.fullmatch(name) and name.strip(".")):  # a page could not ask for ".."
        raise Refusal("call.invalid", name=name_of("name"), problem=msg("value.provider_name"))
    if form.new and not form.settings.get("base_url"):
        raise Refusal("call.invalid", name=name_of("base_url"), problem=msg("value.missing"))
    if form.key or is_a_service:
        keys.entered(form.key)
    configure.refuse_locked(settings, [f"providers.{name}.{field}" for field in form.settings])
    return name, form.settings | ({"kind": name} if is_a_service else {})
