"""Words or a logo that we set on a picture ourselves."""

from dataclasses import field
from pathlib import Path

from agnes_mcp.domain.geometry import Box, Pixels
from agnes_mcp.frozen import Frozen

PLACES = ("top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom", "bottom-right")
FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".woff", ".woff2")


class Layer(Frozen, kw_only=True):
    """One layer, which has either `text` or `image`. A length is in pixels, or ends in %."""

    text: str = ""
    image: str | None = None  # the name of its copy in the data folder, as is `font_file`
    # The image's path, relative to the project if inside it. It is not compared, so a moved image is the same layer.
    image_path: Path | None = field(default=None, compare=False)
    place: str | None = None  # one of `PLACES`, or a box as x,y,width,height
    size: str | None = None
    font: str | None = None  # a family
    font_file: str | None = None
    bold: bool | None = None
    colour: tuple[int, int, int] | None = None
    background: tuple[int, int, int] | None = None
    opacity: float = 1

    @property
    def box(self) -> list[str] | None:
        return self.place.split(",") if self.place and self.place not in PLACES else None

    def box_in(self, pixels: Pixels, safe: Box) -> Box | None:
        """Return the layer's box in a picture of size `pixels`, moved and shrunk as needed to fit inside `safe`."""
        if not self.box:
            return None
        x, y, width, height = (
            round(float(length[:-1]) * edge / 100 if length.endswith("%") else float(length))
            for length, edge in zip(self.box, (*pixels, *pixels), strict=True)
        )
        size = Pixels(max(1, min(width, safe.size.width)), max(1, min(height, safe.size.height)))
        left, top = min(x, safe.right - size.width), min(y, safe.bottom - size.height)
        return size.box.moved(max(safe.left, left), max(safe.top, top))
