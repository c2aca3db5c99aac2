"""The one detection loop: scan or propose, pass windows through the stages, and arbitrate."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from detectorlab.cascade.packing import packed
from detectorlab.cascade.stages import Stage, Survivors
from detectorlab.core.boxes import Array
from detectorlab.core.crops import Cropper
from detectorlab.core.detections import Detections, StageCost
from detectorlab.core.detector import Detector
from detectorlab.core.protocols import Arbiter, Proposer, Scanner, gives_landmarks
from detectorlab.core.windows import Frame, Grid, Windows

SIZE_SLACK = 1.35
_ENOUGH_DETAIL = 0.9  # Of a stage's box. So slight an enlargement of its crops loses nothing.
# Proposals lie on no lattice, so arbiters measure them on the usual one.
_PROPOSAL_FRAME, _PROPOSAL_SCALE_STEP = Frame.of(24), 1.2


Chain = Literal["merge", "merge_each", "arbiter"]
"""Where a recipe lists an arbiter."""


class Observer(Protocol):
    """Is told what the loop does. It runs on the stages' clock, so it should only take notes."""

    def started(self, picture: Array, min_size: float, max_size: float) -> None: ...

    def proposed(self, found: Detections) -> None: ...

    def judged(self, index: int, windows: Windows, margins: list[Array], survivors: Survivors | None) -> None:
        """Stage `index` has met one batch. `margins` are (members, n), chunk by chunk."""

    def arbitrated(
        self, chain: Chain, index: int, arbiter: Arbiter, members: Sequence[Detections], merged: Detections
    ) -> None:
        """`index` is the stage of a `merge`, and the member of a `merge_each`."""


@dataclass(eq=False)
class Cascade(Detector):
    """It starts with a scanner or with a proposer, never both."""

    scanner: Scanner | None
    proposer: Proposer | None
    stages: list[Stage]
    merge_each: list[Arbiter]
    arbiters: list[Arbiter]
    min_size: float = 24
    threshold: float = -math.inf
    colour: bool | None = False
    min_share: float = Detector.min_share
    label: str = Detector.label
    sure: float = Detector.sure
    observer: Observer | None = None
    """Set only on the copy that `explain` runs."""

    @property
    def has_landmarks(self) -> bool:
        classifiers = [member.classifier for stage in self.stages for member in stage.members]
        return any(map(gives_landmarks, [self.proposer, *classifiers]))

    def _full_detail(self) -> float:
        if self.proposer is None or not self.stages:
            return super()._full_detail()
        # Later stages only refine what the first accepts, and the smallest objects can spare that.
        return max(self.min_size, _ENOUGH_DETAIL * self.stages[0].frame.size)

    def search(self, picture: Array, min_size: float, max_size: float) -> Detections:
        run = Run(self, picture, min_size, max_size)
        # Box corrections can reach far beyond the sizes asked for.
        found = run.detections().near_sizes(min_size, max_size, SIZE_SLACK)
        return found.replace(stages=run.costs)


def arbitrate(arbiters: Sequence[Arbiter], members: Sequence[Detections], grid: Grid) -> Sequence[Detections]:
    """The first arbiter meets the members; each later one gets the result of the last."""
    for arbiter in arbiters:
        members = [arbiter(members, grid)]
    return members


