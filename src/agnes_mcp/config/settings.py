"""Reading the settings: the environment, then `config.toml`, then what is built in."""

import difflib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agnes_mcp.config import builtin, learned, project, toml, workflows
from agnes_mcp.config.home import Home, variable
from agnes_mcp.config.schema import GENERAL, KINDS, ProviderTable, SettingsFile, expanded
from agnes_mcp.domain import Endpoint
from agnes_mcp.errors import NotFound, Refusal, objection, quoted
from agnes_mcp.files.disk import read_text
from agnes_mcp.files.paths import real_path
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, verbatim
from agnes_mcp.net.addresses import origin
from agnes_mcp.providers.models import model_for
from agnes_mcp.providers.services import RELAY, SERVICES, ImageService, kind_at, service_of

_PREFIX = "AGNES_MCP_"
_AS_THEY_ARE_WRITTEN = (
    *("response", "edits", "route", "sizes", "rpm", "extra", "headers", "watermark"),
    *("price", "token_price", "currency", "monthly_budget"),
)
PROVIDER_NAME = re.compile(r"[^\x00-\x1f/]{1,60}")


class Provider(Frozen):
    """An endpoint, and what the settings say about where its key is."""

    endpoint: Endpoint
    table: ProviderTable
    template: builtin.Template

    @property
    def service(self) -> ImageService:
        return service_of(self.endpoint)

    def workflows_folder(self, home: Home) -> Path:
        return Path.home() / expanded(self.table.workflows) if self.table.workflows else home.config / "workflows"

    def as_it_is_now(self, home: Home) -> Self:
        """Return the provider with its current model. One that was free counts as paid once it has charged."""
        current = self.with_current_model(home)
        endpoint = current.endpoint
        if endpoint.is_free_for_now and learned.is_charging(home, endpoint):
            return replace(current, endpoint=replace(endpoint, paid=True, daily_limit=_limit_when_paid(self.table)))
        return current

    def with_current_model(self, home: Home) -> Self:
        """Return the provider with the user's model, or else the built-in default's successor in its last list."""
        if self.service.runs_workflows:
            endpoint = self._with_workflows(home)
            return replace(self, endpoint=replace(endpoint, model=self.table.model or model_for(endpoint, 0)))
        if self.table.model or self.service.offline:
            return self
        model = learned.default_model(home, self.endpoint, (self.template.models or self.service.models)[0])
        return replace(self, endpoint=replace(self.endpoint, model=model))

    def _with_workflows(self, home: Home) -> Endpoint:
        """Return the endpoint with its workflows. One that uses a key counts as paid, unless `paid` is set."""
        files = workflows.read(self.workflows_folder(home), home, self.endpoint.name)
        endpoint = replace(self.endpoint, workflows=files)
        paid = tuple(name for name, file in files.items() if file.uses_a_key)
        if not paid or endpoint.paid or self.table.paid is not None:
            return endpoint
        return replace(endpoint, paid_models=paid, daily_limit=_limit_when_paid(self.table))


class Settings(Frozen):
    home: Home
    values: SettingsFile
    from_file: frozenset[str]  # dotted names
    from_environment: Mapping[str, str]  # dotted name -> variable
    hints: project.Hints

    @functools.cached_property
    def providers(self) -> Mapping[str, Provider]:
        """Read what was learned of each provider, and its workflows. An export needs neither."""
        tables = {name: ProviderTable() for name in builtin.BUILT_IN} | self.values.providers
        return {name: provider_from(name, table).as_it_is_now(self.home) for name, table in tables.items()}

    @functools.cached_property
    def project(self) -> project.Project:
        chosen = self.values.workspace
        unfilled = not chosen or "${" in str(expanded(chosen))
        return project.find(self.hints, None if unfilled else self.folder(chosen or ""))

    @functools.cached_property
    def output_dir(self) -> Path:
        return self.output_dir_for(self.values.output_dir)

    def output_dir_for(self, setting: str | None) -> Path:
        chosen = expanded(setting or "")
        if not chosen.is_absolute():
            start = self.project.folder if setting else None
            chosen = (start or platformdirs.user_pictures_path() / "agnes") / chosen
        return real_path(chosen)

    def folder(self, text: str) -> Path:
        """Resolve a folder. A relative one starts at the user's home, as the working directory is up to the host."""
        return real_path(Path.home() / expanded(text))

    def source(self, name: str) -> Message:
        place = self.from_environment.get(name) or (name in self.from_file and self.home.settings.name)
        return verbatim(place) if place else msg("settings.built_in")

    def provider(self, name: str) -> Provider:
        alike = (provider for known, provider in self.providers.items() if known.lower() == name.lower())
        found = self.providers.get(name) or next(alike, None)
        if not found and name.lower() in KINDS:
            raise NotFound("settings.not_added", name=name.lower())
        if not found:
            raise NotFound("settings.no_provider", name=quoted(name), providers=list(self.providers))
        return found


