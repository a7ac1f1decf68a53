"""Planning a redo from stored requests, with whatever the call changes about them."""

import os
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import sizes
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config import keys, learned
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Provider, Settings
from agnes_mcp.domain import (
    Ask,
    Asset,
    Cell,
    Connection,
    Destination,
    Fallback,
    Generation,
    Image,
    ModelSize,
    Reference,
    Request,
    Stitch,
)
from agnes_mcp.domain.ask import hashed, inherited
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message
from agnes_mcp.providers import Capabilities, capabilities_of
from agnes_mcp.service.arguments import MAX_IMAGES, Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.lookup import currently_pinned_image, project_of
from agnes_mcp.service.library.resolve_sources import Input, SourceResolver
from agnes_mcp.service.library.states import shortened
from agnes_mcp.service.making.planning import key_colour, limits, resizing, sheets
from agnes_mcp.service.making.planning.files import asking_for_single_call
from agnes_mcp.service.making.wanted import Plan, Purchase, Wanted
from agnes_mcp.service.setup import select_provider

_TAKE_LOOK = "take"
_LONGEST_SUBJECT = 80


class RedoPlanner:
    def __init__(self, service: Service, settings: Settings, call: Redo) -> None:
        self._service, self._settings, self._call = service, settings, call
        self._resolver = SourceResolver(service, settings)
        self._connections: dict[str, Connection] = {}
        self._copies: list[Prepared] = []

    def plan(self, new_takes: Sequence[Image], unfinished: Sequence[Image]) -> Plan:
        if (total := len({image.id for image in (*new_takes, *unfinished)})) > MAX_IMAGES:
            raise Refusal("call.too_many_ids", total=total, limit=MAX_IMAGES)
        self._check_prompt([_as_single_picture(image)[0] for image in (*new_takes, *unfinished) if image.generation])
        wanted = [*map(self._plan_completion, unfinished), *map(self._plan_new_take, new_takes)]
        return Plan(wanted=wanted)

    def _check_prompt(self, generations: Sequence[Generation]) -> None:
        prompt = self._call.prompt or ""
        if "{subject}" in prompt:
            if bare := next((each for each in generations if not each.subject), None):
                raise Refusal("call.no_subject_to_fill", id=bare.id)
        elif prompt and len({each.request.prompt for each in generations}) > 1:
            raise Refusal("call.one_prompt_for_all")

    def _plan_completion(self, image: Image) -> Wanted:
        generation, asset = image.generation, image.asset
        assert generation
        if not image.purchase:
            raise Refusal("call.not_generated", name=image.id)
        if asset.request and generation.is_open and self._call.changes_the_request:
            raise Refusal("call.cancel_the_sheet", id=image.id)
        # The first call's permission to replace the file holds until a later call names that file.
        had_leave = asset.is_open and asset.destination is not None and asset.destination.overwrite
        destination = self._check_access(asset, asset.destination, overwrite=self._call.overwrite or had_leave)
        has_ended = generation.phase in ("failed", "cancelled") and not asset.request
        if has_ended or (generation.is_open and self._call.changes_the_request):
            generation, asset = self._replan(generation, asset)
        generation = replace(generation, output_dir=self._settings.output_dir)
        self._connect(generation)
        asset = replace(asset, destination=destination)
        return Wanted(asset=asset, asking="redo", picture=generation.id, purchase=self._purchase(generation))

    def _purchase(self, generation: Generation) -> Purchase:
        return Purchase(generation=generation, connections=self._connections, copies=self._copies)

    def _connect(self, generation: Generation) -> None:
        name = generation.request.provider
        if generation.is_resumable and name not in self._connections:
            self._connections[name] = keys.connect(self._settings.provider(name), self._settings)

    def _replan(self, generation: Generation, asset: Asset) -> tuple[Generation, Asset]:
        """Plan the request again. If nobody named a provider, start at the first again, with today's fallbacks."""
        call = self._call
        may_fall_back = generation.may_fall_back and not (call.provider or call.model)
        if generation.first_request and not generation.is_resumable and may_fall_back:
            generation = replace(generation, request=generation.first_request)
            asset = replace(asset, steps=asset.first_steps or asset.steps, first_steps=None)
        own, own_asset = self._apply_changes(generation, asset, call.provider)

        def fallback_to(provider: Provider) -> Fallback:
            other, its_asset = self._apply_changes(generation, asset, provider.endpoint.name)
            return Fallback(request=other.request, steps=its_asset.steps, notes=other.notes)

        own = replace(own, may_fall_back=may_fall_back, first_request=None)
        fallbacks, passed_over = select_provider.plan_fallbacks(self._settings, own, fallback_to)
        return replace(own, fallbacks=tuple(fallbacks), passed_over=passed_over), own_asset

    def _plan_new_take(self, image: Image) -> Wanted:
        settings, private = self._settings, not self._settings.values.history
        old, old_asset = _as_single_picture(image)
        if old_asset.request and old_asset.file:  # so that it goes with the other cells
            old_asset = replace(old_asset, steps=resizing.steps_of_a_cell_at(old_asset.file.pixels, old_asset))
        style = self._style_for(image)
        if style:  # drop the stored copy of the leader, which may show a picture that has since been replaced
            own = tuple(each for each in old.request.references if each.role != "leader")
            old = replace(old, request=replace(old.request, references=own))
        changed, asset = self._replan(old, old_asset)
        request = replace(changed.request, seed=None)  # or it would be the same picture
        takes_the_file = self._call.overwrite or (not asset.file and not is_taken(asset))
        destination = (
            self._check_access(asset, _current_destination(asset), overwrite=self._call.overwrite)
            if takes_the_file
            else None
        )
        # If the model never got the last take, a path or `last` now means that, and this call is its repeat.
        is_a_repeat = not old.received and old.id not in map(str.lower, self._call.ids)
        redo_of, cell = (old.redo_of if is_a_repeat else None) or old.id, image.asset.last_step(Cell)
        project = asset.project or old.project
        generation = Generation(
            request=request,
            output_dir=settings.output_dir,
            project=project,
            subject=changed.subject,
            parents=old.parents,
            source_pixels=old.source_pixels,
            follows=style if self._has_room_for_a_style(request) else None,
            may_fall_back=changed.may_fall_back,
            fallbacks=tuple(replace(each, request=replace(each.request, seed=None)) for each in changed.fallbacks),
            passed_over=changed.passed_over,
            model_is_built_in=changed.model_is_built_in,
            redo_of=redo_of,
            private=private,
            notes=changed.notes,
        )
        draft = Asset(
            steps=asset.steps,
            first_steps=asset.first_steps,
            encoding=asset.encoding,
            request=image.asset.request,
            is_a_cell=asset.request is not None,
            subject=asset.subject if asset.request else "",
            destination=destination,
            output_dir=settings.output_dir,
            project=project,
            given=() if asset.is_export else asset.given,
            asks=(*inherited(asset.asks if destination else ()), self._ask(redo_of, asset)),
            member=asset.member if destination or not asset.destination else None,
            is_a_choice=True,
            private=private,
            preview=settings.values.preview,
        )
        asking = asking_for_single_call(self._service)
        return Wanted(asset=draft, asking=asking, picture=(old.id, cell), purchase=self._purchase(generation))

    def _ask(self, redo_of: str, asset: Asset) -> Ask:
        """Return the ask of a new take. Only an earlier try at the same take answers it."""
        call = self._call
        changes = call.prompt, call.size, call.provider, call.model, call.quality
        return Ask(picture=hashed(redo_of, asset.subject if asset.request else "", *changes), look=_TAKE_LOOK)

    def _style_for(self, image: Image) -> str | None:
        """Return the id of the asset whose style a new take follows, if any.

        A cell, or a series' first picture, follows its own last take. The rest of a series follow the current first.
        """
        generation, asset = image.generation, image.asset
        assert generation
        is_written = asset.state == "written"
        if asset.request and is_written:
            return asset.id
        with self._service.database.reading() as tables:
            if leader := tables.assets.get(generation.follows or ""):
                return currently_pinned_image(tables, tables.image_of(leader)).asset.id or leader.id
        has_a_copy = any(each.role == "leader" for each in generation.request.references)
        return asset.id if generation.request.in_a_series and is_written and not has_a_copy else None

    def _has_room_for_a_style(self, request: Request) -> bool:
        capabilities = capabilities_of(self._connections[request.provider].endpoint, request.model)
        return len(request.references) < capabilities.references

    def _check_access(self, asset: Asset, destination: Destination | None, *, overwrite: bool) -> Destination | None:
        if not destination:
            return None
        path = destination.path(asset.encoding.format)
        if self._belongs_to_another_project(asset):
            if overwrite and os.path.lexists(path):
                raise Refusal("call.other_project", id=asset.id, path=path)
            if asset.project and not asset.project.exists():  # writing there would bring its folder back
                return None
        if self._service.caller.is_model:
            # The file may be in another project, and a model may write only where it could have named.
            self._service.access(self._settings).for_writing(str(path))
        return replace(destination, overwrite=overwrite)

    def _belongs_to_another_project(self, asset: Asset) -> bool:
        """Return whether another project owns the asset. A file given by its path counts as the caller's."""
        with self._service.database.reading() as tables:
            return project_of(self._service, tables).is_off_limits_to(self._service.caller, asset)

    def _apply_changes(self, generation: Generation, asset: Asset, provider: str | None) -> tuple[Generation, Asset]:
        call, old = self._call, generation.request
        request, capabilities = self._request_for_provider(generation, provider)
        limits.check_references(capabilities, request.model, len(old.references))
        limits.check_length(capabilities, request)
        if old.mask and not asset.last_step(Stitch) and not capabilities.mask:
            raise Refusal("call.old_mask", model=request.model)

        notes: list[Message | None] = []
        has_moved = (request.provider.lower(), request.model) != (old.provider.lower(), old.model)
        is_an_unsized_edit = bool(old.references) and old.model_size == ModelSize()
        if old.frames or old.model_size == sheets.CELL:
            request, asset = resizing.with_figures_at(call.size, request, asset, capabilities)
        elif call.size or has_moved or not (is_an_unsized_edit or sizes.takes(capabilities.sizing, old.model_size)):
            model_size, resize, shortfall = resizing.sized_anew(generation, asset, call.size, capabilities)
            request = replace(request, model_size=model_size)
            first_steps = None if call.size else asset.first_steps or asset.steps
            stretch, resize = limits.stretch_for(capabilities, replace(generation, request=request), resize)
            asset = replace(asset, steps=resizing.replace_sizing_steps(stretch, resize, asset), first_steps=first_steps)
            notes.append(shortfall)
        if has_moved:  # the new model may take less, though one that takes a mask takes as much
            given = [self._fit_reference(reference, capabilities.reference_bytes) for reference in old.references]
            request = replace(request, references=tuple(each.reference for each in given))
            notes += [limits.note_on_shrinking(each, capabilities) for each in given]
        notes.append(limits.note_on_its_watermark(self._connections[request.provider].endpoint))
        is_built_in = generation.model_is_built_in and not call.model
        if _has_lost_subject(generation.subject, old.prompt, request.prompt):
            generation = replace(generation, subject=shortened(request.prompt, _LONGEST_SUBJECT))
            asset = replace(asset, subject=generation.subject or "") if asset.request else asset
        kept_notes = tuple(note for note in notes if note)
        return replace(generation, request=request, notes=kept_notes, model_is_built_in=is_built_in), asset

    def _request_for_provider(self, generation: Generation, named: str | None) -> tuple[Request, Capabilities]:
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
        if call.prompt and not old.references:  # the references' flat copies hold the old key colour
            request = replace(request, key_colour=key_colour.choose(request.prompt, []))
        return request, capabilities

    def _fit_reference(self, reference: Reference, limit: int) -> Input:
        given = self._resolver.copy(Reference(reference.source, reference.name), limit)
        given = replace(given, reference=replace(given.reference, role=reference.role))
        self._copies.append(given.prepared)
        if not reference.flat:
            return given
        flat = self._resolver.copy(Reference(reference.source, reference.flat), limit)
        self._copies.append(flat.prepared)
        return replace(given, reference=replace(given.reference, flat=flat.reference.name))


def _has_lost_subject(subject: str | None, before: str, now: str) -> bool:
    return bool(subject and (words := subject.rstrip("…")) in before and words not in now)


def is_taken(asset: Asset) -> bool:
    return asset.claim is not None and os.path.lexists(asset.claim)


def _as_single_picture(image: Image) -> tuple[Generation, Asset]:
    """Return the image's generation and asset. A cell gets its own request in place of its sheet's."""
    generation, asset = image.generation, image.asset
    assert generation
    if not asset.request:
        return generation, asset
    alone = replace(generation, request=asset.request, subject=asset.subject, first_request=None)
    return alone, replace(asset, steps=asset.first_steps or asset.steps, first_steps=None)


def _current_destination(asset: Asset) -> Destination | None:
    """Return where the asset's file is or was meant to go, or None for an original, which is never replaced."""
    wanted, file = asset.destination, asset.file
    if not wanted:
        return None
    if file and file.path.parent == wanted.folder:
        wanted = Destination(wanted.folder, file.path.stem, file.path.suffix)
    return replace(wanted, exact=True)
