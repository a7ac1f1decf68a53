"""Cutting a sheet into its cells: figures on a clear or a plain background, or panels and tiles."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.domain import Box, Pixels
from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging import background, figures, grids, panel_frames, rules
from agnes_mcp.imaging.arrays import Array, box_of, grown, largest, rim_of, touching, view_of
from agnes_mcp.imaging.decoding import Picture, pixels_of
from agnes_mcp.imaging.transparency import is_cut_out, subject_of
from agnes_mcp.messages import Message, msg

Colour = tuple[int, int, int]
_DRAWN_FROM = 96  # of alpha
_INK_FROM = 96  # levels from the paper, which the lines of graph paper stay under
_LEAST_IN_A_CELL = 0.01
_MOST_IN_A_BLANK = 4  # levels of standard deviation
_HAZE = 0.15  # of a figure's edge: how far from it a faint glow or a shadow is still its own


class Cell(Frozen):
    picture: Picture
    place: Box  # in the sheet


class Sheet(Frozen):
    rows: Sequence[Sequence[Cell]]
    backdrop: Colour | None = None  # behind figures that have not been cut out
    has_panels: bool = False
    has_frames: bool = False  # around its panels, which are part of them
    caveat: Message | None = None

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]


class _Drawing(Frozen):
    """A sheet on a clear or a plain background, and where it is drawn on."""

    picture: Picture
    pixels: Array
    drawn: Array
    backdrop: Colour | None = None
    faint: Array | None = None  # what differs at all from the background, as white fur does from pale grey
    has_frames: bool = False  # whose edges would pass for ruled lines


def split(picture: Picture, count: int | None, columns: int | None = None, *, is_a_movement: bool = False) -> Sheet:
    """Return `count` cells if there are so many or `columns` makes a grid of them, and else as many as there are."""
    sheet, drawing = _find_panels_and_drawing(picture, count)
    if drawing and len(sheet.cells) < 2:
        sheet = _figures(drawing, count)
    elif drawing and count and len(sheet.cells) != count:
        sheet = min(_figures(drawing, count), sheet, key=lambda each: abs(len(each.cells) - count))
    if count and columns and len(sheet.cells) != count:
        rows = count // columns
        if drawing and not sheet.has_panels and (along_lanes := _along_lanes(drawing, columns, rows)):
            return along_lanes
        if picture.width >= columns and picture.height >= rows:
            return _even_tiles(picture, columns, rows)
    return replace(sheet, rows=_in_rows(sheet.cells, is_a_movement))


def is_in_panels(picture: Picture, count: int | None) -> bool:
    """Return whether a picture splits into panels or tiles, each of which has a background of its own."""
    if is_cut_out(picture) or ((plain := background.measure(picture)) and plain.is_key):
        return False
    found = len(_find_panels_and_drawing(picture, count)[0].cells)
    return found > 1 and count in (None, found)


def _find_panels_and_drawing(picture: Picture, count: int | None) -> tuple[Sheet, _Drawing | None]:
    """Return the picture's panels, which may be just one, and what is drawn on it if it has a background."""
    undivided = Sheet([[Cell(picture, pixels_of(picture).box)]], has_panels=True)
    if is_cut_out(picture):
        pixels = np.asarray(picture)
        return undivided, _Drawing(picture, pixels[..., :3], pixels[..., 3] >= _DRAWN_FROM)
    picture = picture if picture.mode == "RGB" else picture.convert("RGB")
    pixels = np.asarray(picture)
    if not (plain := background.measure(picture)):
        return _panels(picture, pixels, None, count), None
    red, green, blue = (round(float(level)) for level in plain.colour)
    apart = largest(cv2.absdiff(pixels, plain.at(*picture.size)))
    drawing = _Drawing(picture, pixels, apart > 2 * plain.tolerance, (red, green, blue))
    if plain.is_key:
        return undivided, drawing
    frames = panel_frames.find(apart > _INK_FROM)
    drawing = replace(drawing, faint=_faint_area(pixels, apart, plain), has_frames=frames is not None)
    return _panels(picture, pixels, frames, count), drawing


