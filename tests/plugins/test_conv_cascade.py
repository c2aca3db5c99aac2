import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import detectorlab
from detectorlab.angles import Tilted
from detectorlab.core.boxes import centres, extents, iou
from detectorlab.core.images import read_image
from detectorlab.discovery.registry import installed
from detectorlab.toolkit import Detections, Octaves
from detectorlab_conv_cascade import dense
from detectorlab_conv_cascade.architectures import dense_layers, mobilenet_layers, verifier_layers
from detectorlab_conv_cascade.mosaics import Mosaic
from detectorlab_conv_cascade.runtime import GRAPH, StoredNetwork
from detectorlab_conv_cascade.targets import cell_targets

FACE = np.array([[175, 74, 273, 174]])


NETWORKS = [(dense_layers(), (2, 3, 48, 80)), (verifier_layers(32, landmarks=True), (9, 3, 32, 32))]


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return torch


@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_the_graph_agrees_with_the_network_that_wrote_it_and_with_one_that_reads_it(torch, layers, shape):
    from detectorlab_conv_cascade.graphs import to_graph, weights_of
    from detectorlab_conv_cascade.torch_network import TorchNetwork

    network, pixels = TorchNetwork(layers), torch.randn(shape)
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    for _ in range(12):  # Moves the weights, and the statistics that the export folds in.
        optimiser.zero_grad()
        ((network(pixels) - pixels[:, :1, :1, :1]) ** 2).mean().backward()
        optimiser.step()
    graph, exported = to_graph(layers, network.weights()), StoredNetwork()
    exported.restore({GRAPH: graph})
    for other in (network.eval(), TorchNetwork(layers, weights_of(graph)).train()):
        expected = other(pixels).detach().numpy()
        assert np.abs(exported.run(pixels.numpy()) - expected).max() < 0.01 * np.abs(expected).max()


def test_a_backbone_file_is_read_with_its_normalisation_folded_in(torch, tmp_path):
    from safetensors.torch import save_file

    from detectorlab_conv_cascade.backbone import pretrained_weights

    layers, pixels, path = mobilenet_layers(), torch.randn(1, 3, 9, 9), str(tmp_path / "net.safetensors")
    filters, statistics = torch.randn(32, 3, 3, 3), torch.rand(4, 32)
    names = [f"bn1.{name}" for name in ("running_mean", "running_var", "weight", "bias")]
    save_file({"conv_stem.weight": filters} | dict(zip(names, map(torch.clone, statistics), strict=True)), path)
    [stem] = pretrained_weights(path, layers[:1], print)
    expected = torch.nn.functional.batch_norm(torch.conv2d(pixels, filters), *statistics)
    assert torch.allclose(torch.conv2d(pixels, *map(torch.tensor, stem)), expected, atol=1e-4)
    with pytest.raises(detectorlab.DetectorlabError, match="is not MobileNetV4"):
        pretrained_weights(path, layers, print)
    with pytest.raises(detectorlab.DetectorlabError, match="cannot read the backbone"):
        pretrained_weights(str(tmp_path / "absent.safetensors"), layers, print)


def test_our_muon_steps_as_pytorchs_does(torch):
    from detectorlab_conv_cascade.muon import Muon

    ours, theirs = (torch.nn.Parameter(torch.zeros(24, 10)) for _ in range(2))
    muon, reference = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(24, 10)
        muon.step(torch.tensor(0.01))
        reference.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


@pytest.mark.parametrize("box", [(12, 12), (18, 8)])
def test_targets_decode_to_their_objects(box, monkeypatch):
    boxes, pixels = np.array([[10, 12, 20, 27], [25, 20, 61, 40]], float), np.zeros((64, 64, 3), np.uint8)
    maps = cell_targets(Mosaic(pixels, Detections(boxes, [1, 1]), np.array([[0, 56, 8, 64]])), box)
    network = dense.DenseNetwork(box, first_level=1, cut=0)
    monkeypatch.setattr(network, "run", lambda planes: maps[None, 2:])
    found = network.propose(Octaves(pixels), 12, 12)
    overlaps = iou(found.boxes, boxes)
    assert min(overlaps.max(axis=0).min(), overlaps.max(axis=1).min()) > 0.999
    assert maps[0].sum() == pytest.approx(2)
    assert not maps[1][maps[0] > 0].any()
    assert not maps[1, 14:, :2].any()


def test_bands_give_the_proposals_of_the_whole_level(astronaut, monkeypatch):
    proposer = detectorlab.load("conv-cascade").proposer.lenient(2)
    tall = Octaves(np.tile(read_image(astronaut, colour=True)[:430, 150:300], (3, 1, 1)))
    whole = proposer.propose(tall, 9, 20)
    monkeypatch.setattr(dense, "_BAND_PIXELS", 1)
    assert len(whole) > 10
    assert proposer.propose(tall, 9, 20).boxes == pytest.approx(whole.boxes, abs=0.01)


