"""Reporting and changing the saved defaults and presets."""

from contextlib import suppress

from agnes_mcp import references, sizes
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices, Saved
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Reference
from agnes_mcp.errors import Refusal
from agnes_mcp.service import choosing, lookup
from agnes_mcp.service.arguments import Defaults
from agnes_mcp.service.changes import DEFAULTS
from agnes_mcp.service.context import Service
from agnes_mcp.service.records import Record, without_empty


def report(service: Service) -> Record:
    settings, saved = service.settings(), presets.load(service.home)
    default = None
    with suppress(Refusal):
        default = choosing.provider_for(settings, None, None, [saved.defaults])
    providers = [
        {
            "name": name,
            "models": choosing.models_of(provider),
            "has_key": bool(keys.find(provider, service.home).key),
            "usable": choosing.is_usable(provider, settings),
            "paid": provider.endpoint.paid,
            **({"default": True} if provider is default else {}),
        }
        for name, provider in settings.providers.items()
    ]
    named = {name: _shown(choices) for name, choices in saved.presets.items()}
    return {"defaults": _shown(saved.defaults), "presets": named, "providers": providers}


def _shown(choices: Choices) -> Record:
    chosen = {"provider": choices.provider, "model": choices.models.get(choices.provider or "")}
    rest = choices.model_dump(exclude={"provider", "models", "images"})
    return without_empty({**chosen, **rest, "images": [image.source for image in choices.images]})


def change(service: Service, call: Defaults) -> Record:
    """With nothing to change, this only reports."""
    if (call.template or call.images) and not call.preset:
        raise Refusal("template and images belong to a preset. Add preset with a name for it.")
    setting_something = bool(call.model_fields_set - {"preset", "reset"})
    if not setting_something and call.preset:
        presets.load(service.home).preset(call.preset)  # refuses an unknown name
    if setting_something or call.reset:
        _save(service, service.settings(), call, setting_something)
        service.changes.publish(DEFAULTS)
    return report(service)


def _save(service: Service, settings: Settings, call: Defaults, setting_something: bool) -> None:
    before = presets.load(service.home)
    existing = before.presets.get(before.name_like(call.preset or "") or "", Choices())
    anchors = tuple(_anchor(service, settings, source, existing) for source in call.images)
    with presets.changing(service.home) as saved:
        if not call.preset:
            saved.defaults = _changed(Choices() if call.reset else saved.defaults, call, anchors, settings, saved)
            return
        name = saved.name_like(call.preset) or call.preset
        old = saved.presets.get(name, Choices())
        if setting_something:
            saved.presets[name] = _changed(Choices() if call.reset else old, call, anchors, settings, saved)
        else:
            saved.presets.pop(name, None)


def _changed(old: Choices, call: Defaults, anchors: tuple[Reference, ...], settings: Settings, saved: Saved) -> Choices:
    new = call.model_dump(include={"size", "ratio", "quality", "format", "template"}, exclude_none=True)
    if sizes.exact_of(call.size):  # a new value beats an old one that it contradicts
        new["ratio"] = None
    elif call.ratio and not call.size and sizes.exact_of(old.size):
        new["size"] = None
    if call.provider or call.model:
        others = [saved.defaults] if call.preset else []
        new["provider"] = choosing.provider_for(settings, call.provider, call.model, [old, *others]).endpoint.name
    if call.model:
        new["models"] = {**old.models, new["provider"]: call.model}
    return old.model_copy(update=new | ({"images": anchors} if anchors else {}))


def _anchor(service: Service, settings: Settings, source: str, existing: Choices) -> Reference:
    """A preset keeps its own copy, so that its style outlives the file."""
    try:
        with references.naming("images", source):
            loaded = lookup.load(service, settings, source)
            upload = references.prepare(loaded.data, references.MAX_BYTES).upload
    except Refusal:
        if held := next((image for image in existing.images if image.source == source), None):
            return held
        raise
    references.keep(upload, service.home.references)
    return Reference(loaded.job.id if loaded.job else references.label(source, upload), upload.name)
