"""What the dense network and the verifier learn from, and their losses."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detectorlab.toolkit import Array, DetectorlabError, Examples, Frame, Pictures
from detectorlab_conv_cascade.architectures import (
    BOX_OUTPUTS,
    DENSE_SIZES,
    VERIFIER_UNIT,
    Layer,
    box_columns,
    dense_layers,
    verifier_layers,
)
from detectorlab_conv_cascade.assignment import overlaps
from detectorlab_conv_cascade.augmentation import Augmentation
from detectorlab_conv_cascade.backbone import pretrained_weights
from detectorlab_conv_cascade.descent import Schedule, fit
from detectorlab_conv_cascade.graphs import Weights, to_graph, weights_of
from detectorlab_conv_cascade.mosaics import Mosaics, Photo, planes_of
from detectorlab_conv_cascade.targets import cell_targets
from detectorlab_conv_cascade.torch_network import TorchNetwork

_MOSAIC_SIDE = 128
_FIRST_DENSE_LOGIT = -4.0
_BOX_WEIGHT = 0.25
_MISPLACED, _PLACED = 0.25, 0.55  # Between these IoUs with its object, a box goes from false to true.
_PROBE = 2000  # Examples drawn to learn whether the labels have landmarks.


def fit_dense(
    start: Array | None, pictures: Pictures, frame: Frame, augment: Augmentation, schedule: Schedule, batch: int
) -> Array:
    """One round, from the graph `start` if there is one. Gives the new graph."""
    photos = pictures.prepared(partial(Photo.of, shrink=pictures.min_size / frame.size))
    mosaics = Mosaics(photos, _MOSAIC_SIDE, DENSE_SIZES, augment)

    def draw() -> Sequence[Array]:
        drawn = mosaics.draw(batch, pictures.rng)
        return planes_of(drawn), np.stack([cell_targets(mosaic, frame.box) for mosaic in drawn])

    network = _network(dense_layers(), [] if start is None else weights_of(start), pictures.rng)
    if start is None and (bias := network.steps[-1].bias) is not None:
        bias.data[0] = _FIRST_DENSE_LOGIT
    fit(network, draw, _dense_loss, schedule, batch, pictures, recordable=True)
    return to_graph(dense_layers(), network.weights())


def _dense_loss(outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
    logits, (positive, negative, near) = outputs[:, 0], targets[:, :3].unbind(1)
    chance = logits.sigmoid()
    focal = positive * (1 - chance) * functional.softplus(-logits) + negative * chance**2 * functional.softplus(logits)
    misses = functional.smooth_l1_loss(outputs[:, 1:], targets[:, 3:], reduction="none", beta=0.05).sum(1)
    return {"score": focal.sum() / (4 * len(outputs)), "box": (near * misses).sum() / (4 * len(outputs))}


class Lesson(NamedTuple):
    """The verifier's own settings for learning."""

    counts: tuple[int, int]
    """The positives and the negatives of one step."""
    frozen: int
    landmark_weight: float


def fit_verifier(
    start: Array | None, examples: Examples, side: int, backbone: str, schedule: Schedule, lesson: Lesson
) -> Array:
    """One round, from the graph `start` or else from the backbone, if there is one. Gives the new graph."""

    def draw(positives: int = lesson.counts[0], negatives: int = lesson.counts[1]) -> Sequence[Array]:
        batch = examples.draw(positives, negatives)
        if batch.rows.shape[1] != 3 * side * side:
            raise DetectorlabError("`verifier` needs the feature `colour-patch`")
        landmarks = np.full((len(batch.rows), 5, 2), np.nan, "f") if batch.landmarks is None else batch.landmarks
        return batch.rows.reshape(-1, 3, side, side), batch.labels, batch.corrections, landmarks

    *_, landmarks = draw(min(_PROBE, 2 * examples.objects), 0)
    layers = verifier_layers(side, landmarks=not np.isnan(landmarks).all())
    if start is not None:
        weights = weights_of(start)
    else:
        weights = pretrained_weights(backbone, layers, examples.report) if backbone else []
    network = _network(layers, weights, examples.rng)
    loss = partial(_verifier_loss, lesson.landmark_weight)
    paces = [float(index >= min(lesson.frozen, len(weights))) for index in range(len(layers))]
    fit(network, draw, loss, schedule, sum(lesson.counts), examples, paces=paces, recordable=True)
    return to_graph(layers, network.weights())


def _verifier_loss(
    landmark_weight: float, outputs: Tensor, labels: Tensor, corrections: Tensor, landmarks: Tensor
) -> dict[str, Tensor]:
    def misses(given: Tensor, wanted: Tensor, beta: float) -> Tensor:
        wanted = torch.where(wanted.isnan(), given.detach(), wanted / VERIFIER_UNIT)  # What is unknown is no miss.
        return functional.smooth_l1_loss(given, wanted, reduction="sum", beta=beta) / len(labels)

    outputs = outputs[:, :, 0, 0]
    wanted = labels * _placement(outputs[:, 1:BOX_OUTPUTS].detach() * VERIFIER_UNIT, corrections)
    losses = {
        "score": functional.binary_cross_entropy_with_logits(outputs[:, 0], wanted),
        "box": _BOX_WEIGHT * misses(outputs[:, 1:BOX_OUTPUTS], corrections, beta=0.3),
    }
    if outputs.shape[1] > BOX_OUTPUTS:
        losses["landmarks"] = landmark_weight * misses(outputs[:, BOX_OUTPUTS:], landmarks.flatten(1), beta=0.15)
    return losses


def _placement(given: Tensor, wanted: Tensor) -> Tensor:
    """From 0 to 1, how well each corrected box fits, so that of two on one object the better scores more."""

    def boxes(corrections: Tensor) -> Tensor:
        shifts, halves = corrections[:, :2], corrections[:, 2:].exp() / 2
        return torch.cat([shifts - halves, shifts + halves], dim=1)

    iou, _ = overlaps(boxes(given), boxes(wanted))
    return ((iou - _MISPLACED) / (_PLACED - _MISPLACED)).clamp(0, 1).nan_to_num(1.0)  # Some boxes are not known.


def _network(layers: Sequence[Layer], start: list[Weights], rng: np.random.Generator) -> TorchNetwork:
    torch.manual_seed(int(rng.integers(2**32)))
    if len(start) == len(layers) and len(start[-1].biases) != layers[-1].channels:
        # The last layer keeps its score and box, and any outputs that it lacks start at 0.
        kept = [0, *box_columns(len(start[-1].biases))]
        filters, biases = (np.zeros((layers[-1].channels, *array.shape[1:]), np.float32) for array in start[-1])
        filters[:BOX_OUTPUTS], biases[:BOX_OUTPUTS] = start[-1].filters[kept], start[-1].biases[kept]
        start = [*start[:-1], Weights(filters, biases)]
    return TorchNetwork(layers, start)
