"""Choosing which part of a picture a file shows, and scaling that part."""

import math
from concurrent.futures import ThreadPoolExecutor

from PIL import Image, ImageFilter, ImageOps

from agnes_mcp.domain import Anchor, Box, Pixels
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.subject import Subject
from agnes_mcp.imaging.transparency import is_cut_out, subject_of

_KEEP = {"center": (0.5, 0.5), "top": (0.5, 0), "bottom": (0.5, 1), "left": (0, 0.5), "right": (1, 0.5)}
_MARGIN = 0.02  # around a subject that had to be given more room
_ROOM = 0.06  # of a crop's shorter edge, between that and its subject
_HEADROOM = 0.18  # likewise in a scene, where dark hair may not stand out as the face below it does
_BOLDNESS = 2  # a crop moves all the way for a subject that is half certain, since a cut head is the worse mistake
_SOFTENING, _SOFTENING_STEPS = 0.45, 48  # the blur of a continued edge, for each pixel of its distance
_ROTATIONS = {90: Image.Transpose.ROTATE_270, 180: Image.Transpose.ROTATE_180, 270: Image.Transpose.ROTATE_90}
_FLIPS = {"horizontal": Image.Transpose.FLIP_LEFT_RIGHT, "vertical": Image.Transpose.FLIP_TOP_BOTTOM}

_BANDS, _WORTH_BANDS = 4, 2_000_000  # how many, and from how many pixels


def frame(picture: Picture, shape: Pixels, anchor: Anchor = "center", seen: Box | None = None) -> Box:
    """Return the largest part of the picture in this shape, or the part that was `seen` before, as nearly as can be.

    For a cut-out it holds all of the subject, and so may reach beyond the picture. Only an anchor overrules that.
    """
    if seen and math.isclose(seen.size.aspect, shape.aspect, rel_tol=0.01):
        return seen
    whole = pixels_of(picture)
    scale = min(whole.width / shape.width, whole.height / shape.height)
    size = Pixels(*(min(limit, max(1, round(edge * scale))) for edge, limit in zip(shape, whole, strict=True)))
    across, down = _KEEP[anchor]
    box = size.box.moved(int((whole.width - size.width) * across), int((whole.height - size.height) * down))
    box = around(seen, size, whole) if seen else box
    if box == whole.box or anchor != "center" or not (subject := is_cut_out(picture) and subject_of(picture)):
        return box
    if subject.within(box) == subject:
        return box
    needed = max(subject.size.width / size.width, subject.size.height / size.height)
    if needed > 1:
        size = Pixels(*(round(edge * needed * (1 + 2 * _MARGIN)) for edge in size))
    return around(subject, size, whole)


def keeping(subject: Subject, crop: Box, whole: Pixels) -> Box:
    """Return the crop, moved no further than it takes to hold the subject, or else its head.

    If the subject stands on a plain ground and is too large, the crop grows beyond the picture instead.
    """
    margin = round((_ROOM if subject.is_outlined else _HEADROOM) * min(crop.size))
    is_wider = crop.size.height < whole.height  # than the picture, whose top and bottom it therefore cuts
    needed = subject.box.size.height / crop.size.height if is_wider else subject.box.size.width / crop.size.width
    if subject.is_on_a_plain_ground and needed > 1 - _MARGIN:
        all_of_it = max(whole.width / crop.size.width, whole.height / crop.size.height)
        scale = min(all_of_it, needed / (1 - 2 * _ROOM))
        return around(subject.box, Pixels(*(round(edge * scale) for edge in crop.size)), whole)

    unsure = 0 if subject.is_outlined else margin // 2
    if subject.box.within(crop) == subject.box and subject.box.top - unsure >= crop.top:
        return crop

    def start(low: int, high: int, at: int, length: int, room: int) -> int:
        spare = min(margin, (length - (high - low)) // 2)
        return min(max(0, min(max(at, high + spare - length), low - spare)), room - length)

    across = subject.box if subject.box.size.width <= crop.size.width else subject.head
    left = start(across.left, across.right, crop.left, crop.size.width, whole.width)
    bottom = min(subject.box.bottom, subject.box.top + crop.size.height - 2 * margin)
    bottom = subject.box.bottom if subject.box.size.height <= crop.size.height else bottom
    top = start(subject.box.top, bottom, crop.top, crop.size.height, whole.height)
    share = min(1, _BOLDNESS * subject.certainty)
    return crop.moved(round(share * (left - crop.left)), round(share * (top - crop.top)))


def around(part: Box, size: Pixels, whole: Pixels) -> Box:
    """Return a box of this size with the part at its centre, moved to lie inside the picture wherever it fits."""

    def start(length: int, low: int, high: int, room: int) -> int:
        centred = (low + high - length) // 2
        return centred if length > room else min(max(0, centred), room - length)

    left = start(size.width, part.left, part.right, whole.width)
    return size.box.moved(left, start(size.height, part.top, part.bottom, whole.height))


def padded(picture: Picture, pixels: Pixels, anchor: Anchor) -> Picture:
    """Return the picture on a clear canvas of these pixels, at the anchor."""
    across, down = _KEEP[anchor]
    canvas = Image.new("RGBA", pixels)
    canvas.paste(picture, (int((pixels.width - picture.width) * across), int((pixels.height - picture.height) * down)))
    return canvas


def with_repeated_edges(picture: Picture, place: Box, pixels: Pixels) -> Picture:
    """Return a canvas with the picture at this place, and its outermost pixels repeated out to the canvas's edges."""
    canvas = Image.new(picture.mode, pixels)
    canvas.paste(picture, place[:2])
    left, top, right, bottom = place.within(pixels.box)
    width, height = pixels
    for edge, margin in (
        (Box(left, top, left + 1, bottom), Box(0, top, left, bottom)),
        (Box(right - 1, top, right, bottom), Box(right, top, width, bottom)),
        (Box(0, top, width, top + 1), Box(0, 0, width, top)),
        (Box(0, bottom - 1, width, bottom), Box(0, bottom, width, height)),
    ):
        if margin.size.area:
            canvas.paste(canvas.crop(edge).resize(margin.size, Image.Resampling.NEAREST), margin)
    return canvas


def contained(picture: Picture, pixels: Pixels) -> Picture:
    """Return the whole picture, scaled to fit at the middle of a clear canvas of these pixels."""
    scale = min(pixels.width / picture.width, pixels.height / picture.height)
    size = [max(1, round(edge * scale)) for edge in picture.size]
    return padded(picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2), pixels, "center")


