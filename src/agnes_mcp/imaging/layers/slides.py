"""Layers as a slide's own text boxes and pictures, which a person can edit."""

import io
from collections.abc import Callable, Sequence
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.oxml.xmlchemy import OxmlElement
from pptx.util import Emu

from agnes_mcp.domain import Box
from agnes_mcp.imaging.encoding import saved
from agnes_mcp.imaging.layers.placing import Logo
from agnes_mcp.imaging.layers.typesetting import Colour, Text

_ALIGNMENTS = {"left": PP_ALIGN.LEFT, "center": PP_ALIGN.CENTER, "right": PP_ALIGN.RIGHT}
_LANGUAGES = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR", "th": "th-TH", "ar": "ar-SA", "he": "he-IL"}
_SLACK = 0.3  # of the letters' size, so that a program which measures them a little wider breaks no line early
_LEAST_SIZE = 12_700  # one point


def add_layers(slide: Any, texts: Sequence[Text], logos: Sequence[Logo], origin: tuple[int, int], scale: float) -> None:
    """Add texts and logos to a slide. `scale` is the number of the slide's units in a pixel."""

    def placed(box: Box) -> tuple[Emu, ...]:
        left, top = (Emu(start + round(edge * scale)) for start, edge in zip(origin, box[:2], strict=True))
        return left, top, *(Emu(round(edge * scale)) for edge in box.size)

    for logo in logos:
        slide.shapes.add_picture(io.BytesIO(saved(logo.picture, "PNG")), *placed(logo.box)).name = "Logo"
    for text in texts:
        _add_text(slide, text, placed, scale)


def _add_text(slide: Any, text: Text, placed: Callable[[Box], tuple[Emu, ...]], scale: float) -> None:
    paragraph, slack = text.paragraph, round(_SLACK * text.size)
    if text.plate:
        shape = slide.shapes.add_shape(MSO_SHAPE.ROUNDED_RECTANGLE, *placed(text.box_of_its_plate))
        shape.fill.solid()
        _paint(shape.fill.fore_color, text.plate)
        shape.line.fill.background()
        shape.shadow.inherit = False
        inset = text.box.left - text.box_of_its_plate.left - slack // 2
    else:
        left = text.box.left - {"left": 0, "center": slack // 2, "right": slack}[text.align]
        # With a fixed distance between lines, the baseline lies four fifths of the way down each.
        lift = round((0.3 * paragraph.line_height - 0.36) * text.size)
        box = Box(left, text.box.top, left + text.box.size.width + slack, text.box.bottom).moved(0, -lift)
        shape, inset = slide.shapes.add_textbox(*placed(box)), 0

    frame = shape.text_frame
    frame.word_wrap, frame.auto_size = not text.plate or text.box.size.height > 1.9 * text.size, MSO_AUTO_SIZE.NONE
    frame.vertical_anchor = MSO_ANCHOR.MIDDLE if text.plate else MSO_ANCHOR.TOP
    frame.margin_left = frame.margin_right = Emu(round(inset * scale))
    frame.margin_top = frame.margin_bottom = Emu(0)
    [line] = frame.paragraphs
    line.text, line.alignment = paragraph.text, _ALIGNMENTS[text.align]
    line.line_spacing = Emu(round(paragraph.line_height * text.size * scale))
    if paragraph.is_right_to_left:
        line._p.get_or_add_pPr().set("rtl", "1")
    for run in line.runs:
        run.font.size, run.font.bold = Emu(max(_LEAST_SIZE, round(text.size * scale))), paragraph.is_bold
        _paint(run.font.color, text.colour)
        run.font.name, properties = paragraph.typeface.names[0], run._r.get_or_add_rPr()
        properties.set("lang", _LANGUAGES.get(paragraph.language, "en-US"))
        for script in ("a:ea", "a:cs"):  # East Asian and complex scripts have fonts of their own
            properties.append(font := OxmlElement(script))
            font.set("typeface", paragraph.typeface.names[1])


def _paint(target: Any, colour: Colour) -> None:
    target.rgb = RGBColor(*colour[:3])  # type: ignore[no-untyped-call]
    if colour[3] < 255:
        target._xFill.find(qn("a:srgbClr")).append(alpha := OxmlElement("a:alpha"))
        alpha.set("val", str(colour[3] * 100_000 // 255))
