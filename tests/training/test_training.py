import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from shapes import interrupting

import detectorlab
from detectorlab import DetectorlabError
from detectorlab.cascade.assembly import assemble
from detectorlab.cascade.loading import read_model
from detectorlab.cascade.models import Model
from detectorlab.core.boxes import extents, iou
from detectorlab.core.images import read_image
from detectorlab.core.labels import Dataset, LabelledImage
from detectorlab.data.catalogue import open_dataset
from detectorlab.data.named.sample import sample_folder
from detectorlab.evaluation.curves import Curve
from detectorlab.recipes import parse_recipe, read_recipe
from detectorlab.training.adapting import Survey, adapt, changes, without_score_limits
from detectorlab.training.alignment import mean_shape, similarity
from detectorlab.training.corpus import Context, Split
from detectorlab.training.finishing import rough_threshold
from detectorlab.training.mining import is_background
from detectorlab.training.starting import recipe_for_tuning
from detectorlab.training.trainer import train

QUICK = {"rounds": 2, "negatives": 400, "pictures": 6, "pass_rate": 0.002}
RETINAL = {"use": "retinal", "fields": [[4, 4, 4], [12, 3, 3]], "samples": 8000, "rate": 0.01}
SMALL_TOML = b"""
scanner = { use = "pyramid", window = 12 }
[[stage]]
feature = { use = "standardised-patch" }
members = [{ use = "mlp", samples = 2000 }]
training = { rounds = 1, negatives = 400, pictures = 6, pass_rate = 0.002 }
"""


def small_recipe(**changes):
    stage = {"feature": {"use": "standardised-patch"}, "members": [RETINAL | {"name": "net"}], "training": QUICK}
    scanner = {"use": "pyramid", "window": 12, "stride": 1}
    return {"scanner": scanner, "stage": [stage], "arbiter": [{"use": "group", "iou": 0.2}]} | changes


def sign_scene(seed):
    """A wide sign with two spots and a bar, somewhere on one of scikit-image's pictures."""
    rng = np.random.default_rng(seed)
    source = read_image(sample_folder() / ("coffee.png", "rocket.jpg", "brick.png")[seed % 3])
    top, left = rng.integers(200, size=2)
    picture = source[top : top + 150, left : left + 200].copy()
    sign = np.full((20, 40), 220, np.uint8)
    sign[4:10, 5:12] = sign[4:10, 28:35] = sign[13:17, 10:30] = 30
    height = int(rng.integers(24, 40))
    x, y = int(rng.integers(5, 195 - 2 * height)), int(rng.integers(5, 145 - height))
    picture[y : y + height, x : x + 2 * height] = cv2.resize(sign, (2 * height, height))
    return picture, np.array([[x, y, x + 2 * height, y + height]], float)


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("signs"), []
    for seed in range(20):
        picture, boxes = sign_scene(seed)
        cv2.imwrite(str(folder / f"{seed}.png"), picture)
        images.append(LabelledImage(f"{seed}.png", folder / f"{seed}.png", boxes))
    rows = "".join(f"{image.name},{','.join(map(str, image.boxes[0]))}\n" for image in images)
    (folder / "labels.csv").write_text(f"image,x1,y1,x2,y2\n{rows}")
    return Dataset(str(folder / "labels.csv"), images)


def found_signs(detector, **options):
    scenes = [sign_scene(seed) for seed in range(100, 110)]
    return sum((iou(detector.detect(picture, **options).boxes[:1], box) > 0.5).any() for picture, box in scenes)


def same_weights(first, second):
    return first.weights.keys() == second.weights.keys() and all(
        np.array_equal(array, second.weights[part][key])
        for part, arrays in first.weights.items()
        for key, array in arrays.items()
    )


def test_train_save_load_and_detect_on_the_bundled_pictures(tmp_path, astronaut):
    recipe = parse_recipe(small_recipe(min_size=40, threshold=0), "test")
    train(recipe, open_dataset("sample"), tmp_path / "model.npz")
    detector = detectorlab.load(tmp_path / "model.npz")
    found = detector.detect(astronaut, min_size=60)
    assert iou(found.boxes[:1], np.array([[175, 74, 273, 174]])) > 0.5
    with ThreadPoolExecutor(3) as pool:
        copies = [detector, detector, pickle.loads(pickle.dumps(detector))]
        for again in pool.map(lambda one: one.detect(astronaut, min_size=60), copies):
            assert np.array_equal(again.boxes, found.boxes)
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


