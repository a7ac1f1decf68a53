"""Giving words the size and weight that a designer would, where their layer names none."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from agnes_mcp.domain import Layer, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.layers import fonts
from agnes_mcp.imaging.layers.typesetting import Paragraph

ReadCopy = Callable[[str], bytes]  # gives a logo or a font by the name of its copy
_SHORT_TITLE, _TWO_LINES, _LONGEST_TITLE = 14, 32, 72  # in Latin letters, of which a Chinese character takes two
_CLAUSE = re.compile(r"[^，。！？；：、]+[，。！？；：、]*[”’」』）]*")


class _Role(Frozen):
    size: float  # as a share of the picture's mean edge
    is_bold: bool
    line_height: float
    gap: float
    most_lines: int = 1000


_TITLE = _Role(0.088, is_bold=True, line_height=1.14, gap=0.3, most_lines=3)
_SHORT = _Role(0.11, is_bold=True, line_height=1.14, gap=0.3, most_lines=1)
_HEADING = _Role(0.06, is_bold=True, line_height=1.18, gap=0.3, most_lines=2)  # above several lines
_SUBTITLE = _Role(0.038, is_bold=False, line_height=1.36, gap=0.55)
_BODY = _Role(0.031, is_bold=False, line_height=1.45, gap=0.5)
_PARAGRAPH = _Role(0.036, is_bold=False, line_height=1.45, gap=0.6)  # with no heading, as in a picture book
_CAPTION = _Role(0.18, is_bold=True, line_height=1.12, gap=0.1, most_lines=1)
_SMALL_CAPTION = _Role(0.1, is_bold=True, line_height=1.15, gap=0.1, most_lines=1)
_CJK_LINES = 0.14  # more between lines, since those letters fill their whole height
_UPRIGHT = 1.15  # times as large, since an upright picture is seen on a phone


def length_in(size: str, pixels: Pixels) -> float:
    """Return the pixels that a layer's size means."""
    return float(size[:-1]) * min(pixels) / 100 if size.endswith("%") else float(size)


def paragraphs_of(
    layers: Sequence[Layer], pixels: Pixels, width: int, read: ReadCopy, *, is_a_caption: bool
) -> list[tuple[Layer, Paragraph]]:
    """Return a paragraph for each line of the layers of one place. The first line leads."""
    lines = [(layer, line.strip()) for layer in layers for line in layer.text.splitlines() if line.strip()]
    language = fonts.language_of("".join(line for _, line in lines))
    mean_edge = min(math.sqrt(pixels.area), 2 * min(pixels))
    if pixels.aspect < 0.9 and not is_a_caption:
        mean_edge *= _UPRIGHT
    found: list[tuple[Layer, Paragraph]] = []
    for index, (layer, line) in enumerate(lines):
        role = _role_of(index, [text for _, text in lines], is_a_caption=is_a_caption)
        size = length_in(layer.size, pixels) if layer.size else max(role.size * mean_edge, _least_size(role, pixels))
        if found and size > max(earlier.size for _, earlier in found):  # a title below a small label
            role = _TITLE
        # The lines of a layer that has a size are alike.
        is_bold = found[-1][1].is_bold if layer.size and found and found[-1][0] is layer else role.is_bold
        is_bold = is_bold if layer.bold is None else layer.bold
        own_files = (fonts.as_a_file(read(layer.font_file)),) if layer.font_file else ()
        typeface = fonts.typeface_for(language, layer.font, own_files)
        text = _broken_at_its_clauses(line, size, width) if role.is_bold and language in fonts.CJK else line
        paragraph = Paragraph(
            text=text,
            size=size,
            line_height=role.line_height + _CJK_LINES * (language != "en"),
            gap=0 if not index else role.gap + 0.35 * (index == 1 and role is _BODY) + 0.4 * bool(layer.background),
            most_lines=1000 if layer.size else _most_lines(text, role, size / max(1, width)),
            is_bold=is_bold,
            language=language,
            typeface=typeface,
            has_no_bold_font=is_bold and not typeface.has_bold and (layer.bold or not layer.font),
            own_files=own_files,
        )
        found.append((layer, paragraph))
    return found


def _role_of(index: int, lines: Sequence[str], *, is_a_caption: bool) -> _Role:
    if is_a_caption:
        return _SMALL_CAPTION if index else _CAPTION
    is_a_sentence = lines[0].endswith((".", "。")) and _width_of(lines[0]) > _TWO_LINES
    has_a_title = _width_of(lines[0]) <= _LONGEST_TITLE and not is_a_sentence
    is_a_page = len(lines) > 3 or sum(map(_width_of, lines[1:])) > 2 * _LONGEST_TITLE
    if not has_a_title:
        return _PARAGRAPH
    if index:
        return _BODY if is_a_page else _SUBTITLE
    if is_a_page:
        return _HEADING
    if _width_of(lines[0]) <= _SHORT_TITLE:
        return _SHORT
    return replace(_TITLE, most_lines=2) if _width_of(lines[0]) <= _TWO_LINES else _TITLE


def _least_size(role: _Role, pixels: Pixels) -> float:
    """Return the size below which words would be hard to read, or what a banner has room for."""
    return min(26, 0.34 * min(pixels)) if role.is_bold else min(14, 0.22 * min(pixels))


def _most_lines(text: str, role: _Role, size_by_width: float) -> int:
    """Return the lines beyond which a text would rather shrink a little. A Chinese title breaks only where it must."""
    if "\n" in text:
        return text.count("\n") + 1
    is_nearly_one_line = _width_of(text) / 2 * size_by_width < 1.3
    return 1 if role.is_bold and is_nearly_one_line and fonts.language_of(text) in fonts.CJK else role.most_lines


def _width_of(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _broken_at_its_clauses(title: str, size: float, width: int) -> str:
    """Return a Chinese title that is too long for one line with a break after each clause, and so inside no word."""
    clauses = _CLAUSE.findall(title) if re.search("[，。！？；：、]", title[:-1]) else title.split(" ")
    widths = [_width_of(clause) * size / 2 for clause in clauses]
    is_whole = "".join(clauses).replace(" ", "") == title.replace(" ", "")
    is_worth_it = 1 < len(clauses) <= 3 and sum(widths) * 0.9 > width and max(widths) * 0.72 <= width
    return "\n".join(clause.strip() for clause in clauses) if is_whole and is_worth_it else title
