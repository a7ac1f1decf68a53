"""From a call's arguments to a checked plan. All that can be refused is refused here, before anything is sent."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from agnes_mcp import references, sizes
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, Delivery, Format, Job, Reference, Request, Shape, Upload
from agnes_mcp.errors import Refusal
from agnes_mcp.exports.destinations import Out, parse_out
from agnes_mcp.providers.abilities import Abilities, abilities
from agnes_mcp.service import choosing, lookup, prompts
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.inputs import Input, inherited_format, inherited_size, read_anchor, read_image, read_mask
from agnes_mcp.service.records import Record
from agnes_mcp.sizes import Wish

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    """Holds no secret."""

    jobs: tuple[Job, ...]
    uploads: tuple[Upload, ...] = ()
    out: Out | None = None
    makers: tuple[Job, ...] = ()  # the jobs that made the references which were given as `last` or as a path

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for calls that would make the same files, however they spelled their arguments."""
        return hashlib.sha256(repr((essence(self.jobs), [upload.name for upload in self.uploads])).encode()).hexdigest()


def essence(jobs: Sequence[Job]) -> list[object]:
    """All that decides a call's files, but for the content of its references."""
    found: list[object] = []
    for job in jobs:
        # Models add `overwrite` when they try again, in case the first try has made the file.
        destination = job.delivery.destination and replace(job.delivery.destination, overwrite=False)
        delivery = replace(job.delivery, preview=False, destination=destination)
        found.append((replace(job.request, references=(), mask=None), len(job.request.uploads), delivery, job.project))
    return found


def plan(service: Service, settings: Settings, call: Generate) -> tuple[Plan, Connection]:
    preset, defaults, provider, model = _chosen(settings, call)
    connection, able = keys.connect(provider, settings), abilities(provider.endpoint.kind, model)
    name, private = provider.endpoint.name, not settings.values.history

    wordings = prompts.expand(call, preset.template)
    _check_abilities(call, len(preset.images), able, name)
    out = parse_out(call.out, call.format, call.overwrite, service.access(settings)) if call.out else None
    inputs = [read_image(service, settings, f"images[{n}]", source, able) for n, source in enumerate(call.images)]
    anchors = [read_anchor(service, reference, able) for reference in preset.images]
    mask = read_mask(service, settings, call.mask, inputs[0]) if call.mask else None

    first = inputs[0] if inputs else None
    fit = _fit(call, preset, first, defaults, able)
    file_format = _format(call, out, (preset.format, inherited_format(first), defaults.format))
    quality = _first(call.quality, preset.quality, defaults.quality)
    request = Request(
        provider=name,
        model=model,
        prompt="",
        size=fit.size,
        ratio=fit.ratio,
        quality=quality and (quality if quality in able.qualities else next(reversed(able.qualities), None)),
        background=call.background if able.backgrounds else None,
        references=tuple(image.reference for image in (*inputs, *anchors)),
        mask=Reference(references.label(call.mask or "", mask), mask.name) if mask else None,
    )
    notes = (
        fit.note,
        out.note if out else None,
        *(f"{image.reference.source} {image.prepared.note}" for image in (*inputs, *anchors) if image.prepared.note),
        *_dropped(call, request, able),
        prompts.remark(call, wordings),
    )
    common = Job(
        request=request,
        delivery=Delivery(
            output_dir=settings.output_dir,
            shape=Shape(exact=fit.exact, crop=fit.crop, format=file_format),
            expected=fit.expected,
            preview=settings.values.preview,
        ),
        project=settings.project.folder,
        parents=tuple(dict.fromkeys(image.job.id for image in inputs if image.job)),
        private=private,
        notes=tuple(filter(None, notes)),
    )

    labels = [wording.subject or ("" if private else call.prompt) for wording in wordings]
    destinations = out.destinations(labels) if out else [None] * len(wordings)
    jobs = (
        replace(
            common,
            request=replace(request, prompt=wording.prompt, seed=_seed(call.seed, number, able)),
            delivery=replace(common.delivery, destination=destination),
            subject=wording.subject,
        )
        for number, (wording, destination) in enumerate(zip(wordings, destinations, strict=True))
    )
    uploads = (*(image.prepared.upload for image in (*inputs, *anchors)), *filter(None, [mask]))
    return Plan(tuple(jobs), uploads, out, lookup.makers_of(service, settings, call.images)), connection


