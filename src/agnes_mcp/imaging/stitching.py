"""Putting a model's answer back into the picture that it was cut from, and changing nothing else."""

from typing import Literal

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import aligning, masks, regions
from agnes_mcp.imaging.arrays import Array, depth_in, grown, largest, spread
from agnes_mcp.imaging.decoding import Picture, has_transparency, pixels_of
from agnes_mcp.imaging.transparency import on_background

_WORKING_EDGE = 640
_RING = 12  # pixels around the area, at the working size, in which the two must meet
_FEATHER = 10
_MOST_CORRECTION = 24
_ROWS_AT_A_TIME = 512
_GREY = (128, 128, 128)  # against which both a light and a dark outline show
Flaw = Literal["seam", "unfilled", "unchanged"]


class Stitched(Frozen):
    picture: Picture
    flaw: Flaw | None


def stitch(source: Picture, mask: Picture | None, canvas: Box, window: Box, answer: Picture) -> Stitched | None:
    """Put the answer into the source, or return None if it cannot be aligned. The source is drawn on, to spare a copy.

    The boxes are in the source's pixels: `window` is what the model saw, and `canvas` the result. Without a mask,
    all of the source is kept, and only the canvas around it is drawn.
    """
    scale = min(1, _WORKING_EDGE / max(window.size))
    size = Pixels(*(max(1, round(edge * scale)) for edge in window.size))
    given = regions.seen_through(source, window, size)
    small = answer.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    inside = _area(pixels_of(source).box, window, size)
    changed = np.asarray(regions.area_through(mask, pixels_of(source), window, size)) > 0
    kept = inside & ~changed

    ours, theirs = np.asarray(on_background(given, _GREY)), np.asarray(on_background(small, _GREY))
    if kept.mean() < 0.01:  # all of it was to change, so there is nothing to hold the answer to
        motion, flaw = aligning.STILL, None
    elif (found := aligning.align(ours, theirs, kept)) is not None:
        motion = found
        comparable = kept & _opaque(given) & (aligning.moved_back(_opaque(small).view(np.uint8), motion) > 0)
        answer, seam = _match_colours(answer, ours, aligning.moved_back(theirs, motion), motion, comparable, changed)
        flaw = _flaw(seam, ours, theirs, motion, kept, changed & _area(canvas, window, size), extending=not mask)
    else:
        return None

    # From a pixel of the source to one of the answer, by way of the working size.
    to_small = aligning.scaling(window.size, size) @ np.array([[1, 0, -window.left], [0, 1, -window.top], [0, 0, 1]])
    to_answer = aligning.scaling(size, pixels_of(answer)) @ np.vstack([motion, [0, 0, 1]]) @ to_small
    answer, to_answer = _shrink_fine_answer(answer, to_answer)
    if has_transparency(answer) and source.mode != "RGBA":
        source = source.convert("RGBA")
    new = np.asarray(answer.convert("RGBA").convert("RGBa") if source.mode == "RGBA" else answer.convert("RGB"))
    if mask:
        _blend(source, mask, _feather(changed, kept), to_small, new, to_answer)
        return Stitched(source, flaw)
    result = _warp_answer(new, to_answer, canvas).convert(source.mode)
    result.paste(source, (-canvas.left, -canvas.top))
    return Stitched(result, flaw)


def _area(part: Box, window: Box, size: Pixels) -> Array:
    return np.asarray(masks.of_box(regions.placed_in(window, part.within(window), size), size)) > 0


def _opaque(picture: Picture) -> Array:
    return np.asarray(picture.getchannel("A")) > 250 if picture.mode == "RGBA" else np.ones(picture.size[::-1], bool)


