"""A picture between one step and the next."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from agnes_mcp import imaging, sizes
from agnes_mcp.assets import files
from agnes_mcp.domain import Box, Layer, Paper, Pixels, SafeArea
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import Decoded, ImageInfo, Picture
from agnes_mcp.messages import Message, msg

if TYPE_CHECKING:  # only a picture with layers, or an icon, should wait for their modules
    from agnes_mcp.imaging.layers.composing import Composition
    from agnes_mcp.imaging.logos import Logo


class UnfitPicture(Refusal):
    """The refusal of a picture that is blank, or that cannot be cut out, stitched or split."""


class Draft(Frozen, kw_only=True):
    """A picture part-way through its steps.

    Cropping and resizing only change `crop` and `pixels`, so a later step still has all the detail to draw on.
    """

    whole: Decoded
    data: bytes | None  # the bytes of a file that holds exactly `whole`, if there is such a file
    prompt: str | None = None  # the prompt, set only if the draft started from a provider's own file
    crop: Box
    pixels: Pixels
    has_a_fitted_crop: bool = False  # the crop was made automatically to fit a shape; nobody chose it
    key_colour: tuple[int, int, int] | None = None  # the known background colour, even if not on every edge
    is_one_of_many: bool = False  # cells and frames must share one scale, so they are padded instead of cropped
    backdrop: tuple[int, int, int] | None = None  # the plain colour around its subject
    sides_reached: tuple[str, ...] = ()  # the edges that the subject touched when it was cut out
    palette: tuple[tuple[int, int, int], ...] = ()  # set only for pixel art
    cut: tuple[float, ...] = ()  # a cell's left, top, width and height, as fractions of its sheet
    milliseconds: float | None = None  # how long an animation showed this frame
    plays: int = 0  # how often that animation played, where 0 is for ever
    layers: tuple[Layer, ...] = ()
    copies: Path = Path()  # the folder that holds its layers' logos and fonts
    safe_area: SafeArea | None = None
    paper: Paper | None = None
    title: str = ""
    movement: str = ""  # the animation that it is a frame of, where several go into one file
    notes: tuple[Message, ...] = ()
    doubt: Message | None = None  # why the result may be flawed; a doubtful result may replace no file

    @classmethod
    def of(cls, decoded: Decoded, data: bytes | None) -> Self:
        pixels = imaging.pixels_of(decoded.picture)
        return cls(whole=decoded, data=data, crop=pixels.box, pixels=pixels, notes=decoded.notes)

    @property
    def is_uncropped(self) -> bool:
        return self.crop == imaging.pixels_of(self.whole.picture).box

    @property
    def is_untouched(self) -> bool:
        """Return whether the draft still shows all of its source file, at that file's size and with no layers."""
        return self.data is not None and self.is_uncropped and self.pixels == self.crop.size and not self.layers

    @property
    def is_an_untouched_jpeg(self) -> bool:
        """Return whether this is an unchanged JPEG, which the usual quality would make larger but no better."""
        return self.is_untouched and self.whole.jpeg_coding is not None

    @property
    def page(self) -> Paper | None:
        """Return the paper that the draft was made for, or None if it has been given another size since."""
        return self.paper if self.paper and self.paper.pixels == self.pixels else None

    @functools.cached_property
    def logo(self) -> "Logo":
        """Return the picture analysed as a logo. The result is cached for all the icons that are made from it."""
        from agnes_mcp.imaging.logos import read_logo

        return read_logo(self.composed().flat() if self.layers else self.cropped_picture())

    def cropped_picture(self) -> Picture:
        return imaging.shown(self.whole.picture, self.crop, self.crop.size)

    def resized_picture(self) -> Picture:
        if not self.palette:
            return imaging.shown(self.whole.picture, self.crop, self.pixels)
        from agnes_mcp.imaging import pixel_art  # NumPy is slow to import

        return pixel_art.resized(self.cropped_picture(), self.pixels, self.palette)

    def composed(self) -> "Composition":
        """Return the picture at its final size, with its layers laid out."""
        from agnes_mcp.imaging.layers.composing import compose

        is_one_of_many = self.is_one_of_many or self.milliseconds is not None
        read = functools.partial(_read_stored_copy, self.copies)
        area = self.safe_area
        safe = area.covered.box_in(self.pixels) if area and sizes.have_one_shape(area.shape, self.pixels) else None
        return compose(self.resized_picture(), self.layers, read, is_one_of_many=is_one_of_many, safe=safe)

    def with_picture(self, picture: Picture, pixels: Pixels) -> Self:
        whole = replace(self.whole, picture=picture, altered=True)
        return replace(
            self, whole=whole, data=None, crop=imaging.pixels_of(picture).box, pixels=pixels, has_a_fitted_crop=False
        )

    def as_png(self) -> Self:
        """Return the draft marked as a PNG, for a picture that no other format could hold without loss."""
        info = ImageInfo("png", imaging.pixels_of(self.whole.picture), pages=self.whole.info.pages)
        return replace(self, whole=replace(self.whole, info=info, orientation=1))


@functools.lru_cache(maxsize=8)  # a copy is named by its content, and so never changes
def _read_stored_copy(folder: Path, name: str) -> bytes:
    return files.read(folder / name)


def notes_on_what_was_not_read(decoded: Decoded) -> list[Message]:
    """Return a note if the file has more frames or pages than the one that was decoded."""
    if decoded.animated:
        return [msg("outputs.one_frame")]
    return [msg("outputs.one_page", count=decoded.info.pages)] if decoded.info.pages > 1 else []
