"""What can be done to a picture on its way into a file. `assets.steps` does it."""

from collections.abc import Sequence
from dataclasses import field
from typing import Literal

from agnes_mcp.domain.geometry import Anchor, Box, Insets, Pixels
from agnes_mcp.domain.layer import Layer
from agnes_mcp.domain.request import Reference
from agnes_mcp.frozen import Frozen

MILLIMETRES_PER_INCH = 25.4
IconPart = Literal["logo", "tile", "disc", "foreground", "background", "silhouette"]


class CutOut(Frozen, kw_only=True):
    """A step that makes the background transparent, unless it is transparent already."""

    kind: Literal["cut_out"] = "cut_out"
    matting: bool = False  # the matting model may be used, where the background is not of one strong colour
    required: bool = True  # otherwise a picture that cannot be cut out goes on as it is


class Stitch(Frozen, kw_only=True):
    """A step that pastes a model's answer back into the source picture. The boxes are in the source's pixels."""

    kind: Literal["stitch"] = "stitch"
    source: Reference
    window: Box  # what the model was shown
    canvas: Box  # the result, which is larger than the source for an extension
    mask: Reference | None = None  # the area that may change, as it was painted
    box: Box | None = None  # the same area, if it was given as a box
    inside_its_border: Box | None = None  # what an extension keeps of a source that has a line around it


class Stretch(Frozen, kw_only=True):
    """A step that undoes a model's squeezing of the picture that it edited."""

    kind: Literal["stretch"] = "stretch"
    shape: Pixels
    enlarging: bool = False  # so that a later crop to the model's shape loses no pixels


class Trim(Frozen, kw_only=True):
    """A step that crops a cut-out to its subject."""

    kind: Literal["trim"] = "trim"
    required: bool = True  # otherwise a picture that is no cut-out goes on as it is, with a note


class Turn(Frozen, kw_only=True):
    """A step that rotates the picture clockwise, and then mirrors it."""

    kind: Literal["turn"] = "turn"
    degrees: int = 0
    flip: Literal["horizontal", "vertical"] | None = None

    def applied_to(self, pixels: Pixels) -> Pixels:
        return Pixels(pixels.height, pixels.width) if self.degrees % 180 else pixels


class Crop(Frozen, kw_only=True):
    kind: Literal["crop"] = "crop"
    box: Box
    as_seen: bool = False  # the box is in the pixels that the steps before have given, and not in the whole picture's


class Split(Frozen, kw_only=True):
    """A step that splits one picture into its figures or panels, each on a canvas of the same size."""

    kind: Literal["split"] = "split"
    count: int | None = None
    columns: int | None = None  # if given, a picture without figures or panels is cut into even tiles
    is_a_movement: bool = False  # the pieces are an animation's frames, and are aligned with each other


class Unpack(Frozen, kw_only=True):
    """A step that splits an atlas into its frames."""

    kind: Literal["unpack"] = "unpack"
    places: tuple[Box, ...]
    milliseconds: float | None = None
    each_ones_milliseconds: tuple[float, ...] = ()  # each frame's duration, only if they differ


class Cell(Frozen, kw_only=True):
    """A step that keeps one of the pictures that an earlier step split apart."""

    kind: Literal["cell"] = "cell"
    index: int


class Steady(Frozen, kw_only=True):
    """A step that aligns transparent pictures with each other, as the frames of an animation."""

    kind: Literal["steady"] = "steady"
    only_if_alike: bool = False  # since an atlas may as well hold icons, which are to stay as they are
    is_one_figure: bool = False  # several animations show one figure, and so are brought to one scale


class PixelArt(Frozen, kw_only=True):
    """A step that marks the picture as pixel art, so that later scaling keeps hard edges."""

    kind: Literal["pixel_art"] = "pixel_art"
    palette: tuple[tuple[int, int, int], ...] = ()  # shared by a set; if empty, the picture's own colours are used


