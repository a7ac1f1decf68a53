"""Carrying out the steps of `domain.steps`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agnes_mcp import imaging
from agnes_mcp.assets import cells, files, framing
from agnes_mcp.assets.draft import Draft, UnfitPicture
from agnes_mcp.domain import (
    Cell,
    Crop,
    CutOut,
    Fill,
    Icon,
    Layers,
    Pad,
    Paper,
    PixelArt,
    Resize,
    SafeArea,
    Split,
    Steady,
    Step,
    Stitch,
    Stretch,
    Trim,
    Turn,
    Unpack,
)
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Picture, Provenance
from agnes_mcp.messages import msg

if TYPE_CHECKING:  # the modules that need OpenCV are slow to import
    from agnes_mcp.imaging import keying

_FLAWS = {"seam": msg("outputs.seam"), "unfilled": msg("outputs.unfilled"), "unchanged": msg("outputs.unchanged")}


_FAINTEST_SUBJECT = 64  # the least alpha that counts as a subject; low enough for smoke
_StepOnOne = CutOut | Stitch | Stretch | Turn | Crop | Resize | Pad | PixelArt | Fill | Icon | SafeArea | Paper | Layers


class Resources(Frozen):
    copies: Path  # the folder of the references' copies
    matting_model: Callable[[], Path]  # may download it
    has_matting: Callable[[], bool]


def apply_all(steps: Iterable[Step], drafts: Iterable[Draft], resources: Resources) -> Iterable[Draft]:
    """Apply the steps to one picture at a time where they allow it, so that fifty pages are never held at once."""
    left = list(steps)
    while left:
        step, *left = left
        if isinstance(step, CutOut) and step.matting and any(isinstance(later, Split) for later in left):
            drafts = [sheet := next(iter(drafts))]
            step, *left = cells.in_working_order(step, left, sheet)
        drafts = _apply(step, drafts, resources)
    return drafts


def _apply(step: Step, drafts: Iterable[Draft], resources: Resources) -> Iterable[Draft]:
    match step:
        case Split():
            return cells.split(step, next(iter(drafts)))
        case Unpack():
            return cells.unpack(step, next(iter(drafts)))
        case Cell():
            return [list(drafts)[step.index]]
        case Steady():
            return cells.steadied(step, list(drafts))
        case Trim():
            return _trim_all(step, drafts)
        case _:
            return (_apply_to_one(step, draft, resources) for draft in drafts)


def _apply_to_one(step: _StepOnOne, draft: Draft, resources: Resources) -> Draft:
    match step:
        case CutOut():
            return _cut_out(step, draft, resources)
        case Stitch():
            return _stitch(step, draft, resources)
        case PixelArt():
            return _as_pixel_art(step, draft)
        case Layers():
            return replace(draft, layers=step.layers, copies=resources.copies)
        case Fill():
            return _fill(step, draft)
        case Icon():
            from agnes_mcp.assets import icons

            return icons.as_an_icon(step, draft)
        case _:
            return framing.apply(step, draft)


def _cut_out(step: CutOut, draft: Draft, resources: Resources) -> Draft:
    """Cut out the subject of the draft's current crop, ignoring anything that the crop has left out."""
    if imaging.is_cut_out(draft.whole.picture):
        return replace(draft, sides_reached=tuple(imaging.sides_reached(draft.whole.picture)))
    try:
        may_matte = step.matting or (step.required and resources.has_matting())
        cut = cut_out(draft.cropped_picture(), resources.matting_model if may_matte else None, draft.key_colour)
    except UnfitPicture:
        if step.required:
            raise
        return replace(draft, doubt=msg("outputs.panel_left_whole")) if draft.cut else draft
    doubt, is_a_frame = msg("outputs.doubtful_cut") if cut.doubtful else None, draft.milliseconds is not None
    if cut.is_out_of_a_scene and not step.matting:  # the model was asked for a key colour
        doubt = msg("outputs.out_of_a_scene")
    draft = replace(draft.with_picture(cut.picture, draft.pixels).as_png(), doubt=doubt, is_one_of_many=is_a_frame)
    return replace(draft, sides_reached=tuple(imaging.sides_reached(cut.picture)))


def cut_out(
    picture: Picture, matting_model: Callable[[], Path] | None, key_colour: tuple[int, int, int] | None = None
) -> "keying.CutOut":
    """Remove a picture's background. The matting model is fetched only if the background alone is not enough."""
    from agnes_mcp.imaging import background, keying, large_cutouts, matting

    plain = background.measure(picture, key_colour)

    def cut_whole(whole: Picture) -> keying.CutOut:
        if plain and plain.is_key:
            return keying.cut(whole, plain)
        if plain and plain.chequered:
            return matting.off_its_squares(whole, plain)
        if not matting_model:
            raise UnfitPicture("outputs.no_key")
        return matting.cut(whole, matting.predict(whole, matting_model()), plain)

    cut = large_cutouts.within_memory(picture, plain, cut_whole) if plain else cut_whole(picture)
    if not imaging.is_cut_out(cut.picture) or not any(cut.picture.getchannel("A").histogram()[_FAINTEST_SUBJECT:]):
        raise UnfitPicture("outputs.no_subject")
    return cut


def _stitch(step: Stitch, answer: Draft, resources: Resources) -> Draft:
    from agnes_mcp.imaging import stitching

    source = imaging.decode(files.read(resources.copies / step.source.name))
    mask = None
    if step.mask:
        mask = imaging.masks.from_stored(files.read(resources.copies / step.mask.name))
    elif step.box:
        mask = imaging.masks.of_box(step.box, imaging.pixels_of(source.picture))
    picture, canvas, window = source.picture, step.canvas, step.window
    if kept := step.inside_its_border:
        picture = picture.crop(kept)
        canvas, window = canvas.moved(-kept.left, -kept.top), window.moved(-kept.left, -kept.top)
    stitched = stitching.stitch(picture, mask, canvas, window, answer.whole.picture)
    if not stitched:
        raise UnfitPicture("outputs.not_aligned")

    composite = replace(answer.whole.provenance or Provenance(), source_type="compositeWithTrainedAlgorithmicMedia")
    whole = replace(source, picture=stitched.picture, altered=True, provenance=source.provenance or composite)
    doubt = _FLAWS[stitched.flaw] if stitched.flaw else answer.doubt
    return replace(Draft.of(whole, None).as_png(), doubt=doubt)


def _trim_all(step: Trim, drafts: Iterable[Draft]) -> Iterator[Draft]:
    """Trim the frames or cells of one picture to the same box, and any other picture by itself."""
    rest = iter(drafts)
    for first in rest:
        yield from framing.trim(step, [first, *rest] if first.is_one_of_many or first.milliseconds else [first])


def _as_pixel_art(step: PixelArt, draft: Draft) -> Draft:
    from agnes_mcp.imaging import pixel_art

    return replace(draft, palette=step.palette or tuple(pixel_art.palette_of([draft.cropped_picture()])))


def _fill(step: Fill, draft: Draft) -> Draft:
    if draft.whole.picture.mode == "RGBA" and imaging.has_transparency(picture := draft.cropped_picture()):
        if draft.palette:  # pixel art is scaled first, or its soft edges would become new colours
            picture = draft.resized_picture()
        filled = draft.with_picture(imaging.on_background(picture, step.colour), draft.pixels)
        return replace(filled, backdrop=step.colour)
    return replace(draft, notes=(*draft.notes, msg("outputs.nothing_to_fill"))) if step.was_asked_for else draft