def stretched(picture: Picture, pixels: Pixels) -> Picture:
    return picture.resize(pixels, Image.Resampling.LANCZOS)


def turned(picture: Picture, degrees: int, flip: str | None) -> Picture:
    """Return the picture rotated clockwise, and then mirrored."""
    picture = picture.transpose(_ROTATIONS[degrees]) if degrees else picture
    return picture.transpose(_FLIPS[flip]) if flip else picture


def _with_its_ground_continued(picture: Picture, box: Box, pixels: Pixels) -> Picture:
    """Return what a box that reaches beyond the picture shows, with the colours of the picture's edges continued."""
    inside, scale = box.within(pixels_of(picture).box), pixels.width / box.size.width
    left, top, right, bottom = (round(edge * scale) for edge in inside.moved(-box.left, -box.top))
    place = Box(left, top, max(left + 1, right), max(top + 1, bottom)).within(pixels.box)
    wide = _widened(picture.resize(place.size, Image.Resampling.LANCZOS, inside), place.left, pixels.width)
    if wide.height == pixels.height:
        return wide
    return _widened(wide.transpose(Image.Transpose.TRANSPOSE), place.top, pixels.height).transpose(
        Image.Transpose.TRANSPOSE
    )


def _widened(picture: Picture, left: int, width: int) -> Picture:
    """Continue a picture sideways, ever softer, so that grain makes no stripes and a shadow fades and makes no bar."""
    canvas, height, depth = (
        Image.new(picture.mode, (width, picture.height)),
        picture.height,
        max(1, min(picture.size) // 200),
    )
    right = left + picture.width
    for start, room, is_on_the_left in ((0, left, True), (picture.width - depth, width - right, False)):
        if room > 0:
            edge = picture.resize((1, height), Image.Resampling.BOX, (start, 0, start + depth, height))
            columns = Image.new(picture.mode, (_SOFTENING_STEPS, height))
            for step in range(_SOFTENING_STEPS):
                radius = height / 200 + _SOFTENING * room * step / _SOFTENING_STEPS
                columns.paste(edge.filter(ImageFilter.GaussianBlur(radius)), (step, 0))
            beyond = columns.resize((room, height), Image.Resampling.BILINEAR)
            canvas.paste(ImageOps.mirror(beyond) if is_on_the_left else beyond, (0 if is_on_the_left else right, 0))
    canvas.paste(picture, (left, 0))
    return canvas


def shown(picture: Picture, box: Box, pixels: Pixels) -> Picture:
    """Return the part of the picture that is in the box, scaled to these pixels."""
    if box.within(pixels_of(picture).box) != box:
        if picture.mode != "RGBA":  # which would be continued by more that is clear
            return _with_its_ground_continued(picture, box, pixels)
        picture, box = picture.crop(box), box.size.box
    # A box in whole pixels is only nearly of the right shape, so a sliver of it is left out.
    scale = min(box.size.width / pixels.width, box.size.height / pixels.height)
    width, height = min(pixels.width * scale, box.size.width), min(pixels.height * scale, box.size.height)
    if scale == 1:
        return picture if picture.size == pixels else picture.crop(pixels.box.moved(box.left, box.top))
    return _resized(picture, (box.left, box.top, box.left + width, box.top + height), pixels)


def _resized(picture: Picture, part: tuple[float, float, float, float], pixels: Pixels) -> Picture:
    """Scale a part of the picture. A large one is scaled in bands side by side, since Pillow uses only one core."""
    left, top, right, bottom = part
    is_small = max(pixels.area, (right - left) * (bottom - top)) < _WORTH_BANDS or pixels.height < _BANDS
    if is_small or picture.mode != "RGB":  # with alpha, each band would convert the whole picture
        return picture.resize(pixels, Image.Resampling.LANCZOS, part)

    def band(first: int, end: int) -> Picture:
        upper, lower = (min(bottom, top + row * (bottom - top) / pixels.height) for row in (first, end))
        return picture.resize((pixels.width, end - first), Image.Resampling.LANCZOS, (left, upper, right, lower))

    picture.load()  # or each thread would begin to read it
    rows, whole = [number * pixels.height // _BANDS for number in range(_BANDS + 1)], Image.new("RGB", pixels)
    with ThreadPoolExecutor(_BANDS) as pool:
        for row, scaled in zip(rows, pool.map(band, rows, rows[1:]), strict=False):
            whole.paste(scaled, (0, row))
    return whole
