"""Joins the public sets into one, with boxes in WIDER's convention. What the sets lack is model-labelled.

Each rule takes one picture's own labels and the teacher's opinions on it, and gives the labels to train on.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from opinions import opinions_on
from prints import prints
from teacher import Opinions
from wider_landmarks import landmarks_of

from detectorlab.core.labels import Dataset, LabelledImage
from detectorlab.data.catalogue import open_dataset
from detectorlab.toolkit import Array, Detections, areas, intersections, sizes
from detectorlab.training.corpus import Context

# Teacher's scores.
_SURE = 0.72
_SURE_AMONG_PETS = 0.8
_LIKELY = 0.6
_CONFIRMED = 0.4  # Enough, where a person has boxed the face too.
_POSSIBLE = 0.15

_SMALLEST = 12
_SMALL, _SMALL_IN_A_PHOTO = 24, 5  # Crowds would otherwise fill the verifier's examples with small faces.
_SMALLEST_WITH_LANDMARKS = 26
_STEADY = 0.045  # The most spread among the teacher's looks, in face sizes.
_ANIMALS = ["bird", "cat", "cow", "dog", "horse", "sheep"]
_COPIES = {"skulls": 6, "teddies": 2, "shirts": 1}
_HELD_OUT_ONE_IN = 6
_PRINTS = 2000
_NO_BOXES = np.empty((0, 4))


def wider(image: LabelledImage) -> LabelledImage:
    """People drew every box and landmark, so the teacher is not asked."""
    if image.held_out:
        return replace(image, landmarks=landmarks_of(image.path, image.boxes))
    boxes = np.concatenate([image.boxes, image.tiny])
    return _faces(image, boxes, _invalid(image), landmarks_of(image.path, boxes))


def covered(image: LabelledImage, asked: Opinions) -> LabelledImage:
    """The set's boxes are in WIDER's convention, but some bare faces have none."""
    given, others = _split(asked, len(image.boxes))
    sure = others.found.scores >= _SURE
    boxes = np.concatenate([image.boxes, others.found.boxes[sure]])
    landmarks = np.concatenate([_steady_landmarks(given), _unknown_landmarks(sure.sum())])
    return _faces(image, boxes, _between(others.found, _POSSIBLE, _SURE), landmarks)


def coco(image: LabelledImage, asked: Opinions) -> LabelledImage:
    """Every head is labelled, so the teacher's weaker finds are hands and the like: they stay background."""
    assert image.landmarks is not None
    _, others = _split(asked, len(image.boxes) + len(image.tiny))
    landmarks = np.concatenate([image.landmarks, _unknown_landmarks(len(image.tiny))])
    ignored = np.concatenate([_invalid(image), _between(others.found, _LIKELY)])
    return replace(_faces(image, np.concatenate([image.boxes, image.tiny]), ignored, landmarks), held_out=None)


def loosely_boxed(image: LabelledImage, asked: Opinions) -> LabelledImage:
    """The teacher draws each box again. One that it does not confirm is often the back of a head."""
    given = np.arange(len(asked.found)) < len(image.boxes) + len(image.tiny)
    sure = asked.found.scores >= np.where(given, _CONFIRMED, _SURE)
    unsure = ~sure & (given | (asked.found.scores >= _POSSIBLE))
    return _faces(image, asked.found.boxes[sure], asked.found.boxes[unsure])


def unlabelled(image: LabelledImage, asked: Opinions) -> LabelledImage:
    sure = asked.found.scores >= _SURE
    unsure = _between(asked.found, _POSSIBLE, _SURE)
    return _faces(image, asked.found.boxes[sure], unsure)


def voc(image: LabelledImage, asked: Opinions) -> LabelledImage:
    """What the teacher finds on an animal is background if the photo has no person, and is ignored if it has."""
    assert image.labels is not None
    animals = image.boxes[np.isin(image.labels, _ANIMALS)]

    def on_animals(boxes: Array) -> Array:
        return np.asarray(intersections(boxes, animals).max(axis=1, initial=0) > areas(boxes) / 2)

    if "person" in image.labels or (image.ignored_labels is not None and "person" in image.ignored_labels):
        labelled = unlabelled(image, asked)
        return labelled.ignoring(on_animals(labelled.boxes))
    likely = _between(asked.found, _LIKELY)
    return _background(image, likely[~on_animals(likely)])


def pets(image: LabelledImage, asked: Opinions) -> LabelledImage:
    return _background(image, _between(asked.found, _SURE_AMONG_PETS))


def portrait(image: LabelledImage, asked: Opinions) -> LabelledImage:
    """The landmarks are the set's, and the box is the teacher's."""
    reboxed = replace(image, boxes=asked.found.boxes, anchors=None, loose=False)
    return reboxed.with_objects(asked.found.scores >= _CONFIRMED)


