"""The simulated physiology study."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline

from emorun.config.base import SYNTHETIC_PATH
from emorun.datasets.tables.synthetic import simulate_physiology
from emorun.features.reactivity import PHYSIOLOGY_MEASURES
from tests.factories.datasets import assert_same_dataset, load_file


def test_design_and_missing_values():
    dataset = load_file(SYNTHETIC_PATH)
    assert (dataset.source, dataset.is_synthetic, dataset.X.shape) == ("synthetic dataset", True, (204, 14))
    assert dataset.feature_names == PHYSIOLOGY_MEASURES
    assert dataset.class_names == ("fear", "sadness", "neutral")
    assert len(load_file(SYNTHETIC_PATH, {"missing_values": "drop-subjects"}).subject_names) == 28
    values = simulate_physiology()[list(PHYSIOLOGY_MEASURES)].to_numpy()
    assert 0.015 < np.isnan(values).mean() < 0.025
    assert np.nanmin(values) > 0


def test_saved_table_gives_the_same_dataset(tmp_path):
    simulate_physiology().to_csv(tmp_path / "intervals.csv", index=False)
    assert_same_dataset(load_file(tmp_path / "intervals.csv"), load_file(SYNTHETIC_PATH))


def test_effects_and_difficulty():
    dataset = load_file(SYNTHETIC_PATH)
    fear_means = dict(zip(dataset.feature_names, np.nanmean(dataset.X[dataset.y == 0], axis=0), strict=True))
    assert all(fear_means[name] > 0 for name in ("HR", "SBP", "SRR", "CS", "ZM"))
    assert all(fear_means[name] < 0 for name in ("PEP", "pCO2", "FT"))
    model = make_pipeline(SimpleImputer(), LinearDiscriminantAnalysis())
    scores = cross_val_score(model, dataset.X, dataset.y, groups=dataset.subjects, cv=LeaveOneGroupOut())
    assert 0.7 < scores.mean() < 0.8
