"""A provider's settings and key as one form: trying it out, and saving it."""

from dataclasses import dataclass
from typing import Any

from anyio import to_thread
from pydantic import Field

from agnes_mcp.config import editing, keys
from agnes_mcp.config.settings import PROVIDER_NAME, Provider, Settings, provider_from
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.arguments import Arguments, Name
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import configure, doctor


class ProviderForm(Arguments):
    name: Name
    new: bool = False
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    key: str = Field("", repr=False)
    keyless: bool = False  # the stored key is to go
    tried: bool = False  # so the provider need not be asked again


@dataclass(frozen=True, kw_only=True)
class Trial:
    rejected: Message | None = None  # what the provider said of the key
    model: str | None = None  # from its list, for a relay that is given none
    notes: tuple[Message, ...] = ()


async def try_out(service: Service, form: ProviderForm) -> Trial:
    """Lists the models of the provider as the form would leave it. Nothing is saved."""
    settings = await to_thread.run_sync(service.settings)
    provider = await to_thread.run_sync(_as_it_would_be, settings, form)
    remarks = doctor.remarks_on_its_name(provider)
    try:
        connection = keys.connect(provider, settings, typed=form.key)
    except Refusal:  # it may get its key later
        return Trial(notes=remarks)
    check = await doctor.check_connection(service, settings, provider, connection, doctor.QUIET_SECONDS)
    if check.rejection and form.key:
        return Trial(rejected=check.rejection)
    model, notes = doctor.conclusion(service, provider, check)
    return Trial(model=model, notes=(*remarks, *notes))


def _as_it_would_be(settings: Settings, form: ProviderForm) -> Provider:
    name, changes = _checked(settings, form)
    table = editing.provider_after(settings.home, name, changes)
    if f"providers.{name}.base_url" in settings.from_environment:
        table = table.model_copy(update={"base_url": settings.provider(name).table.base_url})
    return provider_from(name, table).with_current_model(settings.home)


def save(service: Service, form: ProviderForm) -> str:
    """All of the form or none of it. Returns the provider's name."""
    name, changes = _checked(service.settings(), form)
    configure.change_provider(service, name, {key[-1]: value for key, value in changes.items()})
    if form.key:
        keys.store(service.settings().provider(name), service.home, form.key)
    elif form.keyless:
        keys.clear(name, service.home)
    configure.spread(service)
    return name


def _checked(settings: Settings, form: ProviderForm) -> tuple[str, dict[editing.Address, Any]]:
    """The provider's name, and the changes to its settings. A known service's name adds it."""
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
    given = form.settings | ({"kind": name} if is_a_service else {})
    return name, {("providers", name, field): value for field, value in given.items()}
