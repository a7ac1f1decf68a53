"""Plans from stored requests, with whatever the call changes about them."""

import os
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import assets, sizes
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.config import keys
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Delivery, Destination, Job, ModelSize, Recipe, Reference
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import Message
from agnes_mcp.providers import Capabilities, capabilities_of
from agnes_mcp.service.arguments import MAX_IMAGES, Redo
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import sources
from agnes_mcp.service.library.resolve_sources import SourceResolver
from agnes_mcp.service.library.sources import Input
from agnes_mcp.service.making.planning import patching, plans
from agnes_mcp.service.making.planning.plans import Plan
from agnes_mcp.service.setup import select_provider
from agnes_mcp.sizes import RequestedSize


def plan_redo(service: Service, settings: Settings, call: Redo) -> Plan:
    return _Redoing(service, settings, call).plan()


def plan_another_try(service: Service, settings: Settings, ids: Sequence[str]) -> Plan:
    """One more try at each request: into its own file if it has no picture, and otherwise beside the first."""
    with service.database.reading() as tables:
        jobs = sources.jobs_named(service, tables, ids)
    retried = [job for job in jobs if job.phase in ("failed", "cancelled") and not _its_name_is_taken(job)]
    fresh = [job for job in jobs if job not in retried]
    return _Redoing(service, settings, Redo.read({"ids": ids})).plan_for(fresh, retried)


class _Redoing:
    def __init__(self, service: Service, settings: Settings, call: Redo) -> None:
        self._service, self._settings, self._call = service, settings, call
        self._connections: dict[str, Connection] = {}
        self._resolver, self._copies = SourceResolver(service, settings), list[Prepared]()

    def plan(self) -> Plan:
        """A batch's id means its images that have no picture or no file. A finished image's id asks for another."""
        fresh, retried = {}, {}
        self._service.recover()
        with self._service.database.reading() as tables:
            for name in self._call.ids:
                # Here `last` is whatever was last asked for, which is most often redone because it failed.
                latest = name.lower() == "last" and tables.jobs.last(self._settings.project.folder, done=False)
                for job in [latest] if latest else sources.jobs_named(self._service, tables, [name]):
                    if job.phase != "done":
                        retried[job.id] = job
                    elif not name.lower().startswith("bat_"):
                        fresh[job.id] = job
                    elif job.is_unmade:
                        fresh |= {} if _has_a_file_by_now(job) else {job.id: job}
                    elif self._can_be_written(job):
                        retried[job.id] = job
        if not (fresh or retried):
            raise Refusal("call.nothing_to_redo", ids=self._call.ids)
        return self.plan_for(list(fresh.values()), list(retried.values()))

    def _can_be_written(self, job: Job) -> bool:
        """It was cancelled on its way, or its file was deleted, and nothing else has that file's name."""
        if not (job.delivery.destination and job.original and assets.is_present(job.original)):
            return False
        if job.main_output and assets.is_present(job.main_output):
            return False
        return self._call.overwrite or not _its_name_is_taken(job)

    def plan_for(self, fresh: list[Job], retried: list[Job]) -> Plan:
        if (total := len(fresh) + len(retried)) > MAX_IMAGES:
            raise Refusal("call.too_many_ids", total=total, limit=MAX_IMAGES)
        call, project = self._call, self._settings.project.folder
        retries = tuple(map(self._retry_of, retried))
        jobs = tuple(map(self._another_like, fresh))
        signature = plans.signature_of(
            project, [job.id for job in fresh], call.overwrite, [job.request for job in jobs]
        )
        names_a_file = any(job.delivery.claim for job in jobs)
        return Plan(
            jobs=jobs,
            retries=retries,
            connections=self._connections,
            copies=tuple(self._copies),
            signature=signature,
            names_a_file=names_a_file,
        )

    def _another_like(self, old: Job) -> Job:
        # One whose cut-out or stitch came to nothing has still to fill its file.
        unfilled = assets.is_more_than_the_original(old) and not old.main_output and not _its_name_is_taken(old)
        new = self._changed(old, _its_file(old) if self._call.overwrite or unfilled else None)
        return Job(
            request=replace(new.request, seed=None),  # or it would be the same picture
            delivery=new.delivery,
            patch=old.patch,
            project=old.project,
            subject=old.subject,
            parents=old.parents,
            private=not self._settings.values.history,
            notes=new.notes,
        )

    def _retry_of(self, job: Job) -> Job:
        if job.phase in ("failed", "cancelled"):
            return self._changed(job, job.delivery.destination)
        return replace(job, delivery=replace(job.delivery, destination=self._permitted(job, job.delivery.destination)))

    def _permitted(self, job: Job, destination: Destination | None) -> Destination | None:
        if destination and self._service.caller.is_model:
            # The file may be in another project, and a model may write only where it could have named.
            self._service.access(self._settings).for_writing(str(destination.path(job.delivery.recipe.format)))
        return destination and replace(destination, overwrite=self._call.overwrite)

    def _changed(self, job: Job, destination: Destination | None) -> Job:
        call, settings, old = self._call, self._settings, job.request
        saved = [Choices(provider=settings.provider(old.provider).endpoint.name)] if not call.provider else []
        provider = select_provider.provider_for(settings, call.provider, call.model, saved)
        name = provider.endpoint.name
        moved = name.lower() != old.provider.lower()
        model = call.model or (not moved and old.model) or provider.endpoint.model
        capabilities = capabilities_of(provider.endpoint, model)
        if name not in self._connections:
            self._connections[name] = keys.connect(provider, settings)
        plans.check_references(capabilities, model, len(old.references))
        plans.check_length(capabilities, replace(old, provider=name))
        if old.mask and not job.patch and not capabilities.mask:
            raise Refusal("call.old_mask", model=model)

        offer, recipe, notes = old.offer, job.delivery.recipe, []
        unsized_edit = bool(old.references) and offer == ModelSize()
        if call.size or model != old.model or moved or not (unsized_edit or sizes.takes(capabilities.sizing, offer)):
            offer, recipe, shortfall = _sized_anew(job, call.size, capabilities)
            notes.append(shortfall)
        references = old.references
        if moved or model != old.model:  # the new one may take less, though one that takes a mask takes as much
            given = [self._within(reference, capabilities.reference_bytes) for reference in references]
            references = tuple(image.reference for image in given)
            notes += [plans.shrinking(image, capabilities) for image in given]
        destination = self._permitted(job, destination)

        request = replace(
            old,
            provider=name,
            model=model,
            offer=offer,
            quality=plans.quality_for(capabilities, call.quality or old.quality),
            seed=old.seed if old.seed is not None and old.seed in (capabilities.seeds or ()) else None,
            references=references,
        )
        delivery = Delivery(
            output_dir=settings.output_dir, recipe=recipe, destination=destination, preview=settings.values.preview
        )
        return replace(job, request=request, delivery=delivery, notes=tuple(filter(None, notes)))

    def _within(self, reference: Reference, limit: int) -> Input:
        def prepared(name: str) -> Input:
            self._copies.append((given := self._resolver.copy(Reference(reference.source, name), limit)).prepared)
            return given

        given, flat = prepared(reference.name), reference.flat and prepared(reference.flat).reference.name
        return replace(given, reference=replace(given.reference, flat=flat))


