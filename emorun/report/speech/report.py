"""The report of a speech experiment."""

from emorun.core.errors import format_names
from emorun.evaluation.speech_results import SpeechResults
from emorun.features.mfcc import FRAME_SECONDS, HOP_SECONDS, N_MFCC
from emorun.report.blocks import (
    Caveat,
    build_exclusion_table,
    build_provenance,
    format_title,
    join_sections,
    make_facts,
    make_table,
    select_rows,
)
from emorun.report.document import Block, Paragraph, Report, TextTable, format_percent
from emorun.report.references import list_references
from emorun.report.speech.caveats import describe_known_speakers
from emorun.report.speech.figures import draw_figures
from emorun.report.speech.methods import build_methods, format_folds, format_frames, format_sample
from emorun.report.speech.score_tables import list_score_tables
from emorun.report.speech.summary import SYNTHETIC_NOTICE, describe_comparisons, format_finding, list_caveats
from emorun.storage.metadata import RunInfo
from emorun.tables.types import Tables

_CHOICE_CAVEAT = (
    "Every reduction rate and threshold is shown as tested. The best of them is optimistic, since picking it "
    "is a choice on the test frames."
)


def build_report(results: SpeechResults, tables: Tables, info: RunInfo) -> Report:
    figures = draw_figures(results, tables)
    blocks = join_sections(
        {
            "Design": _build_design(results),
            "Assumptions and limits": [Caveat(sentence) for sentence in _list_assumptions(results)],
            "Scores": [
                *map(Paragraph, describe_comparisons(results, tables)),
                *list_score_tables(results, tables),
                _build_speaker_table(results, tables),
                _build_class_table(tables),
            ],
            "Rejection": [
                figures["accuracy_by_threshold"],
                figures["f1_by_threshold"],
                figures["risk_coverage"],
                figures.get("risk_coverage_true_labels"),
                figures["confidence"],
                figures["timeline"],
            ],
            "Model size": [figures["training_size"]],
            "Provenance": build_provenance(results.config, info),
        }
    )
    methods = build_methods(results, tables, info)
    title = format_title(info, results.dataset.frames.is_synthetic)
    return Report(title, format_finding(results, tables), blocks, methods, list_references(methods))


def _build_design(results: SpeechResults) -> list[Block]:
    config, dataset, frames = results.config, results.dataset, results.dataset.frames
    selection = format_names(candidate.format_name() for candidate in results.candidates)
    if len(results.candidates) > 1:
        selection += ". A number is the share of training frames removed."
    facts = {
        "Data": f"{'Synthetic' if frames.is_synthetic else frames.source}: {format_sample(dataset)}",
        "Frames": format_frames(dataset),
        "Features": f"{N_MFCC} MFCCs of {1000 * FRAME_SECONDS:g} ms frames, every {1000 * HOP_SECONDS:g} ms",
        "Preparation": " ".join(frames.notes),
        "Model": f"RBF support vector machine, C = {config.svm.C:g}, γ = {config.svm.gamma:g}",
        "Selection": selection,
        "Evaluation": f"{config.evaluation}: {format_folds(results)}",
    }
    return [make_facts(facts), build_exclusion_table(frames.exclusions)]


def _list_assumptions(results: SpeechResults) -> list[str]:
    notices = [SYNTHETIC_NOTICE] if results.dataset.frames.is_synthetic else []
    return [
        *notices,
        *describe_known_speakers(results.config),
        *list_caveats(results),
        _CHOICE_CAVEAT,
    ]


def _build_speaker_table(results: SpeechResults, tables: Tables) -> TextTable:
    scoring = results.config.scoring
    scores = select_rows(tables["accuracy"], level="frame").groupby("speaker", sort=False)[scoring]
    return make_table(
        f"Frame {scoring.replace('_', ' ')} (%) of each speaker",
        ["speaker", *(candidate.format_name() for candidate in results.candidates)],
        [[str(speaker), *map(format_percent, values)] for speaker, values in scores],
        file_name="accuracy.csv",
        is_collapsed=True,
    )


def _build_class_table(tables: Tables) -> TextTable:
    table = select_rows(tables["per_class"], instance_selection="none", level="frame")
    rows = [
        [name, f"{support:,}", *map(format_percent, values)]
        for name, support, *values in table[["class", "support", "recall", "precision", "f1"]].to_numpy()
    ]
    header = ["class", "frames", "recall", "precision", "F1"]
    caption = "Scores (%) of each class, unreduced model"
    return make_table(caption, header, rows, file_name="per_class.csv", is_collapsed=True)
