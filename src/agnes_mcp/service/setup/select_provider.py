"""Which provider and model a call means."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from agnes_mcp.config import builtin, keys, learned, presets, seniority
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, Generation, Request
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.providers import capabilities_of
from agnes_mcp.providers.models import is_known_for, maker_of, may_offer, model_for
from agnes_mcp.runner import model_lists

T = TypeVar("T")
_WORKFLOWS_NAMED = 20
_SENIORITY_GROUP = "default providers"


def provider_for(settings: Settings, name: str | None, model: str | None, saved: Sequence[Choices]) -> Provider:
    """Return the provider that a call means. `saved` holds the preset, if any, and then the defaults."""
    if name:
        return settings.provider(name)
    candidates = _providers_offering(settings, model, saved) if model else list(settings.providers.values())
    for choice in filter(None, (choices.provider for choices in saved)):
        if choice not in settings.providers:
            raise NotFound("settings.saved_provider", choice=f"{choice!r}")
        if settings.providers[choice] in candidates:
            return settings.providers[choice]
    return _choose_default(settings, [provider for provider in candidates if not provider.service.offline], model)


def _providers_offering(settings: Settings, model: str, saved: Sequence[Choices]) -> list[Provider]:
    """Return the providers that are known to offer the model, or else those that might."""
    possible = [provider for provider in settings.providers.values() if may_offer(provider.endpoint, model)]
    known = [each for each in possible if _is_known_for(each, model, settings, saved) and _is_set_up(each, settings)]
    workflows = [name for provider in settings.providers.values() for name in provider.endpoint.workflows]
    if workflows and not known:  # a slip, or a workflow that was renamed, must not send a private prompt abroad
        raise Refusal("settings.not_a_workflow", model=quoted(model), workflows=workflows[:_WORKFLOWS_NAMED])
    return known or possible


def _is_known_for(provider: Provider, model: str, settings: Settings, saved: Sequence[Choices]) -> bool:
    """Return whether the provider is known to offer the model. A relay's own list outweighs what was set for it."""
    listed = learned.models(settings.home, provider.endpoint) if provider.service.is_relay else []
    remembered = [choices.models.get(provider.endpoint.name) for choices in saved]
    named = listed or (*remembered, *models_of(provider, settings))
    return model in named or is_known_for(provider.endpoint, model)


def _choose_default(settings: Settings, candidates: Sequence[Provider], model: str | None) -> Provider:
    preferred = settings.providers[builtin.PREFERRED]
    if preferred in candidates and _is_set_up(preferred, settings) and not _is_a_fallback(builtin.PREFERRED, settings):
        return preferred
    if usable := [provider for provider in candidates if is_usable(provider, settings)]:
        return _first_choice(settings, usable)
    if model and (maker := next((p for p in candidates if is_known_for(p.endpoint, model)), None)):
        return maker  # so that the refusal says that this provider lacks a key
    problems = [problem for provider in candidates for problem in keys.find(provider, settings.home).problems]
    if model and preferred not in candidates:
        unoffered = msg("settings.unoffered", model=quoted(model), kind=maker_of(model))
        raise Refusal(sentences(unoffered, *problems))
    raise Refusal(
        sentences(msg("settings.no_keys"), *problems, keys.how_to_add(preferred), msg("settings.placeholder"))
    )


def _first_choice(settings: Settings, usable: Sequence[Provider]) -> Provider:
    """Return the provider that was the default earliest.

    Among equals a fallback comes last, the preferred provider first, and then the settings file's order decides.
    """
    by_name = {provider.endpoint.name: provider for provider in usable}
    ranks = seniority.ranks(settings.home, _SENIORITY_GROUP, by_name)
    listed = [*settings.values.providers, *builtin.BUILT_IN]

    def place(name: str) -> tuple[int, bool, bool, int]:
        return ranks[name], _is_a_fallback(name, settings), name != builtin.PREFERRED, listed.index(name)

    return by_name[min(by_name, key=place)]


