"""Pictures as the pages of a PDF, the slides of a deck, or one long picture."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from PIL import Image

from agnes_mcp.domain import Pixels
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.encoding import encode, saved
from agnes_mcp.imaging.transparency import on_background

_SLIDE_EDGE = 12_192_000  # PowerPoint's usual width, in its own units
_SHORTEST_SLIDE_EDGE = 914_400  # that it opens
_PAGE_INCHES = 40 / 3  # the same, for a picture that has no print size


@dataclass(frozen=True)
class Page:
    picture: Picture
    dpi: int | None = None
    title: str = ""


def pdf(pages: Iterable[Page], quality: int, remark: Callable[[], str]) -> bytes:
    import pypdf

    writer = pypdf.PdfWriter()
    for page in pages:
        dpi = page.dpi or max(page.picture.size) / _PAGE_INCHES
        options = {"resolution": dpi, "quality": quality, "subsampling": "4:4:4" if quality >= 85 else "4:2:0"}
        writer.append(io.BytesIO(saved(on_background(page.picture), "PDF", **options)))
    writer.metadata = {"/Subject": remark()} if remark() else None
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def deck(pages: Iterable[Page], quality: int, remark: Callable[[], str]) -> bytes:
    """The slides have the first picture's shape. One of another shape is shown whole, at the middle."""
    from pptx import Presentation
    from pptx.util import Emu

    presentation, slide_size = Presentation(), None
    for page in pages:
        pixels = pixels_of(page.picture)
        slide_size = slide_size or Pixels(*(max(_SHORTEST_SLIDE_EDGE, _SLIDE_EDGE * e // max(pixels)) for e in pixels))
        scale = min(slide_size.width / pixels.width, slide_size.height / pixels.height)
        width, height = (Emu(round(edge * scale)) for edge in pixels)
        left, top = Emu((slide_size.width - width) // 2), Emu((slide_size.height - height) // 2)
        is_flat = page.picture.mode == "RGBA" or page.picture.getcolors(256) is not None
        data = encode(page.picture, "png" if is_flat else "jpg", quality)
        slide = presentation.slides.add_slide(presentation.slide_layouts.get_by_name("Blank"))
        slide.shapes.add_picture(io.BytesIO(data), left, top, width, height).name = page.title
    assert slide_size  # there is always a page
    presentation.slide_width, presentation.slide_height = map(Emu, slide_size)
    properties = presentation.core_properties
    properties.title, properties.last_modified_by, properties.comments = "", "", remark()
    presentation.save(buffer := io.BytesIO())
    return buffer.getvalue()


def column(pictures: Sequence[Picture]) -> Picture:
    """They are of one width."""
    mode = "RGBA" if any(picture.mode == "RGBA" for picture in pictures) else "RGB"
    whole, top = Image.new(mode, (pictures[0].width, sum(picture.height for picture in pictures))), 0
    for picture in pictures:
        whole.paste(picture, (0, top))
        top += picture.height
    return whole
