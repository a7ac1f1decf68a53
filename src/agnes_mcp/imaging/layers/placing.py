"""Finding room for the layers of one place, and a place for words that name none."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp.domain import Box, Layer, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import reading
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.framing import stretched
from agnes_mcp.imaging.layers import styling, typesetting
from agnes_mcp.imaging.layers.legibility import Ground
from agnes_mcp.imaging.layers.styling import ReadCopy
from agnes_mcp.imaging.layers.typesetting import Align, Text
from agnes_mcp.imaging.subject import Subject

_WIDE = 1.25  # from which words stand beside the subject rather than above it
_LOGO = 0.13  # of the shorter edge: the width of a square logo. One of another shape gets as much area.
_LEAST_LOGO = 28  # pixels
_LEAST_SHARE = 0.45  # of their usual size, to which words may shrink for the sake of a better place
_SKETCH = 512  # the pixels at which a logo's margins are measured
_Part = tuple[float, float, float, float]  # of a picture: its left, top, right and bottom, from 0 to 1
_WHOLE: _Part = (0, 0, 1, 1)
# What each place costs, beside how busy it is and how much of the subject it hides.
_LIKED_IF_WIDE = {
    "left": 0,
    "right": 0.1,
    "bottom-left": 0.12,
    "top-left": 0.14,
    "bottom": 0.2,
    "top": 0.2,
    "center": 0.25,
}
_LIKED_OTHERWISE = {"top": 0, "bottom": 0.05, "center": 0.3}


class Logo(Frozen):
    picture: Picture  # at its size
    box: Box


class Stack(Frozen):
    """The layers of one place, one below the other."""

    place: str
    box: Box
    texts: Sequence[tuple[Layer, Text]]
    logos: Sequence[Logo]


class Placer(Frozen):
    pixels: Pixels
    read: ReadCopy
    is_for_captions: bool
    safe: Box  # in which all has to lie

    @property
    def _margin(self) -> int:
        if self.is_for_captions:
            return max(1, round(0.035 * min(self.pixels)))
        return max(1, round(min(0.062 * math.sqrt(self.pixels.area), 0.12 * min(self.pixels))))

    @property
    def corner_for_logos(self) -> str:
        """Return the corner for logos. A story is covered so far up that its lower safe corners lie mid-picture."""
        return "top-right" if self.safe.bottom < 0.75 * self.pixels.height else "bottom-right"

    def stack(self, layers: Sequence[Layer], place: str, taken: Sequence[Box], within: Box | None = None) -> Stack:
        """Return the layers stacked at the place. Unless that is a box, they give way to what is `taken`."""
        if box := layers[0].box_in(self.pixels, self.safe):
            return self._stack_in(layers, place, box)
        room = self._room_at(place, has_words=any(layer.text for layer in layers))
        room = room.within(within) if within else room
        stack = self._stack_in(layers, place, room)
        for other in taken:
            if stack.box.within(other).size.area:
                below = Box(room.left, other.bottom + self._margin // 2, room.right, room.bottom)
                above = Box(room.left, room.top, room.right, other.top - self._margin // 2)
                larger = max(below, above, key=lambda each: each.size.height)
                room = larger if larger.size.height > room.size.height / 4 else room
                stack = self._stack_in(layers, place, room)
        return stack

    def best_stack(
        self, layers: Sequence[Layer], subject: Subject | None, ground: Ground, taken: Sequence[Box]
    ) -> Stack:
        """Return the words where the picture is calm and they hide the least of its subject."""
        liked = _LIKED_IF_WIDE if self.pixels.aspect >= _WIDE else _LIKED_OTHERWISE
        stacks = [self.stack(layers, place, taken) for place in liked]
        if subject:  # smaller words may fit beside it
            stacks += [
                self.stack(layers, place, taken, side) for place, side in self._sides_around(subject) if place in liked
            ]
        largest = max(stack.texts[0][1].size for stack in stacks)

        def cost(stack: Stack) -> float:
            hidden = 0.0
            if subject and not (subject.is_on_a_plain_ground and self.way_aside(subject, stack)):
                on_its_body = stack.box.within(subject.box).size.area / stack.box.size.area
                on_its_head = stack.box.within(subject.head).size.area / subject.head.size.area
                hidden = (1 + subject.certainty) / 2 * (on_its_body + 2 * on_its_head)
            shrunk = 1 - stack.texts[0][1].size / largest
            busy = 0 if subject and subject.is_on_a_plain_ground and not hidden else ground.busyness(stack.box)
            return liked[stack.place] + min(1, busy) / 2 + hidden + shrunk

        return min((stack for stack in stacks if stack.texts[0][1].size >= _LEAST_SHARE * largest), key=cost)

    def _sides_around(self, subject: Subject) -> list[tuple[str, Box]]:
        """Return the parts of the picture around its subject that are large enough for words, each with its place."""
        (width, height), box, gap = self.pixels, subject.box, self._margin // 2
        sides = {
            "left": Box(0, 0, box.left - gap, height),
            "right": Box(box.right + gap, 0, width, height),
            "top": Box(0, 0, width, box.top - gap),
            "bottom": Box(0, box.bottom + gap, width, height),
        }
        return [
            (place, side)
            for place, side in sides.items()
            if side.size.width > 0.3 * width and side.size.height > 0.26 * height
        ]

    def way_aside(self, subject: Subject, stack: Stack) -> Box | None:
        """Return where a subject would stand clear of the words, if it need not shrink much for that."""
        (width, height), words, margin = self.pixels, stack.box, self._margin
        room = {
            "left": Box(words.right + margin // 2, 0, width - margin // 2, height),
            "right": Box(margin // 2, 0, words.left - margin // 2, height),
            "top": Box(0, words.bottom + margin // 2, width, height - margin // 2),
            "bottom": Box(0, margin // 2, width, words.top - margin // 2),
        }.get(stack.place)
        if not room:
            return None
        scale = min(1, room.size.width / subject.box.size.width, room.size.height / subject.box.size.height)
        size = Pixels(*(round(edge * scale) for edge in subject.box.size))
        return _positioned(size, room, 0.5, 0.5) if scale > 0.6 else None

    def _room_at(self, place: str, *, has_words: bool) -> Box:
        margin, safe, (across, down) = self._margin, self.safe, _position_of(place)
        below = round(1.3 * margin) if self.is_for_captions else margin  # the outline of a g hangs below its line
        inner = Box(safe.left + margin, safe.top + margin, safe.right - margin, safe.bottom - below)
        if min(inner.size) < 1:
            return safe
        if self.is_for_captions:
            share_across, share_down = 1.0, 0.34
        elif self.pixels.aspect >= _WIDE:
            share_across = 0.86 if across == 0.5 else 0.54
            share_down = 1 if down == 0.5 or self.pixels.aspect > 2.5 else 0.62 - 0.14 * (across == 0.5)
        else:
            share_across, share_down = 1, 0.8 if down == 0.5 else 0.42
        size = Pixels(max(1, round(share_across * inner.size.width)), max(1, round(share_down * inner.size.height)))
        return _positioned(size, inner, across, down) if has_words else inner

    def _stack_in(self, layers: Sequence[Layer], place: str, room: Box) -> Stack:
        worded = [layer for layer in layers if layer.text]
        logos = {id(layer): self._logo(layer, room, len(layers)) for layer in layers if layer.image}
        gap = round(0.04 * min(self.pixels))
        height_left = room.size.height - sum(logo.height + gap for logo in logos.values())
        lines = self._lines(worded, room.size.width, height_left) if worded else []

        across, down = _position_of(place)
        align = _alignment_at(place, lines)
        items, top = list[tuple[Layer, Text | Picture, Box]](), 0
        for layer in layers:
            for content, size, above in (
                [(logos[id(layer)], Pixels(*logos[id(layer)].size), gap)]
                if layer.image
                else [
                    (text, text.box.size, round(text.paragraph.gap * text.size)) for own, text in lines if own is layer
                ]
            ):
                is_after_a_logo = bool(items) and not isinstance(items[-1][1], Text)
                top += (gap if is_after_a_logo else above) if items else 0
                items.append((layer, content, size.box.moved(0, top)))
                top += size.height

        box = _positioned(Pixels(max(each.size.width for _, _, each in items), top), room, across, down)
        texts, placed = [], []
        for layer, content, own in items:
            spare = box.size.width - own.size.width
            at = own.moved(box.left + {"left": 0, "center": spare // 2, "right": spare}[align], box.top)
            if isinstance(content, Text):
                texts.append((layer, replace(content, box=at, align=align)))
            else:
                placed.append(Logo(content, at))
        return Stack(place, box, texts, placed)

    def _lines(self, layers: Sequence[Layer], width: int, height: int) -> list[tuple[Layer, Text]]:
        """Return the words as they fit, each at the origin. An outline takes some room, and so may a plate."""
        if self.is_for_captions or any(layer.background or layer.box for layer in layers):
            inset = min(width, height) // (6 if self.is_for_captions else 5)
            width, height = width - inset, height - inset // 2
        styled = styling.paragraphs_of(layers, self.pixels, width, self.read, is_a_caption=self.is_for_captions)
        texts = typesetting.fit(tuple(each for _, each in styled), Pixels(max(1, width), max(1, height)))
        return [(layer, text) for (layer, _), text in zip(styled, texts, strict=True)]

    def _logo(self, layer: Layer, room: Box, count: int) -> Picture:
        assert layer.image
        data = self.read(layer.image)
        # Clear margins would leave a logo smaller than was meant. Who gives a size or a box means the whole file.
        part = _WHOLE if layer.size or layer.box else _drawn_part_of(data)
        aspect = reading.upright_info(data).pixels.aspect * (part[2] - part[0]) / (part[3] - part[1])
        usual = room.size.width if layer.box else max(_LOGO * min(self.pixels), _LEAST_LOGO) * math.sqrt(aspect)
        width = styling.length_in(layer.size, self.pixels) if layer.size else usual
        width = min(width, room.size.width, aspect * room.size.height / (1 if count == 1 else count + 1))
        return _logo_at(data, part, Pixels(max(1, round(width)), max(1, round(width / aspect))), layer.opacity)


@functools.lru_cache(maxsize=8)
def _drawn_part_of(data: bytes) -> _Part:
    scale = _SKETCH / max(reading.upright_info(data).pixels)
    sketch = reading.decode(data, scale).picture.convert("RGBA")
    left, top, right, bottom = sketch.getbbox() or (0, 0, *sketch.size)
    return left / sketch.width, top / sketch.height, right / sketch.width, bottom / sketch.height


@functools.lru_cache(maxsize=8)
def _logo_at(data: bytes, part: _Part, pixels: Pixels, opacity: float) -> Picture:
    scale = pixels.width / (part[2] - part[0]) / reading.upright_info(data).pixels.width
    whole = reading.decode(data, scale).picture.convert("RGBA")
    box = Box(*(round(share * edge) for share, edge in zip(part, whole.size * 2, strict=True)))
    logo = stretched(whole.crop(box), pixels)
    logo.putalpha(logo.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    return logo


def _position_of(place: str) -> tuple[float, float]:
    """Return how far across and down a place is, from 0 to 1. Layers lie in the middle of a box."""
    across = 0 if place.endswith("left") else 1 if place.endswith("right") else 0.5
    return across, 0 if place.startswith("top") else 1 if place.startswith("bottom") else 0.5


def _positioned(size: Pixels, room: Box, across: float, down: float) -> Box:
    left, top = round(across * (room.size.width - size.width)), round(down * (room.size.height - size.height))
    return size.box.moved(room.left + left, room.top + top)


def _alignment_at(place: str, lines: Sequence[tuple[Layer, Text]]) -> Align:
    """Return how lines are aligned. Many of them read best from a straight edge, wherever they stand."""
    start: Align = "right" if lines and lines[0][1].paragraph.is_right_to_left else "left"
    count = sum(round(text.box.size.height / text.size / text.paragraph.line_height) for _, text in lines)
    if place in ("top-right", "bottom-right") and count <= 4:
        return "right"
    return "center" if _position_of(place)[0] == 0.5 and count <= 4 else start
