"""The saved defaults and presets, and what the configured providers' models can do."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from agnes_mcp import providers, sizes
from agnes_mcp.assets import inputs
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Reference
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.providers import Capabilities
from agnes_mcp.runner import allowance
from agnes_mcp.runner.allowance import Allowance
from agnes_mcp.service.arguments import Defaults, is_blank
from agnes_mcp.service.changes import DEFAULTS
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.setup import select_provider

RATIOS = ("1:1", "4:3", "3:4", "3:2", "2:3", "16:9", "9:16", "21:9")
_MODELS_SHOWN = 24  # a relay may list hundreds, and a model has to read them


class ChoicesRecord(Frozen, kw_only=True):
    provider: str | None = None
    model: str | None = None
    size: str | None = None
    ratio: str | None = None
    quality: str | None = None
    format: str | None = None
    background: str | None = None
    template: str | None = None
    images: tuple[str, ...] = ()


class ProviderState(Frozen, kw_only=True):
    name: str
    models: Sequence[str]
    has_key: bool
    usable: bool
    paid: bool
    paid_models: Sequence[str] = ()  # the models that cost money at a provider that is otherwise free
    can: Mapping[str, Message]
    default: bool = False
    left: Allowance = Allowance()


class Report(Frozen):
    defaults: ChoicesRecord
    presets: Mapping[str, ChoicesRecord]
    providers: Sequence[ProviderState]
    fallback: Sequence[str] = ()


class ProviderCapabilities(Frozen, kw_only=True):
    name: str
    models: Sequence[str]
    max_references: int
    mask: bool
    transparent_background: bool
    qualities: Sequence[str]
    seed: bool
    can: Mapping[str, Message]
    pixels: Mapping[str, Mapping[str, str]]  # by tier, then by ratio


def report(service: Service) -> Report:
    settings, saved = service.settings(), presets.load(service.home)
    default = select_provider.default_name(settings)
    usable = {name: each for name, each in settings.providers.items() if select_provider.is_usable(each, settings)}
    left = {}
    with suppress(Refusal), service.database.reading() as tables:  # the history may be in any state
        left = {name: allowance.left(tables, provider.endpoint) for name, provider in usable.items()}
    states = [
        ProviderState(
            name=name,
            models=select_provider.models_of(provider, settings)[:_MODELS_SHOWN],
            has_key=bool(keys.find(provider, service.home).key),
            usable=name in usable,
            paid=provider.endpoint.paid,
            paid_models=provider.endpoint.paid_models,
            can=_summarise_models(provider, settings) if name in usable else {},
            default=name == default,
            left=left.get(name, Allowance()),
        )
        for name, provider in settings.providers.items()
    ]
    shown_presets = {name: _to_record(each) for name, each in saved.presets.items()}
    return Report(_to_record(saved.defaults), shown_presets, states, settings.values.fallback)


def _to_record(choices: Choices) -> ChoicesRecord:
    return ChoicesRecord(
        **choices.model_dump(exclude={"models", "images"}),
        model=choices.models.get(choices.provider or ""),
        images=tuple(image.source for image in choices.images),
    )


def capabilities(service: Service) -> list[ProviderCapabilities]:
    """Return what each provider can do: in full for its default model, and in brief for its other models."""
    found, settings = [], service.settings()
    for name, provider in settings.providers.items():
        capabilities = providers.capabilities_of(provider.endpoint, provider.endpoint.model)
        tiers = sizes.TIERS if capabilities.sizing else ()
        found.append(
            ProviderCapabilities(
                name=name,
                models=select_provider.models_of(provider, settings),
                max_references=capabilities.references,
                mask=bool(capabilities.references),
                transparent_background=True,
                qualities=list(capabilities.qualities),
                seed=bool(capabilities.seeds),
                can=_summarise_models(provider, settings),
                pixels={tier: {ratio: _pixels(capabilities, tier, ratio) for ratio in RATIOS} for tier in tiers},
            )
        )
    return found


def _pixels(capabilities: Capabilities, tier: str, ratio: str) -> str:
    model_size, resize = sizes.fit(sizes.RequestedSize(tier, ratio), capabilities.sizing)
    return str(model_size.pixels and sizes.result(resize, model_size.pixels))


def _summarise_models(provider: Provider, settings: Settings) -> dict[str, Message]:
    """Return a line on what the provider's models can do, keyed by their names. Models that are alike share one."""
    groups: list[tuple[Message, list[str]]] = []
    for model in select_provider.models_of(provider, settings)[:_MODELS_SHOWN]:
        line = _in_brief(providers.capabilities_of(provider.endpoint, model))
        if model in provider.endpoint.paid_models:
            line = msg("comfyui.can_but_paid", line=line)
        if (alike := next((models for other, models in groups if other == line), None)) is None:
            groups.append((line, alike := []))
        alike.append(model)
    return {", ".join(models): line for line, models in groups}


