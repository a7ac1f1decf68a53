"""Plans from stored requests, with whatever the call changes about them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp import sizes
from agnes_mcp.assets import files
from agnes_mcp.assets.destinations import name_of_file
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config import keys, learned
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import (
    ID,
    Asset,
    Cell,
    Connection,
    Destination,
    Fallback,
    Generation,
    Image,
    ModelSize,
    Original,
    Pad,
    Reference,
    Request,
    Resize,
    Step,
    Stitch,
    Stretch,
)
from agnes_mcp.errors import NotFound, Refusal, quoted
from agnes_mcp.messages import Message
from agnes_mcp.providers import Capabilities, capabilities_of, prompts
from agnes_mcp.service.arguments import MAX_IMAGES, Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import images_named, in_its_place, is_batch_id
from agnes_mcp.service.library.resolve_sources import Input, SourceResolver
from agnes_mcp.service.making.decide import Wanted
from agnes_mcp.service.making.planning import key_colour, limits, regions, sheets
from agnes_mcp.service.making.planning.naming import name_without_a_file
from agnes_mcp.service.making.planning.plans import Plan, single_call_by
from agnes_mcp.service.setup import select_provider
from agnes_mcp.sizes import RequestedSize
from agnes_mcp.store import Tables


def plan_redo(service: Service, settings: Settings, call: Redo) -> Plan:
    """A batch's id means its images that have no picture or no file. A finished image asks for a new take."""
    service.recover()
    new_takes: dict[str, Image] = {}
    unfinished: dict[str, Image] = {}
    with service.database.reading() as tables:
        for name in call.ids:
            for named in _named(service, settings, tables, name):
                image = _keeping_its_link(named) if is_batch_id(name) else named
                if _is_a_cell_without_a_picture(image, call):
                    new_takes |= {} if _is_filled(image.asset) else {image.asset.id: image}
                elif image.status != "done" or (is_batch_id(name) and _lacks_only_its_file(image, call)):
                    unfinished[image.asset.id] = image
                elif not is_batch_id(name) or _needs_another_picture(image):
                    new_takes |= {each.asset.id: each for each in _with_its_other_files(tables, image, call)}
    if not (new_takes or unfinished):
        raise Refusal("call.nothing_to_redo", ids=call.ids)
    return _Redoing(service, settings, call).plan([*new_takes.values()], [*unfinished.values()])


def plan_another_try(service: Service, settings: Settings, ids: Sequence[str]) -> Plan:
    """One more try at each request: into its own file if it has no picture, and otherwise beside the first."""
    call = Redo.read({"ids": ids})
    with service.database.reading() as tables:
        named = [image for name in ids for image in _named(service, settings, tables, name)]
        images = {each.asset.id: each for image in named for each in _to_try_with(tables, image, call)}.values()
    unfinished = [each for each in images if each.status in ("failed", "cancelled") and not _is_taken(each.asset)]
    new_takes = [each for each in images if each not in unfinished]
    return _Redoing(service, settings, call).plan(new_takes, list(map(_giving_up, unfinished)))


def _to_try_with(tables: Tables, image: Image, call: Redo) -> list[Image]:
    """A sheet that brought no picture, or one that could not be cut, is tried again whole."""
    if image.asset.request and image.purchase and image.status in ("failed", "cancelled"):
        return [tables.main_image(image.purchase)]
    return _with_its_other_files(tables, image, call)


def _keeping_its_link(image: Image) -> Image:
    """A picture that the provider has made is given up only by a redo that names it."""
    assert image.generation
    return replace(image, generation=replace(image.generation, resumed_by_a_redo=False))


def _giving_up(image: Image) -> Image:
    """A page offers the download beside this, so someone who has tried that means to buy."""
    assert image.generation
    return replace(image, generation=replace(image.generation, resumed_by_a_redo=image.generation.resumed))


