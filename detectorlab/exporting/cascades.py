"""The detection loop as an ONNX graph. Each part states itself, through the protocols of `toolkit.exporting`."""

import json
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import numpy.typing as npt

from detectorlab.cascade.loop import SIZE_SLACK, Cascade
from detectorlab.cascade.stages import Stage
from detectorlab.core.crops import OCTAVE_STEPS
from detectorlab.core.protocols import Arbiter
from detectorlab.core.windows import Rescan, lattice
from detectorlab.parts.scores import Logistic
from detectorlab.parts.suppress import Suppress
from detectorlab.recipes import Recipe, Settings, StageRecipe
from detectorlab.toolkit.exporting import (
    ExportedClassifier,
    ExportedFeature,
    ExportedProposer,
    Table,
    around,
    depth,
    halved,
    rounded,
)
from detectorlab.toolkit.graphs import Graph, Shape, Value

_LUMINANCE = np.tile(np.array([0.299, 0.587, 0.114], np.float32).reshape(1, 3, 1, 1), (3, 1, 1, 1))
_SUBPIXELS = 32
_REMAP_ROUNDS = cv2.getVersionMajor() < 5  # To subpixels. The file follows the `detect` that it is exported beside.
_TIE_BREAK = 0.5 / _SUBPIXELS**2  # A half that float32 has just missed still rounds up.
# Rounding moves the file's scores by about this much. It is that much stricter, so as to add no box to `detect`'s.
_SCORE_NOISE, _NOISE_A_STAGE = 0.001, 0.015
_NO_LIMIT = 2**31 - 1
_NO_SCORE = float(np.finfo(np.float32).min)


class NotStatedError(Exception):
    """Its message names the part that ONNX cannot state."""


def stated(cascade: Cascade, recipe: Recipe) -> bytes:
    """The file's bytes. `recipe` is the cascade's own, and gives its parts their names."""
    if not isinstance(cascade.proposer, ExportedProposer):
        raise _named("scanner", recipe.scanner) if recipe.scanner else _named("proposer", recipe.proposer or {})
    graph = Graph()
    image = graph.input("image", np.uint8, ["height", "width", 3])
    picture = image.op("Transpose", perm=[2, 0, 1]).op("Unsqueeze", [0]).astype(np.float32)
    if cascade.colour is False:
        picture = rounded(picture.op("Conv", _LUMINANCE))
    shorter = picture.sides().op("ReduceMin", keepdims=0)
    min_size = (shorter * cascade.min_share).op("Round").op("Max", float(cascade.min_size))

    found = cascade.proposer.export_proposals(picture, min_size)
    for stage, plan in zip(cascade.stages, recipe.stages, strict=True):
        found = _judged(_arbitrated(found, stage.merge, plan.merge), picture, stage, plan)
    found = _arbitrated(found, cascade.merge_each + cascade.arbiters, recipe.merge_each + recipe.arbiter)
    threshold = cascade.threshold + max(_SCORE_NOISE, _NOISE_A_STAGE * len(cascade.stages))
    found = _reported(found[(found.sizes >= min_size / SIZE_SLACK).indices()], picture, threshold)

    labels = 0 * found.scores if found.labels is None else found.labels
    outputs: dict[str, tuple[Value, npt.DTypeLike, Shape]] = {
        "boxes": (found.boxes, np.float32, ["n", 4]),
        "scores": (found.scores, np.float32, ["n"]),
        "labels": (labels.astype(np.int64), np.int64, ["n"]),
    }
    if found.landmarks is not None:
        outputs["landmarks"] = found.landmarks, np.float32, ["n", 5, 2]
    return graph.model(outputs, {"labels": json.dumps(list(found.classes) or [cascade.label])})


def _named(kind: str, settings: Settings) -> NotStatedError:
    return NotStatedError(f"its {kind} {settings['use']!r}")


def _arbitrated(found: Table, arbiters: Sequence[Arbiter], tables: Sequence[Settings]) -> Table:
    for arbiter, settings in zip(arbiters, tables, strict=True):
        if type(arbiter) is Suppress:
            found = _suppressed(found, arbiter)
        elif type(arbiter) is Logistic:
            found = replace(found, scores=((found.scores - arbiter.middle) / arbiter.width).op("Sigmoid"))
        else:
            raise _named("arbiter", settings)
    return found


