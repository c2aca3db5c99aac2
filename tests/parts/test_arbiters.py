import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectorlab.parts.overlaps import EliminateOverlaps, Group
from detectorlab.parts.scores import Logistic
from detectorlab.parts.suppress import Suppress
from detectorlab.parts.voting import And, Cluster, Or, Vote
from detectorlab.toolkit import Detections, Frame, Grid, Scene, areas, around, centres, intersections, iou, sizes
from detectorlab_hog_cascade.c_means import CMeans
from detectorlab_rowley.arbitration import ArbitrationNetwork, neighbourhood_shares

GRID = Grid(Frame.of(20), first_size=20, scale_step=1.2)


def hits(*cells):
    """Detections at (x, y, level, score)."""
    boxes = [np.array([x, y, x + 20, y + 20]) * 1.2**level for x, y, level, _ in cells]
    return Detections(boxes, [cell[3] for cell in cells])


def test_cluster_keeps_a_pair_at_its_centroid_and_drops_a_lone_hit():
    found = hits((10, 10, 0, 1), (12, 10, 0, 2), (100, 100, 0, 9))
    merged = Cluster(distance=2, count=2)([found], GRID)
    assert (merged.scores.tolist(), merged.support.tolist()) == ([3], [2])
    assert np.allclose(centres(merged.boxes), [[21, 20]], atol=0.3)
    assert 19 < sizes(merged.boxes)[0] < 22
    assert len(Cluster(distance=2, count=1)([found], GRID)) == 2
    assert len(Cluster(distance=2, count=3)([found], GRID)) == 0


def test_cluster_meets_across_levels_by_the_windows_centre():
    merged = Cluster(distance=1, count=2)([hits((50, 50, 0, 1), (40, 40, 1, 1))], GRID)  # Both centred on 60.
    assert np.allclose(centres(merged.boxes), [[60, 60]], atol=0.01)
    assert 20 < sizes(merged.boxes)[0] < 24


def test_and_or_and_vote_at_distance_0():
    everyone, two, one = (5, 5, 0, 1), (40, 5, 1, 2), (80, 5, 0, 4)
    members = [hits(everyone, two, one), hits(everyone, two), hits(everyone)]
    for arbiter, scores in ((And(), [3]), (Vote(), [3, 4]), (Or(), [3, 4, 4])):
        assert sorted(arbiter(members, GRID).scores) == scores
    assert np.allclose(And()(members, GRID).boxes, hits(everyone).boxes)


def test_and_needs_different_members_within_reach_of_one_cell():
    assert len(And(2)([hits((10, 10, 0, 1), (11, 10, 0, 1)), hits()], GRID)) == 0
    assert len(And(2)([hits((10, 10, 0, 1)), hits((14, 10, 0, 1))], GRID)) == 1
    assert len(And(2)([hits((10, 10, 0, 1)), hits((18, 10, 0, 1))], GRID)) == 0
    assert len(And(0)([hits((10, 10, 0, 1)), hits((11, 10, 0, 1))], GRID)) == 0


def test_overlap_elimination_prefers_support_and_only_survivors_eliminate():
    boxes = hits((0, 0, 0, 0), (19, 0, 0, 0), (38, 0, 0, 0), (58, 0, 0, 0)).boxes
    found = Detections(boxes, [1, 9, 2, 3], support=[5, 4, 3, 1])
    assert sorted(EliminateOverlaps()([found], GRID).scores) == [1, 2, 3]
    assert sorted(EliminateOverlaps(rank="score")([found], GRID).scores) == [3, 9]
    assert len(EliminateOverlaps(share=0.1)([found], GRID)) == 4


def test_group_weights_boxes_by_score_and_counts_votes():
    members = [hits((0, 0, 0, 3), (90, 0, 0, 5)), hits((4, 0, 0, 1))]
    merged = Group(votes=2)(members, GRID)
    assert (merged.boxes.tolist(), merged.scores.tolist()) == ([[1, 0, 21, 20]], [4])
    assert Group(score="best")(members, GRID).scores.tolist() == [5, 3]


