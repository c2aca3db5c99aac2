"""Links each frame's detections to those of the frames before."""

from dataclasses import dataclass, field

import numpy as np

from detectorlab.core.boxes import Array, centres, sizes
from detectorlab.core.detections import Detections

_REACH = 1.0  # How far from its expected place an object is still itself, in its own sizes.
_REACH_FOR_EACH_MISS = 0.05
_LARGEST_GROWTH = 2
_NEWCOMER_COST = 0.5  # A stray box beside a face must not take over its track.
_SMOOTHING = 0.5


@dataclass(eq=False)
class Track:
    label: str
    box: Array
    frame: int
    """Where and when it was last seen."""
    previous: tuple[int, Array] | None = None
    """The frame and box before that."""
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    """Pixels a frame."""
    sightings: int = 1
    id: int = 0
    """0 until a `Tracker` confirms it."""
    scores: list[float] = field(default_factory=list)
    """Its latest, until then."""

    def expected(self, frame: int) -> Array:
        return np.asarray(self.box + np.tile(self.velocity, 2) * (frame - self.frame))

    def see(self, box: Array, frame: int) -> None:
        [step] = centres((box - self.box)[None]) / (frame - self.frame)
        self.velocity = step if self.sightings == 1 else _SMOOTHING * self.velocity + (1 - _SMOOTHING) * step
        self.previous, self.box, self.frame = (self.frame, self.box), box, frame
        self.sightings += 1


class Linker:
    """A track ends after `patience` missed frames, or after `first_patience` until it is given an id."""

    def __init__(self, patience: int, first_patience: int) -> None:
        self._patience, self._first_patience = patience, first_patience
        self.tracks: list[Track] = []
        self.frame = -1

    def link(self, found: Detections) -> list[Track]:
        """Takes the next frame's detections, and gives the track of each."""
        self.frame += 1
        self.tracks = [track for track in self.tracks if self._is_alive(track)]
        boxes = found.boxes.astype(float)
        labels = np.full(len(found), "") if found.labels is None else found.labels
        matches = _assigned(self._costs(boxes, labels)) if self.tracks and len(found) else {}
        linked = []
        for row, box in enumerate(boxes):
            if row in matches:
                track = self.tracks[matches[row]]
                track.see(box, self.frame)
            else:
                track = Track(str(labels[row]), box, self.frame)
                self.tracks.append(track)
            linked.append(track)
        return linked

    def _is_alive(self, track: Track) -> bool:
        missed = self.frame - track.frame - 1
        return missed <= (self._patience if track.id else self._first_patience)

    def _costs(self, boxes: Array, labels: Array) -> Array:
        """(detections, tracks). Distance serves where overlap would not: a small face can outrun its own box."""
        last = np.array([track.box for track in self.tracks])
        expected = np.array([track.expected(self.frame) for track in self.tracks])
        missed = np.array([self.frame - track.frame - 1 for track in self.tracks])
        size, track_size = np.maximum(sizes(boxes), 1)[:, None], np.maximum(sizes(last), 1)
        moved_on, stopped = (
            np.linalg.norm(centres(boxes)[:, None] - centres(places), axis=2) / np.maximum(size, track_size)
            for places in (expected, last)
        )
        growth = np.abs(np.log(size / track_size))
        possible = (
            (np.minimum(moved_on, stopped) <= _REACH + _REACH_FOR_EACH_MISS * missed)
            & (growth <= np.log(_LARGEST_GROWTH))
            & (labels[:, None] == [track.label for track in self.tracks])
        )
        doubt = _REACH_FOR_EACH_MISS * missed + [_NEWCOMER_COST / track.sightings for track in self.tracks]
        return np.where(possible, moved_on + growth + doubt, np.inf)


def _assigned(costs: Array) -> dict[int, int]:
    """Pairs rows with columns, cheapest first. Seeking the most pairs would shift a whole row of ids to fit a stray."""
    rows, columns = np.nonzero(np.isfinite(costs))
    order = costs[rows, columns].argsort(kind="stable")
    pairs, taken = dict[int, int](), set[int]()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