def load(home: Home, hints: project.Hints | None = None) -> Settings:
    document = toml.parse(read_text(home.settings) or "", home.settings)
    from_file = frozenset(_dotted(document))
    variables = _override(document)
    if found := problems(document):
        name, problem = next(iter(found.items()))
        if name in variables:
            raise Refusal("settings.bad_variable", name=variables[name], problem=problem)
        raise Refusal("settings.bad_setting", path=home.settings, name=name, problem=problem)
    return Settings(home, SettingsFile.model_validate(document), from_file, variables, hints or project.Hints())


def problems(document: Mapping[str, Any]) -> dict[str, Message]:
    """Return what is wrong with each bad setting, by its dotted name. No value is quoted but an unknown fallback."""
    try:
        values = SettingsFile.model_validate(document)
    except ValidationError as invalid:
        return {
            ".".join(part for part in error["loc"] if isinstance(part, str)): _worded(error)
            for error in invalid.errors()
        }
    found = {}
    for name, table in values.providers.items():
        if not PROVIDER_NAME.fullmatch(name):
            found["providers"] = msg("settings.provider_name")
        elif name not in builtin.BUILT_IN and not table.base_url and _kind(name, table) in builtin.BUILT_IN:
            found[f"providers.{name}.base_url"] = msg("settings.no_base_url")
        elif name in builtin.BUILT_IN and table.kind not in (None, name):
            found[f"providers.{name}.kind"] = msg("settings.built_in_kind")
    providers = [*builtin.BUILT_IN, *(name for name in values.providers if name not in builtin.BUILT_IN)]
    providers.remove("placeholder")  # whose dummy would stand for the picture from then on
    if unknown := [name for name in values.fallback if name.lower() not in map(str.lower, providers)]:
        found["fallback"] = msg("settings.unknown_fallback", name=quoted(unknown[0]), providers=providers)
    return found


def _worded(error: ErrorDetails) -> Message:
    if error["type"] != "extra_forbidden":
        return objection(error)
    name, nested = str(error["loc"][-1]), len(error["loc"]) > 1
    if re.fullmatch(r"(api.?)?key|token", name, re.IGNORECASE):
        return msg("settings.key_in_file")
    if nested and name in GENERAL:
        return msg("settings.misplaced")
    known = list(ProviderTable.model_fields if nested else SettingsFile.model_fields)
    close = difflib.get_close_matches(name.lower(), known, 1)
    if close:
        return msg("settings.misspelt", name=close[0])
    return msg("settings.unknown", names=known)


def _override(document: dict[str, Any]) -> dict[str, str]:
    """Put the environment's settings into the document, and return the variable that set each, by its dotted name."""
    variables = {}
    for source in [name for name in os.environ if name.startswith(_PREFIX)]:
        name, value = source.removeprefix(_PREFIX).lower(), variable(source)
        if name in GENERAL and value:
            document[name] = [part for part in value.split(os.pathsep) if part] if name == "allowed_dirs" else value
            variables[name] = source
        elif name not in GENERAL and (close := difflib.get_close_matches(name, GENERAL, 1)):
            raise Refusal("settings.misspelt_variable", source=source, closest=_PREFIX + close[0].upper())
    for name, template in builtin.BUILT_IN.items():
        if template.base_url_variable and (value := variable(template.base_url_variable)):
            with suppress(AttributeError, TypeError):  # what is no table is refused as such
                document.setdefault("providers", {}).setdefault(name, {})["base_url"] = value.strip("\"'")
            variables[f"providers.{name}.base_url"] = template.base_url_variable
    return variables


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")


def _kind(name: str, table: ProviderTable) -> str:
    """Return a provider's kind. With an address of its own, one that is merely called `gemini` is a relay."""
    if name in builtin.BUILT_IN and name != RELAY:
        return name
    if table.workflows and not table.kind:
        return next(kind for kind, service in SERVICES.items() if service.runs_workflows)
    if table.base_url:
        return table.kind or kind_at(table.base_url)
    return table.kind or (name.lower() if name.lower() in KINDS else RELAY)


def _limit_when_paid(table: ProviderTable) -> int:
    return builtin.DAILY_LIMIT_WHEN_PAID if table.daily_limit is None else table.daily_limit


def provider_from(name: str, table: ProviderTable) -> Provider:
    service = SERVICES[kind := _kind(name, table)]
    template = builtin.BUILT_IN.get(name, builtin.Template())
    template = template if kind == name else replace(template, models=())
    base_url = table.base_url or service.base_url
    is_its_own_host = kind == kind_at(base_url) != RELAY or service.runs_workflows
    if is_its_own_host and base_url == f"{origin(base_url)}/v1":  # only its host was given
        base_url = f"{origin(base_url)}{urlsplit(service.base_url).path}"
    paid = (service.paid or bool(table.price or table.token_price)) if table.paid is None else table.paid
    endpoint = Endpoint(
        name=name,
        kind=kind,
        base_url=base_url,
        model=table.model or next(iter(template.models or service.models), ""),
        paid=paid,
        is_free_for_now=service.is_a_promotion and not paid and table.paid is None,
        daily_limit=_limit_when_paid(table) if paid else table.daily_limit or 0,
        subscription=table.plan,
        auth_header=table.auth_header or service.auth_header,
        **{name: getattr(table, name) for name in _AS_THEY_ARE_WRITTEN},
    )
    return Provider(endpoint, table, template)
