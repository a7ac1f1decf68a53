"""Carrying out the steps of `domain.steps`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, assert_never

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import files
from agnes_mcp.assets.draft import Draft
from agnes_mcp.domain import Crop, CutOut, Fill, Pad, Pixels, Resize, Step, Stitch, Stretch, Trim
from agnes_mcp.errors import Refusal
from agnes_mcp.imaging import Picture, Provenance
from agnes_mcp.messages import msg

if TYPE_CHECKING:  # the modules that need OpenCV are slow to import
    from agnes_mcp.imaging import keying

_FLAWS = {"seam": msg("outputs.seam"), "unfilled": msg("outputs.unfilled"), "unchanged": msg("outputs.unchanged")}


class UnfitPicture(Refusal):
    """The picture does not lend itself to the cut-out or the stitch."""


@dataclass(frozen=True)
class Resources:
    copies: Path  # the folder of the references' copies
    matting_model: Callable[[], Path]  # may download it


def apply_all(steps: Iterable[Step], draft: Draft, resources: Resources) -> Draft:
    for step in steps:
        draft = _apply(step, draft, resources)
    return draft


def _apply(step: Step, draft: Draft, resources: Resources) -> Draft:
    match step:
        case CutOut():
            return _cut_out(step, draft, resources)
        case Stitch():
            return _stitch(step, draft, resources)
        case Stretch():
            return _stretch(step, draft)
        case Trim():
            return _trim(draft)
        case Crop():
            return replace(draft, crop=step.box, pixels=step.box.size)
        case Resize():
            return _resize(step, draft)
        case Pad():
            return _pad(step, draft)
        case Fill():
            return _fill(step, draft)
        case _:
            assert_never(step)


def _cut_out(step: CutOut, draft: Draft, resources: Resources) -> Draft:
    """Of what is in the crop, and not of a subject that it has left out."""
    if imaging.is_cut_out(draft.whole.picture):
        return draft
    try:
        cut = cut_out(draft.in_detail(), resources.matting_model if step.matting else None, draft.key_colour)
    except UnfitPicture:
        if step.required:
            raise
        return draft
    doubt = msg("outputs.doubtful_cut") if cut.doubtful else None
    return replace(draft.with_picture(cut.picture, draft.pixels).as_png(), doubt=doubt)


def cut_out(
    picture: Picture, matting_model: Callable[[], Path] | None, key_colour: tuple[int, int, int] | None = None
) -> "keying.CutOut":
    """The model is fetched only where the background alone will not do."""
    from agnes_mcp.imaging import background, keying, matting

    plain = background.measure(picture, key_colour)
    if plain and plain.is_key:
        cut = keying.cut(picture, plain)
    elif plain and plain.chequered:
        cut = matting.off_its_squares(picture, plain)
    elif matting_model:
        cut = matting.cut(picture, matting.predict(picture, matting_model()), plain)
    else:
        raise UnfitPicture("outputs.no_key")
    if not imaging.is_cut_out(cut.picture) or cut.picture.getchannel("A").getextrema()[1] != 255:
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


def _stretch(step: Stretch, draft: Draft) -> Draft:
    drawn, (width, height) = draft.crop.size, step.shape
    pixels = sizes.enclosing(drawn, step.shape.aspect) if step.enlarging else sizes.cropped(drawn, f"{width}:{height}")
    return draft.with_picture(imaging.stretched(draft.in_detail(), pixels), pixels)


def _trim(draft: Draft) -> Draft:
    picture = draft.in_detail()
    subject = imaging.subject_of(picture) if imaging.is_cut_out(picture) else None
    if not subject:
        raise Refusal("call.no_subject_to_fit")
    scale = draft.pixels.width / picture.width
    pixels = Pixels(*(max(1, round(edge * scale)) for edge in subject.size))
    return draft.with_picture(picture.crop(subject), pixels)


def _resize(step: Resize, draft: Draft) -> Draft:
    """Another shape is cropped anew from the whole picture."""
    picture, earlier_crop = draft.whole.picture, None if step.anchor else draft.crop
    if step.ratio and not step.size:
        shape = sizes.cropped(imaging.pixels_of(picture), step.ratio)
        crop = imaging.frame(picture, shape, step.anchor or "center", earlier_crop)
        pixels = sizes.cropped(crop.size, step.ratio) if crop == earlier_crop else crop.size
    else:
        pixels = sizes.result(step, draft.pixels)
        crop = imaging.frame(picture, pixels, step.anchor or "center", earlier_crop)
    return replace(draft, crop=crop, pixels=pixels)


def _pad(step: Pad, draft: Draft) -> Draft:
    frame = sizes.export_pixels(draft.pixels, step.size, step.ratio)
    if not frame and step.ratio:
        frame = sizes.enclosing(draft.pixels, float(sizes.aspect_of(step.ratio)))
    if not frame:
        return draft
    source = draft.crop.size
    inner = sizes.cropped(frame, f"{source.width}:{source.height}")
    picture = imaging.padded(imaging.shown(draft.whole.picture, draft.crop, inner), frame, step.anchor)
    if not step.clear and not imaging.has_transparency(draft.whole.picture):
        picture = imaging.on_background(picture)
    padded = draft.with_picture(picture, frame)
    if inner.width > source.width + 1:
        return replace(padded, notes=(*draft.notes, msg("outputs.scaled_up", source=source, target=inner)))
    return padded


def _fill(step: Fill, draft: Draft) -> Draft:
    if draft.whole.picture.mode != "RGBA":
        return draft
    return draft.with_picture(imaging.on_background(draft.in_detail(), step.colour), draft.pixels)
