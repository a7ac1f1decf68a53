"""Pictures as the pages of a PDF, the slides of a deck, or one long picture."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from agnes_mcp.domain import Paper, Pixels
from agnes_mcp.domain.steps import MILLIMETRES_PER_INCH
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.decoding import Picture

if TYPE_CHECKING:  # the libraries for documents are slow to import
    from pptx.presentation import Presentation

    from agnes_mcp.imaging.layers.placing import Logo
    from agnes_mcp.imaging.layers.typesetting import Text

_SLIDE_EDGE = 12_192_000  # PowerPoint's usual width, in its own units
_SHORTEST_SLIDE_EDGE = 914_400  # that it opens
_PAGE_INCHES = 40 / 3  # the same, for a picture that has no print size
_POINTS_PER_INCH = 72


class Page(Frozen):
    data: bytes  # an RGB JPEG, or for a deck a PNG too
    pixels: Pixels
    dpi: int | None = None
    paper: Paper | None = None
    texts: Sequence["Text"] = ()
    logos: Sequence["Logo"] = ()

    @property
    def points(self) -> tuple[float, ...]:
        """Return the page's width, its height and the bleed that those include, in points."""
        if paper := self.paper:
            lengths = paper.width + 2 * paper.bleed, paper.height + 2 * paper.bleed, paper.bleed
            return tuple(round(length / MILLIMETRES_PER_INCH * _POINTS_PER_INCH, 4) for length in lengths)
        dpi = self.dpi or max(self.pixels) / _PAGE_INCHES
        return tuple(round(length * _POINTS_PER_INCH / dpi, 4) for length in (*self.pixels, 0))


def pdf(pages: Sequence[Page], remark: str) -> bytes:
    """Return a PDF that holds each page's JPEG as it is."""
    import pypdf
    from pypdf.generic import ContentStream, DictionaryObject, NameObject, NumberObject, RectangleObject, StreamObject

    writer = pypdf.PdfWriter()
    for page in pages:
        width, height, bleed = page.points
        picture, drawing = StreamObject(), ContentStream(None, writer)
        picture.set_data(page.data)
        names = {"/Type": "/XObject", "/Subtype": "/Image", "/ColorSpace": "/DeviceRGB", "/Filter": "/DCTDecode"}
        numbers = {"/Width": page.pixels.width, "/Height": page.pixels.height, "/BitsPerComponent": 8}
        picture.update({NameObject(key): NameObject(name) for key, name in names.items()})
        picture.update({NameObject(key): NumberObject(number) for key, number in numbers.items()})
        drawing.set_data(f"q {width} 0 0 {height} 0 0 cm /Picture Do Q".encode())

        added = writer.add_blank_page(width, height)
        if page.paper:
            added.bleedbox = added.mediabox
            added.trimbox = RectangleObject((bleed, bleed, width - bleed, height - bleed))
        pictures = DictionaryObject({NameObject("/Picture"): writer._add_object(picture)})
        added[NameObject("/Resources")] = DictionaryObject({NameObject("/XObject"): pictures})
        added.replace_contents(drawing)
        if page.texts:
            from agnes_mcp.imaging.layers.typesetting import as_a_pdf

            words = pypdf.PdfReader(io.BytesIO(as_a_pdf(page.texts, page.pixels))).pages[0]
            added.merge_transformed_page(words, pypdf.Transformation().scale(width / page.pixels.width))
    writer.metadata = {"/Subject": remark} if remark else None
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def deck(pages: Sequence[Page], remark: str) -> bytes:
    """Return a PPTX whose slides have the first picture's shape. One of another shape is shown whole, at the middle."""
    from pptx.util import Emu

    first = pages[0].pixels
    slide_size = Pixels(*(max(_SHORTEST_SLIDE_EDGE, _SLIDE_EDGE * edge // max(first)) for edge in first))
    presentation = _empty_deck(slide_size)
    for page in pages:
        scale = min(slide_size.width / page.pixels.width, slide_size.height / page.pixels.height)
        width, height = (Emu(round(edge * scale)) for edge in page.pixels)
        left, top = Emu((slide_size.width - width) // 2), Emu((slide_size.height - height) // 2)
        slide = presentation.slides.add_slide(presentation.slide_layouts.get_by_name("Blank"))
        slide.shapes.add_picture(io.BytesIO(page.data), left, top, width, height)
        if page.texts or page.logos:
            from agnes_mcp.imaging.layers import slides

            slides.add_layers(slide, page.texts, page.logos, (left, top), scale)
    properties = presentation.core_properties
    properties.title, properties.last_modified_by, properties.comments = "", "", remark
    presentation.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _empty_deck(slide_size: Pixels) -> "Presentation":
    """Return python-pptx's template, less all that says that it is 4:3."""
    import pptx
    from pptx.opc.constants import RELATIONSHIP_TYPE

    presentation = pptx.Presentation()
    size = presentation.element.sldSz
    across, down = slide_size.width / size.cx, slide_size.height / size.cy
    size.cx, size.cy = slide_size
    del size.attrib["type"]
    for layout in (presentation.slide_master, *presentation.slide_layouts):  # for the slides that a person adds
        for place in layout.element.xpath(".//p:spPr/a:xfrm"):
            place.x, place.cx = round(place.x * across), round(place.cx * across)
            place.y, place.cy = round(place.y * down), round(place.cy * down)
    package = presentation.part.package
    for kind in (RELATIONSHIP_TYPE.EXTENDED_PROPERTIES, RELATIONSHIP_TYPE.THUMBNAIL):
        package.drop_rel(package.relate_to(package.part_related_by(kind), kind))
    return presentation


def column(pictures: Sequence[Picture]) -> Picture:
    """Join pictures of the same width into one, each below the last."""
    mode = "RGBA" if any(picture.mode == "RGBA" for picture in pictures) else "RGB"
    whole, top = Image.new(mode, (pictures[0].width, sum(picture.height for picture in pictures))), 0
    for picture in pictures:
        whole.paste(picture, (0, top))
        top += picture.height
    return whole
