"""fold_results.npz: the stored results from which every other file of a run derives."""

from dataclasses import dataclass
from pathlib import Path

from emorun.core.archive import read_archive, write_archive
from emorun.core.errors import InputError
from emorun.evaluation.results import TableResults
from emorun.evaluation.speech_results import SpeechResults
from emorun.storage.directory import OutputDirectory
from emorun.storage.metadata import FORMAT_VERSION, RunInfo

RESULTS_FILE = "fold_results.npz"

Results = TableResults | SpeechResults


@dataclass(frozen=True)
class StoredRun:
    info: RunInfo
    results: Results


def save_run(directory: OutputDirectory, run: StoredRun) -> None:
    with directory.open_file(RESULTS_FILE) as file:
        write_archive(file, run, "results", FORMAT_VERSION)


def load_run(path: Path) -> StoredRun:
    """Read the stored results of the output directory `path`."""
    if not (path / RESULTS_FILE).is_file():
        raise InputError(
            f"{path}: {RESULTS_FILE} not found. Pass the output directory of a finished run; "
            "an interrupted run resumes with its own command."
        )
    return read_archive(path / RESULTS_FILE, {"results": StoredRun}, FORMAT_VERSION)
