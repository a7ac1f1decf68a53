"""Breaking the text of HTML into lines, and writing those as SVG."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

from PIL import ImageFont

from agnes_mcp.frozen import Frozen
from agnes_mcp.svg_renderer.cascade import Style
from agnes_mcp.svg_renderer.fonts import Fonts

_EM = 1000  # the size at which fonts are measured
_PIECES = re.compile(r"\n| +|[\u2e80-\U0010ffff]|[^\n \u2e80-\U0010ffff-]+-*|-+")
_NEVER_FIRST, _NEVER_LAST = "，。、；：！？）》」』】”’…,.;:!?)", "（《「『【“‘("
_KEEPS_SPACES = ("pre", "pre-wrap", "break-spaces")
_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


@dataclass
class Box:
    """Something that is laid out, with its top left corner at the origin."""

    width: float = 0
    height: float = 0
    parts: list[Element] = field(default_factory=list)
    baselines: list[float] = field(default_factory=list)

    def place(self, other: "Box", x: float, y: float) -> None:
        group = Element("g", transform=f"translate({x} {y})")
        group.extend(other.parts)
        self.parts.append(group)
        self.baselines += [y + baseline for baseline in other.baselines]


class Look(Frozen):
    """The style of some text, with what the inline elements around it add."""

    style: Style
    background: str = ""
    decoration: str = ""
    rise: float = 0


class Piece(Frozen):
    """A word, a space, a line break, one Chinese character, or a box that stands in a line."""

    text: str
    look: Look
    width: float
    box: Box | None = None

    @property
    def is_loose_space(self) -> bool:
        return self.text == " " and self.look.style["white-space"] not in _KEEPS_SPACES


def share_before(alignment: str) -> float:
    """Give the share of the spare room that an alignment leaves before its content."""
    return (
        0.5 if "center" in alignment or alignment == "middle" else float(alignment.endswith(("end", "right", "bottom")))
    )


def rectangle(x: float, y: float, width: float, height: float, **attributes: str) -> Element:
    return Element("rect", attributes, x=str(x), y=str(y), width=str(width), height=str(height))


def broken(pieces: Sequence[Piece], width: float) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    used = 0.0
    for word in _words(pieces):
        if not lines[-1] and word[0].is_loose_space:
            word = word[1:]
        # Whoever wrote the file measured its text with another program, so a pixel too many is let pass.
        if lines[-1] and used + length_of(word) > width + 1:
            lines.append([])
            used = 0
        lines[-1] += word
        used += sum(piece.width for piece in word)
        if word and word[-1].text == "\n":
            lines.append([])
            used = 0
    return [line for line in lines if line]


def length_of(line: Sequence[Piece]) -> float:
    return sum(piece.width for piece in _trimmed(line))


def _trimmed(line: Sequence[Piece]) -> Sequence[Piece]:
    while line and (line[-1].text == "\n" or line[-1].is_loose_space):
        line = line[:-1]
    return line


def _words(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Group the pieces between which a line cannot break."""
    word: list[Piece] = []
    for piece in pieces:
        if word and piece.is_loose_space and word[-1].is_loose_space:
            continue
        if word and _may_break(word[-1], piece):
            yield word
            word = []
        word.append(piece)
    if word:
        yield word


def _may_break(before: Piece, after: Piece) -> bool:
    if before.text == "\n":
        return True
    if before.look.style["white-space"] in ("nowrap", "pre") or after.text.startswith((" ", "\n", *_NEVER_FIRST)):
        return False
    if before.box or after.box or before.text.endswith((" ", "-")) or before.look.style["word-break"] == "break-all":
        return True
    return (_is_wide(before.text) or _is_wide(after.text)) and not before.text.endswith(tuple(_NEVER_LAST))


def _is_wide(text: str) -> bool:
    return len(text) == 1 and unicodedata.east_asian_width(text) in "WF"


@functools.cache
def _opened(path: Path, index: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, _EM, index)