def _faint_area(pixels: Array, apart: Array, plain: background.Background) -> Array:
    """Return where the picture differs at all from its background.

    The measured background takes on the colour of a broad pale body, so an even one is judged by its rim.
    """
    rim = plain.field[rim_of(plain.field)]
    if np.ptp(rim, axis=0).max() > plain.tolerance:
        return apart > plain.tolerance
    colour = np.median(rim, 0).round()
    return np.asarray(cv2.inRange(pixels, colour - plain.tolerance, colour + plain.tolerance) == 0)


def _panels(picture: Picture, pixels: Array, frames: panel_frames.Frames | None, count: int | None) -> Sheet:
    """Return the panels by gutters, seams or frames.

    Each of those misses some borders, so the one that gives the count wins, or else the one that gives the most panels.
    """
    readings = [rules.without_empty_places(pixels, rules.panels(pixels, pixels_of(picture).box))]
    if len(readings[0]) != count:
        readings.append(_tiles(pixels, count))
    if frames and frames.are_the_page:
        readings.append(frames.boxes)
    boxes = max(readings, key=lambda boxes: (len(boxes) == count, len(boxes)))
    sheet = Sheet([[Cell(picture.crop(box), box) for box in boxes]], has_panels=True)
    if frames and boxes is frames.boxes:
        return replace(
            sheet, has_frames=True, caveat=msg("outputs.outside_frames") if frames.has_more_outside else None
        )
    return sheet


def _tiles(pixels: Array, count: int | None) -> list[Box]:
    """Return the tiles between seams, less the blank ones that a count leaves over in the last row."""
    tiles = grids.between_seams(pixels)
    is_blank = [view_of(pixels, box)[::8, ::8].std((0, 1)).max() < _MOST_IN_A_BLANK for box in tiles]
    if count and all(is_blank[count:]) and not any(is_blank[:count]):
        tiles = tiles[:count]
    return tiles if count == 2 or len(tiles) > 2 else []  # one seam alone may be a horizon


def whole(picture: Picture) -> Sheet:
    """Return the picture as a sheet of one cell, which for a cut-out is cropped to its subject."""
    subject = subject_of(picture) if is_cut_out(picture) else None
    box = subject or pixels_of(picture).box
    return Sheet([[Cell(picture.crop(box), box)]], has_panels=subject is None)


def _even_tiles(picture: Picture, columns: int, rows: int) -> Sheet:
    cells = [Cell(picture.crop(box), box) for box in grids.even_tiles(pixels_of(picture), columns, rows)]
    return Sheet(_in_rows_of(columns, cells), has_panels=True, caveat=msg("outputs.even_tiles"))


def _along_lanes(drawing: _Drawing, columns: int, rows: int) -> Sheet | None:
    boxes = grids.between_lanes(drawing.drawn, columns, rows)
    if not (found := _in_cells(drawing.drawn, boxes, columns * rows)):
        return None
    return Sheet(_in_rows_of(columns, _cells_of(drawing, found)), drawing.backdrop, caveat=msg("outputs.along_lanes"))


def _in_rows_of(columns: int, cells: Sequence[Cell]) -> list[Sequence[Cell]]:
    return [cells[start : start + columns] for start in range(0, len(cells), columns)]


def _figures(drawing: _Drawing, count: int | None) -> Sheet:
    pixels, drawn = drawing.pixels, drawing.drawn
    if ruled := None if drawing.has_frames else rules.ruled_lines(pixels, drawn):
        drawn = drawn & ~ruled.area
        drawing = replace(drawing, faint=None)  # the lines' own blur would join each figure to its whole cell
    found = (ruled and _in_cells(drawn, ruled.cells, count)) or figures.find(pixels, drawn, count)
    if ruled:
        found.owners[ruled.area] = 0
    return Sheet([_cells_of(drawing, found)], drawing.backdrop)


