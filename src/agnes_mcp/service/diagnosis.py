"""Checking a set-up. Each problem comes with its fix."""

import re
import time
from dataclasses import dataclass, field

from anyio import to_thread

from agnes_mcp.config import keys, presets
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, HttpReply
from agnes_mcp.errors import NetworkError, Refusal
from agnes_mcp.files import atomic
from agnes_mcp.net.client import Client
from agnes_mcp.net.proxies import proxy_for, without_password
from agnes_mcp.providers import failures, replies, wire
from agnes_mcp.providers.kinds import TRAITS
from agnes_mcp.redaction import redact
from agnes_mcp.service import choosing
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service

_SECONDS = 20


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    detail: str
    models: list[str] = field(default_factory=list)


def trial(provider: str | None) -> Generate:
    """The smallest real image."""
    return Generate.read(
        {"prompt": "A paper lantern on a wooden table, soft light", "size": "1K", "ratio": "1:1", "provider": provider}
    )


async def examine(service: Service) -> list[Check]:
    settings = await to_thread.run_sync(service.settings)
    checks = await to_thread.run_sync(_local_checks, service, settings)
    for name, provider in settings.providers.items():
        lookup = keys.find(provider, service.home)
        checks += [Check(f"{name} key", False, problem) for problem in lookup.problems]
        in_use = lookup.key or (f"providers.{name}.base_url" in settings.from_file and not lookup.problems)
        if in_use and not TRAITS[provider.endpoint.kind].offline:
            checks.append(await check_provider(service, name))
    return checks


def _local_checks(service: Service, settings: Settings) -> list[Check]:
    def output_folder() -> str:
        atomic.check_writable(settings.output_dir, f"{settings.output_dir} (output_dir)")
        return f"{settings.output_dir} can be written"

    def history() -> str:
        atomic.check_writable(service.home.data, str(service.home.data))
        with service.database.reading() as tables:
            return f"{tables.jobs.count()} records in {service.home.database}"

    def default_provider() -> str:
        provider = choosing.provider_for(settings, None, None, [presets.load(service.home).defaults])
        return keys.connect(provider, settings).endpoint.name

    checks = []
    for subject, check in (
        ("output folder", output_folder),
        ("history", history),
        ("default provider", default_provider),
    ):
        try:
            checks.append(Check(subject, True, check()))
        except Refusal as refusal:
            checks.append(Check(subject, False, str(refusal)))
    return checks


def proxy_in_use(settings: Settings, provider: Provider) -> str:
    proxy = proxy_for(provider.endpoint.base_url, settings.values.proxy)
    return f"through the proxy {without_password(proxy)}" if proxy else "with no proxy"


async def check_provider(service: Service, name: str) -> Check:
    """Lists the provider's models, which tries the address and the key for free."""
    settings = await to_thread.run_sync(service.settings)
    provider = settings.provider(name)
    route = proxy_in_use(settings, provider)
    try:
        connection = keys.connect(provider, settings)
    except Refusal as refusal:
        return Check(name, False, str(refusal))
    if TRAITS[provider.endpoint.kind].offline:
        return Check(name, True, "works offline", choosing.models_of(provider))
    try:
        reply = await Client(proxy=connection.proxy, seconds=_SECONDS, max_bytes=20_000_000).send(
            wire.list_models(connection)
        )
    except NetworkError as error:
        advice = f"Check base_url, the network and the proxy setting. {TRAITS[provider.endpoint.kind].network_advice}"
        return Check(name, False, f"Tried {route}: {redact(str(error), connection.key)}. {advice}".strip())
    return _judged(reply, connection, route)


def _judged(reply: HttpReply, connection: Connection, route: str) -> Check:
    name, base_url = connection.endpoint.name, connection.endpoint.base_url.partition("?")[0]
    if (models := replies.models_in(reply, connection)) is not None:
        return Check(name, True, f"answers {route}" + ("" if models else ", but lists no image model"), models)
    fault = failures.fault_in(reply, connection, now=time.time())
    if (fault.code == "bad_reply" or reply.status == 404) and not re.search(r"/v\d\w*(/|$)", base_url):
        fix = f"agnes-mcp config set providers.{name}.base_url {base_url}/v1"
        return Check(name, False, f"{base_url} is not an API; it lacks /v1. Run: {fix}")
    if fault.code == "bad_reply":
        return Check(name, False, f"{base_url}/models gave no list of models. Check base_url.")
    if reply.status in (403, 404, 405) and fault.code != "quota":
        doubt = "Some keys and relays make images but cannot list models; `agnes-mcp doctor --generate` tells."
        return Check(name, False, f"{fault.cause} {fault.advice} {doubt}")
    return Check(name, False, f"{fault.cause} {fault.advice}")
