"""Our own detector: a dense convolutional network proposes faces, and two more verify and refine them.

The recipe `transfer` trains a larger dense network, of the same parts, on any objects.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from detectorlab.hooks import Factory, Listing, hookimpl

_HERE = Path(__file__).parent


@hookimpl
def detectorlab_proposers() -> dict[str, Factory]:
    return {
        "dense-network": f"{__name__}.dense:DenseNetwork",
        "transfer-network": f"{__name__}.transfer:TransferNetwork",
    }


@hookimpl
def detectorlab_features() -> dict[str, Factory]:
    return {"colour-patch": f"{__name__}.verifier:ColourPatch", "dense-cells": f"{__name__}.format_1:DenseCells"}


@hookimpl
def detectorlab_classifiers() -> dict[str, Factory]:
    return {"verifier": f"{__name__}.verifier:Verifier", "dense-head": f"{__name__}.format_1:DenseHead"}


@hookimpl
def detectorlab_detectors() -> Iterator[Listing]:
    summary = "three small convolutional networks; finds turned, blurred and partly hidden faces too"
    yield Listing(
        "conv-cascade", summary, _HERE / "recipes/best.toml", _HERE / "weights/best.npz", default=True, compared=True
    )
    summary = "a pretrained network to train on your own objects, of any shape and any number of classes"
    yield Listing("transfer", summary, _HERE / "recipes/transfer.toml", missing=_missing_for_training, fallback=1)


def _missing_for_training() -> str | None:
    absent = [name for name in ("torch", "onnx", "safetensors", "huggingface_hub") if find_spec(name) is None]
    return f"training it needs {absent[0]}; install detectorlab[train]" if absent else None
