"""Making images: from a prompt, or again from an earlier request."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio
from anyio import to_thread

from agnes_mcp import outputs, sizes
from agnes_mcp.config import keys
from agnes_mcp.config.presets import Choices
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Connection, Delivery, Destination, Job, Offer, Reference
from agnes_mcp.errors import Refusal
from agnes_mcp.inputs import Prepared
from agnes_mcp.messages import Message
from agnes_mcp.providers import abilities
from agnes_mcp.runner import presence
from agnes_mcp.service import choosing, collect, patching, planning, sources, submission
from agnes_mcp.service.answers import Answer
from agnes_mcp.service.arguments import MAX_IMAGES, Generate, Redo
from agnes_mcp.service.collect import OnProgress
from agnes_mcp.service.context import Service
from agnes_mcp.service.finding import Finder
from agnes_mcp.service.planning import Plan
from agnes_mcp.service.sources import Input
from agnes_mcp.sizes import Wish


async def generate(service: Service, call: Generate, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: planning.plan(service, settings, call), on_progress)


async def redo(service: Service, call: Redo, on_progress: OnProgress | None = None) -> Answer:
    return await carry_out(service, lambda settings: _Redoing(service, settings, call).plan(), on_progress)


async def again(service: Service, ids: Sequence[str]) -> Answer:
    """One more try at each request: into its own file if it has no picture, and otherwise beside the first."""

    def plan(settings: Settings) -> Plan:
        with service.database.reading() as tables:
            jobs = sources.jobs_named(service, tables, ids)
        retried = [job for job in jobs if job.phase in ("failed", "cancelled") and not _its_name_is_taken(job)]
        fresh = [job for job in jobs if job not in retried]
        return _Redoing(service, settings, Redo.read({"ids": ids})).plan_for(fresh, retried)

    return await carry_out(service, plan, None)


@dataclass(frozen=True, kw_only=True)
class Outline:
    """The provider, model and pixels are the first image's."""

    provider: str
    model: str
    width: int | None = None
    height: int | None = None
    images: int
    paid: int
    notes: tuple[Message, ...] = ()


def outline(service: Service, call: Generate) -> Outline:
    """What a call would come to, or why it would be refused, for a form to show while it is being filled in."""
    submission.rehearse(service, plan := planning.plan(service, service.settings(), call))
    first = plan.jobs[0]
    offered, recipe = first.patch.canvas.size if first.patch else first.request.offer.pixels, first.delivery.recipe
    width, height = (sizes.result(recipe, offered) if offered else recipe.pixels) or (None, None)
    return Outline(
        provider=first.request.provider,
        model=first.request.model,
        width=width,
        height=height,
        images=len(plan.jobs),
        paid=sum(plan.connections[job.request.provider].endpoint.paid for job in plan.jobs),
        notes=tuple({str(note): note for job in plan.jobs for note in job.notes}.values()),
    )


async def carry_out(service: Service, prepare: Callable[[Settings], Plan], on_progress: OnProgress | None) -> Answer:
    began, call = anyio.current_time(), presence.new_name()
    settings, plan = await to_thread.run_sync(lambda: (current := service.settings(), prepare(current)))
    with presence.shown(service.home, call):
        # Starting a runner takes a while. A call that is cancelled meanwhile must not look as if it were still waiting.
        jobs = await to_thread.run_sync(submission.submit, service, plan, call, abandon_on_cancel=True)
        del plan  # its references may be hundreds of megabytes, and the wait is long
        try:
            return await collect.see_through(service, settings, jobs, began, on_progress)
        except anyio.get_cancelled_exc_class():
            # A host that merely quits has not changed its mind: what was sent still goes into its file.
            if not service.runner.closed:
                with anyio.CancelScope(shield=True), suppress(Refusal):
                    await to_thread.run_sync(collect.leave, service, jobs, call)
            raise


