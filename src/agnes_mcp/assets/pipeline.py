"""The one way from a source to a file's bytes, for generating and exporting alike: steps, then an encoder."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import movements, proofing, sources
from agnes_mcp.assets.destinations import writable_format
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.encoders import encoder_for
from agnes_mcp.assets.encoders.common import Encoded
from agnes_mcp.assets.steps import Resources, apply_all
from agnes_mcp.domain import (
    Asset,
    AssetSource,
    Cell,
    Crop,
    Encoding,
    Generation,
    Icon,
    Pad,
    Pixels,
    Resize,
    SourceFile,
    Split,
    Step,
    Stitch,
)
from agnes_mcp.errors import BadImage, Refusal, quoted
from agnes_mcp.files.paths import real_path
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import ImageInfo, Picture
from agnes_mcp.imaging.animation import AtlasFrame
from agnes_mcp.messages import Message, msg

_LOGO_EDGE = 1536


class Rendering(Frozen):
    data: bytes
    info: ImageInfo
    preview: bytes | None
    notes: tuple[Message, ...]
    doubt: Message | None
    is_its_source: bool  # byte for byte
    atlas: Sequence[AtlasFrame] = ()


class Pipeline:
    """The renderer of assets that share one source, which is decoded, cut out and split only once for them all."""

    def __init__(self, source: Draft, resources: Resources) -> None:
        self._source, self._resources = source, resources
        self._shared_steps: tuple[tuple[Step, ...], bool] | None = None
        self._shared: Sequence[Draft] | Refusal = ()

    def render(self, asset: Asset) -> Rendering:
        keeps_frames = self._source.whole.animated and _keeps_frames(asset)
        is_a_models_picture = not asset.is_export and self._source.prompt is not None
        if is_a_models_picture and not asset.last_step(Stitch):  # whose area may rightly have become plain
            proofing.check_not_blank(self._source)
        drafts = [draft for steps in _steps_of_each_picture(asset) for draft in self.after(steps, keeps_frames)]
        if is_a_models_picture:
            drafts[0] = proofing.with_notes(asset, self._source, drafts[0])
        file_format = _format_of(asset, drafts[0])
        unchanged = _unchanged_file(asset, drafts[0], file_format) if len(drafts) == 1 else None
        if unchanged:
            encoded = Encoded(unchanged, drafts[0].whole.picture, drafts[0].notes)
        else:
            encoded = encoder_for(file_format, asset.encoding, is_moving=keeps_frames)(drafts, asset.encoding)
        is_the_providers_own = unchanged is not None and unchanged is self._source.data
        dpi = asset.encoding.dpi or (None if is_the_providers_own else drafts[0].whole.dpi)
        return _finish_rendering(asset, encoded, dpi, drafts[0].doubt, self._source.data)

    def after(self, steps: Sequence[Step], with_frames: bool = False) -> list[Draft]:
        shared = tuple(itertools.takewhile(lambda step: not isinstance(step, Cell | Resize | Pad | Icon), steps))
        if (shared, with_frames) != self._shared_steps:
            drafts = sources.frames_of(self._source) if with_frames else [self._source]
            try:
                self._shared = list(apply_all(shared, drafts, self._resources))
            except Refusal as refusal:  # remembered, since every cell of the sheet would fail in the same way
                self._shared = refusal
            self._shared_steps = shared, with_frames
        if isinstance(self._shared, Refusal):
            raise self._shared
        return list(apply_all(steps[len(shared) :], self._shared, self._resources))


class Combining(Frozen):
    """The renderer of an asset that joins many sources or pages, which are read one at a time."""

    sources: Callable[[], Iterator[Draft]]
    resources: Resources

    def render(self, asset: Asset) -> Rendering:
        assert asset.encoding.format  # planning always sets a format for a combined file
        drafts = _RepeatableDrafts(lambda: iter(apply_all(asset.steps, self.sources(), self.resources)))
        encoded = encoder_for(asset.encoding.format, asset.encoding, is_moving=False)(drafts, asset.encoding)
        return _finish_rendering(asset, encoded, asset.encoding.dpi, None, None)


def renderer_for(
    assets: Sequence[Asset], generation: Generation | None, resources: Resources, at_hand: Draft | None
) -> Pipeline | Combining:
    """Return the renderer for assets that have the same sources. `at_hand` is the source, if it is loaded."""
    given, encoding = assets[0].sources, assets[0].encoding
    only = (at_hand or _load(given[0], assets, generation, resources)) if len(given) == 1 else None
    takes_pages = (encoding.combine or encoding.format in ("pdf", "pptx")) and not assets[0].last_step(Split)
    if only and not (takes_pages and only.whole.info.pages > 1):
        return Pipeline(only, resources)

    def pictures() -> Iterator[Draft]:
        loaded = [only] if only else (_load(source, assets, generation, resources) for source in given)
        if encoding.combine not in ("animation", "atlas"):
            return (page for draft in loaded for page in sources.pages_of(draft))
        return movements.named(map(sources.frames_in_file, given, loaded))

    return Combining(pictures, resources)


def _load(source: AssetSource, assets: Sequence[Asset], generation: Generation | None, resources: Resources) -> Draft:
    if isinstance(source, SourceFile) and not (source.generated or source.temporary):
        folder = source.path.parent  # checked when the call came, but a link put there since could lead anywhere
        if real_path(folder) != folder:
            raise Refusal("outputs.relinked", folder=folder)
    try:
        return sources.load(source, generation, resources, lambda pixels: scale_needed(assets, pixels))
    except BadImage as error:
        name = source.path.name if isinstance(source, SourceFile) and not source.temporary else assets[0].id
        raise Refusal("inputs.bad", which=quoted(name), problem=error.message) from None


class _RepeatableDrafts(Frozen):
    """Drafts that are made anew for each pass, since an encoder with a size limit may need several passes."""

    drafts: Callable[[], Iterator[Draft]]

    def __iter__(self) -> Iterator[Draft]:
        return self.drafts()


def _finish_rendering(
    asset: Asset, encoded: Encoded, dpi: int | None, doubt: Message | None, source: bytes | None
) -> Rendering:
    data, info, notes = encoded.data, encoded.info or imaging.identify(encoded.data), encoded.notes
    if dpi:
        data = imaging.with_dpi(data, info.format, dpi)
    if asset.encoding.dpi and info.format not in ("png", "jpg", "pdf"):
        notes = (*notes, msg("outputs.no_dpi", format=info.format))
    preview = preview_of(encoded.picture) if asset.preview else None
    return Rendering(data, info, preview, notes, doubt, is_its_source=data is source, atlas=encoded.atlas)


def _keeps_frames(asset: Asset) -> bool:
    encoding = asset.encoding
    holds_many = encoding.combine is not None or encoding.format in ("gif", "webp", "png")
    return (
        asset.is_export
        and holds_many
        and not any(isinstance(step, Icon) for step in asset.steps)
        and not asset.last_step(Split)
    )


def _steps_of_each_picture(asset: Asset) -> list[Sequence[Step]]:
    """Return the steps for each picture in the file. An icon has a picture for each size; other files have one."""
    if not asset.encoding.icon_sizes:
        return [asset.steps]
    return [
        [replace(step, size=size) if isinstance(step, Resize | Pad | Icon) else step for step in asset.steps]
        for size in asset.encoding.icon_sizes
    ]


def _format_of(asset: Asset, draft: Draft) -> str:
    encoding = asset.encoding
    if encoding.format == "jpg" and encoding.any_format and imaging.is_cut_out(draft.whole.picture):
        return "png"
    return encoding.format or writable_format(draft.whole.info.format) or "png"


def _unchanged_file(asset: Asset, draft: Draft, file_format: str) -> bytes | None:
    """Return a file with the source's own encoded pixels, if those already are what is wanted."""
    whole, data = draft.whole, draft.data
    is_the_same_file = file_format == whole.info.format and not whole.info.flawed and not asset.encoding.combine
    if not (data and draft.is_untouched and whole.orientation == 1 and is_the_same_file):
        return None
    if not _may_keep_its_metadata(asset, draft, data):
        data = imaging.with_only_its_label(data, whole)
    return data if data and _fits(asset, len(data)) else None