def _named(service: Service, settings: Settings, tables: Tables, name: str) -> list[Image]:
    if is_batch_id(name) and ID.fullmatch(name):
        images = images_named(service, tables, [name])
        if not any(image.purchase for image in images):
            raise Refusal("call.redo_of_an_export", batch=name)
        return [image for image in images if image.purchase]
    # Here `last` is whatever was last asked for, which is most often redone because it failed.
    latest = tables.generations.last(settings.project.folder, done=False) if name.lower() == "last" else None
    if latest:
        return _cells_of(tables, latest) or [tables.main_image(latest)]
    if ID.fullmatch(name):
        images = images_named(service, tables, [name])
    else:
        path = service.access(settings).for_reading(name)
        images = [image for image in tables.images_at(path) if image.generation] or _never_written(tables, path)
    if not images or not images[0].generation:
        raise NotFound("call.not_generated", name=quoted(name))
    generation = images[0].generation
    cells = _cells_of(tables, generation) if images[0].asset.id == generation.id else []
    return cells or [_as_it_was_asked_for(tables, images[0], generation)]


def _cells_of(tables: Tables, sheet: Generation) -> list[Image]:
    """A sheet that has arrived stands for its cells, since a new one is to be cut up too."""
    assets = tables.assets.of_generation(sheet.id) if sheet.phase == "done" else []
    return [Image(asset, sheet) for asset in assets if asset.request and asset.has_own_id]


def _never_written(tables: Tables, path: Path) -> list[Image]:
    images = map(tables.image_of, tables.assets.meant_for(path))
    return [image for image in images if image.purchase and image.status != "done"]


def _as_it_was_asked_for(tables: Tables, image: Image, generation: Generation) -> Image:
    """An export's new take goes through all the steps that led to it, if those are known."""
    asset = image.asset
    if asset.id and asset.sources and isinstance(asset.sources[0], Original):
        return Image(replace(asset, steps=asset.all_steps, sources=(Original(generation=generation.id),)), generation)
    first = tables.assets.get(generation.id) or asset
    return Image(replace(asset, steps=first.steps), generation)


def _is_taken(asset: Asset) -> bool:
    return asset.claim is not None and os.path.lexists(asset.claim)


def _lacks_only_its_file(image: Image, call: Redo) -> bool:
    """It was cancelled on its way, or its file was deleted, and nothing else has that file's name."""
    asset, original = image.asset, image.generation.original if image.generation else None
    if asset.unfit or not asset.destination or files.is_present(asset.file) or not files.is_present(original):
        return False
    return call.overwrite or not _is_taken(asset)


def _needs_another_picture(image: Image) -> bool:
    """Its own could not be cut out, stitched or split, and no other has filled its file since."""
    return image.asset.unfit and not _is_filled(image.asset)


def _is_filled(asset: Asset) -> bool:
    is_guarded = asset.destination is not None and (not asset.destination.overwrite or asset.state == "cancelled")
    return is_guarded and asset.path is not None and os.path.lexists(asset.path)


def _is_a_cell_without_a_picture(image: Image, call: Redo) -> bool:
    """It goes on a new sheet, with any others like it."""
    sheet = image.purchase
    if not image.asset.request or not sheet or sheet.phase not in ("failed", "cancelled"):
        return False
    return call.changes_the_request or not sheet.is_resumable or sheet.resumed_by_a_redo


def _with_its_other_files(tables: Tables, image: Image, call: Redo) -> list[Image]:
    """A new picture that takes over a file takes over the other sizes and formats that were asked for with it.

    A sheet that could not be cut is drawn again whole.
    """
    asset, generation = image.asset, image.purchase
    if not generation or not (call.overwrite or asset.unfit):
        return [image]
    others = [
        other
        for other in tables.assets.of_generation(generation.id)
        if not other.is_export
        and other.id != asset.id
        and (other.path not in (None, asset.path) or (asset.unfit and other.request))
        and (asset.unfit or other.last_step(Cell) == asset.last_step(Cell))
    ]
    others = [other for other in others if not (other.unfit and _is_filled(other))]
    in_their_place = [other for other in others if other.unfit or (other.file and other.file.path == other.path)]
    return [
        image,
        *(Image(other, generation) for other in in_their_place if other.unfit or files.is_intact(other.file)),
    ]


