"""`train` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emorun.cli import options
from emorun.cli.console import print_line
from emorun.core.errors import InputError, format_names

if TYPE_CHECKING:
    import pandas as pd

ReplaceFile = Annotated[
    bool, typer.Option("--overwrite", help="Replace the output file, keeping a copy if it was changed.")
]


def register_commands(app: typer.Typer) -> None:
    app.command("train")(train_final_model)
    app.command("predict")(predict_data)


def train_final_model(
    config_path: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config: table or speech.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
    overwrite: ReplaceFile = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Evaluate, tune and fit a final model, and save it.

    After an interruption, the same command resumes.
    """
    from emorun.config.loader import load_config
    from emorun.storage.model_file import check_output_file
    from emorun.storage.protection import protect_file
    from emorun.workflows.inputs import collect_inputs
    from emorun.workflows.train.checkpoints import open_training
    from emorun.workflows.train.table import build_model

    config = load_config(config_path, overrides or ())
    collect_inputs([config], [config_path]).check_output(output)
    check_output_file(output, overwrite)
    with open_training(config, output, options.create_engine(jobs, scheduler)) as engine:
        model = build_model(config, engine)
        with protect_file(output):
            model.save(output, overwrite=overwrite)
    for line in model.describe_model():
        print_line(line)
    print_line(f"Model file: {output}")


def predict_data(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `emorun train`.")],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A table; for speech a recording, directory or manifest.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="CSV", help="The CSV file to write.")],
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="Reject predictions whose confidence is below this.")
    ] = 0.0,
    level: Annotated[
        str | None, typer.Option(help="The unit of a speech timeline: frame, window (default) or segment.")
    ] = None,
    trusted: Annotated[
        list[str] | None,
        typer.Option("--trust", metavar="TYPE", help="Load this type from outside scikit-learn. Repeatable."),
    ] = None,
    overrides: options.Overrides = None,
    overwrite: ReplaceFile = False,
) -> None:
    """Apply a trained model to new data."""
    from emorun.core.files import open_atomic
    from emorun.storage.csv_files import write_csv
    from emorun.storage.model_file import check_output_file, read_model
    from emorun.storage.protection import InputFiles, protect_file
    from emorun.workflows.inputs import collect_speech_inputs
    from emorun.workflows.predict.model import TrainedModel

    if output.suffix.lower() in (".xlsx", ".xls", ".sav"):
        raise InputError(f"--output {output}: predictions are written as CSV. Use the suffix .csv.")
    InputFiles(lambda: [model_path, data]).check_output(output)
    check_output_file(output, overwrite)
    model = TrainedModel(*read_model(model_path, trusted or ()))
    if model.stored.speech:
        collect_speech_inputs(data).check_output(output)
    for line in model.describe_model():
        print_line(line, is_message=True)
    predictions = model.predict(data, threshold=threshold, level=level, overrides=overrides or ())
    check_output_file(output, overwrite)
    with protect_file(output), open_atomic(output) as file:
        write_csv(file, predictions)
    print_line(_describe_predictions(predictions))
    print_line(f"Predictions: {output}")


def _describe_predictions(predictions: "pd.DataFrame") -> str:
    counts = dict(predictions["y_pred"].value_counts().items())
    parts = [format_names(f"{name} {count}" for name, count in counts.items())]
    other_counts = {
        "rejected": predictions["rejected"].sum(),
        "without speech": predictions["confidence"].isna().sum(),
        "with imputed values": (predictions["n_imputed"] > 0).sum() if "n_imputed" in predictions else 0,
        "out of the training range": predictions["out_of_range"].sum()
        if "out_of_range" in predictions
        else 0,
    }
    parts += [f"{count} {name}" for name, count in other_counts.items() if count]
    return f"Rows: {len(predictions)} ({'; '.join(filter(None, parts))})"
