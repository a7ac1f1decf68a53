"""Preparing what one part of a call buys: its provider, its pictures, its requests, and its fallbacks."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import sizes
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import (
    PLACES,
    Connection,
    CutOut,
    Fallback,
    Generation,
    KeyColour,
    Layers,
    Paper,
    Request,
    Resize,
    Split,
    Step,
)
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import Capabilities, capabilities_of
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import Input, SourceResolver
from agnes_mcp.service.making.planning import finishing, former_asks, key_colour, limits, options
from agnes_mcp.service.making.planning.options import ResolvedOptions
from agnes_mcp.service.making.planning.parts import Part
from agnes_mcp.service.making.planning.pictures import PictureFinder, Pictures
from agnes_mcp.service.making.wanted import Purchase, Wanted
from agnes_mcp.service.setup import select_provider


class _Maker(Frozen):
    """A model at a provider."""

    connection: Connection
    model: str

    @functools.cached_property
    def capabilities(self) -> Capabilities:
        return capabilities_of(self.connection.endpoint, self.model)


class _Offer(Frozen):
    """What one model would be sent for the part, before each picture's own prompt and seed are filled in."""

    maker: _Maker
    generation: Generation
    steps: Sequence[tuple[Step, ...]]  # for each of the call's sizes
    copies: Sequence[Prepared]


