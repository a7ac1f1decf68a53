"""Planning an export: for each source, cell and size, an asset with its place."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp.assets import destinations
from agnes_mcp.assets.destinations import Out
from agnes_mcp.assets.files import atlas_data_beside, is_atlas_data
from agnes_mcp.assets.pipeline import Pipeline
from agnes_mcp.assets.sources import source_before_layers, source_of
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import (
    Ask,
    Asset,
    AssetSource,
    Destination,
    Icon,
    Layers,
    Original,
    Pack,
    PixelArt,
    Resize,
    SourceFile,
    Split,
)
from agnes_mcp.domain.ask import hashed
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.arguments import MAX_FILES, Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.library import dependants
from agnes_mcp.service.library.lookup import is_batch_id
from agnes_mcp.service.library.resolve_sources import OwnResults, SourceResolver
from agnes_mcp.service.library.sources import Source, resources_of
from agnes_mcp.service.making.planning.export_recipe import Recipe
from agnes_mcp.service.making.planning.layers import LayerPlanner, note_on_what_is_replaced
from agnes_mcp.service.making.planning.targets import TargetPlanner
from agnes_mcp.service.making.wanted import Plan, Wanted


class ExportPlan(Plan, kw_only=True):
    sources: Sequence[Sequence[Source]]  # of each wanted file: one, unless they are combined
    pipeline: Pipeline | None = None  # of the only source, if that had to be read to count its cells


class _ExportFile(Frozen):
    """One file to export, before its size is chosen."""

    sources: Sequence[Source]
    cell: int | None = None
    cells: int = 1  # how many cells its source has


def plan_export(service: Service, settings: Settings, call: Export) -> ExportPlan:
    """Return the plan for an export, checking the whole call before any file is written."""
    resolver = SourceResolver(service, settings)
    named = f"{call.out}/" if call.out and call.out.endswith((".xcassets", ".appiconset")) else call.out
    out = destinations.parse_out(named, call.format, call.overwrite, resolver.access) if named else None
    target = TargetPlanner(call, out, settings.project.folder) if call.target else None
    recipe = Recipe(call, out)
    recipe.check()
    own_results = OwnResults(out, recipe.has_made) if out else None
    sources = resolver.many("image", call.image, MAX_FILES, own_results, repeats=recipe.joins and not call.split)
    if recipe.joins:
        sources = without_earlier_joins(service, sources)
    elif target and target.is_a_pack:
        sources = _without_covers(service, sources) or sources
    if len(sources) > 1 and recipe.is_of_frames and all(map(_is_pixel_art, sources)):  # a lone source keeps its steps
        call = call.model_copy(update={"pixel_art": True})
        recipe = Recipe(call, out)
    recipe.check_sources(sources)
    if call.pixel_art and len(sources) > 1:
        recipe.palette = _shared_palette(service, sources)
    recipe.is_one_figure = recipe.is_of_frames and _are_movements_of_one_figure(sources)

    files, pipeline = _files_of(service, recipe, sources)
    layers = LayerPlanner(service, resolver)
    planner = _AssetPlanner(service, bare_export(service, settings), layers, files)
    planned = planner.plan_target(target) if target else planner.plan_sizes(call, recipe, out)
    if len(planned) > MAX_FILES:
        raise Refusal("call.too_many_files", total=len(planned), limit=MAX_FILES)
    assets = [layers.keep_picture_under_layers(asset, file.sources) for asset, file in planned]
    if out:
        assets = _with_final_destinations(assets)
        _check_sources_are_spared(assets, sources)
    folder = _only_folder_of(call, sources)
    if folder and recipe.joins and not call.split:
        assets = [replace(asset, folder=dependants.as_given(folder, asset.path)) for asset in assets]
    elif folder and target and target.is_a_pack and out and out.path != folder:
        listing, pack = dependants.as_given(folder, None), _pack_of(call, layers)
        assets = [each if each.last_step(Icon) else replace(each, folder=listing, pack=pack) for each in assets]
    notes = (
        *filter(None, [out.note if out else None, note_on_what_is_replaced(call.layers, sources)]),
        *resolver.notes,
        *(target.notes(sources, len(files)) if target else ()),
    )
    numbered = target.numbered_files() if target else out.numbered_files() if out else ()
    return ExportPlan(
        wanted=[Wanted(asset=asset, asking="export") for asset in assets],
        sources=[file.sources for _, file in planned],
        pipeline=pipeline,
        numbered_files=[path for path in numbered if path not in [source.path for source in sources]],
        copies=layers.copies,
        companions=target.companions if target else {},
        notes=lambda: notes,
    )


class _AssetPlanner(Frozen):
    service: Service
    template: Asset
    layers: LayerPlanner
    files: Sequence[_ExportFile]

    def plan_sizes(self, call: Export, recipe: Recipe, out: Out | None) -> list[tuple[Asset, _ExportFile]]:
        planned = []
        for file in self.files:
            own, layers = recipe.for_source(file.sources[0]), _layers_for(self.layers, call, self.files, file)
            for size in own.file_sizes:
                asset = _draft_asset(self.service, self.template, own, file, size, layers)
                destination = _destination(out, own, self.files, file, size) if out else None
                planned.append((replace(asset, destination=destination), file))
        return planned

    def plan_target(self, target: TargetPlanner) -> list[tuple[Asset, _ExportFile]]:
        target.check_sources([file.sources[0] for file in self.files])
        planned = []
        for row in target.rows:
            for index, file in enumerate(self.files if row.is_numbered or target.is_for_each else self.files[:1]):
                export = target.export_of(row, file.sources[0], destinations.index_of(index, len(self.files)))
                layers, recipe = (
                    _layers_for(self.layers, export.call, self.files, file),
                    Recipe(export.call, export.out),
                )
                asset = _draft_asset(self.service, self.template, recipe, file, export.call.size, layers)
                planned.append((export.finish(asset), file))
        return planned


def bare_export(service: Service, settings: Settings) -> Asset:
    return Asset(
        is_export=True,
        is_a_choice=True,
        output_dir=settings.output_dir,
        project=settings.project.folder,
        private=not settings.values.history,
        preview=settings.values.preview and service.caller.is_model,
    )


def from_sources(service: Service, draft: Asset, sources: Sequence[Source], *, is_transparent: bool) -> Asset:
    """Return the draft with these sources, and with the generation, ask and privacy that follow from them."""
    image = sources[0].image if len(sources) == 1 else None
    generation = image.generation if image else None
    contents = [_content(service, each, is_transparent=is_transparent, of_many=len(sources) > 1) for each in sources]
    if isinstance(first := contents[0], SourceFile) and len(sources) == 1 and sources[0].info.animated:
        # The steps of a source see only its first frame.
        draft, contents = replace(draft, steps=(*first.steps, *draft.steps)), [replace(first, steps=())]
    return replace(
        draft,
        sources=tuple(contents),
        generation=generation.id if generation else None,
        is_a_cell=any(isinstance(step, Split) for step in draft.steps) or (image is not None and image.asset.is_a_cell),
        given=tuple(given for source in sources for given in source.as_given),
        asks=(Ask(picture="", look=hashed([source.digest for source in sources])),),
        private=generation.private if generation else draft.private,
    )


def from_the_frames_of(earlier: Asset, draft: Asset) -> Asset:
    """Return the draft changed to cut a generated animation's frames anew from its original."""
    encoding = replace(
        draft.encoding, combine=draft.encoding.combine or "animation", fps=draft.encoding.fps or earlier.encoding.fps
    )
    sources = (Original(generation=earlier.generation or ""),)
    return replace(draft, sources=sources, steps=(*earlier.all_steps, *draft.steps), encoding=encoding)


