"""What a plan is, and making one for new images."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from agnes_mcp import sizes
from agnes_mcp.assets import Out, unique_names
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import Connection, Delivery, Destination, Job, KeyColour, Recipe, Request
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import name_for, portable, slug
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.providers import Capabilities, capabilities_of, prompt_for
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import DECODING_AT_ONCE, Service
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.library.sources import Input
from agnes_mcp.service.making.planning import key_colour, patching
from agnes_mcp.service.making.planning.inheritance import ResolvedOptions
from agnes_mcp.service.making.planning.parts import Part, expand, in_item, parts_of
from agnes_mcp.service.making.planning.patching import Patching
from agnes_mcp.service.setup import select_provider
from agnes_mcp.sizes import RequestedSize


@dataclass(frozen=True, kw_only=True)
class Plan:
    jobs: tuple[Job, ...] = ()  # for a batch of their own, unless they turn out to repeat an earlier one
    retries: tuple[Job, ...] = ()  # stored jobs that ended without a picture, as they are now wanted
    connections: Mapping[str, Connection]
    copies: tuple[Prepared, ...] = ()  # to be kept for the runner
    inputs: tuple[Input, ...] = ()  # each job's in turn, which a repeat must have the same of
    signature: str = ""
    names_a_file: bool = False
    is_a_set: bool = False  # of items or sources, each of which an earlier call may have bought already


def signature_of(*essence: object) -> str:
    return hashlib.sha256(repr(essence).encode()).hexdigest()


@dataclass(frozen=True)
class _Planned:
    """One part of a call."""

    jobs: list[Job]
    connection: Connection
    copies: tuple[Prepared, ...]
    inputs: tuple[Input, ...]
    essence: object


def plan(service: Service, settings: Settings, call: Generate) -> Plan:
    resolver = SourceResolver(service, settings)
    parts = parts_of(service, call, service.access(settings), resolver)

    def planned(number: int) -> _Planned:
        with in_item(parts[number].item):
            return _plan_part(service, settings, resolver, parts[number], number * call.count)

    # The first prepares the references that all share. Phone photos take a second each, so the rest go in pairs.
    done = [planned(0)]
    with ThreadPoolExecutor(DECODING_AT_ONCE) as pool:
        done += pool.map(planned, range(1, len(parts)))
    jobs = _in_files_of_their_own([(part, job) for part, each in zip(parts, done, strict=True) for job in each.jobs])
    return Plan(
        jobs=tuple(jobs),
        connections={each.connection.endpoint.name: each.connection for each in done},
        copies=tuple(copy for each in done for copy in each.copies),
        inputs=tuple(given for each in done for _ in each.jobs for given in each.inputs),
        signature=signature_of(*(each.essence for each in done)),
        names_a_file=any(part.out and not part.out.is_folder for part in parts),
        is_a_set=bool(call.items or call.each),
    )


def _in_files_of_their_own(jobs: Sequence[tuple[Part, Job]]) -> Iterator[Job]:
    free = iter(unique_names([job.delivery.destination for _, job in jobs if job.delivery.destination]))
    for part, job in jobs:
        wanted = job.delivery.destination
        destination = wanted and next(free)
        if wanted and destination != wanted and part.has_own_file and part.call.count == 1:
            with in_item(part.item):
                raise Refusal("call.same_file", path=wanted.path(None))
        yield replace(job, delivery=replace(job.delivery, destination=destination))


def _plan_part(
    service: Service, settings: Settings, resolver: SourceResolver, part: Part, images_before: int
) -> _Planned:
    call, out = part.call, part.out
    preset, defaults, provider, model = _chosen(settings, call)
    connection, capabilities = keys.connect(provider, settings), capabilities_of(provider.endpoint, model)
    name, private = provider.endpoint.name, not settings.values.history

    prompts = expand(call, preset.template)
    _check(call, preset, capabilities, name, model)
    asked = ResolvedOptions(call, preset, defaults, out)
    asked_look = asked.look()[:2]  # refuses a transparent JPEG before any picture is read
    images, patched = _pictures(service, resolver, call, preset, capabilities)
    if out and call.images:
        out = out.filled(name=resolver.references(call.images)[0][0].stem)
    heritage = replace(asked, out=out, first=images[0] if call.images else None)
    background, file_format, loss = heritage.look()
    requested, offer, recipe = (
        (RequestedSize(), patched.offer, patched.recipe) if patched else heritage.size(capabilities)
    )
    recipe = _within_max_kb(replace(recipe, format=file_format), heritage)
    key: KeyColour | None = None
    flats: list[Prepared] = []
    if background in ("transparent", "opaque"):
        with service.decoding:
            if background == "transparent":
                key = key_colour.choose(" ".join(prompt for _, prompt in prompts), images)
            images, flats = key_colour.with_flat_copies(images, key, capabilities.reference_bytes)
    request = Request(
        provider=name,
        model=model,
        prompt="",
        offer=offer,
        quality=quality_for(capabilities, heritage.quality()),
        background=background,
        references=tuple(image.reference for image in images),
        mask=patched.mask.reference if patched else None,
        key=key or Request.key,
        marked=patched.marked.reference if patched and patched.marked else None,
        extending=call.fit == "extend",
    )
    check_length(capabilities, replace(request, prompt=max((prompt for _, prompt in prompts), key=len)))
    notes = (
        sizes.shortfall(requested, offer),
        out.note if out else None,
        loss,
        part.note,
        msg("outputs.one_frame") if any(image.seen and image.seen.animated for image in images) else None,
        *(patched.notes if patched else ()),
        *(shrinking(image, capabilities) for image in images),
        *_dropped(call, request, capabilities),
        msg("call.no_subjects") if not call.subjects and "{subject}" in prompts[0][1] else None,
    )
    common = Job(
        request=request,
        delivery=Delivery(output_dir=settings.output_dir, recipe=recipe, preview=settings.values.preview),
        patch=patched.patch if patched else None,
        project=settings.project.folder,
        parents=tuple(dict.fromkeys(image.job.id for image in images if image.job)),
        private=private,
        notes=tuple(filter(None, notes)),
    )

    jobs = [
        replace(
            common,
            request=replace(request, prompt=prompt, seed=_seed(call.seed, images_before + number, capabilities)),
            delivery=replace(common.delivery, destination=_destination(out, part, subject, recipe, private)),
            subject=subject or part.subject,
        )
        for number, (subject, prompt) in enumerate(prompts)
    ]
    # What an edit inherits is left out, since its reference may have become its own result by the time of a repeat.
    # So is `overwrite`, which models add when they try again.
    essence = (
        (common.project, private, part.out and part.out.path, len(images), name, model, request.quality, call.max_kb),
        (asked.requested(), asked_look, patched and (patched.patch.window, patched.patch.canvas, patched.patch.box)),
        [(job.request.prompt, job.request.seed) for job in jobs],
    )
    given = (*images, patched.mask, patched.source) if patched else tuple(images)
    others = (patched.marked and patched.marked.prepared, patched.stored_mask) if patched else ()
    copies = tuple(filter(None, (*(each.prepared for each in given), *flats, *others)))
    return _Planned(jobs, connection, copies, given, essence)


def _within_max_kb(recipe: Recipe, heritage: ResolvedOptions) -> Recipe:
    call, out = heritage.call, heritage.out
    if not call.max_kb:
        return recipe
    named = bool(call.format or (out and out.format))
    sized = bool(call.patches or call.size or heritage.preset.size)
    return replace(recipe, max_bytes=call.max_kb * 1000, any_format=not named, keeps_pixels=sized)


def _destination(out: Out | None, part: Part, subject: str | None, recipe: Recipe, private: bool) -> Destination | None:
    if not out:
        return None
    if subject:
        stem = name_for(subject)
    elif part.stem:
        stem = portable(part.stem)
    else:
        stem = slug("" if private else part.subject or part.call.prompt)
    return out.filled(subject=stem, width=recipe.pixels and recipe.pixels.width).destination(stem)


def _check(call: Generate, preset: Choices, capabilities: Capabilities, name: str, model: str) -> None:
    """Refuse what would make the picture wrong. What is merely of no use is dropped, with a note."""
    check_references(capabilities, model, len(call.images), len(preset.images))
    if call.mask and call.fit == "extend":
        raise Refusal("call.extend_or_mask")
    if call.mask and not call.images:
        raise Refusal("call.lone_mask")
    if call.fit == "extend" and not call.images:
        raise Refusal("call.extend_what")
    if call.seed is not None and capabilities.seeds and call.seed not in capabilities.seeds:
        raise Refusal("call.seed", first=capabilities.seeds[0], last=capabilities.seeds[-1], name=name)


def _pictures(
    service: Service, resolver: SourceResolver, call: Generate, preset: Choices, capabilities: Capabilities
) -> tuple[list[Input], Patching | None]:
    """The call's references and then its preset's. Of one that is patched, only its window is sent."""
    painted = call.mask if call.mask and not patching.is_box(call.mask) else None
    located, mask = resolver.references(call.images, painted)
    patched, limit = None, capabilities.reference_bytes
    if call.patches:
        with service.decoding:
            patched = patching.plan(call, located[0], mask, capabilities)
    images = [
        patched.window if patched and not index else resolver.ready(source, limit)
        for index, source in enumerate(located)
    ]
    return [*images, *(resolver.copy(reference, limit) for reference in preset.images)], patched


def _chosen(settings: Settings, call: Generate) -> tuple[Choices, Choices, Provider, str]:
    """The call's preset, the defaults, and the provider and model that they lead to."""
    saved = presets.load(settings.home)
    layers = (saved.preset(call.preset) if call.preset else Choices(), saved.defaults)
    provider = select_provider.provider_for(settings, call.provider, call.model, layers)
    return *layers, provider, select_provider.model_for(provider, call.model, layers)


