"""From a call's arguments to a checked plan. Whatever the arguments alone rule out is refused here."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from agnes_mcp import sizes
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, Delivery, Format, Job, Offer, Recipe, Request
from agnes_mcp.errors import Refusal
from agnes_mcp.inputs import Prepared
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.outputs import Out, parse_out, writable_format
from agnes_mcp.providers import Abilities, abilities
from agnes_mcp.service import choosing, sources
from agnes_mcp.service.arguments import MAX_IMAGES, MAX_PROMPT, Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.sources import Input
from agnes_mcp.sizes import Wish

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Plan:
    jobs: tuple[Job, ...] = ()  # for a batch of their own, unless they turn out to repeat an earlier one
    retries: tuple[Job, ...] = ()  # stored jobs that ended without a picture, as they are now wanted
    connections: Mapping[str, Connection]
    copies: tuple[Prepared, ...] = ()  # to be kept for the runner
    inputs: tuple[Input, ...] = ()  # what a repeat must have the same of, beyond its signature
    signature: str = ""
    names_a_file: bool = False


def signature_of(*essence: object) -> str:
    return hashlib.sha256(repr(essence).encode()).hexdigest()


def plan(service: Service, settings: Settings, call: Generate) -> Plan:
    preset, defaults, provider, model = _chosen(settings, call)
    connection, able = keys.connect(provider, settings), abilities(provider.endpoint, model)
    name, private = provider.endpoint.name, not settings.values.history

    wordings = expand(call, preset.template)
    check_abilities(able, model, len(call.images), len(preset.images), mask=bool(call.mask), background=call.background)
    check_length(able, name, max(len(prompt) for _, prompt in wordings))
    if call.seed is not None and able.seeds and call.seed not in able.seeds:
        raise Refusal("call.seed", first=able.seeds[0], last=able.seeds[-1], name=name)
    out = parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    images, mask = sources.read_all(service, settings, call.images, preset.images, call.mask, able.reference_bytes)

    first = images[0] if call.images else None
    wish, offer, recipe = _sized(call, preset, first, defaults, able)
    request = Request(
        provider=name,
        model=model,
        prompt="",
        offer=offer,
        quality=quality_for(able, _first(call.quality, preset.quality, defaults.quality)),
        background=call.background if able.backgrounds else None,
        references=tuple(image.reference for image in images),
        mask=mask.reference if mask else None,
    )
    file_format = _format(call, out, (preset.format, _inherited_format(first), defaults.format))
    notes = (
        sizes.shortfall(wish, offer),
        out.note if out else None,
        *(shrinking(image, able) for image in images),
        *_dropped(call, request, able),
        msg("call.no_subjects") if not call.subjects and "{subject}" in wordings[0][1] else None,
    )
    common = Job(
        request=request,
        delivery=Delivery(
            output_dir=settings.output_dir, recipe=replace(recipe, format=file_format), preview=settings.values.preview
        ),
        project=settings.project.folder,
        parents=tuple(dict.fromkeys(image.job.id for image in images if image.job)),
        private=private,
        notes=tuple(filter(None, notes)),
    )

    labels = [subject or ("" if private else call.prompt) for subject, _ in wordings]
    destinations = out.destinations(labels) if out else [None] * len(wordings)
    jobs = tuple(
        replace(
            common,
            request=replace(request, prompt=prompt, seed=_seed(call.seed, number, able)),
            delivery=replace(common.delivery, destination=destination),
            subject=subject,
        )
        for number, ((subject, prompt), destination) in enumerate(zip(wordings, destinations, strict=True))
    )
    # What an edit inherits is left out, since its reference may have become its own result by the time of a repeat.
    # So is `overwrite`, which models add when they try again.
    signature = signature_of(
        (common.project, private, out and out.path, len(images), bool(mask)),
        (_wish(call, preset, None, defaults), _format(call, out, (preset.format, defaults.format))),
        [replace(job.request, offer=Offer(), references=(), mask=None) for job in jobs],
    )
    given = (*images, mask) if mask else tuple(images)
    return Plan(
        jobs=jobs,
        connections={name: connection},
        copies=tuple(each.prepared for each in given),
        inputs=given,
        signature=signature,
        names_a_file=bool(out and out.format),
    )


@dataclass(frozen=True)
class Outline:
    provider: str
    model: str
    width: int | None = None
    height: int | None = None


def outline(service: Service, call: Generate) -> Outline:
    """What a call would come to, for a form that shows it while it is being filled in. It needs no key."""
    settings = service.settings()
    preset, defaults, provider, model = _chosen(settings, call)
    able = abilities(provider.endpoint, model)
    images, _ = sources.read_all(service, settings, call.images[:1], (), None, able.reference_bytes)
    _, offer, recipe = _sized(call, preset, next(iter(images), None), defaults, able)
    pixels = sizes.result(recipe, offer.pixels) if offer.pixels else recipe.pixels
    return Outline(provider.endpoint.name, model, *(pixels or ()))


def _chosen(settings: Settings, call: Generate) -> tuple[Choices, Choices, Provider, str]:
    """The call's preset, the defaults, and the provider and model that they lead to."""
    saved = presets.load(settings.home)
    layers = (saved.preset(call.preset) if call.preset else Choices(), saved.defaults)
    provider = choosing.provider_for(settings, call.provider, call.model, layers)
    return *layers, provider, choosing.model_for(provider, call.model, layers)


