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
from emorun.errors import InputError, format_names
from emorun.experiment.prediction.table import predict_table
from emorun.models.base import Classifier
from emorun.output.document import format_percent
from emorun.output.model_file import ModelScore, SpeechPipeline, StoredModel, write_model

if TYPE_CHECKING:
    from emorun.models.svm import SvmClassifier

# The keys of `data` that describe a file, and not the model.
LAYOUT_KEYS = (
    *("sheet", "decimal", "na_values", "wide_format"),
    *("subject_column", "stimulus_column", "trial_column", "block_column", "interval_column"),
)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """Preprocessing, features and classifier, as `train_model` and `load_model` return them."""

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
        """Return lines on the model, its features, its classes and its score."""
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
        """Write the model file atomically. An existing file is replaced only with `overwrite`."""
        write_model(Path(path), self.stored, overwrite)

    def predict(
        self,
        data: str | PathLike[str] | pd.DataFrame,
        *,
        threshold: float = 0.0,
        level: str | None = None,
        overrides: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Return ids, `y_pred`, `confidence` and `rejected` for a table or for recordings.

        A table also gets `n_imputed` and `out_of_range`; one that the model cannot judge raises InputError.
        A row whose confidence is below `threshold` is rejected, and has no `y_pred`. `level` is the unit of
        a speech timeline: frame, window (the default) or segment. `overrides` describe a table whose layout
        differs from that of training, such as `["data.sheet=Session2"]`.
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
            from emorun.experiment.prediction.speech import predict_speech

            if overrides or isinstance(source, pd.DataFrame):
                raise InputError(
                    "A speech model takes no DataFrame and no --set. Pass the path of a recording, a "
                    "directory or a manifest."
                )
            ids, probabilities = predict_speech(
                cast("SpeechPipeline", self.stored.speech),
                cast("SvmClassifier", self.classifier),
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
