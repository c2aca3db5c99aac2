"""Writes a network as an ONNX graph, and reads its weights back to train it further."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from detectorlab.toolkit import Array
from detectorlab.toolkit.graphs import Graph, Value
from detectorlab_conv_cascade.architectures import EDGE_GAIN, EDGE_OUTPUTS, EDGE_SHIFT, TRANSFER_STRIDES, Layer

_MOST_OF_A_CLASS = 1000
_MOST_VOTERS = 1000
_VOTE_POWER, _OWN_VOTE = 3.0, 1e-12  # Its own box stands where none votes.


class Weights(NamedTuple):
    """One layer's, with its batch normalisation multiplied in."""

    filters: Array
    """(outputs, inputs, height, width)"""
    biases: Array


def to_graph(layers: Sequence[Layer], weights: Sequence[Weights]) -> Array:
    """The bytes of a graph that gives the last layer's maps."""
    graph = Graph()
    maps = _convolutions(graph, layers, weights)[-1]
    return np.frombuffer(graph.model({"maps": (maps, np.float32, ["n", layers[-1].channels, None, None])}), np.uint8)


def to_detecting_graph(layers: Sequence[Layer], weights: Sequence[Weights]) -> Array:
    """The bytes of a graph that decodes the heads for one picture, and suppresses overlaps within each class.

    Its inputs are `pixels`, `iou` and `cut`. Each row of its output is a box, a score and a class's index.
    """
    graph = Graph()
    heads = [maps for maps, layer in zip(_convolutions(graph, layers, weights), layers, strict=True) if layer.head]
    levels = [_boxes(maps, stride) for maps, stride in zip(heads, TRANSFER_STRIDES, strict=True)]
    boxes = graph.op("Concat", *levels, axis=2).op("Transpose", perm=[0, 2, 1])
    logits = graph.op("Concat", *(maps.columns(EDGE_OUTPUTS).reshape(1, 0, -1) for maps in heads), axis=2)
    scores, limits = logits.op("Sigmoid"), [graph.input(name, np.float32, [1]) for name in ("iou", "cut")]
    kept = boxes.op("NonMaxSuppression", scores, [_MOST_OF_A_CLASS], *limits)  # Rows of picture, class and cell.
    columns = (
        voted(boxes.reshape(-1, 4), scores.reshape(-1), kept, *limits),
        scores.op("GatherND", kept).op("Unsqueeze", [1]),
        kept.columns(1, 2).astype(np.float32),
    )
    return np.frombuffer(graph.model({"rows": (graph.op("Concat", *columns, axis=1), np.float32, [None, 6])}), np.uint8)


def voted(boxes: Value, scores: Value, kept: Value, iou: Value, cut: Value) -> Value:
    """Box voting (Gidaris and Komodakis, 2015): each kept box moves to the weighted mean of those that it overlaps.

    `boxes` is (cells, 4), and `scores` has every cell for one class after another. Only a box's own class votes.
    """
    cells, likely = boxes.op("Shape", end=1), (scores > cut).indices()
    chances, best = boxes.graph.ops("TopK", 2, scores.take(likely), likely.op("Shape").op("Min", [_MOST_VOTERS]))
    places = likely.take(best)
    voters, own = boxes.take(places.op("Mod", cells)), boxes.take(kept.take(2, axis=1))
    near = (_iou(own, voters) > iou) & kept.columns(1, 2).op("Equal", places.op("Div", cells))
    weights = near.astype(np.float32) * chances.op("Pow", _VOTE_POWER)
    return (weights.op("MatMul", voters) + own * _OWN_VOTE) / (weights.op("ReduceSum", [1]) + _OWN_VOTE)


def _iou(first: Value, second: Value) -> Value:
    """Of each pair."""
    a, b = [first.columns(side, side + 1) for side in range(4)], [second.take(side, axis=1) for side in range(4)]
    wide, tall = ((a[axis + 2].op("Min", b[axis + 2]) - a[axis].op("Max", b[axis])).op("Relu") for axis in (0, 1))
    shared = wide * tall
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def _boxes(maps: Value, stride: int) -> Value:
    """(1, 4, cells), in the network's pixels."""
    graph, sides = maps.graph, maps.sides()
    ys, xs = (graph.op("Range", 0.5, sides.take(axis), 1.0) for axis in (0, 1))
    middles = xs * np.reshape([1, 0], (2, 1, 1)) + ys.reshape(-1, 1) * np.reshape([0, 1], (2, 1, 1))
    reach = maps.columns(0, EDGE_OUTPUTS).op("Exp") * EDGE_GAIN - EDGE_SHIFT
    starts = middles - reach.columns(0, 2)
    ends = (middles + reach.columns(2)).op("Max", starts)
    return (starts.op("Concat", ends, axis=1) * stride).reshape(1, 4, -1)


def _convolutions(graph: Graph, layers: Sequence[Layer], weights: Sequence[Weights]) -> list[Value]:
    """Each layer's output. Filters are stored as 16-bit floats, and widened when the graph is loaded."""
    pixels, outputs = graph.input("pixels", np.float32, ["n", 3, "height", "width"]), list[Value]()
    for index, (layer, (filters, biases)) in enumerate(zip(layers, weights, strict=True)):
        widened = graph.constant(filters.astype(np.float16), f"w{index}").astype(np.float32)
        groups = layer.channels if layer.depthwise else 1
        shape = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4, "group": groups}
        value = outputs[layer.source] if outputs else pixels
        value = value.op("Conv", widened, graph.constant(biases, f"b{index}"), **shape)
        if layer.enlarge:
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            value = value.op("Resize", None, [1.0, 1.0, 2.0, 2.0], **nearest)
        if layer.add is not None:
            value = value + outputs[layer.add]
        outputs.append(value.op("Relu") if layer.relu else value)
    return outputs


def weights_of(graph: Array) -> list[Weights]:
    stored = onnx.load_model_from_string(graph.tobytes()).graph.initializer
    arrays = {tensor.name: numpy_helper.to_array(tensor).astype(np.float32) for tensor in stored}
    return [Weights(arrays[f"w{index}"], arrays[f"b{index}"]) for index in range(len(arrays)) if f"w{index}" in arrays]
