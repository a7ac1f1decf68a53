"""Which provider and model a call means."""

from collections.abc import Sequence

from agnes_mcp.config import builtin, keys
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.messages import msg, sentences
from agnes_mcp.providers import kind_implied_by, protocol_of


def provider_for(settings: Settings, name: str | None, model: str | None, saved: Sequence[Choices]) -> Provider:
    """`saved` is the preset, if any, and then the defaults."""
    if name:
        return settings.provider(name)
    kind = kind_implied_by(model or "")
    for choice in filter(None, (choices.provider for choices in saved)):
        if choice not in settings.providers:
            raise NotFound("settings.saved_provider", choice=f"{choice!r}")
        if kind in (None, settings.providers[choice].endpoint.kind):
            return settings.providers[choice]
    online = [provider for provider in settings.providers.values() if not protocol_of(provider.endpoint).offline]
    return _unnamed(settings, [provider for provider in online if kind in (None, provider.endpoint.kind)], bool(kind))


def _unnamed(settings: Settings, candidates: Sequence[Provider], implied: bool) -> Provider:
    preferred = settings.providers[builtin.PREFERRED]
    lookup = keys.find(preferred, settings.home)
    # A key that is there but unreadable must be reported, not answered by spending money elsewhere.
    if lookup.key or lookup.problems:
        return preferred
    usable = [provider for provider in candidates if is_usable(provider, settings)]
    if len(usable) == 1:
        return usable[0]
    if usable:
        names = [provider.endpoint.name for provider in usable]
        raise Refusal("settings.several", names=names)
    if implied:
        return preferred
    problems = [problem for provider in candidates for problem in keys.find(provider, settings.home).problems]
    trial = msg("settings.placeholder")
    raise Refusal(sentences(msg("settings.no_keys"), *problems, keys.how_to_add(preferred), trial))


def is_usable(provider: Provider, settings: Settings) -> bool:
    return not keys.needs_key(provider) or bool(keys.find(provider, settings.home).key)


def model_for(provider: Provider, model: str | None, saved: Sequence[Choices]) -> str:
    remembered = (choices.models.get(provider.endpoint.name) for choices in saved)
    return model or next(filter(None, remembered), provider.endpoint.model)


def models_of(provider: Provider) -> list[str]:
    """The ones worth suggesting. Any other name is passed on as it is."""
    return list(dict.fromkeys((provider.endpoint.model, *provider.template.models)))
