"""Finding how a model has moved and tinted the picture that it was given, from the part that it was to leave alone."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from agnes_mcp.imaging.arrays import Array, grown

STILL = np.eye(2, 3)
_LEAST_MATCHES = 8
_CLOSE = 0.1
_MOST_TINT = 70  # levels; Agnes has been seen at 57
_UNNOTICED = 7  # levels of difference that are only grain and softness
_LEAST_LIKENESS = 0.45  # real edits reach 0.6 and more, and unrelated pictures under 0.35


def align(given: Array, answer: Array, kept: Array) -> Array | None:
    """Return the 2x3 motion from a place in the given picture to the same in the answer, or None for another picture.

    Both are RGB of one size, and `kept` is where they should agree.
    """
    greys = cv2.cvtColor(given, cv2.COLOR_RGB2GRAY), cv2.cvtColor(answer, cv2.COLOR_RGB2GRAY)
    blur = max(kept.shape) / 400
    soft_given, soft_answer = (cv2.GaussianBlur(each, (0, 0), blur) for each in (given, answer))
    inner = kept & ~grown(~kept, round(3 * blur))

    def misfit(motion: Array) -> float:
        both = inner & covered(motion, kept.shape)
        if both.sum() <= 0.5 * inner.sum():
            return np.inf
        return _misfit(soft_given[both][::3], moved_back(soft_answer, motion)[both][::3])

    by_features = _motions_from_features(*greys, kept)
    least, best = min(((misfit(motion), motion) for motion in (STILL, *by_features)), key=lambda fit: fit[0])
    # A drawing in flat colours has no features, and those of a much redrawn picture fit only roughly.
    if not by_features or least > _CLOSE:
        finer = _refine_by_shading(*greys, inner, best, (16, 8, 4, 2, 1) if not by_features else (4, 2))
        if misfit(finer) < min(least, 1):
            return finer
    return best if least < 1 else None


def moved_back(answer: Array, motion: Array, size: tuple[int, int] | None = None) -> Array:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(answer, motion, size or answer.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)


def covered(motion: Array, shape: tuple[int, ...]) -> Array:
    """Return where the answer has anything to show, once it is moved back."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.ones(shape, np.uint8), motion, shape[::-1], flags=flags).view(bool)


def tint(given: Array, answer: Array) -> tuple[Array, Array]:
    """Return the gain and the offset, for each channel, that turn the answer's colours back into the given ones."""
    given, answer, weight = given.astype(np.float32), answer.astype(np.float32), np.ones(len(given), np.float32)
    for _ in range(3):  # what the model has really changed counts for less each time
        mean_given, mean_answer = (np.average(each, 0, weight) for each in (given, answer))
        spreads = [
            np.average((each - mean) ** 2, 0, weight) for each, mean in ((given, mean_given), (answer, mean_answer))
        ]
        # A plain area tells nothing about the gain, which then stays at one.
        gain = np.sqrt((spreads[0] + 100) / (spreads[1] + 100)).clip(0.75, 1.33)
        offset = mean_given - gain * mean_answer
        weight = 1 / (1 + ((answer * gain + offset - given) ** 2).mean(1) / 100) ** 2 + 1e-9
    return gain, offset


def _misfit(given: Array, answer: Array) -> float:
    """Return how much two samples of colours differ apart from a tint. Below 1, they show the same thing."""
    if not len(given):
        return 0
    gain, offset = tint(given, answer)
    if np.abs(given.mean(0) - answer.mean(0)).max() > _MOST_TINT:
        return np.inf
    # Capped, so that one thing that was added does not outweigh all that agrees.
    left = np.minimum(np.abs(answer * gain + offset - given).mean(1), 60).mean()
    variety = np.minimum(np.abs(given - np.median(given, 0)).mean(1), 60).mean()
    return float(left / max(_UNNOTICED, (1 - _LEAST_LIKENESS) * variety))


def _motions_from_features(given: Array, answer: Array, kept: Array) -> list[Array]:
    detector = cv2.SIFT.create(1000, contrastThreshold=0.02)
    ours, our_looks = detector.detectAndCompute(given, kept.view(np.uint8))
    theirs, their_looks = detector.detectAndCompute(answer, None)
    if min(len(ours), len(theirs)) < _LEAST_MATCHES:
        return []
    pairs = cv2.BFMatcher().knnMatch(our_looks, their_looks, k=2)
    clear = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(clear) < _LEAST_MATCHES:
        return []
    places = np.array([ours[m.queryIdx].pt for m in clear]), np.array([theirs[m.trainIdx].pt for m in clear])
    found = (
        estimate(*places, ransacReprojThreshold=2) for estimate in (cv2.estimateAffinePartial2D, cv2.estimateAffine2D)
    )
    return [
        motion
        for motion, agreeing in found
        if motion is not None and agreeing.sum() >= _LEAST_MATCHES and _is_plausible(motion, kept.shape)
    ]


def _refine_by_shading(given: Array, answer: Array, kept: Array, motion: Array, steps: Sequence[int]) -> Array:
    """Return the motion refined from coarse to fine, so that a drift of many pixels is within reach."""
    height, width = kept.shape
    for step in (step for step in steps if min(height, width) >= 12 * step):
        ours, theirs, area = (
            cv2.resize(each, (width // step, height // step), interpolation=cv2.INTER_AREA)
            for each in (given, answer, kept.view(np.uint8) * 255)
        )
        to_step = scaling((width, height), (width // step, height // step))
        start = to_step @ np.vstack([motion, [0, 0, 1]]) @ np.linalg.inv(to_step)
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8 * step, 1e-5
        mask = (area == 255).view(np.uint8)
        # OpenCV masks only the second picture, so the motion is sought the other way round.
        backwards = np.linalg.inv(start)[:2].astype(np.float32)
        with suppress(cv2.error):  # it found nothing to go by
            _, refined = cv2.findTransformECC(theirs, ours, backwards, cv2.MOTION_AFFINE, stop, mask, 5)
            found = np.vstack([cv2.invertAffineTransform(refined), [0, 0, 1]])
            finer = (np.linalg.inv(to_step) @ found @ to_step)[:2]
            motion = finer if _is_plausible(finer, kept.shape) else motion
    return motion


def scaling(old: tuple[int, int], new: tuple[int, int]) -> Array:
    """Return the matrix that maps a place in a picture to the same at a new size. Pixel centres lie at the halves."""
    across, down = new[0] / old[0], new[1] / old[1]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def _is_plausible(motion: Array, shape: tuple[int, ...]) -> bool:
    stretch, skew = np.diag(motion[:, :2]), np.diag(motion[::-1, :2])
    centre = np.array(shape[::-1]) / 2
    drift = np.abs(motion @ [*centre, 1] - centre) / (2 * centre)
    return bool(
        (np.abs(np.log(np.maximum(stretch, 1e-3))) < 0.45).all() and (np.abs(skew) < 0.1).all() and drift.max() < 0.25
    )