def _in_brief(capabilities: Capabilities) -> Message:
    if capabilities.problem:
        return capabilities.problem
    largest = sizes.fit(sizes.RequestedSize(sizes.TIERS[-1], "1:1"), capabilities.sizing)[0].pixels
    if isinstance(capabilities.sizing, sizes.Menu) and largest and not capabilities.sizing.model_size(largest).ratio:
        largest = max(capabilities.sizing.model_sizes, key=lambda pixels: pixels.area)
    parts = (
        msg("call.can_size", pixels=largest) if largest else msg("call.can_no_size"),
        msg("call.can_references", count=capabilities.references)
        if capabilities.references
        else msg("call.can_no_edit"),
        capabilities.least_references and msg("call.can_only_edit", count=capabilities.least_references),
        capabilities.needs_mask and msg("call.can_only_inpaint"),
        capabilities.backgrounds and msg("call.can_transparent"),
        capabilities.qualities and msg("call.can_quality", best=list(capabilities.qualities)[-1]),
        capabilities.seeds and msg("call.can_seed"),
        capabilities.guessed and msg("call.can_guess"),
    )
    return msg("call.can", parts=list(filter(None, parts)))


def change(service: Service, call: Defaults, blank: Set[str] = frozenset()) -> Report:
    """Save changes to the defaults or a preset, and return the report. With nothing to change, only report."""
    if (call.template or call.images) and not call.preset:
        raise Refusal("settings.needs_preset")
    setting_something = bool((call.model_fields_set | blank) - {"preset", "reset"})
    if not setting_something and call.preset:
        presets.load(service.home).preset(call.preset)  # refuses an unknown name
    if setting_something or call.reset:
        _save(service, call, blank, setting_something)
        service.changes.publish(DEFAULTS)
    return report(service)


def amend(service: Service, changes: Mapping[str, Any]) -> Report:
    """Apply the changed fields of a form. A blank field is cleared, and a field that is not sent stays."""
    blank = {name for name, value in changes.items() if is_blank(value)}
    if "preset" in blank:  # a blank name must not be taken to mean the defaults
        raise Refusal("call.invalid", name=name_of("name"), problem=msg("value.missing"))
    return change(service, Defaults.read(changes), blank)


def _save(service: Service, call: Defaults, blank: Set[str], setting_something: bool) -> None:
    settings, before = service.settings(), presets.load(service.home)
    own = before.presets.get(before.name_like(call.preset or "") or "", Choices())
    held = [image for preset in (own, *before.presets.values()) for image in preset.images]
    styles = tuple(_store_style_image(service, settings, source, held) for source in call.images)
    with presets.changing(service.home) as saved:
        name = saved.name_like(call.preset or "") or call.preset
        if not name:
            saved.defaults = _updated(saved.defaults, call, blank, settings, [])
        elif setting_something:
            preset = _updated(saved.presets.get(name, Choices()), call, blank, settings, [saved.defaults])
            saved.presets[name] = preset.model_copy(update={"images": styles}) if styles else preset
        else:
            saved.presets.pop(name, None)


def _updated(old: Choices, call: Defaults, blank: Set[str], settings: Settings, weaker: Sequence[Choices]) -> Choices:
    models = {name: model for name, model in old.models.items() if "model" not in blank or name != old.provider}
    kept = {name: value for name, value in old if name not in blank} | {"models": models}
    old = Choices() if call.reset else Choices.model_validate(kept)
    new = call.model_dump(include={"size", "ratio", "quality", "format", "background", "template"}, exclude_none=True)
    if sizes.exact_of(call.size):  # a new value beats an old one that it contradicts
        new["ratio"] = None
    elif call.ratio and not call.size and sizes.exact_of(old.size):
        new["size"] = None
    if call.provider or call.model:
        provider = select_provider.provider_for(settings, call.provider, call.model, [old, *weaker])
        new["provider"] = provider.endpoint.name
    if call.model:
        new["models"] = {**old.models, new["provider"]: call.model}
    return old.model_copy(update=new)


def _store_style_image(service: Service, settings: Settings, source: str, held: Sequence[Reference]) -> Reference:
    """Store a copy of a preset's style image and return its reference, so that the style outlives the file."""
    try:
        resolver = SourceResolver(service, settings)
        [located], _ = resolver.references([source])
        given = resolver.ready(located, inputs.MAX_BYTES)
    except Refusal:
        if copy := next((image for image in held if image.source == source), None):
            return copy
        raise
    with inputs.staged_copies([given.prepared], service.home.references) as keep:
        keep()
    return given.reference
