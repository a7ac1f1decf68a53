"""Planning new images: for each file of a call, its request and its asset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from agnes_mcp import sizes
from agnes_mcp.assets import destinations
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config import keys, presets
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Asset, Connection, CutOut, Generation, Image, KeyColour, Request, Resize, Step
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import capabilities_of
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import DECODING_AT_ONCE, Service
from agnes_mcp.service.library.resolve_sources import Input, SourceResolver
from agnes_mcp.service.library.sources import Source
from agnes_mcp.service.making.decide import Asking, Wanted
from agnes_mcp.service.making.planning import key_colour, limits, naming, options
from agnes_mcp.service.making.planning.options import ResolvedOptions
from agnes_mcp.service.making.planning.parts import Part, expand, in_item, parts_of
from agnes_mcp.service.making.planning.pictures import PictureFinder, Pictures
from agnes_mcp.service.setup import select_provider
from agnes_mcp.sizes import RequestedSize
from agnes_mcp.store import Tables


@dataclass(frozen=True, kw_only=True)
class Plan:
    wanted: Sequence[Wanted]
    connections: Mapping[str, Connection]
    copies: Sequence[Prepared] = ()  # to be kept for the runner
    notes: tuple[Message, ...] = ()  # about the call as a whole


def single_call_by(service: Service) -> Asking:
    return "repeat" if service.caller.is_model else "once"


def plan(service: Service, settings: Settings, call: Generate, *, is_a_list: bool = False) -> Plan:
    resolver = SourceResolver(service, settings)
    parts = parts_of(call, service.access(settings), resolver)

    def plan_part(part: Part) -> Plan | None:
        asking = single_call_by(service)
        if call.is_for_many and part.out:
            asking = "list" if is_a_list else "set"
        with in_item(part.item):
            return _PartPlanner(service, settings, resolver, part, asking).plan_unless_unreadable()

    # The first prepares the references that all share. Phone photos take a second each, so the rest go in pairs.
    plans = [plan_part(parts[0])]
    with ThreadPoolExecutor(DECODING_AT_ONCE) as pool:
        plans += pool.map(plan_part, parts[1:])
    planned = [(part, each) for part, each in zip(parts, plans, strict=True) if each]
    if not planned:
        raise resolver.first_skipped
    connections = {name: connection for _, each in planned for name, connection in each.connections.items()}
    _check_files([(part, wanted) for part, each in planned for wanted in each.wanted])
    all_wanted = [wanted for _, each in planned for wanted in each.wanted]
    return Plan(
        wanted=_with_distinct_variants(all_wanted, connections, call.seed),
        connections=connections,
        copies=[copy for _, each in planned for copy in each.copies],
        notes=resolver.notes,
    )


def _check_files(wanted: Sequence[tuple[Part, Wanted]]) -> None:
    named = [(part, each.asset.destination) for part, each in wanted if each.asset.destination]
    asked = [destination for _, destination in named]
    destinations.check_folders(asked)
    for (part, destination), unique in zip(named, destinations.unique_names(asked), strict=True):
        if unique != destination and part.has_own_file and part.call.count == 1:
            with in_item(part.item):
                raise Refusal("call.same_file", path=destination.path(None))


def _with_distinct_variants(
    wanted: Sequence[Wanted], connections: Mapping[str, Connection], seed: int | None
) -> list[Wanted]:
    """A call may name one subject or one item twice, and then means two pictures."""
    seen, distinct = Counter[tuple[str, str]](), []
    for each in wanted:
        request = each.generation.request
        alike = replace(request, seed=None, variant=0).key, each.asset.name
        if seen[alike] != request.variant:
            capabilities = capabilities_of(connections[request.provider].endpoint, request.model)
            request = replace(request, variant=seen[alike], seed=limits.seed_for(capabilities, seed, seen[alike]))
        seen[alike] += 1
        distinct.append(replace(each, generation=replace(each.generation, request=request)))
    return distinct


class _PartPlanner:
    def __init__(
        self, service: Service, settings: Settings, resolver: SourceResolver, part: Part, asking: Asking
    ) -> None:
        self._service, self._settings, self._resolver = service, settings, resolver
        self._part, self._call, self._asking = part, part.call, asking
        saved = presets.load(settings.home)
        self._preset, self._defaults = saved.preset(part.call.preset) if part.call.preset else Choices(), saved.defaults
        layers = self._preset, self._defaults
        provider = select_provider.provider_for(settings, part.call.provider, part.call.model, layers)
        self._model = select_provider.model_for(provider, part.call.model, layers)
        self._connection = keys.connect(provider, settings)
        self._capabilities = capabilities_of(provider.endpoint, self._model)
        self._prompts = expand(part.call, self._preset.template)
        self._finder = PictureFinder(service, resolver, part.call, self._preset.images, self._capabilities)

    def plan_unless_unreadable(self) -> Plan | None:
        """One of a folder's photos that turns out to be damaged is left out, and stops no other."""
        limits.check_call(self._call, self._preset, self._capabilities, self._connection.endpoint.name, self._model)
        options.check_format(self._call, self._part.out)
        try:
            return self._plan_from_its_earlier_source() or self._plan(self._finder.prepare())
        except Refusal as refusal:
            source = self._part.source
            if not source or not source.is_listed or source.is_readable(self._service):
                raise
            self._resolver.skip(source.name, refusal)
            return None

    def _plan_from_its_earlier_source(self) -> Plan | None:
        """When an edit in place, or of `last`, is asked for again, its source has become its result."""
        for index, source in enumerate(self._finder.locate()[0]):
            for edit in self._edits_that_may_be_this_one(source):
                with suppress(Refusal):
                    if pictures := self._finder.prepare_as_before(edit, index):
                        planned = self._plan(pictures)
                        if any(_has_made(wanted, edit) for wanted in planned.wanted):
                            return planned
        return None

    def _edits_that_may_be_this_one(self, source: Source) -> list[Image]:
        image = source.image
        if not image or self._asking == "once" or image.id == source.name.lower():  # an id means one picture for good
            return []
        if self._asking == "repeat":
            return [image] if image.purchase and not image.purchase.received else []
        with self._service.database.reading() as tables:
            return _edits_in_place(tables, image)

    def _plan(self, pictures: Pictures) -> Plan:
        call, capabilities, region = self._call, self._capabilities, pictures.region
        first = self._finder.locate()[0][0] if call.images else None
        out = self._part.out.filled(name=first.unique_stem) if self._part.out and first else self._part.out
        edited = pictures.inputs[0] if first else None
        resolved = ResolvedOptions(call, self._preset, self._defaults, out, edited, first.path if first else None)
        look = resolved.look()
        if region:
            requested, model_size, resize = RequestedSize(), region.model_size, region.resize
        else:
            requested, model_size, resize = resolved.size(capabilities)
        colour, inputs, flat_copies = self._for_its_background(look.background, pictures)

        request = Request(
            provider=self._connection.endpoint.name,
            model=self._model,
            prompt=max((prompt for _, prompt in self._prompts), key=len),
            model_size=model_size,
            quality=limits.quality_for(capabilities, resolved.quality()),
            background=look.background,
            references=tuple(given.reference for given in inputs),
            mask=region.mask if region else None,
            extending=call.fit == "extend",
            key_colour=colour or Request.key_colour,
            marked=region.marked if region else None,
        )
        limits.check_length(capabilities, request)
        notes = (sizes.shortfall(requested, model_size), look.note, *self._notes(request, pictures))
        generation = Generation(
            request=request,
            output_dir=self._settings.output_dir,
            project=self._settings.project.folder,
            parents=pictures.parents,
            source_pixels=edited.info.pixels if edited and edited.info else None,
            private=not self._settings.values.history,
            notes=tuple(note for note in notes if note),
        )
        asset = Asset(
            steps=_steps(request, pictures, resize),
            encoding=resolved.encoding(look.format, resize),
            output_dir=generation.output_dir,
            made_from=first.path if first else None,
            private=generation.private,
            preview=self._settings.values.preview,
        )
        return Plan(
            wanted=[self._wanted(generation, asset, first, number) for number in range(len(self._prompts))],
            connections={request.provider: self._connection},
            copies=[*(given.prepared for given in inputs), *flat_copies, *(region.copies if region else ())],
        )

    def _for_its_background(
        self, background: str | None, pictures: Pictures
    ) -> tuple[KeyColour | None, Sequence[Input], list[Prepared]]:
        if background not in ("transparent", "opaque"):
            return None, pictures.inputs, []
        words = " ".join(prompt for _, prompt in self._prompts)
        with self._service.decoding:
            colour = key_colour.choose(words, pictures.inputs) if background == "transparent" else None
            return colour, *key_colour.with_flat_copies(pictures.inputs, colour, self._capabilities.reference_bytes)

    def _notes(self, request: Request, pictures: Pictures) -> list[Message | None]:
        notes = [self._part.out.note if self._part.out else None]
        if any(given.info and given.info.animated for given in pictures.inputs):
            notes.append(msg("outputs.one_frame"))
        if pictures.region:
            notes += pictures.region.notes
        notes += [limits.note_on_shrinking(given, self._capabilities) for given in pictures.inputs]
        notes += limits.notes_on_what_was_dropped(self._call, request, self._capabilities)
        if not self._call.subjects and "{subject}" in request.prompt:
            notes.append(msg("call.no_subjects"))
        return notes

    def _wanted(self, generation: Generation, asset: Asset, first: Source | None, number: int) -> Wanted:
        subject, prompt = self._prompts[number]
        variant = number % self._call.count
        seed = limits.seed_for(self._capabilities, self._call.seed, variant)
        request = replace(generation.request, prompt=prompt, variant=variant, seed=seed)
        return Wanted(
            generation=replace(generation, request=request, subject=subject or self._part.subject),
            asset=naming.with_its_place(asset, self._part, first, subject, generation.project),
            asking=self._asking,
            is_paid=self._connection.endpoint.paid,
        )


def _edits_in_place(tables: Tables, latest: Image) -> list[Image]:
    """All that have led to a file by replacing it, latest first. Exports in place may lie between them."""
    path, edits = latest.file.path if latest.file else None, []
    image = latest if latest.asset.made_from == path else None
    while image and (generation := image.generation):
        asset = image.asset if image.purchase else tables.assets.get(generation.id)
        if not asset or asset.made_from != path:
            break
        edits.append(Image(asset, generation))
        image = tables.image(generation.parents[0]) if generation.parents else None
    return edits


def _has_made(wanted: Wanted, image: Image) -> bool:
    """Whether the image is from this very request, for this very name."""
    keys = (image.generation.request.key, image.generation.stands_for) if image.generation else ()
    has_its_name = not destinations.names_of(wanted.asset).isdisjoint(destinations.names_of(image.asset))
    return wanted.generation.request.key in keys and has_its_name


def _steps(request: Request, pictures: Pictures, resize: Resize) -> tuple[Step, ...]:
    steps: list[Step] = []
    if request.background == "transparent":  # a region may rightly come back with no background in it
        steps.append(CutOut(required=pictures.region is None or request.extending))
    if pictures.region:
        steps.append(pictures.region.stitch)
    return (*steps, resize)
