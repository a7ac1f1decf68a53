"""Transparency as far as Pillow alone can tell and make it."""

from contextlib import suppress

from PIL import Image, ImageColor

from agnes_mcp.domain import KEY_COLOURS, Box, KeyColour
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.specks import without_specks

_LEAST_CLEAR = 0.005
_MERE_TOUCH = 0.02  # of an edge
_NEAR_HUE = 25  # of 256


def is_cut_out(picture: Picture) -> bool:
    """Return whether a real part of the picture is clear, and not only a soft edge or a stray pixel."""
    if picture.mode != "RGBA":
        return False
    return sum(picture.getchannel("A").histogram()[:32]) > _LEAST_CLEAR * picture.width * picture.height


def subject_of(picture: Picture) -> Box | None:
    """Return the box around a cut-out's subject, or None. Neither a faint haze nor a stray speck counts."""
    visible = picture.getchannel("A").point(lambda alpha: alpha * (alpha > 24))
    found = without_specks(visible).getbbox()
    return found and Box(*found)


def sides_reached(cut_out: Picture) -> list[str]:
    """Return the sides of the picture along which its subject lies for more than a mere touch."""
    alpha, (width, height) = cut_out.getchannel("A"), cut_out.size
    lines = {
        "top": (0, 0, width, 1),
        "bottom": (0, height - 1, width, height),
        "left": (0, 0, 1, height),
        "right": (width - 1, 0, width, height),
    }
    solid = {side: sum(alpha.crop(line).histogram()[200:]) for side, line in lines.items()}
    return [side for side, length in solid.items() if length > _MERE_TOUCH * max(width, height)]


def colour_of(text: str) -> tuple[int, int, int] | None:
    """Return the opaque colour that the text names in CSS, or None. The # may be left off."""
    for spelling in (text, f"#{text}"):
        with suppress(ValueError):
            red, green, blue, *alpha = ImageColor.getrgb(spelling)
            return (red, green, blue) if alpha in ([], [255]) else None
    return None


def on_background(picture: Picture, colour: tuple[int, int, int] = (255, 255, 255)) -> Picture:
    if picture.mode != "RGBA":
        return picture
    background = Image.new("RGB", picture.size, colour)
    background.paste(picture, mask=picture)
    return background


def key_shares(picture: Picture) -> dict[KeyColour, float]:
    """Return, for each key colour, the share of the visible pixels that are near it."""
    small = picture.resize((128, 128), Image.Resampling.NEAREST).convert("RGBA")
    planes = (plane.tobytes() for plane in (*small.convert("RGB").convert("HSV").split(), small.getchannel("A")))
    seen = [(hue, strength, light) for hue, strength, light, alpha in zip(*planes, strict=True) if alpha > 128]
    hues = [hue for hue, strength, light in seen if strength > 80 and light > 60]

    def share(colour: tuple[int, int, int]) -> float:
        own = Image.new("RGB", (1, 1), colour).convert("HSV").tobytes()[0]
        return sum(abs(hue - own) <= _NEAR_HUE for hue in hues) / max(1, len(seen))

    return {key: share(colour) for key, colour in KEY_COLOURS.items()}
