"""The networks against Netlab's results."""

import json

import numpy as np
import pytest

from emorun.models.base import transpose_rows
from emorun.models.kernels.mixture import fit_centers
from tests.factories.models import create_trainer, train_mlp
from tests.factories.paths import get_shared_path

MLP_CASES = ["plain", "rejected_steps", "negative_curvature", "restart", "uphill_reset"]
RBFN_CASES = ["plain", "collapse", "ill_conditioned", "rank_deficient"]


def load_case(file_name, case_name):
    return json.loads(get_shared_path(f"oracle/{file_name}.json").read_text())[case_name]


def stack_weights(network):
    return [np.vstack([network[f"w{layer}"], network[f"b{layer}"]]).T.copy() for layer in (1, 2)]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("case_name", "n_cycles", "tolerance"),
    [
        *((name, *step) for name in MLP_CASES for step in [(0, 2e-5), (1, 2e-4), (5, 2e-2)]),
        *((name, 25, 2e-2) for name in ["plain", "negative_curvature", "uphill_reset"]),
    ],
)
def test_mlp_follows_netlab(case_name, n_cycles, tolerance):
    case = load_case("mlp", case_name)
    expected = case["after"][str(n_cycles)] if n_cycles else case["start"]
    X, y = np.array(case["x"]), np.array(case["y"])
    classifier = train_mlp(X, y, *stack_weights(case["start"]["weights"]), n_cycles)
    expected_hidden, expected_output = stack_weights(expected["weights"])
    assert_close(classifier.hidden_weights, expected_hidden, tolerance)
    assert_close(classifier.output_weights, expected_output, tolerance)
    assert_close(
        classifier.predict_proba(np.array(case["x_test"])), expected["test_probabilities"], tolerance
    )
    assert_close(
        -np.log(classifier.predict_proba(X)[np.arange(len(y)), y]).sum(), expected["loss"], tolerance
    )


@pytest.mark.parametrize("case_name", RBFN_CASES)
@pytest.mark.parametrize(("n_cycles", "tolerance"), [(0, 1e-5), (1, 1e-5), (25, 2e-4)])
def test_mixture_centers_follow_netlab(case_name, n_cycles, tolerance):
    case = load_case("mixture", case_name)
    X = np.array(case["x"])
    [centers] = fit_centers(
        transpose_rows(X), np.arange(X.shape[1])[None], np.array(case["start_rows"]), n_cycles
    )
    assert_close(centers, (case["after"][str(n_cycles)] if n_cycles else case["start"])["centres"], tolerance)


@pytest.mark.parametrize("case_name", RBFN_CASES)
def test_rbfn_outputs_equal_netlab(case_name):
    case = load_case("rbfn", case_name)
    X = np.array(case["x"])
    trainer = create_trainer("rbfn", X, np.array(case["y"]))
    trainer.draw_start_rows = lambda _: np.array(case["start_rows"])
    classifier = trainer.fit_subset({"nodes": len(case["start_rows"])}, np.arange(X.shape[1])).classifier
    tolerance = 1e-3 if case_name == "rank_deficient" else 2e-4
    assert_close(classifier.compute_outputs(X), case["train_outputs"], tolerance)
    assert_close(classifier.compute_outputs(np.array(case["x_test"])), case["test_outputs"], tolerance)
    if case_name != "rank_deficient":
        assert_close(classifier.output_weights.T, case["output_weights"], 2e-3)