class _Redoing:
    def __init__(self, service: Service, settings: Settings, call: Redo) -> None:
        self._service, self._settings, self._call = service, settings, call
        self._resolver = SourceResolver(service, settings)
        self._connections: dict[str, Connection] = {}
        self._copies: list[Prepared] = []

    def plan(self, new_takes: Sequence[Image], unfinished: Sequence[Image]) -> Plan:
        if (total := len({image.id for image in (*new_takes, *unfinished)})) > MAX_IMAGES:
            raise Refusal("call.too_many_ids", total=total, limit=MAX_IMAGES)
        self._check_prompt([_by_itself(image)[0] for image in (*new_takes, *unfinished) if image.generation])
        wanted = [*map(self._completion, unfinished), *map(self._new_take, new_takes)]
        return Plan(wanted=wanted, connections=self._connections, copies=self._copies)

    def _check_prompt(self, generations: Sequence[Generation]) -> None:
        prompt = self._call.prompt or ""
        if "{subject}" in prompt:
            if bare := next((each for each in generations if not each.subject), None):
                raise Refusal("call.no_subject_to_fill", id=bare.id)
        elif prompt and len({each.request.prompt for each in generations}) > 1:
            raise Refusal("call.one_prompt_for_all")

    def _completion(self, image: Image) -> Wanted:
        generation, asset = image.generation, image.asset
        assert generation
        if not image.purchase:
            raise Refusal("call.not_generated", name=image.id)
        if asset.request and generation.is_open and self._call.changes_the_request:
            raise Refusal("call.cancel_the_sheet", id=image.id)
        # The first call's leave to replace the file holds until a later call names that file.
        had_leave = asset.is_open and asset.destination is not None and asset.destination.overwrite
        destination = self._permitted(asset, asset.destination, overwrite=self._call.overwrite or had_leave)
        has_ended = generation.phase in ("failed", "cancelled") and not asset.request
        if has_ended or (generation.is_open and self._call.changes_the_request):
            generation, asset = self._planned_anew(generation, asset)
        generation = replace(generation, output_dir=self._settings.output_dir)
        self._connect(generation)
        asset = replace(asset, destination=destination)
        return Wanted(generation=generation, asset=asset, asking="redo", picture=generation.id)

    def _connect(self, generation: Generation) -> None:
        name = generation.request.provider
        if generation.is_resumable and name not in self._connections:
            self._connections[name] = keys.connect(self._settings.provider(name), self._settings)

    def _planned_anew(self, generation: Generation, asset: Asset) -> tuple[Generation, Asset]:
        """Where nobody has named a provider, that starts at the first one again, and has today's fallbacks."""
        call = self._call
        may_fall_back = generation.may_fall_back and not (call.provider or call.model)
        if generation.first_request and not generation.is_resumable and may_fall_back:
            generation = replace(generation, request=generation.first_request)
            asset = replace(asset, steps=asset.first_steps or asset.steps, first_steps=None)
        own, own_asset = self._changed(generation, asset, call.provider)
        fallbacks = []
        for provider in select_provider.fallbacks_for(self._settings, own.request.provider) if may_fall_back else ():
            with suppress(Refusal):  # it has no key, or cannot do what is asked
                other, its_asset = self._changed(generation, asset, provider.endpoint.name)
                fallbacks.append(Fallback(request=other.request, steps=its_asset.steps, notes=other.notes))
        return replace(own, may_fall_back=may_fall_back, fallbacks=tuple(fallbacks), first_request=None), own_asset

    def _new_take(self, image: Image) -> Wanted:
        settings, private = self._settings, not self._settings.values.history
        old, old_asset = _by_itself(image)
        if old_asset.request and old_asset.file and not old_asset.destination:  # so that it goes with the other cells
            as_large = Resize(size=str(old_asset.file.pixels), anchor="center")
            old_asset = replace(old_asset, steps=_ending_in([], as_large, old_asset))
        style = self._style_for(image)
        if style:  # in the place of the copy that it has kept, which may be of a picture that has been replaced since
            own = tuple(each for each in old.request.references if each.role != "leader")
            old = replace(old, request=replace(old.request, references=own))
        changed, asset = self._planned_anew(old, old_asset)
        request = replace(changed.request, seed=None)  # or it would be the same picture
        old_key = old.stands_for or old.request.key
        is_the_same_request = not self._call.changes_the_request and old_key != request.key
        # If the model never got the last take, a path or `last` now means that, and this call is its repeat.
        is_a_repeat = not old.received and old.id not in map(str.lower, self._call.ids)
        generation = Generation(
            request=request,
            output_dir=settings.output_dir,
            project=old.project,
            subject=old.subject,
            parents=old.parents,
            source_pixels=old.source_pixels,
            follows=style if self._has_room_for_a_style(request) else None,
            may_fall_back=changed.may_fall_back,
            fallbacks=tuple(replace(each, request=replace(each.request, seed=None)) for each in changed.fallbacks),
            model_is_built_in=changed.model_is_built_in,
            redo_of=(old.redo_of if is_a_repeat else None) or old.id,
            stands_for=old_key if is_the_same_request and not asset.request else None,
            private=private,
            notes=changed.notes,
        )
        takes_the_file = self._call.overwrite or (not asset.file and not _is_taken(asset))
        destination = (
            self._permitted(asset, _its_file(asset), overwrite=self._call.overwrite) if takes_the_file else None
        )
        draft = Asset(
            steps=asset.steps,
            first_steps=asset.first_steps,
            encoding=asset.encoding,
            request=_request_of_the_cell(image, request, self._call),
            has_own_id=asset.request is not None,
            subject=asset.subject if asset.request else "",
            destination=destination,
            name=(asset.name or name_of_file(destination)) if destination else name_without_a_file(old.project),
            output_dir=settings.output_dir,
            listed_as=asset.listed_as if destination else None,
            made_from=None if asset.is_export else asset.made_from,
            private=private,
            preview=settings.values.preview,
        )
        is_paid = self._connections[request.provider].endpoint.paid
        asking, picture = single_call_by(self._service), (old.id, image.asset.last_step(Cell))
        return Wanted(generation=generation, asset=draft, asking=asking, is_paid=is_paid, picture=picture)

    def _style_for(self, image: Image) -> str | None:
        """A cell follows its sheet, and one of a series its first picture as that is now. The first follows itself."""
        generation, asset = image.generation, image.asset
        assert generation
        is_written = asset.state == "written"
        if asset.request and is_written:
            return asset.id
        with self._service.database.reading() as tables:
            if leader := tables.assets.get(generation.follows or ""):
                return in_its_place(tables, tables.image_of(leader)).asset.id or leader.id
        has_a_copy = any(each.role == "leader" for each in generation.request.references)
        return asset.id if generation.request.in_a_series and is_written and not has_a_copy else None

    def _has_room_for_a_style(self, request: Request) -> bool:
        capabilities = capabilities_of(self._connections[request.provider].endpoint, request.model)
        return len(request.references) < capabilities.references

    def _permitted(self, asset: Asset, destination: Destination | None, *, overwrite: bool) -> Destination | None:
        if not destination:
            return None
        if self._service.caller.is_model:
            # The file may be in another project, and a model may write only where it could have named.
            self._service.access(self._settings).for_writing(str(destination.path(asset.encoding.format)))
        return replace(destination, overwrite=overwrite)

    def _changed(self, generation: Generation, asset: Asset, provider: str | None) -> tuple[Generation, Asset]:
        call, old = self._call, generation.request
        request, capabilities = self._with_its_model(generation, provider)
        limits.check_references(capabilities, request.model, len(old.references))
        limits.check_length(capabilities, request)
        if old.mask and not asset.last_step(Stitch) and not capabilities.mask:
            raise Refusal("call.old_mask", model=request.model)

        notes: list[Message | None] = []
        has_moved = (request.provider.lower(), request.model) != (old.provider.lower(), old.model)
        is_an_unsized_edit = bool(old.references) and old.model_size == ModelSize()
        if old.frames or old.model_size == sheets.CELL:
            request, asset = _with_figures_at(call.size, request, asset, capabilities)
        elif call.size or has_moved or not (is_an_unsized_edit or sizes.takes(capabilities.sizing, old.model_size)):
            model_size, resize, shortfall = _sized_anew(generation, asset, call.size, capabilities)
            request = replace(request, model_size=model_size)
            first_steps = None if call.size else asset.first_steps or asset.steps
            stretch, resize = limits.stretch_for(capabilities, replace(generation, request=request), resize)
            asset = replace(asset, steps=_ending_in(stretch, resize, asset), first_steps=first_steps)
            notes.append(shortfall)
        if has_moved:  # the new model may take less, though one that takes a mask takes as much
            given = [self._within(reference, capabilities.reference_bytes) for reference in old.references]
            request = replace(request, references=tuple(each.reference for each in given))
            notes += [limits.note_on_shrinking(each, capabilities) for each in given]
        notes.append(limits.note_on_its_watermark(self._connections[request.provider].endpoint))
        is_built_in = generation.model_is_built_in and not call.model
        kept_notes = tuple(note for note in notes if note)
        return replace(generation, request=request, notes=kept_notes, model_is_built_in=is_built_in), asset

    def _with_its_model(self, generation: Generation, named: str | None) -> tuple[Request, Capabilities]:
        call, settings, old, subject = self._call, self._settings, generation.request, generation.subject
        saved = [] if named else [Choices(provider=settings.provider(old.provider).endpoint.name)]
        provider = select_provider.provider_for(settings, named, call.model, saved)
        name = provider.endpoint.name
        own_model = old.model if name.lower() == old.provider.lower() else None
        if own_model and generation.model_is_built_in and learned.is_gone(settings.home, provider.endpoint, own_model):
            own_model = None
        connection, model = select_provider.connect_with_model(
            settings, provider, call.model or own_model, [], len(old.references), has_mask=old.mask is not None
        )
        self._connections[name], capabilities = connection, capabilities_of(provider.endpoint, model)
        request = replace(
            old,
            provider=name,
            model=model,
            prompt=call.prompt.replace("{subject}", subject or "") if call.prompt else old.prompt,
            quality=limits.quality_for(capabilities, call.quality or old.quality),
            seed=old.seed if old.seed is not None and old.seed in (capabilities.seeds or ()) else None,
        )
        if call.prompt and not old.references:  # whose copies hold the old colour
            request = replace(request, key_colour=key_colour.choose(request.prompt, []))
        return request, capabilities

    def _within(self, reference: Reference, limit: int) -> Input:
        given = self._resolver.copy(Reference(reference.source, reference.name), limit)
        given = replace(given, reference=replace(given.reference, role=reference.role))
        self._copies.append(given.prepared)
        if not reference.flat:
            return given
        flat = self._resolver.copy(Reference(reference.source, reference.flat), limit)
        self._copies.append(flat.prepared)
        return replace(given, reference=replace(given.reference, flat=flat.reference.name))