def _in_cells(drawn: Array, cells: Sequence[Box], count: int | None) -> figures.Figures | None:
    """Return a figure for each filled cell, or None if these are not the cells, as when lines only part the rows."""
    filled = [box for box in cells if view_of(drawn, box).mean() > _LEAST_IN_A_CELL and min(box.size) > 8]
    has_cells_shapes = len(filled) > 1 and all(0.4 < box.size.aspect < 2.5 for box in filled)
    if not (len(filled) == count if count else has_cells_shapes):
        return None
    owners = figures.in_cells(drawn, filled)
    solid = owners * grown(grown(drawn, -1), 1)  # what is left of a line is thinner
    boxes = {number: box_of(solid == number) for number in range(1, len(filled) + 1)}
    return figures.Figures(owners, boxes) if all(box.size.area for box in boxes.values()) else None


def _cells_of(drawing: _Drawing, found: figures.Figures) -> list[Cell]:
    return [
        _extract_cell(
            drawing.picture, found.owners, number, _with_its_pale_parts(drawing, found, number), drawing.backdrop
        )
        for number in found.boxes
    ]


def _with_its_pale_parts(drawing: _Drawing, found: figures.Figures, number: int) -> Box:
    """Return a figure's box, widened to the faint areas that are joined to it."""
    box = found.boxes[number]
    if drawing.faint is None:
        return box
    around = _widened(box, max(box.size)).within(pixels_of(drawing.picture).box)
    step = max(1, max(around.size) // 400)
    faint, drawn, owners = (
        view_of(each, around)[::step, ::step] for each in (drawing.faint, drawing.drawn, found.owners)
    )
    broad = grown(grown(faint & (owners == number), -1), 1)  # and not the lines of the paper
    pale = box_of(touching(broad, drawn))
    return box.joined(Box(*(edge * step for edge in pale)).moved(around.left, around.top)) if pale.size.area else box


def _widened(box: Box, by: int) -> Box:
    return Box(box.left - by, box.top - by, box.right + by, box.bottom + by)


def _extract_cell(picture: Picture, owners: Array, number: int, box: Box, backdrop: Colour | None) -> Cell:
    """Return one figure as a cell, with its soft edge and with nothing of its neighbours."""
    reach = max(2, round((0.02 if backdrop else _HAZE) * max(box.size)))
    around = _widened(box, reach).within(pixels_of(picture).box)
    own = view_of(owners, around) == number
    lifted = Image.new(picture.mode, around.size, backdrop or 0)
    lifted.paste(picture.crop(around), mask=Image.fromarray(own))
    if backdrop:
        return Cell(lifted, around)
    tight = (subject_of(lifted) or around.size.box).joined(box.moved(-around.left, -around.top))
    return Cell(lifted.crop(tight), tight.moved(around.left, around.top))


def _in_rows(cells: Sequence[Cell], is_a_movement: bool) -> list[list[Cell]]:
    """Sort cells into rows. A cell above another is in a different row. In a movement, nothing else starts a row."""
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
    """Centre the cells on canvases of one size. Panels that differ by a hair are trimmed, to spare a thin border."""
    sizes = [pixels_of(cell.picture) for cell in sheet.cells]
    least, most = (Pixels(*map(extreme, zip(*sizes, strict=True))) for extreme in (min, max))
    is_even = least.width > 0.96 * most.width and least.height > 0.96 * most.height
    size = least if is_even and sheet.has_panels and not sheet.has_frames else most
    colour = (255, 255, 255) if sheet.has_panels else sheet.backdrop
    pictures = []
    for cell in sheet.cells:
        canvas = Image.new(cell.picture.mode, size, colour or 0)
        canvas.paste(cell.picture, ((size.width - cell.picture.width) // 2, (size.height - cell.picture.height) // 2))
        pictures.append(canvas)
    return pictures
