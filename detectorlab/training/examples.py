"""Draws augmented examples from padded crops, as rows of the same feature code that detection uses."""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from detectorlab.cascade.loop import Cascade
from detectorlab.core.boxes import Array, around
from detectorlab.core.crops import as_complex, resample
from detectorlab.core.labels import LabelledImage
from detectorlab.core.protocols import Batch, Feature
from detectorlab.core.transforms import MIRRORED_LANDMARKS, moved_extents
from detectorlab.core.windows import Windows, lattice
from detectorlab.errors import DetectorlabError
from detectorlab.recipes import Training
from detectorlab.toolkit.degrading import degrade, occlude, truncate
from detectorlab.toolkit.restyling import restyle
from detectorlab.training.corpus import Context
from detectorlab.training.padded_crops import POSITIVE_DETAIL, Layout, Positives, crop_positives

_PIXELS_AT_ONCE = 1 << 21
_MOST_TRIES, _FEWEST_DRAWN = 4, 4
_TALLEST_RASTER = 32_000
# The most that negatives turn (radians) and grow (logarithm). A proposer's windows lie on no lattice.
_NEGATIVE_MOVES = {"even": 0.07, "peaked": 0.17}
_MOVED_SHARE = 0.5  # Moving a crop blurs it. If nearly all were moved, sharpness would mark an object.


class NoNegativesError(Exception):
    """The earlier stages reject nearly every negative."""


class NoPositivesError(DetectorlabError):
    def __str__(self) -> str:
        return "the earlier stages reject nearly every object; give them a higher `keep`, or add labelled pictures"


class Materials:
    """What one stage learns from in some pictures. The positives are cropped when they are first asked for."""

    def __init__(
        self,
        cascade: Cascade,
        index: int,
        training: Training,
        images: list[LabelledImage],
        shape: Array | None,
        context: Context,
    ) -> None:
        self.stage, self.training, self.context = cascade.stages[index], training, context
        self._cascade, self._index, self._images, self._shape = cascade, index, images, shape
        self.earlier = [stage for stage in cascade.stages[:index] if stage.frame is self.stage.frame]
        """The stages before this one on the same window."""

    @cached_property
    def positives(self) -> Positives:
        found = crop_positives(self._cascade, self._index, self.training, self._images, self._shape, self.context)
        if found is None:
            raise DetectorlabError(
                f"stage {self._index + 1} has no positives with plain_boxes = {self.training.plain_boxes!r}"
            )
        return found

    @cached_property
    def lots(self) -> Array:
        """The index of each positive, as many times as it should be drawn."""
        return np.arange(len(self.positives.padded)).repeat(self.positives.repeats)


