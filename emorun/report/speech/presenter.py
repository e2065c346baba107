"""The `Presenter` of a speech experiment."""

from emorun.evaluation.speech_results import SpeechResults
from emorun.report.document import Report
from emorun.report.speech.summary import build_summary
from emorun.storage.metadata import RunInfo
from emorun.tables.speech.tables import TABLE_NAMES, build_tables
from emorun.tables.types import Tables

__all__ = ["TABLE_NAMES", "build_report", "build_summary", "build_tables", "describe_run"]


def build_report(results: SpeechResults, tables: Tables, info: RunInfo) -> Report:
    # A run without an output directory needs no figures.
    from emorun.report.speech.report import build_report

    return build_report(results, tables, info)


def describe_run(results: SpeechResults) -> dict[str, object]:
    """Return the design and the counts of work."""
    frames = results.dataset.frames
    return {
        "synthetic": frames.is_synthetic,
        "n_frames": len(frames.y),
        "n_segments": len(results.dataset.segment_files),
        "n_speakers": len(frames.subject_names),
        "classes": list(frames.class_names),
        "n_folds": len(results.folds),
        "n_candidates": len(results.candidates),
        "n_fits": results.n_fits,
        "n_selection_runs": len(results.folds) * (len(results.candidates) - 1),
        "notes": [*frames.notes, *results.notes],
    }