def _its_name_is_taken(job: Job) -> bool:
    return job.delivery.claim is not None and os.path.lexists(job.delivery.claim)


def _has_a_file_by_now(job: Job) -> bool:
    wanted = job.delivery.destination
    return bool(wanted and not wanted.overwrite and os.path.lexists(wanted.path(job.delivery.recipe.format)))


def _its_file(job: Job) -> Destination | None:
    """Where its picture is, or was meant to go. An original is never replaced."""
    wanted, output = job.delivery.destination, job.main_output
    if wanted and output and output.path.parent == wanted.folder:
        wanted = Destination(wanted.folder, output.path.stem, output.path.suffix)
    return wanted and replace(wanted, exact=True)


def _sized_anew(job: Job, size: str | None, capabilities: Capabilities) -> tuple[ModelSize, Recipe, Message | None]:
    recipe = job.delivery.recipe
    if job.patch:
        offer = patching.offer_for(job.patch.window, size if size in sizes.TIERS else None, capabilities)
        both = sizes.with_both_edges(size, recipe.crop, (recipe.pixels or job.patch.canvas.size).aspect)
        return offer, replace(recipe, pixels=sizes.exact_of(both) or recipe.pixels), None
    requested = sizes.merge([_wish_behind(job, size)])
    offer, fitted = sizes.fit(requested, capabilities.sizing, takes_auto=capabilities.takes_auto)
    return offer, replace(recipe, pixels=fitted.pixels, crop=fitted.crop), sizes.shortfall(requested, offer)


def _wish_behind(job: Job, size: str | None) -> RequestedSize:
    """What was asked for, at a new size if there is one, in the same shape."""
    offer, recipe = job.request.offer, job.delivery.recipe
    if sizes.exact_of(size) or (recipe.pixels and not size):
        return RequestedSize(size or str(recipe.pixels))
    if recipe.pixels:
        return RequestedSize(size, f"{recipe.pixels.width}:{recipe.pixels.height}")
    # An imported record holds whatever its plugin sent.
    ratio = recipe.crop or (offer.ratio and sizes.parse_ratio(offer.ratio))
    pixels = offer.pixels or (job.original.pixels if size and job.original and job.original.pixels.area else None)
    before = sizes.tier_of(offer.pixels) if offer.pixels else offer.size and sizes.parse_size(offer.size)
    return RequestedSize(size or before, ratio, pixels and pixels.aspect)
