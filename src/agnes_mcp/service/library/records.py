"""Images as every front shows them, and turning any result into JSON for its reader."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from agnes_mcp import sizes
from agnes_mcp.assets import files, uploads
from agnes_mcp.domain import Asset, Cost, Failure, Generation, Image, ImageFile, Layer, Layers, Status
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, Reader, msg, sentences
from agnes_mcp.service.library.sets import Group
from agnes_mcp.service.library.states import providers_words, shortened, state_of

_SHORT_PROMPT = 200
_SHORT_ALT = 80


def as_json(value: object, reader: Reader) -> Any:
    """Convert a result to JSON values, wording its messages for `reader`. Fields at their default are left out."""
    if isinstance(value, Message):
        return reader.words(value)
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {f.name: as_json(part, reader) for f, part in pairs if f.default is MISSING or part != f.default}
    if isinstance(value, Mapping):
        return {name: as_json(part, reader) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part, reader) for part in value]
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if isinstance(value, Path) else value


class FileRecord(Frozen, kw_only=True):
    path: Path | None = None
    relative_path: str | None = None
    width: int = 0  # unknown for an imported file that was already gone
    height: int = 0
    format: str = ""
    bytes: int | None = None
    missing: bool = False


class _Heading(Frozen, kw_only=True):
    number: int | None = None  # as on the contact sheet
    id: str
    status: Status
    reused: bool = False  # an earlier call bought it
    progress: Message | None = None
    subject: str | None = None


class ImageRecord(FileRecord, _Heading, kw_only=True):
    animated: bool = False
    restorable: bool = False  # its file is missing, but can be made again from the original
    incomplete: bool = False
    original: Path | None = None
    export: int | None = None
    provider: str = ""
    model: str = ""
    instead_of: str = ""  # the provider that was down, if a fallback made it
    cost: Cost | None = None
    parents: tuple[str, ...] = ()
    starred: bool = False
    notes: tuple[Message, ...] = ()
    error: Failure | None = None
    markdown: str | None = None
    resource: str | None = None
    prompt: str | None = None
    created: str | None = None
    project: Path | None = None
    group: Group | None = None


class RequestRecord(Frozen, kw_only=True):
    size: str | None = None
    ratio: str | None = None
    quality: str | None = None
    background: str | None = None
    seed: int | None = None
    exact: str | None = None
    crop: str | None = None
    format: str | None = None
    fit: str | None = None


class WaitRecord(Frozen):
    reason: str
    seconds: int
    quote: str = ""


class AttemptRecord(Frozen):
    started: str
    seconds: float | None = None
    error: str | None = None


class ExportRecord(FileRecord, kw_only=True):
    id: str
    is_elsewhere: bool = False  # it has been replaced, or is in another project


class VersionRecord(ExportRecord, kw_only=True):
    created: str


class FullRecord(ImageRecord, kw_only=True):
    batch: str
    request: RequestRecord = RequestRecord()
    references: tuple[str, ...] = ()
    is_an_edit: bool = False
    is_an_atlas: bool = False
    redo_of: str | None = None
    mask: str | None = None
    children: tuple[str, ...] = ()
    is_a_cell: bool = False  # it was cut from a sheet, so its new take shares a sheet with others
    is_an_export: bool = False
    is_the_users_own: bool = False  # we only found its file
    place: Path | None = None  # the name that it was asked for under
    modified: float | None = None  # when its file was last changed, if that was after it was written
    layers: tuple[Mapping[str, Any], ...] = ()  # as the argument that would set them again
    resumable: bool = False  # its picture can still be fetched for free
    exports: tuple[ExportRecord, ...] = ()
    versions: tuple[VersionRecord, ...] = ()  # what its place has held, latest first
    wait: WaitRecord | None = None
    held_up: Message | None = None  # why its progress cannot be saved, such as a full disk
    attempts: tuple[AttemptRecord, ...] = ()
    duration_seconds: float | None = None
    usage: Mapping[str, Any] | None = None
    revised_prompt: str | None = None
    task: str | None = None
    link: str | None = None
    reply_shape: str = ""
    key_source: Message | None = None
    language: str | None = None  # given to the card, which cannot read the settings


def _file_record(file: ImageFile, project: Path | None) -> FileRecord:
    file = files.as_it_is_now(file)
    is_inside = project is not None and file.path.is_relative_to(project)
    return FileRecord(
        path=file.path,
        relative_path=file.path.relative_to(project).as_posix() if project and is_inside else None,
        width=file.pixels.width,
        height=file.pixels.height,
        format=file.format,
        bytes=file.bytes,
        missing=not files.is_present(file),
    )


def _base_record(image: Image, project: Path | None, now: float) -> ImageRecord:
    is_done, generation = image.status == "done", image.generation
    file = _file_record(image.file, project) if is_done and image.file else FileRecord(missing=is_done)
    original = generation.original if generation and is_done else None
    record = ImageRecord(
        id=image.id,
        status=image.status,
        reused=image.entry is not None and image.entry.reused,
        progress=state_of(image, now) if image.is_open else None,
        **vars(file),
        animated=is_done and image.asset.state == "written" and image.asset.encoding.combine == "animation",
        restorable=file.missing and files.is_present(original),
        incomplete=image.is_incomplete,
        original=original.path if original and image.asset.file else None,
        export=image.number,
        cost=_cost(image),
        notes=_notes(image),
        error=_error(image),
    )
    if image.asset.is_export and not _is_main_file(image):
        return replace(record, subject=None if is_done else image.asset.subject)
    record = _with_generation_fields(record, generation)
    record = replace(record, starred=image.asset.starred) if image.asset.is_a_bought_cell else record
    return replace(record, subject=image.asset.subject) if image.asset.request else record


def _cost(image: Image) -> Cost | None:
    """Return the cost to show for an image. In a call's answer, only what that call bought has a cost."""
    if image.entry:
        return image.purchase.cost if image.purchase and not (image.entry.reused or image.entry.shared) else None
    return image.generation.cost if image.generation and image.asset.id in ("", image.generation.main_asset) else None


