"""Planning an export: for each source and size, an asset with its steps and its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import destinations, files
from agnes_mcp.assets.destinations import Out
from agnes_mcp.assets.sources import source_of
from agnes_mcp.config.settings import Settings
from agnes_mcp.domain import (
    Asset,
    AssetSource,
    CutOut,
    Destination,
    Encoding,
    Fill,
    Image,
    Pad,
    Resize,
    SourceFile,
    Step,
    Trim,
)
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files.paths import on_any_disk
from agnes_mcp.messages import Message
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import OwnResults, SourceResolver
from agnes_mcp.service.library.sources import Source

MAX_FILES = 200
_ICON_EDGES, _LARGEST_ICON = (16, 32, 48), 256


@dataclass(frozen=True)
class SourceAssets:
    source: Source
    assets: Sequence[Asset]  # one for each size


@dataclass(frozen=True)
class ExportPlan:
    sources: Sequence[SourceAssets]
    notes: tuple[Message, ...]


def plan_export(service: Service, settings: Settings, call: Export) -> ExportPlan:
    """All is checked before the slow part, and before any file is written."""
    access = service.access(settings)
    out = destinations.parse_out(call.out, call.format, call.overwrite, access) if call.out else None
    finish = _Finish(call, out)
    finish.check()
    resolver = SourceResolver(service, settings)
    results = OwnResults(out, finish.has_made) if out else None
    sources = resolver.many("image", call.image, MAX_FILES // len(finish.file_sizes), results)

    template = Asset(
        is_export=True,
        output_dir=settings.output_dir,
        private=not settings.values.history,
        preview=settings.values.preview and service.caller.is_model,
    )
    assets = [finish.asset(template, source, size) for source in sources for size in finish.file_sizes]
    if out:
        wanted = [
            _destination(out, finish, len(sources), source, size) for source in sources for size in finish.file_sizes
        ]
        assets = _placed(assets, wanted)
        _check_sources_are_spared(assets, sources)
    count = len(finish.file_sizes)
    grouped = [SourceAssets(source, assets[n * count : (n + 1) * count]) for n, source in enumerate(sources)]
    return ExportPlan(grouped, (*([out.note] if out and out.note else []), *resolver.notes))


class _Finish:
    """What the call does to each of its pictures."""

    def __init__(self, call: Export, out: Out | None) -> None:
        self._call, self._out = call, out
        self._is_icon = call.format == "ico" or (out is not None and out.is_icon)
        self._named_format = "ico" if self._is_icon else (out.format if out else None) or call.format
        self._is_transparent = (call.background or "").lower() == "transparent"
        self._colour = imaging.colour_of(call.background) if call.background else None
        given: list[str | None] = [*dict.fromkeys(call.sizes)] or [call.size]
        self._icon_sizes = _icon_sizes(given) if self._is_icon else ()
        self.file_sizes = [None] if self._is_icon else given

    def check(self) -> None:
        call = self._call
        if call.background and not (self._is_transparent or self._colour):
            raise Refusal("call.colour", text=quoted(call.background))
        if self._is_transparent and self._named_format == "jpg":
            raise Refusal("call.transparent_jpeg")
        for pixels in map(sizes.exact_of, self._icon_sizes):
            if not pixels or pixels.aspect != 1 or pixels.width > _LARGEST_ICON or call.ratio not in (None, "1:1"):
                raise Refusal("call.icon_size", limit=_LARGEST_ICON)

    def asset(self, template: Asset, source: Source, size: str | None) -> Asset:
        self.width_of(source, size)  # refuses a size that is too large in this source's shape
        generation = source.image.generation if source.image else None
        return replace(
            template,
            sources=self._sources(source),
            steps=self._steps(size),
            encoding=self._encoding(source, size),
            generation=generation.id if generation else None,
            subject=source.unique_stem,
            made_from=source.path,
            private=generation.private if generation else template.private,
        )

    def width_of(self, source: Source, size: str | None) -> int | str | None:
        """That of a file, if it can be told before the picture is read."""
        if self._call.fit == "subject" and not self._call.ratio:
            pixels = sizes.exact_of(size)
        else:
            pixels = sizes.export_pixels(source.info.pixels, size, self._call.ratio)
        if pixels:
            return pixels.width
        return size[:-1] if size and size.endswith("w") else None

    def has_made(self, image: Image) -> bool:
        """Exports to the same names are the same. Into a mere folder, they must also do the same."""
        asset = image.asset
        if not asset.is_export or not files.is_intact(asset.file):
            return False
        if self._out and not self._out.is_folder:
            return True
        named_format = None if asset.encoding.any_format else asset.encoding.format
        return named_format == self._named_format and asset.steps in map(self._steps, self.file_sizes)

    def _sources(self, source: Source) -> tuple[AssetSource, ...]:
        if isinstance(source.content, bytes):
            return (SourceFile(path=Path(), temporary=True),)  # it has no path until the export starts
        if source.image and self._is_transparent:
            return (source_of(source.image, before_its_jpeg=True),)
        return (source.content,)

    def _steps(self, size: str | None) -> tuple[Step, ...]:
        call, steps = self._call, list[Step]()
        if self._is_transparent:  # in a border, a photo keeps its own background
            steps.append(CutOut(required=False) if call.fit == "pad" else CutOut(matting=True))
        if call.fit == "subject":
            steps.append(Trim())
        if call.fit == "crop":
            is_anchored = call.anchor != "center" or ("anchor" in call.model_fields_set and bool(size or call.ratio))
            steps.append(Resize(size=size, ratio=call.ratio, anchor=call.anchor if is_anchored else None))
        else:
            clear = call.background is not None or self._is_icon or call.fit == "subject"
            steps.append(Pad(size=size, ratio=call.ratio, anchor=call.anchor, clear=clear))
        if self._colour:
            steps.append(Fill(colour=self._colour))
        return tuple(steps)

    def _encoding(self, source: Source, size: str | None) -> Encoding:
        call, inherited = self._call, destinations.inherited_format(source.info.format)
        if inherited == "jpg" and self._is_transparent:
            inherited = "png"
        has_its_own_size = source.image is not None and source.image.asset.file is not None and not call.ratio
        return Encoding(
            format=self._named_format or inherited,
            any_format=self._named_format is None,
            max_bytes=call.max_kb * 1000 if call.max_kb else None,
            keeps_pixels=size is not None or has_its_own_size,
            icon_sizes=self._icon_sizes,
        )


def _icon_sizes(given: Sequence[str | None]) -> tuple[str, ...]:
    square = [sizes.with_both_edges(size, None, 1) for size in given]
    return tuple(dict.fromkeys(size for size in square if size)) or tuple(f"{edge}x{edge}" for edge in _ICON_EDGES)


def _destination(out: Out, finish: _Finish, sources: int, source: Source, size: str | None) -> Destination:
    name, width, has_many_sizes = source.unique_stem, finish.width_of(source, size), len(finish.file_sizes) > 1
    out = out.for_sources(sources)
    if has_many_sizes:
        out = out.telling_apart("width")
    stem = f"{name}-{width or size}" if has_many_sizes and "width" not in out.slots else name
    return out.filled(name=name, subject=name, width=width).destination(stem)


def _placed(assets: Sequence[Asset], wanted: Sequence[Destination]) -> list[Asset]:
    destinations.check_folders(wanted)
    placed = []
    for asset, asked, unique in zip(assets, wanted, destinations.unique_names(wanted), strict=True):
        destination = unique if unique == asked else replace(unique, exact=False)
        destination = destinations.spelled_as(destination, asset.encoding.format, asset.made_from)
        destinations.check_free(destination, asset.encoding.format)
        placed.append(replace(asset, destination=destination))
    return placed


def _check_sources_are_spared(assets: Sequence[Asset], sources: Sequence[Source]) -> None:
    """A source may be replaced by its own export, which has read it by then, but by no other."""
    paths = {on_any_disk(source.path) for source in sources if source.path}
    for asset in assets:
        is_replacing = asset.destination is not None and asset.destination.overwrite
        if is_replacing and asset.path and asset.path != asset.made_from and on_any_disk(asset.path) in paths:
            raise Refusal("outputs.own_source", path=asset.path)
