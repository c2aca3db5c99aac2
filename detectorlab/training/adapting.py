"""Suits a recipe to the objects in a set, and says what that changed."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from detectorlab.core.boxes import sizes
from detectorlab.core.detector import Detector
from detectorlab.core.labels import LabelledImage
from detectorlab.core.windows import BoxSetting, Frame, WindowSetting
from detectorlab.data.checks import usual_shape
from detectorlab.data.headers import read_header
from detectorlab.discovery.registry import installed
from detectorlab.errors import ImageError
from detectorlab.recipes import Recipe, StageRecipe, Training
from detectorlab.training.classes import class_names

_LONGEST_ASPECT = 9
_SMALLEST_MIN_SIZE = 12
_SMALL = 0.03  # The quantile that stands for the smallest object.
_BELOW_THE_SMALLEST = 0.8
_INSET = 1.06
_NEGATIVES, _NEGATIVES_AN_OBJECT = 5000, 8
_LEAST_KEPT = 0.97  # A few held-out objects cannot justify a strict cut.
_LEAST_KEPT_IN_THE_SCAN = 0.93  # There an object has many windows, and needs only one.


@dataclass(frozen=True)
class Survey:
    """All that adapting needs to know about a set."""

    pictures: int
    objects: int
    label: str
    smallest: float
    """The size of a small object, in pixels."""
    smallest_share: float
    """The same, as a share of its picture's shorter side."""
    aspect: float
    """The objects' usual width over height."""
    cropped: bool
    """Whether most objects come as crops, which show nothing round them."""

    @classmethod
    def of(cls, images: Sequence[LabelledImage]) -> Self:
        labelled = [image for image in images if len(image.boxes)]
        object_sizes = np.concatenate([sizes(image.boxes) for image in labelled])
        classes = class_names(labelled)
        crops = [not image.complete and not image.boxes[0, :2].any() for image in labelled]
        return cls(
            pictures=len(images),
            objects=len(object_sizes),
            label=classes[0] if len(classes) == 1 else "object",
            smallest=float(np.quantile(object_sizes, _SMALL)),
            smallest_share=float(np.quantile(_shares(labelled), _SMALL)),
            aspect=float(np.clip(usual_shape(labelled, fewest=1) or 1, 1 / _LONGEST_ASPECT, _LONGEST_ASPECT)),
            cropped=bool(np.mean(crops) > 0.5),
        )


def adapt(recipe: Recipe, survey: Survey) -> Recipe:
    """Fills in the class and the smallest size. Unless `adapt` is "none", it also suits the shapes and schedule."""
    recipe = replace(
        recipe,
        label=recipe.label or survey.label,
        min_size=recipe.min_size or float(max(_SMALLEST_MIN_SIZE, round(_BELOW_THE_SMALLEST * survey.smallest))),
        min_share=recipe.min_share or min(Detector.min_share, _BELOW_THE_SMALLEST * survey.smallest_share),
    )
    if recipe.adapt == "none":
        return recipe
    if recipe.scanner is not None:
        frame = _scanned_frame(recipe.scanner)
        if frame is None or frame.box[0] != frame.box[1]:  # Its author has chosen a shape.
            return recipe
        recipe = replace(recipe, scanner=recipe.scanner | _shaped(frame, recipe.adapt, survey))
    return replace(recipe, stages=[_suited_stage(stage, recipe, survey) for stage in recipe.stages])


def changes(before: Recipe, after: Recipe, several_classes: bool) -> list[str]:
    """One line for each setting that differs, such as "stage.2.box = [30,13.33]"."""
    old, new = (dict(_settings(recipe)) for recipe in (before, after))
    if several_classes:  # Each detection then names its own, so the recipe's label is never seen.
        del new["label"]
    differing = (key for key in new if np.any(np.asarray(old.get(key)) != np.asarray(new[key])))
    return [f"{key} = {_shown(new[key])}" for key in differing]


def without_score_limits(recipe: Recipe) -> Recipe:
    """New weights give scores on a new scale. A recipe that fixes its `threshold` is trusted to know that scale."""
    if recipe.threshold is not None:
        return recipe
    stages = []
    for stage in recipe.stages:
        merge = [dict(arbiter) for arbiter in stage.merge]
        for arbiter in merge:
            if arbiter.get("use") == "suppress":  # A plugin's `above` may mean something else.
                arbiter.pop("above", None)
        stages.append(replace(stage, merge=merge))
    return replace(recipe, stages=stages, sure=None)


def _scanned_frame(scanner: dict[str, Any]) -> Frame | None:
    """None for a scanner that cannot be given another window and box."""
    if "window" not in scanner or "box" not in installed().factory("scanner", scanner["use"])[1]:
        return None
    window = msgspec.convert(scanner["window"], WindowSetting)
    return Frame.of(window, msgspec.convert(scanner.get("box"), BoxSetting | None))


def _shaped(frame: Frame, what: str, survey: Survey) -> dict[str, tuple[float, float]]:
    """The box, and the window too if `what` is "window", with the objects' shape and the same area."""
    stretch = math.sqrt(survey.aspect)
    (width, height), wide, tall = frame.window, frame.box[0] * stretch, frame.box[1] / stretch
    if what == "window":
        width, height = max(2, round(width * stretch)), max(2, round(height / stretch))
    # A window that looked beyond a cropped positive would learn the padding.
    grow = max(1, _INSET * width / wide, _INSET * height / tall) if survey.cropped else 1
    return {"window": (width, height), "box": (round(wide * grow, 2), round(tall * grow, 2))}


def _suited_stage(stage: StageRecipe, recipe: Recipe, survey: Survey) -> StageRecipe:
    scans = recipe.scanner is not None and stage is recipe.stages[0]
    training = _suited_training(stage.training, _LEAST_KEPT_IN_THE_SCAN if scans else _LEAST_KEPT, survey)
    frame = {} if stage.window is None else _shaped(Frame.of(stage.window, stage.box), recipe.adapt, survey)
    return replace(stage, training=training, **frame)


def _suited_training(training: Training, least_kept: float, survey: Survey) -> Training:
    return replace(
        training,
        rotation=training.rotation / max(survey.aspect, 1 / survey.aspect),  # The ends of a long object swing further.
        negatives=min(training.negatives, _NEGATIVES + _NEGATIVES_AN_OBJECT * survey.objects),
        keep=training.keep and max(training.keep, least_kept),
        mine_every=max(1, round(training.mine_every * min(1, survey.pictures / training.pictures))),
    )


def _shares(images: Sequence[LabelledImage]) -> list[float]:
    """Each object's size as a share of its picture's shorter side."""
    shares = [1.0]
    for image in images:
        with suppress(ImageError):  # Training reports it.
            shares += (np.maximum(sizes(image.boxes), 1) / min(read_header(image.path).size)).tolist()
    return shares


def _settings(recipe: Recipe) -> Iterator[tuple[str, Any]]:
    """Those that adapting may change, each with its dotted name."""
    yield from {"label": recipe.label, "min_size": recipe.min_size, "min_share": recipe.min_share}.items()
    yield "sure", recipe.sure
    yield from ((f"scanner.{key}", value) for key, value in (recipe.scanner or {}).items() if key in ("window", "box"))
    for number, stage in enumerate(recipe.stages, 1):
        yield from {f"stage.{number}.window": stage.window, f"stage.{number}.box": stage.box}.items()
        yield from ((f"stage.{number}.merge.{at}.above", one.get("above")) for at, one in enumerate(stage.merge, 1))
        yield from ((f"stage.{number}.training.{key}", value) for key, value in asdict(stage.training).items())


def _shown(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else msgspec.json.encode(value).decode()