def _by_itself(image: Image) -> tuple[Generation, Asset]:
    """A cell is asked for by its own request, and not by its sheet's."""
    generation, asset = image.generation, image.asset
    assert generation
    if not asset.request:
        return generation, asset
    alone = replace(generation, request=asset.request, subject=asset.subject, first_request=None, stands_for=None)
    return alone, replace(asset, steps=asset.first_steps or asset.steps, first_steps=None)


def _request_of_the_cell(image: Image, new: Request, call: Redo) -> Request | None:
    """By which its set finds it. One that had its picture, and is now asked for in other words, is another request."""
    if image.asset.request and call.changes_the_request and image.asset.state == "written":
        return new
    return image.asset.request


def _its_file(asset: Asset) -> Destination | None:
    """Where its picture is, or was meant to go. An original is never replaced."""
    wanted, file = asset.destination, asset.file
    if not wanted:
        return None
    if file and file.path.parent == wanted.folder:
        wanted = Destination(wanted.folder, file.path.stem, file.path.suffix)
    return replace(wanted, exact=True)


def _ending_in(stretch: Sequence[Step], resize: Resize, asset: Asset) -> tuple[Step, ...]:
    """Its steps, with others in the place of its stretching and its last sizing. A border stays a border."""
    steps = [step for step in asset.steps if not isinstance(step, Stretch)]
    places = [index for index, step in enumerate(steps) if isinstance(step, Resize | Pad)]
    last, old = places[-1] if places else len(steps), asset.sizing
    sizing = replace(old, size=resize.size, ratio=resize.ratio or old.ratio) if isinstance(old, Pad) else resize
    return (*steps[:last], *stretch, sizing, *steps[last + 1 :])


