"""Drawing a logo as an icon, or as one layer of an adaptive icon."""

import math

from PIL import Image, ImageChops, ImageDraw, ImageStat

from agnes_mcp.domain import Box, Icon, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.framing import frame, keeping, shown
from agnes_mcp.imaging.logos import Artwork, Logo, Mark
from agnes_mcp.imaging.subject import find_subject

_WHITE, _DARK = (255, 255, 255), (31, 35, 40)
_SPAN_ON_A_GROUND = 0.86  # so that some of that shows all round
_CLEAR_PARTS = ("foreground", "silhouette")
_FINISHED_SPAN = 0.5  # from which the margins of a square picture are taken to be meant


class Drawn(Frozen):
    picture: Picture
    scale: float  # how many of its pixels one of the logo's has become


def draw(logo: Logo, icon: Icon, pixels: Pixels) -> Drawn:
    keeps_its_outline = icon.part == "logo" or icon.colour is not None
    if logo.artwork and not (logo.cut_out and keeps_its_outline):
        return _draw_artwork(logo.artwork, icon, pixels)
    assert logo.cut_out
    mark = (icon.is_tiny and logo.cut_out.symbol) or logo.cut_out
    scale = _largest_scale(mark, icon, icon.span, pixels)
    is_light = mark.is_lost_on(_WHITE)
    ground = Image.new("RGB", pixels, icon.colour or (_DARK if is_light else _WHITE))
    layer = _layer(mark, icon, pixels, scale, (pixels.width / 2, pixels.height / 2))
    stays_clear = icon.part == "logo" and not (icon.is_tiny and is_light)  # which a browser's tab would hide
    return Drawn(layer if stays_clear else _compose_part(icon, ground, layer), scale)


def _draw_artwork(artwork: Artwork, icon: Icon, pixels: Pixels) -> Drawn:
    if not artwork.mark:
        return _draw_photo(artwork.picture, icon, pixels)
    mark, whole = (icon.is_tiny and artwork.mark.symbol) or artwork.mark, pixels_of(artwork.picture)
    scale, centre = _largest_scale(mark, icon, min(icon.span, _SPAN_ON_A_GROUND), pixels), mark.box.centre
    is_finished = math.isclose(whole.aspect, pixels.aspect, rel_tol=0.04)
    is_finished &= max(mark.box.size) >= _FINISHED_SPAN * max(whole) and not icon.is_tiny
    is_finished &= max(mark.box.size) < 2 * min(mark.box.size)  # a long name has only been put in a square
    as_drawn = icon.visible * max(pixels.width / whole.width, pixels.height / whole.height)
    if is_finished and not icon.is_masked:
        scale, centre = as_drawn, whole.box.centre
    elif is_finished:
        scale = min(scale, as_drawn)
    view = _view(centre, pixels, scale)
    at = ((mark.box.centre[0] - view.left) * scale, (mark.box.centre[1] - view.top) * scale)
    layer = _layer(mark, icon, pixels, scale, at)
    if icon.part in _CLEAR_PARTS:
        return Drawn(layer, scale)
    factor = max(1, int(1 / scale))  # a ground has little detail to lose
    ground = shown(artwork.ground.reduce(factor), Box(*(round(edge / factor) for edge in view)), pixels)
    return Drawn(_compose_part(icon, ground, layer), scale)


def _draw_photo(picture: Picture, icon: Icon, pixels: Pixels) -> Drawn:
    """Return the picture so that it fills what is visible. Its middle stands in for a mark."""
    crop, subject = frame(picture, pixels), find_subject(picture)
    crop = keeping(subject, crop, pixels_of(picture)) if subject and crop != pixels_of(picture).box else crop
    scale = icon.visible * pixels.width / crop.size.width
    ground = shown(picture, _view(crop.centre, pixels, scale), pixels)
    layer, alpha = ground.convert("RGBA"), _disc(pixels, icon.circle or 1)
    if icon.part == "silhouette":
        grey = ground.convert("L")
        median = ImageStat.Stat(grey, alpha).median[0]
        alpha = ImageChops.multiply(alpha, grey.point(lambda level: 255 - 8 * (level - median)))
    layer.putalpha(alpha)
    return Drawn(_compose_part(icon, ground, layer), scale)


def _largest_scale(mark: Mark, icon: Icon, span: float, pixels: Pixels) -> float:
    in_its_box = span * min(pixels.width / mark.picture.width, pixels.height / mark.picture.height)
    return min(in_its_box, icon.circle * min(pixels) / mark.diameter) if icon.circle else in_its_box


def _view(centre: tuple[float, float], pixels: Pixels, scale: float) -> Box:
    size = Pixels(*(max(1, round(edge / scale)) for edge in pixels))
    return size.box.moved(round(centre[0] - size.width / 2), round(centre[1] - size.height / 2))


def _layer(mark: Mark, icon: Icon, pixels: Pixels, scale: float, centre: tuple[float, float]) -> Picture:
    """Return a clear canvas with the mark, or its silhouette, at this scale and place."""
    canvas, size = Image.new("RGBA", pixels), [max(1, round(edge * scale)) for edge in mark.picture.size]
    corner = round(centre[0] - size[0] / 2), round(centre[1] - size[1] / 2)
    if icon.part == "silhouette":
        canvas.paste("black", corner, mark.silhouette.resize(size, Image.Resampling.LANCZOS, reducing_gap=3))
    elif icon.part != "background":
        canvas.paste(mark.premultiplied.resize(size, Image.Resampling.LANCZOS, reducing_gap=3).convert("RGBA"), corner)
    return canvas


def _compose_part(icon: Icon, ground: Picture, layer: Picture) -> Picture:
    if icon.part in _CLEAR_PARTS:
        return layer
    if icon.part != "background":
        ground = ground.copy()
        ground.paste(layer, mask=layer)
    if icon.part == "disc":
        ground.putalpha(_disc(pixels_of(ground), 1))
    return ground.convert("RGBA") if icon.has_alpha else ground


def _disc(pixels: Pixels, share: float) -> Picture:
    """Return a round mask. Pillow smooths no edge that it draws, so it is drawn larger and reduced."""
    mask = Image.new("L", (3 * pixels.width, 3 * pixels.height))
    ImageDraw.Draw(mask).circle(((mask.width - 1) / 2, (mask.height - 1) / 2), share * (min(mask.size) - 1) / 2, 255)
    return mask.reduce(3)
