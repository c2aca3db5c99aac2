import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnxruntime
import pytest
from exported_files import assert_same_as_detect, opened

import detectorlab
from detectorlab.cascade.loading import read_model
from detectorlab.core.boxes import iou, sizes
from detectorlab.toolkit import LabelledImage
from detectorlab.toolkit.graphs import Graph
from detectorlab_conv_cascade import scenes
from detectorlab_conv_cascade.architectures import mobilenet_layers, transfer_layers, verifier_layers
from detectorlab_conv_cascade.augmentation import Augmentation
from detectorlab_conv_cascade.graphs import Weights, to_detecting_graph, to_graph, voted, weights_of
from detectorlab_conv_cascade.runtime import GRAPH, StoredNetwork
from detectorlab_conv_cascade.scenes import Plan, Scene, SceneMosaics

torch = pytest.importorskip("torch")

from detectorlab_conv_cascade import assignment, transfer_fitting  # noqa: E402
from detectorlab_conv_cascade.torch_network import TorchNetwork  # noqa: E402

PATCHES = {"blue": ((0, 0, 255), 16, 28), "green": ((0, 255, 0), 20, 20), "red": ((255, 0, 0), 26, 16)}


def patches(seed, names):
    """Two coloured rectangles, side by side in either order."""
    rng, boxes = np.random.default_rng(seed), []
    picture = rng.integers(100, 150, (64, 64, 3), np.uint8)
    for name, left in zip(names, rng.permutation([0, 32]), strict=True):
        colour, width, height = PATCHES[name]
        x, y = left + rng.integers(32 - width), rng.integers(64 - height)
        picture[y : y + height, x : x + width] = colour
        boxes.append([x, y, x + width, y + height])
    return picture, np.array(boxes)


def write_patches(folder, names):
    rows = ["image,x1,y1,x2,y2,class"]
    for seed in range(20):
        picture, boxes = patches(seed, names)
        cv2.imwrite(str(folder / f"{seed}.png"), picture[..., ::-1])
        rows += [f"{seed}.png,{','.join(map(str, box))},{name}" for box, name in zip(boxes, names, strict=True)]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def recipe(folder, **settings):
    table = "\n".join(f"{key} = {value}" for key, value in ({"side": 64, "rounds": 1} | settings).items())
    (folder / "r.toml").write_text(
        f'base = "transfer"\n[proposer]\nuse = "transfer-network"\nname = "mobilenet"\nbackbone = ""\n{table}'
    )
    return folder / "r.toml"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    detectorlab.train(
        write_patches(folder, ("blue", "red")), folder / "model.npz", recipe(folder, crops=420, rate=0.01)
    )
    return folder / "model.npz"


def scene(boxes, labels, shape=(480, 640), complete=True):
    """Black, with a box filled in white for each object."""
    picture = np.zeros((*shape, 3), np.uint8)
    for x1, y1, x2, y2 in boxes:
        picture[y1:y2, x1:x2] = 255
    boxes = np.reshape(boxes, (-1, 4)).astype(float)
    return Scene.of(LabelledImage("a", Path("a"), boxes, labels=np.array(labels, str), complete=complete), picture)


def test_it_learns_classes_of_different_shapes_from_random_weights(trained):
    picture, boxes = patches(99, ("blue", "red"))
    detector = pickle.loads(pickle.dumps(detectorlab.load(trained)))
    found = detector.detect(picture, threshold=0)
    for box, name in zip(boxes, ("blue", "red"), strict=True):
        assert iou(found[found.labels == name].boxes[:1], box[None]) > 0.4
    grey, three = (detector.detect(picture[..., channels], threshold=0) for channels in (0, [0, 0, 0]))
    assert np.array_equal(grey.boxes, three.boxes)


def test_its_exported_file_gives_what_detect_does(trained, tmp_path):
    model = read_model(str(trained))
    picture = cv2.resize(patches(98, ("blue", "red"))[0], (150, 150))
    model.recipe.threshold = float(model.detector().detect(picture, threshold=0).scores[1:3].mean())
    model.save(tmp_path / "m.npz")
    detectorlab.export(tmp_path / "m.npz", tmp_path / "m.onnx")
    session, detector = opened(tmp_path / "m.onnx"), detectorlab.load(tmp_path / "m.npz")
    assert assert_same_as_detect(session, detector, picture) == 2
    for shape in [(1, 1), (2, 500), (300, 200)]:
        assert_same_as_detect(session, detector, np.zeros((*shape, 3), np.uint8))


