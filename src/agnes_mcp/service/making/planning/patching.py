"""Planning an edit that keeps the source's own pixels: of a region, or around them."""

import re
import unicodedata
from dataclasses import dataclass, replace

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import inputs
from agnes_mcp.assets.inputs import Prepared
from agnes_mcp.domain import Box, ModelSize, Patch, Pixels, Recipe, Reference
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.imaging import Decoded, Picture, masks, regions
from agnes_mcp.messages import Message, msg
from agnes_mcp.providers import Capabilities
from agnes_mcp.service.arguments import Generate
from agnes_mcp.service.library.sources import Input, Source, SourceInfo
from agnes_mcp.sizes import RequestedSize

_NUMBER = r"\s*(-?\d{1,7}(?:\.\d{1,20})?)\s*(%|px)?\s*"
_BOX = re.compile(rf"[\[(]?{_NUMBER}[,; ]{_NUMBER}[,; ]{_NUMBER}[,; ]{_NUMBER}[\])]?", re.IGNORECASE)
_USUAL_AREA = 2048**2  # the most that is asked for unbidden, since larger pictures are slow and cost more
_SOFT_FROM = 1.6


def is_box(mask: str) -> bool:
    """Or an attempt at one. No file's name is made of these alone."""
    return bool(re.fullmatch(r"(?:[-\d\s.,;%()\[\]]|px)*[,; ](?:[-\d\s.,;%()\[\]]|px)*", _plain(mask)))


def _plain(mask: str) -> str:
    return unicodedata.normalize("NFKC", mask[:200]).lower().replace("、", ",")


def parse_box(mask: str, pixels: Pixels) -> Box:
    """As it was given, which may reach beyond the picture."""
    if not (found := _BOX.fullmatch(_plain(mask))):
        raise Refusal("call.bad_box", text=quoted(mask))
    numbers, units = found.groups()[::2], found.groups()[1::2]
    x, y, width, height = (
        float(number) * (edge / 100 if unit == "%" else 1)
        for number, unit, edge in zip(numbers, units, (*pixels, *pixels), strict=True)
    )
    if width <= 1 or height <= 1:  # fractions of the picture end up here too
        raise Refusal("call.bad_box", text=quoted(mask))
    box = Box(round(x), round(y), round(x + width), round(y + height))
    if not box.within(pixels.box).size.area:
        raise Refusal("call.box_outside", text=quoted(mask), pixels=pixels)
    return box


@dataclass(frozen=True, kw_only=True)
class Patching:
    patch: Patch
    window: Input  # what the model gets as its first image
    mask: Input
    marked: Input | None
    source: Input
    stored_mask: Prepared | None
    offer: ModelSize
    recipe: Recipe
    notes: tuple[Message, ...]


