"""Evaluates and trains small experiments in this process."""

from dataclasses import replace

import emorun
from emorun.config.loader import build_config
from emorun.engine.executor import Engine
from emorun.report.document import Paragraph, TextTable
from emorun.report.table.presenter import build_summary, build_tables
from emorun.storage import model_file
from emorun.workflows.run.table import prepare_table_experiment


def evaluate_table(frame, **settings):
    """Return the fold results of an experiment on `frame`."""
    config = build_config(settings, replacements={("data", "path"): "DataFrame"})
    return prepare_table_experiment(config, frame).evaluate(Engine())


def summarize_table(frame, **settings):
    """Return the text tables of the summary, and its sentences."""
    results = evaluate_table(frame, **{"models": ["lda"], "cv": ["subject"], **settings})
    blocks = build_summary(results, build_tables(results))
    sentences = "\n".join(block.text for block in blocks if isinstance(block, Paragraph))
    return [block for block in blocks if isinstance(block, TextTable)], sentences


def train_quickly(source, **settings):
    """Train on few folds, in this process."""
    defaults = {"models": "lda", "cv": {"subject": {"n_splits": 2}}, "n_inner_splits": 2}
    return emorun.train_model(source, jobs=1, **(defaults | settings))


def write_changed(path, model, **changes):
    stored = replace(model.stored, table=replace(model.stored.table, **changes))
    model_file.write_model(path, stored, overwrite=True)