def without_earlier_joins(service: Service, sources: Sequence[Source]) -> list[Source]:
    """Drop from a folder's pictures any long picture or animation that was itself made from those pictures."""

    def is_made_of_the_others(path: Path) -> bool:
        return any(len(asset.sources) > 1 and asset.made_from in paths for asset in tables.assets.at(path))

    paths = {source.path for source in sources}
    with service.database.reading() as tables:
        return [each for each in sources if not (each.is_listed and each.path and is_made_of_the_others(each.path))]


def _without_covers(service: Service, sources: Sequence[Source]) -> list[Source]:
    """Drop from a folder's pictures the covers and tray icons that we made, if the folder is itself a pack."""
    with service.database.reading() as tables:
        pins = [tables.assets.pin(each.path) if each.is_listed and each.path else None for each in sources]
    return [source for source, pin in zip(sources, pins, strict=True) if not (pin and pin.last_step(Icon))]


def _pack_of(call: Export, planner: LayerPlanner) -> Pack:
    arguments = call.model_dump_json(exclude_defaults=True, exclude={"image", "out", "overwrite", "layers"})
    unfilled = {slot: f"{{{slot}}}" for slot in ("subject", "name", "index")}
    return Pack(arguments, None if call.layers is None else planner.step(call.layers, unfilled).layers)