def _with_figures_at(
    size: str | None, request: Request, asset: Asset, capabilities: Capabilities
) -> tuple[Request, Asset]:
    """For frames or a cell, whose size is that of one figure."""
    if size:
        asset = replace(asset, steps=_ending_in([], Resize(size=size, anchor="center"), asset))
    if not request.frames:
        return request, asset
    cell = sheets.cell_pixels(asset.sizing.size, asset.sizing.ratio)
    model_size = sheets.model_size_for(prompts.rows_of_frames(request.frames), cell, capabilities)
    return replace(request, model_size=model_size), asset


def _sized_anew(
    generation: Generation, asset: Asset, size: str | None, capabilities: Capabilities
) -> tuple[ModelSize, Resize, Message | None]:
    before = asset.last_step(Resize) or Resize()
    exact = sizes.exact_of(before.size)
    if stitch := asset.last_step(Stitch):
        model_size = regions.model_size_for(stitch.window, size if size in sizes.TIERS else None, capabilities)
        both_edges = sizes.with_both_edges(size, before.ratio, (exact or stitch.canvas.size).aspect)
        return model_size, sizes.resize_to(sizes.exact_of(both_edges) or exact, before.ratio), None
    requested = sizes.merge([_size_behind(generation, asset, size)])
    model_size, resize = sizes.fit(requested, capabilities.sizing, takes_auto=capabilities.takes_auto)
    return model_size, resize, sizes.shortfall(requested, model_size)


def _size_behind(generation: Generation, asset: Asset, size: str | None) -> RequestedSize:
    """What was asked for, at a new size if there is one, in the same shape."""
    drawn, resize = generation.request.model_size, asset.sizing
    exact = asset.file.pixels if asset.is_export and asset.file else sizes.exact_of(resize.size)
    if sizes.exact_of(size) or (exact and not size):
        return RequestedSize(size or str(exact))
    if exact:
        return RequestedSize(size, f"{exact.width}:{exact.height}")

    # An imported record holds whatever its plugin sent.
    ratio = resize.ratio or (sizes.parse_ratio(drawn.ratio) if drawn.ratio else None)
    if drawn.pixels:
        return RequestedSize(size or sizes.tier_of(drawn.pixels), ratio, drawn.pixels.aspect)
    original = generation.original
    aspect = original.pixels.aspect if size and original and original.pixels.area else None
    return RequestedSize(size or (sizes.parse_size(drawn.size) if drawn.size else None), ratio, aspect)
