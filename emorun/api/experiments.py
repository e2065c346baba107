"""The Python API: experiments in, DataFrames out."""

from collections.abc import Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emorun.config.loader import Config, build_config, load_config
from emorun.core.errors import InputError
from emorun.engine.executor import Engine
from emorun.report.writer import COMPLETE_CASE_PREFIX, RunOutput, present_run
from emorun.storage.metadata import create_run_info
from emorun.storage.protection import InputFiles
from emorun.storage.runs import load_run
from emorun.tables.types import Tables
from emorun.workflows.inputs import collect_inputs
from emorun.workflows.run.runner import evaluate_experiment, execute_experiment, prepare_experiment

ConfigSource = str | PathLike[str] | Mapping[str, Any]


def run_experiment(
    source: ConfigSource | pd.DataFrame,
    config: ConfigSource | None = None,
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Tables:
    """Run an experiment, and return its result tables. Invalid input raises `InputError`.

    Parameters
    ----------
    source : path, mapping or DataFrame
        A YAML file, a mapping of config keys, or the data. Paths in a mapping are relative to the working
        directory.
    config : path or mapping, optional
        The config of a DataFrame `source`, which replaces its `data.path`.
    output : path, optional
        The output directory, as for `emorun run`. Without it no file is written.
    overwrite : bool, default=False
        Whether to replace another run in `output`. Changed files are kept.
    jobs : int, optional
        The number of worker processes; by default all available cores.
    scheduler : str, optional
        The address of a Dask scheduler that runs the tasks.
    **settings
        Top-level config keys. `data`, `audio`, `preprocessing` and `svm` are merged into those sections.
        A range, an array or an Index is read as a list.

    Returns
    -------
    dict of DataFrame
        One table for each CSV file of the run, by name: `accuracy`, `predictions` and others.

    Examples
    --------
    >>> from emorun import run_experiment
    >>> from emorun.datasets.tables.synthetic import simulate_physiology
    >>> tables = run_experiment(simulate_physiology(8), models=["lda", "qda"], cv=["subject"])
    >>> tables["accuracy"]["model"].tolist()
    ['lda', 'qda', 'best']
    """
    resolved, name, frame = resolve_config(source, config, settings, jobs)
    engine = Engine(jobs, scheduler)
    experiment = prepare_experiment(resolved, engine, frame)
    if output is not None:
        inputs = collect_call_inputs(resolved, source, config)
        run_output, _ = execute_experiment(experiment, name, engine, Path(output), overwrite, inputs=inputs)
        return _flatten_tables(run_output)
    run = evaluate_experiment(
        experiment, create_run_info(resolved, name, experiment.compute_data_digest()), engine
    )
    return _flatten_tables(present_run(run))


def load_results(directory: str | PathLike[str]) -> Tables:
    """Return the tables of a finished run, derived from its stored fold results.

    Parameters
    ----------
    directory : path
        The output directory of the run.

    Returns
    -------
    dict of DataFrame
        The tables that `run_experiment` returned.

    Examples
    --------
    >>> from emorun import load_results, run_experiment
    >>> from emorun.datasets.tables.synthetic import simulate_physiology
    >>> tables = run_experiment(simulate_physiology(8), models=["lda"], cv=["subject"], output="results")
    >>> load_results("results")["accuracy"].equals(tables["accuracy"])
    True
    """
    return _flatten_tables(present_run(load_run(Path(directory))))


def resolve_config(
    source: ConfigSource | pd.DataFrame,
    config: ConfigSource | None,
    settings: dict[str, Any],
    jobs: int | None,
) -> tuple[Config, str, pd.DataFrame | None]:
    """Check the arguments of an API call, and return its config, the config's name and its DataFrame."""
    frame = source if isinstance(source, pd.DataFrame) else None
    if frame is None and config is not None:
        raise InputError("`config` applies only where `source` is a DataFrame. Pass one config.")
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(
            f"jobs={jobs!r} is not a number of processes. Use at least 1, or None for all cores."
        )
    config_source = ({} if config is None else config) if isinstance(source, pd.DataFrame) else source
    replacements = _list_replacements(_convert_setting(settings))
    if frame is not None:
        replacements["data", "path"] = "DataFrame"
    if isinstance(config_source, Mapping):
        return build_config(_convert_setting(config_source), replacements=replacements), "experiment", frame
    if not isinstance(config_source, str | PathLike):
        raise InputError(
            f"A value of type {type(config_source).__name__} is not a config. Pass a YAML file or a mapping, "
            "and pass data as a pandas DataFrame in `source`."
        )
    path = Path(config_source)
    return load_config(path, replacements=replacements), path.stem, frame


def collect_call_inputs(config: Config, *arguments: object) -> InputFiles:
    """Return the files of `config`, and those among the `arguments` of an API call."""
    return collect_inputs(
        [config], [Path(item).absolute() for item in arguments if isinstance(item, str | PathLike)]
    )


def _convert_setting(value: Any) -> Any:
    """Replace each range, array and pandas Index or Series in `value` by a list."""
    if isinstance(value, Mapping):
        return {key: _convert_setting(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | pd.Index | pd.Series):
        return value.tolist()
    return list(value) if isinstance(value, range) else value


def _list_replacements(settings: dict[str, Any]) -> dict[tuple[str, ...], Any]:
    replacements: dict[tuple[str, ...], Any] = {}
    for key, value in settings.items():
        if key in ("data", "audio", "preprocessing", "svm") and isinstance(value, Mapping):
            replacements |= {(key, name): item for name, item in value.items()}
        else:
            replacements[key,] = value
    return replacements


def _flatten_tables(output: RunOutput) -> Tables:
    complete_case_tables = output.complete_case.tables if output.complete_case else {}
    return output.tables | {
        COMPLETE_CASE_PREFIX + name: table for name, table in complete_case_tables.items()
    }
