"""What a model is shown of a picture, when only a part is to change or the picture is to grow."""

from PIL import Image, ImageChops, ImageFilter

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.encoding import shrunk_to_fit
from agnes_mcp.imaging.framing import around, with_repeated_edges
from agnes_mcp.imaging.transparency import is_cut_out, on_background

_SURROUNDINGS = 0.6  # of the area's own length, on each side
_LEAST_WINDOW = 512
_BLUR_EDGE = 48
_MARK = (255, 0, 0)
_GUIDE_EDGE = 1024


def window_around(area: Box, picture: Pixels) -> Box:
    """Return a box that holds the area, with enough around it to draw from, to align by, and to drift into."""
    margin = round(_SURROUNDINGS * (area.size.area**0.5 + min(area.size)) / 2)
    width, height = (max(_LEAST_WINDOW, edge + 2 * max(margin, edge // 5)) for edge in area.size)
    window = around(area, Pixels(width, height), picture).within(picture.box)
    return picture.box if window.size.area > picture.area / 2 else window


def in_shape(window: Box, aspect: float, picture: Pixels) -> Box:
    """Grow the window to a model's shape, or it would be cropped or stretched. Pass the picture's edge if need be."""
    width, height = window.size
    if abs(window.size.aspect / aspect - 1) < 0.03:
        return window
    return around(window, Pixels(max(width, round(height * aspect)), max(height, round(width / aspect))), picture)


def placed_in(window: Box, part: Box, pixels: Pixels) -> Box:
    """Return where a part of the picture lies, once the window has been scaled to these pixels."""
    across, down = pixels.width / window.size.width, pixels.height / window.size.height
    left, top, right, bottom = part.moved(-window.left, -window.top)
    left, top = round(left * across), round(top * down)
    return Box(left, top, max(left + 1, round(right * across)), max(top + 1, round(bottom * down)))


def seen_through(picture: Picture, window: Box, pixels: Pixels) -> Picture:
    """Return what the window shows, at these pixels. Beyond an opaque picture, its edge's colours run on in a blur."""
    part = window.within(pixels_of(picture).box)
    place = placed_in(window, part, pixels)
    # Cropped first where that is much less to hold, since an RGBA picture is copied whole to be resized.
    source, box = (picture.crop(part), None) if picture.mode == "RGBA" else (picture, part)
    inner = source.resize(place.size, Image.Resampling.LANCZOS, box, reducing_gap=3)
    if place == pixels.box:
        return inner
    if is_cut_out(inner):
        canvas = Image.new("RGBA", pixels)
    else:
        canvas = with_repeated_edges(inner, place, pixels).filter(ImageFilter.GaussianBlur(max(pixels) / _BLUR_EDGE))
    canvas.paste(inner, place[:2])
    return canvas


def area_through(mask: Picture | None, picture: Pixels, window: Box, pixels: Pixels) -> Picture:
    """Return the mask as seen through the window. With no mask, as for an extension, all but the picture is open."""
    part = window.within(picture.box)
    place, seen = placed_in(window, part, pixels), Image.new("L", pixels, 0 if mask else 255)
    seen.paste(
        mask.resize(place.size, Image.Resampling.BOX, part).point(lambda value: 255 * (value > 0)) if mask else 0, place
    )
    return seen


def marked(picture: Picture, area: Picture) -> Picture:
    """Draw a line around the area on a copy. It runs outside, so a model that copies it draws where nothing is kept."""
    width = max(2, max(picture.size) // 200)

    def grown(by: int) -> Picture:
        return area.filter(ImageFilter.BoxBlur(by)).point(lambda value: 255 * (value > 0))

    copy = on_background(picture).resize(area.size)
    copy.paste(_MARK, mask=ImageChops.subtract(grown(3 * width), grown(2 * width)))
    return shrunk_to_fit(copy, _GUIDE_EDGE, _GUIDE_EDGE, Image.Resampling.BICUBIC)
