"""Bringing over the DSH plugins' settings, presets and keys. What is already set here is never replaced."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agnes_mcp.config import dsh, keys, presets
from agnes_mcp.config.home import dsh_home, variable
from agnes_mcp.errors import Refusal
from agnes_mcp.files.reading import read_text
from agnes_mcp.hosts import jsonc
from agnes_mcp.net.addresses import origin
from agnes_mcp.service import defaults, setup
from agnes_mcp.service.arguments import Defaults
from agnes_mcp.service.context import Service

RELAY = "dsh-relay"
_RELAY_VARIABLES = {"baseUrl": "BASE_URL", "apiKey": "API_KEY", "model": "MODEL", "size": "SIZE", "quality": "QUALITY"}


def agnes_plugin(service: Service) -> Iterator[str]:
    """Yields a line for each thing done or skipped."""
    theirs = _object_in(dsh_home() / "agnes-image/settings.json")
    milliseconds, locale = theirs.get("timeoutMs"), str(theirs.get("locale") or "")[:2].lower()
    yield from _settings(
        service,
        {
            "output_dir": theirs.get("outDir"),
            "timeout_seconds": milliseconds / 1000 if isinstance(milliseconds, int | float) else milliseconds,
            "retries": theirs.get("retries"),
            "history": theirs.get("saveHistory"),
            "language": locale if locale in ("en", "zh") else None,
            "providers.agnes.base_url": theirs.get("endpoint"),
            "providers.agnes.api_key_file": theirs.get("keyFile"),
            "providers.agnes.model": theirs.get("model"),
        },
    )
    saved = presets.load(service.home)
    for name, value in (("size", theirs.get("defaultSize")), ("ratio", theirs.get("defaultRatio"))):
        if value and not getattr(saved.defaults, name) and "x" not in (saved.defaults.size or ""):
            yield _choices(service, f"default {name} {value}", {name: value})
    for preset in theirs["presets"] if isinstance(theirs.get("presets"), list) else ():
        if not isinstance(preset, dict) or not (name := str(preset.get("name") or preset.get("id") or "").strip()):
            yield "Skipped a preset that has no name."
        elif not presets.load(service.home).name_like(name):
            values = {"template": preset.get("prompt"), "size": preset.get("size"), "ratio": preset.get("ratio")}
            yield _choices(service, f"preset {name}", {"preset": name, **values})


def relay_plugin(service: Service) -> Iterator[str]:
    theirs = _object_in(dsh_home() / "generation-image.json")
    for name, suffix in _RELAY_VARIABLES.items():
        theirs[name] = variable(f"DSH_GENERATION_IMAGE_{suffix}") or theirs.get(name)
    if not theirs["baseUrl"] and not (theirs["apiKey"] or theirs.get("apiKeyEnv")):
        return
    base_url = theirs["baseUrl"] or service.settings().providers["openai"].template.base_url
    fields = {
        "base_url": base_url,
        "model": theirs["model"],
        "api_key_env": None if theirs["apiKey"] else theirs.get("apiKeyEnv"),
    }
    is_new = RELAY not in service.settings().providers
    yield from _settings(
        service, {f"providers.{RELAY}.{name}": value for name, value in fields.items()} if is_new else {}
    )
    if not (provider := service.settings().providers.get(RELAY)):
        return
    # If the relay here has since been pointed elsewhere, their key is not for it.
    if (
        theirs["apiKey"]
        and _same_site(provider.endpoint.base_url, base_url)
        and not keys.find(provider, service.home).key
    ):
        try:
            setup.store_key(service, RELAY, str(theirs["apiKey"]))
            yield f"Imported the key of {RELAY}."
        except Refusal as refusal:
            yield f"Skipped the key of {RELAY}. {refusal}"
    if (theirs["size"] or theirs["quality"]) and not presets.load(service.home).name_like(RELAY):
        values = {"preset": RELAY, "provider": RELAY, "size": theirs["size"], "quality": theirs["quality"]}
        yield _choices(service, f"preset {RELAY}, with that plugin's size and quality", values)


def credentials(service: Service) -> Iterator[str]:
    """dsh-image keeps its key in DSH's credential file, under a name of the user's choosing."""
    settings = service.settings()
    for name, provider in settings.providers.items():
        found = keys.find(provider, service.home)
        yield from (f"Skipped a key. {problem}" for problem in found.problems if str(dsh_home()) in problem)
        if str(dsh_home()) in (found.source or ""):
            yield f"The key of {name} is read where it is: {found.source}."
    agnes = settings.providers["agnes"]
    with suppress(Refusal):  # reported above, if it hides a key of ours
        named = [name for name in dsh.credential_names() if re.search("agnes", name, re.IGNORECASE)]
        if len(named) == 1 and not keys.find(agnes, service.home).key:
            yield from _settings(service, {"providers.agnes.api_key_env": named[0]})


def _same_site(one: str, other: Any) -> bool:
    return origin(one) == origin(str(other).strip())


def _object_in(path: Path) -> dict[str, Any]:
    try:
        found = jsonc.loads(read_text(path) or "")
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON ({getattr(error, 'msg', error)}).") from None
    if not isinstance(found, dict):
        raise Refusal(f"{path} does not hold a JSON object.")
    return found


def _settings(service: Service, values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if value in (None, "") or name in service.settings().from_file:
            continue
        try:
            setup.change(service, {name: value})
            yield f"Imported the setting {name}."
        except Refusal as refusal:
            yield f"Skipped a setting: {refusal}"


def _choices(service: Service, what: str, arguments: Mapping[str, Any]) -> str:
    try:
        defaults.change(service, Defaults.read(arguments))
    except Refusal as refusal:
        return f"Skipped the {what}: {refusal}"
    return f"Imported the {what}."
