"""Other table shapes and settings, against the plain loop. Arguments select cases by name."""

import sys

from benchmarks.workloads import PAPER_GRID, TEN_FOLDS, compare_with_loop, create_config, simulate_table

GRID = PAPER_GRID | TEN_FOLDS
FEW_NODES = {"lda": {}, "qda": {}, "knn": {"nodes": [5, 15]}, "mlp": {"nodes": [6]}, "rbfn": {"nodes": [12]}}
LARGE_GRID = GRID | {"models": FEW_NODES, "feature_selection": ["none", "sfs"], "max_features": 3}
EXTERNAL_MODELS = {"logistic": {}, "svm": {"param_grid": {"C": [1, 10]}}}
SUBJECT_GRID = PAPER_GRID | {"cv": ["subject"]}

# By name: the arguments of `simulate_table`, the settings, the samples of the loop, and the target.
CASES = {
    "24 x 3": (
        (4, 3),
        PAPER_GRID | {"models": FEW_NODES | {"rbfn": {"nodes": [5]}, "knn": {"nodes": [3, 5]}}},
        12,
        1,
    ),
    "2,040 x 10": ((340, 10), GRID, 4, 30),
    "20,000 x 20": ((3334, 20), LARGE_GRID, 1, 1),
    "240 x 60": ((40, 60), GRID, 3, 50),
    "500 x 400": ((84, 400), LARGE_GRID, 1, 1),
    "500 x 400, no selection": ((84, 400), SUBJECT_GRID | {"feature_selection": ["none"]}, 6, 1),
    "8 classes, 272 x 14": ((17, 14, 8), SUBJECT_GRID, 6, 1),
    "tied counts, 204 x 14": ((34, 14, 3, True), SUBJECT_GRID, 6, 1),
    "nested tuning": ((34, 14), SUBJECT_GRID | {"tuning": "nested"}, 6, 1),
    "floating selection": ((34, 14), SUBJECT_GRID | {"feature_selection": ["sffs", "sbfs"]}, 6, 1),
    "99 permutations, KNN and RBFN": (
        (34, 14),
        GRID | {"models": ["knn", "rbfn"], "feature_selection": ["none", "sfs"], "n_permutations": 99},
        6,
        1,
    ),
    "logistic and svm": ((34, 14), SUBJECT_GRID | {"models": EXTERNAL_MODELS}, 8, 1),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        table_arguments, settings, n_samples, target = CASES[name]
        with create_config(simulate_table(*table_arguments), settings) as path:
            compare_with_loop(name, path, n_samples, target)