@given(st.integers(0, 9999), st.integers(0, 60))
def test_group_agrees_with_plain_greedy_suppression(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 60, (count, 2))
    found = Detections(np.hstack([corners, corners + rng.uniform(5, 40, (count, 2))]), rng.random(count))
    left, expected = found.best_first(), []
    while len(left):
        expected.append(left.scores[0])
        left = left[iou(left.boxes[:1], left.boxes)[0] <= 0.3]
    assert Group(0.3, "best")([found], GRID).scores.tolist() == expected
    assert Suppress(0.3)([found], GRID).scores.tolist() == expected
    for floor in found.scores[:3].tolist():
        assert Suppress(0.3, floor)([found], GRID).scores.tolist() == [score for score in expected if score > floor]


@given(st.integers(0, 9999), st.sampled_from([0, 0.1, 0.6]))
def test_crowds_of_very_different_sizes_are_thinned_as_a_plain_loop_would(seed, limit):
    rng = np.random.default_rng(seed)
    middles, spans = rng.integers(0, 400, (300, 2)), 2 * np.rint(np.exp(rng.uniform(0, 4.5, (300, 2))))
    found = Detections(around(middles, spans), rng.permutation(300))
    square = Grid(Frame.of(20), 20, 1.2)

    def of_the_smaller(first, others):
        return intersections(first, others) / np.minimum(areas(first), areas(others))

    limit += 1e-4 * bool(limit)  # No ratio of these whole numbers ties with it.
    for arbiter, overlap in ((Group(limit, "best"), iou), (EliminateOverlaps(limit, "score"), of_the_smaller)):
        left, expected = found.best_first(), []
        while len(left):
            expected.append(left.scores[0])
            left = left[overlap(left.boxes[:1], left.boxes)[0] <= limit]
        assert arbiter([found], square).scores.tolist() == expected


def test_c_means_gives_each_class_its_central_window():
    found = hits((0, 0, 0, 5), (3, 0, 0, 1), (5, 0, 0, 1), (70, 0, 0, 2))
    merged = CMeans(Group())([found], GRID).best_first()
    assert (merged.boxes[:, 0].tolist(), merged.scores.tolist()) == ([3, 70], [7, 2])


def test_logistic_keeps_the_order():
    scores = Logistic(middle=2)([hits((0, 0, 0, -900), (0, 0, 0, 2), (0, 0, 0, 3))], GRID).scores
    assert scores == pytest.approx([0, 0.5, 0.731], abs=1e-3)


def test_arbitration_inputs_are_shares_of_three_squares_for_each_member():
    members = [hits((50, 50, 0, 1), (51, 51, 0, 1)), hits((40, 40, 1, 1)), hits((53, 50, 0, 1))]
    cells, rows = neighbourhood_shares(members, GRID)
    assert np.allclose(cells.boxes()[0], [50, 50, 70, 70])
    assert np.allclose(rows[0] * 9, [0, 2, 0, 0, 0, 1, 0, 0, 0])


@pytest.mark.parametrize("hidden", [0, 5])
def test_an_arbitration_network_learns_to_trust_agreement(hidden):
    face = (10, 10, 0, 1)
    members = [hits(face, (60 + 30 * member, 70, 0, 1)) for member in range(3)]
    arbiter = ArbitrationNetwork(hidden)
    arbiter.fit_scenes([Scene(members, GRID, hits(face).boxes, hits(face).boxes)], np.random.default_rng(0))
    assert np.allclose(arbiter(members, GRID).boxes, hits(face).boxes)


@pytest.mark.parametrize(
    "name", ["cluster", "and", "or", "vote", "eliminate-overlaps", "group", "suppress", "logistic"]
)
def test_no_detections_give_none(name):
    from detectorlab.discovery.registry import installed

    assert installed().build("arbiter", {"use": name})([hits(), hits()], GRID).boxes.shape == (0, 4)