def test_the_command_needs_only_labels_and_an_output(signs, tmp_path, cli):
    result = cli("train", signs.name, "-o", tmp_path / "signs.npz")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("Held out: found 2 of 2, with 0 false")
    assert (tmp_path / "signs.npz.crops.jpg").is_file()
    detector = detectorlab.load(tmp_path / "signs.npz")
    assert found_signs(detector) == 10
    picture, box = sign_scene(100)
    width, height = extents(detector.detect(picture).boxes)[0]
    assert width / height == pytest.approx(2, rel=0.1)
    smaller = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert iou(detector.detect(smaller, min_size=14).boxes[:1], box / 2) > 0.5


def test_an_interrupted_run_resumes_to_the_same_model_whatever_the_threads(signs, tmp_path):
    recipe, output = parse_recipe(small_recipe(), "test"), tmp_path / "model.npz"
    unbroken = train(recipe, signs, output, Context(seed=3))
    before = output.read_bytes()

    def interrupt(message):
        if "round 2 of 2: fitting" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, signs, output, Context(seed=3, report=interrupt))
    assert output.read_bytes() == before
    with pytest.raises(DetectorlabError, match="another recipe, seed or data"):
        train(recipe, signs, output, Context(seed=4))
    messages = []
    resumed = train(recipe, signs, output, Context(seed=3, jobs=2, report=messages.append))
    assert not any("round 1 of 2" in message for message in messages)
    assert same_weights(resumed, unbroken)
    assert resumed.recipe.threshold == unbroken.recipe.threshold
    assert not same_weights(train(recipe, signs, output, Context(seed=4)), unbroken)


def test_reused_parts_are_kept_and_the_rest_trained(signs, tmp_path):
    first = train(parse_recipe(small_recipe(), "test"), signs, tmp_path / "first.npz")
    tables = small_recipe()
    tables["stage"][0]["members"].append(RETINAL | {"name": "other"})
    both = train(parse_recipe(tables, "test"), signs, tmp_path / "both.npz", reuse=first)
    assert same_weights(first, replace(both, weights={"net": both.weights["net"]}))
    assert not np.array_equal(both.weights["net"]["0"], both.weights["other"]["0"])


def test_cluster_distances_mix_with_rowleys_voting(signs, tmp_path):
    patch = {"use": "equalised-patch", "mask": "disc", "masked_only": True}
    feature = {"use": "cluster-distances", "feature": patch, "face_clusters": 2, "other_clusters": 2, "eigenvectors": 8}
    members = [
        {"use": "mlp", "samples": 2000},
        {"use": "columns", "keep": [4, 5, 6, 7], "classifier": {"use": "mlp", "hidden": [], "samples": 2000}},
        {"use": "nearest-neighbour", "positives": 100, "negatives": 300},
    ]
    stage = {"feature": feature, "members": members, "training": QUICK}
    arbiter = [{"use": "vote", "distance": 1}, {"use": "eliminate-overlaps"}]
    recipe = parse_recipe(small_recipe(stage=[stage], arbiter=arbiter, adapt="window"), "test")
    train(recipe, signs, tmp_path / "mixed.npz")
    assert found_signs(detectorlab.load(tmp_path / "mixed.npz"), threshold=0) >= 8


def test_running_out_of_negatives_ends_with_a_usable_model_and_says_so(signs, tmp_path):
    stage = {
        "feature": {"use": "hog", "votes": "magnitude", "signed": True, "normalise": True, "cell": 3},
        "members": [{"use": "svm", "samples": 1000}],
        "training": QUICK | {"pass_rate": 0.0},
    }
    messages = []
    recipe = parse_recipe(small_recipe(stage=[stage] * 6, adapt="window"), "test")
    model = train(recipe, signs, tmp_path / "model.npz", Context(report=messages.append))
    assert any("ran out of negatives" in message for message in messages)
    assert 1 <= len(model.recipe.stages) < 6
    assert found_signs(detectorlab.load(tmp_path / "model.npz"), threshold=0) >= 8
    with pytest.raises(KeyboardInterrupt):
        train(recipe, signs, tmp_path / "again.npz", Context(report=interrupting("scoring")))
    messages.clear()
    assert same_weights(train(recipe, signs, tmp_path / "again.npz", Context(report=messages.append)), model)
    assert not any("mining" in message for message in messages)


