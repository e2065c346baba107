"""Settings of an experiment on a feature table."""

import json
import math
from itertools import product
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PositiveInt, ValidationInfo, field_validator, model_validator

from emorun.config.base import Choices, InputPath, Section, Seed, Values, make_key_error, wrap_scalar
from emorun.config.parser import convert_scalars
from emorun.core import limits
from emorun.core.errors import suggest_name
from emorun.models.registry import MODELS
from emorun.models.spec import ModelSpec

Scheme = Literal["leave-one-out", "subject", "stimulus", "subject-stimulus"]
SearchMethod = Literal["sfs", "sbs", "sffs", "sbfs"]
VotedSubset = Literal["majority", "intersection"]
Reactivity = Literal["max-abs", "max", "min", "mean", "label-dependent"]
Tuning = Literal["nested", "non-nested"]
Criterion = Literal["auto", "train", "inner-cv"]
Scoring = Literal["balanced_accuracy", "accuracy"]

SCHEMES: tuple[Scheme, ...] = get_args(Scheme)
SEARCH_METHODS: tuple[str, ...] = get_args(SearchMethod)
VOTED_SUBSETS: tuple[str, ...] = get_args(VotedSubset)
BEST = "best"
BLOCK_COLUMN = "trial_block"
MIN_LABEL_DEPENDENT_PERMUTATIONS = 20

NodeCount = Annotated[int, Field(ge=1, le=limits.MAX_NODES)]


class DataSettings(Section):
    """The table, and the role of each column."""

    path: InputPath
    """A csv, tsv, txt, xlsx, xls, sav or arff file. `<synthetic>` is the simulated physiology study."""
    sheet: str | None = None
    """The worksheet of an xlsx file that has several."""
    label_column: str = "emotion"
    """The column to predict."""
    subject_column: str = "subject"
    """The column that identifies the subject."""
    stimulus_column: str | None = None
    """The stimulus, or stimulus set; only the stimulus schemes need it. Default: `stimulus_set`."""
    feature_columns: Values[str] | None = None
    """Names or `*` patterns. Default: every numeric column without a role, except design columns."""
    ignore_columns: Values[str] = Field(default_factory=list)
    """Names or `*` patterns of columns that are not features."""
    trial_column: str | None = None
    """Divides the rows that share subject, stimulus and label into several trials."""
    block_column: str | None = None
    """Joins trials of one subject and stimulus into a block, which no fold or permutation divides.
    Default: `trial_block`, if present."""
    interval_column: str | None = None
    """Marks each row as `baseline` or as an interval of its trial. Default: `interval`, if present."""
    include: dict[str, Values[str]] = Field(default_factory=dict)
    """Keeps the rows that have one of these values in each named column."""
    exclude: dict[str, Values[str]] = Field(default_factory=dict)
    """Drops the rows that have one of these values in any named column."""
    label_map: dict[str, Values[str]] = Field(default_factory=dict)
    """Merges labels into classes, such as `{calm: [boring, relaxed]}`. Other labels stay."""
    label_bins: dict[str, float] = Field(default_factory=dict)
    """Bins a numeric label by lower bounds, such as `{low: 1, high: 5}`."""
    na_values: Values[str] = Field(default_factory=list)
    """Further cell values that mean missing, such as `-99`."""
    decimal: Literal[".", ","] | None = None
    """The decimal separator, for a file in which it is ambiguous."""
    wide_format: str | None = None
    """The column name pattern of a table with one row per subject: `"{feature}_{label}_{stimulus}"`."""

    @model_validator(mode="after")
    def check_label_settings(self) -> Self:
        if self.label_map and self.label_bins:
            raise make_key_error("label_bins", "cannot be combined with label_map. Remove one of them.")
        return self


def _expand_reactivity(value: Any) -> Any:
    return {"default": value} if isinstance(value, str) else value


class PreprocessingSettings(Section):
    """Data reduction, applied before the folds are made."""

    reactivity: Annotated[dict[str, Reactivity], BeforeValidator(_expand_reactivity)] = Field(
        default_factory=lambda: _expand_reactivity("max-abs")
    )
    """How a trial's changes from baseline become one value, by feature; `default` covers the others."""
    reactivity_label: str | None = None
    """The class with its own direction under `label-dependent`. Default: `fear`, or the first class."""
    aggregation: Literal["none", "mean"] = "none"
    """`mean` averages the rows of each trial."""
    standardization: Literal["none", "subject"] = "none"
    """`subject` z-scores each feature within each subject."""
    missing_values: Literal["impute", "drop-rows", "drop-subjects"] = "impute"
    """`impute` takes the column mean of each fold's training rows."""

    @property
    def is_label_dependent(self) -> bool:
        return "label-dependent" in self.reactivity.values()


