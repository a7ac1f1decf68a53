"""Bringing over what DSH's earlier image plugins stored. Their images stay where they are, and what is already set here
is never replaced.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from agnes_mcp.assets.files import image_at
from agnes_mcp.config import keys, presets
from agnes_mcp.config.home import dsh_home, variable
from agnes_mcp.config.schema import expanded
from agnes_mcp.domain import Asset, Attempt, Batch, Entry, Generation, ImageFile, ModelSize, Pixels, Receipt, Request
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files.disk import read_text
from agnes_mcp.hosts import jsonc
from agnes_mcp.messages import Message, msg
from agnes_mcp.net.addresses import origin
from agnes_mcp.service.context import Service
from agnes_mcp.service.setup import configure, defaults
from agnes_mcp.store import id_from

RELAY = "dsh-relay"
_RELAY_VARIABLES = {"baseUrl": "BASE_URL", "apiKey": "API_KEY", "model": "MODEL", "size": "SIZE", "quality": "QUALITY"}
_MAX_BYTES = 200_000_000


def agnes_plugin(service: Service) -> Iterator[Message]:
    """Import the Agnes plugin's settings and presets, and yield a line for each thing done or skipped."""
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
            yield _save_and_report(msg("hosts.default", name=name, value=value), defaults.amend, service, {name: value})
    for preset in theirs["presets"] if isinstance(theirs.get("presets"), list) else ():
        if not isinstance(preset, dict) or not (name := str(preset.get("name") or preset.get("id") or "").strip()):
            yield msg("hosts.nameless")
        elif not presets.load(service.home).name_like(name):
            values = {"template": preset.get("prompt"), "size": preset.get("size"), "ratio": preset.get("ratio")}
            yield _save_and_report(msg("hosts.preset", name=name), defaults.amend, service, {"preset": name, **values})


def relay_plugin(service: Service) -> Iterator[Message]:
    theirs = _object_in(dsh_home() / "generation-image.json")
    for name, suffix in _RELAY_VARIABLES.items():
        theirs[name] = variable(f"DSH_GENERATION_IMAGE_{suffix}") or theirs.get(name)
    if not theirs["baseUrl"] and not (theirs["apiKey"] or theirs.get("apiKeyEnv")):
        return
    base_url = theirs["baseUrl"] or service.settings().providers["openai"].service.base_url
    fields = {
        "base_url": base_url,
        "model": theirs["model"],
        "api_key_env": None if theirs["apiKey"] else theirs.get("apiKeyEnv"),
    }
    if RELAY not in service.settings().providers:
        yield from _settings(service, {f"providers.{RELAY}.{name}": value for name, value in fields.items()})
    if not (provider := service.settings().providers.get(RELAY)):
        return
    # If the relay here has since been pointed elsewhere, their key is not for it.
    is_for_it = origin(provider.endpoint.base_url) == origin(str(base_url).strip())
    if theirs["apiKey"] and is_for_it and not keys.find(provider, service.home).key:
        yield _save_and_report(msg("hosts.key", name=RELAY), configure.store_key, service, RELAY, str(theirs["apiKey"]))
    if (theirs["size"] or theirs["quality"]) and not presets.load(service.home).name_like(RELAY):
        values = {"preset": RELAY, "provider": RELAY, "size": theirs["size"], "quality": theirs["quality"]}
        yield _save_and_report(msg("hosts.preset", name=RELAY), defaults.amend, service, values)


def credentials(service: Service) -> Iterator[Message]:
    """Find and report keys in DSH's credential file, where dsh-image keeps its own under a name that the user chose."""
    settings = service.settings()
    for name, provider in settings.providers.items():
        found = keys.find(provider, service.home)
        for problem in found.problems:
            if str(dsh_home()) in str(problem):
                yield msg("hosts.skipped", what=msg("hosts.key", name=name), text=problem)
        if str(dsh_home()) in str(found.source):
            yield msg("hosts.key_in_place", name=name, source=found.source)
    agnes = settings.providers["agnes"]
    with suppress(Refusal):  # reported above, if it hides a key of ours
        named = [name for name in keys.names_in_dsh() if re.search("agnes", name, re.IGNORECASE)]
        if len(named) == 1 and not keys.find(agnes, service.home).key:
            yield from _settings(service, {"providers.agnes.api_key_env": named[0]})


