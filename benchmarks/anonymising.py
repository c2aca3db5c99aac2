"""What `detectorlab anonymise` hides, and what it costs, beside deface 1.5. Needs Linux.

A face of 16 px or more is hidden when 80% of its labelled box is. Background lies outside every labelled box enlarged
2.5 times. `--deface ENV` installs deface in a virtual environment of that name, unless it is there already.

Example: python benchmarks/anonymising.py hidden speed --dataset wider --every 32 --deface ENV
Example: python benchmarks/anonymising.py sweep --every 4 --min-sizes 10 12 --margins 0.2 0.3
"""

import argparse
import json
import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np
from inputs import clip, install_deface
from meter import COMMAND, Cost, measure

import detectorlab
from detectorlab.batch.hiding import STYLES, Settings, hide, regions
from detectorlab.batch.reading.frames import frames
from detectorlab.cli.printing import print_table
from detectorlab.core.boxes import Array, around, centres, extents, sizes
from detectorlab.core.images import read_image
from detectorlab.core.labels import LabelledImage
from detectorlab.data.catalogue import evenly_spaced, open_dataset
from detectorlab.data.named.sample import sample_folder

SMALLEST_FACE = 16
HIDDEN_SHARE = 0.8
SURROUNDINGS = 2.5
LARGE_FACE = 100
PORTRAIT_FACE = np.array([178.0, 63, 268, 176])  # In the sample portrait.
# The boxes that deface fills at its defaults.
DEFACE_BOXES = """
import json, sys, imageio.v2
from deface.centerface import CenterFace
from deface.deface import scale_bb
network = CenterFace()
found = [network(imageio.v2.imread(path), threshold=0.2)[0] for path in sys.argv[1:]]
print(json.dumps([[scale_bb(*row[:4].astype(int), 1.3).tolist() for row in rows] for rows in found]))
"""

Table = tuple[Sequence[str], Sequence[Sequence[object]]]


def mask_of(boxes: Array, shape: tuple[int, ...]) -> Array:
    """The pixels that `anonymise` changes, for these regions."""
    pixels = np.ones((*shape[:2], 1), np.uint8)
    hide(pixels, boxes, "black")
    return np.asarray(pixels[..., 0] == 0)


def ovals_of(boxes: Array, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape[:2], np.uint8)
    inside = boxes.clip(0, np.tile(shape[1::-1], 2))
    for middle, span in zip(centres(inside).tolist(), extents(inside).tolist(), strict=True):
        cv2.ellipse(mask, (middle, span, 0), (1,), cv2.FILLED)
    return mask > 0


def hidden_shares(mask: Array, faces: Array) -> list[float]:
    parts = (mask[y1:y2, x1:x2] for x1, y1, x2, y2 in np.rint(faces).clip(0).astype(int))
    return [float(part.mean()) for part in parts if part.size]


class Photo:
    def __init__(self, image: LabelledImage) -> None:
        self.path, self.shape = image.path, read_image(image.path).shape
        faces, known = np.concatenate([image.boxes, image.tiny]), image.occupied
        self._faces = faces[sizes(faces) >= SMALLEST_FACE]
        self._background = ~mask_of(around(centres(known), extents(known) * SURROUNDINGS), self.shape)

    def counts(self, mask: Array) -> list[int]:
        """Faces hidden, and all faces; pixels of background hidden, and all of them."""
        shares = np.array(hidden_shares(mask, self._faces))
        covered, background = np.count_nonzero(mask & self._background), np.count_nonzero(self._background)
        return [int((shares >= HIDDEN_SHARE).sum()), len(shares), int(covered), int(background)]


