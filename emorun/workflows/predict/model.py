"""A trained model, and its predictions for new data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.config.table import TableConfig
from emorun.core.errors import InputError, format_names
from emorun.models.base import Classifier
from emorun.report.document import format_percent
from emorun.storage.model_file import ModelScore, SpeechPipeline, StoredModel, write_model
from emorun.workflows.predict.table import predict_table

if TYPE_CHECKING:
    from emorun.models.svm import FittedSvm

# The keys of `data` that describe a file, and not the model.
LAYOUT_KEYS = (
    *("sheet", "decimal", "na_values", "wide_format"),
    *("subject_column", "stimulus_column", "trial_column", "block_column", "interval_column"),
)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """Preprocessing, features and classifier, as `train_model` and `load_model` return them.

    Attributes
    ----------
    candidate : str
    feature_names, class_names : tuple of str
    score : ModelScore
        Has the fields `scheme`, `scoring`, `value`, `ci_lower`, `ci_upper` and `chance_score`.
    versions : dict of str

    Examples
    --------
    >>> from emorun import train_model
    >>> from emorun.datasets.tables.synthetic import simulate_physiology
    >>> model = train_model(simulate_physiology(8), models=["lda"], cv=["subject"])
    >>> predictions = model.predict(simulate_physiology(2, seed=1), threshold=0.7)
    >>> predictions.loc[4:5, ["y_pred", "confidence", "rejected"]].round(2)
        y_pred  confidence  rejected
    4  neutral        1.00     False
    5      NaN        0.64      True
    """

    stored: StoredModel
    classifier: Classifier

    def __repr__(self) -> str:
        return f"<TrainedModel {self.candidate}: {format_names(self.class_names)}>"

    @property
    def candidate(self) -> str:
        """The model, its hyperparameters and its selection method."""
        return self.stored.candidate

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The features that prediction needs."""
        return self.stored.feature_names

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes that the model predicts."""
        return self.stored.class_names

    @property
    def score(self) -> ModelScore:
        """The nested cross-validated score."""
        return self.stored.score

    @property
    def versions(self) -> dict[str, str]:
        """The versions of emorun and its libraries at training."""
        return self.stored.versions

    def describe_model(self) -> list[str]:
        """Describe the model, its features, its classes and its score.

        Returns
        -------
        list of str
        """
        score = self.score
        bounds = f"{format_percent(score.ci_lower)} to {format_percent(score.ci_upper)}%"
        interval = "no interval" if math.isnan(score.ci_lower) else f"95% CI {bounds}"
        scheme = f"{score.scheme}, by frame" if self.stored.speech else score.scheme
        features = "MFCCs" if self.stored.speech else format_names(self.feature_names)
        return [
            f"Model: {self.candidate}{', trained on synthetic data' if self.stored.is_synthetic else ''}",
            f"Features ({len(self.feature_names)}): {features}",
            f"Classes: {format_names(self.class_names)}",
            f"Nested cross-validation ({scheme}): {score.scoring.replace('_', ' ')} "
            f"{format_percent(score.value)}% ({interval}; chance {format_percent(score.chance_score)}%)",
        ]

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file atomically.

        Parameters
        ----------
        path : path
        overwrite : bool, default=False
            Whether to replace an existing file.
        """
        write_model(Path(path), self.stored, overwrite)

    def predict(
        self,
        data: str | PathLike[str] | pd.DataFrame,
        *,
        threshold: float = 0.0,
        level: str | None = None,
        overrides: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Predict a table or recordings. A table unlike the training data raises `InputError`.

        Parameters
        ----------
        data : path or DataFrame
            A table; for a speech model, the path of a recording, a directory or a manifest.
        threshold : float, default=0.0
            A row whose confidence is below it is rejected, and has no `y_pred`.
        level : {"frame", "window", "segment"}, optional
            The unit of a speech timeline; by default "window".
        overrides : sequence of str, default=()
            The `--set` values for a table with another layout, such as `["data.sheet=Session2"]`.

        Returns
        -------
        DataFrame
            The ids, `y_pred`, `confidence` and `rejected`; for a table also `n_imputed` and `out_of_range`.
        """
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold={threshold} is not a confidence. Use a value from 0 to 1.")
        overrides = [overrides] if isinstance(overrides, str) else overrides
        source = data if isinstance(data, pd.DataFrame) else _convert_path(data)
        if pipeline := self.stored.table:
            if level:
                raise InputError(f"level={level} applies to speech models only. Remove it.")
            pipeline = replace(pipeline, config=_override_layout(pipeline.config, overrides))
            ids, probabilities = predict_table(self.stored, pipeline, self.classifier, source)
        else:
            from emorun.workflows.predict.speech import predict_speech

            if overrides or isinstance(source, pd.DataFrame):
                raise InputError(
                    "A speech model takes no DataFrame and no --set. Pass the path of a recording, a "
                    "directory or a manifest."
                )
            ids, probabilities = predict_speech(
                cast("SpeechPipeline", self.stored.speech),
                cast("FittedSvm", self.classifier),
                source,
                level or "window",
            )
        return _add_predictions(ids, probabilities, self.class_names, threshold)


def _convert_path(data: object) -> Path:
    if not isinstance(data, str | PathLike):
        raise InputError(
            f"data of type {type(data).__name__} has no column names. Pass a DataFrame or a path."
        )
    return Path(data)


def _override_layout(config: TableConfig, overrides: Sequence[str]) -> TableConfig:
    if not overrides:
        return config
    key_paths = [f"data.{key}" for key in LAYOUT_KEYS]
    for override in overrides:
        if override.partition("=")[0].strip() not in key_paths:
            raise InputError(
                f"--set {override}: the model fixes this setting. Prediction takes {format_names(key_paths)}."
            )
    data = build_config({"data": config.data.model_dump()}, overrides).model_dump()["data"]
    return config.model_copy(update={"data": config.data.model_validate(data)})


def _add_predictions(
    ids: pd.DataFrame, probabilities: np.ndarray, class_names: Sequence[str], threshold: float
) -> pd.DataFrame:
    """A row of NaN `probabilities` has no prediction, and is not rejected."""
    confidence = probabilities.max(axis=1)
    codes = np.where(confidence >= threshold, probabilities.argmax(axis=1), -1)
    return ids.assign(
        y_pred=pd.Series(list(class_names)).array.take(codes, allow_fill=True),
        confidence=confidence,
        rejected=confidence < threshold,
    )
