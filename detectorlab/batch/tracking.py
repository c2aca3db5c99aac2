"""Gives each object in a video a lasting id."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from detectorlab.batch.motion.cuts import Cuts, glance_at
from detectorlab.batch.motion.linking import Linker, Track
from detectorlab.batch.searching import Outcome
from detectorlab.core.boxes import Array
from detectorlab.core.detections import Detections
from detectorlab.core.images import ImageSource, read_image

PATIENCE = 15
_SIGHTINGS_TO_START = 3  # Fewer are a flicker.
_MISSES_BETWEEN_THEM = 1
_FRAMES_TO_START = (_SIGHTINGS_TO_START - 1) * (_MISSES_BETWEEN_THEM + 1)


class Tracker:
    """Follows objects through one video or live stream. A track survives `patience` missed frames, but not a cut.

    A track starts only once three sightings in a row have a mean score of `sure`, such as a detector's `sure`.

    >>> tracker = Tracker()
    >>> [tracker.update(Detections([[x, 0, x + 40, 40]], [0.9])).tracks.tolist() for x in (0, 5, 10, 15)]
    [[], [], [1], [1]]
    """

    def __init__(self, patience: int = PATIENCE, sure: float = -math.inf) -> None:
        self._sure = sure
        self._linker = Linker(patience, min(patience, _MISSES_BETWEEN_THEM))
        self._cuts = Cuts()
        self.count = 0
        """How many tracks there have been. Their ids run from 1 to this."""

    def update(self, found: Detections, frame: ImageSource | None = None) -> Detections:
        """Takes the next frame's detections, and returns at once those on a track, with (n,) `tracks`.

        An object is on a track from its third sighting at the earliest. Give the `frame` too, to end tracks at cuts.
        """
        glance = None if frame is None else glance_at(read_image(frame, colour=True))
        return _on_tracks(found, self.link(found, glance))

    def link(self, found: Detections, glance: Array | None) -> list[Track]:
        """The track of each detection, confirmed or not."""
        if glance is not None and self._cuts.starts_a_shot(glance):
            self._linker.tracks.clear()
        tracks = self._linker.link(found)
        for track, score in zip(tracks, found.scores.tolist(), strict=True):
            if track.id:
                continue
            track.scores = [*track.scores, score][-_SIGHTINGS_TO_START:]
            if len(track.scores) == _SIGHTINGS_TO_START and np.mean(track.scores) >= self._sure:
                track.id = self.count = self.count + 1
        return tracks


def tracked(outcomes: Iterable[Outcome], sure: float) -> Iterator[Outcome]:
    """One input's outcomes, each held back until the next frames show which of its detections start a track."""
    tracker = Tracker(sure=sure)
    waiting: deque[tuple[Outcome, list[Track]]] = deque()

    def released() -> Outcome:
        outcome, tracks = waiting.popleft()
        if outcome.result.time is None:  # A picture, a page or an error.
            return outcome
        found = _on_tracks(outcome.result.detections, tracks)
        return replace(outcome, result=replace(outcome.result, detections=found))

    for outcome in outcomes:
        moving = outcome.result.time is not None
        waiting.append((outcome, tracker.link(outcome.result.detections, outcome.glance) if moving else []))
        if len(waiting) > _FRAMES_TO_START:
            yield released()
    while waiting:
        yield released()


def _on_tracks(found: Detections, tracks: list[Track]) -> Detections:
    ids = np.array([track.id for track in tracks], np.int64)
    return found.replace(tracks=ids)[ids > 0]