@dataclass
class Bench:
    folder: Path
    options: argparse.Namespace

    @cached_property
    def images(self) -> list[LabelledImage]:
        return open_dataset(self.options.dataset).images

    @cached_property
    def photos(self) -> list[Photo]:
        return [Photo(image) for image in self.images[:: self.options.every]]

    @cached_property
    def detector(self) -> detectorlab.Detector:
        return detectorlab.load(self.options.detector)

    def hidden(self) -> Table:
        rows = [["detectorlab", *cells] for _, cells in self._tried([Settings()])]
        if self.options.deface:
            script = [self.options.deface / "bin/python", "-c", DEFACE_BOXES, *(photo.path for photo in self.photos)]
            found = [np.reshape(boxes, (-1, 4)) for boxes in json.loads(measure(script).output.splitlines()[-1])]
            for name, fill in (("deface", ovals_of), ("deface --boxes", mask_of)):
                masks = (fill(boxes, photo.shape) for boxes, photo in zip(found, self.photos, strict=True))
                rows.append([name, *self._shares(masks)])
        return [f"{len(self.photos)} photos", "faces", "hidden", "background"], rows

    def sweep(self) -> Table:
        """Searches once for each size. Thresholds and margins cost next to nothing."""
        options = self.options
        if open_dataset(options.dataset).test_only:
            raise SystemExit(f"{options.dataset} is a test set; choose settings on wider-train:validation")
        values = product(options.min_sizes, options.small_shares, options.large_shares, options.margins)
        rows = [[*astuple(one), *cells] for one, cells in self._tried([Settings(*each) for each in values])]
        return ["min size", "small share", "large share", "margin", "faces", "hidden", "background"], rows

    def _tried(self, grid: Sequence[Settings]) -> Iterator[tuple[Settings, list[str]]]:
        found = {
            size: [self.detector.detect(photo.path, size, threshold=-math.inf) for photo in self.photos]
            for size in {one.min_size for one in grid}
        }
        for one in grid:
            kept = (one.worth_hiding(self.detector.threshold, each) for each in found[one.min_size])
            pairs = zip(kept, self.photos, strict=True)
            yield one, self._shares(mask_of(regions(each, one.margin), photo.shape) for each, photo in pairs)

    def _shares(self, masks: Iterator[Array]) -> list[str]:
        counts = [photo.counts(mask) for photo, mask in zip(self.photos, masks, strict=True)]
        hidden, faces, covered, background = np.sum(counts, axis=0)
        return [str(faces), f"{hidden / faces:.1%}", f"{covered / background:.2%}"]

    def speed(self) -> Table:
        """Whole commands at their defaults, one after the other."""
        rows = []
        jobs = [(f"{len(self.photos)} photos", [photo.path for photo in self.photos])]
        jobs += [(path.name, [path]) for path in self.options.videos or [clip(self.folder, 100)]]
        for name, paths in jobs:
            folder = Path(tempfile.mkdtemp(dir=self.folder))  # deface writes beside its inputs.
            copies = [shutil.copyfile(path, folder / f"{place}{path.suffix}") for place, path in enumerate(paths)]
            ours = self._anonymise(folder)
            rows.append([name, "detectorlab", *ours.cells(), ""])
            if self.options.deface:
                theirs = measure([self.options.deface / "bin/deface", *copies])
                ratios = f"{theirs.seconds / ours.seconds:.1f}×; CPU {theirs.cpu_seconds / ours.cpu_seconds:.1f}×"
                rows.append([name, "deface", *theirs.cells(), ratios])
        return ["input", "tool", *Cost.HEADER, "over ours"], rows

    def matching(self) -> Table:
        """How often a hidden face is still nearest to its own original, among a hundred others."""
        large = [image for image in self.images if len(image.boxes) and sizes(image.boxes).max() >= LARGE_FACE]
        views: dict[str, list[Array]] = {style: [] for style in ("original", "true blur of 8 px", *STYLES)}
        for image in evenly_spaced(large, 101):
            box, original = image.boxes[sizes(image.boxes).argmax()], read_image(image.path, colour=True)
            x1, y1, x2, y2 = box.clip(0).astype(int)
            for style, faces in views.items():
                pixels = cv2.GaussianBlur(original, (0, 0), 8) if style.startswith("true") else original.copy()
                if style in STYLES:
                    hide(pixels, regions(detectorlab.Detections([box], [1]), Settings().margin), style)
                faces.append(cv2.resize(pixels[y1:y2, x1:x2], (32, 32), interpolation=cv2.INTER_AREA).astype(float))
        originals, rows = np.array(views.pop("original")), []
        for style, faces in views.items():
            pairs = ((describe(np.array(faces)), describe(originals)) for describe in (_pattern, _colours))
            nearest = (np.square(ours[:, None] - theirs).sum(axis=2).argmin(axis=1) for ours, theirs in pairs)
            rows.append([style, *(f"{np.mean(own == np.arange(len(own))):.0%}" for own in nearest)])
        return [f"{len(originals)} faces", "by pattern", "by colours"], rows

    def pan(self) -> Table:
        """A 27 px face crosses the frame, in a short video and in one ten times as long."""
        rows = []
        for count in (60, 600):
            path, faces = self._pan(count)
            cost = self._anonymise(path, "--style", "black")
            black = (frame.canvas.pixels.max(axis=2) < 32 for frame in frames(self.folder / "copies" / path.name))
            shares = [hidden_shares(mask, face[None])[0] for mask, face in zip(black, faces, strict=True)]
            rows.append([count, sum(share >= HIDDEN_SHARE for share in shares), *cost.cells()])
        return ["frames", "with the face hidden", *Cost.HEADER], rows

    def _pan(self, count: int) -> tuple[Path, list[Array]]:
        path, faces = self.folder / f"pan-{count}.mp4", []
        scale = 27 / float(sizes(PORTRAIT_FACE[None])[0])
        portrait = read_image(sample_folder() / "astronaut.png", colour=True)
        small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=640, height=360)
            for index in range(count):
                shift = 20 + 3.3 * abs(index % 240 - 120), 100  # There and back.
                matrix = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
                pixels = cv2.warpAffine(small, matrix, (640, 360), borderValue=(128, 128, 128))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8), "rgb24")))
                faces.append(PORTRAIT_FACE * scale + np.tile(shift, 2))
            container.mux(stream.encode(None))
        return path, faces

    def _anonymise(self, *words: object) -> Cost:
        shutil.rmtree(self.folder / "copies", ignore_errors=True)
        detector = ["-d", self.options.detector] if self.options.detector else []
        return measure([*COMMAND, "anonymise", *words, *detector, "-o", self.folder / "copies"])