class Run:
    """One picture's passage through a cascade. The trainer stops it early to see what reaches a stage."""

    def __init__(self, cascade: Cascade, picture: Array, min_size: float, max_size: float = math.inf) -> None:
        self._cascade, self._picture = cascade, picture
        self._min_size, self._max_size = min_size, max_size
        self._cropper, self._observer = Cropper(picture), cascade.observer
        if self._observer is not None:
            self._observer.started(picture, min_size, max_size)
        self._clock = time.perf_counter()
        self._proposer_cost, self._stage_costs = StageCost(), [StageCost() for _ in cascade.stages]

    @property
    def costs(self) -> tuple[StageCost, ...]:
        """The proposer's, if there is one, and then each stage's."""
        first = () if self._cascade.proposer is None else (self._proposer_cost,)
        return (*first, *self._stage_costs)

    def grid(self, index: int) -> Grid:
        """The lattice of what stage `index` finds. Index -1 stands for the proposer."""
        frame = self._cascade.stages[index].frame if index >= 0 else _PROPOSAL_FRAME
        if self._cascade.scanner is None:
            return Grid(frame, self._min_size, _PROPOSAL_SCALE_STEP)
        scanned = self._cascade.scanner.grid(self._min_size)
        return Grid(frame, scanned.first_size, scanned.scale_step)

    def last_grid(self) -> Grid:
        return self.grid(len(self._cascade.stages) - 1)

    def proposals(self, index: int) -> Detections:
        """What all that comes before stage `index` finds: the proposer, or the stage before."""
        if index > 0:
            return Detections.pooled([survivors.pooled() for survivors in self.survivors(index - 1)])
        assert self._cascade.proposer is not None
        found = self._cascade.proposer.propose(self._cropper.octaves, self._min_size, self._max_size)
        self._charge(self._proposer_cost, len(found))
        if self._observer is not None:
            self._observer.proposed(found)
        return found

    def arrivals(self, index: int, margin: int = 0) -> Iterator[Windows]:
        """The batches that reach a stage. Crops get `margin` pixels more than the features need."""
        stage = self._cascade.stages[index]
        if stage.rescan is not None:
            [found] = self._arbitrate("merge", index, stage.merge, [self.proposals(index)], self.grid(index - 1))
            yield from self._cropper.windows(found, stage.frame, stage.rescan, margin + stage.margin)
        elif index > 0:
            yield from (survivors.onward() for survivors in self.survivors(index - 1, margin))
        else:
            assert self._cascade.scanner is not None
            for windows in self._cascade.scanner.scan(self._picture, self._min_size, self._max_size):
                self._cropper.adopt(windows.octaves)
                yield windows

    def survivors(self, index: int, margin: int = 0) -> Iterator[Survivors]:
        batches: Iterator[Windows] = filter(len, self.arrivals(index, margin))
        if index == 0 and self._may_pack():
            batches = packed(batches, self._cascade.stages[0].margin)
        for windows in batches:
            if self._observer is None:
                survivors = self._cascade.stages[index].survivors(windows)
            else:
                margins: list[Array] = []
                survivors = self._cascade.stages[index].survivors(windows, margins)
                self._observer.judged(index, windows, margins, survivors)
            self._charge(self._stage_costs[index], len(windows))
            if survivors is not None:
                yield survivors

    def members(self) -> list[Detections]:
        """What each member of the last stage found, after `merge_each`. A proposer alone counts as one member."""
        if stages := self._cascade.stages:
            batches = [survivors.by_member() for survivors in self.survivors(len(stages) - 1)]
            found = [Detections.pooled([batch[place] for batch in batches]) for place in range(len(stages[-1].members))]
        else:
            found = [self.proposals(0)]
        grid, each = self.last_grid(), self._cascade.merge_each
        return [self._arbitrate("merge_each", place, each, [one], grid)[0] for place, one in enumerate(found)]

    def detections(self) -> Detections:
        """What the arbiters make of the members' detections."""
        members = self.members()
        return Detections.pooled(self._arbitrate("arbiter", 0, self._cascade.arbiters, members, self.last_grid()))

    def _may_pack(self) -> bool:
        """Only if nothing but the first stage sees the levels."""
        first, *later = self._cascade.stages
        alone = self._observer is None and (not later or later[0].rescan is not None)
        return alone and first.packable and first.rescan is None

    def _arbitrate(
        self, chain: Chain, index: int, arbiters: Sequence[Arbiter], members: Sequence[Detections], grid: Grid
    ) -> Sequence[Detections]:
        if self._observer is None:
            return arbitrate(arbiters, members, grid)
        for arbiter in arbiters:
            before, members = members, arbitrate([arbiter], members, grid)
            self._observer.arbitrated(chain, index, arbiter, before, members[0])
        return members

    def _charge(self, cost: StageCost, windows: int) -> None:
        """Stages take turns, so the time since any last reported is this one's, cropping included."""
        started, self._clock = self._clock, time.perf_counter()
        cost.windows += windows
        cost.seconds += self._clock - started