def _object_in(path: Path) -> dict[str, Any]:
    try:
        found = jsonc.loads(read_text(path) or "")
    except ValueError as error:
        why = getattr(error, "msg", None) or reason(error)
        raise Refusal("hosts.bad_json", path=path, why=why) from None
    if not isinstance(found, dict):
        raise Refusal("hosts.no_object", path=path)
    return found


def _settings(service: Service, values: Mapping[str, Any]) -> Iterator[Message]:
    for name, value in values.items():
        if value not in (None, "") and name not in service.settings().from_file:
            yield _save_and_report(msg("hosts.setting", name=name), configure.change, service, {name: value})


def _save_and_report(what: Message, save: Callable[..., object], *arguments: object) -> Message:
    """Save one thing, and return a line that says so, or why it was skipped."""
    try:
        save(*arguments)
    except Refusal as refusal:
        return msg("hosts.skipped", what=what, text=refusal.message)
    return msg("hosts.imported", what=what)


class _Line(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    at: datetime
    path: str = Field(min_length=1, pattern=r"^[^\x00]+$")
    prompt: str | None = None
    model: str | None = None
    size: str | None = None
    ratio: str | None = None
    bytes: int | None = None
    ms: float | None = Field(None, allow_inf_nan=False)
    url: str | None = None


def history(service: Service) -> Iterator[Message]:
    path = dsh_home() / "agnes-image/history.jsonl"
    imported, broken = 0, []
    # Not splitlines, which would also break at the Unicode separators that a prompt may hold.
    for number, text in enumerate((read_text(path, _MAX_BYTES) or "").split("\n"), 1):
        try:
            imported += bool(text.strip()) and _add(service, _Line.model_validate_json(text), path.parent)
        except (ValidationError, OverflowError, ValueError):
            broken.append(number)
    if imported:
        yield msg("hosts.history", imported=imported)
    if broken:
        numbers = ", ".join(map(str, broken[:20])) + "…" * (len(broken) > 20)
        yield msg("hosts.broken_lines", path=path, count=len(broken), numbers=numbers)


def _add(service: Service, line: _Line, folder: Path) -> bool:
    created = line.at.replace(tzinfo=line.at.tzinfo or UTC).timestamp()
    if not 0 < created < 2**33:
        raise ValueError("no image was made then")
    path, identity = folder / expanded(line.path), f"{line.id} {created} {line.path}"
    # The id follows from the line, which is how a repeated import knows it. Another one is tried if it is taken.
    for attempt in range(10):
        image_id = id_from(hashlib.sha256(f"{attempt} {identity}".encode()).digest())
        with service.database.reading() as tables:
            holder = tables.image(image_id)
        if not holder:
            break
        if holder.asset.created == created:
            return False

    info, suffix = image_at(path), PureWindowsPath(line.path).suffix.lstrip(".").lower()
    file = (
        ImageFile(path, info.pixels, info.format, path.stat().st_size)
        if info
        else ImageFile(path, Pixels(0, 0), suffix, line.bytes or 0)
    )
    generation = Generation(
        id=image_id,
        created=created,
        updated=created,
        phase="done",
        request=Request(
            provider="agnes",
            model=line.model or "",
            prompt=(line.prompt or "").strip() or PureWindowsPath(line.path).stem or line.path,
            model_size=ModelSize(line.size, line.ratio),
        ),
        output_dir=path.parent,
        attempts=(Attempt(created, (line.ms or 0) / 1000),),
        receipt=Receipt(link=line.url or None),
        # A file that is there but is no image must not become readable through an id.
        original=file if info or not path.exists() else None,
        notes=(msg("hosts.note"),),
    )
    with service.database.writing() as tables:
        batch = Batch(id=tables.new_batch_id(), created=created, entries=(Entry(image_id),))
        asset = Asset(output_dir=path.parent, batch=batch.id, created=created, state="written")
        tables.add_generation(replace(generation, batch=batch.id), asset, imported=True)
        tables.batches.add(batch)
    return True