class Typesetter(Frozen):
    fonts: Fonts

    def pieces(self, text: str, look: Look) -> Iterator[Piece]:
        style = look.style
        if style["white-space"] not in _KEEPS_SPACES:
            text = re.sub(r"[ \t]+" if style["white-space"] == "pre-line" else r"[ \t\r\n]+", " ", text)
        for part in _PIECES.findall(style.cased(text).expandtabs()):
            for piece in part if style["word-break"] == "break-all" else [part]:
                yield Piece(piece, look, self._width(piece, style))

    def paragraph(self, pieces: Sequence[Piece], style: Style, width: float) -> Box:
        box, share = Box(width), share_before(style["text-align"])
        for line in broken(self._cut_long_words(pieces, width), width):
            aboves, belows = zip(self._extent(Look(style)), *map(self._reach, line), strict=True)
            baseline = box.height + max(aboves)
            self._write(box, _trimmed(line), max(0, width - length_of(line)) * share, baseline, share)
            box.baselines.append(baseline)
            box.height = baseline + max(belows)
        return box

    def _cut_long_words(self, pieces: Sequence[Piece], width: float) -> list[Piece]:
        """Cut any word that is wider than the line, if its style allows that."""
        fitted = []
        for piece in pieces:
            style = piece.look.style
            may_cut = {style["overflow-wrap"], style["word-break"]} & {"break-word", "anywhere"}
            if piece.box or piece.width <= width + 1 or not may_cut:
                fitted.append(piece)
                continue
            for letter in piece.text:  # a line may break after a box, even an empty one
                fitted += [Piece(letter, piece.look, self._width(letter, style)), Piece("", piece.look, 0, Box())]
        return fitted

    def _write(self, box: Box, line: Sequence[Piece], x: float, baseline: float, share: float) -> None:
        # Chinese is written apart, since resvg would otherwise put the Latin letters beside it in the Chinese font too.
        runs = itertools.groupby(line, lambda piece: (piece.look, piece.box, _is_wide(piece.text)))
        for (look, inner, _), group in runs:
            run = list(group)
            text, width = "".join(piece.text for piece in run), sum(piece.width for piece in run)
            y = baseline - look.rise
            if inner:
                box.place(Box(parts=inner.parts), x, baseline - self._reach(run[0])[0])
            elif look.style["visibility"] == "visible":
                if look.background:
                    ascent, descent, _ = self._metrics(look.style)
                    box.parts.append(rectangle(x, y - ascent, width, ascent + descent, fill=look.background))
                box.parts.append(self._text(text, look, x + width * share, y, _ANCHORS[share]))
            x += width

    def _text(self, text: str, look: Look, x: float, y: float, anchor: str) -> Element:
        style = look.style
        names = ("font-size", "font-weight", "font-style", "font-variant", "letter-spacing", "word-spacing")
        attributes = {name: style[name] for name in names} | self.fonts.attributes(style, text)
        attributes |= {"text-anchor": anchor, "text-decoration": look.decoration or "none", "xml:space": "preserve"}
        element = Element("text", attributes, x=str(x), y=str(y), fill=style["color"])
        element.text = text
        return element

    def _width(self, text: str, style: Style) -> float:
        face, size = self.fonts.face(style, text), float(style["font-size"])
        if text == "\n" or not face:
            return 0
        spacing = float(style["letter-spacing"]) * len(text) + float(style["word-spacing"]) * text.count(" ")
        return spacing + size * (1 if _is_wide(text) else _opened(face.path, face.index).getlength(text) / _EM)

    def _metrics(self, style: Style) -> tuple[float, float, float]:
        """Give a font's ascent and descent, and the distance between its lines."""
        face, scale = self.fonts.face(style, ""), float(style["font-size"]) / _EM
        if not face:
            return 0, 0, 0
        font = _opened(face.path, face.index).font
        return round(font.ascent * scale), round(font.descent * scale), round(font.height * scale)

    def _extent(self, look: Look) -> tuple[float, float]:
        """Give the room that text takes above and below the baseline."""
        ascent, descent, usual = self._metrics(look.style)
        height = look.style.pixels("line-height", float(look.style["font-size"]))
        height = usual if height is None else height
        above = ascent + (height - ascent - descent) // 2
        return above + look.rise, height - above - look.rise

    def _reach(self, piece: Piece) -> tuple[float, float]:
        if not piece.box:
            return self._extent(piece.look)
        above = piece.box.baselines[-1] if piece.box.baselines else piece.box.height
        return above, piece.box.height - above
