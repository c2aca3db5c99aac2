"""What `anonymise` looks for, and how it makes a face unrecognisable."""

from dataclasses import dataclass

import cv2
import numpy as np

from detectorlab.core.boxes import Array, around, centres, extents, sizes
from detectorlab.core.detections import Detections

STYLES = ("blur", "pixelate", "black")
_SMALL, _LARGE = 48, 128  # Pixels. Between these sizes, the threshold rises steadily.
_CELLS = 2  # Across a region, whatever its size. With 4, a third of faces can be matched to their originals.
_BLOCKS = 6  # Across a pixelated region. They show only what the cells hold.


@dataclass(frozen=True)
class Settings:
    """The defaults of `anonymise`. `benchmarks/anonymising.py sweep` tries others on the validation photos."""

    min_size: float = 13
    """In pixels, whatever the picture's size."""
    small_share: float = 0.28
    """The threshold for small boxes, as a share of the detector's own. A false one hides little."""
    large_share: float = 0.7
    """The same for large boxes."""
    margin: float = 0.4
    """Hidden on each side of a box, as a share of it."""

    def worth_hiding(self, usual: float, found: Detections) -> Detections:
        """A share would not lower a `usual` threshold that is not above 0, so all that such a detector keeps is."""
        if not usual > 0:
            return found
        shares = np.interp(np.log(sizes(found.boxes)), np.log([_SMALL, _LARGE]), [self.small_share, self.large_share])
        return found[found.scores >= usual * shares]


def regions(found: Detections, margin: float) -> Array:
    """(n, 4): upright boxes that hold each detection, however it is tilted, with its margin."""
    spans = extents(found.boxes).astype(float)
    if found.angles is not None:
        widening = np.abs(np.cos(np.radians(found.angles))) + np.abs(np.sin(np.radians(found.angles)))
        spans *= widening[:, None]
    return around(centres(found.boxes), spans * (1 + 2 * margin))


def hide(pixels: Array, boxes: Array, style: str) -> None:
    """Changes RGB or RGBA `pixels` in place. Alpha is hidden too, since it can hold a picture."""
    far_corner = np.tile(pixels.shape[1::-1], 2)
    whole = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).clip(0, far_corner).astype(int)
    for x1, y1, x2, y2 in whole.tolist():
        if (part := pixels[y1:y2, x1:x2]).size:
            part[:] = (0, 0, 0, 255)[: part.shape[2]] if style == "black" else _coarse(part, smooth=style == "blur")


def _coarse(part: Array, smooth: bool) -> Array:
    """Made anew from a few mean colours. A true blur keeps faint detail, which can be sharpened again."""
    height, width = part.shape[:2]
    field = cv2.resize(part, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    blocks = [max(1, round(_BLOCKS * side / max(width, height))) for side in (width, height)]
    field = cv2.resize(field, blocks, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(field, (width, height), interpolation=cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST_EXACT)