def _match_colours(
    answer: Picture, ours: Array, theirs: Array, motion: Array, comparable: Array, changed: Array
) -> tuple[Picture, float]:
    """Return the answer in the source's colours, and the share of the area's outline at which the two still differ."""
    comparable = comparable & aligning.covered(motion, changed.shape)
    ring = comparable & grown(changed, _RING)
    if ring.sum() < 20:
        return answer, 0
    # Blurred over comparable pixels alone, or the change itself would run into the measure.
    weight = cv2.GaussianBlur(comparable.astype(np.float32), (0, 0), 2)[..., None] + 1e-6
    ours, theirs = (
        cv2.GaussianBlur(each * comparable[..., None].astype(np.float32), (0, 0), 2) / weight for each in (ours, theirs)
    )
    near = comparable & grown(changed, 8 * _RING)
    gain, offset = aligning.tint(ours[near][::3], theirs[near][::3])
    left = ours - (theirs * gain + offset)
    apart, outline = largest(np.abs(left)), comparable & grown(changed, 3)

    # What a gain cannot mend is carried in from the ring, so that the two meet at every point of the outline.
    local = spread(left.clip(-_MOST_CORRECTION, _MOST_CORRECTION), ring / (1 + (apart / _MOST_CORRECTION) ** 4))
    local = cv2.warpAffine(
        cv2.GaussianBlur(local, (0, 0), 3), motion, changed.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )
    pixels = np.array(answer)
    colours = cv2.transform(np.ascontiguousarray(pixels[..., :3]), np.column_stack([np.diag(gain), offset]))
    correction = cv2.resize((local * 4).round().astype(np.int16), answer.size) // 4
    pixels[..., :3] = cv2.add(colours, correction, dtype=cv2.CV_8U)
    return Image.fromarray(pixels), float((apart[outline] > 45).sum() / max(1, outline.sum()))


def _flaw(
    seam: float, ours: Array, theirs: Array, motion: Array, kept: Array, changed: Array, *, extending: bool
) -> Flaw | None:
    if seam > 0.15 or (changed.any() and aligning.covered(motion, kept.shape)[changed].mean() < 0.6):
        return "seam"
    border, margin = kept & grown(changed, 3 * _RING) & ~grown(changed, 2), changed & ~grown(kept, 6)
    if extending and border.any() and margin.any():
        ours_has, theirs_has = _detail(ours)[border].mean(), _detail(aligning.moved_back(theirs, motion))[margin].mean()
        return "unfilled" if ours_has > 4 and theirs_has < 0.1 * ours_has else None
    if not extending and changed.any():
        # Against the rest, which shows what the model's redrawing alone does to a picture.
        apart = largest(cv2.blur(cv2.absdiff(ours, aligning.moved_back(theirs, motion)), (5, 5)))
        rest = apart[kept & (aligning.covered(motion, kept.shape) > 0)]
        return "unchanged" if rest.size and apart[changed].max() <= min(24, np.percentile(rest, 99.9) + 4) else None
    return None


def _detail(pixels: Array) -> Array:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.abs(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F, ksize=3))


def _shrink_fine_answer(answer: Picture, to_answer: Array) -> tuple[Picture, Array]:
    """Shrink a much finer answer and adjust its matrix. Warping averages no pixels, and so would make it jagged."""
    if (finer := min(to_answer[0, 0], to_answer[1, 1])) < 1.3:
        return answer, to_answer
    size = Pixels(*(max(1, round(edge / finer * 1.15)) for edge in answer.size))
    return answer.resize(size, Image.Resampling.LANCZOS), aligning.scaling(pixels_of(answer), size) @ to_answer


def _feather(changed: Array, kept: Array) -> Array:
    """Return the answer's share: none at the outline, all from a little way in. The picture's edge is no outline."""
    depth = depth_in(~kept)
    width = min(_FEATHER, max(1, float(depth[changed].max(initial=0)) / 4))
    share = (np.minimum(depth, width) / width).astype(np.float32)
    return np.asarray((255 * share * share * (3 - 2 * share)).round().astype(np.uint8))


def _warp_answer(new: Array, to_answer: Array, part: Box) -> Picture:
    pixels = aligning.moved_back(new, (to_answer @ [[1, 0, part.left], [0, 1, part.top], [0, 0, 1]])[:2], part.size)
    return (
        Image.frombuffer("RGBa", part.size, pixels, "raw", "RGBa", 0, 1)
        if new.shape[2] == 4
        else Image.fromarray(pixels)
    )


def _blend(source: Picture, mask: Picture, feather: Array, to_small: Array, new: Array, to_answer: Array) -> None:
    left, top, right, bottom = mask.getbbox() or (0, 0, 0, 0)
    for row in range(top, bottom, _ROWS_AT_A_TIME):
        strip = Box(left, row, right, min(bottom, row + _ROWS_AT_A_TIME))
        from_strip = (to_small @ [[1, 0, left], [0, 1, row], [0, 0, 1]])[:2]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        share = cv2.warpAffine(feather, from_strip, strip.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        drawn = _warp_answer(new, to_answer, strip)
        mixed = Image.composite(drawn, source.crop(strip).convert(drawn.mode), Image.fromarray(share))
        source.paste(mixed.convert(source.mode), strip, mask.crop(strip))
