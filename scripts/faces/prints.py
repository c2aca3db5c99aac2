"""Prints skulls and teddy bears onto shirts, in one ink. Such prints are common, and few sets show them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from detectorlab.core.files import replacing
from detectorlab.core.images import read_image
from detectorlab.core.labels import LabelledImage
from detectorlab.core.locations import cache_folder
from detectorlab.toolkit import Array, about

_SIDE = 224
_DARK_SHIRTS = 0.7


def prints(motifs: Sequence[Path], shirts: Sequence[Path], count: int) -> Iterator[LabelledImage]:
    """Backgrounds for training, kept in the user's cache."""
    folder = cache_folder() / "prints"
    folder.mkdir(parents=True, exist_ok=True)
    for place in range(count):
        path, rng = folder / f"{place}.png", np.random.default_rng(place)
        if not path.is_file():
            motif, shirt = read_image(motifs[place % len(motifs)], False), read_image(shirts[place % len(shirts)], True)
            with replacing(path) as temporary:
                Image.fromarray(_printed(_stencil(_square(motif), rng), _square(shirt), rng)).save(temporary, "png")
        yield LabelledImage(path.stem, path, held_out=False)


def _square(picture: Array) -> Array:
    side = min(picture.shape[:2])
    top, left = (len(picture) - side) // 2, (picture.shape[1] - side) // 2
    return cv2.resize(picture[top : top + side, left : left + side], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _stencil(motif: Array, rng: np.random.Generator) -> Array:
    """1 where the motif is light, but not on a light backdrop."""
    smooth = cv2.GaussianBlur(motif, (0, 0), rng.uniform(0.5, 2.5))
    backdrop = np.zeros((_SIDE + 2, _SIDE + 2), np.uint8)
    cv2.floodFill(motif, backdrop, (0, 0), 0, (12,), (12,), cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE)
    figure = backdrop[1:-1, 1:-1] == 0
    level = np.quantile(smooth[figure] if figure.any() else smooth, rng.uniform(0.2, 0.55))
    return np.asarray((smooth > level) & figure, np.float32)


def _printed(stencil: Array, shirt: Array, rng: np.random.Generator) -> Array:
    turn, middle = rng.uniform(-0.2, 0.2), np.full(2, _SIDE / 2)
    stretch = np.diag(rng.uniform(0.35, 0.7) * rng.uniform(0.85, 1.2, 2))
    matrix = about(np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ stretch, middle, middle)
    ink = cv2.GaussianBlur(cv2.warpAffine(stencil, matrix, (_SIDE, _SIDE)), (0, 0), 0.7)[:, :, None]
    cloth = shirt * (rng.uniform(0.15, 0.5) if rng.random() < _DARK_SHIRTS else 0.75)
    colour = rng.uniform(130, 250) * rng.uniform(0.88, 1, 3)
    return np.asarray(cloth + ink * (colour - cloth), np.uint8)