def _only_folder_of(call: Export, sources: Sequence[Source]) -> Path | None:
    """Return the folder that the call names, if it names nothing else."""
    text, path = call.image[0], sources[0].path
    is_a_folder = len(call.image) == 1 and sources[0].is_listed and not (is_batch_id(text) or {"*", "?"} & set(text))
    return path.parent if path and is_a_folder else None


def _are_movements_of_one_figure(sources: Sequence[Source]) -> bool:
    """Return whether every source was generated as frames from the same first reference."""
    figures = set()
    for source in sources:
        generation = source.image.generation if source.image else None
        if not generation or not generation.request.frames or not generation.request.references:
            return False
        figures.add(generation.request.references[0].name)
    return len(figures) == 1


def _is_pixel_art(source: Source) -> bool:
    return source.image is not None and source.image.asset.last_step(PixelArt) is not None


def _shared_palette(service: Service, sources: Sequence[Source]) -> tuple[tuple[int, int, int], ...]:
    from agnes_mcp.imaging import pixel_art

    readable = [source for source in sources if not source.is_listed or source.is_readable(service)]
    with service.decoding:
        return tuple(pixel_art.palette_of(source.load(service).cropped_picture() for source in readable))


def _files_of(service: Service, recipe: Recipe, sources: Sequence[Source]) -> tuple[list[_ExportFile], Pipeline | None]:
    if not (split := recipe.split):
        return ([_ExportFile(sources)] if recipe.joins else [_ExportFile([source]) for source in sources]), None
    if recipe.joins:
        return [_ExportFile([source]) for source in sources], None
    files, pipeline = [], None
    for source in sources:
        if not (count := split.count):
            with source.naming(), service.decoding:
                pipeline = Pipeline(source.load(service), resources_of(service))
                count = len(pipeline.after(recipe.first_steps(source)))
        files += [_ExportFile([source], cell, count) for cell in range(count)]
        if (total := len(files) * len(recipe.file_sizes)) > MAX_FILES:
            raise Refusal("call.too_many_files", total=total, limit=MAX_FILES)
    return files, pipeline if len(sources) == 1 else None


def _layers_for(planner: LayerPlanner, call: Export, files: Sequence[_ExportFile], file: _ExportFile) -> list[Layers]:
    if call.layers is None:
        return []
    source, at = file.sources[0], next(at for at, each in enumerate(files) if each is file)
    asset, generation = (source.image.asset, source.image.generation) if source.image else (None, None)
    subject = asset.subject if asset and asset.request else generation.subject if generation else None
    slots = {"subject": subject or source.stem, "name": source.stem, "index": destinations.index_of(at, len(files))}
    return [planner.step(call.layers, slots if len(file.sources) == 1 else {})]


