"""A larger network looks again at each of the few proposals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from msgspec import Meta

from detectorlab.toolkit import Array, Count, Examples, Verdict
from detectorlab_conv_cascade.architectures import BOX_OUTPUTS, SMALLEST_VERIFIER_SIDE, VERIFIER_UNIT, box_columns
from detectorlab_conv_cascade.runtime import GRAPH, StoredNetwork, needing_the_train_extra

if TYPE_CHECKING:
    from detectorlab.toolkit.exporting import GraphVerdict, Value

_NOISE_VARIANCE = 25.0


class ColourPatch:
    """The window's red, green and blue planes, less their joint mean and over their joint deviation."""

    margin = 0
    chunk = 32
    takes_grey = True

    def __init__(self, window: tuple[int, int]) -> None:
        self._window = window

    def prepare(self, pixels: Array) -> Array:
        return np.atleast_3d(pixels).transpose(2, 0, 1)

    def gather(self, prepared: Array, corners: Array) -> Array:
        width, height = self._window
        planes = np.empty((len(corners), 3, height, width), np.float32)
        for index, (x, y) in enumerate(corners.tolist()):
            planes[index] = prepared[:, y : y + height, x : x + width]
        rows = planes.reshape(len(corners), 3 * height * width)
        rows -= rows.sum(axis=1, keepdims=True) / rows.shape[1]
        rows *= (np.vecdot(rows, rows)[:, None] / rows.shape[1] + _NOISE_VARIANCE) ** -0.5
        return rows

    def export_rows(self, crops: "Value") -> "Value":
        from detectorlab_conv_cascade.exported import normalised

        return normalised(crops, _NOISE_VARIANCE)


class Verifier(StoredNetwork):
    """A convolutional network on `colour-patch` rows, which scores the window, corrects its box and places landmarks.

    `backbone` is MobileNetV4-conv-small, to start from: a .safetensors file, or its name on the Hugging Face Hub.
    """

    check_settings: ClassVar = {"backbone": ""}

    def __init__(
        self,
        window: tuple[int, int],
        backbone: str = "",
        samples: Count = 500_000,
        rate: Annotated[float, Meta(gt=0)] = 0.004,
        decay: Annotated[float, Meta(ge=0)] = 0.05,
        batch: tuple[Count, Annotated[int, Meta(ge=0)]] = (104, 88),
        echo: Count = 1,
        minutes: Annotated[float, Meta(gt=0)] | None = None,
        frozen: Annotated[int, Meta(ge=0, le=24)] = 0,
        landmark_weight: Annotated[float, Meta(ge=0)] = 0.35,
    ) -> None:
        super().__init__()
        if not window[0] == window[1] >= SMALLEST_VERIFIER_SIDE:
            raise ValueError(f"its window must be square, and at least {SMALLEST_VERIFIER_SIDE} pixels wide")
        self._side, self._backbone = window[0], backbone
        self._schedule, self._lesson = (samples, rate, decay, echo, minutes), (batch, frozen, landmark_weight)

    @property
    def gives_landmarks(self) -> bool:
        return self.outputs > BOX_OUTPUTS

    def __call__(self, rows: Array) -> Verdict:
        outputs = self.run(np.ascontiguousarray(rows).reshape(len(rows), 3, self._side, self._side))[:, :, 0, 0]
        shares = outputs * VERIFIER_UNIT
        landmarks = shares[:, BOX_OUTPUTS:].reshape(-1, 5, 2) if outputs.shape[1] > BOX_OUTPUTS else None
        return Verdict(outputs[:, 0], shares.take(box_columns(outputs.shape[1]), axis=1), landmarks)

    def export_verdict(self, rows: "Value") -> "GraphVerdict":
        from detectorlab_conv_cascade.exported import verdict

        return verdict(self._arrays[GRAPH], self.outputs, rows)

    def start_from(self, arrays: Mapping[str, Array]) -> None:
        super().start_from(arrays)
        self.restore({GRAPH: arrays[GRAPH]})
        try:
            self(np.zeros((1, 3 * self._side**2), np.float32))
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise ValueError("that network has a larger window") from error

    def fit(self, examples: Examples) -> None:
        with needing_the_train_extra():
            from detectorlab_conv_cascade.descent import Schedule
            from detectorlab_conv_cascade.fitting import Lesson, fit_verifier
        start, schedule = self.graph_before(examples.round), Schedule(examples.rounds, *self._schedule)
        graph = fit_verifier(start, examples, self._side, self._backbone, schedule, Lesson(*self._lesson))
        self.restore({GRAPH: graph})
