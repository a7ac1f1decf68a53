"""A picture with its layers, kept apart for a deck or laid together for any other file."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image, ImageDraw

from agnes_mcp.domain import Box, Layer, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.framing import shown
from agnes_mcp.imaging.layers import legibility, typesetting
from agnes_mcp.imaging.layers.legibility import WHITE, Ground, Rgb
from agnes_mcp.imaging.layers.placing import Logo, Placer, Stack
from agnes_mcp.imaging.layers.styling import ReadCopy
from agnes_mcp.imaging.layers.typesetting import Colour, Text
from agnes_mcp.imaging.subject import Subject, find_subject
from agnes_mcp.imaging.transparency import is_cut_out, subject_of

_CAPTION_INK: Rgb = (43, 33, 28)
_FAINTEST_SHADE = 0.03
_CORNER = 0.22  # of a plate, in sizes of its words


class Composition(Frozen):
    ground: Picture  # with any shade, but no layer
    logos: Sequence[Logo] = ()
    texts: Sequence[Text] = ()
    boxes: Sequence[Box] = ()  # for each layer, around all the layers of its place

    def under_its_words(self) -> Picture:
        picture = self.ground.copy()
        for logo in self.logos:
            _lay(picture, logo.picture, logo.box)
        for text in self.texts:
            if text.plate:
                _lay(
                    picture, _plate(text.box_of_its_plate.size, text.plate, _CORNER * text.size), text.box_of_its_plate
                )
        return picture

    def flat(self) -> Picture:
        picture = self.under_its_words()
        if self.texts:
            reach = round(max(text.size for text in self.texts))  # of an outline, an accent or a slant
            left, top, right, bottom = functools.reduce(Box.joined, (text.box for text in self.texts))
            part = Box(left - reach, top - reach, right + reach, bottom + reach).within(pixels_of(picture).box)
            _lay(picture, typesetting.drawn(tuple(self.texts), part), part)
        return picture


def compose(
    picture: Picture, layers: Sequence[Layer], read: ReadCopy, *, is_one_of_many: bool, safe: Box | None = None
) -> Composition:
    """Lay the layers out. On a cut-out, a frame or a cell, words are captions, which have one place on all."""
    pixels, is_clear = pixels_of(picture), is_cut_out(picture)
    are_captions = is_clear or is_one_of_many
    placer = Placer(pixels, read, are_captions, safe or pixels.box)
    has_words = any(layer.text for layer in layers)
    subject = find_subject(picture) if has_words and not are_captions else None

    by_place: dict[str, list[Layer]] = {}
    for layer in layers:
        usual = placer.corner_for_logos if layer.image else "bottom" if are_captions else ""
        by_place.setdefault(layer.place or usual, []).append(layer)
    stacks, boxes = list[Stack](), dict[Layer, Box]()
    # Logos go first, and words with no place last, since each gives way to those before it.
    for place, own in sorted(by_place.items(), key=lambda item: (not item[0], any(each.text for each in item[1]))):
        taken = [stack.box for stack in stacks]
        stacks.append(
            placer.stack(own, place, taken) if place else placer.best_stack(own, subject, Ground(picture), taken)
        )
        boxes |= dict.fromkeys(own, stacks[-1].box)

    worded, texts = [stack for stack in stacks if stack.texts], list[Text]()
    if is_clear:
        under = _with_room_for(worded, picture, keeps_its_scale=is_one_of_many)
    elif subject and subject.is_on_a_plain_ground and len(worded) == 1:
        under = _with_its_subject_aside(picture, subject, worded[0], placer)
    else:
        under = picture.copy()
    for stack in worded:
        if are_captions:
            ink, outline = (_CAPTION_INK, WHITE) if is_clear else (WHITE, _CAPTION_INK)
            texts += [_inked(layer, text, ink, outline) for layer, text in stack.texts]
        else:
            ink = _ink_with_its_shade(under, stack, placer.safe)
            texts += [_inked(layer, text, ink, None) for layer, text in stack.texts]
    logos = [logo for stack in stacks for logo in stack.logos]
    return Composition(under, logos, texts, [boxes[layer] for layer in layers])


def _inked(layer: Layer, text: Text, ink: Rgb, outline: Rgb | None) -> Text:
    def faded(colour: Rgb) -> Colour:
        return *colour, round(255 * layer.opacity)

    if layer.background:
        return replace(
            text, colour=faded(layer.colour or legibility.ink_on(layer.background)), plate=faded(layer.background)
        )
    if outline and layer.colour:
        outline = _CAPTION_INK if min(layer.colour) > 200 else WHITE
    return replace(text, colour=faded(layer.colour or ink), outline=faded(outline) if outline else None)


def _ink_with_its_shade(picture: Picture, stack: Stack, safe: Box) -> Rgb:
    """Return the colour for the words that have none, and shade the picture under them if they need that."""
    bare = [(layer, text) for layer, text in stack.texts if not (layer.colour or layer.background)]
    words = functools.reduce(Box.joined, (text.box for _, text in bare or stack.texts))
    thin = sum(text.box.size.height for _, text in bare if not text.paragraph.is_bold)
    ink, pixels = Ground(picture).ink_for(words, thin / words.size.height), pixels_of(picture)
    if ink.strength < _FAINTEST_SHADE or not any(layer.opacity == 1 for layer, _ in bare):
        return ink.colour
    if box := bare[0][0].box_in(pixels, safe):  # outside which nothing may change
        size = bare[0][1].size
        plate = replace(bare[0][1], box=words).box_of_its_plate.within(box)
        _lay(picture, _plate(plate.size, (*ink.shade, round(255 * ink.strength)), _CORNER * size), plate)
    else:
        legibility.shade(picture, ink, words, stack.place)
    return ink.colour


def _with_its_subject_aside(picture: Picture, subject: Subject, words: Stack, placer: Placer) -> Picture:
    """Return the picture moved on its plain ground, so that no word lies on its subject."""
    if not words.box.within(subject.box).size.area or not (aside := placer.way_aside(subject, words)):
        return picture.copy()
    scale = subject.box.size.width / max(1, aside.size.width)
    seen = Pixels(*(round(edge * scale) for edge in picture.size)).box
    seen = seen.moved(round(subject.box.left - aside.left * scale), round(subject.box.top - aside.top * scale))
    return shown(picture.convert("RGB"), seen, pixels_of(picture))


def _with_room_for(stacks: Sequence[Stack], cut_out: Picture, *, keeps_its_scale: bool) -> Picture:
    """Return the cut-out moved and shrunk clear of the words above and below it.

    One of many is shrunk whole, so that all keep one scale and no frame jumps.
    """
    whole = pixels_of(cut_out)
    top = max((stack.box.bottom for stack in stacks if stack.place.startswith("top")), default=0)
    bottom = min((stack.box.top for stack in stacks if stack.place.startswith("bottom")), default=whole.height)
    room = Box(0, top, whole.width, max(top + 1, bottom))
    subject = (None if keeps_its_scale else subject_of(cut_out)) or whole.box
    if subject.within(room) == subject:
        return cut_out.copy()
    spare = 0 if keeps_its_scale else whole.height // 16
    scale = min(1, max(1, room.size.height - spare) / subject.size.height)
    size = Pixels(*(max(1, round(edge * scale)) for edge in subject.size))
    canvas = Image.new("RGBA", whole)
    left = round(subject.centre[0] - size.width / 2)
    canvas.paste(
        cut_out.resize(size, Image.Resampling.LANCZOS, subject),
        (left, top + (room.size.height - size.height + spare // 2) // 2),
    )
    return canvas


def _plate(size: Pixels, colour: Colour, radius: float) -> Picture:
    """Return a rounded plate. Pillow smooths no edge that it draws, so the plate is drawn larger and reduced."""
    mask = Image.new("L", (3 * size.width, 3 * size.height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), 3 * radius, colour[3])
    plate = Image.new("RGBA", size, colour)
    plate.putalpha(mask.reduce(3))
    return plate


def _lay(picture: Picture, layer: Picture, box: Box) -> None:
    if picture.mode == "RGBA":
        picture.alpha_composite(layer, box[:2])
    else:
        picture.paste(layer, box[:2], layer)