class _Redoing:
    """Plans from stored requests, with whatever the call changes about them."""

    def __init__(self, service: Service, settings: Settings, call: Redo) -> None:
        self._service, self._settings, self._call = service, settings, call
        self._connections: dict[str, Connection] = {}
        self._finder, self._copies = Finder(service, settings), list[Prepared]()

    def plan(self) -> Plan:
        """A batch's id means its images that have no picture or no file. A finished image's id asks for another."""
        fresh, retried = {}, {}
        self._service.tend()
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
        if not (job.delivery.destination and job.original and outputs.is_present(job.original)):
            return False
        if job.main_output and outputs.is_present(job.main_output):
            return False
        return self._call.overwrite or not _its_name_is_taken(job)

    def plan_for(self, fresh: list[Job], retried: list[Job]) -> Plan:
        if (total := len(fresh) + len(retried)) > MAX_IMAGES:
            raise Refusal("call.too_many_ids", total=total, limit=MAX_IMAGES)
        call, project = self._call, self._settings.project.folder
        retries = tuple(map(self._retry_of, retried))
        jobs = []
        for old in fresh:
            # One whose cut-out or stitch came to nothing has still to fill its file.
            unfilled = outputs.is_more_than_the_original(old) and not old.main_output and not _its_name_is_taken(old)
            new = self._changed(old, _its_file(old) if call.overwrite or unfilled else None)
            request = replace(new.request, seed=None)  # or it would be the same picture
            private = not self._settings.values.history
            jobs.append(
                Job(
                    request=request,
                    delivery=new.delivery,
                    patch=old.patch,
                    project=old.project,
                    subject=old.subject,
                    parents=old.parents,
                    private=private,
                    notes=new.notes,
                )
            )
        signature = planning.signature_of(
            project, [job.id for job in fresh], call.overwrite, [job.request for job in jobs]
        )
        names_a_file = any(job.delivery.claim for job in jobs)
        return Plan(
            jobs=tuple(jobs),
            retries=retries,
            connections=self._connections,
            copies=tuple(self._copies),
            signature=signature,
            names_a_file=names_a_file,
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
        provider = choosing.provider_for(settings, call.provider, call.model, saved)
        name = provider.endpoint.name
        moved = name.lower() != old.provider.lower()
        model = call.model or (not moved and old.model) or provider.endpoint.model
        able = abilities(provider.endpoint, model)
        if name not in self._connections:
            self._connections[name] = keys.connect(provider, settings)
        planning.check_references(able, model, len(old.references))
        planning.check_length(able, replace(old, provider=name))
        if old.mask and not job.patch and not able.mask:
            raise Refusal("call.old_mask", model=model)

        offer, recipe, notes = old.offer, job.delivery.recipe, []
        unsized_edit = bool(old.references) and offer == Offer()
        resized = call.size or model != old.model or moved or not (unsized_edit or sizes.takes(able.sizing, offer))
        if resized and job.patch:
            offer = patching.offer_for(job.patch.window, call.size if call.size in sizes.TIERS else None, able)
            size = sizes.with_both_edges(call.size, recipe.crop, (recipe.pixels or job.patch.canvas.size).aspect)
            recipe = replace(recipe, pixels=sizes.exact_of(size) or recipe.pixels)
        elif resized:
            wish = sizes.merge([_wish_behind(job, call.size)])
            offer, fitted = sizes.fit(wish, able.sizing, takes_auto=able.takes_auto)
            recipe, notes = replace(recipe, pixels=fitted.pixels, crop=fitted.crop), [sizes.shortfall(wish, offer)]
        references = old.references
        if moved or model != old.model:  # the new one may take less, though one that takes a mask takes as much
            given = [self._within(reference, able.reference_bytes) for reference in references]
            references = tuple(image.reference for image in given)
            notes += [planning.shrinking(image, able) for image in given]
        destination = self._permitted(job, destination)

        request = replace(
            old,
            provider=name,
            model=model,
            offer=offer,
            quality=planning.quality_for(able, call.quality or old.quality),
            seed=old.seed if old.seed is not None and old.seed in (able.seeds or ()) else None,
            references=references,
        )
        delivery = Delivery(
            output_dir=settings.output_dir, recipe=recipe, destination=destination, preview=settings.values.preview
        )
        return replace(job, request=request, delivery=delivery, notes=tuple(filter(None, notes)))

    def _within(self, reference: Reference, limit: int) -> Input:
        def prepared(name: str) -> Input:
            self._copies.append((given := self._finder.copy(Reference(reference.source, name), limit)).prepared)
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


def _wish_behind(job: Job, size: str | None) -> Wish:
    """What was asked for, at a new size if there is one, in the same shape."""
    offer, recipe = job.request.offer, job.delivery.recipe
    if sizes.exact_of(size) or (recipe.pixels and not size):
        return Wish(size or str(recipe.pixels))
    if recipe.pixels:
        return Wish(size, f"{recipe.pixels.width}:{recipe.pixels.height}")
    # An imported record holds whatever its plugin sent.
    ratio = recipe.crop or (offer.ratio and sizes.parse_ratio(offer.ratio))
    pixels = offer.pixels or (job.original.pixels if size and job.original and job.original.pixels.area else None)
    before = sizes.tier_of(offer.pixels) if offer.pixels else offer.size and sizes.parse_size(offer.size)
    return Wish(size or before, ratio, pixels and pixels.aspect)