def _is_main_file(image: Image) -> bool:
    """Return whether the image is its generation's main file, which an export can become by replacing that file."""
    return image.generation is not None and image.generation.main_asset == image.asset.id and image.number is None


def _with_generation_fields(record: ImageRecord, generation: Generation | None) -> ImageRecord:
    if not generation:
        return record
    request = generation.request
    return replace(
        record,
        subject=generation.subject,
        provider=request.provider,
        model=request.model,
        parents=generation.parents,
        starred=generation.starred,
    )


def _notes(image: Image) -> tuple[Message, ...]:
    asset, purchase = image.asset, image.purchase
    notes = list(image.entry.notes) if image.entry else []
    if image.entry and image.entry.kept:
        return tuple(notes)
    if purchase and not (image.entry and image.entry.shared):
        notes += purchase.notes
    if not purchase or image.status == "done":
        notes += asset.notes
    if image.entry and image.status == "failed" and asset.claim and os.path.lexists(asset.claim):
        notes.append(msg("outputs.still_the_old", path=asset.claim))
    if purchase and asset.error and asset.unfit:
        notes.append(msg("outputs.only_the_original", why=asset.error, id=image.id))
    elif purchase and asset.error:
        notes.append(msg("outputs.failed", reason=asset.error))
    return tuple(notes)


def _error(image: Image) -> Failure | None:
    if not image.purchase:
        return Failure("bad_request", image.asset.error, may_be_billed=False) if image.asset.error else None
    error = image.purchase.error
    if error and image.entry and image.entry.held:
        return replace(error, message=sentences(msg("call.held", id=image.id), error.message))
    return error


def result(image: Image, project: Path | None, now: float) -> ImageRecord:
    """Return an image's record for the answer to a call for a few images, with Markdown that shows it."""
    record, generation = _base_record(image, project, now), image.generation
    words = (record.subject or generation.subject or generation.request.prompt) if generation else image.asset.subject
    return replace(record, markdown=markdown(words, record.path) if record.path else None)


def brief(image: Image, project: Path | None, now: float, *, with_model: bool) -> ImageRecord:
    """Return an image's shorter record, for the answer to a call for many images."""
    record = _base_record(image, project, now)
    if image.asset.is_export:
        return replace(record, original=None, progress=None)
    short = ImageRecord(
        id=record.id,
        status=record.status,
        reused=record.reused,
        subject=record.subject,
        path=record.path,
        relative_path=record.relative_path,
        export=record.export,
        missing=record.missing,
        incomplete=record.incomplete,
        cost=record.cost,
        notes=record.notes,
        error=record.error,
    )
    has_moved = image.purchase is not None and image.purchase.first_request is not None
    return replace(short, provider=record.provider, model=record.model) if with_model or has_moved else short


def listed(image: Image, project: Path | None, now: float) -> ImageRecord:
    record, generation = _base_record(image, project, now), image.generation
    if not generation:
        return replace(record, created=_iso(image.asset.created), project=image.asset.project)
    prompt = shortened((image.asset.request or generation.request).prompt, _SHORT_PROMPT)
    record = replace(record, instead_of=_replaced_provider(generation))
    return replace(record, prompt=prompt, created=_iso(generation.created), project=generation.project)


def _replaced_provider(generation: Generation) -> str:
    return generation.first_request.provider if generation.first_request else ""


def of_versions(outputs: Sequence[Asset], project: Path | None) -> tuple[VersionRecord, ...]:
    return tuple(
        VersionRecord(id=each.id, created=_iso(each.pinned), **vars(_file_record(each.file, project)))
        for each in outputs
        if each.file and each.pinned
    )


