"""Tables with one row per subject."""

import numpy as np
import pytest

from emorun.core.errors import InputError
from tests.factories.datasets import assert_same_dataset, get_excluded, load_file, load_frame
from tests.factories.tables import make_noise_intervals, make_noise_table, make_wide_frame

PATTERN = "{feature}_{label}_{stimulus}"


def test_wide_file_equals_long_frame(tmp_path):
    frame = make_noise_table().drop(index=8)
    frame.loc[3, "HR"] = np.nan
    make_wide_frame(frame, PATTERN).assign(age_in_years=[20, 31, 25, 22, 40, 19]).to_csv(
        tmp_path / "wide.csv"
    )
    dataset = load_file(tmp_path / "wide.csv", wide_format=PATTERN)
    assert_same_dataset(dataset, load_frame(frame))
    assert dataset.row_numbers.tolist() == (dataset.subjects + 1).tolist()
    assert get_excluded(dataset, "column")["age_in_years"] == "constant within every subject"


def test_intervals():
    frame, pattern = make_noise_intervals(), "{label}.{stimulus}.{interval}.{feature}"
    assert_same_dataset(load_frame(make_wide_frame(frame, pattern), wide_format=pattern), load_frame(frame))


def test_labels_that_contain_the_separator():
    frame = make_noise_table(labels=("high_arousal", "low_arousal")).drop(columns="skin_temp")
    assert_same_dataset(load_frame(make_wide_frame(frame, PATTERN), wide_format=PATTERN), load_frame(frame))


def test_refusals():
    wide = make_wide_frame(make_noise_table(), PATTERN)
    with pytest.raises(InputError, match="absent: HR_joy_2"):
        load_frame(wide.drop(columns="HR_joy_2"), wide_format=PATTERN)
    with pytest.raises(InputError, match="row 3, column 'HR': 'lost'"):
        load_frame(wide.assign(HR_joy_2=[1, 2, "lost", 4, 5, 6]), wide_format=PATTERN)
    with pytest.raises(InputError, match="no column matches"):
        load_frame(wide, wide_format="{feature}:{label}")
    with pytest.raises(InputError, match="must contain"):
        load_frame(wide, wide_format="{feature}_{emotion}")
