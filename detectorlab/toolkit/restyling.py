"""Turns photos into what the training sets hardly hold: line drawings, night shots, dark objects on light ground."""

from collections.abc import Sequence

import cv2
import numpy as np

from detectorlab.core.boxes import Array, centres, sizes

_NIGHT_SHARE, _SHADED_SHARE = 0.25, 0.4
_BARE_SHARE = 0.35  # Of the drawings.


def restyle(crops: Array, share: float, boxes: Sequence[Array], object_size: float, rng: np.random.Generator) -> None:
    """Restyle that share of the crops, in place. `boxes` are, for each crop, where its objects are or might be."""
    for index in np.flatnonzero(rng.random(len(crops)) < share).tolist() if share else ():
        crop, lot = crops[index], rng.random()
        if lot < _NIGHT_SHARE:
            crop[...] = _night(crop, rng)
        elif lot < _NIGHT_SHARE + _SHADED_SHARE:
            crop[...] = _shaded(crop, boxes[index], object_size, rng)
        else:
            crop[...] = _drawing(crop, boxes[index], object_size, rng)


def _shaded(crop: Array, boxes: Array, object_size: float, rng: np.random.Generator) -> Array:
    """Darker within the boxes, but for highlights: as dark skin is, or a face against the light."""
    discs = np.zeros(crop.shape[:2], np.float32)
    for middle, size in _discs(boxes):
        cv2.circle(discs, middle, round(size * rng.uniform(0.5, 0.8)), (1,), cv2.FILLED)
    mask = cv2.GaussianBlur(discs, (0, 0), 0.08 * object_size).reshape(*crop.shape[:2], *[1] * (crop.ndim - 2))
    darker = crop * (crop / np.float32(255)) ** rng.uniform(0, 0.8) * rng.uniform(0.3, 0.7)
    return np.asarray(crop + mask * (darker - crop))


def _night(crop: Array, rng: np.random.Generator) -> Array:
    """Dim and, half the time, in the coloured light of a stage."""
    brightness, haze, coloured = rng.random(3).tolist()
    gains = np.full(crop.shape[2:], 0.1 + 0.3 * brightness)
    if coloured < 0.5 and crop.ndim == 3:
        light = rng.uniform(0.05, 1, 3)
        gains = light / light.max() * (0.2 + brightness)
    black = 255 * gains * (0.5 * haze - 0.25)
    return np.asarray(np.clip(crop * gains.astype(np.float32) + black.astype(np.float32), 0, 255))


def _drawing(crop: Array, boxes: Array, object_size: float, rng: np.random.Generator) -> Array:
    """A line is where a pixel is darker than its surroundings; the fainter lines are left out."""
    width, faint, ink, paper, bare = rng.random(5).tolist()
    grey = (cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) if crop.ndim == 3 else crop).astype(np.float32) + 30
    lines = 1 - grey / cv2.GaussianBlur(grey, (0, 0), object_size * (0.04 + 0.08 * width))
    lines = np.clip(lines / (float(lines.std()) + 0.01) / 2 - 0.45 * faint, 0, 1)
    if bare < _BARE_SHARE:
        lines *= _without_outlines(grey.shape, boxes, rng)
    drawing = (150 + 105 * paper) * (1 - (0.25 + 0.75 * ink) * lines)
    return np.asarray(drawing.reshape(*crop.shape[:2], *[1] * (crop.ndim - 2)))


def _without_outlines(shape: tuple[int, ...], boxes: Array, rng: np.random.Generator) -> Array:
    """1 within each box's inner disc and far from all boxes; 0 in the rings between."""
    mask = np.ones(shape, np.float32)
    for value, low, high in ((0, 0.65, 1.1), (1, 0.36, 0.5)):
        for middle, size in _discs(boxes):
            cv2.circle(mask, middle, round(size * rng.uniform(low, high)), (value,), cv2.FILLED)
    return mask


def _discs(boxes: Array) -> list[tuple[list[int], float]]:
    """Each box's middle pixel and size."""
    return list(zip(np.rint(centres(boxes)).astype(int).tolist(), sizes(boxes).tolist(), strict=True))