def test_the_searched_stages_are_recorded(signs, tmp_path):
    recipe = read_recipe("hog-cascade:paper")
    recipe.stages = recipe.stages[:1]
    recipe.stages[0].feature["samples"] = recipe.stages[0].members[0]["samples"] = 400
    [record] = train(recipe, signs, tmp_path / "model.npz").provenance["stages"]
    [member] = record["members"].values()
    assert record["feature"]["dimension"] == record["feature"]["bins"] * np.prod(record["feature"]["grid"])
    assert member["kept"] >= 0.98
    assert member["rejected"] > 0.15
    assert member["vectors"] > 0
    assert member["kernel"]


def convolutional_recipe(crops=900, stages=1, **changes):
    pytest.importorskip("torch")
    verifier = {
        "window": 24,
        "box": 16,
        "feature": {"use": "colour-patch"},
        "members": [{"use": "verifier", "name": "verifier", "samples": 2500}],
        "training": {"rounds": 2, "negatives": 400, "pictures": 18, "shift": 0.1, "zoom": 1.2, "keep": 0.99},
    }
    proposer = {"use": "dense-network", "name": "dense", "rounds": 2, "crops": crops, "cut": -3}
    tables = {"proposer": proposer, "stage": [verifier] * stages, "arbiter": [{"use": "suppress"}]}
    return parse_recipe(tables | changes, "test")


def test_the_convolutional_parts_learn_an_objects_own_shape(signs, tmp_path):
    train(convolutional_recipe(colour=True), signs, tmp_path / "model.npz", Context(jobs=2))
    detector = detectorlab.load(tmp_path / "model.npz")
    assert found_signs(detector, threshold=0) >= 7
    assert detector.detect(sign_scene(100)[0]).landmarks is None  # The labels have none.


def test_a_proposer_alone_resumes_to_the_same_model(signs, tmp_path):
    recipe, output = convolutional_recipe(crops=64, stages=0), tmp_path / "model.npz"
    unbroken = train(recipe, signs, output)

    def interrupt(message):
        if "round 2 of 2" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, signs, output, Context(report=interrupt))
    messages = []
    assert same_weights(train(recipe, signs, output, Context(report=messages.append)), unbroken)
    assert not any("round 1 of 2" in message for message in messages)


def test_fine_tuning_starts_from_the_other_models_network(signs, tmp_path, astronaut):
    recipe, faces = convolutional_recipe(crops=32, stages=0, colour=True), read_model("conv-cascade")
    tuned = train(recipe, signs, tmp_path / "model.npz", init=faces)
    assert tuned.provenance["fine_tuned"]["parts"] == ["dense"]
    assert not np.array_equal(tuned.weights["dense"]["onnx"], faces.weights["dense"]["onnx"])
    best = tuned.detector().detect(astronaut, 24, threshold=0).boxes[:1]
    assert iou(best, np.array([[175, 74, 273, 174]])) > 0.5
    with pytest.raises(DetectorlabError, match="none of this recipe's parts that can be fine-tuned"):
        train(parse_recipe(small_recipe(), "test"), signs, tmp_path / "model.npz", init=faces)


def test_windows_take_the_objects_shape(signs):
    recipe = adapt(read_recipe("hog-cascade"), Survey.of(signs.images))
    for window, box in [
        (recipe.scanner["window"], recipe.scanner["box"]),
        (recipe.stages[1].window, recipe.stages[1].box),
    ]:
        assert window[0] / window[1] == pytest.approx(2, rel=0.1)
        assert box[0] / box[1] == pytest.approx(2, rel=0.01)
    assert 24 < recipe.min_size < 34
    square = adapt(read_recipe("rowley"), Survey.of(signs.images)).scanner
    assert square["window"] == (12, 12)
    assert square["box"][0] > square["box"][1]


