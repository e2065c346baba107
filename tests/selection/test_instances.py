"""Frame folds, instance selection and rejection."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emorun.selection.instances import FrameRanking, select_instances
from emorun.splits.frames import MAX_GAP_FRAMES, make_frame_splits
from emorun.statistics.rejection import compute_risks, compute_timeline_confidence, count_accepted


@given(st.integers(0, 999), st.integers(2, 9), st.integers(2, 9), st.integers(2, 6))
def test_folds_keep_files_whole_and_train_on_every_class(seed, first_count, second_count, n_splits):
    sizes = np.random.default_rng(seed).integers(1, 40, 2 * (first_count + second_count))
    segments = np.repeat(np.arange(len(sizes)), sizes)
    files, rows = segments // 2, np.arange(len(segments))
    y = (files >= first_count).astype(np.int64)
    splits = make_frame_splits(rows, y, [files, segments], segments, n_splits, seed)
    assert sorted(np.concatenate([split.test_indices for split in splits])) == rows.tolist()
    for split in splits:
        assert not set(files[split.train_indices]) & set(files[split.test_indices])
        assert set(y[split.train_indices]) == {0, 1}


def test_the_seed_changes_the_folds():
    files = np.arange(200) // 10
    folds = [
        make_frame_splits(np.arange(200), files % 2, [files], files, 5, seed)[0].test_indices.tolist()
        for seed in range(3)
    ]
    assert len(set(map(tuple, folds))) == 3


def test_a_single_segment_is_cut_into_blocks_with_a_gap():
    segments = np.repeat([0, 1], 1000)
    splits = make_frame_splits(np.arange(2000), segments, [segments], segments, 5, 0)
    assert len(splits) == 5
    for split, segment in zip(splits * 2, [0] * 5 + [1] * 5, strict=True):
        test, train = (rows[segments[rows] == segment] for rows in (split.test_indices, split.train_indices))
        assert test[-1] - test[0] == 199 == len(test) - 1
        assert np.abs(train[:, None] - test).min() == MAX_GAP_FRAMES + 1


def make_ranking(y, log_odds):
    return FrameRanking(np.array(y), np.array(log_odds) > 0, np.array(log_odds, float), np.zeros(len(y)))


def test_confidence_keeps_the_most_confident_correct_frames_of_each_class():
    ranking = make_ranking([0] * 6 + [1] * 4, [1, 9, -1, 8, 7, 2, 3, -5, 4, -2])
    groups = np.arange(10)
    assert select_instances(ranking, "confidence", 0.8, groups, 0).tolist() == [1, 8]
    # Class 1 has two correct frames, which sets the number for both classes.
    assert select_instances(ranking, "confidence", 0.2, groups, 0).tolist() == [1, 3, 6, 8]
    assert np.bincount(ranking.y[select_instances(ranking, "random", 0.2, groups, 0)]).tolist() == [2, 2]


def test_a_class_without_correct_frames_takes_its_most_probable_ones():
    ranking = make_ranking([0, 0, 1, 1], [1, 2, -1, -3])
    assert select_instances(ranking, "confidence", 0.5, np.arange(4), 0).tolist() == [1, 2]


def test_segment_confidence_prefers_the_segment_with_the_higher_mean():
    ranking = make_ranking([0, 0, 0, 0, 1, 1], [9, -8, 2, 3, 1, 2])
    assert select_instances(ranking, "segment-confidence", 0.67, np.arange(6) // 2, 0).tolist() == [3, 5]


def test_risks_average_over_equal_confidences():
    risks = compute_risks(np.array([0.6, 0.9, 0.6, 0.5]), np.array([True, False, False, True]))
    np.testing.assert_allclose(risks, [0, 0.25, 1 / 3, 0.5])


@given(st.integers(0, 999))
def test_a_threshold_keeps_the_confidences_at_or_above_it(seed):
    rng = np.random.default_rng(seed)
    confidence, cells, thresholds = (
        rng.integers(0, 11, 50) / 10,
        rng.integers(0, 4, 50),
        np.array([0, 0.3, 0.95, 1]),
    )
    expected = [np.bincount(cells[confidence >= threshold], minlength=4) for threshold in thresholds]
    np.testing.assert_array_equal(count_accepted(confidence, cells, 4, thresholds), expected)


def test_an_accepted_frame_covers_two_hops():
    hops = compute_timeline_confidence(np.array([0.9, 0.1, 0.2, 0.8]), np.array([True, True, False, False]))
    assert sorted(hops) == [0.2, 0.2, 0.8, 0.8, 0.9, 0.9]