class PurchasePlanner:
    def __init__(
        self,
        service: Service,
        settings: Settings,
        resolver: SourceResolver,
        part: Part,
        resolved: ResolvedOptions,
        prompts: Sequence[tuple[str | None, str]],
    ) -> None:
        self._service, self._settings, self._resolver = service, settings, resolver
        self._part, self._call, self._resolved, self._prompts = part, part.call, resolved, prompts
        self._preset, self._defaults = resolved.preset, resolved.defaults
        self._may_fall_back = not (part.call.provider or part.call.model or self._preset.provider)
        self._lock, self._offers = threading.Lock(), list[_Offer]()

    def for_a_file(self, file: Wanted, number: int, variant: int, size_index: int) -> Wanted:
        """Return the file with its purchase and the steps that it then needs. `number` indexes the part's prompts."""
        with self._lock:
            self._offers = self._offers or self._plan_offers()
        (own, *others), (subject, prompt) = self._offers, self._prompts[number]

        last = tuple(step for step in file.asset.steps if isinstance(step, Paper | Layers))  # alike for any model
        words = [layer for step in last if isinstance(step, Layers) for layer in step.layers if layer.text]
        places = tuple(dict.fromkeys(each.place for each in words if each.place in PLACES)) if words else None

        def request_of(offer: _Offer) -> Request:
            seed = limits.seed_for(offer.maker.capabilities, self._call.seed, variant)
            return replace(offer.generation.request, prompt=prompt, variant=variant, seed=seed, places_of_words=places)

        request = request_of(own)
        fallbacks = tuple(
            Fallback(request=request_of(each), steps=(*each.steps[size_index], *last), notes=each.generation.notes)
            for each in others
        )
        purchase = Purchase(
            generation=replace(
                own.generation, request=request, subject=subject or self._part.subject, fallbacks=fallbacks
            ),
            connections={each.maker.connection.endpoint.name: each.maker.connection for each in self._offers},
            copies=[copy for each in self._offers for copy in each.copies],
            can_follow=len(request.references) < own.maker.capabilities.references,
        )
        asset = replace(file.asset, steps=(*own.steps[size_index], *last))
        if self._call.sheet:
            asset = replace(asset, request=request, subject=subject or "", is_a_cell=True)
        former = (*file.former_asks, *former_asks.asks_for_purchase(request, asset))
        return replace(file, asset=asset, purchase=purchase, former_asks=former)

    def _plan_offers(self) -> list[_Offer]:
        """Return the chosen model's offer, then its fallbacks', which the runner may need when no server is left."""
        call, layers = self._call, (self._preset, self._defaults)
        provider = select_provider.provider_for(self._settings, call.provider, call.model, layers)
        maker = self._maker_at(provider, call.model, layers)
        finder = PictureFinder(self._service, self._resolver, call, self._preset.images, maker.capabilities)
        pictures = finder.prepare()
        own, is_built_in = self._offer(maker, pictures), not select_provider.chosen_model(provider, call.model, layers)

        def offer_of(other: Provider) -> _Offer:
            maker = self._maker_at(other, None, [self._defaults])
            return self._offer(maker, replace(finder, capabilities=maker.capabilities).adapted(pictures))

        others, passed_over = select_provider.plan_fallbacks(self._settings, own.generation, offer_of)
        generation = replace(own.generation, model_is_built_in=is_built_in, passed_over=passed_over)
        return [replace(own, generation=generation), *others]

    def _maker_at(self, provider: Provider, model: str | None, layers: Sequence[Choices]) -> _Maker:
        references = len(self._call.images) + len(self._preset.images)
        connection, model = select_provider.connect_with_model(
            self._settings, provider, model, layers, references, has_mask=self._call.patches
        )
        maker = _Maker(connection, model)
        limits.check_call(self._call, self._preset, maker.capabilities, connection.endpoint.name, model)
        return maker

    def _offer(self, maker: _Maker, pictures: Pictures) -> _Offer:
        call, region, capabilities = self._call, pictures.region, maker.capabilities
        edited = pictures.inputs[0].info if self._resolved.edited else None
        resolved = replace(self._resolved, edited=edited)
        look = resolved.look()
        requested, model_size, resizes = resolved.sizing(capabilities, region)
        colour, inputs, flat_copies = self._prepare_background(look.background, pictures, capabilities)

        request = Request(
            provider=maker.connection.endpoint.name,
            model=maker.model,
            prompt=max((prompt for _, prompt in self._prompts), key=len),
            model_size=model_size,
            quality=limits.quality_for(capabilities, resolved.quality()),
            background=look.background,
            references=tuple(given.reference for given in inputs),
            mask=region.mask if region else None,
            extending=call.fit == "extend",
            frames=call.frames or 0,
            in_a_series=call.consistent,
            key_colour=colour or Request.key_colour,
            marked=region.marked if region else None,
        )
        limits.check_length(capabilities, request)
        notes = (sizes.shortfall(requested, model_size), look.note, *self._notes(maker, request, pictures))
        generation = Generation(
            request=request,
            output_dir=self._settings.output_dir,
            project=self._settings.project.folder,
            may_fall_back=self._may_fall_back,
            parents=pictures.parents,
            source_pixels=edited.pixels if edited else None,
            private=not self._settings.values.history,
            notes=tuple(note for note in notes if note),
        )
        steps = [self._steps(generation, pictures, capabilities, resize) for resize in resizes]
        copies = [*(given.prepared for given in inputs), *flat_copies, *(region.copies if region else ())]
        return _Offer(maker, generation, steps, copies)

    def _steps(
        self, generation: Generation, pictures: Pictures, capabilities: Capabilities, resize: Resize
    ) -> tuple[Step, ...]:
        request, steps = generation.request, list[Step]()
        if request.background == "transparent":  # a region may rightly come back with no background in it
            steps.append(CutOut(required=pictures.region is None or request.extending))
        if pictures.region:
            steps.append(pictures.region.stitch)
        steps += finishing.first_steps(self._call)
        if request.frames:
            steps.append(Split(count=request.frames, is_a_movement=True))
        stretch, resize = limits.stretch_for(capabilities, generation, resize)
        is_free = not pictures.region and not limits.crop_removes_our_padding(capabilities, generation, resize)
        colour = options.colour_of(self._call)
        last_steps = finishing.last_steps(self._call, resize, colour, anchor="center", keeps_the_subject=is_free)
        return (*steps, *stretch, *last_steps)

    def _prepare_background(
        self, background: str | None, pictures: Pictures, capabilities: Capabilities
    ) -> tuple[KeyColour | None, Sequence[Input], list[Prepared]]:
        if background not in ("transparent", "opaque"):
            return None, pictures.inputs, []
        words = " ".join(prompt for _, prompt in self._prompts)
        with self._service.decoding:
            colour = None
            if background == "transparent":
                colour = key_colour.choose(words, pictures.inputs)
            return colour, *key_colour.with_flat_copies(pictures.inputs, colour, capabilities.reference_bytes)

    def _notes(self, maker: _Maker, request: Request, pictures: Pictures) -> list[Message | None]:
        notes = [self._part.out.note if self._part.out else None]
        notes += {str(note): note for given in pictures.inputs for note in given.notes}.values()
        if pictures.region:
            notes += pictures.region.notes
        notes += [limits.note_on_shrinking(given, maker.capabilities) for given in pictures.inputs]
        notes += limits.notes_on_what_was_dropped(self._call, request, maker.capabilities)
        notes.append(limits.note_on_its_watermark(maker.connection.endpoint))
        notes.append(limits.note_on_its_price(maker.connection.endpoint, maker.model))
        if not self._call.subjects and "{subject}" in request.prompt:
            notes.append(msg("call.no_subjects"))
        return notes
