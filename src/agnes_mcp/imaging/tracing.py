"""Tracing flat art as a small SVG, with one path for each colour. This module loads OpenCV."""

import math
import re
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.domain import Pixels
from agnes_mcp.errors import Refusal
from agnes_mcp.imaging import palettes
from agnes_mcp.imaging.arrays import Array, grown, parts_of
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.encoding import saved, shrunk_to_fit
from agnes_mcp.imaging.provenance import Provenance

_LONGEST_READ = 1280  # bounds the time; more pixels add next to nothing to flat art
_LONGEST_TRACED = 2560
_MOST_ENLARGEMENT = 4
_SMOOTHING = 0.45  # in the picture's pixels, as a Gaussian's sigma
_SPECK = 2  # the side of a square, in the picture's pixels
_OVERLAP = 3  # in traced pixels
_MOST_SHAPES = 8000
_MOST_CELLS = 128  # across pixel art
_MOST_CELL_COLOURS = 64

_PATH = re.compile(r'<path d="([^"]+)"[^>]*translate\(([^,]+),([^)]+)\)')
_COMMAND = re.compile(r"([MLCZ])([^MLCZ]*)")


def trace(picture: Picture, pixels: Pixels, provenance: Provenance | None) -> bytes:
    """Return an SVG that shows the picture at `pixels`. A picture that is not flat art is refused."""
    picture = picture.convert("RGBA").convert("RGBa")  # premultiplied, so that clear pixels have no colour
    if cells := _as_pixel_art(picture):
        palette, labels = cells
    else:
        palette, labels = _as_flat_art(picture)
    paths = [
        f'<path {_fill(palette[label])} d="{data}"/>'
        for label, area in _layers(palette, labels)
        if (data := _outline(area, curved=not cells))
    ]
    height, width = labels.shape
    crisp = ' shape-rendering="crispEdges"' if cells else ""
    metadata = f"<metadata>{provenance.xmp.decode()}</metadata>" if provenance else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{pixels.width}" height="{pixels.height}" '
        f'viewBox="0 0 {width} {height}"{crisp}>{metadata}{"".join(paths)}</svg>\n'
    ).encode()


def _as_pixel_art(picture: Picture) -> tuple[Array, Array] | None:
    """Return the exact palette and each cell's index in it, or None unless this is a coarse grid of few colours."""
    counted = picture.getcolors(_MOST_CELL_COLOURS)
    if not counted:
        return None
    palette = np.array([colour for _, colour in counted], np.uint8)
    levels = np.asarray(picture)
    packed = levels.view(np.uint32)[..., 0]
    rows = np.flatnonzero((packed[1:] != packed[:-1]).any(axis=1)) + 1
    columns = np.flatnonzero((packed[:, 1:] != packed[:, :-1]).any(axis=0)) + 1
    if max(len(rows), len(columns)) >= _MOST_CELLS or palettes.has_soft_edges(levels):
        return None
    cell = math.gcd(*rows, *columns, *picture.size)
    cells = packed[::cell, ::cell]
    if max(cells.shape) > _LONGEST_READ:
        return None
    labels = np.zeros(cells.shape, np.uint8)
    for label, colour in enumerate(palette.view(np.uint32)):
        labels[cells == colour] = label
    return palette.astype(np.float32), labels


