"""Small JPEGs for a chat or a gallery."""

import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.encoding import saved, scaled

EDGE = 768
_SHEET_WIDTH = 1280
_GAP = 10
_SQUARE = 12


def preview(picture: Picture) -> bytes:
    # Averaging by a whole factor is several times quicker than resampling, and clean enough at this size.
    small = picture.reduce(math.ceil(max(picture.size) / EDGE))
    return saved(_on_checkerboard(small), "JPEG", quality=80)


def within(jpeg: bytes, max_bytes: int) -> bytes:
    return jpeg if len(jpeg) <= max_bytes else _squeezed(Image.open(io.BytesIO(jpeg)), max_bytes)


def contact_sheet(previews: Sequence[bytes | str], max_bytes: int, labels: Sequence[str] = ()) -> bytes:
    """One numbered and labelled grid. Where an image has no preview, a word stands in its place."""
    cells = [Image.open(io.BytesIO(entry)) if isinstance(entry, bytes) else entry for entry in previews]
    pictures = [cell for cell in cells if not isinstance(cell, str)]
    aspect = min(max(pictures[0].width / pictures[0].height, 0.5), 3)
    columns = min(
        len(cells), math.ceil(math.sqrt(len(cells) / aspect * 1.2)) + (len(cells) == 3)
    )  # 3 compare best in a row
    rows = math.ceil(len(cells) / columns)
    width = min((_SHEET_WIDTH - _GAP) // columns - _GAP, max(160, *(picture.width for picture in pictures)))
    height, caption = round(width / aspect), 26

    size = (columns * (width + _GAP) + _GAP, rows * (height + caption + _GAP) + _GAP)
    sheet = Image.new("RGB", size, "#e9e7e2")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(19)
    for index, cell in enumerate(cells):
        left = _GAP + index % columns * (width + _GAP)
        top = _GAP + index // columns * (height + caption + _GAP)
        if isinstance(cell, str):
            draw.rectangle((left, top, left + width - 1, top + height - 1), "#d6d3cc")
            draw.text((left + width / 2, top + height / 2), cell, "#57534b", font, anchor="mm")
        else:
            cell.thumbnail((width, height), Image.Resampling.LANCZOS)
            sheet.paste(cell, (left + (width - cell.width) // 2, top + (height - cell.height) // 2))
            cell.close()
        # Under the picture rather than on it, so that the number hides nothing.
        text = f"{index + 1}  {labels[index] if labels else ''}".strip()
        while font.getlength(text) > width:
            text = f"{text[:-2]}…"
        draw.text((left + width / 2, top + height + caption / 2 + 2), text, "#1c1b19", font, anchor="mm")
    return _squeezed(sheet, max_bytes)


def _squeezed(picture: Picture, max_bytes: int) -> bytes:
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
