"""The bits of a key that differ too much from the rest of it to be cut away with it."""

import cv2
import numpy as np

from agnes_mcp.imaging.arrays import Array, depth_in, grown, pieces_of
from agnes_mcp.imaging.background import Background, hue_between

_MOST_PARTS = 100  # the strongest; a texture has too many to look at one by one


def pockets(result: Array, pixels: Array, keyish: Array, background: Background, reach: int) -> Array:
    """Return the gaps that a cut-out still has in the key's hue. Blur and JPEG dull a gap, a narrow one the most."""
    full = background.excess(background.colour)
    visible = cv2.extractChannel(result, 3) > 0
    places = np.flatnonzero(keyish & visible)
    tints = background.excess(result.reshape(-1, 4).take(places, 0))
    places, tints = places[tints > 0.1 * full], tints[tints > 0.1 * full]
    tinted, found = np.zeros_like(keyish), np.zeros_like(keyish)
    if not places.size:
        return found
    tinted.put(places, True)
    count, labels = pieces_of(tinted)
    parts = labels.take(places)
    strengths = _peaks(background.excess(pixels.reshape(-1, 3).take(places, 0)), parts, count) / full
    # Beside the background an edge pixel is strong too, but little of that is left in the cut-out.
    is_plainly_key = (strengths > 0.8) & (_peaks(tints, parts, count) > 0.6 * full)
    areas = np.bincount(parts, minlength=count)
    small = np.flatnonzero((areas >= 4) & (areas <= (8 * reach) ** 2) & (strengths > 0.25))
    # A dull sliver may as well be a line that was drawn, if the subject has this hue anywhere else.
    has_the_hue = np.count_nonzero(grown(tinted, -reach)) > 0.005 * np.count_nonzero(visible)

    candidates = np.isin(parts, small)
    places, parts = places[candidates], parts[candidates]
    for part in small[np.argsort(-strengths[small])][:_MOST_PARTS]:
        at = np.unravel_index(places[parts == part], tinted.shape)
        window = _window(at, 1)
        excess = background.excess(pixels[window]) * (labels[window] == part)
        purest = pixels[window].reshape(-1, 3)[excess.argmax()].astype(np.float32)
        if hue_between(purest, background.colour) > 10:
            continue
        half_width = depth_in(excess > excess.max() / 2).max() / reach
        is_narrow = half_width < (0.8 if strengths[part] > 0.55 else 0.5)
        is_near_a_gap = not visible[_window(at, 6 * reach)].all()
        if is_plainly_key[part] or (is_narrow and is_near_a_gap and not has_the_hue):
            found[at] = True
    return found


def _peaks(values: Array, parts: Array, count: int) -> Array:
    """Return the largest value in each part."""
    peaks = np.zeros(count, values.dtype)
    np.maximum.at(peaks, parts, values)
    return peaks


def _window(at: tuple[Array, ...], margin: int) -> tuple[slice, ...]:
    return tuple(slice(max(0, axis.min() - margin), axis.max() + 1 + margin) for axis in at)


def wipe_strays(result: Array, reach: int) -> None:
    """Clear the faint marks that are joined to nothing. Models leave them along the frame, most of all in corners."""
    alpha = cv2.extractChannel(result, 3)
    count, labels = pieces_of(alpha > 0)
    is_firm = np.zeros(count, bool)
    is_firm[0] = True
    is_firm[labels[alpha >= 160]] = True
    rows, columns = np.nonzero((alpha > 0) & (alpha < 160))
    loose = ~is_firm[labels[rows, columns]]
    rows, columns = rows[loose], columns[loose]
    parts = labels[rows, columns]

    height, width = alpha.shape
    inset = np.minimum(np.minimum(rows, height - 1 - rows), np.minimum(columns, width - 1 - columns))
    peak = _peaks(alpha[rows, columns], parts, count)
    lines_the_frame = np.bincount(parts[inset >= 2 * reach], minlength=count) == 0
    meets_the_frame = np.bincount(parts[inset == 0], minlength=count) > 0
    is_tiny = np.bincount(parts, minlength=count) <= reach**2
    stray = ((lines_the_frame & meets_the_frame) | ((peak < 48) & (is_tiny | meets_the_frame)))[parts]
    result[rows[stray], columns[stray]] = 0
