"""`run`, `reproduce` and `report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emorun.cli import options
from emorun.cli.console import print_results

if TYPE_CHECKING:
    from emorun.config.loader import Config
    from emorun.engine.executor import Engine
    from emorun.report.writer import RunOutput


def register_commands(app: typer.Typer) -> None:
    app.command("reproduce")(reproduce_study)
    app.command("run")(run_configs)
    app.command("report")(rebuild_report)


def run_configs(
    config_paths: Annotated[list[Path], typer.Argument(metavar="CONFIG", help="YAML configs.")],
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Output directory; for several configs, their parent. Default: results/<name>-<hash>.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Run an experiment, or a batch of them.

    A batch starts once every config is valid, and continues past a run that fails.
    After an interruption, the same command resumes.
    """
    from emorun.cli.batch import run_batch
    from emorun.config.loader import load_config

    engine = options.create_engine(jobs, scheduler)
    if len(config_paths) > 1:
        raise typer.Exit(run_batch(config_paths, overrides or (), engine, output, overwrite))
    [path] = config_paths
    run_config(load_config(path, overrides or ()), path.stem, engine, output, overwrite, [path])


def reproduce_study(
    study: Annotated[str, typer.Argument(help="`kolodyazhniy` (physiology) or `meudt` (speech).")],
    data: Annotated[Path | None, typer.Option(help="A table or a manifest. Default: synthetic data.")] = None,
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
    output: options.OutputDirectory = None,
    overwrite: options.Overwrite = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a whole published study, on synthetic data or on yours."""
    from emorun.config.loader import get_study_path, load_config

    path = get_study_path(study)
    config = load_config(path, overrides or (), directory=Path(), input_path=data)
    run_config(config, path.stem, options.create_engine(jobs, scheduler), output, overwrite, [path])


def rebuild_report(
    directory: Annotated[Path, typer.Argument(help="The output directory of a finished run.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: DIRECTORY itself.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Rebuild the tables and the report of a finished run."""
    from emorun.workflows.run.runner import rebuild_outputs

    print_output(*rebuild_outputs(directory, output, overwrite))


def run_config(
    config: "Config",
    name: str,
    engine: "Engine",
    output: Path | None,
    overwrite: bool,
    input_paths: Sequence[Path],
) -> None:
    """Run one experiment, and print its summary. `input_paths` are the files that `config` came from."""
    from emorun.workflows.inputs import collect_inputs
    from emorun.workflows.run.runner import execute_experiment, prepare_experiment

    experiment, inputs = prepare_experiment(config, engine), collect_inputs([config], input_paths)
    print_output(*execute_experiment(experiment, name, engine, output, overwrite, inputs=inputs))


def print_output(output: "RunOutput", directory: Path) -> None:
    print_results(output.summary, directory)
