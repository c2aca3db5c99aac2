"""The interface that every detector shares, ours and the peers'."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from detectorlab.core.boxes import Array
from detectorlab.core.detections import Detections
from detectorlab.core.images import ImageSource, Picture, read_picture
from detectorlab.core.threads import one_thread
from detectorlab.core.transforms import scaling
from detectorlab.errors import DetectorlabError

SMALLEST_MIN_SIZE = 6
_DETAIL_KEPT = 48  # Late stages re-cut their windows, and need more pixels than the first one sees.


@dataclass(frozen=True)
class Findings:
    """Detections, with the picture's size as displayed and the smallest size that was searched."""

    detections: Detections
    width: int
    height: int
    min_size: float


class Detector(ABC):
    """Finds objects in pictures. Get one from `detectorlab.load` or `detectorlab.from_function`.

    Subclasses supply `search`; input checks, limits, clipping, order and the threshold are here.

    >>> class Everything(Detector):
    ...     def search(self, picture, min_size, max_size):
    ...         return Detections([[0, 0, picture.shape[1], picture.shape[0]]], [1.0])
    >>> Everything().detect(np.zeros((30, 40), np.uint8)).boxes.tolist()
    [[0.0, 0.0, 40.0, 30.0]]
    """

    threshold: float = -math.inf
    """The default operating point."""
    sure: float = -math.inf
    """The score that starts a track in a video, where false detections have many frames in which to pass."""
    min_size: float = 24
    """The smallest size searched by default, in small pictures."""
    min_share: float = 1 / 50
    """The same in large pictures, as a share of their shorter side."""
    colour: bool | None = False
    """Whether `search` is given RGB pixels instead of grey. With None, it gets whichever the picture has."""
    label: str = "face"
    """The class of its detections, where `search` names none."""

    @property
    def has_landmarks(self) -> bool:
        """Whether `search` gives landmarks. A subclass that gives them sets `has_landmarks = True`."""
        return False

    @abstractmethod
    def search(self, picture: Array, min_size: float, max_size: float) -> Detections:
        """Everything that the detector keeps, whatever its score, in any order.

        `picture` is uint8, of shape (height, width) or, by `colour`, (height, width, 3) RGB.
        """

    def default_min_size(self, picture: Array) -> float:
        """Grows with the shorter side: a strip or a panorama holds more objects, not larger ones."""
        return self._min_size_for(min(picture.shape[:2]))

    def _min_size_for(self, shorter_side: int) -> float:
        return max(self.min_size, round(shorter_side * self.min_share))

    def harmless_reduction(self, min_size: float) -> int:
        """The power of two by which a picture can shrink, and still show its smallest objects in detail."""
        return 1 << max(0, int(min_size / self._full_detail()).bit_length() - 1)

    def reads_whole(self, shorter_side: int, min_size: float | None) -> bool:
        """Whether a file of that size is sure to be searched at its full resolution, as an array is."""
        return self.harmless_reduction(min_size or self._min_size_for(shorter_side)) == 1

    def _full_detail(self) -> float:
        """The size beyond which an object shows the detector nothing more."""
        return max(_DETAIL_KEPT, 2 * self.min_size)

    def detect(
        self,
        image: ImageSource,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        *,
        bgr: bool = False,
    ) -> Detections:
        """Detections with a score of at least `threshold`, best first, clipped to the picture.

        `image` is a path, a PIL image, or an array of shape (height, width) or (height, width, 3 or 4). An array's
        channels are RGB, or with `bgr` in OpenCV's order. Sizes are √(width × height) of the box, in pixels. `None`
        gives the detector's default. A picture that cannot be read raises `ImageError`.

        >>> import detectorlab
        >>> frame = np.zeros((480, 640, 3), np.uint8)  # As from cv2.VideoCapture.
        >>> detectorlab.load().detect(frame, min_size=40, bgr=True).boxes.shape
        (0, 4)
        """
        return self.examine(image, min_size, max_size, threshold, bgr=bgr).detections

    def examine(
        self,
        image: ImageSource,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        *,
        bgr: bool = False,
    ) -> Findings:
        """As `detect`, and also says what was searched.

        >>> import detectorlab
        >>> findings = detectorlab.load().examine(np.zeros((480, 640), np.uint8), min_size=40)
        >>> findings.width, findings.height, findings.min_size, len(findings.detections)
        (640, 480, 40, 0)
        """
        check_settings(min_size, max_size, threshold)
        largest = math.inf if max_size is None else max_size

        def smallest_for(shorter_side: int) -> float:
            return min(self._min_size_for(shorter_side), largest) if min_size is None else min_size

        def reduction_for(shorter_side: int) -> int:
            return self.harmless_reduction(smallest_for(shorter_side))

        with one_thread():
            picture = read_picture(image, self.colour, reduction_for, bgr=bgr)
            smallest = smallest_for(min(picture.width, picture.height))
            growth = picture.width / picture.pixels.shape[1], picture.height / picture.pixels.shape[0]
            reduction = round(max(growth))
            found = self.search(picture.pixels, smallest / reduction, largest / reduction)
        if growth != (1, 1):
            found = found.transformed(scaling(*growth))
        found = self._reported(found, picture, self.threshold if threshold is None else threshold)
        return Findings(found, picture.width, picture.height, smallest)

    def _reported(self, found: Detections, picture: Picture, threshold: float) -> Detections:
        """Clipped, filtered, sorted and labelled. Each NumPy call counts here, in a detection of 3 ms."""
        if found.landmarks is None and not len(found) and self.has_landmarks:
            found = found.replace(landmarks=())  # An empty result has the columns of any other.
        boxes = np.minimum(np.maximum(found.boxes, 0), np.array((picture.width, picture.height) * 2, np.float32))
        x1, y1, x2, y2 = boxes.T
        wanted = (found.scores >= np.float64(threshold)) & (x1 < x2) & (y1 < y2)
        order = (-found.scores).argsort(kind="stable")
        rows = order[wanted[order]]
        kept = found[rows]
        return kept.replace(boxes=boxes[rows], labels=[self.label] * len(rows) if kept.labels is None else kept.labels)


def check_settings(min_size: float | None, max_size: float | None, threshold: float | None) -> None:
    for name, size in (("min", min_size), ("max", max_size)):
        if size is not None and not size >= SMALLEST_MIN_SIZE:
            raise DetectorlabError(f"the {name} size must be at least {SMALLEST_MIN_SIZE} pixels, not {size:g}")
    if min_size == math.inf:
        raise DetectorlabError("the min size must be finite")
    if min_size is not None and max_size is not None and max_size < min_size:
        raise DetectorlabError(f"the max size ({max_size:g}) is below the min size ({min_size:g})")
    if threshold is not None and math.isnan(threshold):
        raise DetectorlabError("the threshold must be a number, not NaN")
