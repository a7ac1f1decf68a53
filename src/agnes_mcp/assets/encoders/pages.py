"""Encoding a PDF or a deck of slides."""

import functools
from collections.abc import Iterable, Sequence
from typing import Literal

from agnes_mcp import imaging, sizes
from agnes_mcp.assets.draft import Draft
from agnes_mcp.assets.encoders.common import (
    LONGEST_EDGE,
    Encoded,
    first_that_fits,
    notes_on,
    notes_on_its_words,
    unique_notes,
)
from agnes_mcp.domain import Encoding, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import ImageInfo, Picture, documents
from agnes_mcp.imaging.animation import Effort
from agnes_mcp.imaging.documents import Page
from agnes_mcp.imaging.encoding import QUALITY
from agnes_mcp.messages import Message, msg

_MADE_BY_AI = "Holds pictures that were made by an AI model."
_EFFORTS = [Effort(quality) for quality in (QUALITY, 75, 60, 45, 30)]


class Document(Frozen):
    format: Literal["pdf", "pptx"]

    def __call__(self, drafts: Iterable[Draft], encoding: Encoding) -> Encoded:
        return first_that_fits(_EFFORTS, functools.partial(self._write, drafts, encoding.dpi), encoding.max_bytes)

    def _write(self, drafts: Iterable[Draft], dpi: int | None, effort: Effort) -> Encoded:
        """Render one page at a time, and keep only each page's bytes, thumbnail and notes."""
        pages, thumbnails, notes, remark = list[Page](), list[Picture](), list[Message](), ""
        for draft in drafts:
            page, picture, its_notes = self._render_page(draft, dpi or draft.whole.dpi, effort.quality or QUALITY)
            thumbnails.append(_thumbnail(picture, pages))
            pages.append(page)
            notes += its_notes
            if draft.whole.provenance:
                remark = _MADE_BY_AI
        data = (documents.pdf if self.format == "pdf" else documents.deck)(pages, remark)
        notes = [*unique_notes(notes), *self._notes_on_odd_sizes(pages)]
        info = ImageInfo(self.format, pages[0].pixels)
        return Encoded(data, imaging.overview_of_pages(thumbnails), tuple(notes), info)

    def _notes_on_odd_sizes(self, pages: Sequence[Page]) -> list[Message]:
        first = pages[0].pixels
        if self.format == "pptx":
            are_alike = all(sizes.have_one_shape(page.pixels, first) for page in pages)
            return [] if are_alike else [msg("outputs.slides_differ")]
        odd = [number for number, page in enumerate(pages, 1) if page.pixels != first]
        return [msg("outputs.pages_differ", numbers=odd)] if odd and any(page.paper for page in pages) else []

    def _render_page(self, draft: Draft, dpi: int | None, quality: int) -> tuple[Page, Picture, list[Message]]:
        """Return the page, a flat picture of it, and notes on it. Text layers stay real text in the page."""
        notes = notes_on(draft, LONGEST_EDGE)
        if not draft.layers:
            picture = draft.resized_picture()
            return Page(self._encode(picture, draft, quality), draft.pixels, dpi, draft.page), picture, notes
        composition = draft.composed()
        ground = composition.ground if self.format == "pptx" else composition.under_its_words()
        logos = composition.logos if self.format == "pptx" else ()
        page = Page(self._encode(ground, draft, quality), draft.pixels, dpi, draft.page, composition.texts, logos)
        return page, composition.flat(), [*notes, *notes_on_its_words(composition)]

    def _encode(self, picture: Picture, draft: Draft, quality: int) -> bytes:
        if draft.is_an_untouched_jpeg and quality == QUALITY:
            unchanged = draft.data and imaging.with_only_its_label(draft.data, draft.whole)
            return unchanged or imaging.encode_faithfully(picture, "jpg", draft.whole)
        is_flat = picture.mode == "RGBA" or picture.getcolors(256) is not None
        return imaging.encode(picture, "png" if is_flat and self.format == "pptx" else "jpg", quality)


def _thumbnail(picture: Picture, earlier: Sequence[Page]) -> Picture:
    """Return the first page as large as a preview, and any other page small and in the first one's shape."""
    if not earlier:
        return imaging.scaled(picture, min(1, imaging.PREVIEW_EDGE / max(picture.size)))
    width, height = earlier[0].pixels
    return imaging.contained(picture, sizes.cropped(Pixels(256, 256), f"{width}:{height}"))
