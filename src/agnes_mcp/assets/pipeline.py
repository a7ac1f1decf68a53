"""The one way from a source to a file's bytes, for generating and exporting alike: steps, then an encoder."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.destinations import writable_format
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.encoders import ENCODERS, Encoded
from agnes_mcp.assets.steps import Resources, apply_all
from agnes_mcp.domain import Asset, Encoding, Pad, Pixels, Resize, SourceFile, Step
from agnes_mcp.imaging import ImageInfo, Picture
from agnes_mcp.messages import Message


@dataclass(frozen=True)
class Rendering:
    data: bytes
    info: ImageInfo
    preview: bytes | None
    notes: tuple[Message, ...]
    doubt: Message | None
    is_its_source: bool  # byte for byte


class Pipeline:
    """For the assets of one source. That is decoded once, and cut out once for all its sizes."""

    def __init__(self, source: Draft, resources: Resources) -> None:
        self._source, self._resources = source, resources
        self._shared_steps: tuple[Step, ...] = ()
        self._shared = source

    def render(self, asset: Asset) -> Rendering:
        drafts = [self._after(steps) for steps in _steps_of_each_picture(asset)]
        file_format = _format_of(asset, drafts[0])
        if unchanged := _unchanged_file(asset, drafts[0], file_format):
            encoded = Encoded(unchanged, drafts[0].whole.picture)
        else:
            encoded = ENCODERS[file_format](drafts, asset.encoding)
        return Rendering(
            encoded.data,
            imaging.identify(encoded.data),
            preview_of(encoded.picture) if asset.preview else None,
            encoded.notes,
            drafts[0].doubt,
            is_its_source=encoded.data is self._source.data,
        )

    def _after(self, steps: Sequence[Step]) -> Draft:
        shared = tuple(itertools.takewhile(lambda step: not isinstance(step, Resize | Pad), steps))
        if shared != self._shared_steps:
            self._shared, self._shared_steps = apply_all(shared, self._source, self._resources), shared
        return apply_all(steps[len(shared) :], self._shared, self._resources)


def _steps_of_each_picture(asset: Asset) -> list[Sequence[Step]]:
    """A file holds one picture, but an icon one for each of its sizes."""
    if not asset.encoding.icon_sizes:
        return [asset.steps]
    return [
        [replace(step, size=size) if isinstance(step, Resize | Pad) else step for step in asset.steps]
        for size in asset.encoding.icon_sizes
    ]


def _format_of(asset: Asset, draft: Draft) -> str:
    encoding = asset.encoding
    if encoding.format == "jpg" and encoding.any_format and imaging.is_cut_out(draft.whole.picture):
        return "png"
    return encoding.format or writable_format(draft.whole.info.format) or "png"


def _unchanged_file(asset: Asset, draft: Draft, file_format: str) -> bytes | None:
    """The source's own bytes, if they already are what is wanted."""
    whole, data = draft.whole, draft.data
    is_the_same_picture = draft.is_uncropped and draft.pixels == draft.crop.size and whole.orientation == 1
    if not data or not is_the_same_picture or file_format != whole.info.format or whole.info.flawed:
        return None
    if isinstance(asset.sources[0], SourceFile):
        # A camera's file may tell where its owner lives, and an export is made to be published.
        data = None if whole.altered or whole.animated else imaging.stripped(data, file_format)
    if data and asset.is_export:
        data = imaging.with_provenance_if_bare(data, file_format, whole.provenance)
    return data if data and _fits(asset, len(data)) else None


def _fits(asset: Asset, length: int) -> bool:
    return not asset.encoding.max_bytes or length <= asset.encoding.max_bytes


def is_likely_to_need_work(asset: Asset) -> bool:
    """As far as can be told before the original is there."""
    has_plain_steps = asset.steps == (sizes.resize_to(None, None),)
    return bool(asset.destination or asset.preview) or not has_plain_steps or asset.encoding != Encoding()


def needs_no_work(asset: Asset, original: ImageInfo, length: int) -> bool:
    """Whether the original is known to serve as it is, without its pixels being looked at."""
    if asset.destination or asset.preview or original.flawed or not _fits(asset, length):
        return False
    if asset.encoding.format not in (None, original.format):
        return False
    return all(
        isinstance(step, Resize) and sizes.result(step, original.pixels) == original.pixels for step in asset.steps
    )


def scale_needed(assets: Sequence[Asset], source: Pixels) -> float:
    """How much of a source's detail the largest of its assets can use."""
    scales = []
    for first, *_ in (steps for asset in assets for steps in _steps_of_each_picture(asset)):
        pixels = sizes.export_pixels(source, first.size, first.ratio) if isinstance(first, Resize | Pad) else None
        scales.append(max(pixels.width / source.width, pixels.height / source.height) if pixels else 1)
    return max(scales)


def preview_of(picture: Picture) -> bytes | None:
    """A preview can be made later, so no trouble with it may cost the file."""
    try:
        return imaging.preview(picture)
    except (MemoryError, OSError):
        return None
