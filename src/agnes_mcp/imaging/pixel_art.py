"""Scaling with hard edges, and with no colour that the picture lacks."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from agnes_mcp.domain import Pixels
from agnes_mcp.imaging.arrays import Array
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.encoding import shrunk_to_fit

Colour = tuple[int, int, int]
_COLOURS = 32
_ALIKE = 24  # levels, by which a model's grain parts pixels that are meant to be one colour
_SAMPLE_EDGE = 128
_VOTES = 7  # along each edge of a cell
_MOST_VOTES = 2**24


def palette_of(pictures: Iterable[Picture]) -> list[Colour]:
    """Return the pictures' own colours if those are few, and otherwise the commonest of each group of like colours."""
    small = (shrunk_to_fit(picture, _SAMPLE_EDGE, _SAMPLE_EDGE, Image.Resampling.NEAREST) for picture in pictures)
    samples = [np.asarray(picture.convert("RGBA")).reshape(-1, 4) for picture in small]
    visible = np.concatenate([sample[sample[:, 3] >= 128, :3] for sample in samples] + [np.zeros((0, 3), np.uint8)])
    colours, counts = np.unique(visible, axis=0, return_counts=True)
    if len(colours) > _COLOURS:
        kinds = Image.fromarray(visible[None]).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=4)
        centres = np.reshape(kinds.getpalette() or [], (-1, 3))[np.unique(np.asarray(kinds))]
        nearest = _nearest(colours, centres)
        by_use = sorted(np.unique(nearest), key=lambda kind: -counts[nearest == kind].sum())
        colours = _distinct([colours[np.argmax(counts * (nearest == kind))] for kind in by_use])
    return [(red, green, blue) for red, green, blue in colours.tolist()] or [(0, 0, 0)]


def _distinct(colours: Sequence[Array]) -> Array:
    kept: list[Array] = []
    for colour in colours:
        if all(np.linalg.norm(colour.astype(int) - other) > _ALIKE for other in kept):
            kept.append(colour)
    return np.array(kept)


def resized(picture: Picture, pixels: Pixels, palette: Sequence[Colour]) -> Picture:
    """Resize a picture with hard edges. In a smaller one, each pixel takes the commonest colour of its cell."""
    if pixels.width >= picture.width:
        return picture.resize(pixels, Image.Resampling.NEAREST)
    votes = max(1, min(_VOTES, round(picture.width / pixels.width), int((_MOST_VOTES / pixels.area) ** 0.5)))
    sample = picture.resize((pixels.width * votes, pixels.height * votes), Image.Resampling.NEAREST).convert("RGBA")
    packed, places = np.unique(np.asarray(sample).view(np.uint32), return_inverse=True)
    seen = packed.view(np.uint8).reshape(-1, 4)
    clear = len(palette)
    numbers = np.where(seen[:, 3] >= 128, _nearest(seen[:, :3], np.array(palette)), clear).astype(np.uint16)
    cells = numbers[places].reshape(pixels.height, votes, pixels.width, votes)
    counts = np.stack([(cells == number).sum((1, 3), dtype=np.uint8) for number in range(clear + 1)])
    # An outline is thinner than a cell, so a cell is clear only if most of it is.
    counts[clear] = np.where(2 * counts[clear] > votes * votes, counts[clear], 0)
    table = np.array([*((*colour, 255) for colour in palette), (0, 0, 0, 0)], np.uint8)
    return Image.fromarray(table[counts.argmax(0)]).convert(picture.mode)


def _nearest(colours: Array, palette: Array) -> Array:
    colours, palette = colours.astype(np.float32), palette.astype(np.float32)
    return np.asarray(((palette**2).sum(1) - 2 * colours @ palette.T).argmin(1))
