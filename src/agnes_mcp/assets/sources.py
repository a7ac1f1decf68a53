"""Choosing the source that an asset is built from, and reading it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.assets import cells, files
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.originals import ORIGINAL_NAME, ROW_NAME
from agnes_mcp.assets.steps import Resources, apply_all
from agnes_mcp.domain import (
    KEY_COLOURS,
    Asset,
    AssetSource,
    Cell,
    CutOut,
    Fill,
    Generation,
    Icon,
    Image,
    ImageFile,
    Layers,
    Original,
    Pad,
    PixelArt,
    Pixels,
    Resize,
    SourceFile,
    Split,
    Step,
    Stitch,
)
from agnes_mcp.errors import NotFound
from agnes_mcp.imaging import Decoded, ImageInfo, Provenance

_STILL_FORMATS = ("png", "jpg", "webp", "avif")
ScaleNeeded = Callable[[Pixels], float]  # how much of a file's detail will be used, where 1 is all of it


def source_of(image: Image, copies: Path, *, before_its_jpeg: bool = False) -> AssetSource:
    """Return the source that gives an image's picture as it is now, with as much detail as is still available.

    With `before_its_jpeg`, a cut-out that its JPEG file put on white keeps its transparency.
    """
    asset, generation, file = image.asset, image.generation, image.file
    if not file or not (files.is_present(file) or (generation and files.is_present(generation.original))):
        raise NotFound("history.file_gone", id=image.id)
    itself = SourceFile(path=file.path, generated=generation is not None)
    if files.is_present(file) and not files.is_intact(file):
        return itself
    if asset.has_layers and (under := source_before_layers(asset, generation, copies)):
        return Original(generation=generation.id, steps=under.steps) if generation and not _base_copy(asset) else under
    if not generation:
        return itself
    if not asset.file:
        return Original(generation=generation.id, steps=_cut_and_stitch_steps(asset))
    if files.is_present(file) and not _is_worth_rebuilding(asset, asset.file, generation):
        return itself

    steps = list(asset.all_steps)
    if asset.encoding.max_bytes:  # the file may have been shrunk to meet this limit
        steps.append(Resize(size=str(file.pixels)))
    if file.format == "jpg" and not before_its_jpeg:
        steps.append(Fill())
    return Original(generation=generation.id, steps=tuple(steps))


def source_before_layers(asset: Asset, generation: Generation | None, copies: Path) -> SourceFile | None:
    """Return the file that an output with layers started from, with its steps, or None if it is unavailable."""
    if not asset.file or asset.encoding.combine in ("atlas", "column") or asset.file.format in ("pdf", "pptx", "ico"):
        return None
    original = generation.original if generation and isinstance(asset.sources[0], Original) else None
    path = copies / name if (name := _base_copy(asset)) else original.path if original else None
    if not path or not path.is_file() or (asset.encoding.combine and not name):
        return None
    steps = (*asset.all_steps, Resize(size=str(asset.file.pixels))) if asset.encoding.max_bytes else asset.all_steps
    return SourceFile(path=path, generated=generation is not None, steps=steps, title=asset.file.path.stem)


def _base_copy(asset: Asset) -> str | None:
    return next((step.under for step in asset.all_steps if isinstance(step, Layers) and step.under), None)


def _cut_and_stitch_steps(asset: Asset) -> tuple[Step, ...]:
    steps = [step for step in asset.all_steps if isinstance(step, CutOut | Stitch | Split | Cell)]
    if asset.unfit:  # A sheet that could not be split can still be cut out, and nobody wants its key colour.
        steps = [step for step in steps if isinstance(step, CutOut) and asset.last_step(Split)]
    return tuple(replace(step, required=False) if isinstance(step, CutOut) else step for step in steps)


def _is_worth_rebuilding(asset: Asset, file: ImageFile, generation: Generation) -> bool:
    """Return whether rebuilding from the original gives more detail than the file has, and is worth the time."""
    original = generation.original
    if not original or not files.seems_intact(original) or file.format not in _STILL_FORMATS or asset.encoding.combine:
        return False
    if not asset.sources or not isinstance(asset.sources[0], Original):
        return False
    cut_out, stitch = asset.last_step(CutOut), asset.last_step(Stitch)
    has_lost_its_detail = (
        asset.last_step(PixelArt) or asset.last_step(Icon) or (asset.last_step(Pad) and not asset.last_step(Cell))
    )
    if has_lost_its_detail or (cut_out and cut_out.matting):
        return False
    is_all_of_it = file.format == "png" and file.pixels == (stitch.canvas.size if stitch else original.pixels)
    return not (is_all_of_it and (cut_out or stitch))


def load(
    source: AssetSource, generation: Generation | None, resources: Resources, scale: ScaleNeeded | None = None
) -> Draft:
    if isinstance(source, SourceFile):
        draft = of_bytes(files.read(source.path), None if source.steps else scale)
        is_generated = source.generated or draft.whole.provenance is not None
        stem, name = source.title or source.path.stem, f"{source.title}.png" if source.title else source.path.name
        is_named_after_a_prompt = is_generated and (ORIGINAL_NAME.fullmatch(name) or ROW_NAME.fullmatch(name))
        draft = replace(draft, title="" if source.temporary or is_named_after_a_prompt else stem)
        if source.generated:  # whether or not its file says so
            draft = replace(draft, whole=replace(draft.whole, provenance=draft.whole.provenance or Provenance()))
        return _replay_steps(source.steps, draft, resources)
    if not generation or not generation.original or not files.is_present(generation.original):
        raise NotFound("history.file_gone", id=source.generation)
    data = files.read(generation.original.path)
    original = of_original(generation, data, imaging.decode(data), imaging.verify(data), generation.original)
    return _replay_steps(source.steps, original, resources)


def _replay_steps(steps: Sequence[Step], source: Draft, resources: Resources) -> Draft:
    """Apply an earlier file's steps, and drop their notes, which were reported when that file was made."""
    draft, *_ = apply_all(steps, [source], resources)
    return replace(draft, notes=(), doubt=None) if steps else draft