def _suppressed(found: Table, arbiter: Suppress) -> Table:
    scores = found.scores.op("Unsqueeze", [0])
    if found.labels is not None:  # A row for each class, which holds only that class's scores.
        own = found.labels.op("Equal", np.arange(len(found.classes), dtype=np.float32)[:, None])
        scores = own.op("Where", scores, _NO_SCORE)
    limits = [_NO_LIMIT], [float(arbiter.iou)], [max(float(arbiter.above), _NO_SCORE)]
    kept = found.boxes.op("Unsqueeze", [0]).op("NonMaxSuppression", scores.op("Unsqueeze", [0]), *limits)
    return found[kept.take(2, axis=1)]


def _judged(found: Table, picture: Value, stage: Stage, plan: StageRecipe) -> Table:
    """The survivors of a stage that crops one window round each detection."""
    classifier = stage.members[0].classifier
    if not isinstance(stage.feature, ExportedFeature):
        raise _named("feature", plan.feature)
    if not isinstance(classifier, ExportedClassifier):
        raise _named("classifier", plan.members[0])
    if len(stage.members) > 1:
        raise NotStatedError("a stage with several `members`")
    if stage.rescan != Rescan():
        raise NotStatedError("a stage with no `window` of its own" if stage.rescan is None else "a stage's `rescan`")
    middles, steps = found.centres, (found.sizes / stage.frame.size).op("Unsqueeze", [1])
    # A spare last crop, since a network may not take an empty batch.
    crops = _crops(picture, middles.op("Pad", [0, 0, 1, 0]), steps.op("Pad", [0, 0, 1, 0]), stage.frame.window)
    verdict = classifier.export_verdict(stage.feature.export_rows(crops))
    scores, corrections, landmarks = (None if one is None else one.op("Slice", [0], [-1], [0]) for one in verdict)
    assert scores is not None
    spans, margins = steps * stage.frame.box, scores - stage.members[0].cut
    if landmarks is not None:
        found = replace(found, landmarks=middles.op("Unsqueeze", [1]) + landmarks * spans.op("Unsqueeze", [1]))
    if corrections is not None:
        middles, spans = middles + corrections.columns(0, 2) * spans, spans * corrections.columns(2).op("Exp")
    found = replace(found, boxes=around(middles, spans), scores=margins + stage.carry * found.scores)
    return found[(margins > 0).indices()]


def _crops(picture: Value, middles: Value, steps: Value, window: tuple[int, int]) -> Value:
    """As `Cropper.crops`: (n, 3, height, width), each from the halved picture that is nearest its scale."""
    graph, (width, height) = picture.graph, window
    offsets = lattice(np.arange(width), np.arange(height)) - (np.array(window) - 1) / 2
    octaves = (steps >= OCTAVE_STEPS).astype(np.float32).op("ReduceSum", [1], keepdims=0).op("Min", depth(picture))

    def from_one_octave(octave: Value, pixels: Value, crops: Value) -> list[Value]:
        [pixels] = graph.repeat(octave.op("Min", 1.0), lambda _, whole: [halved(whole)], pixels)
        chosen, factor = octaves.op("Equal", octave).indices(), graph.op("Pow", 2.0, octave)
        middle, step = ((one.take(chosen) / factor).op("Unsqueeze", [1]) for one in (middles, steps))
        places = middle + step * offsets
        if _REMAP_ROUNDS:
            places = (places * _SUBPIXELS).op("Round") / _SUBPIXELS
        grid = (2 * places / pixels.sides().take([1, 0]) - 1).op("Unsqueeze", [0])
        sampled = pixels.op("GridSample", grid, padding_mode="border").op("Transpose", perm=[2, 1, 0, 3])
        return [pixels, crops.op("ScatterND", chosen.op("Unsqueeze", [1]), sampled)]

    blank = graph.op("ConstantOfShape", octaves.op("Shape").op("Concat", [3, 1, height * width], axis=0))
    _, crops = graph.repeat(octaves.op("ReduceMax", keepdims=0) + 1, from_one_octave, picture, blank)
    return rounded(crops + _TIE_BREAK).reshape(-1, 3, height, width)


def _reported(found: Table, picture: Value, threshold: float) -> Table:
    """Clipped, filtered and sorted, as `Detector.detect` does it."""
    found = replace(found, boxes=found.boxes.op("Relu").op("Min", picture.sides().take([1, 0, 1, 0])))
    wide, tall = (found.extents.take(axis, axis=1) > 0 for axis in (0, 1))
    found = found[((found.scores >= threshold) & wide & tall).indices()]
    return found[picture.graph.ops("TopK", 2, found.scores, found.scores.op("Shape"))[1]]