def _may_keep_its_metadata(asset: Asset, draft: Draft, data: bytes) -> bool:
    """Return whether the file may keep its source's metadata.

    Files get published, and metadata may hold a prompt, a workflow with its keys, or where a photo was taken.
    """
    if draft.prompt is None or draft.whole.info.has_its_recipe:
        return False
    is_the_original_itself = not (asset.destination or asset.is_export)
    return is_the_original_itself or imaging.has_only_signed_labels(data, draft.prompt)


def _fits(asset: Asset, length: int) -> bool:
    return not asset.encoding.max_bytes or length <= asset.encoding.max_bytes


def is_likely_to_need_work(asset: Asset) -> bool:
    """Guess, before the original has arrived, whether the asset will have to be built from it."""
    has_plain_steps = asset.steps == (sizes.resize_to(None, None),)
    return bool(asset.destination or asset.preview) or not has_plain_steps or asset.encoding != Encoding()


def needs_no_work(asset: Asset, original: ImageInfo, length: int) -> bool:
    """Return whether the original can serve as the asset's file unchanged, judging without decoding it."""
    if asset.destination or asset.preview or original.flawed or original.has_its_recipe or not _fits(asset, length):
        return False
    if proofing.may_be_blank(length, original.pixels.area):
        return False
    if asset.encoding.format not in (None, original.format) or asset.encoding.dpi:
        return False
    return all(
        isinstance(step, Resize) and sizes.result(step, original.pixels) == original.pixels for step in asset.steps
    )


def scale_needed(assets: Sequence[Asset], source: Pixels) -> float:
    """Return the scale at which to read a source so that the largest of its assets has enough detail."""
    if assets[0].last_step(Icon):
        return _scale_for_icons(assets[0], source)
    scales = []
    for first, *_ in (steps for asset in assets for steps in _steps_of_each_picture(asset)):
        pixels = sizes.export_pixels(source, first.size, first.ratio) if isinstance(first, Resize | Pad) else None
        scales.append(max(pixels.width / source.width, pixels.height / source.height) if pixels else 1)
    return max(scales)


def _scale_for_icons(asset: Asset, source: Pixels) -> float:
    """Return the scale at which a drawing's mark is sharp, even if it is a small part of the drawing."""
    part = crop.box.size if (crop := asset.last_step(Crop)) else source
    return max(1, _LOGO_EDGE / max(part))


def preview_of(picture: Picture) -> bytes | None:
    """Return a preview, or None if making it fails. It can be made later, so it must not cost the file."""
    try:
        return imaging.preview(picture)
    except (MemoryError, OSError):
        return None
