"""Checking a set-up. Each problem comes with its fix."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field, replace

from anyio import to_thread

from agnes_mcp.config import builtin, keys, learned, presets
from agnes_mcp.config.schema import KINDS
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, HttpReply
from agnes_mcp.errors import Fault, NetworkError, Refusal, Untrusted
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, sentences, verbatim
from agnes_mcp.net.addresses import proxy_for, without_password
from agnes_mcp.net.client import Client
from agnes_mcp.providers import fault_in, service_of
from agnes_mcp.providers.key_check import try_key
from agnes_mcp.providers.models import ModelList, best_of
from agnes_mcp.redaction import redacted
from agnes_mcp.runner import allowance, model_lists
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import comfyui, configure, select_provider

_SECONDS = 20
_SECONDS_WHILE_SETTING_UP = 8


class Check(Frozen):
    subject: Message | str
    ok: bool
    detail: Message
    models: list[str] = field(default_factory=list)
    doubtful: bool = False  # it answers, but that does not show that it would make an image
    rejection: Message | None = None  # what the provider said in rejecting its key
    key_is_untried: bool = False


class Trial(Frozen, kw_only=True):
    rejected: Message | None = None  # what the provider said of the key
    model: str | None = None  # picked from a relay's own list, if the user gave it no model
    notes: tuple[Message, ...] = ()


def trial(provider: str | None) -> Generate:
    """Return the arguments for the smallest real image, with which a provider can be tried out."""
    return Generate.read(
        {"prompt": "A paper lantern on a wooden table, soft light", "size": "1K", "ratio": "1:1", "provider": provider}
    )


async def examine(service: Service) -> list[Check]:
    settings = await to_thread.run_sync(service.settings)
    checks = await to_thread.run_sync(_local_checks, service, settings)
    for name, provider in settings.providers.items():
        lookup = keys.find(provider, service.home)
        checks += [Check(msg("doctor.key", name=name), False, problem) for problem in lookup.problems]
        in_use = lookup.key or (f"providers.{name}.base_url" in settings.from_file and not lookup.problems)
        if (in_use or provider.service.runs_workflows) and not provider.service.offline:
            checks.append(await check_provider(service, name))
        if provider.service.runs_workflows:
            checks += [Check(name, False, problem) for problem in await comfyui.problems_of(provider, settings)]
    return checks + await to_thread.run_sync(_check_user_choices, service, settings)


def _check_user_choices(service: Service, settings: Settings) -> list[Check]:
    """Check the fallbacks, budgets and saved models, whose problems would otherwise show only later."""
    checks = []
    for name in settings.values.fallback:
        try:
            keys.connect(settings.provider(name), settings)
        except Refusal as refusal:
            checks.append(Check(msg("doctor.fallback", name=name), False, refusal.message))
    for name, provider in settings.providers.items():
        if provider.endpoint.monthly_budget is not None:
            with suppress(Refusal), service.database.reading() as tables:
                if doubt := allowance.doubt_about_the_budget(tables, provider.endpoint, provider.endpoint.model):
                    checks.append(Check(msg("doctor.budget", name=name), False, doubt))
    for name, model in configure.saved_models(service.home).items():
        if name in settings.providers and learned.is_shut_down(service.home, settings.providers[name].endpoint, model):
            detail = sentences(msg("doctor.shut_down", model=model), msg("doctor.save_another", name=name))
            checks.append(Check(name, False, detail))
    return checks


def _local_checks(service: Service, settings: Settings) -> list[Check]:
    def output_folder() -> Message:
        disk.check_writable(settings.output_dir, f"{settings.output_dir} (output_dir)")
        return msg("doctor.writable", output_dir=settings.output_dir)

    def history() -> Message:
        disk.check_writable(service.home.data, str(service.home.data))
        with service.database.reading() as tables:
            count = tables.generations.count()
        return msg("doctor.records", count=count, database=service.home.database)

    def default_provider() -> Message:
        provider = select_provider.provider_for(settings, None, None, [presets.load(service.home).defaults])
        return verbatim(keys.connect(provider, settings).endpoint.name)

    checks = []
    for subject, check in (
        (msg("doctor.output_folder"), output_folder),
        (msg("doctor.history"), history),
        (msg("doctor.default_provider"), default_provider),
    ):
        try:
            checks.append(Check(subject, True, check()))
        except Refusal as refusal:
            checks.append(Check(subject, False, refusal.message))
    return checks


async def introduce(service: Service, name: str) -> Sequence[Message]:
    """Give a relay that has just got an address a model from its own list, and return notes on anything amiss."""
    try:
        provider = (settings := await to_thread.run_sync(service.settings)).provider(name)
    except Refusal:  # another setting is still to be put right
        return []
    if provider.endpoint.name in builtin.BUILT_IN or not provider.service.is_relay:
        return []
    tried = await try_out(settings, provider)
    if tried.model:
        await to_thread.run_sync(configure.change_provider, service, provider.endpoint.name, {"model": tried.model})
    return tried.notes


async def try_out(settings: Settings, provider: Provider, key: str = "") -> Trial:
    """Check a provider that is being set up, with `key` in place of its own. No setting or key is saved."""
    name = provider.endpoint.name
    is_own_relay = provider.service.is_relay and name not in builtin.BUILT_IN
    is_named_like_a_service = is_own_relay and name.lower() in KINDS and not provider.table.kind
    remarks = (msg("doctor.only_a_name", name=name),) if is_named_like_a_service else ()
    try:
        connection = keys.connect(provider, settings, typed=key)
    except Refusal:  # it may get its key later
        return Trial(notes=remarks)
    check = await _check_connection(settings, provider, connection, _SECONDS_WHILE_SETTING_UP)
    if not check.ok:
        return Trial(rejected=check.rejection if key else None, notes=(*remarks, check.detail))

    doubts = [msg("doctor.key_unconfirmed", name=name)] if check.key_is_untried else []
    if provider.with_current_model(settings.home).endpoint.model in check.models or not provider.service.is_relay:
        return Trial(notes=(*remarks, *doubts))
    if is_own_relay and check.models and not (provider.table.model or name in configure.saved_models(settings.home)):
        best = best_of(check.models)
        return Trial(model=best, notes=(*remarks, msg("doctor.picked", name=name, model=best), *doubts))
    return Trial(notes=(*remarks, msg("provider.network", name=name, problem=check.detail)))


async def check_provider(service: Service, name: str) -> Check:
    """Try the provider's address and key, which costs nothing."""
    settings = await to_thread.run_sync(service.settings)
    provider = settings.provider(name)
    try:
        connection = keys.connect(provider, settings)
    except Refusal as refusal:
        return Check(name, False, refusal.message)
    return await _check_connection(settings, provider, connection, _SECONDS)


