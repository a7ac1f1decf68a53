"""Cutting a sheet into its cells: figures on a clear or a plain background, or panels between gutters."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.imaging import background, figures, rules
from agnes_mcp.imaging.arrays import Array, grown, largest, parts_of
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.transparency import is_cut_out, subject_of

Colour = tuple[int, int, int]
_DRAWN_FROM = 96  # of alpha
_LEAST_IN_A_CELL = 0.01
_HAZE = 0.15  # of a figure's edge: how far from it a faint glow or a shadow is still its own


@dataclass(frozen=True)
class Cell:
    picture: Picture
    place: Box  # in the sheet


@dataclass(frozen=True)
class Sheet:
    rows: Sequence[Sequence[Cell]]
    backdrop: Colour | None = None  # behind figures that have not been cut out
    has_panels: bool = False

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]


def split(picture: Picture, count: int | None, *, is_a_movement: bool = False) -> Sheet:
    """With `count` cells if there are so many, and otherwise with as many as there are."""
    pixels = np.asarray(picture)
    if is_cut_out(picture):
        cells = _figures(picture, pixels[..., :3], pixels[..., 3] >= _DRAWN_FROM, count, None)
        return Sheet(_in_rows(cells, is_a_movement))

    picture, pixels = picture.convert("RGB"), pixels[..., :3]
    boxes = rules.without_empty_places(pixels, rules.panels(pixels, pixels_of(picture).box))
    panels = [Cell(picture.crop(box), box) for box in boxes]
    between_gutters = Sheet(_in_rows(panels, is_a_movement), has_panels=True)
    plain = background.measure(picture)
    if not plain or (len(panels) > 1 and count in (None, len(panels)) and not plain.is_key):
        return between_gutters
    red, green, blue = (round(float(level)) for level in plain.colour)
    drawn = largest(np.abs(pixels.astype(np.int16) - plain.at(*picture.size))) > 2 * plain.tolerance
    cells = _figures(picture, pixels, drawn, count, (red, green, blue))
    return Sheet(_in_rows(cells, is_a_movement), (red, green, blue))


def whole(picture: Picture) -> Sheet:
    """As a sheet of one."""
    subject = subject_of(picture) if is_cut_out(picture) else None
    box = subject or pixels_of(picture).box
    return Sheet([[Cell(picture.crop(box), box)]], has_panels=subject is None)


def tiles(picture: Picture, columns: int, rows: int) -> Sheet:
    width, height = picture.width // columns, picture.height // rows
    boxes = [[Pixels(width, height).box.moved(x * width, y * height) for x in range(columns)] for y in range(rows)]
    return Sheet([[Cell(picture.crop(box), box) for box in row] for row in boxes], has_panels=True)


def _figures(picture: Picture, pixels: Array, drawn: Array, count: int | None, backdrop: Colour | None) -> list[Cell]:
    if ruled := rules.ruled_lines(pixels, drawn):
        drawn = drawn & ~ruled.area
    found = (ruled and _between_rules(drawn, ruled.cells, count)) or figures.find(drawn, count)
    if ruled:
        found.owners[ruled.area] = 0
    return [_lifted(picture, found.owners, number, box, backdrop) for number, box in found.boxes.items()]


def _between_rules(drawn: Array, cells: Sequence[Box], count: int | None) -> figures.Figures | None:
    """None if the lines do not set the cells, as when they only part the rows."""
    filled = [box for box in cells if _view(drawn, box).mean() > _LEAST_IN_A_CELL and min(box.size) > 8]
    has_cells_shapes = len(filled) > 1 and all(0.4 < box.size.aspect < 2.5 for box in filled)
    if not (len(filled) == count if count else has_cells_shapes):
        return None
    owners = np.zeros(drawn.shape, np.int32)
    for number, box in enumerate(filled, 1):
        _view(owners, box)[:] = number
    _keep_pieces_whole(owners, drawn, len(filled))
    solid = grown(grown(drawn, -1), 1)  # what is left of a line is thinner
    return figures.Figures(owners, {n: figures.box_of(solid & (owners == n)) for n in range(1, len(filled) + 1)})


def _keep_pieces_whole(owners: Array, drawn: Array, count: int) -> None:
    """A part that reaches over a line stays with its figure. Two figures that have run together do not."""
    number, pieces = parts_of(drawn)
    shares = np.bincount(pieces[drawn] * (count + 1) + owners[drawn], minlength=number * (count + 1))
    shares = shares.reshape(number, count + 1)
    home = np.where(shares.max(1) > 0.75 * shares.sum(1), shares.argmax(1), 0)[pieces]
    np.copyto(owners, home, where=drawn & (home > 0))


def _lifted(picture: Picture, owners: Array, number: int, box: Box, backdrop: Colour | None) -> Cell:
    """With its soft edge, and with nothing of its neighbours."""
    reach = max(2, round((0.02 if backdrop else _HAZE) * max(box.size)))
    around = Box(box.left - reach, box.top - reach, box.right + reach, box.bottom + reach)
    around = around.within(pixels_of(picture).box)
    own = _view(owners, around) == number
    lifted = Image.new(picture.mode, around.size, backdrop or 0)
    lifted.paste(picture.crop(around), mask=Image.fromarray(own))
    if backdrop:
        return Cell(lifted, around)
    tight = (subject_of(lifted) or around.size.box).joined(box.moved(-around.left, -around.top))
    return Cell(lifted.crop(tight), tight.moved(around.left, around.top))


def _view(array: Array, box: Box) -> Array:
    return array[box.top : box.bottom, box.left : box.right]


def _in_rows(cells: Sequence[Cell], is_a_movement: bool) -> list[list[Cell]]:
    """Two cells of which one is above the other are in different rows. In a jump, nothing else makes a new row."""
    cells = sorted(cells, key=lambda cell: cell.place.centre[1])
    steps = [later.place.centre[1] - earlier.place.centre[1] for earlier, later in itertools.pairwise(cells)]
    is_stacked = any(_is_above(one.place, other.place) for one, other in itertools.combinations(cells, 2))
    clear = [at for at in range(1, len(cells)) if max(c.place.bottom for c in cells[:at]) <= cells[at].place.top]
    if len(cells) < 2 or not (is_stacked or (clear and not is_a_movement)):
        return [sorted(cells, key=lambda cell: cell.place.centre[0])] if cells else []
    at = max(clear or range(1, len(cells)), key=lambda at: steps[at - 1])
    return _in_rows(cells[:at], is_a_movement) + _in_rows(cells[at:], is_a_movement)


def _is_above(one: Box, other: Box) -> bool:
    is_in_line = one.overlap_across(other) > 0.35 * min(one.size.width, other.size.width)
    return is_in_line and other.centre[1] - one.centre[1] > 0.5 * min(one.size.height, other.size.height)


def on_one_canvas(sheet: Sheet) -> list[Picture]:
    """Each at its middle. Panels that differ by a hair lose that, rather than gain a sliver of border."""
    sizes = [pixels_of(cell.picture) for cell in sheet.cells]
    least, most = (Pixels(*map(extreme, zip(*sizes, strict=True))) for extreme in (min, max))
    is_even = sheet.has_panels and least.width > 0.96 * most.width and least.height > 0.96 * most.height
    size = least if is_even else most
    colour = (255, 255, 255) if sheet.has_panels else sheet.backdrop
    pictures = []
    for cell in sheet.cells:
        canvas = Image.new(cell.picture.mode, size, colour or 0)
        canvas.paste(cell.picture, ((size.width - cell.picture.width) // 2, (size.height - cell.picture.height) // 2))
        pictures.append(canvas)
    return pictures