def full(
    image: Image, children: Sequence[str], exports: Sequence[Asset], project: Path | None, now: float
) -> FullRecord:
    record, generation = result(image, project, now), image.generation
    of_its_file = _file_fields(image.asset)
    if not generation:
        record = replace(record, created=_iso(image.asset.created), project=image.asset.project)
        return FullRecord(**vars(record), **of_its_file, batch=image.asset.batch)
    request, receipt = generation.request, generation.receipt
    own = [asset.request for asset in (image.asset, *(exports if image.asset.is_a_cell else ())) if asset.request]
    record = replace(
        record,
        prompt=[*own, request][0].prompt,  # a cell's own, and not its sheet's
        created=_iso(generation.created),
        project=image.asset.project or generation.project,
        instead_of=_replaced_provider(generation),
        provider=request.provider,  # an export's short record leaves out these three
        model=request.model,
        parents=generation.parents,
    )
    return FullRecord(
        **vars(record),
        **of_its_file,
        batch=generation.batch,
        resumable=generation.is_resumable,
        request=_request_record(image, generation),
        references=tuple(reference.source for reference in request.references),
        redo_of=generation.redo_of,
        is_an_edit=image.before is not None,
        mask=request.mask.source if request.mask and not request.extending else None,
        children=tuple(children),
        exports=tuple(_export_record(each, record.project, project) for each in exports if each.file),
        wait=_wait_record(generation, now),
        attempts=tuple(AttemptRecord(_iso(each.started), each.seconds, each.error) for each in generation.attempts),
        duration_seconds=_duration(generation),
        usage=receipt.usage,
        revised_prompt=receipt.revised_prompt,
        task=receipt.task.id if receipt.task else None,
        link=receipt.link,
        reply_shape=receipt.layout,
        key_source=generation.key_source,
    )


def _export_record(export: Asset, its_images_project: Path | None, project: Path | None) -> ExportRecord:
    assert export.file
    is_anothers = its_images_project is not None and export.project not in (None, its_images_project)
    is_elsewhere = is_anothers or export.place not in (None, export.file.path)
    return ExportRecord(id=export.id, is_elsewhere=is_elsewhere, **vars(_file_record(export.file, project)))


def _file_fields(asset: Asset) -> dict[str, Any]:
    step = asset.last_step(Layers) if asset.has_layers else None
    modified = asset.file.path.stat().st_mtime if asset.file and files.is_present(asset.file) else 0
    return {
        "is_an_atlas": asset.encoding.combine == "atlas" and asset.state == "written",
        "is_a_cell": asset.is_a_bought_cell,
        "is_an_export": asset.is_export,
        "is_the_users_own": asset.is_export and not asset.sources,
        "place": asset.place,
        "modified": modified if asset.pinned and modified > asset.pinned else None,
        "layers": tuple(layer_as_argument(layer, asset.project) for layer in step.layers) if step else (),
    }


def layer_as_argument(layer: Layer, project: Path | None) -> dict[str, Any]:
    """Return the argument that would set a layer again. A logo is named by its file, or by its copy if that is gone."""
    logo = (project or Path()) / layer.image_path if layer.image_path else None
    argument = {
        "text": layer.text or None,
        "image": str(logo) if logo and logo.is_file() else layer.image and f"logo_{layer.image[:10]}",
        "place": layer.place,
        "size": layer.size,
        "font": f"font_{layer.font_file[:10]}" if layer.font_file else layer.font,
        "bold": layer.bold,
        "color": layer.colour and f"#{bytes(layer.colour).hex()}",
        "background": layer.background and f"#{bytes(layer.background).hex()}",
        "opacity": layer.opacity if layer.opacity < 1 else None,
    }
    return {name: value for name, value in argument.items() if value is not None}


def of_upload(name: str, path: Path) -> FullRecord:
    """Return a record for an upload, so that a page can show it like any other image."""
    file = files.measured(path)
    width, height = file.pixels
    own_name = uploads.own_name(path).name
    return FullRecord(
        id=name,
        status="done",
        batch=name,
        subject=own_name,
        width=width,
        height=height,
        format=file.format,
        bytes=file.bytes,
    )


def _request_record(image: Image, generation: Generation) -> RequestRecord:
    request, resize = generation.request, image.asset.sizing
    return RequestRecord(
        size=request.model_size.size,
        ratio=request.model_size.ratio,
        quality=request.quality,
        background=request.background,
        seed=request.seed,
        exact=resize.size if sizes.exact_of(resize.size) else None,
        crop=resize.ratio,
        format=image.asset.encoding.format,
        fit="extend" if request.extending else None,
    )


def _wait_record(generation: Generation, now: float) -> WaitRecord | None:
    if not generation.wait:
        return None
    return WaitRecord(generation.wait.reason, max(0, round(generation.wait.until - now)), providers_words(generation))


def _duration(generation: Generation) -> float | None:
    if generation.is_open or not generation.attempts:
        return None
    last = generation.attempts[-1]
    return None if last.seconds is None else round(last.started + last.seconds - generation.created, 1)


def markdown(text: str, path: Path) -> str:
    alt = re.sub(r"[\\\[\]<>`]", r"\\\g<0>", shortened(" ".join(text.split()), _SHORT_ALT))
    target = re.sub(r"[<>]", r"\\\g<0>", path.as_posix())
    mark = "" if path.suffix.lower() in (".pdf", ".pptx") else "!"
    return f"{mark}[{alt}](<{target}>)"


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
