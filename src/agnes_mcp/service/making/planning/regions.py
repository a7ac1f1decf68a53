"""Planning an edit that keeps the source's own pixels: of a region, or around them."""

import re
import unicodedata
from dataclasses import replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import inputs
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.domain import Box, Fill, ModelSize, Original, Pad, Pixels, Reference, Resize, Stitch, Stretch, Trim
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, Picture, borders, masks, regions
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.resolve_sources import Input, SourceInfo
from agnes_mcp.service.library.sources import Source
from agnes_mcp.sizes import RequestedSize

_NUMBER = r"\s*(-?\d{1,7}(?:\.\d{1,20})?)\s*(%|px)?\s*"
_BOX = re.compile(rf"[\[(]?{_NUMBER}[,; ]{_NUMBER}[,; ]{_NUMBER}[,; ]{_NUMBER}[\])]?", re.IGNORECASE)
_USUAL_AREA = 2048**2  # the most that is asked for by default, since larger pictures are slow and cost more
_SOFT_ENLARGEMENT = 1.6


def is_box(mask: str) -> bool:
    """Return whether the mask is a box or an attempt at one: only numbers, units and separators, unlike a file name."""
    return bool(re.fullmatch(r"(?:[-\d\s.,;%()\[\]]|px)*[,; ](?:[-\d\s.,;%()\[\]]|px)*", _normalise(mask)))


def picture_in(mask: str | None) -> str | None:
    """Return the mask if it names a picture, and None if it is a box."""
    return None if not mask or is_box(mask) else mask


def _normalise(mask: str) -> str:
    return unicodedata.normalize("NFKC", mask[:200]).lower().replace("、", ",")


def lengths_in(box: str) -> list[str] | None:
    """Return a box's four numbers, each with its % if it has one."""
    found = _BOX.fullmatch(_normalise(box))
    return (
        [number + "%" * (unit == "%") for number, unit in zip(found.groups()[::2], found.groups()[1::2], strict=True)]
        if found
        else None
    )


def parse_box(mask: str, pixels: Pixels, argument: str = "mask") -> Box:
    """Parse a box into pixels without clipping it, so it may reach beyond the picture."""
    if not (lengths := lengths_in(mask)):
        raise Refusal("call.bad_box", name=name_of(argument), text=quoted(mask))
    x, y, width, height = (
        float(length[:-1]) * (edge / 100) if length.endswith("%") else float(length)
        for length, edge in zip(lengths, (*pixels, *pixels), strict=True)
    )
    if width <= 1 or height <= 1:  # fractions of the picture end up here too
        raise Refusal("call.bad_box", name=name_of(argument), text=quoted(mask))
    box = Box(round(x), round(y), round(x + width), round(y + height))
    if not box.within(pixels.box).size.area:
        raise Refusal("call.box_outside", name=name_of(argument), text=quoted(mask), pixels=pixels)
    return box


class Region(Frozen, kw_only=True):
    stitch: Stitch
    window: Input  # what the model gets as its first image
    mask: Reference
    marked: Reference | None
    copies: tuple[Prepared, ...]  # the files to keep, apart from the window
    model_size: ModelSize
    resize: Resize
    notes: tuple[Message, ...]


class _Area(Frozen, kw_only=True):
    """The area that an edit may change. An extension has no mask, since all that lies outside its source may change."""

    canvas: Box
    resize: Resize
    mask: Picture | None = None
    box: Box | None = None  # if the mask was given as one
    inside_its_border: Box | None = None
    notes: tuple[Message, ...] = ()