def test_detecting_needs_only_onnx_runtime(trained, astronaut):
    program = "import sys, detectorlab; detectorlab.load(sys.argv[1]).detect(sys.argv[2]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, trained, astronaut], text=True).split()
    assert not {"torch", "onnx", "numba", "huggingface_hub"} & set(loaded)


def test_fine_tuning_keeps_a_known_class_and_adds_a_new_one(trained, tmp_path):
    labels = write_patches(tmp_path, ("green", "red"))
    tuned = detectorlab.train(labels, tmp_path / "m.npz", recipe(tmp_path, crops=24, rounds=2), init=trained)
    assert tuned.detector().proposer.classes == ["green", "red"]
    before, after = (weights_of(model.weights["mobilenet"][GRAPH]) for model in (read_model(str(trained)), tuned))
    assert not np.array_equal(before[10].filters, after[10].filters)
    assert after[-1].filters[5] == pytest.approx(before[-1].filters[5], abs=0.01)
    assert np.abs(after[-1].filters[4]).max() < 0.01 < np.abs(before[-1].filters[4]).max()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def interrupt(line):
        if "round 2 of 2" in line:
            raise KeyboardInterrupt

    labels, plan = write_patches(tmp_path, ("blue", "red")), recipe(tmp_path, crops=24, rounds=2)
    with pytest.raises(KeyboardInterrupt):
        detectorlab.train(labels, tmp_path / "a.npz", plan, report=interrupt)
    resumed, unbroken = (detectorlab.train(labels, tmp_path / name, plan) for name in ("a.npz", "b.npz"))
    assert np.array_equal(resumed.weights["mobilenet"][GRAPH], unbroken.weights["mobilenet"][GRAPH])


def test_a_verifier_gives_its_backbone_and_nothing_else():
    layers, pictures = verifier_layers(48, landmarks=True), SimpleNamespace(classes=["a"], report=lambda line: None)
    graph = to_graph(layers, TorchNetwork(layers).weights())
    start = transfer_fitting.starting_weights(graph, [], "", pictures)
    assert len(start) == len(mobilenet_layers())
    assert np.array_equal(start[-1].filters, weights_of(graph)[len(start) - 1].filters)