def outline(service: Service, call: Generate) -> Record:
    """What a call would come to, for a form that shows it while it is being filled in. It needs no key."""
    settings = service.settings()
    preset, defaults, provider, model = _chosen(settings, call)
    able = abilities(provider.endpoint.kind, model)
    first = read_image(service, settings, "images[0]", call.images[0], able) if call.images else None
    pixels = _fit(call, preset, first, defaults, able).result
    return {"provider": provider.endpoint.name, "model": model} | (pixels._asdict() if pixels else {})


def _chosen(settings: Settings, call: Generate) -> tuple[Choices, Choices, Provider, str]:
    """The call's preset, the defaults, and the provider and model that they lead to."""
    saved = presets.load(settings.home)
    layers = (saved.preset(call.preset) if call.preset else Choices(), saved.defaults)
    provider = choosing.provider_for(settings, call.provider, call.model, layers)
    return *layers, provider, choosing.model_for(provider, call.model, layers)


def _check_abilities(call: Generate, anchors: int, able: Abilities, name: str) -> None:
    """Refuse what would make the picture wrong. What is merely of no use is dropped, with a note."""
    if (total := len(call.images) + anchors) > able.references:
        counting = f", counting the preset's {anchors}" if anchors else ""
        raise Refusal(
            f"images: {name} takes at most {able.references} references, and this is {total}{counting}. Drop some."
        )
    if call.mask and not able.mask:
        raise Refusal(f"{name} cannot use a mask. Describe the area in the prompt instead, or use a relay as provider.")
    if call.mask and not call.images:
        raise Refusal("mask needs the picture that it belongs to. Put that first in images.")
    if call.background == "transparent" and not able.backgrounds:
        raise Refusal(f"{name} cannot make a transparent background. Ask for a plain one, or use a relay as provider.")
    if call.seed is not None and able.seeds and call.seed not in able.seeds:
        raise Refusal(f"seed must be from {able.seeds[0]} to {able.seeds[-1]} on {name}.")


def _dropped(call: Generate, request: Request, able: Abilities) -> list[str]:
    unused = {
        "quality": call.quality and not request.quality,
        "background": call.background and not request.background,
        "seed": call.seed is not None and not able.seeds,
    }
    notes = [f"{request.provider} takes no {name}, so it was left out." for name, dropped in unused.items() if dropped]
    if call.quality and request.quality not in (None, call.quality):
        notes.append(f"{request.model} has no quality {call.quality}, so {request.quality} was used.")
    return notes


def _seed(seed: int | None, number: int, able: Abilities) -> int | None:
    return (seed + number) % able.seeds.stop if seed is not None and able.seeds else None


def _fit(call: Generate, preset: Choices, first: Input | None, defaults: Choices, able: Abilities) -> sizes.Fit:
    asked, from_preset, saved = (Wish(source.size, source.ratio) for source in (call, preset, defaults))
    return sizes.fit(sizes.merge([asked, from_preset, *inherited_size(first), saved]), able.sizing)


def _format(call: Generate, out: Out | None, fallbacks: Sequence[Format | None]) -> Format | None:
    asked = _first(out.format if out else None, call.format)
    chosen = _first(asked, *fallbacks)
    if call.background != "transparent" or chosen != "jpg":
        return chosen
    if asked:
        raise Refusal("A JPEG cannot have a transparent background. Ask for png or webp.")
    return "png"


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)


def plan_again(job: Job, settings: Settings) -> tuple[Plan, Connection]:
    """The same request for a different picture: without its seed, and without its claim on a file name."""
    provider, old = settings.provider(job.request.provider), job.request
    model = old.model or provider.endpoint.model
    # Fitted afresh, because an imported record holds whatever size its plugin sent.
    wish = Wish(old.size and sizes.parse_size(old.size), old.ratio and sizes.parse_ratio(old.ratio))
    fit = sizes.fit(wish, abilities(provider.endpoint.kind, model).sizing)
    request = replace(old, provider=provider.endpoint.name, model=model, size=fit.size, ratio=fit.ratio, seed=None)
    delivery = replace(job.delivery, output_dir=settings.output_dir, destination=None, preview=settings.values.preview)
    private = not settings.values.history
    again = Job(
        request=request,
        delivery=delivery,
        project=job.project,
        subject=job.subject,
        parents=job.parents,
        private=private,
    )
    return Plan((again,)), keys.connect(provider, settings)
