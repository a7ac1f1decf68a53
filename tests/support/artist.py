"""Pictures with a known right answer, stand-in models with the faults of real ones, and measures of a result."""

import base64
import functools
import random
import re

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from tests.support import pictures

YELLOW, BLUE = (245, 215, 20), (30, 70, 220)


@functools.cache
def street(width, height):
    """Busy enough to align by, with a yellow door in the middle and nothing else yellow."""
    dice, unit = random.Random(3), min(width, height) / 100
    picture = Image.linear_gradient("L").resize((width, height)).point(lambda level: 70 + level // 3).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for _ in range(round(400 * width / height)):
        x, y, reach = dice.uniform(0, width), dice.uniform(0, height), dice.uniform(1, 5) * unit
        colour = dice.randint(40, 190), dice.randint(40, 150), dice.randint(70, 170)
        dice.choice([pen.ellipse, pen.rectangle])((x, y, x + reach, y + reach * dice.uniform(0.5, 2)), colour)
    pen.rectangle((width / 2 - 4 * unit, height / 2 - 5 * unit, width / 2 + 4 * unit, height / 2 + 5 * unit), YELLOW)
    return picture.filter(ImageFilter.GaussianBlur(unit / 8))


@functools.cache
def badge(edge):
    """With true alpha: an outline, a hole, spikes down to a hair, a white, and a green and a purple at its edge."""
    picture, unit = Image.new("RGBA", (3 * edge,) * 2), 3 * edge / 100
    pen = ImageDraw.Draw(picture)
    for number in range(7):
        pen.line([v * unit for v in (50, 50, 20 + 10 * number, 10)], (90, 50, 30), round(unit * (0.25 + number / 6)))
    pen.circle((50 * unit, 54 * unit), 27 * unit, (235, 120, 40), (25, 20, 20), round(unit / 2))
    for x, y, radius, colour in (
        (24, 60, 9, (60, 135, 65)),
        (76, 60, 9, (105, 55, 160)),
        (50, 42, 5, "white"),
        (50, 66, 6, 0),
    ):
        pen.circle((x * unit, y * unit), radius * unit, colour)
    return picture.resize((edge, edge), Image.Resampling.BOX)


def on_background(subject, colour):
    """Never the colour that was asked for: duller, lit from one side, darker in the corners, and grainy."""
    light, grain = _light_and_grain(subject.size)
    pixels = light[..., None] * np.float32(0.82 * np.array(colour) + 22)
    layer = np.asarray(subject)
    at = np.nonzero(layer[..., 3])
    pixels[at] += (layer[at][:, :3] - pixels[at]) * (layer[at][:, 3:] / np.float32(255))
    pixels += grain
    return Image.fromarray(pixels.clip(0, 255, out=pixels).round(out=pixels).astype("uint8"))


@functools.lru_cache(maxsize=6)
def _light_and_grain(size):
    y, x = np.meshgrid(*(np.linspace(-1, 1, edge) for edge in size[::-1]), indexing="ij", sparse=True)
    grain = np.random.default_rng(5).normal(0, 1, (*size[::-1], 3))
    return np.float32(1 + 0.04 * x - 0.07 * (x * x + y * y)), np.float32(grain)


def drifted(picture, drift):
    """Moved and scaled by this share, softened, and tinted."""
    (width, height), scale = picture.size, 1 + drift
    room = round(2 * abs(drift) * max(picture.size)) + 8
    padded = np.pad(np.asarray(picture.convert("RGB")), ((room, room), (room, room), (0, 0)), "symmetric")
    left, top = room + width * drift / 2, room - height * drift
    moved = Image.fromarray(padded).resize((width, height), box=(left, top, left + width * scale, top + height * scale))
    soft = np.asarray(moved.filter(ImageFilter.GaussianBlur(0.5)), float)
    return Image.fromarray((soft * (0.94, 1, 1.05) + (12, -5, 4)).clip(0, 255).astype("uint8"))


def draws(make):
    """A behaviour for a stand-in, whose picture is `make(request, pixels)`, or that picture as a PNG."""

    def answer(exchange):
        made = make(exchange.seen, exchange.pixels)
        exchange.standin.made.append(data := made if isinstance(made, bytes) else _png(made))
        exchange.reply(200, {"data": [{"b64_json": base64.b64encode(data).decode()}]})

    return answer


def _png(picture):
    return pictures.encoded(picture, compress_level=0)


def key_in(seen):
    """The colour whose code the prompt gives."""
    code = re.search(r"\(#(\w{6})\)", seen.fields["prompt"])
    return tuple(bytes.fromhex(code[1])) if code else (255, 255, 255)


@draws
def paints_on_the_key(seen, size):
    return _badge_on(key_in(seen), size)


@functools.lru_cache(maxsize=8)
def _badge_on(key, size):
    canvas = Image.new("RGBA", size)
    canvas.paste(badge(min(size)), ((size[0] - min(size)) // 2, (size[1] - min(size)) // 2))
    return _png(on_background(canvas, key))


def with_a_blue_door(picture):
    pixels = np.array(picture.convert("RGB"))
    door = Image.fromarray(np.abs(pixels - np.array(YELLOW)).max(2) < 60).convert("L").filter(ImageFilter.BoxBlur(2))
    pixels[np.asarray(door) > 0] = BLUE
    return Image.fromarray(pixels)


def repaints_the_door(drift=0.03):
    return draws(lambda seen, size: _repainted(seen.uploads[0][1], size, drift))


@functools.lru_cache(maxsize=8)
def _repainted(upload, size, drift):
    return _png(drifted(with_a_blue_door(pictures.opened(upload).resize(size)), drift))


def visible_error(got, right):
    """The mean difference over black and over white, for each pixel of the subject, in levels."""

    def over(picture, colour):
        return np.asarray(
            Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture.convert("RGBA")), float
        )

    total = sum(np.abs(over(got, colour) - over(right, colour)).sum() for colour in ("black", "white"))
    return total / 6 / np.count_nonzero(right.getchannel("A"))


def changed(got, source):
    """The box around every pixel that differs at all."""
    return ImageChops.difference(got.convert("RGBA"), source.convert("RGBA")).getbbox(alpha_only=False)


def is_within(inner, outer):
    return inner[0] >= outer[0] and inner[1] >= outer[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def mean_difference(got, right, box=None):
    return np.abs(np.subtract(*(np.asarray(each.convert("RGB").crop(box), float) for each in (got, right)))).mean()


def aspect_of_subject(picture):
    left, top, right, bottom = picture.getchannel("A").point(lambda alpha: 255 * (alpha > 40)).getbbox()
    return (right - left) / (bottom - top)
