"""Tracing flat art, against vtracer with its defaults."""

import numpy as np
import vtracer
from PIL import Image, ImageDraw

from agnes_mcp.domain import Pixels
from agnes_mcp.imaging import svg, tracing
from benchmarks.measuring import Figure
from tests.support import pictures

PIXELS = Pixels(1024, 1024)
INK, BLUE, CREAM, AMBER = "#14181f", "#48688a", "#fae3b4", "#fca810"


def robot():
    """A cut-out as a model draws one: outlined shapes, soft edges and a little grain."""
    large = Image.new("RGBA", (4000, 4000))
    pen = ImageDraw.Draw(large)
    outlined = {"outline": INK, "width": 36}
    for left in (1200, 2200):
        pen.rounded_rectangle((left, 2900, left + 600, 3800), 200, CREAM, **outlined)
    for left in (400, 3000):
        for top in range(1500, 2700, 300):
            pen.ellipse((left, top, left + 600, top + 450), BLUE, **outlined)
    pen.line((2000, 700, 2300, 300), INK, 50)
    pen.circle((2300, 300), 140, AMBER, **outlined)
    pen.rounded_rectangle((900, 600, 3100, 3100), 800, BLUE, **outlined)
    for radius, colour in ((700, CREAM), (520, AMBER), (220, INK)):
        pen.circle((2000, 1550), radius, colour, **outlined)
    pen.circle((2200, 1330), 110, "white")
    for across in range(1400, 2700, 200):
        pen.circle((across, 2600), 70, CREAM, INK, 16)
    picture = large.resize(PIXELS, Image.Resampling.LANCZOS)
    grainy = Image.blend(picture.convert("RGB"), pictures.noise(*PIXELS), 0.02)
    grainy.putalpha(picture.getchannel("A"))
    return grainy


def error_of(traced, picture):
    """The mean difference over black and over white, for each pixel of the subject, in levels of 255."""

    def over(colour, image):
        return np.asarray(Image.alpha_composite(Image.new("RGBA", PIXELS, colour), image).convert("RGB"), float)

    drawn = svg.render(traced, PIXELS)
    total = sum(np.abs(over(colour, drawn) - over(colour, picture)).mean(2).sum() for colour in ("black", "white"))
    return total / 2 / np.count_nonzero(picture.getchannel("A"))


def against_the_defaults(user):
    picture = robot()
    ours = tracing.trace(picture, PIXELS, None)
    theirs = vtracer.convert_raw_image_to_svg(pictures.encoded(picture), "png").encode()
    measures = {
        "paths": (lambda traced: traced.count(b"<path"), 0.5),
        "bytes": (len, 0.16),
        "error": (lambda traced: error_of(traced, picture), 1),
    }
    for name, (measure, goal) in measures.items():
        mine, other = measure(ours), measure(theirs)
        yield Figure(f"A traced SVG's {name}", mine / other, goal, detail=f"{mine:g} against {other:g}")
