"""Finds tilted objects with any detector, by turning the picture."""

import math
from collections.abc import Iterable

import numpy as np

from detectorlab.core.boxes import Array, centres
from detectorlab.core.detections import Detections
from detectorlab.core.detector import Detector
from detectorlab.core.limits import check_size
from detectorlab.core.octaves import Octaves
from detectorlab.core.transforms import about, angles_of, scaling, turning
from detectorlab.errors import DetectorlabError

MAX_ANGLES = 360
_REPEAT_SHARE = 0.5  # Of the smaller box.


class Tilted(Detector):
    """`detector`, searching at each of `angles`. Its detections have `angles`.

    A box stays upright, with the centre and size of the tilted one. The angle is read from the landmarks if the
    detector gives them, and is otherwise the one that was searched.

    >>> found = Tilted(detectorlab.load(), [-30, 0, 30]).detect("photo.jpg")
    """

    def __init__(self, detector: Detector, angles: Iterable[float]) -> None:
        distinct: dict[float, float] = {}
        for angle in angles:
            distinct.setdefault(angle % 360, float(angle))
        if not (0 < len(distinct) <= MAX_ANGLES and all(map(math.isfinite, distinct))):
            raise DetectorlabError(f"give from 1 to {MAX_ANGLES} finite angles, in degrees")
        self.detector = detector
        # A tie in score goes to the angle nearest upright.
        self.angles = sorted(distinct.values(), key=lambda angle: (abs(math.remainder(angle, 360)), angle))
        self.threshold, self.colour, self.label = detector.threshold, detector.colour, detector.label
        self.min_size, self.min_share, self.sure = detector.min_size, detector.min_share, detector.sure

    @property
    def has_landmarks(self) -> bool:
        return self.detector.has_landmarks

    def search(self, picture: Array, min_size: float, max_size: float) -> Detections:
        octaves = Octaves(picture)
        factor = min(self.harmless_reduction(min_size), 2**octaves.depth)
        small, lists = octaves.shrunk(factor), []
        for angle in self.angles:
            if angle % 360 == 0:
                found = self.detector.search(picture, min_size, max_size)
            else:
                found = self._search_at(angle, small, min_size / factor, max_size / factor).transformed(scaling(factor))
            lists.append(found.replace(angles=np.full(len(found), angle), stages=()))
        found = _without_repeats(Detections.pooled(lists).best_first())
        return found if found.landmarks is None else found.replace(angles=angles_of(found.landmarks))

    def _search_at(self, angle: float, picture: Array, min_size: float, max_size: float) -> Detections:
        size = np.array(picture.shape[1::-1])
        width, height = canvas = np.ceil(np.abs(turning(angle)) @ size - 1e-6).astype(int)
        check_size(width, height, f"turned by {angle:g}°, the picture")
        turned = Octaves(picture).warped(about(turning(-angle), size / 2, canvas / 2), (width, height))
        found = self.detector.search(turned, min_size, max_size)
        found = found.transformed(about(turning(angle), canvas / 2, size / 2))
        middles = centres(found.boxes)
        return found[((middles >= 0) & (middles <= size)).all(axis=1)]


def _without_repeats(found: Detections) -> Detections:
    """Drops what a better detection at another angle covers. Within one angle, the detector has decided."""
    from detectorlab.toolkit.leaders import leaders_of

    assert found.angles is not None
    _, groups = np.unique(found.angles, return_inverse=True)
    return found[leaders_of(found.boxes, share=_REPEAT_SHARE, groups=groups) == np.arange(len(found))]