def test_the_stem_takes_plain_pixels():
    rng = np.random.default_rng(0)
    stem, pixels = Weights(rng.normal(size=(4, 3, 3, 3)), rng.normal(size=4)), rng.uniform(0, 255, (3, 3, 3))
    usual = (pixels / 255 - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape([0.229, 0.224, 0.225], (3, 1, 1))
    filters, biases = transfer_fitting._for_plain_pixels(stem)
    expected = np.tensordot(stem.filters, usual, 3) + stem.biases
    assert np.tensordot(filters, pixels - 128, 3) + biases == pytest.approx(expected, abs=1e-4)


def test_the_graph_decodes_as_the_loss_does():
    torch.manual_seed(0)
    layers, pixels, stored = transfer_layers(2), torch.randn(1, 3, 64, 64), StoredNetwork()
    network = TorchNetwork(layers).eval()
    stored.restore({GRAPH: to_detecting_graph(layers, network.weights())})
    rows = stored.run(pixels.numpy(), iou=np.ones(1, "f"), cut=np.zeros(1, "f"))
    outputs = network(pixels)[0].T.detach()
    boxes = assignment.decoded(outputs[:, :4], assignment.cells_of(64)).numpy()
    overlaps = iou(rows[:, :4], boxes)
    assert len(rows) == 2 * len(boxes)
    assert overlaps.max(axis=1).min() > 0.99
    assert rows[:, 4] == pytest.approx(outputs[overlaps.argmax(axis=1), 4 + rows[:, 5]].sigmoid().numpy(), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cut", [0.2, 1])
def test_a_kept_box_moves_to_the_mean_of_its_class_that_overlaps_it(seed, cut):
    random, graph = np.random.default_rng(seed), Graph()
    corners, scores = random.uniform(0, 12, (30, 2)), random.random((2, 30))
    boxes, kept = (
        np.hstack([corners, corners + 20]),
        [[0, 0, 3], [0, 1, 3], [0, 1, 17]] if cut < 1 else np.empty((0, 3), int),
    )
    moved = voted(*map(graph.constant, (boxes, scores.ravel(), kept, [0.55], [float(cut)])))
    [given] = onnxruntime.InferenceSession(graph.model({"boxes": (moved, np.float32, [None, 4])})).run(None, {})
    assert given.shape == (len(kept), 4)
    for box, (_, kind, cell) in zip(given, kept, strict=True):
        weights = (iou(boxes[[cell]], boxes)[0] > 0.55) * (scores[kind] > cut) * scores[kind] ** 3
        assert box == pytest.approx(np.average(boxes, axis=0, weights=weights), abs=1e-3)


def test_every_object_gets_cells_of_its_class_and_ignored_regions_teach_nothing():
    cells = assignment.cells_of(192)
    boxes, chances = assignment.decoded(torch.zeros(len(cells), 4), cells), torch.full((len(cells), 2), 0.02)
    truth = [[1, 1, 3, 3, 0], [20, 20, 180, 170, 1], [0, 176, 64, 192, assignment.IGNORED], [assignment.ABSENT] * 5]
    wanted, scores, known = assignment.assigned(boxes, chances, torch.tensor(truth, dtype=torch.float32), cells)
    for index, stride in enumerate((8, 32)):
        assert wanted[scores[:, index] > 0].unique(dim=0).tolist() == [truth[index][:4]]
        assert cells[scores[:, index] > 0, 2].unique().tolist() == [stride]
    assert torch.equal(~known, (cells[:, 0] <= 64) & (cells[:, 1] >= 176))


def test_a_batch_with_no_object_has_a_loss():
    cells = assignment.cells_of(64)
    losses = assignment.detection_loss(torch.zeros(2, 5, len(cells)), torch.zeros(2, 0, 5), cells)
    assert losses["score"] > losses["box"] == 0


@pytest.mark.parametrize(("size", "side"), [(300, 224), (30, 384), (12, 640), (5, 1024), (1, 1280)])
def test_the_input_is_sized_to_the_smallest_class(size, side):
    common = [scene([[0, 0, 200, 200]], ["large"])] * 30
    assert Plan.of([*common, scene([[0, 0, size, size]], ["rare"])], 2).side == side


def test_the_schedule_grows_with_the_set_up_to_a_limit():
    few, some, many, more = (
        Plan.of([scene([[0, 0, 30, 30]], ["a"])] * count, 1).crops for count in (5, 200, 2000, 4000)
    )
    assert few < some < many == more


@pytest.mark.parametrize("complete", [True, False])
def test_mosaics_show_their_objects_and_favour_rare_classes(complete):
    pictures = [scene([[100, 100, 160, 140]], ["common"], complete=complete)] * 49
    pictures += [scene([[500, 300, 540, 380]], ["rare"], complete=complete), scene([], [])]
    rng, names = np.random.default_rng(0), []
    for pixels, objects, _ in SceneMosaics(pictures, Plan.of(pictures, 2), Augmentation(degrade=0), rng).draw(100, rng):
        names += objects.labels.tolist()
        for x1, y1, x2, y2 in np.rint(objects.boxes).astype(int):
            assert np.median(pixels[y1:y2, x1:x2]) > 170
    assert 0.05 < names.count("rare") / len(names) < 0.25


def test_a_set_too_large_for_memory_is_sampled_with_its_rare_classes(monkeypatch):
    common = scene([[0, 0, 9, 9]], ["a"], (40, 50))
    pictures = [replace(common) for _ in range(200)] + [scene([[0, 0, 9, 9]], ["b"], (40, 50))]
    monkeypatch.setattr(scenes, "_DECODED_BYTES", 60 * 6000)
    sample = scenes._that_fit_in_memory(pictures, 100, np.random.default_rng(0))
    assert len(sample) == 60
    assert pictures[-1] in sample


def test_progress_tells_the_time_left(monkeypatch):
    clock, lines = iter(range(0, 100, 10)), []
    monkeypatch.setattr(transfer_fitting, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    after_step = transfer_fitting._progress(8, 20, lines.append)
    for _ in range(3):
        after_step()
    assert lines == ["50% done, about 1:40 left"]


@pytest.mark.parametrize("size", [12, 40, 200])
def test_the_last_round_shows_as_many_pixels_in_plain_crops_of_one_picture(size):
    pictures, rng = [scene([[220, 140, 220 + size, 140 + size]], ["a"])] * 3, np.random.default_rng(0)
    plan = Plan.of(pictures, 1)
    last = plan.closing()
    assert plan.crop_side < last.crop_side <= plan.side
    assert last.crops * last.crop_side**2 == pytest.approx(plan.crops * plan.crop_side**2, rel=0.01)
    for _, objects, _ in SceneMosaics(pictures, last, Augmentation(degrade=0), rng).draw(20, rng):
        assert len(objects) <= 1
        assert (sizes(objects.boxes) <= 1.16 * size * plan.side / 640).all()
