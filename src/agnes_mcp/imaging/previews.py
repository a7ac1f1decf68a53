"""Small JPEGs for a chat or a gallery."""

import functools
import io
import math
from collections.abc import Sequence
from contextlib import suppress

from PIL import Image, ImageDraw, ImageFont, ImageOps

from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.encoding import saved, scaled, shrunk_to_fit

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
EDGE = 768
_PAPER, _FONT_SIZE = "#e9e7e2", 19
# Those that Windows, macOS and Linux come with.
_CHINESE_FONTS = (
    *("msyh.ttc", "simsun.ttc", "Hiragino Sans GB.ttc", "STHeiti Light.ttc", "NotoSansCJK-Regular.ttc"),
    *("NotoSansCJK-VF.ttc", "SourceHanSans-Regular.ttc", "wqy-microhei.ttc", "wqy-zenhei.ttc"),
)
_STAND_IN = "#56616f"
_SHEET_WIDTH = 1280
_GAP = 10
_SQUARE = 12
_LEAST_ROOM = 60


def preview(picture: Picture) -> bytes:
    # Averaging by a whole factor is several times quicker than resampling, and clean enough at this size.
    small = picture.reduce(math.ceil(max(picture.size) / EDGE))
    return saved(_on_checkerboard(small), "JPEG", quality=80)


def stand_in(pixels: tuple[int, int], *, is_clear: bool) -> Picture:
    """Return something to try words on before there is a picture: a plain ground, or a disc on a clear one."""
    picture = Image.new("RGBA" if is_clear else "RGB", pixels, 0 if is_clear else _STAND_IN)
    ImageDraw.Draw(picture).circle((pixels[0] / 2, pixels[1] / 2), 0.4 * min(pixels), _STAND_IN)
    return picture


def overview_of_pages(pages: Sequence[Picture]) -> Picture:
    """Return the first page, large enough to be read, with the others in the room that it leaves of a preview."""
    first, others = pages[0], pages[1:]
    is_wide = first.width > first.height
    left, top = (0, first.height + _GAP) if is_wide else (first.width + _GAP, 0)
    room = (first.width, EDGE - top) if is_wide else (EDGE - left, first.height)
    if not others or min(room) < _LEAST_ROOM:
        return first

    def scale_in(columns: int) -> float:
        cell = room[0] / columns, room[1] / math.ceil(len(others) / columns)
        return min(1, (cell[0] - 2) / others[0].width, (cell[1] - 2) / others[0].height)

    columns = max(range(1, len(others) + 1), key=scale_in)
    width, height = (max(1, int(edge * scale_in(columns))) for edge in others[0].size)
    sheet = Image.new("RGBA", (left + room[0], top + room[1]), _PAPER)
    sheet.paste(first)
    for index, page in enumerate(others):
        sheet.paste(
            page.resize((width, height)), (left + index % columns * (width + 2), top + index // columns * (height + 2))
        )
    return sheet


def within(jpeg: bytes, max_bytes: int) -> bytes:
    return jpeg if len(jpeg) <= max_bytes else _jpeg_within(Image.open(io.BytesIO(jpeg)), max_bytes)


def contact_sheet(
    previews: Sequence[bytes | str],
    max_bytes: int,
    labels: Sequence[str] = (),
    *,
    numbers: Sequence[int] = (),
    columns: int | None = None,
    beside: Sequence[bytes | None] = (),
) -> bytes:
    """Return one numbered and labelled grid as a JPEG. Where an image has no preview, a word stands in its place.

    `beside` has, for each preview, a picture to stand on its left.
    """
    cells = [_cell(entry, beside[index] if beside else None) for index, entry in enumerate(previews)]
    pictures = [cell for cell in cells if not isinstance(cell, str)]
    aspect = min(max(pictures[0].width / pictures[0].height, 0.5), 3)
    columns = min(len(cells), columns or math.ceil(math.sqrt(len(cells) / aspect * 1.2)))
    rows = math.ceil(len(cells) / columns)
    width = min((_SHEET_WIDTH - _GAP) // columns - _GAP, max(160, *(picture.width for picture in pictures)))
    height, caption = round(width / aspect), 26

    size = (columns * (width + _GAP) + _GAP, rows * (height + caption + _GAP) + _GAP)
    sheet = Image.new("RGB", size, _PAPER)
    draw = ImageDraw.Draw(sheet)
    for index, cell in enumerate(cells):
        left = _GAP + index % columns * (width + _GAP)
        top = _GAP + index // columns * (height + caption + _GAP)
        if isinstance(cell, str):
            draw.rectangle((left, top, left + width - 1, top + height - 1), "#d6d3cc")
            draw.text((left + width / 2, top + height / 2), cell, "#57534b", _latin_font(), anchor="mm")
        else:
            small = shrunk_to_fit(cell, width, height, Image.Resampling.HAMMING)
            sheet.paste(small, (left + (width - small.width) // 2, top + (height - small.height) // 2))
            cell.close()
        # Under the picture rather than on it, so that the number hides nothing.
        text, font = _caption(numbers[index] if numbers else index + 1, labels[index] if labels else "", width)
        draw.text((left + width / 2, top + height + caption / 2 + 2), text, "#1c1b19", font, anchor="mm")
    return _jpeg_within(sheet, max_bytes)


def _cell(preview: bytes | str, source: bytes | None) -> Picture | str:
    if isinstance(preview, str):
        return preview
    picture = Image.open(io.BytesIO(preview))
    if not source:
        return picture
    pair = Image.new("RGB", (2 * picture.width + picture.width // 40, picture.height), _PAPER)
    pair.paste(ImageOps.pad(Image.open(io.BytesIO(source)), picture.size, color=_PAPER))
    pair.paste(picture, (pair.width - picture.width, 0))
    return pair


def _caption(number: int, label: str, width: int) -> tuple[str, Font]:
    """Return a caption that fits the width, and its font. Without a font for the label, it has only the number."""
    font = _latin_font() if label.isascii() else chinese_font()
    text = f"{number}  {label[:100] if font and label.isprintable() else ''}".strip()
    font = font or _latin_font()
    while font.getlength(text) > width and len(text) > 2:
        text = f"{text[:-2]}…"
    return text, font


@functools.cache
def _latin_font() -> Font:
    return ImageFont.load_default(_FONT_SIZE)


@functools.cache
def chinese_font() -> Font | None:
    """Return the first Chinese font that Pillow finds in the system's folders, or None."""
    for name in _CHINESE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, _FONT_SIZE)
    return None


def _jpeg_within(picture: Picture, max_bytes: int) -> bytes:
    while True:
        for quality in (78, 60):
            data = saved(picture, "JPEG", quality=quality)
            if len(data) <= max_bytes or max(picture.size) <= 64:
                return data
        picture = scaled(picture, min(0.9, math.sqrt(max_bytes / len(data))))


def _on_checkerboard(picture: Picture) -> Picture:
    if picture.mode != "RGBA":
        return picture
    across, down = math.ceil(picture.width / _SQUARE), math.ceil(picture.height / _SQUARE)
    squares = Image.frombytes(
        "L", (across, down), bytes(255 - 38 * ((x + y) % 2) for y in range(down) for x in range(across))
    )
    board = squares.resize((across * _SQUARE, down * _SQUARE), Image.Resampling.NEAREST)
    board = board.crop((0, 0, *picture.size)).convert("RGB")
    board.paste(picture, mask=picture)
    return board
