"""The named models. Each one's module is imported on first use."""

from collections.abc import Callable

from emorun.models.spec import ModelSpec, NodeGrid

_SPECS = (
    ModelSpec(
        "lda",
        "linear discriminant analysis",
        trainer="emorun.models.lda:LdaTrainer",
        estimate_cost=lambda n, d, _: 4_000 + 10 * n + d * (n + d**2 / 10),
        memorizes="never",
    ),
    ModelSpec(
        "qda",
        "quadratic discriminant analysis",
        trainer="emorun.models.qda:QdaTrainer",
        estimate_cost=lambda n, d, _: 8_000 + 20 * n + d**2 * (n + d) / 4,
        memorizes="clusters",
    ),
    ModelSpec(
        "knn",
        "k-nearest neighbours (k = {})",
        trainer="emorun.models.knn:KnnTrainer",
        # A training row is not its own neighbour.
        nodes=NodeGrid(range(3, 21), (3, 5, 9, 15), extra_rows=1),
        estimate_cost=lambda n, d, _: n * (100 + min(n, 200 * 2 ** min(d, 20)) * (0.5 + d / 20)),
        shares_grid_work=True,
        memorizes="clusters",
    ),
    ModelSpec(
        "mlp",
        "a multilayer perceptron trained by scaled conjugate gradient ({} hidden units; Møller, 1993; "
        "Nabney, 2004)",
        trainer="emorun.models.mlp:MlpTrainer",
        nodes=NodeGrid(range(2, 11), (3, 6)),
        estimate_cost=lambda n, d, nodes: n * (60 + nodes * (30 + d)),
        memorizes="clusters",
    ),
    ModelSpec(
        "rbfn",
        "a radial basis function network ({} basis functions; Nabney, 2004)",
        trainer="emorun.models.rbfn:RbfnTrainer",
        nodes=NodeGrid(range(3, 21), (5, 10, 20), minimum=2, extra_rows=0),
        estimate_cost=lambda n, d, nodes: n * nodes * (18 + 1.5 * d + nodes / 4),
        memorizes="clusters",
    ),
    ModelSpec(
        "svm",
        "a support vector machine",
        estimator="sklearn.svm.SVC",
        estimate_cost=lambda n, d, _: 1e6 + n**2 * (20 + d),
    ),
    ModelSpec(
        "logistic",
        "logistic regression",
        estimator="sklearn.linear_model.LogisticRegression",
        fixed_params={"max_iter": 1000},
        memorizes="never",
    ),
    ModelSpec(
        "random-forest",
        "a random forest",
        estimator="sklearn.ensemble.RandomForestClassifier",
        estimate_cost=lambda n, d, _: 60e6 + 20_000 * n * d**0.5,
    ),
    ModelSpec(
        "shrinkage-lda",
        "linear discriminant analysis with shrinkage",
        estimator="sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        fixed_params={"solver": "lsqr", "shrinkage": "auto"},
        memorizes="never",
    ),
)
MODELS = {spec.name: spec for spec in _SPECS}
COMPILED_MODELS = tuple(spec.name for spec in _SPECS if spec.is_compiled)


def compile_model(name: str, show_message: Callable[[str], None]) -> None:
    """Compile the kernels of the model `name`, if it has any and they are not cached."""
    if name in MODELS:
        MODELS[name].compile_kernels(show_message)