@pytest.mark.parametrize("size", [16, 24, 50, 110, 180, 260, 700])
@pytest.mark.parametrize("colour", [True, False])
def test_it_finds_faces_from_16_pixels_to_the_whole_frame(astronaut, size, colour):
    scale, (left, top) = size / 99, (165, 60) if size > 500 else (100, 0)
    cut = read_image(astronaut, colour)[top : 250 - top, left : 448 - left]
    picture = cv2.resize(cut, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = detectorlab.load("conv-cascade").detect(picture, min_size=min(size, 24))
    assert len(found) == 1
    assert iou(found.boxes, (FACE - (left, top) * 2) * scale) > 0.55
    assert 0.5 < found.scores[0] <= 1


@pytest.mark.parametrize("min_size", [16, 24, 70])
def test_a_grey_picture_gives_exactly_what_its_rgb_copy_does(astronaut, min_size):
    detector, grey = detectorlab.load("conv-cascade"), read_image(astronaut)[:401, :457]
    one, three = (detector.detect(picture, min_size, threshold=0) for picture in (grey, np.dstack([grey] * 3)))
    assert len(one)
    assert np.array_equal(one.boxes, three.boxes)
    assert np.array_equal(one.scores, three.scores)


def test_detecting_leaves_the_detector_as_it_was(astronaut):
    """The evaluation cache knows a detector by its pickle."""
    detector = detectorlab.load("conv-cascade")
    before = pickle.dumps(detector)
    detector.detect(astronaut)
    assert pickle.dumps(detector) == before


def test_it_is_the_default_is_small_and_imports_no_compiler(astronaut):
    listing = installed().listing("conv-cascade")
    assert listing.default
    assert listing.weights.stat().st_size < 3_000_000
    program = (
        "import sys, detectorlab; print(len(detectorlab.load().detect(sys.argv[1])),"
        "[name for name in ('numba', 'torch', 'sklearn', 'scipy', 'onnx') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, astronaut], text=True).strip() == "1 []"


def test_boxes_are_face_shaped_and_landmarks_lie_on_the_features(astronaut):
    detector = detectorlab.load("conv-cascade")
    found = detector.detect(astronaut)
    [[width, height]], [points] = extents(found.boxes), found.landmarks
    assert 1.1 < height / width < 1.5
    pupils, nose, mouth_corners = [[203.5, 101], [247, 103.5]], [224, 127.5], [[203, 139.5], [244.5, 141]]
    assert points == pytest.approx(np.array([*pupils, nose, *mouth_corners]), abs=3)
    assert detector.detect(np.zeros((60, 60), np.uint8)).landmarks.shape == (0, 5, 2)


@pytest.mark.parametrize("degrees", [-30, 0, 25])
def test_the_angle_is_the_faces_own_whichever_search_finds_it(astronaut, degrees):
    with Image.open(astronaut) as portrait:
        picture = portrait.rotate(degrees, Image.Resampling.BILINEAR, center=(224, 124))
    found = Tilted(detectorlab.load("conv-cascade"), [-30, 0, 30]).detect(picture, min_size=60)
    assert found.angles == pytest.approx([degrees], abs=8)


@pytest.mark.parametrize(
    ("name", "middles"),
    [("tilted.jpg", [(183, 166)]), ("sideways.jpg", [(357, 231)]), ("close-up.jpg", [None]), ("cat.png", [])],
)
def test_hard_cases(samples, name, middles):
    found = detectorlab.load("conv-cascade").detect(samples.parent / "cases" / "detector" / name)
    assert len(found) == len(middles)
    for got, middle in zip(centres(found.boxes), middles, strict=True):
        assert middle is None or got == pytest.approx(middle, abs=25)


def test_a_jpeg_is_decoded_no_finer_than_the_verifier_looks(astronaut, tmp_path):
    detector, picture = detectorlab.load(), read_image(astronaut, colour=True)
    assert [detector.harmless_reduction(size) for size in (24, 57, 60, 120)] == [1, 1, 2, 4]
    Image.fromarray(picture).save(tmp_path / "a.jpg", quality=95)
    halved, whole = (detector.detect(source, min_size=60) for source in (tmp_path / "a.jpg", picture))
    assert halved.boxes == pytest.approx(whole.boxes, abs=4)
    assert halved.landmarks == pytest.approx(whole.landmarks, abs=3)


def test_a_misplaced_box_is_taught_a_lower_score(torch):
    from detectorlab_conv_cascade.fitting import _placement

    shifts = torch.tensor([[shift, 0, 0, 0] for shift in (0, 0.2, 0.4, 0.7)])
    assert _placement(shifts, torch.zeros(4, 4)).tolist() == pytest.approx([1, 1, 0.595, 0], abs=0.001)
    assert _placement(shifts, torch.full((4, 4), torch.nan)).tolist() == [1] * 4
