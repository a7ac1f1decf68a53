"""Shaping, breaking and drawing words, which Typst does by `words.typ`."""

import functools
import io
import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.layers import fonts

Align = Literal["left", "center", "right"]
Colour = tuple[int, int, int, int]
_TEMPLATE = Path(__file__).with_name("words.typ")
_SLACK = 0.5  # pixels, so that rounding breaks no line anew


class Paragraph(Frozen, kw_only=True):
    text: str
    size: float  # before it has shrunk to fit
    line_height: float  # in sizes, as is the gap above it
    gap: float = 0
    most_lines: int = 1000  # beyond which it would rather be a little smaller
    is_bold: bool = False
    language: str
    typeface: fonts.Typeface
    has_no_bold_font: bool  # so that its letters are thickened instead
    own_files: tuple[Path, ...] = ()

    @property
    def is_right_to_left(self) -> bool:
        return self.language in ("ar", "he")


class Text(Frozen, kw_only=True):
    """A paragraph in its place."""

    paragraph: Paragraph
    size: float
    box: Box
    align: Align = "left"
    colour: Colour = (0, 0, 0, 255)
    outline: Colour | None = None
    plate: Colour | None = None

    @property
    def box_of_its_plate(self) -> Box:
        across, down = round(0.45 * self.size), round(0.14 * self.size)
        return Box(self.box.left - across, self.box.top - down, self.box.right + across, self.box.bottom + down)


@functools.lru_cache(maxsize=256)  # the frames of an animation and the photos of a folder ask the same
def fit(paragraphs: tuple[Paragraph, ...], room: Pixels) -> tuple[Text, ...]:
    """Return the paragraphs, each at the origin, set so that all fit into the room one below the other."""
    compiler = _compiler(paragraphs, room, paragraphs=[_as_json(each) for each in paragraphs])
    settings, texts = json.loads(compiler.query("<settings>", field="value", one=True)), []
    for paragraph, setting in zip(paragraphs, settings, strict=True):
        width, height = math.ceil(setting["width"]), round(setting["lines"] * paragraph.line_height * setting["size"])
        texts.append(Text(paragraph=paragraph, size=setting["size"], box=Box(0, 0, max(1, width), max(1, height))))
    return tuple(texts)


@functools.lru_cache(maxsize=4)
def drawn(texts: tuple[Text, ...], part: Box) -> Picture:
    """Draw the texts on a clear picture, and return the given part of it."""
    moved = [replace(text, box=text.box.moved(-part.left, -part.top)) for text in texts]
    return Image.open(io.BytesIO(_drawing(moved, part.size).compile(format="png", ppi=72))).convert("RGBA")


def as_a_pdf(texts: Sequence[Text], pixels: Pixels) -> bytes:
    """Return a page that has nothing but the texts. An outline would be in it as a second copy of its words."""
    bare = [replace(text, outline=None, paragraph=replace(text.paragraph, has_no_bold_font=False)) for text in texts]
    return bytes(_drawing(bare, pixels).compile(format="pdf", pdf_tags=False))


def check_characters(paragraphs: Sequence[Paragraph]) -> None:
    """Refuse a character that no font has. Typst draws a box for it, and tells only when it writes an archival PDF."""
    import typst

    texts = [Text(paragraph=each, size=1, box=Box(0, 0, 10_000, 10)) for each in paragraphs]
    try:
        _drawing(texts, Pixels(100, 100)).compile(format="pdf", pdf_standards=["a-2b"])
    except typst.TypstError as error:
        if lacking := re.search(r'the text `?"(.+?)"`? could not be displayed', error.message):
            raise Refusal("layers.no_glyph", text=lacking[1]) from None


def _drawing(texts: Sequence[Text], pixels: Pixels) -> Any:
    placed = [
        {
            "paragraph": _as_json(text.paragraph),
            "left": text.box.left,
            "top": text.box.top,
            "width": text.box.size.width + _SLACK,
            **{name: getattr(text, name) for name in ("size", "align", "colour", "outline")},
        }
        for text in texts
    ]
    return _compiler([text.paragraph for text in texts], pixels, texts=placed)


def _compiler(of: Sequence[Paragraph], pixels: Pixels, **job: object) -> Any:
    book = fonts.book(tuple(dict.fromkeys(file for paragraph in of for file in paragraph.own_files)))
    import typst

    return typst.Compiler(_TEMPLATE, font_paths=book, sys_inputs={"job": json.dumps(pixels._asdict() | job)})


def _as_json(paragraph: Paragraph) -> dict[str, object]:
    # A script without spaces may break anywhere, so only other words can be too long for a line.
    words = re.findall(
        r"[^\s\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\uff00-\uffef\U00020000-\U000323af]+", paragraph.text
    )
    longest = [*sorted(words, key=len)[-4:], paragraph.text[:1]]
    return asdict(replace(paragraph, own_files=())) | {"words": longest, "is_right_to_left": paragraph.is_right_to_left}
