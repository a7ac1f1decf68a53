"""Measuring a subject's plain background. No model paints the colour that it was asked for, or evenly."""

from dataclasses import replace
from functools import reduce

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.frozen import Frozen
from agnes_mcp.imaging.arrays import Array, depth_in, grown, largest, rim_of, spread
from agnes_mcp.imaging.decoding import Picture

_SAMPLE_EDGE = 256
_LEAST_BORDER = 0.6  # a sky takes up to half of a photograph's border
_MOST_GRAIN = 7
_LEAST_KEY = 60


class Background(Frozen):
    field: Array  # its colour everywhere, behind the subject too, at a small size
    colour: Array
    tolerance: int  # how far a channel of a pixel of it may be from the field
    chequered: bool = False

    @property
    def is_key(self) -> bool:
        """Return whether the background's colour is strong enough to tell from a subject's whites and greys."""
        return float(self.excess(self.colour)) >= _LEAST_KEY

    @property
    def strong(self) -> Array:
        """Return which of the three channels the background's colour is made of."""
        return np.asarray(self.colour > (self.colour.max() + self.colour.min()) / 2)

    def excess(self, colours: Array) -> Array:
        """Return how far the background's strong channels are above its weak ones, in each of these colours."""
        if not (strong := self.strong).any():
            return np.zeros(colours.shape[:-1], np.int16)
        channels = [colours[..., number] for number in range(3)]
        high = reduce(np.minimum, [each for each, chosen in zip(channels, strong, strict=True) if chosen])
        low = reduce(np.maximum, [each for each, chosen in zip(channels, strong, strict=True) if not chosen])
        return np.asarray(np.subtract(high, low, dtype=np.int16 if colours.dtype == np.uint8 else None))

    def matches(self, pixels: Array, behind: Array) -> Array:
        """Return which pixels show only background. `behind` is the field at their size."""
        return np.asarray(cv2.inRange(cv2.absdiff(pixels, behind), (0, 0, 0), (self.tolerance,) * 3) > 0)

    def at(self, width: int, height: int) -> Array:
        return cv2.resize(self.field, (width, height), interpolation=cv2.INTER_LINEAR)


def measure(picture: Picture, asked: tuple[int, int, int] | None = None) -> Background | None:
    """Return the picture's plain background, or None. One in the colour that was `asked` for need not go all round."""
    scale = min(1, _SAMPLE_EDGE / max(picture.size))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    # Picked rather than averaged, so that the grain shows and no colour is a mixture.
    sample = np.asarray(picture.resize(size, Image.Resampling.NEAREST).convert("RGB"), np.float32)
    border = rim_of(sample, 2)

    if asked:
        keyish = (angle_between(sample, np.array(asked, np.float32)) < 32) & (sample.max(2) > 130)
        seeds = keyish & border if keyish[border].mean() > 0.1 else keyish
        if seeds.any() and (fitted := _fit_background(sample, seeds)) and fitted[0].is_key and fitted[1].mean() > 0.01:
            return fitted[0]
    fitted = _fit_background(sample, border)
    return _find_checkerboard(sample, border) or (
        fitted[0] if fitted and fitted[1][border].mean() >= _LEAST_BORDER else None
    )


def _find_checkerboard(sample: Array, border: Array) -> Background | None:
    """Return the checkerboard of two pale greys that a model paints when asked for transparency, if there is one."""
    colours = sample[border]
    if (grey := (np.ptp(colours, axis=1) < 10) & (colours.min(1) > 170)).mean() < 0.9:
        return None
    dark, light = np.percentile(colours[grey], (10, 90))
    # A turn goes all the way, or the grain of a studio's shaded grey would make many about its middle.
    offsets = sample[min(1, len(sample) - 1), :, 1] - (dark + light) / 2
    turns = np.diff(offsets[np.abs(offsets) > (light - dark) / 4] > 0).sum()
    if light - dark < 10 or turns < 12:
        return None
    field = np.full((1, 1, 3), round((dark + light) / 2), np.uint8)
    return Background(field, field[0, 0].astype(np.float32), round((light - dark) / 2 + 10), chequered=True)


def angle_between(colours: Array, others: Array) -> Array:
    """Return the angle between colours in degrees. Shading changes a colour's length, but hardly its direction."""
    lengths = np.sqrt(_dot(colours, colours) * _dot(others, others))
    return np.asarray(np.degrees(np.arccos((_dot(colours, others) / np.maximum(lengths, 1)).clip(-1, 1))))


def _dot(colours: Array, others: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", colours, others))


def hue_between(colours: Array, others: Array) -> Array:
    """Return the difference in hue between colours, in degrees. Mixing a colour with any grey leaves its hue."""
    without_grey = np.eye(3, dtype=np.float32) - 1 / 3
    return angle_between(colours @ without_grey, others @ without_grey)


def behind_haze(background: Background, haze: Array) -> Background:
    """Return the background with its field carried in from well beyond the haze.

    The faint skirt of smoke passes for background, and so tints the field that was measured.
    """
    height, width = background.field.shape[:2]
    covered = cv2.resize(haze.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST).view(bool)
    trusted = depth_in(~covered) > max(height, width) / 14
    if trusted.mean() < 0.1:
        return background
    field = background.field.astype(np.float32)
    surface = _fit_surface(_quadratic_terms(height, width), field, trusted)
    field = surface + spread(field - surface, trusted)
    return replace(background, field=field.clip(0, 255).round().astype(np.uint8))


def _quadratic_terms(height: int, width: int) -> Array:
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1).astype(np.float32)


def _fit_surface(terms: Array, colours: Array, taken: Array) -> Array:
    """Return the quadratic surface that best fits the colours where `taken` is true."""
    known = terms[taken].astype(np.float64)
    stiffness = np.diag([0, 1, 1, 1, 1, 1]) * 1e-4 * len(known)
    return np.asarray(terms @ np.linalg.solve(known.T @ known + stiffness, known.T @ colours[taken]).astype(np.float32))


def _fit_background(sample: Array, seeds: Array) -> tuple[Background, Array] | None:
    """Return the background that most of the seeds belong to and the sample's pixels that show it, or None."""
    height, width = seeds.shape
    terms = _quadratic_terms(height, width)
    colour = np.median(sample[seeds], 0)
    taken = seeds & (largest(np.abs(sample - colour)) < 45)
    alike = (angle_between(sample, colour) < 12) | (largest(np.abs(sample - colour)) < 20)
    # A smooth surface first, which neither a shadow nor a subject of a near colour can bend.
    for reach in (40, 30, 22, 16):
        if taken.sum() < 6:
            return None
        field = _fit_surface(terms, sample, taken)
        taken = alike & (largest(np.abs(sample - field)) < reach)
    if not (inner := grown(taken, -1)).any():
        return None
    # Then the blotches that are left.
    blur = max(height, width) / 40
    field = field + cv2.GaussianBlur(spread(sample - field, inner), (0, 0), blur)
    off = largest(np.abs(sample - field))
    if (grain := float(np.median(off[taken]))) > _MOST_GRAIN:
        return None
    tolerance = round(10 + 3 * grain)
    background = Background(field.clip(0, 255).round().astype(np.uint8), np.median(sample[taken], 0), tolerance)
    return background, off <= tolerance
