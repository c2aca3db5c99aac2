import json
from dataclasses import replace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from exported_files import assert_same_as_detect, opened

import detectorlab
from detectorlab.cascade.loading import read_model
from detectorlab.core.boxes import iou
from detectorlab.core.images import read_image
from detectorlab.core.windows import Rescan
from detectorlab.exporting.cascades import _suppressed
from detectorlab.parts.suppress import Suppress
from detectorlab.recipes import read_recipe
from detectorlab.toolkit import Detections, Frame, Levels, Octaves, suppress
from detectorlab.toolkit.exporting import Table, over_levels, shrunk
from detectorlab.toolkit.graphs import Graph


@pytest.fixture(scope="module")
def session(tmp_path_factory, cli):
    path = tmp_path_factory.mktemp("export") / "faces.onnx"
    assert cli("export", "-o", path).returncode == 0
    onnx.checker.check_model(path)
    return opened(path)


def run(graph, output, **inputs):
    session = onnxruntime.InferenceSession(graph.model({"output": (output, np.float32, None)}))
    return session.run(None, {name: np.asarray(values, np.float32) for name, values in inputs.items()})[0]


def variant(tmp_path, change):
    """The default detector, saved with a changed recipe."""
    recipe = read_recipe("conv-cascade")
    recipe.threshold = 0.3
    change(recipe)
    replace(read_model("conv-cascade"), recipe=recipe).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("scale", [0.4, 0.77, 1, 2.1, 5])
def test_the_default_detector_gives_what_detect_does(session, astronaut, scale):
    picture = cv2.resize(read_image(astronaut, True)[:490, 100:400], None, fx=scale, fy=scale)
    if scale < 1:
        picture = np.hstack([picture, picture[:, ::-1] // 2])
    assert assert_same_as_detect(session, detectorlab.load(), picture) == (2 if scale < 1 else 1)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == ["face"]


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (700, 3), (23, 25), (240, 320)])
def test_a_blank_picture_of_any_size_gives_empty_outputs(session, shape):
    assert assert_same_as_detect(session, detectorlab.load(), np.zeros((*shape, 3), np.uint8)) == 0


def test_the_file_follows_the_models_recipe(tmp_path, astronaut):
    def change(recipe):
        recipe.colour, recipe.min_size, recipe.label = False, 40, "head"
        recipe.stages[0].carry = 0.2
        recipe.arbiter = [{"use": "logistic", "middle": 1, "width": 9}, {"use": "suppress", "iou": 0.1}]

    detectorlab.export(model := variant(tmp_path, change), tmp_path / "a.onnx")
    assert assert_same_as_detect(opened(tmp_path / "a.onnx"), detectorlab.load(model), read_image(astronaut, True))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda recipe: recipe.arbiter.append({"use": "vote"}), "its arbiter 'vote'"),
        (lambda recipe: setattr(recipe.stages[0], "rescan", Rescan(reach=2)), "a stage's `rescan`"),
    ],
)
def test_a_part_with_no_onnx_form_is_refused_by_name(tmp_path, change, named):
    with pytest.raises(detectorlab.DetectorlabError, match=f"cannot export .*model.npz: {named}"):
        detectorlab.export(variant(tmp_path, change), tmp_path / "a.onnx")
    assert not (tmp_path / "a.onnx").exists()


@pytest.mark.parametrize(
    ("detector", "output", "message"),
    [
        ("rowley", "a.onnx", "cannot export rowley: its scanner 'pyramid'"),
        ("yunet", "a.onnx", "cannot export yunet: it is not made from a recipe"),
        ("transfer", "a.onnx", "has no weights"),
        ("absent.npz", "a.onnx", "cannot read model"),
        (None, "model.npz", "must end in .onnx"),
    ],
)
def test_other_mistakes_are_named(tmp_path, detector, output, message):
    with pytest.raises(detectorlab.DetectorlabError, match=message):
        detectorlab.export(detector, tmp_path / output)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("factor", [0.6, 1, 1.3, 1.8, 2, 2.666, 3.3, 8])
def test_the_graph_shrinks_as_octaves_do(factor):
    pixels, graph = np.random.default_rng(0).integers(0, 256, (131, 90, 3), np.uint8), Graph()
    output = shrunk(graph.input("x", np.float32, [1, 3, None, None]), graph.constant(float(factor)))
    ours = run(graph, output, x=pixels.transpose(2, 0, 1)[None])[0].transpose(1, 2, 0)
    expected = Octaves(pixels).shrunk(factor)
    assert ours.shape == expected.shape
    assert np.abs(ours - expected).max() <= 1
    assert (ours != expected).mean() < 0.004


@pytest.mark.parametrize("seed", range(12))
def test_the_graph_visits_the_same_levels(seed):
    rng, graph = np.random.default_rng(seed), Graph()
    levels, min_size = Levels(Frame.of(4, (16, 9)), rng.choice([2, 3, 8]), 1.333), float(rng.integers(6, 30))
    pixels = np.zeros(rng.integers(5, 300, 2), np.uint8)

    def search(level, scale):
        return level.sides().op("Concat", scale.reshape(1), axis=0).reshape(1, 3)

    output = over_levels(levels, graph.input("x", np.float32, [1, 1, None, None]), graph.constant(min_size), search, 3)
    expected = [(*level.shape, scale) for level, scale in levels.of(Octaves(pixels), min_size, np.inf)]
    assert run(graph, output, x=pixels[None, None]) == pytest.approx(np.reshape(expected, (-1, 3)), rel=1e-5)


@pytest.mark.parametrize("above", [-np.inf, 0.5])
def test_the_graph_suppresses_within_each_class(above):
    rng, graph = np.random.default_rng(0), Graph()
    corners, scores, labels = rng.uniform(0, 40, (60, 2)), rng.normal(size=60), rng.integers(3, size=60)
    boxes = np.hstack([corners, corners + 30])
    table = Table(*(graph.constant(column.astype(float)) for column in (boxes, scores, labels)), classes="abc")
    kept = run(graph, _suppressed(table, Suppress(0.3, above)).boxes)
    expected = suppress(Detections(boxes, scores, labels=labels)[scores > above], 0.3)
    assert len(kept) == len(expected) < 60
    assert iou(kept, expected.boxes).max(axis=0).min() > 0.999
