"""Drawing the offline stand-in for a picture."""

import colorsys
import random
import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from agnes_mcp.domain import Pixels
from agnes_mcp.imaging.decoding import Picture, decode
from agnes_mcp.imaging.encoding import saved
from agnes_mcp.imaging.provenance import Provenance, with_provenance

_GUTTER = 0.04  # of a cell's shorter edge, on each side


def draw(pixels: Pixels, prompt: str, seed: int | None, *, transparent: bool, under: tuple[Path, Path] | None) -> bytes:
    """Return a placeholder PNG. If `under` gives a picture and its mask, it fills only what the mask opens."""
    picture = _labelled(pixels, prompt, _hue(prompt, seed), transparent)
    if under:
        kept, mask = (decode(path.read_bytes()).picture.convert("RGBA").resize(pixels) for path in under)
        picture = Image.composite(kept, picture.convert("RGBA"), mask.getchannel("A"))
    return _as_a_file(picture)


def draw_sheet(pixels: Pixels, rows: Sequence[int], prompt: str, seed: int | None, *, transparent: bool) -> bytes:
    """Return a sheet with `rows[n]` cells in row n. They go round the colour wheel, so that frames show a movement."""
    sheet = Image.new("RGBA", pixels) if transparent else Image.new("RGB", pixels, "white")
    width, height = pixels.width // max(rows), pixels.height // len(rows)
    gutter, hue = round(_GUTTER * min(width, height)), _hue(prompt, seed)
    inside = Pixels(width - 2 * gutter, height - 2 * gutter)
    places = [(column, row) for row, count in enumerate(rows) for column in range(count)]
    for index, (column, row) in enumerate(places):
        cell = _labelled(inside, f"{index + 1} of {len(places)}", hue + index / len(places), transparent)
        sheet.paste(cell, (column * width + gutter, row * height + gutter))
    return _as_a_file(sheet)


def _hue(prompt: str, seed: int | None) -> float:
    return random.Random(None if seed is None else f"{seed} {prompt}").random()


def _labelled(pixels: Pixels, prompt: str, hue: float, transparent: bool) -> Picture:
    gradient = Image.linear_gradient("L").resize(pixels, Image.Resampling.BILINEAR)
    picture = ImageOps.colorize(gradient, _colour(hue, 0.46), _colour(hue + 0.12, 0.24))

    pen, unit = ImageDraw.Draw(picture), min(pixels) / 100
    x, y = pixels.width / 2, pixels.height / 2
    # A circle shows at a glance whether a layout stretches the image.
    pen.circle((x, y), 38 * unit, outline="white", width=round(unit / 3))
    pen.text((x, y - 6 * unit), "PLACEHOLDER", "white", ImageFont.load_default(8 * unit), anchor="mm")
    if prompt.isascii():  # the built-in font would draw other scripts as boxes
        caption = "\n".join(textwrap.wrap(prompt, 32, max_lines=3, placeholder="..."))
        font = ImageFont.load_default(3.6 * unit)
        pen.multiline_text((x, y + 3 * unit), caption, "white", font, anchor="ma", align="center", spacing=unit)
    if transparent:
        disc = Image.new("L", pixels)
        ImageDraw.Draw(disc).circle((x, y), 42 * unit, 255)
        picture.putalpha(disc.filter(ImageFilter.BoxBlur(1)))
    return picture


def _as_a_file(picture: Picture) -> bytes:
    drawn_by_no_model = Provenance("algorithmicMedia")
    return with_provenance(saved(picture, "PNG", compress_level=3), "png", drawn_by_no_model)


def _colour(hue: float, lightness: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue % 1, lightness, 0.42))