def _is_a_fallback(name: str, settings: Settings) -> bool:
    return name.lower() in map(str.lower, settings.values.fallback)


def default_name(settings: Settings) -> str | None:
    """Return the provider that a call gets if it names nothing, or None if such a call would be refused."""
    with suppress(Refusal):
        return provider_for(settings, None, None, [presets.load(settings.home).defaults]).endpoint.name
    return None


def keep_the_default(settings: Settings) -> None:
    """Note today's default, so that a provider that is added later does not take its place."""
    if (name := default_name(settings)) and name != builtin.PREFERRED:
        seniority.note(settings.home, _SENIORITY_GROUP, [name])


def _is_set_up(provider: Provider, settings: Settings) -> bool:
    """Return whether a key exists or is not needed. An unreadable key counts, or money would be spent elsewhere."""
    lookup = keys.find(provider, settings.home)
    return bool(lookup.key or lookup.problems) or not keys.needs_key(provider)


def is_usable(provider: Provider, settings: Settings) -> bool:
    lookup = keys.find(provider, settings.home)
    return bool(lookup.key) or not (lookup.problems or keys.needs_key(provider))


def chosen_model(provider: Provider, model: str | None, saved: Sequence[Choices]) -> str | None:
    """Return the model that the call, a saved choice or the settings name, or None for the built-in default."""
    remembered = (choices.models.get(provider.endpoint.name) for choices in saved)
    return model or next(filter(None, remembered), provider.table.model)


def connect_with_model(
    settings: Settings,
    provider: Provider,
    model: str | None,
    saved: Sequence[Choices],
    references: int = 0,
    *,
    has_mask: bool = False,
) -> tuple[Connection, str]:
    """Return the connection and the model to use. Only a built-in default waits for the provider's model list."""
    connection = keys.connect(provider, settings)
    keep_the_default(settings)
    if chosen := chosen_model(provider, model, saved):
        return connection, chosen
    model_lists.refresh_if_due(settings.home, connection)
    endpoint = provider.with_current_model(settings.home).endpoint
    return replace(connection, endpoint=endpoint), model_for(endpoint, references, has_mask=has_mask)


def plan_fallbacks(
    settings: Settings, generation: Generation, plan: Callable[[Provider], T]
) -> tuple[list[T], tuple[Message, ...]]:
    """Return a plan for each fallback that has a key and can do what is asked, and why the others have none."""
    names = settings.values.fallback if generation.may_fall_back else ()
    plans, passed_over = [], []
    for name, provider in {each.endpoint.name: each for each in map(settings.provider, names)}.items():
        try:
            plans += [plan(provider)] if name != generation.request.provider else []
        except Refusal as refusal:
            passed_over.append(msg("call.fallback_passed_over", name=name, why=refusal.message))
    return plans, tuple(passed_over)


def could_serve(settings: Settings, request: Request) -> list[Provider]:
    """Return the other usable online providers whose default model takes as many references as the request has."""
    others = [each for name, each in settings.providers.items() if name != request.provider]
    usable = [each for each in others if not each.service.offline and is_usable(each, settings)]
    references = len(request.references)

    def takes_as_many(provider: Provider) -> bool:
        model = model_for(provider.endpoint, references)
        return capabilities_of(provider.endpoint, model).references >= references

    return list(filter(takes_as_many, usable))


def models_of(provider: Provider, settings: Settings) -> list[str]:
    """Return the models that the provider is known to offer. A call may still name any other model."""
    if provider.service.runs_workflows:
        return list(dict.fromkeys(filter(None, (provider.endpoint.model, *provider.endpoint.workflows))))
    listed = learned.models(settings.home, provider.endpoint)
    guessing = provider.service.is_relay and (listed or provider.table.model)
    usual = provider.template.models or (() if guessing else provider.service.models)
    alive = [model for model in usual if not learned.is_shut_down(settings.home, provider.endpoint, model)]
    return list(dict.fromkeys((provider.endpoint.model, *alive, *listed)))