def expand(call: Generate, template: str | None) -> list[tuple[str | None, str]]:
    """Each image's subject and prompt."""
    if (total := call.count * max(1, len(call.subjects))) > MAX_IMAGES:
        raise Refusal("call.too_many", total=total, limit=MAX_IMAGES)
    template = "{prompt}" if not template else template if "{prompt}" in template else f"{{prompt}}, {template}"
    prompt = call.prompt
    if call.subjects and "{subject}" not in prompt + template:
        prompt = f"{{subject}}, {prompt}"
    prompt = _filled(template, "{prompt}", prompt)
    wordings: list[tuple[str | None, str]] = [
        (subject, _filled(prompt, "{subject}", subject)) for subject in call.subjects
    ]
    return [wording for wording in wordings or [(None, prompt)] for _ in range(call.count)]


def _filled(text: str, slot: str, value: str) -> str:
    """Plain replacement, so that any other braces stay the user's own text."""
    if len(text) + text.count(slot) * (len(value) - len(slot)) > MAX_PROMPT:
        raise Refusal("call.long_prompt", limit=f"{MAX_PROMPT:,}")
    return text.replace(slot, value)


def check_abilities(
    able: Abilities, name: str, images: int, styles: int, *, mask: bool, background: str | None
) -> None:
    """Refuse what would make the picture wrong. What is merely of no use is dropped, with a note."""
    if images + styles and not able.references:
        raise Refusal("call.no_references", name=name)
    if images + styles > able.references:
        counting = msg("call.counting", count=styles) if styles else None
        raise Refusal("call.references", name=name, limit=able.references, total=images + styles, counting=counting)
    if mask and not able.mask:
        raise Refusal("call.no_mask", name=name)
    if mask and not images:
        raise Refusal("call.lone_mask")
    if background == "transparent" and not able.backgrounds:
        raise Refusal("call.no_transparency", name=name)


def check_length(able: Abilities, name: str, length: int) -> None:
    if able.prompt_length and length > able.prompt_length:
        raise Refusal("call.prompt_limit", name=name, limit=f"{able.prompt_length:,}", length=f"{length:,}")


def quality_for(able: Abilities, wanted: str | None) -> str | None:
    """The model's best, in place of one that is beyond it."""
    if wanted in able.qualities:
        return wanted
    return next(reversed(list(able.qualities)), None) if wanted not in (None, "auto") else None


def shrinking(image: Input, able: Abilities) -> Message | None:
    if not image.prepared.shrunk:
        return None
    return msg(
        "inputs.shrunk",
        source=image.reference.source,
        pixels=image.prepared.pixels,
        limit=able.reference_bytes // 1_000_000,
    )


def _dropped(call: Generate, request: Request, able: Abilities) -> list[Message]:
    unused = {
        "quality": call.quality and not request.quality,
        "background": call.background and not request.background,
        "seed": call.seed is not None and not able.seeds,
    }
    notes = [
        msg("call.left_out", name=request.model, argument=name_of(name)) for name, dropped in unused.items() if dropped
    ]
    if call.quality and request.quality not in (None, call.quality):
        notes.append(msg("call.other_quality", model=request.model, wanted=call.quality, used=request.quality))
    return notes


def _seed(seed: int | None, number: int, able: Abilities) -> int | None:
    return (seed + number) % able.seeds.stop if seed is not None and able.seeds else None


def _sized(
    call: Generate, preset: Choices, first: Input | None, defaults: Choices, able: Abilities
) -> tuple[Wish, Offer, Recipe]:
    wish, asked = _wish(call, preset, first, defaults), any((call.size, call.ratio, preset.size, preset.ratio))
    # A model that edits keeps the picture's shape by itself, and a size that is only a guess may be refused.
    if first and able.guessed and not asked and not (able.sizing and able.sizing.default_tier):
        wish = Wish(wish.size if sizes.exact_of(wish.size) else None)
        return wish, *sizes.fit(wish, None)
    return wish, *sizes.fit(wish, able.sizing, takes_auto=able.takes_auto)


def _wish(call: Generate, preset: Choices, first: Input | None, defaults: Choices) -> Wish:
    asked, from_preset, saved = (Wish(source.size, source.ratio) for source in (call, preset, defaults))
    return sizes.merge([asked, from_preset, *_inherited_size(first), saved])


def _inherited_size(first: Input | None) -> tuple[Wish, ...]:
    """What an edit inherits: a file's aspect, or the very pixels of an earlier result."""
    if first and first.job and (file := first.job.file) and 0 < max(file.pixels) <= sizes.MAX_EDGE:
        # The tier applies where the call sets another ratio, which rules the exact pixels out.
        return Wish(str(file.pixels)), Wish(sizes.tier_of((first.job.original or file).pixels))
    return (Wish(hint=first.prepared.pixels.aspect),) if first else ()


def _inherited_format(first: Input | None) -> Format | None:
    return writable_format(first.job.file.format) if first and first.job and first.job.file else None


def _format(call: Generate, out: Out | None, fallbacks: Sequence[Format | None]) -> Format | None:
    asked = _first(out.format if out else None, call.format)
    chosen = _first(asked, *fallbacks)
    if call.background != "transparent" or chosen != "jpg":
        return chosen
    if asked:
        raise Refusal("call.transparent_jpeg")
    return "png"


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)
