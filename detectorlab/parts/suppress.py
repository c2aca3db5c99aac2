"""Plain non-maximum suppression, which needs no compiled kernel of ours."""

import math
from collections.abc import Sequence

from detectorlab.toolkit import Detections, Grid, Share, suppress


class Suppress:
    """Non-maximum suppression: drops each detection that overlaps a better one of its class by more than `iou`.

    Only those that score `above` that value take part.
    """

    def __init__(self, iou: Share = 0.4, above: float = -math.inf) -> None:
        self.iou, self.above = iou, above

    def __call__(self, members: Sequence[Detections], grid: Grid) -> Detections:
        found = Detections.pooled(members)
        return suppress(found if self.above == -math.inf else found[found.scores > self.above], self.iou)
