"""New data get the features that the same rows had in training."""

import numpy as np
import pytest

from emorun.core.errors import InputError
from emorun.datasets.tables.loader import load_table_dataset
from emorun.datasets.tables.preprocessing import standardize_dataset
from emorun.datasets.tables.unlabelled import build_unlabelled_dataset, open_unlabelled_table
from tests.factories.datasets import make_config
from tests.factories.tables import make_noise_intervals, make_noise_table, make_wide_frame

PATTERN = "{feature}_{label}_{stimulus}_{interval}"
AGGREGATED = make_config(preprocessing={"aggregation": "mean"})


def load_unlabelled_dataset(config, data, feature_names, **options):
    dataset = build_unlabelled_dataset(config, open_unlabelled_table(config, data), feature_names, **options)
    return standardize_dataset(dataset, config.preprocessing.standardization)


@pytest.mark.parametrize(
    ("frame", "config"),
    [
        (make_noise_table(), make_config(preprocessing={"standardization": "subject"})),
        (
            make_noise_intervals(),
            make_config(preprocessing={"reactivity": {"default": "min", "SCL*": "max"}}),
        ),
        (make_noise_table(n_rows_per_trial=3).assign(trial=np.arange(108) // 3 % 6), AGGREGATED),
        (make_wide_frame(make_noise_intervals(), PATTERN), make_config(wide_format=PATTERN)),
    ],
)
def test_features_equal_training_features(frame, config):
    expected = load_table_dataset(config, frame)
    new_frame = frame.drop(columns=["emotion", "SCL µS"], errors="ignore")
    dataset = load_unlabelled_dataset(config, new_frame, ["skin_temp", "hr"])
    np.testing.assert_array_equal(dataset.X, expected.X[:, [2, 0]])
    np.testing.assert_array_equal(dataset.row_numbers, expected.row_numbers)


def test_one_row_of_features_suffices(tmp_path):
    (tmp_path / "new.csv").write_text("SCL,HR\n,70.5\n")
    config = make_config(exclude={"subject": [1]}, preprocessing={"missing_values": "drop-rows"})
    dataset = load_unlabelled_dataset(config, tmp_path / "new.csv", ["HR", "SCL"])
    np.testing.assert_array_equal(dataset.X, [[70.5, np.nan]])


@pytest.mark.parametrize(
    ("frame", "config", "has_intervals", "message"),
    [
        (make_noise_table().drop(columns="HR"), make_config(), None, "no column 'HR'"),
        (
            make_noise_table()[["HR"]],
            make_config(preprocessing={"standardization": "subject"}),
            None,
            "'subject'",
        ),
        (make_noise_table(), make_config(), True, "no column 'interval'"),
        (make_noise_intervals(), make_config(), False, "trained on a table without them"),
        (
            make_noise_intervals()[::-1].drop(columns="emotion"),
            make_config(),
            True,
            "does not follow the baseline",
        ),
        (make_noise_table(), AGGREGATED, None, "no column 'trial'"),
        (make_noise_table().assign(trial=1), AGGREGATED, None, "differ in 'emotion'"),
        (
            make_noise_intervals(),
            make_config(preprocessing={"reactivity": "label-dependent"}),
            True,
            "max-abs",
        ),
    ],
)
def test_refusals(frame, config, has_intervals, message):
    with pytest.raises(InputError, match=message):
        load_unlabelled_dataset(config, frame, ["HR"], has_intervals=has_intervals)