def test_what_was_adapted_is_reported_and_recorded_unless_the_set_keeps_the_recipe(signs, tmp_path):
    recipe, messages = parse_recipe(small_recipe(), "test"), []
    model = train(recipe, signs, tmp_path / "model.npz", Context(report=messages.append))
    assert {"scanner.box = [16.97,8.49]", 'label = "object"', "stage.1.training.rotation = 5"} < set(
        model.provenance["adapted"]
    )
    assert any("scanner.box = [16.97,8.49]" in message for message in messages)
    kept = train(recipe, replace(signs, keeps_recipe=True), tmp_path / "model.npz")
    assert (kept.provenance["adapted"], kept.recipe.scanner) == ([], recipe.scanner)


def test_new_weights_keep_no_score_limit_of_the_shipped_ones():
    for before in (read_recipe("conv-cascade"), recipe_for_tuning(read_model("conv-cascade"))):
        after = without_score_limits(before)
        assert (after.threshold, after.sure, after.stages[1].merge) == (None, None, [{"use": "suppress", "iou": 0.5}])
        assert changes(before, after, several_classes=False) == ["sure = null", "stage.2.merge.1.above = null"]


def test_a_plugins_setting_named_above_is_not_taken_for_a_score_limit():
    recipe = read_recipe("conv-cascade")
    recipe.stages[1].merge = [{"use": "horizon", "above": 100}]
    assert without_score_limits(recipe).stages[1].merge == [{"use": "horizon", "above": 100}]


@pytest.mark.parametrize(("fixed", "sure"), [({}, None), ({"threshold": 0.0}, 3)])
def test_a_sure_score_is_kept_only_beside_a_fixed_threshold(signs, tmp_path, fixed, sure):
    recipe = parse_recipe(small_recipe() | {"sure": 3.0} | fixed, "test")
    assert train(recipe, replace(signs, keeps_recipe=True), tmp_path / "model.npz").recipe.sure == sure


def test_python_trains_in_one_call_and_the_class_reaches_the_detections(signs, tmp_path):
    rows = "".join(f"{image.path},{','.join(map(str, image.boxes[0]))},stop\n" for image in signs.images)
    (tmp_path / "labels.csv").write_text(f"image,x1,y1,x2,y2,label\n{rows}")
    (tmp_path / "small.toml").write_bytes(SMALL_TOML)
    detectorlab.train(tmp_path / "labels.csv", tmp_path / "model.npz", tmp_path / "small.toml")
    assert set(detectorlab.load(tmp_path / "model.npz").detect(sign_scene(100)[0], threshold=0).labels) == {"stop"}


def test_alignment_recovers_a_shape_from_turned_and_scaled_copies():
    rng, shape = np.random.default_rng(0), np.array([-0.2 - 0.2j, 0.2 - 0.2j, 0.25j])
    middles, spans = rng.normal(size=(50, 2)) @ [50, 50j], rng.uniform(20, 90, 50) * np.exp(1j * rng.normal(0, 0.1, 50))
    points = middles[:, None] + spans[:, None] * shape
    assert np.allclose(similarity(shape, points), [middles, spans])
    boxes = np.stack([middles.real, middles.imag] * 2, axis=1) + np.abs(spans)[:, None] * [-0.5, -0.5, 0.5, 0.5]
    image = LabelledImage("", None, boxes, anchors=np.stack([points.real, points.imag], axis=2))
    assert np.allclose(mean_shape([image]), shape, atol=0.01)


def test_labelled_and_ignored_regions_are_never_background():
    image = LabelledImage("", None, np.array([[0, 0, 40, 40]]), ignored=np.array([[100, 0, 400, 300]]))
    windows = np.array([[2, 2, 42, 42], [200, 100, 230, 130], [0, 100, 40, 140], [5, 5, 15, 15]])
    assert is_background(windows, image, 0.12).tolist() == [False, False, True, True]


def test_pictures_that_may_not_have_been_labelled_are_not_mined(signs, tmp_path):
    images = [{"id": n, "file_name": str(image.path)} for n, image in enumerate(signs.images)]
    boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [5, 5, 40, 20]} for n in range(12)]
    document = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "sign"}]}
    (tmp_path / "coco.json").write_text(json.dumps(document))
    dataset = open_dataset(tmp_path / "coco.json")
    split = Split.of(dataset, print)
    assert (len(dataset.images), len(split.training), len(split.validation)) == (20, 10, 2)