class Source(NamedTuple):
    rule: Callable[[LabelledImage, Opinions], LabelledImage]
    repeats: int
    """Sets with hard pictures, or with landmarks that people placed, are drawn more often."""
    longest: int = 416
    """In a pack, the longest side of its whole pictures."""
    given: Callable[[LabelledImage], Array] = lambda image: np.concatenate([image.boxes, image.tiny])
    search: bool = True


WIDER_REPEATS = {"wider-train": 10, "wider-extra": 12}
SOURCES = {
    "covered-faces": Source(covered, 6, 384),
    "coco-people": Source(coco, 6, 640),
    "face-counting": Source(loosely_boxed, 1, 432),
    "news-photos": Source(unlabelled, 1, 272),
    "voc-2007": Source(voc, 3, 416, lambda image: _NO_BOXES),
    "pets": Source(pets, 6, 352),
    "more-pets": Source(pets, 6, 352),
    "mtfl": Source(portrait, 5, search=False),
    "helen-afw": Source(portrait, 12, search=False),
    "cfp-profiles": Source(portrait, 6, search=False),
}
BACKGROUNDS = ["bsds500", "clothing", "funsd", "haar-negatives", "hands", "hays-scenes", "imagenet-samples"]


def labelled_faces(context: Context) -> Dataset:
    images = []
    for name, repeats in WIDER_REPEATS.items():
        images += [_named(wider(image), name, repeats) for image in open_dataset(name).images]
    for name, source in SOURCES.items():
        own = open_dataset(name).images
        asked = opinions_on(name, {image: source.given(image) for image in own}, source.search, context)
        labelled = [source.rule(image, asked[image.name]) for image in own if image.name in asked]
        images += [_named(image, name, source.repeats) for image in labelled]
    for name in BACKGROUNDS:
        images += [_named(_background(image, _NO_BOXES), name, 1) for image in open_dataset(name).images]
    return Dataset("labelled-faces", [*images, *_look_alikes(), *_prints()], keeps_recipe=True)


def _look_alikes() -> Iterator[LabelledImage]:
    """Mining visits a picture once, so the rarest kinds come as copies. Those must fall on one side of the split."""
    for place, image in enumerate(open_dataset("look-alikes").images):
        held_out = place % _HELD_OUT_ONE_IN == 0
        for copy in range(1 if held_out else _COPIES[image.path.parent.name]):
            named = _named(replace(image, name=f"{image.name}-{copy}"), "look-alikes", 6)
            yield replace(named, held_out=held_out)


def _prints() -> Iterator[LabelledImage]:
    """Made only of look-alikes that are not held out."""
    images = open_dataset("look-alikes").images
    paths = [image.path for place, image in enumerate(images) if place % _HELD_OUT_ONE_IN]
    shirts = [path for path in paths if path.parent.name == "shirts"]
    motifs = [path for path in paths if path.parent.name != "shirts" for _ in range(_COPIES[path.parent.name])]
    return (_named(image, "prints", 6) for image in prints(motifs, shirts, _PRINTS))


def _named(image: LabelledImage, source: str, repeats: int) -> LabelledImage:
    return replace(image, name=f"{source}/{image.name}", subset=source, repeats=repeats)


def _faces(image: LabelledImage, boxes: Array, ignored: Array, landmarks: Array | None = None) -> LabelledImage:
    landmarks = _unknown_landmarks(len(boxes)) if landmarks is None else landmarks
    size = sizes(boxes)
    small = (size >= _SMALLEST) & (size < _SMALL)
    counted = (size >= _SMALL) | (small & (np.cumsum(small) <= _SMALL_IN_A_PHOTO))
    landmarks = np.where(size[:, None, None] >= _SMALLEST_WITH_LANDMARKS, landmarks, np.nan)
    return LabelledImage(
        image.name,
        image.path,
        boxes[counted],
        np.concatenate([ignored, boxes[~counted]]),
        landmarks=landmarks[counted],
        held_out=image.held_out,
        tiny=boxes[~counted],
    )


def _background(image: LabelledImage, ignored: Array) -> LabelledImage:
    return LabelledImage(image.name, image.path, ignored=ignored)


def _invalid(image: LabelledImage) -> Array:
    """The ignored regions that are not tiny faces."""
    return np.asarray(image.ignored[~(image.ignored[:, None] == image.tiny).all(axis=2).any(axis=1)])


def _split(asked: Opinions, given: int) -> tuple[Opinions, Opinions]:
    return Opinions(asked.found[:given], asked.spreads[:given]), Opinions(asked.found[given:], asked.spreads[given:])


def _between(found: Detections, low: float, high: float = np.inf) -> Array:
    return np.asarray(found.boxes[(found.scores >= low) & (found.scores < high)])


def _steady_landmarks(asked: Opinions) -> Array:
    """The teacher's, where its looks agree. They are twice as far out as a person's, so they serve only under masks."""
    assert asked.found.landmarks is not None
    return np.where((asked.spreads <= _STEADY)[:, None, None], asked.found.landmarks, np.nan)


def _unknown_landmarks(faces: int) -> Array:
    return np.full((faces, 5, 2), np.nan)