def of_bytes(data: bytes, scale: ScaleNeeded | None = None) -> Draft:
    """Decode a file into a draft. A JPEG is read smaller where that will do, and an SVG as large as is needed."""
    info = imaging.upright_info(data)
    if info.format not in ("jpg", "svg"):
        return Draft.of(imaging.decode(data), data)
    draft = Draft.of(imaging.decode(data, scale(info.pixels) if scale else 1), data)
    return draft if draft.pixels == info.pixels else replace(draft, data=None, pixels=info.pixels)


def frames_of(animation: Draft) -> list[Draft]:
    assert animation.data  # only a JPEG is read without keeping its bytes
    frames, plays = imaging.frames_of(animation.data)
    still = replace(animation, whole=replace(animation.whole, animated=False), plays=plays)
    is_clear = any(imaging.is_cut_out(picture) for picture, _ in frames)
    return [
        replace(still.with_picture(picture, still.pixels), milliseconds=milliseconds, is_one_of_many=is_clear)
        for picture, milliseconds in frames
    ]


def pages_of(document: Draft) -> Iterator[Draft]:
    """Yield each page of a TIFF as it is read. Any other picture is one page."""
    if document.whole.info.pages == 1 or not document.data:
        yield document
        return
    for page in imaging.pages_of(document.data):
        yield replace(Draft.of(page, None), title=document.title)


def frames_in_file(source: AssetSource, draft: Draft) -> list[Draft]:
    """Return the frames of an animation or an atlas, or else the picture's pages."""
    if draft.whole.animated:
        return frames_of(draft)
    unpacking = files.frames_of_atlas(source.path, draft.pixels) if isinstance(source, SourceFile) else None
    return cells.unpack(unpacking, draft) if unpacking else list(pages_of(draft))


def of_original(generation: Generation, data: bytes, decoded: Decoded, verified: ImageInfo, file: ImageFile) -> Draft:
    """Return a draft of a generation's original. It takes `verified` because decoding alone misses some flaws."""
    request = generation.request
    # The subject of an edited cut-out may fill its frame. In other pictures the key colour shows on nearly every edge.
    was_clear = request.mask or (request.references and request.references[0].flat)
    key_colour = KEY_COLOURS[request.key_colour] if was_clear and request.background == "transparent" else None
    provenance = replace(decoded.provenance or Provenance(), original=file.digest or "")
    whole = replace(decoded, info=verified, provenance=provenance)
    return replace(Draft.of(whole, data), key_colour=key_colour, prompt=request.prompt)
