"""Taking images out of the history, and telling first what would go with them."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets import files, inputs, originals, uploads
from agnes_mcp.domain import Asset, Generation, ImageFile, SourceFile
from agnes_mcp.domain.file import REPLACED_FOLDER
from agnes_mcp.errors import DamagedRecord, Refusal
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.context import CONSOLE, Service
from agnes_mcp.service.library import lookup
from agnes_mcp.service.library.projects import Project
from agnes_mcp.store import Tables

_PAGE_SIZE = 1000  # keeps each transaction short enough for other processes to get a turn
_CLOCK_SLACK = 2  # FAT keeps a file's time to two seconds


class Deletion(Frozen, kw_only=True):
    removed: int
    files: Sequence[Path]  # unchanged since we wrote them, so deleted on request
    changed: Sequence[Path]  # someone's own work by now, so never deleted
    unfetched: Sequence[str]  # the links or task ids of images that were made but never saved
    pasted: int  # references that have no file outside the history
    shared: int = 0  # pictures that stay in the history, since another project uses them
    unseen: Sequence[Path] = ()


class Clearing(Frozen):
    removed: int
    kept: int


def preview_deletion(service: Service, ids: Sequence[str]) -> Deletion:
    return _plan_deletion(service, ids)[0]


def delete(service: Service, ids: Sequence[str], *, with_files: bool, only: Collection[str] | None = None) -> Deletion:
    """Remove images from the history and, with `with_files`, delete their files.

    `only` lists the files that the user was shown. Any other file has appeared since, and stays. If a file cannot be
    deleted, every record stays, so that the call can be repeated.
    """
    deletion, doomed = _plan_deletion(service, ids)
    if only is not None:
        unseen = [path for path in deletion.files if str(path) not in only]
        deletion = replace(deletion, files=[path for path in deletion.files if path not in unseen], unseen=unseen)
    if with_files:
        for path in deletion.files:
            disk.remove(path)
    service.forget(doomed)
    return deletion


def clear(service: Service) -> Clearing:
    """Empty the history, except where a picture has yet to be fetched. Files stay, renamed to hide their prompts."""
    service.recover()
    with service.database.reading() as tables:
        damaged = tables.generations.damaged_ids()
        exports = [
            asset_id
            for private in (False, True)
            for asset_id in tables.assets.ids_without_a_generation(private=private, before=math.inf)
        ]
        unnamed = [asset for asset in map(tables.assets.get, exports) if asset and not asset.destination]
    _strip_prompts_from_export_names(unnamed)
    if damaged or exports:
        service.forget([*damaged, *exports])
    uploads.discard_all(service.home.uploads)
    with service.database.writing() as tables:
        tables.origins.forget_all()
    listed, private = _clear_finished(service, private=False), _clear_finished(service, private=True)
    return Clearing(len(damaged) + listed.removed + private.removed, listed.kept + private.kept)


def _strip_prompts_from_export_names(exports: Sequence[Asset]) -> None:
    """Rename the exports named after a generated picture, however indirectly, as a deck is after its first slide."""
    named_after_prompts = set[Path | None]()
    for asset in sorted(exports, key=lambda asset: asset.created):
        is_generated = any(isinstance(source, SourceFile) and source.generated for source in asset.sources)
        has_an_originals_name = originals.ORIGINAL_NAME.fullmatch(f"{asset.subject}.png")
        if asset.file and (is_generated or has_an_originals_name or asset.made_from in named_after_prompts):
            named_after_prompts.add(asset.file.path)
            if files.is_present(asset.file):
                files.rename(asset.file.path, f"{originals.private_stem(asset)}-{asset.file.pixels}")


def _clear_finished(service: Service, *, private: bool) -> Clearing:
    removed = kept = 0
    while True:
        with service.database.reading() as tables:
            finished = tables.generations.finished(private=private, before=math.inf, limit=_PAGE_SIZE + kept)
        doomed = [generation for generation in finished if not generation.is_resumable]
        kept = len(finished) - len(doomed)
        if not doomed:
            return Clearing(removed, kept)
        for generation in doomed:
            _strip_prompt_from_file_names(service, generation)
        service.forget([generation.id for generation in doomed])
        removed += len(doomed)


def _strip_prompt_from_file_names(service: Service, generation: Generation) -> None:
    """Rename the generation's files that we named after its prompt. If that fails, the record stays for another try."""
    with service.database.reading() as tables:
        unnamed = [asset.file for asset in tables.files_of(generation) if asset.file and _has_our_name(asset)]
    stem = originals.private_stem(generation)
    wanted = {file.path: f"{stem}-{file.pixels}" for file in unnamed if files.is_present(file)}
    original = generation.original
    if original and files.is_present(original) and originals.ORIGINAL_NAME.fullmatch(original.path.name):
        wanted[original.path] = stem
    for path, new_stem in wanted.items():
        if not path.name.startswith(stem):
            files.rename(path, new_stem)


