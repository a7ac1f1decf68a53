"""The steps that decide which part of a picture a file shows, and at what size."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.draft import Draft
from agnes_mcp.domain import Box, Crop, Pad, Pixels, Resize, Stretch
from agnes_mcp.errors import Refusal
from agnes_mcp.messages import msg


def stretch(step: Stretch, draft: Draft) -> Draft:
    drawn, (width, height) = draft.crop.size, step.shape
    pixels = sizes.enclosing(drawn, step.shape.aspect) if step.enlarging else sizes.cropped(drawn, f"{width}:{height}")
    return draft.with_picture(imaging.stretched(draft.in_detail(), pixels), pixels)


def crop(step: Crop, draft: Draft) -> Draft:
    if not step.as_seen:
        return replace(draft, crop=step.box, pixels=step.box.size)
    scale = draft.crop.size.width / draft.pixels.width
    left, top, right, bottom = (round(edge * scale) for edge in step.box)
    in_detail = Box(left, top, max(left + 1, right), max(top + 1, bottom))
    return draft.with_picture(draft.in_detail().crop(in_detail), step.box.size)


def trim(drafts: Sequence[Draft]) -> list[Draft]:
    """To the one box that holds the subject of each."""
    pictures = [draft.in_detail() for draft in drafts]
    subjects = [box for each in pictures if imaging.is_cut_out(each) and (box := imaging.subject_of(each))]
    if not subjects:
        raise Refusal("call.no_subject_to_fit")
    subject, scale = functools.reduce(Box.joined, subjects), drafts[0].pixels.width / pictures[0].width
    pixels = Pixels(*(max(1, round(edge * scale)) for edge in subject.size))
    return [draft.with_picture(each.crop(subject), pixels) for draft, each in zip(drafts, pictures, strict=True)]


def resize(step: Resize, draft: Draft) -> Draft:
    """Another shape is cropped anew from the whole picture."""
    if draft.is_one_of_many and step.anchor in (None, "center"):
        return pad(Pad(size=step.size, ratio=step.ratio), draft)
    picture, earlier_crop = draft.whole.picture, None if step.anchor else draft.crop
    if step.ratio and not step.size:
        shape = sizes.cropped(imaging.pixels_of(picture), step.ratio)
        box = imaging.frame(picture, shape, step.anchor or "center", earlier_crop)
        pixels = sizes.cropped(box.size, step.ratio) if box == earlier_crop else box.size
    else:
        pixels = sizes.result(step, draft.pixels)
        box = imaging.frame(picture, pixels, step.anchor or "center", earlier_crop)
    return replace(draft, crop=box, pixels=pixels)


def pad(step: Pad, draft: Draft) -> Draft:
    frame, room = sizes.padded(draft.pixels, step.size, step.ratio, step.padding)
    if frame == room == draft.pixels:
        return draft
    source = draft.crop.size
    inner = sizes.cropped(room, f"{source.width}:{source.height}")
    if draft.is_one_of_many and draft.whole.picture.mode == "RGBA" and not draft.palette and step.anchor == "center":
        # A crop that reaches beyond the picture keeps all the detail for a larger export.
        scale = max(source.width / room.width, source.height / room.height)
        size = Pixels(round(frame.width * scale), round(frame.height * scale))
        box = size.box.moved((source.width - size.width) // 2, (source.height - size.height) // 2)
        return replace(draft.with_picture(draft.in_detail(), frame), crop=box)

    in_its_room = imaging.padded(replace(draft, pixels=inner).at_its_size(), room, step.anchor)
    picture = in_its_room if room == frame else imaging.padded(in_its_room, frame, "center")
    if not step.clear and not imaging.has_transparency(draft.whole.picture):
        picture = imaging.on_background(picture, draft.backdrop or (255, 255, 255))
    padded = draft.with_picture(picture, frame)
    if inner.width > source.width + 1 and not draft.palette:
        return replace(padded, notes=(*draft.notes, msg("outputs.scaled_up", source=source, target=inner)))
    return padded