@pytest.mark.parametrize("reserved", [0, 1])
def test_a_set_that_reserves_no_objects_has_a_tenth_held_out(signs, reserved):
    empty = [LabelledImage("empty.png", signs.images[0].path, held_out=True)] * reserved
    split = Split.of(replace(signs, images=empty + [replace(image, held_out=False) for image in signs.images]), print)
    expected = empty + Split.of(signs, print).validation
    assert (len(split.training), len(split.validation)) == (18, 2 + reserved)
    assert [image.name for image in split.validation] == [image.name for image in expected]


def test_test_sets_and_other_files_are_safe_from_training(signs, tmp_path):
    recipe = parse_recipe(small_recipe(), "test")
    with pytest.raises(DetectorlabError, match="is a test set"):
        train(recipe, replace(signs, test_only=True), tmp_path / "model.npz")
    (tmp_path / "labels.csv").write_text("precious")
    with pytest.raises(DetectorlabError, match="not a detectorlab model"):
        train(recipe, signs, tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_text() == "precious"
    with pytest.raises(DetectorlabError, match="at least two pictures"):
        train(recipe, replace(signs, images=signs.images[:1]), tmp_path / "model.npz")


def test_the_models_record_names_no_folder(signs, tmp_path):
    train(parse_recipe(small_recipe(), "test"), signs, tmp_path / "model.npz")
    provenance = Model.read(tmp_path / "model.npz").provenance
    assert provenance["data"] == "labels.csv"
    assert "/" not in json.dumps(provenance)


def test_small_objects_in_large_photos_are_searched_for_by_default(tmp_path):
    cv2.imwrite(str(tmp_path / "large.png"), np.zeros((3000, 4000), np.uint8))
    images = [LabelledImage("large.png", tmp_path / "large.png", np.array([[0, 0, 36, 36]] * 40))]
    cascade = assemble(adapt(read_recipe("hog-cascade"), Survey.of(images))).cascade
    assert cascade.default_min_size(np.empty((3000, 4000), np.uint8)) == 29


@pytest.mark.parametrize(
    ("true", "false", "expected"),
    [
        ([40, 35, 34, 30, 28], [20, 4, 3], 14),
        ([40, 35, 34, 30, 5], [38, 4, 3], 14),  # One odd object and one odd false detection do not move it.
        ([30], [], 10),
        ([1], [9, 6], 6),
        ([], [9, 6], 6),
        ([], [], 0),
    ],
)
def test_a_few_held_out_pictures_give_a_steady_threshold(true, false, expected):
    scores = np.array(sorted(true + false, reverse=True), float)
    found, wrong = (np.append(0, np.cumsum(np.isin(scores, kind))) for kind in (true, false))
    assert rough_threshold(Curve(np.append(np.inf, scores), found, wrong, 5)) == pytest.approx(expected, abs=1e-5)


def test_a_fixed_threshold_is_kept_and_scored(signs, tmp_path):
    model = train(parse_recipe(small_recipe(threshold=0.25), "test"), signs, tmp_path / "model.npz")
    assert (model.recipe.threshold, model.provenance["validation"]["objects"]) == (0.25, 2)


def test_weights_are_not_reused_on_another_feature(signs, tmp_path):
    first, tables = train(parse_recipe(small_recipe(), "test"), signs, tmp_path / "first.npz"), small_recipe()
    tables["stage"][0]["feature"] = {"use": "equalised-patch"}
    tables["stage"][0]["members"].append(RETINAL | {"name": "other"})
    with pytest.raises(DetectorlabError, match="another window or feature"):
        train(parse_recipe(tables, "test"), signs, tmp_path / "second.npz", reuse=first)


def test_grey_features_work_in_a_colour_recipe(signs, tmp_path):
    train(parse_recipe(small_recipe(colour=True), "test"), signs, tmp_path / "model.npz")
    assert found_signs(detectorlab.load(tmp_path / "model.npz"), threshold=0) >= 7


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"feature": {"use": "hog"}}, "needs a patch feature"),
        ({"members": [{"use": "columns", "keep": [999], "classifier": {"use": "mlp"}}]}, "cannot keep 999"),
        ({"training": {"negatives": 0}}, "`negatives` above 0"),
    ],
)
def test_parts_that_do_not_fit_together_are_named(signs, tmp_path, change, cause):
    tables = small_recipe()
    tables["stage"][0] |= change
    with pytest.raises(DetectorlabError, match=cause):
        train(parse_recipe(tables, "test"), signs, tmp_path / "model.npz")