class NodeRange(Section):
    """An inclusive range of node counts."""

    min: NodeCount
    max: NodeCount
    step: PositiveInt = 1


def _expand_nodes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    bounds = NodeRange.model_validate(value)
    if bounds.min > bounds.max:
        raise ValueError(f"min={bounds.min} exceeds max={bounds.max}. Exchange them.")
    return list(range(bounds.min, bounds.max + 1, bounds.step))


class ModelSettings(Section):
    """The hyperparameter grid of one model."""

    nodes: Annotated[Choices[NodeCount], BeforeValidator(_expand_nodes)] | None = None
    """Neighbours (`knn`), hidden units (`mlp`) or bases (`rbfn`): a list or `{min, max, step}`.
    Default: 3 to 20, or 2 to 10 for `mlp`, as far as the training rows allow."""
    estimator: str | None = None
    """The import path of a scikit-learn-compatible classifier class."""
    param_grid: dict[str, Annotated[list[Any], Field(min_length=1), BeforeValidator(wrap_scalar)]] = Field(
        default_factory=dict
    )
    """The values of each constructor parameter of a scikit-learn classifier."""
    selection_criterion: Criterion | None = None
    """This model's criterion. Default: the top-level `selection_criterion`."""

    @field_validator("param_grid")
    @classmethod
    def convert_param_grid(cls, param_grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        size = math.prod(map(len, param_grid.values()))
        limits.check_limit(size, limits.MAX_CANDIDATES, "the number of combinations", "List fewer values.")
        converted = convert_scalars(param_grid)
        try:
            json.dumps(converted)
        except TypeError as error:
            raise ValueError(f"{error}. Use numbers, text, booleans, null, lists and mappings.") from error
        return converted


class SchemeSettings(Section):
    """Grouped k-fold instead of leaving out one unit at a time."""

    n_splits: Annotated[int, Field(ge=2)] | None = None
    """Folds of subjects, stimuli or trials (balanced by class); under `subject-stimulus`, of subjects."""
    n_repeats: Annotated[int, Field(ge=1, le=limits.MAX_REPEATS)] = 1
    """Repetitions with other random folds."""


def _expand_names(value: Any) -> Any:
    """Accept a name or a list of names and mappings where a mapping is expected."""
    expanded: dict[Any, Any] = {}
    for item in wrap_scalar(value):
        for name, settings in item.items() if isinstance(item, dict) else [(str(item), None)]:
            if name in expanded:
                raise ValueError(f"{name!r} is listed twice. List it once.")
            expanded[name] = settings
    return expanded


# Keys whose mapping has a short form, with the function that expands it.
SHORT_FORMS = {"models": _expand_names, "cv": _expand_names, "reactivity": _expand_reactivity}


class PublishedScheme(Section):
    """A published result, shown beside the run's own."""

    model: str
    """The paper's best candidate under this scheme, such as `knn(nodes=17)`."""
    accuracy: float
    """Its accuracy, as a fraction."""
    accuracy_std: float
    """The published standard deviation of that accuracy, as a fraction."""
    recall: dict[str, float]
    """The recall of each class, as a fraction."""
    features: list[str]
    """The features that the candidate used."""


class PublishedStudy(Section):
    """The figures of the paper that a config reproduces."""

    citation: str
    """The paper's authors and year, which label its figures."""
    schemes: dict[Scheme, PublishedScheme]
    """The published result under each cross-validation scheme."""


def _check_nodes(name: str, nodes: list[int], spec: ModelSpec | None) -> None:
    if not (spec and spec.nodes):
        *names, last_name = (item.name for item in MODELS.values() if item.nodes)
        raise make_key_error(name, f"`nodes` applies to {', '.join(names)} and {last_name} only. Remove it.")
    if min(nodes) < spec.nodes.minimum:
        raise make_key_error(name, f"nodes={min(nodes)} is too few. Use at least {spec.nodes.minimum}.")


class TableConfig(Section):
    """An experiment on a feature table."""

    data: DataSettings
    """The table, and the role of each column."""
    preprocessing: PreprocessingSettings = Field(default_factory=PreprocessingSettings)
    """Data reduction."""
    models: Annotated[dict[str, ModelSettings], Field(min_length=1), BeforeValidator(_expand_names)] = Field(
        default_factory=lambda: dict.fromkeys(("lda", "qda", "knn"), ModelSettings())
    )
    """`lda`, `qda`, `knn`, `mlp`, `rbfn`, `svm`, `logistic`, `random-forest`, `shrinkage-lda`, or any
    other name with an `estimator`."""
    cv: (
        Annotated[dict[Scheme, SchemeSettings], Field(min_length=1), BeforeValidator(_expand_names)] | None
    ) = None
    """A list of schemes, or a mapping to their settings. Default: `subject`, and `subject-stimulus` if the
    design allows it."""
    feature_selection: Choices[Literal["none", SearchMethod, VotedSubset]] = ["none"]
    """`majority` and `intersection` are voted by all folds, and need `non-nested` tuning."""
    feature_subsets: dict[str, Choices[str]] = Field(default_factory=dict)
    """Named fixed subsets (names or `*` patterns), evaluated beside `feature_selection`."""
    selection_criterion: Criterion = "auto"
    """Scores a subset on the training rows, or by `n_inner_splits` folds of them. `auto` takes the folds
    for a model that could memorise the training rows."""
    min_features: PositiveInt = 1
    """The fewest features that a search may select."""
    max_features: PositiveInt | None = None
    """The most features that a search may select."""
    tuning: Choices[Tuning] = ["nested"]
    """`non-nested` chooses on the validation score, as published, and is optimistic."""
    n_tuning_groups: Annotated[int, Field(ge=2)] = 10
    """Groups of outer folds that share their nested tuning."""
    n_inner_splits: Annotated[int, Field(ge=2)] = 5
    """Inner folds of each tuning group."""
    scoring: Scoring = "balanced_accuracy"
    """The score that prediction, selection, tuning and tests use."""
    complete_case_analysis: bool = False
    """Repeats the run on the subjects without missing values, in `complete_case/`."""
    n_permutations: Annotated[int, Field(ge=0, le=limits.MAX_PERMUTATIONS)] = 0
    """Label permutations of the whole procedure; at least 20 under `label-dependent` reactivity."""
    seed: Seed = 0
    """The seed of folds, starting values and permutations."""
    published: PublishedStudy | None = None
    """Published figures to show beside the results; the shipped studies set it."""

    @field_validator("models")
    @classmethod
    def check_models(cls, models: dict[str, ModelSettings], info: ValidationInfo) -> dict[str, ModelSettings]:
        if not info.context:
            return models  # a stored config, whose own estimator may have a name that is now reserved
        for name, settings in models.items():
            spec = MODELS.get(name)
            if settings.estimator and (spec or name == BEST):
                raise make_key_error(name, "this name is reserved. Give the estimator another name.")
            if not (settings.estimator or spec):
                remedy = f"{suggest_name(name, list(MODELS))} Any other name needs `estimator`."
                raise make_key_error(name, f"unknown model. {remedy}")
            if settings.param_grid and spec and spec.is_compiled:
                raise make_key_error(
                    name, "`param_grid` applies to scikit-learn classifiers only. Remove it."
                )
            if settings.nodes:
                _check_nodes(name, settings.nodes, spec)
        return models

    @model_validator(mode="after")
    def check_feature_selection(self) -> Self:
        if self.max_features and self.min_features > self.max_features:
            message = f"{self.min_features} exceeds max_features={self.max_features}. Lower it."
            raise make_key_error("min_features", message)
        for name in self.feature_subsets:
            if name in (BEST, "none", *SEARCH_METHODS, *VOTED_SUBSETS):
                raise make_key_error("feature_subsets", f"the name {name!r} is reserved. Rename the subset.")
        if self.voted_subsets and not self.searches:
            message = f"{self.voted_subsets[0]} is voted from a search. Add sfs, sbs, sffs or sbfs."
            raise make_key_error("feature_selection", message)
        if self.voted_subsets and "non-nested" not in self.tuning:
            message = (
                f"{self.voted_subsets[0]} has seen every validation row, so it has no nested score. "
                "Add non-nested to `tuning`, or set `feature_selection` without majority and intersection."
            )
            raise make_key_error("feature_selection", message)
        return self

    def get_model_spec(self, model: str) -> ModelSpec:
        estimator = self.models[model].estimator
        return ModelSpec(model, model, estimator=estimator) if estimator else MODELS[model]

    def expand_grid(self, model: str) -> list[dict[str, Any]]:
        """Return the parameters of each candidate of `model`."""
        settings, nodes = self.models[model], self.get_model_spec(model).nodes
        if nodes:
            return [{"nodes": count} for count in sorted(settings.nodes or nodes.default)]
        grid = settings.param_grid
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    def get_criterion(self, model: str) -> Criterion:
        return self.models[model].selection_criterion or self.selection_criterion

    @property
    def searches(self) -> list[str]:
        return [method for method in self.feature_selection if method in SEARCH_METHODS]

    @property
    def voted_subsets(self) -> list[str]:
        return [method for method in self.feature_selection if method in VOTED_SUBSETS]

    @property
    def permutation_count(self) -> int:
        """`n_permutations`, raised to the minimum that label-dependent reactivity requires."""
        minimum = MIN_LABEL_DEPENDENT_PERMUTATIONS if self.preprocessing.is_label_dependent else 0
        return max(self.n_permutations, minimum)
