"""Joining frames into an animated GIF, WebP or PNG, or side by side into a sprite sheet."""

import bisect
import functools
import itertools
import json
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageChops

from agnes_mcp.domain import Box, Pixels, Unpack
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture, has_transparency, pixels_of
from agnes_mcp.imaging.encoding import saved
from agnes_mcp.imaging.framing import with_repeated_edges
from agnes_mcp.imaging.provenance import Provenance, with_provenance

_CLEAR = 255  # its place in a GIF's palette
_SAMPLE_AREA = 2**19
_MOST_FRAMES = 1000
_MOST_PLAYS = 65_535
_ATLAS_EDGE = 2  # pixels that are repeated around each frame, where an engine samples past it


class Effort(Frozen):
    """The settings for compressing an animation. Each format uses those that apply to it."""

    quality: int | None = 90  # None loses nothing
    colours: int | None = None


def animate(
    frames: Sequence[Picture],
    milliseconds: Sequence[float],
    file_format: str,
    effort: Effort,
    provenance: Provenance | None,
    plays: int,
) -> bytes:
    """Return the bytes of an animation that plays this many times, or for ever if `plays` is 0."""
    xmp = provenance.xmp if provenance else b""
    if file_format == "gif":
        first, *others = _in_one_palette(frames, effort.colours or _CLEAR)
        # A frame is cleared away before the next, or it would show through that one's clear parts.
        clear = {"transparency": _CLEAR, "disposal": 2} if any(map(has_transparency, frames)) else {}
        durations = [10 * each for each in _round_durations([each / 10 for each in milliseconds], least=2)]
        loop = {} if plays == 1 else {"loop": max(0, min(plays, _MOST_PLAYS) - 1)}  # a GIF counts only its repeats
        return saved(
            first, "GIF", save_all=True, append_images=others, duration=durations, comment=xmp, **loop, **clear
        )
    durations = _round_durations(milliseconds, least=1)
    if file_format == "png" and effort.colours:
        frames = [frame.convert("RGBA") for frame in _in_one_palette(frames, effort.colours)]
    options = {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": min(plays, _MOST_PLAYS)}
    if file_format == "png":
        return with_provenance(saved(frames[0], "PNG", **options), "png", provenance)
    lossless = effort.quality is None
    return saved(frames[0], "WEBP", **options, lossless=lossless, quality=effort.quality or 25, method=3, xmp=xmp)


def _round_durations(durations: Sequence[float], least: int) -> list[int]:
    """Round durations to whole numbers of at least `least`, so that the errors do not add up."""
    rounded, elapsed = list[int](), 0.0
    for duration in durations:
        elapsed += duration
        rounded.append(max(least, round(elapsed - sum(rounded))))
    return rounded


def _in_one_palette(frames: Sequence[Picture], colours: int) -> list[Picture]:
    """Return the frames in one shared palette. With a palette of its own, each frame would flicker."""
    step = max(1, math.ceil(math.sqrt(len(frames) * frames[0].width * frames[0].height / _SAMPLE_AREA)))
    size = math.ceil(frames[0].width / step), math.ceil(frames[0].height / step)
    samples = Image.new("RGB", (size[0], size[1] * len(frames)))
    for number, frame in enumerate(frames):
        samples.paste(frame.resize(size, Image.Resampling.NEAREST).convert("RGB"), (0, number * size[1]))
    palette = samples.quantize(colours)
    levels = palette.getpalette() or []
    found = []
    for frame in frames:
        indexed = frame.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
        if frame.mode == "RGBA":
            indexed.putpalette([*levels, *[0] * (3 * (_CLEAR + 1) - len(levels))])
            indexed.paste(_CLEAR, mask=frame.getchannel("A").point(lambda alpha: 255 * (alpha < 128)))
            indexed.info["transparency"] = _CLEAR
        found.append(indexed)
    return found


class AtlasFrame(NamedTuple):
    place: Box
    title: str
    movement: str  # blank unless the atlas has several
    milliseconds: float


def atlas(frames: Sequence[Picture]) -> tuple[Picture, list[Box]]:
    """Return a sprite sheet in which no frame bleeds into the next, and where each frame lies in it."""
    inner = pixels_of(frames[0]).box.moved(_ATLAS_EDGE, _ATLAS_EDGE)
    cell = Pixels(inner.right + _ATLAS_EDGE, inner.bottom + _ATLAS_EDGE)
    sheet, places = grid([with_repeated_edges(frame, inner, cell) for frame in frames])
    return sheet, [inner.moved(place.left, place.top) for place in places]


def grid(frames: Sequence[Picture]) -> tuple[Picture, list[Box]]:
    """Return the frames side by side in a picture that is about square, and where each lies in it."""
    size = pixels_of(frames[0])
    columns = min(len(frames), math.ceil(math.sqrt(len(frames) / size.aspect)))
    places = [size.box.moved(n % columns * size.width, n // columns * size.height) for n in range(len(frames))]
    sheet = Image.new("RGBA", (columns * size.width, places[-1].bottom))
    for frame, place in zip(frames, places, strict=True):
        sheet.paste(frame, place)
    return sheet, places


def solid_area(picture: Picture) -> int:
    return sum(picture.convert("RGBA").getchannel("A").histogram()[128:])


def on_one_ground(movements: Sequence[Sequence[Picture]], canvas: Pixels) -> list[Picture]:
    """Return every frame on the canvas, with each movement's lowest point on one line and its body in one place."""
    reaches = [_Reach.of(frames) for frames in movements]
    margin = min(frames[0].height - reach.ground for frames, reach in zip(movements, reaches, strict=True))
    # The middle, unless a sword needs the room on one side.
    leftmost = max(reach.body - reach.left for reach in reaches)
    rightmost = min(canvas.width - (reach.right - reach.body) for reach in reaches)
    body = max(leftmost, min(canvas.width // 2, rightmost))
    placed = []
    for frames, reach in zip(movements, reaches, strict=True):
        left = min(body - reach.body, canvas.width - reach.right)  # one that reaches the other way is not cut off
        for frame in frames:
            placed.append(Image.new("RGBA", canvas))
            placed[-1].paste(frame, (left, canvas.height - margin - reach.ground))
    return placed


class _Reach(NamedTuple):
    """How far a figure reaches over all the frames of a movement."""

    left: int
    right: int
    ground: int
    body: int  # the column that has as much of it on either side, which an arm hardly shifts

    @classmethod
    def of(cls, frames: Sequence[Picture]) -> "_Reach":
        alphas = [frame.convert("RGBA").getchannel("A") for frame in frames]
        whole = functools.reduce(ImageChops.lighter, alphas)
        left, _, right, ground = whole.getbbox() or (0, 0, 0, 0)
        return cls(left, right, ground, statistics.median_low(map(_middle_column, alphas)))


def _middle_column(alpha: Picture) -> int:
    sums = list(itertools.accumulate(alpha.resize((alpha.width, 1), Image.Resampling.BOX).tobytes()))
    return bisect.bisect_left(sums, sums[-1] / 2)


def atlas_json(file_name: str, pixels: Pixels, listed: Sequence[AtlasFrame]) -> bytes:
    """Return an atlas's JSON in TexturePacker's hash form. Phaser and Pixi read it, and Pixi its `animations` too."""
    stem, titles = file_name.rpartition(".")[0], [each.title for each in listed]
    # JavaScript would put names that are numbers in an order of its own.
    has_names = len(set(titles)) == len(titles) and all(title and not title.isdecimal() for title in titles)
    names = titles if has_names else [f"{stem}-{number:02}" for number in range(1, len(listed) + 1)]
    frames, animations = {}, dict[str, list[str]]()
    for name, (place, _, movement, milliseconds) in zip(names, listed, strict=True):
        animations.setdefault(movement or stem, []).append(name)
        size = {"w": place.size.width, "h": place.size.height}
        frames[name] = {
            "frame": {"x": place.left, "y": place.top, **size},
            "rotated": False,
            "trimmed": False,
            "spriteSourceSize": {"x": 0, "y": 0, **size},
            "sourceSize": size,
            "duration": round(milliseconds),
        }
    meta = {"app": "agnes-mcp", "image": file_name, "size": {"w": pixels.width, "h": pixels.height}, "scale": "1"}
    document = {"frames": frames, "animations": animations, "meta": meta}
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def frames_in_atlas(data: bytes, file_name: str, pixels: Pixels) -> Unpack | None:
    """Return how to unpack an atlas, or None unless its JSON describes this picture as plain frames of one size."""
    try:
        document = json.loads(data)
        frames, meta = list(document["frames"].values()), document["meta"]
        boxes = ([int(each["frame"][edge]) for edge in "xywh"] for each in frames)
        places = tuple(Pixels(width, height).box.moved(x, y) for x, y, width, height in boxes)
        is_plain = not any(each.get("rotated") or each.get("trimmed") for each in frames)
        is_its_own = meta["image"] == file_name and all(place.within(pixels.box) == place for place in places)
        durations = tuple(float(each.get("duration", 0)) for each in frames)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    fits = is_plain and is_its_own and len({place.size for place in places}) == 1 and places[0].size.area > 0
    if not fits or len(places) > _MOST_FRAMES or not all(0 <= each < math.inf for each in durations):
        return None
    uneven = durations if len(set(durations)) > 1 else ()
    return Unpack(places=places, milliseconds=durations[0] or None, each_ones_milliseconds=uneven)


def is_atlas_json(data: bytes) -> bool:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and {"frames", "meta"} <= set(document)