def check_references(capabilities: Capabilities, name: str, images: int, styles: int = 0) -> None:
    if images + styles and not capabilities.references:
        raise Refusal("call.no_references", name=name)
    if images + styles > capabilities.references:
        counting = msg("call.counting", count=styles) if styles else None
        raise Refusal(
            "call.references", name=name, limit=capabilities.references, total=images + styles, counting=counting
        )


def check_length(capabilities: Capabilities, request: Request) -> None:
    """The words that may have to stand in for a mask or for transparency count too."""
    if not capabilities.prompt_length:
        return
    added = len(prompt_for(request, with_alpha=capabilities.backgrounds, with_mask=capabilities.mask)) - len(
        request.prompt
    )
    if len(request.prompt) > (limit := capabilities.prompt_length - added):
        raise Refusal("call.prompt_limit", name=request.provider, limit=f"{limit:,}", length=f"{len(request.prompt):,}")


def quality_for(capabilities: Capabilities, wanted: str | None) -> str | None:
    """The model's best, in place of one that is beyond it."""
    if wanted in capabilities.qualities:
        return wanted
    return next(reversed(list(capabilities.qualities)), None) if wanted not in (None, "auto") else None


def shrinking(image: Input, capabilities: Capabilities) -> Message | None:
    if not image.prepared.shrunk:
        return None
    return msg(
        "inputs.shrunk",
        source=image.reference.source,
        pixels=image.prepared.pixels,
        limit=capabilities.reference_bytes // 1_000_000,
    )


def _dropped(call: Generate, request: Request, capabilities: Capabilities) -> list[Message]:
    unused = {
        "quality": call.quality and not request.quality,
        "seed": call.seed is not None and not capabilities.seeds,
    }
    notes = [
        msg("call.left_out", name=request.model, argument=name_of(name)) for name, dropped in unused.items() if dropped
    ]
    if call.quality and request.quality not in (None, call.quality):
        notes.append(msg("call.other_quality", model=request.model, wanted=call.quality, used=request.quality))
    return notes


def _seed(seed: int | None, number: int, capabilities: Capabilities) -> int | None:
    return (seed + number) % capabilities.seeds.stop if seed is not None and capabilities.seeds else None
