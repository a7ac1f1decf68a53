"""What a call for images gives back: the records, and pictures small enough for any host."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import Image, Status
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, Reader, msg, sentences
from agnes_mcp.runner import fallback
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import records
from agnes_mcp.service.library.dependants import Dependants, Stale
from agnes_mcp.service.library.records import ImageRecord, as_json
from agnes_mcp.service.making import brevity
from agnes_mcp.service.making.brevity import is_merely_kept
from agnes_mcp.service.making.progress import Progress
from agnes_mcp.service.making.quoting import Quote
from agnes_mcp.service.making.showing import FEW, Showing
from agnes_mcp.service.setup import select_provider

_MAX_CHARACTERS = 146_000  # of the 150,000 that a result may have, leaving room for its envelope
_MAX_TEXT = 100_000


class Images(Frozen, kw_only=True):
    images: Sequence[ImageRecord]
    batch: str | None = None
    stale: Sequence[Stale] = ()  # the files that were made from those which the call has replaced
    eta_seconds: int | None = None
    dry_run: Quote | None = None
    next: Message | None = None


class Answer(Frozen):
    data: Images
    previews: Sequence[bytes] = ()
    images: Sequence[Image] = ()  # the images from which the records were made
    fell_short: bool = False  # something failed that no record shows

    @property
    def statuses(self) -> set[Status]:
        return {image.status for image in self.data.images}


def as_text(data: object, reader: Reader) -> str:
    return json.dumps(as_json(data, reader), ensure_ascii=False, separators=(",", ":")) + "\n"


def answer(service: Service, settings: Settings, progress: Progress, is_the_call: bool) -> Answer:
    """Return the records and their previews. `is_the_call` is false if the caller is only collecting them."""
    showing = Showing.of(progress.images)
    data = _build_result(service, settings, progress, showing)
    news = [number for number, image in zip(showing.numbers, progress.images, strict=True) if not is_merely_kept(image)]
    is_old_news = is_the_call and showing.is_a_sheet and not news
    if is_old_news or not (settings.values.preview and service.caller.is_model):
        return Answer(data, images=progress.images)
    return Answer(data, showing.previews(service, _room(data), set(news or showing.numbers)), progress.images)


def after_refreshing(
    rounds: Sequence[Answer], stale: Sequence[Stale], notes: Sequence[Message], *, is_finished: bool
) -> Answer:
    """Return one answer for all the rounds of a refresh. `stale` lists the files that are still stale."""
    pairs = [pair for each in rounds for pair in zip(each.data.images, each.images, strict=True)]
    images = [replace(record, number=None) for record, image in pairs if not is_merely_kept(image)]
    bought, retouched = [each.path for each in stale if each.bought], [each.path for each in stale if each.retouched]
    remarks = sentences(
        None if images or stale else msg("call.nothing_stale"),
        *notes,
        msg("call.stale_retouched", paths=retouched) if retouched else None,
        msg("call.stale_bought", paths=bought) if bought else None,
        None
        if is_finished and all(image.status not in ("queued", "running") for image in images)
        else msg("call.refresh_again"),
    )
    return Answer(
        Images(images=images, stale=tuple(stale), next=remarks if str(remarks) else None), fell_short=bool(notes)
    )


def after_cancelling(service: Service, settings: Settings, progress: Progress) -> Answer:
    data = _build_result(service, settings, progress, Showing.of(progress.images))
    return Answer(replace(data, next=msg("call.still_running") if progress.open else None))


def _build_result(service: Service, settings: Settings, progress: Progress, showing: Showing) -> Images:
    project, is_model = settings.project.folder, service.caller.is_model
    if is_model:
        images = _records_for_a_model(progress, showing, project)
    else:
        images = [records.result(image, project, progress.now) for image in progress.images]
    images = _suggest_providers(images, progress.images, settings)
    if service.caller.reach == "over a network":  # a remote caller cannot open a path
        images = [replace(image, resource=_resource_of(image)) for image in images]
    batch = progress.batch if len(images) > 1 else None
    if progress.open:
        ids = [batch] if batch else [image.id for image in progress.open]
        come_back = sentences(progress.trouble, msg("call.come_back", ids=json.dumps(ids)))
        return Images(images=images, batch=batch, eta_seconds=progress.eta_seconds, next=come_back)
    stale, advice = _find_stale_files(service, settings, progress.images), _advice(progress.images, batch)
    if stale:
        free = msg("call.refresh") if not all(each.bought for each in stale) else None
        advice = sentences(advice, msg("call.stale", paths=[each.path for each in stale]), free)
    return Images(images=images, batch=batch, stale=tuple(stale), next=advice)


def _find_stale_files(service: Service, settings: Settings, images: Sequence[Image]) -> list[Stale]:
    has_shrunk = any(
        note.key == "outputs.put_away" for image in images[:1] if image.entry for note in image.entry.notes
    )
    written = [
        each.asset for each in images if each.asset.pinned and (has_shrunk or not (each.entry and each.entry.kept))
    ]
    # A list's files are left out, since the list tracks what is made from them.
    paths = [
        each.place
        for each in written
        if each.place and all(ask.is_inherited or ask.list_folder is None for ask in each.asks)
    ]
    if not paths:
        return []
    with service.database.reading() as tables:
        dependants = Dependants(tables, settings.project.folder, service.contents)
        return dependants.described(dependants.stale(paths))


def _records_for_a_model(progress: Progress, showing: Showing, project: Path | None) -> list[ImageRecord]:
    numbered = zip(progress.images, showing.numbers, strict=True)
    if len(progress.images) <= FEW:
        shown = [
            replace(records.result(image, project, progress.now), number=number if showing.is_a_sheet else None)
            for image, number in numbered
        ]
    else:
        shown, with_model = [], bool(showing.models)
        for image, number in numbered:
            record = replace(records.brief(image, project, progress.now, with_model=with_model), number=number)
            record = replace(record, notes=()) if progress.open else record  # they come once all are finished
            shown.append(brevity.shorten_kept_record(record) if is_merely_kept(image) else record)
        shown = brevity.with_each_note_once(shown)
    shown = brevity.with_each_error_once(shown)
    return list(map(brevity.without_its_words, shown)) if _escaped_length(shown) > _MAX_TEXT else shown


def _suggest_providers(shown: list[ImageRecord], images: Sequence[Image], settings: Settings) -> list[ImageRecord]:
    """If no fallback is set, name other usable providers in the first error that is a provider's outage."""
    for index, (record, image) in enumerate(zip(shown, images, strict=True)):
        failed = image.purchase
        if not (failed and record.error and fallback.is_an_outage(failed)) or settings.values.fallback:
            continue
        if not failed.attempts:  # a limit of the user's own stopped it, and no fallback takes over from those
            continue
        if not (others := [each.endpoint for each in select_provider.could_serve(settings, failed.request)]):
            break
        names = [
            msg("call.paid_provider", name=each.name) if each.charges_for(each.model) else each.name for each in others
        ]
        message = sentences(record.error.message, msg("call.could_serve", names=names, first=others[0].name))
        return [*shown[:index], replace(record, error=replace(record.error, message=message)), *shown[index + 1 :]]
    return shown


def _resource_of(image: ImageRecord) -> str | None:
    if not (image.path or image.relative_path):
        return None
    return f"agnes://history/{image.id}/{f'exports/{image.export}' if image.export else 'image'}"


def _advice(images: Sequence[Image], batch: str | None) -> Message | None:
    if batch and any(image.purchase and (image.status != "done" or image.is_incomplete) for image in images):
        return msg("call.redo", batch=batch)
    if any(
        image.status == "done"
        and image.entry
        and image.entry.reused
        and image.asset.asks
        and image.asset.asks[0].picture
        for image in images
    ):
        return msg("call.reused")
    return None


def _escaped_length(data: object) -> int:
    """Return the data's length as counted by a host that encodes our JSON text again, as ASCII-only JSON."""
    return len(json.dumps(as_text(data, Reader())))


def _room(data: Images) -> int:
    """Return how many bytes of previews fit beside the data, given that base64 makes them a third larger."""
    return max(4000, (_MAX_CHARACTERS - _escaped_length(data)) * 3 // 4)