def plan(call: Generate, first: Source, mask: Source | None, capabilities: Capabilities) -> Patching:
    """`mask` is None where the call has a box, or extends."""
    with first.naming():
        data, decoded = first.as_seen()
    pixels, notes = imaging.pixels_of(decoded.picture), []
    source = inputs.as_it_is(data, decoded)
    label = first.label(source)
    box = stored_mask = None
    call = call.model_copy(update={"size": sizes.with_both_edges(call.size, call.ratio, pixels.aspect)})
    if call.fit == "extend":
        area, (canvas, recipe) = None, _canvas(call, pixels)
        window = canvas
    else:
        canvas, recipe = pixels.box, Recipe(pixels=sizes.exact_of(call.size), crop=call.ratio)
        if mask:
            area = _painted(mask, first, decoded)
            stored_mask = Prepared(masks.as_stored(area), "png", pixels)
        else:
            given = parse_box(call.mask or "", pixels)
            area = masks.of_box(box := given.within(pixels.box), pixels)
            if given.size.area > 1.02 * box.size.area:
                notes.append(msg("call.box_cut", pixels=pixels))
        window = regions.window_around(Box(*area.getbbox() or pixels.box), pixels)

    offer = offer_for(window, call.size if call.size in sizes.TIERS else None, capabilities)
    if offer.pixels:
        window = regions.in_shape(window, offer.pixels.aspect, pixels)
    shrink = min(1, ((offer.pixels.area if offer.pixels else _USUAL_AREA) / window.size.area) ** 0.5)
    if shrink < 1 / _SOFT_FROM:
        notes.append(msg("call.soft_patch", pixels=window.size))
    size = Pixels(*(max(1, round(edge * shrink)) for edge in window.size))
    picture = regions.seen_through(decoded.picture, window, size)
    sent = inputs.prepare_picture(picture, capabilities.reference_bytes)
    opening = regions.area_through(area, pixels, window, sent.pixels)
    with inputs.naming("mask", None, call.mask or ""):
        sent_mask = Prepared(masks.as_sent(opening), "png", sent.pixels)
    guide = inputs.prepare_picture(regions.marked(picture, opening), capabilities.reference_bytes) if area else None

    seen = SourceInfo(pixels, decoded.info.format, imaging.is_cut_out(picture), ours=bool(first.job))
    mask_label = mask.label(sent_mask) if mask else call.mask or "extend"
    return Patching(
        patch=Patch(
            source=Reference(label, source.name),
            mask=Reference(mask_label, stored_mask.name) if stored_mask else None,
            box=box,
            window=window,
            canvas=canvas,
        ),
        window=Input(Reference(label, sent.name), sent, first.job, first.origin, seen),
        mask=Input(Reference(mask_label, sent_mask.name), sent_mask),
        marked=Input(Reference(label, guide.name), guide) if guide else None,
        source=Input(Reference(label, source.name), source, first.job, first.origin),
        stored_mask=stored_mask,
        offer=offer,
        recipe=replace(recipe, faithful=True),
        notes=tuple(notes),
    )


def offer_for(window: Box, tier: str | None, capabilities: Capabilities) -> ModelSize:
    shrink = min(1, (_USUAL_AREA / window.size.area) ** 0.5)
    # A small window is still drawn at 1K, where every model is at home.
    grow = max(1, (1024**2 * 0.8 / window.size.area) ** 0.5)
    enough = Pixels(*(min(sizes.MAX_EDGE, max(1, round(edge * shrink * grow * 0.95))) for edge in window.size))
    offer, _ = sizes.fit(
        RequestedSize(tier, hint=window.size.aspect) if tier else RequestedSize(str(enough)), capabilities.sizing
    )
    return ModelSize() if capabilities.guessed and not tier else replace(offer, wanted=tier or str(window.size))


def _painted(mask: Source, first: Source, decoded: Decoded) -> Picture:
    with inputs.naming("mask", None, mask.name):
        painted = mask.as_seen()[1]
        return masks.read_mask(painted, imaging.pixels_of(decoded.picture), decoded.orientation, first.cropped_from)


def _canvas(call: Generate, pixels: Pixels) -> tuple[Box, Recipe]:
    """In the source's pixels, with the source at its centre. One too large for the size is scaled down afterwards."""
    exact = sizes.exact_of(call.size)
    if exact and exact.width >= pixels.width and exact.height >= pixels.height:
        size = exact
    elif aspect := exact.aspect if exact else call.ratio and float(sizes.aspect_of(call.ratio)):
        size = sizes.enclosing(pixels, aspect)
    else:
        raise Refusal("call.extend_to_what")
    if size.area < 1.005 * pixels.area:
        raise Refusal("call.nothing_to_extend", pixels=pixels)
    if size.area > min(imaging.MAX_PIXELS, 20 * pixels.area):
        raise Refusal("call.extend_too_far", pixels=pixels, size=size)
    return size.box.moved((pixels.width - size.width) // 2, (pixels.height - size.height) // 2), Recipe(pixels=exact)