def plan(service: Service, call: Generate, first: Source, mask: Source | None, capabilities: Capabilities) -> Region:
    """Plan the window, mask and stitch of an edit. `mask` is None if the call gives a box or extends the picture."""
    with first.naming():
        data, decoded = first.load_as_seen(service)
    pixels, source = imaging.pixels_of(decoded.picture), inputs.prepare_lossless(data, decoded)
    call = call.model_copy(update={"size": sizes.with_both_edges(call.size, call.ratio, pixels.aspect)})
    area = _area(service, call, first, mask, decoded)

    window = regions.window_around(Box(*area.mask.getbbox() or pixels.box), pixels) if area.mask else area.canvas
    model_size = model_size_for(window, call.size if call.size in sizes.TIERS else None, capabilities)
    if model_size.pixels:
        window = regions.in_shape(window, model_size.pixels.aspect, pixels)
    shrink = min(1, ((model_size.pixels.area if model_size.pixels else _USUAL_AREA) / window.size.area) ** 0.5)
    soft = (msg("call.soft_patch", pixels=window.size),) if shrink < 1 / _SOFT_ENLARGEMENT else ()

    kept = area.inside_its_border or pixels.box
    from_kept, size = window.moved(-kept.left, -kept.top), Pixels(*(max(1, round(e * shrink)) for e in window.size))
    picture = regions.seen_through(
        decoded.picture.crop(kept) if kept != pixels.box else decoded.picture, from_kept, size
    )
    sent = inputs.prepare_picture(picture, capabilities.reference_bytes)
    opening = regions.area_through(area.mask, kept.size, from_kept, sent.pixels)
    with inputs.naming("mask", None, call.mask or ""):
        sent_mask = Prepared(masks.as_sent(opening), "png", sent.pixels)
    guide = (
        inputs.prepare_picture(regions.marked(picture, opening), capabilities.reference_bytes) if area.mask else None
    )
    painted = Prepared(masks.as_stored(area.mask), "png", pixels) if area.mask and mask else None

    label, mask_label = first.label(source), mask.label(sent_mask) if mask else call.mask or "extend"
    is_generated = first.image is not None
    info = SourceInfo(pixels, decoded.info.format, imaging.is_cut_out(picture), is_generated, sent.pixels)
    return Region(
        stitch=Stitch(
            source=Reference(label, source.name),
            mask=Reference(mask_label, painted.name) if painted else None,
            box=area.box,
            window=window,
            canvas=area.canvas,
            inside_its_border=area.inside_its_border,
        ),
        window=Input(Reference(label, sent.name), sent, info, decoded.notes),
        mask=Reference(mask_label, sent_mask.name),
        marked=Reference(label, guide.name) if guide else None,
        copies=tuple(copy for copy in (source, sent_mask, guide, painted) if copy),
        model_size=model_size,
        resize=area.resize,
        notes=(*area.notes, *soft),
    )


def _area(service: Service, call: Generate, first: Source, mask: Source | None, decoded: Decoded) -> _Area:
    pixels, exact = imaging.pixels_of(decoded.picture), sizes.exact_of(call.size)
    if call.fit == "extend":
        canvas = _canvas(call, pixels)
        inside = borders.inside_thin_border(decoded.picture, canvas)
        dropped = (msg("call.border_dropped"),) if inside else ()
        return _Area(canvas=canvas, resize=sizes.resize_to(exact, None), inside_its_border=inside, notes=dropped)
    whole = _Area(canvas=pixels.box, resize=sizes.resize_to(exact, call.ratio))
    if mask:
        with inputs.naming("mask", None, mask.name):
            _, painted = mask.load_as_seen(service)
            cropped_from = None if imaging.pixels_of(painted.picture) == pixels else _cropped_from(service, first)
            return replace(whole, mask=masks.read_mask(painted, decoded, cropped_from))
    given = parse_box(call.mask or "", pixels)
    box = given.within(pixels.box)
    notes = (msg("call.box_cut", pixels=pixels),) if given.size.area > 1.02 * box.size.area else ()
    return replace(whole, mask=masks.of_box(box, pixels), box=box, notes=notes)


def _cropped_from(service: Service, source: Source) -> tuple[Pixels, Box] | None:
    """Return the original's pixels and the part that the source shows, since a mask may be painted on the original."""
    original = source.image.generation.original if source.image and source.image.generation else None
    if not original or not isinstance(source.content, Original):
        return None
    if any(isinstance(step, Stitch | Stretch | Trim | Pad) for step in source.content.steps):
        return None
    unfilled = replace(source.content, steps=tuple(step for step in source.content.steps if not isinstance(step, Fill)))
    return original.pixels, replace(source, content=unfilled).load(service).crop


def model_size_for(window: Box, tier: str | None, capabilities: Capabilities) -> ModelSize:
    if capabilities.guessed and not tier:
        return ModelSize()
    shrink = min(1, (_USUAL_AREA / window.size.area) ** 0.5)
    # A small window is still drawn at 1K, where every model is at home.
    grow = max(1, (1024**2 * 0.8 / window.size.area) ** 0.5)
    enough = Pixels(*(min(sizes.MAX_EDGE, max(1, round(edge * shrink * grow * 0.95))) for edge in window.size))
    requested = RequestedSize(tier, hint=window.size.aspect) if tier else RequestedSize(str(enough))
    model_size, _ = sizes.fit(requested, capabilities.sizing)
    return replace(model_size, wanted=tier or str(window.size))


def _canvas(call: Generate, pixels: Pixels) -> Box:
    """Return an extension's canvas, in the source's pixels and centred on it. It may be scaled down afterwards."""
    exact = sizes.exact_of(call.size)
    if exact and exact.width >= pixels.width and exact.height >= pixels.height:
        size = exact
    elif exact:
        size = sizes.enclosing(pixels, exact.aspect)
    elif call.ratio:
        size = sizes.enclosing(pixels, float(sizes.aspect_of(call.ratio)))
    else:
        raise Refusal("call.extend_to_what")
    if size.area < 1.005 * pixels.area:
        raise Refusal("call.nothing_to_extend", pixels=pixels)
    if size.area > min(imaging.MAX_PIXELS, 20 * pixels.area):
        raise Refusal("call.extend_too_far", pixels=pixels, size=size)
    return size.box.moved((pixels.width - size.width) // 2, (pixels.height - size.height) // 2)
