import cv2
import numpy as np
import pytest
from blob_plugin import Blobs, scene
from hypothesis import given
from hypothesis import strategies as st
from made_files import BLOBS, BOX, film

import detectorlab
from detectorlab import Detections, Tracker


def at(*corners, side=40, **columns):
    return Detections([[x, y, x + side, y + side] for x, y in corners], [1] * len(corners), **columns)


def tracks_in(scenes):
    film("a.mp4", scenes)
    return [one.detections.tracks.tolist() for one in detectorlab.detect("a.mp4", Blobs(), track=True)]


def test_a_track_survives_missed_frames_and_a_flicker_is_left_out():
    scenes = [scene((10 + 3 * index, 20, 50 + 3 * index, 70)) for index in range(12)]
    scenes[4:8] = [scene(), scene((110, 80, 150, 115)), scene(), scene()]
    assert tracks_in(scenes) == [[1]] * 4 + [[]] * 4 + [[1]] * 4


@pytest.mark.parametrize("bars", [0, 50])
def test_a_track_ends_at_a_cut(bars):
    shots = np.array([scene((60, 20, 100, 70))] * 10)
    shots[5:][shots[5:, ..., 0] < 100] = (110, 90, 30)
    shots[:, :, :bars] = shots[:, :, 160 - bars :] = 0
    assert tracks_in(list(shots)) == [[1]] * 5 + [[2]] * 5


def test_a_fast_pan_is_no_cut():
    ground = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 60, 3), np.uint8), (1200, 240))
    tracker = Tracker()
    for index in range(20):
        tracker.update(at((200 - 8 * index, 50)), ground[:, 8 * index : 8 * index + 320])
    assert tracker.count == 1


def test_a_live_stream_gets_ids_at_once_from_the_third_sighting():
    tracker = Tracker(patience=2)
    seen = [at((0, 0))] * 4 + [at()] * 3 + [at((0, 0))] * 3
    assert [tracker.update(found).tracks.tolist() for found in seen] == [[], [], [1], [1], [], [], [], [], [], [2]]


@given(st.integers(5, 25), st.integers(0, 99))
def test_faces_that_cross_keep_their_ids(speed, seed):
    tracker, random, ids = Tracker(), np.random.default_rng(seed), set()
    for index in range(-10, 10):
        found = at(
            *np.array([[speed * index, 0], [-speed * index, 12]]) + random.normal(0, 0.7, (2, 2)), support=[1, 2]
        )
        found = tracker.update(found[random.permutation(2)])
        ids |= set(zip(found.support.tolist(), found.tracks.tolist(), strict=True))
    assert len(ids) == tracker.count == 2


def test_a_row_keeps_its_ids_when_one_face_leaves_and_another_comes():
    tracker = Tracker()
    for _ in range(4):
        before = tracker.update(at((0, 0), (38, 0), (76, 0)))
    assert tracker.update(at((38, 0), (76, 0), (114, 0))).tracks.tolist() == before.tracks[1:].tolist()


def test_a_track_starts_from_sure_sightings_and_goes_on_through_weak_ones():
    tracker, scores = Tracker(sure=0.8), [0.6, 0.95, 0.6, 0.7, 0.9, 0.9, 0.5, 0.5]
    ids = [tracker.update(at((0, 0)).replace(scores=[score])).tracks.tolist() for score in scores]
    assert ids == [[]] * 5 + [[1]] * 3


@pytest.mark.parametrize(("threshold", "ids"), [(None, []), (-1, [1])])
def test_a_given_threshold_takes_the_place_of_the_detectors_sure_score(threshold, ids):
    film("a.mp4", [scene(BOX)] * 4)
    detector = Blobs()
    detector.sure = 1e9
    results = detectorlab.detect("a.mp4", detector, track=True, threshold=threshold)
    assert [one.detections.tracks.tolist() for one in results] == [ids] * 4


def test_a_track_keeps_to_one_class():
    tracker = Tracker()
    for label in ["cat"] * 3 + ["dog"] * 3:
        tracker.update(at((0, 0), labels=[label]))
    assert tracker.count == 2


def test_the_summary_counts_tracks_and_jobs_change_nothing(album, cli):
    film("in/more.mp4", [scene(BOX, (100, 60, 150, 110))] * 8)
    one, two = (cli(*BLOBS, "in", "--track", "--format", "csv", "--jobs", jobs) for jobs in "12")
    assert one.stdout == two.stdout and ",label,track," in one.stdout and one.stderr.endswith("; 3 tracks\n")


@pytest.mark.parametrize("name", ["book", "again"])
def test_the_face_in_a_real_video_is_one_track(samples, name):
    results = detectorlab.detect(samples / f"videos/{name}.mkv", track=True)
    assert {track for one in results for track in one.detections.tracks.tolist()} == {1}