class Resize(Frozen, kw_only=True):
    """A step that brings the picture to a size or a shape by cropping away whatever does not fit."""

    kind: Literal["resize"] = "resize"
    size: str | None = None
    ratio: str | None = None
    anchor: Anchor | None = None  # without one, it keeps as much as it can of an earlier crop
    # False in older records, which must give the crop that their files have. It is not compared: the file is the same.
    keeps_the_subject: bool = field(default=False, compare=False)


class Pad(Frozen, kw_only=True):
    """A step that brings the picture to a size or a shape by adding a border."""

    kind: Literal["pad"] = "pad"
    size: str | None = None
    ratio: str | None = None
    anchor: Anchor = "center"
    clear: bool = False  # otherwise the border is white, unless the picture has transparency
    padding: str | None = None  # the least border, in pixels or % of the shorter edge
    undoes_the_crop: bool = field(default=False, compare=False)  # of an earlier `Resize` that had no anchor


class Fill(Frozen, kw_only=True):
    """A step that puts a colour behind all that is transparent."""

    kind: Literal["fill"] = "fill"
    colour: tuple[int, int, int] = (255, 255, 255)
    was_asked_for: bool = False  # if so, the caller is told when there is nothing to fill


class Icon(Frozen, kw_only=True):
    """A step that centres a logo on a canvas, whatever margins it came with. `targets.toml` explains each field."""

    kind: Literal["icon"] = "icon"
    size: str
    part: IconPart = "logo"
    span: float = 1
    circle: float | None = None
    visible: float = 1
    is_masked: bool = False
    is_tiny: bool = False
    has_alpha: bool = False
    colour: tuple[int, int, int] | None = None


class SafeArea(Frozen, kw_only=True):
    """A step that keeps layers out of the edges that a platform covers, while the picture has this shape."""

    kind: Literal["safe_area"] = "safe_area"
    shape: Pixels
    covered: Insets


class Paper(Frozen, kw_only=True):
    """A step that records the printed page, and holds while the picture has its pixels. Lengths are in millimetres."""

    kind: Literal["paper"] = "paper"
    width: float  # once it is trimmed
    height: float
    bleed: float = 0
    dpi: int

    @property
    def pixels(self) -> Pixels:
        return Pixels(self.in_pixels(self.width + 2 * self.bleed), self.in_pixels(self.height + 2 * self.bleed))

    @property
    def trimmed_pixels(self) -> Pixels:
        return Pixels(self.in_pixels(self.width), self.in_pixels(self.height))

    @property
    def safe_area(self) -> SafeArea:
        across, down = (self.bleed / (edge + 2 * self.bleed) for edge in (self.width, self.height))
        return SafeArea(shape=self.pixels, covered=Insets(across, down, across, down))

    def in_pixels(self, millimetres: float) -> int:
        return round(millimetres / MILLIMETRES_PER_INCH * self.dpi)


class Layers(Frozen, kw_only=True):
    """A step that replaces any earlier layers. Layers are drawn last of all, and so afresh for each size."""

    kind: Literal["layers"] = "layers"
    layers: tuple[Layer, ...] = ()
    under: str | None = None  # the name of a copy of the file that it started from, if that is no original

    @property
    def copies(self) -> list[str]:
        return list(
            filter(None, (self.under, *(name for each in self.layers for name in (each.image, each.font_file))))
        )


Finishing = Trim | PixelArt | Resize | Pad | Fill | Paper | Layers  # what a call can change without another picture
Step = CutOut | Stitch | Stretch | Turn | Crop | Split | Unpack | Cell | Steady | Icon | SafeArea | Finishing


def with_finishing(steps: Sequence[Step], finishing: Sequence[Step]) -> tuple[Step, ...]:
    """Return `steps` with their finishing steps, such as resizing and layers, replaced by those in `finishing`."""
    own = [step for step in steps if not isinstance(step, Finishing)]
    split = next((index for index, step in enumerate(own) if isinstance(step, Split)), len(own))
    shared = [step for step in finishing if isinstance(step, PixelArt)]  # all cells have one palette
    rest = [step for step in finishing if isinstance(step, Finishing) and step not in shared]
    return (*own[:split], *shared, *own[split:], *rest)