class StageExamples:
    def __init__(self, materials: Materials, negatives: Array, rng: np.random.Generator, round_: int = 0) -> None:
        self._materials, self.negatives = materials, negatives
        self.stage, self.frame, self.training = materials.stage, materials.stage.frame, materials.training
        self._layout = Layout.of(self.stage, self.training)
        self.rng, self.round, self.rounds, self.threads = rng, round_, self.training.rounds, materials.context.jobs

    def report(self, message: str) -> None:
        self._materials.context.report(f"  {message}")

    @property
    def objects(self) -> int:
        return len(self._materials.positives.padded)

    def draw(self, positives: int, negatives: int, feature: Feature | None = None) -> Batch:
        feature = feature or self.stage.feature
        if negatives and not len(self.negatives):
            raise DetectorlabError("a part of this stage learns from windows, so the stage needs `negatives` above 0")
        total, step = positives + negatives, max(1, _PIXELS_AT_ONCE // math.prod(self._layout.crop))
        if total <= step and not self._materials.earlier:
            return self._batch(positives, negatives, feature)
        batches, missing, tried = list[Batch](), np.array([positives, negatives]), 0
        while not batches or (missing.any() and tried < _MOST_TRIES * total):
            asked = np.ceil(missing * min(1, step / max(missing.sum(), 1))).astype(int).tolist()
            batches.append(self._batch(asked[0], asked[1], feature))
            missing -= np.bincount(~batches[-1].labels, minlength=2)
            tried += max(sum(asked), total // 4 * (sum(asked) < step))
        for kind, asked_for, short in zip(
            (NoPositivesError, NoNegativesError), (positives, negatives), missing, strict=True
        ):
            if short and asked_for - short < _FEWEST_DRAWN:
                raise kind
        return Batch.joined(batches)

    def _batch(self, positives: int, negatives: int, feature: Feature) -> Batch:
        drawn = Batch.joined([self._positives(positives), self._negatives(negatives)])
        crops = drawn.rows
        # Both classes are damaged alike, or the damage itself would mark an object.
        occlude(crops, self.training.occlude, self.rng)
        middle = around(np.array([self._layout.crop]) / 2, np.array([self.frame.box]))
        restyle(crops, self.training.restyle, [middle] * len(crops), self.frame.size, self.rng)
        degrade(crops, self.training.degrade, self.stage.frame.size, self.rng)
        truncate(crops, self.training.truncate, self.rng)
        order, margin, height = self.rng.permutation(len(crops)), self.stage.margin, crops.shape[1]
        corners = lattice(np.array([margin]), np.arange(len(crops)) * height + margin)
        windows = Windows(crops[order].reshape(-1, *crops.shape[2:]), corners, self.stage.frame, np.array([0, 0, 1.0]))
        for stage in self._materials.earlier:
            survivors = stage.survivors(windows)
            windows = windows[:0] if survivors is None else survivors.windows
        order = order[windows.corners[:, 1] // height]
        rows = feature.gather(feature.prepare(windows.pixels), windows.corners)
        return replace(drawn[order], rows=rows)

    def _positives(self, count: int) -> Batch:
        """Crops of jittered windows in place of rows, with what would put each box back on its object."""
        positives, lots, frame = self._materials.positives, self._materials.lots, self.frame
        chosen = lots[self._choose(len(lots), count)]
        shifts = self._jitter((count, 2)) * self.training.shift * np.divide(frame.size, frame.box)
        growth = self._jitter(count) * np.log(self.training.zoom)
        # Triangular, because most objects are nearly upright.
        turns = self.rng.triangular(-1, 0, 1, count) * np.radians(self.training.rotation) + self._quarter_turns(count)
        steps = POSITIVE_DETAIL * np.exp(-growth + 1j * turns)
        offsets = -steps * as_complex(shifts * frame.box)
        crops, mirrored = self._resample(positives.padded, chosen, offsets, steps)

        # From the object's own units to the crop's pixels.
        to_crop = frame.size * POSITIVE_DETAIL / steps
        points = positives.landmarks[chosen] * to_crop[:, None]
        landmarks = shifts[:, None] + np.stack([points.real, points.imag], axis=2) / frame.box
        linear = np.array([[to_crop.real, -to_crop.imag], [to_crop.imag, to_crop.real]]).transpose(2, 0, 1)
        growths = np.log(moved_extents(positives.extents[chosen], linear) / frame.box)
        rough = np.isnan(growths[:, 0])
        if self.training.box_shape == "usual":
            growths[:] = growth[:, None]
        corrections = np.column_stack([shifts, growths]).astype(np.float32)
        corrections[mirrored, 0] *= -1
        corrections[rough] = np.nan
        landmarks[mirrored] = landmarks[mirrored][:, MIRRORED_LANDMARKS] * (-1, 1)
        return Batch(crops, np.ones(count, bool), corrections, landmarks.astype(np.float32), positives.classes[chosen])

    def _negatives(self, count: int) -> Batch:
        """Crops in place of rows: some exactly as they were mined, and the rest moved."""
        reach = _NEGATIVE_MOVES[self.training.jitter]
        moved = self.rng.random(count) < _MOVED_SHARE
        jitter = self.rng.uniform(-1, 1, (2, count, 2)) @ np.array([1, 1j]) * moved
        offsets, steps = (
            jitter[0] * self._layout.spare * 0.3,
            np.exp(jitter[1] * reach + 1j * self._quarter_turns(count)),
        )
        padded = self.negatives if count else self._materials.positives.padded  # Only its kind of pixels matters then.
        crops, _ = self._resample(padded, self._choose(len(padded), count), offsets, steps)
        corrections, landmarks = np.full((count, 4), np.nan, np.float32), np.full((count, 5, 2), np.nan, np.float32)
        return Batch(crops, np.zeros(count, bool), corrections, landmarks, np.full(count, ""))

    def _jitter(self, shape: int | tuple[int, int]) -> Array:
        """From -1 to 1. When peaked, half of the values lie within an eighth of 0, as a proposer's errors do."""
        even = self.rng.uniform(-1, 1, shape)
        return even**3 if self.training.jitter == "peaked" else even

    def _quarter_turns(self, count: int) -> Array:
        """In radians: a quarter turn either way for the `sideways` share, and none for the rest."""
        if not (share := self.training.sideways):
            return np.zeros(count)
        return self.rng.choice([-np.pi / 2, 0, np.pi / 2], count, p=[share / 2, 1 - share, share / 2])

    def _choose(self, available: int, count: int) -> Array:
        """Every index equally often, as nearly as `count` allows."""
        rest = self.rng.choice(available, count % available, replace=False) if count else np.empty(0, int)
        return np.concatenate([np.tile(np.arange(available), count // max(available, 1)), rest])

    def _resample(self, padded: Array, chosen: Array, offsets: Array, steps: Array) -> tuple[Array, Array]:
        height, width = padded.shape[1:3]
        crops = np.empty((len(chosen), *self._layout.crop[::-1], *padded.shape[3:]), np.uint8)
        count = _TALLEST_RASTER // height
        for start in range(0, len(chosen), count):
            part = slice(start, start + count)
            stack = padded[chosen[part]]
            middles = width / 2 + 1j * height * (np.arange(len(stack)) + 0.5) + offsets[part]
            crops[part] = resample(stack.reshape(-1, *padded.shape[2:]), middles, steps[part], self._layout.crop)
        mirrored = self.rng.random(len(chosen)) < 0.5 * self.training.mirror
        if mirrored.any():
            flipped = cv2.flip(crops[mirrored].reshape(-1, *crops.shape[2:]), 1)
            crops[mirrored] = flipped.reshape(-1, *crops.shape[1:])
        return crops, mirrored