def _has_our_name(asset: Asset) -> bool:
    """Return whether the asset's file lies in the output folder under a name that no caller gave."""
    assert asset.file
    path = asset.file.path
    is_a_replaced_rows = path.parent.name == REPLACED_FOLDER and originals.ROW_NAME.fullmatch(path.name) is not None
    return is_a_replaced_rows or not asset.destination


def _plan_deletion(service: Service, ids: Sequence[str]) -> tuple[Deletion, list[str]]:
    """Return what deleting these images would do, and the ids of the records to remove."""
    service.recover()
    with service.database.reading() as tables:
        damaged = [name for name in ids if _is_damaged(tables, name)]
        project = lookup.project_of(service, tables)
        single = [each for each in map(tables.assets.get, ids) if each and _is_deleted_alone(tables, each)]
        cells = [tables.image_of(asset) for asset in single if asset.is_a_bought_cell]
        single += [asset for cell in cells for asset in tables.files_showing(cell)]
        others = {*damaged, *(asset.id for asset in single)}
        generations = lookup.generations_named(service, tables, [name for name in ids if name not in others])
        images = [*map(tables.main_image, generations), *map(tables.image_of, single)]
        if unfinished := [image.id for image in images if image.is_open]:
            raise Refusal("history.unfinished", unfinished=unfinished)

        named = {image.asset.project for image in images} - {None}

        def is_closed(asset: Asset) -> bool:
            """Return whether the asset's file is another project's. The console acts in the named images' projects."""
            is_elsewhere = service.caller == CONSOLE and bool(named) and asset.project not in (None, *named)
            is_anothers = is_elsewhere or project.is_off_limits_to(service.caller, asset)
            return is_anothers and asset.place is not None and asset.place.exists()

        # A picture that another project still uses stays in the history, and only this project's files go.
        shared = [each for each in generations if any(map(is_closed, tables.files_of(each)))]
        generations = [each for each in generations if each not in shared]
        single += [asset for each in shared for asset in tables.files_of(each)]
        here = [asset for asset in map(project.localise_asset, single) if not is_closed(asset)]
        if single and not here and not (generations or damaged):
            raise Refusal("history.other_project", id=ids[0], project=single[0].project)
        atlases = [*here, *(asset for each in generations for asset in tables.files_of(each))]
        owned = [(file, each) for each in generations for file in _existing_files_of(project, tables, each)]
    is_untouched = {file.path: _is_untouched(file, generation) for file, generation in owned}
    written = [each.file for each in here if each.file and each.sources]  # one without a source was only found
    is_untouched |= {file.path: files.is_intact(file) for file in written if files.is_present(file)}
    for atlas in atlases:
        if atlas.atlas_data and atlas.file and is_untouched.get(atlas.file.path):
            beside = files.atlas_data_beside(atlas.file.path)
            is_untouched |= {beside: found.digest == atlas.atlas_data} if (found := files.content_at(beside)) else {}
    mains = {generation.main_asset for generation in shared} | {generation.id for generation in shared}
    others = {*damaged, *(asset.id for asset in single if not is_closed(asset) and asset.id not in mains)}
    receipts = [each.receipt for each in generations if each.is_resumable]
    sent = {reference.source for each in generations for reference in each.request.references}
    deletion = Deletion(
        removed=len(generations) + len(others),
        files=[path for path in is_untouched if is_untouched[path]],
        changed=[path for path in is_untouched if not is_untouched[path]],
        unfetched=[receipt.link or (receipt.task.id if receipt.task else "") for receipt in receipts],
        pasted=sum(map(inputs.is_upload, sent)),
        shared=len(shared),
    )
    return deletion, [*others, *(each.id for each in generations)]


def _is_damaged(tables: Tables, image_id: str) -> bool:
    try:
        tables.generations.get(image_id)
    except DamagedRecord:
        return True
    return False


def _is_deleted_alone(tables: Tables, asset: Asset) -> bool:
    """Return whether deleting the asset leaves its generation. Deleting a main asset deletes the generation too."""
    with suppress(DamagedRecord):
        generation = tables.generations.get(asset.generation or "")
        return not generation or asset.id not in (generation.id, generation.main_asset)
    return False


def _existing_files_of(project: Project, tables: Tables, generation: Generation) -> list[ImageFile]:
    found = [generation.original, *(project.localise_asset(asset).file for asset in tables.files_of(generation))]
    return [file for file in found if file and files.is_present(file)]


def _is_untouched(file: ImageFile, generation: Generation) -> bool:
    """Return whether the file is as we wrote it. Without a digest, as in an older record, its date must agree too."""
    if not files.is_intact(file):
        return False
    return bool(file.digest) or file.path.stat().st_mtime <= max(generation.created, generation.updated) + _CLOCK_SLACK