def _draft_asset(
    service: Service, template: Asset, recipe: Recipe, file: _ExportFile, size: str | None, layers: Sequence[Layers]
) -> Asset:
    first, of_many = file.sources[0], len(file.sources) > 1
    recipe.edges_of(first, size)  # refuses a size that is too large in this source's shape
    stem = (
        first.unique_stem
        if file.cell is None
        else f"{first.unique_stem}-{destinations.index_of(file.cell, file.cells)}"
    )
    draft = replace(
        template,
        steps=(*recipe.steps(first, size, cell=file.cell, of_many=of_many), *layers),
        encoding=recipe.encoding(first, size),
        subject=f"{stem}-all" if of_many else stem,
    )
    if draft.encoding.format in ("pdf", "pptx"):  # no preview of these formats can be made later
        draft = replace(draft, preview=True)
    asset = from_sources(service, draft, file.sources, is_transparent=recipe.is_transparent)
    earlier = recipe.frames_behind(first) if asset.generation else None
    return from_the_frames_of(earlier, asset) if earlier else asset


def _content(service: Service, source: Source, *, is_transparent: bool, of_many: bool) -> AssetSource:
    content, image, copies = source.content, source.image, service.home.references
    if isinstance(content, bytes):
        return SourceFile(path=Path(), temporary=True)  # it has no path until the export starts
    if of_many and source.layers and not source.info.animated:  # a deck needs the layers kept apart
        return (image and source_before_layers(image.asset, image.generation, copies)) or content
    if source.paper and isinstance(content, SourceFile) and not content.steps:
        content = replace(content, steps=(source.paper,))
    if of_many and source.path:
        return SourceFile(path=source.path, generated=image is not None, steps=tuple(filter(None, [source.paper])))
    return source_of(image, copies, before_its_jpeg=True) if image and is_transparent else content


def _destination(
    out: Out, recipe: Recipe, files: Sequence[_ExportFile], file: _ExportFile, size: str | None
) -> Destination:
    source, has_many_sizes = file.sources[0], len(recipe.file_sizes) > 1
    name, (width, height) = source.unique_stem, recipe.edges_of(source, size)
    out = out.for_sources(sum(not each.cell for each in files))
    if file.cell is not None:
        out = out.with_slot("index")
    if has_many_sizes and "height" not in out.slots:
        out = out.with_slot("width")
    # A cell is numbered within its sheet, unless the number is all that tells the files apart.
    if file.cell is not None and (out.is_folder or out.slots & {"name", "subject"}):
        index = destinations.index_of(file.cell, file.cells)
    else:
        index = destinations.index_of(next(at for at, each in enumerate(files) if each is file), len(files))
    parts = [name, "all" if len(file.sources) > 1 else None]
    parts.append(index if file.cell is not None and "index" not in out.slots else None)
    parts.append(str(width or size) if has_many_sizes and not out.slots & {"width", "height"} else None)
    filled = out.filled(name=name, subject=name, width=width, height=height, index=index)
    return filled.destination("-".join(filter(None, parts)))


def _with_final_destinations(assets: Sequence[Asset]) -> list[Asset]:
    wanted = [asset.destination for asset in assets if asset.destination]
    destinations.check_folders(wanted)
    placed = []
    for asset, asked, unique in zip(assets, wanted, destinations.unique_names(wanted), strict=True):
        destination = unique if unique == asked else replace(unique, exact=False)
        destination = destinations.keep_source_suffix(destination, asset.encoding.format, asset.made_from)
        placed.append(replace(asset, destination=destination))
    return placed


def _check_sources_are_spared(assets: Sequence[Asset], sources: Sequence[Source]) -> None:
    """Refuse to overwrite a source, except by its own export, which has read it by then."""
    paths = {on_any_disk(source.path) for source in sources if source.path}
    for asset in assets:
        is_replacing = asset.destination is not None and asset.destination.overwrite
        is_its_own = asset.path == asset.made_from and len(asset.sources) == 1
        if is_replacing and asset.path and not is_its_own and on_any_disk(asset.path) in paths:
            raise Refusal("outputs.own_source", path=asset.path)
        if is_replacing and is_its_own and _would_spoil_an_atlas(asset):
            raise Refusal("outputs.atlas_in_place", path=asset.path)


def _would_spoil_an_atlas(asset: Asset) -> bool:
    """Return whether the export would move an atlas's frames away from where its JSON file says they are."""
    moves_pixels = asset.encoding.combine != "atlas" and asset.steps != (Resize(),)
    return moves_pixels and asset.path is not None and is_atlas_data(atlas_data_beside(asset.path))
