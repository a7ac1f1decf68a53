"""Cutting a subject out of a photograph, or off white, with a model that tells subject from background."""

import functools
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from agnes_mcp.imaging import keying
from agnes_mcp.imaging.arrays import Array, depth_in, grown, largest, parts_of, rim_of, smallest, spread, touching
from agnes_mcp.imaging.background import Background
from agnes_mcp.imaging.decoding import Picture
from agnes_mcp.imaging.keying import CutOut

_EDGE = 1024  # of what the model takes and gives
_PLAINLY_DRAWN = 130  # levels from a plain background, which no soft shadow reaches
_MOST_UNSURE = 0.25
_IDLE_SECONDS = 20


class _Model:
    """A model that stays loaded while photos keep coming and is then let go, since it holds gigabytes."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()  # a run takes every core, so they take turns
        self._session: Any = None
        self._idle: threading.Timer | None = None

    def run(self, pixels: Array) -> Array:
        with self._lock:
            if self._idle:
                self._idle.cancel()
            self._idle = threading.Timer(_IDLE_SECONDS, self._unload)
            self._idle.daemon = True
            try:
                self._session = self._session or self._load()
                return np.asarray(self._session.run(None, {self._session.get_inputs()[0].name: pixels})[0])
            finally:
                self._idle.start()

    def _load(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # As bytes, since it cannot open a path with Chinese in it on every system.
        return onnxruntime.InferenceSession(self._path.read_bytes(), options, providers=["CPUExecutionProvider"])

    def _unload(self) -> None:
        with self._lock:
            self._session = None


_model_at = functools.cache(_Model)


def predict(picture: Picture, model: Path) -> Array:
    """Return how much of each place is subject, from 0 to 1, at the model's own size."""
    small = np.asarray(picture.resize((_EDGE, _EDGE), Image.Resampling.BILINEAR).convert("RGB"), np.float32) / 255
    return np.asarray(_model_at(model).run(small.transpose(2, 0, 1)[None])[0, 0])


def cut(picture: Picture, likelihood: Array, background: Background | None) -> CutOut:
    """Cut out what `likelihood` marks. If there is a plain `background`, the edges are worked out from the pixels."""
    pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    # It never quite says 0 or 1, which would leave a haze and a subject that one can see through.
    sure = ((likelihood - 0.12) / 0.76).clip(0, 1).astype(np.float32)
    alpha = cv2.resize((sure * 255).round().astype(np.uint8), picture.size, interpolation=cv2.INTER_LINEAR)
    result = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    if background:
        doubtful = _cut_from_plain_background(result, pixels, alpha, background, keying.edge_width(picture))
    else:
        _cut_from_scene(result, pixels, alpha, sure)
        doubtful = grown((sure > 0.1) & (sure < 0.9), -3).sum() > _MOST_UNSURE * (sure > 0.5).sum()
    return CutOut(Image.fromarray(result), bool(doubtful), is_out_of_a_scene=not background)


def off_its_squares(picture: Picture, background: Background) -> CutOut:
    """Cut a subject off a painted checkerboard, whose squares show where the background is without any model."""
    return cut(picture, np.zeros((_EDGE, _EDGE), np.float32), background)


def _cut_from_plain_background(result: Array, pixels: Array, alpha: Array, background: Background, reach: int) -> bool:
    """Cut the subject off a plain background in `result`, and return whether the cut is in doubt.

    The model spoils lettering and flat drawings, which shows in its denying what is plainly not background. Then it
    settles only whether a pale part is subject, a soft dark one shadow, and an enclosed one a hole.
    """
    behind = background.at(*alpha.shape[::-1])
    off = cv2.absdiff(pixels, behind)
    apart, denied = largest(off), alpha < 128
    plain = apart <= background.tolerance
    step = largest(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    shadow = (apart < _PLAINLY_DRAWN) & (apart - smallest(off) < 30) & (step < 2 * background.tolerance)
    drawn = apart > _PLAINLY_DRAWN
    is_drawing = background.chequered or (drawn & (alpha < 200)).sum() > 0.03 * drawn.sum()
    outside = touching((plain | shadow) & denied, rim_of(plain)) if is_drawing else denied
    holes = _holes(plain & ~outside, denied, step, background)
    clear = outside | holes
    clear |= touching(plain & grown(clear & denied, 2 * reach), clear) & grown(denied, reach)  # its outline is loose
    solid = touching(~clear, grown(~clear, -1) if background.chequered else ~denied | drawn)
    result *= solid[..., None]

    depth = depth_in(solid)
    at = np.nonzero(solid & (depth <= reach))
    back = behind[at].astype(np.float32)
    share, front = keying.unmixed(pixels, depth, at, back, reach)
    as_it_is = np.column_stack([pixels[at], np.maximum(alpha[at], 255 * (depth[at] > 1.5)).astype(np.uint8)])
    solved = keying.as_bytes(keying.in_front(pixels[at].astype(np.float32), back, share, front), share)
    result[at] = np.where(np.abs(front - back).max(1, keepdims=True) > 50, solved, as_it_is)
    if not is_drawing:
        result[..., 3] = np.minimum(result[..., 3], alpha)
    if background.chequered:  # a white part with no outline runs into the white squares, and shows as a gap in them
        return bool(grown(outside & (step <= 8), -max(alpha.shape) // 25).any())
    return bool(is_drawing and holes.sum() > 0.03 * solid.sum())


def _holes(enclosed: Array, denied: Array, step: Array, background: Background) -> Array:
    """Return which enclosed parts in the background's colour are holes. Each is a hole wholly or not at all."""
    count, labels = parts_of(enclosed)
    inner = grown(enclosed, -2) if background.chequered else enclosed
    sign = step > 8 if background.chequered else denied  # through a hole the squares show
    share = np.bincount(labels[inner], sign[inner], count) / np.maximum(np.bincount(labels[inner], minlength=count), 1)
    return np.asarray((share > (0.04 if background.chequered else 0.5))[labels] & enclosed)


def _cut_from_scene(result: Array, pixels: Array, alpha: Array, sure: Array) -> None:
    """Give `result` its alpha, and take the background's colour out of the edge, where it would show as a fringe."""
    small = cv2.resize(pixels, (_EDGE, _EDGE), interpolation=cv2.INTER_AREA)
    front, back = (spread(small, grown(part, -2)) for part in (sure > 0.98, sure < 0.02))
    rows, columns = at = np.nonzero((alpha > 0) & (alpha < 255))
    there = rows * _EDGE // alpha.shape[0], columns * _EDGE // alpha.shape[1]
    share = alpha[at].astype(np.float32) / 255
    result[..., 3] = alpha
    result[rows, columns, :3] = keying.in_front(pixels[at].astype(np.float32), back[there], share, front[there]).round()
    result *= (alpha > 0)[..., None]