def _as_flat_art(picture: Picture) -> tuple[Array, Array]:
    """Return the palette and each pixel's index in it, enlarged so that an edge can fall between source pixels."""
    picture = shrunk_to_fit(picture, _LONGEST_READ, _LONGEST_READ, Image.Resampling.HAMMING)
    blend = palettes.as_blend(np.asarray(picture))
    if not blend:
        raise Refusal("svg.not_flat")
    enlargement = min(_MOST_ENLARGEMENT, _LONGEST_TRACED // max(picture.size))
    width, height = picture.width * enlargement, picture.height * enlargement
    labels = np.zeros((height, width), np.uint8)
    largest_share = np.zeros((height, width), np.uint8)
    for label in range(len(blend.palette)):
        share = cv2.GaussianBlur(blend.share_of(label), (0, 0), _SMOOTHING)
        share = cv2.resize(share, (width, height), interpolation=cv2.INTER_CUBIC)
        labels[share > largest_share] = label
        largest_share = np.maximum(share, largest_share)
    speck = _SPECK * min(1, max(picture.size) / 256) * enlargement  # in an icon, one pixel is a detail
    return blend.palette, _without_specks(labels, speck**2)


def _without_specks(labels: Array, least_area: float) -> Array:
    """Give each speck the colour of the nearest shape. Left to vtracer, it would become a hole."""
    specks = np.zeros(labels.shape, bool)
    shapes = 0
    for label in range(labels.max() + 1):
        area = labels == label
        _, parts, stats, _ = cv2.connectedComponentsWithStats(area.view(np.uint8), connectivity=4)
        small = stats[:, cv2.CC_STAT_AREA] < least_area
        specks[area] = small[parts[area]]
        shapes += int((~small[1:]).sum())
    if shapes > _MOST_SHAPES or specks.all():
        raise Refusal("svg.not_flat")
    _, nearest = cv2.distanceTransformWithLabels(specks.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    labels[specks] = labels[~specks][nearest[specks].astype(np.intp) - 1]
    return labels


def _layers(palette: Array, labels: Array) -> Iterator[tuple[int, Array]]:
    """Yield each colour and its area, lowest first. Each reaches under those above, or the seams would show through."""
    alphas = palette[:, 3]
    borders = _border_lengths(labels, len(palette))
    visible = [label for label in range(len(palette)) if alphas[label] > 0]
    # Outlines go lowest: there they are one plain shape, whose inner edges the other colours draw.
    order = sorted(visible, key=lambda label: (alphas[label] == 255, -borders[label]))
    above = (alphas == 255)[labels]
    for label in order:
        own = labels == label
        above &= ~own
        if own.any():
            yield label, _with_covered_holes_filled(own | (grown(own, _OVERLAP) & above), above)


def _border_lengths(labels: Array, colours: int) -> Array:
    on_a_border = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return np.bincount(labels[on_a_border], minlength=colours)


def _with_covered_holes_filled(area: Array, above: Array) -> Array:
    """Fill the area's holes that the layers above will hide, since they would only cost bytes."""
    count, parts = parts_of(~area)
    showing = np.zeros(count, bool)
    showing[parts[~area & ~above]] = True
    return np.asarray(~showing[parts])


def _fill(colour: Array) -> str:
    opacity = colour[3] / 255
    red, green, blue = (min(255, round(level / opacity)) for level in colour[:3])
    fill = f'fill="#{red:02x}{green:02x}{blue:02x}"'
    return fill if opacity == 1 else f'{fill} fill-opacity="{opacity:.2f}"'


def _outline(area: Array, curved: bool) -> str:
    """Return the area's outline as SVG path data."""
    try:
        import vtracer
    except ImportError:
        raise Refusal("svg.no_tracer") from None
    left, top, width, height = cv2.boundingRect(area.view(np.uint8))
    black_on_white = saved(Image.fromarray(~area[top : top + height, left : left + width]), "PNG", compress_level=1)
    options = {
        "img_format": "png",
        "colormode": "binary",
        "hierarchical": None,
        "mode": "spline" if curved else "none",
        "filter_speckle": 0,
        "color_precision": None,
        "layer_difference": None,
        "corner_threshold": None,
        "length_threshold": None,
        "max_iterations": None,
        "splice_threshold": 20,  # degrees that one curve may turn; at the default of 45, large circles wobble
    }
    # By position, since a keyword crashes vtracer 0.6 on Python 3.14.
    traced = vtracer.convert_raw_image_to_svg(black_on_white, *options.values())
    shapes = [_compacted(data, np.array([left + float(x), top + float(y)])) for data, x, y in _PATH.findall(traced)]
    return "".join(shapes)


def _compacted(data: str, offset: Array) -> str:
    """Rewrite vtracer's absolute commands as relative ones in whole numbers, which are far shorter."""
    commands = []
    pen = np.zeros(2, int)
    for letter, numbers in _COMMAND.findall(data):
        if letter == "Z":
            commands.append("z")
            continue
        points = np.array(numbers.replace(",", " ").split(), float).reshape(-1, 2)
        points = (points + offset).round().astype(int)
        commands.append(_command("M", points) if letter == "M" else _segment(points - pen))
        pen = points[-1]
    return "".join(commands)


def _segment(steps: Array) -> str:
    across, down = steps[-1]
    bulges = np.abs(steps[:, 0] * down - steps[:, 1] * across)
    if bulges.max() > np.hypot(across, down) / 2:  # over half a traced pixel from the straight line
        return _command("c", steps)
    if across and down:
        return _command("l", steps[-1])
    if across:
        return f"h{across}"
    return f"v{down}" if down else ""


def _command(letter: str, numbers: Array) -> str:
    return letter + " ".join(map(str, numbers.flat)).replace(" -", "-")