def _colours(faces: Array) -> Array:
    return faces.reshape(len(faces), -1)


def _pattern(faces: Array) -> Array:
    """Grey, without its brightness and contrast, so that the nearest is the best correlated."""
    grey = _colours(faces.mean(axis=3))
    grey -= grey.mean(axis=1, keepdims=True)
    return np.asarray(grey / np.maximum(np.linalg.norm(grey, axis=1, keepdims=True), 1e-9))


def main() -> None:
    usual = Settings()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["hidden", "speed", "matching", "pan", "sweep"])
    parser.add_argument("-d", "--detector")
    parser.add_argument("--dataset", default="wider-train:validation")
    parser.add_argument("--every", type=int, default=8, metavar="N", help="take every Nth photo")
    parser.add_argument("--deface", type=Path, metavar="ENV", help="a virtual environment for deface; made if need be")
    parser.add_argument("--videos", type=Path, nargs="+", help="for `speed`, in place of a made one")
    parser.add_argument("--min-sizes", type=float, nargs="+", default=[usual.min_size], help="for `sweep`")
    parser.add_argument("--small-shares", type=float, nargs="+", default=[0.22, 0.28, 0.32])
    parser.add_argument("--large-shares", type=float, nargs="+", default=[0.6, 0.7, 0.8])
    parser.add_argument("--margins", type=float, nargs="+", default=[0.36, 0.4, 0.44])
    options = parser.parse_args()
    if options.deface:
        install_deface(options.deface)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options)
        for part in options.parts:
            print_table(*getattr(bench, part)())
            print(flush=True)


if __name__ == "__main__":
    main()