async def _check_connection(settings: Settings, provider: Provider, connection: Connection, seconds: float) -> Check:
    name, proxy = provider.endpoint.name, proxy_for(provider.endpoint.base_url, connection.proxy)
    route = msg("doctor.proxy", proxy=without_password(proxy)) if proxy else msg("doctor.no_proxy")
    if provider.service.offline:
        return Check(name, True, msg("doctor.offline"), select_provider.models_of(provider, settings))
    try:
        reply, listed = await model_lists.ask(settings.home, connection, seconds)
    except NetworkError as error:
        problem = redacted(error.message, connection.key)
        if isinstance(error, Untrusted):
            return Check(name, False, msg("doctor.untrusted", problem=problem))
        advice = provider.service.network_advice
        return Check(name, False, msg("doctor.no_answer", route=route, problem=problem, advice=advice))
    if listed is None:
        return _explain_missing_list(reply, connection)
    check = _check_model_list(provider.with_current_model(settings.home), listed, route)
    return await _check_key(check, connection, seconds) if connection.key else check


async def _check_key(check: Check, connection: Connection, seconds: float) -> Check:
    """Try the key and add the result to the check. Some providers list their models for a wrong key too."""
    try:
        verdict = await Client(proxy=connection.proxy, seconds=seconds).converse(try_key(connection))
    except NetworkError:
        verdict = False
    if isinstance(verdict, Fault):
        return Check(check.subject, False, sentences(verdict.cause, verdict.advice), rejection=verdict.cause)
    if verdict or not check.ok:
        return check
    return replace(check, detail=msg("doctor.key_untried", detail=check.detail), doubtful=True, key_is_untried=True)


def _check_model_list(provider: Provider, listed: ModelList, route: Message) -> Check:
    name, model, models = provider.endpoint.name, provider.endpoint.model, list(listed.offered)
    if not provider.service.is_relay:  # several list only their chat models
        models = models or [each for each in provider.service.models if each not in listed.shut_down]
    if model in listed.shut_down:
        fix = msg("doctor.unpin_model", name=name) if provider.table.model else None
        return Check(name, False, sentences(msg("doctor.shut_down", model=model), fix), models)
    detail = msg("doctor.answers", route=route) if models else msg("doctor.no_models", route=route)
    unlisted = bool(models) and model not in models and provider.service.is_relay
    if unlisted:
        detail = msg("doctor.model_unlisted", route=route, model=model, name=name, best=best_of(models))
    return Check(name, True, detail, models, doubtful=not models or unlisted)


def _explain_missing_list(reply: HttpReply, connection: Connection) -> Check:
    name, base_url = connection.endpoint.name, connection.endpoint.base_url.partition("?")[0]
    fault = fault_in(reply, connection, now=time.time())
    if service_of(connection.endpoint).runs_workflows and fault.code != "auth":
        return Check(name, False, msg("comfyui.not_comfyui", address=base_url, status=reply.status))
    if (fault.code == "bad_reply" or reply.status == 404) and not re.search(r"/v\d\w*(/|$)", base_url):
        fix = f"agnes-mcp config set providers.{name}.base_url {base_url}/v1"
        return Check(name, False, msg("doctor.no_v1", base_url=base_url, fix=fix))
    if fault.code == "bad_reply":
        return Check(name, False, msg("doctor.no_list", base_url=base_url))
    detail = sentences(fault.cause, fault.advice)
    if reply.status in (403, 404, 405) and fault.code != "quota":
        return Check(name, False, sentences(detail, msg("doctor.doubt")))
    return Check(name, False, detail, rejection=fault.cause if fault.code == "auth" else None)
