"""Rows that occur under several subject ids, which would put one recording on both sides of a split.

Rows also coincide by chance, where features are few, discrete or missing. So each shared row is weighed by
the probability of that: the product of the frequencies of its values among the distinct rows.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, format_names
from emorun.datasets.tables.design_columns import hash_values
from emorun.readers.tables.table import Table

# The expected number of coincidences in a table below which one counts as a copy.
_MAX_CHANCE = 1e-6
_MAX_CHANCE_OF_SEVERAL = 1e-4
# A row that more subjects share can be a placeholder, such as the column means.
_MAX_COPIES = 3
_MAX_WEIGHED_FEATURES = 64
_BLOCK_CELLS = 1_000_000


def check_duplicate_rows(dataset: Dataset, table: Table) -> Dataset:
    """Refuse rows that were copied between subjects. `table` has the rows of `dataset`.

    A single shared row, which can be a placeholder for missing values, is only added to the notes.
    """
    # Single precision also matches a copy whose last digits a spreadsheet dropped.
    with np.errstate(over="ignore"):
        X = dataset.X.astype(np.float32)
    rows = np.flatnonzero(~np.isnan(X).all(axis=1))
    cells = pd.DataFrame({"row": rows, "subject": dataset.subjects[rows]})
    cells["pattern"] = pd.factorize(_hash_rows(X)[rows])[0]
    # A cell is a distinct row (a pattern) within one subject.
    cells = cells.groupby(["pattern", "subject"], sort=False)["row"].agg(row="first", count="size")
    cells = cells.reset_index()
    subject_counts = np.bincount(cells["pattern"])
    # What most subjects share describes the design or the stimulus.
    max_sharing = max(_MAX_COPIES, (len(dataset.subject_names) - 1) // 2)
    is_shared = (subject_counts > 1) & (subject_counts <= max_sharing)
    if not (subject_counts > 1).any():
        return dataset

    log_chances = _estimate_log_chances(X, cells.drop_duplicates("pattern")["row"].to_numpy())
    is_distinctive = log_chances + 2 * math.log(len(rows)) < math.log(_MAX_CHANCE)
    sizes = np.bincount(dataset.subjects[rows])
    is_copy = is_shared & is_distinctive & (subject_counts <= _MAX_COPIES)
    copies = cells[is_copy[cells["pattern"]]]
    if is_copy.sum() < 2 and not (sizes[copies["subject"]] == 1).any():
        copied_sets = _find_copied_sets(cells, sizes, is_shared, is_distinctive, log_chances)
        copies = copied_sets if len(copied_sets) else _find_copied_subjects(cells, sizes, max_sharing)
    if len(copies):
        raise _make_copy_error(copies, dataset, table)
    if count := cells["count"][(is_shared & is_distinctive)[cells["pattern"]]].sum():
        note = f"Some rows had the same features as a row of another subject, and were kept (n = {count})."
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset


def _hash_rows(X: np.ndarray) -> np.ndarray:
    multipliers = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    blocks = np.array_split(X, 1 + X.size // _BLOCK_CELLS)
    return np.concatenate([(hash_values(block) * multipliers).sum(axis=1) for block in blocks])


def _estimate_log_chances(X: np.ndarray, distinct_rows: np.ndarray) -> np.ndarray:
    """Return the log probability that another row equals each of `distinct_rows`, for independent features.

    A value counts once per row, since features that fail or saturate together are not independent.
    """
    columns = np.linspace(0, X.shape[1] - 1, min(X.shape[1], _MAX_WEIGHED_FEATURES)).astype(int)
    values = X[np.ix_(distinct_rows, columns)]
    log_frequencies = np.empty(values.shape, np.float32)
    for index, column in enumerate(values.T):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_frequencies[:, index] = np.log(np.bincount(codes) / len(codes))[codes]
    log_frequencies = np.take_along_axis(log_frequencies, values.argsort(axis=1), axis=1)
    values.sort(axis=1)
    is_counted = ~np.isnan(values)
    is_counted[:, 1:] &= values[:, 1:] != values[:, :-1]
    return log_frequencies.sum(axis=1, where=is_counted, dtype=np.float64)


def _find_copied_sets(
    cells: pd.DataFrame,
    sizes: np.ndarray,
    is_shared: np.ndarray,
    is_distinctive: np.ndarray,
    log_chances: np.ndarray,
) -> pd.DataFrame:
    """Return the cells of patterns that the same subjects share in greater number than chance allows."""
    patterns = cells["pattern"].to_numpy()
    subject_sets = np.zeros(len(is_shared), np.uint64)
    np.add.at(subject_sets, patterns, pd.util.hash_array(cells["subject"].to_numpy() + 1))
    sets = pd.factorize(subject_sets)[0]
    set_sizes = np.bincount(sets)

    # Dependent or clustered features coincide more often than their frequencies imply. The coincidences
    # within subjects, and the isolated ones between subjects, show how often.
    is_repeated = cells["count"].to_numpy() > 1
    within_rate = (is_repeated & ~is_distinctive[patterns]).sum() / max((sizes * (sizes - 1)).sum() / 2, 1)
    between_rate = (is_shared & ~is_distinctive & (set_sizes[sets] == 1)).sum() / (sizes.sum() ** 2 / 2)
    with np.errstate(divide="ignore"):
        floor = np.log(max(within_rate, between_rate))
    log_chances = np.where(is_distinctive, log_chances, np.maximum(log_chances, floor))

    is_coincident = is_repeated | (np.bincount(patterns) > 1)[patterns]
    coincidence_counts = np.bincount(cells["subject"], is_coincident)
    candidates = cells[(is_shared & (set_sizes[sets] > 1))[patterns]]
    subjects, candidate_patterns = candidates["subject"].to_numpy(), candidates["pattern"].to_numpy()
    # The probability that a subject of this size has the pattern, among the ways to choose the patterns.
    members = candidates.assign(
        set=sets[candidate_patterns],
        log_chance=np.minimum(np.log(sizes[subjects]) + log_chances[candidate_patterns], 0),
        size=sizes[subjects],
        coincidences=coincidence_counts[subjects],
    )
    by_member = members.groupby(["set", "subject"]).agg(
        log_chance=("log_chance", "sum"), size=("size", "first"), coincidences=("coincidences", "first")
    )
    by_set = by_member.groupby("set").agg({"log_chance": "max", "size": "min", "coincidences": "min"})
    counts = set_sizes[by_set.index]
    log_choices = [_log_binomial(size, count) for size, count in zip(by_set["size"], counts, strict=True)]
    log_expected = by_set["log_chance"] + log_choices + 2 * math.log(len(sizes))
    # Chance spreads a subject's coincidences over many other subjects.
    is_copied = (log_expected < math.log(_MAX_CHANCE_OF_SEVERAL)) & (2 * counts > by_set["coincidences"])
    return candidates[members["set"].isin(by_set.index[is_copied])]


def _find_copied_subjects(cells: pd.DataFrame, sizes: np.ndarray, max_sharing: int) -> pd.DataFrame:
    """Return the cells of a subject and their complete copy, whose single rows may all be common."""
    from scipy.special import gammaln

    patterns, subjects, counts = (cells[name].to_numpy() for name in ("pattern", "subject", "count"))
    digests = np.zeros(len(sizes), np.uint64)
    np.add.at(digests, subjects, pd.util.hash_array(patterns + 1) * counts.astype(np.uint64))
    groups = pd.factorize(digests)[0]
    # The multinomial probability of a subject's rows, at the highest of three estimates of each frequency.
    within_rate = (counts * (counts - 1)).sum() / max((sizes * (sizes - 1)).sum(), 1)
    own_frequencies = (counts - 1) / np.maximum(sizes[subjects] - 1, 1)
    frequencies = np.maximum(np.bincount(patterns, counts)[patterns] / sizes.sum(), own_frequencies)
    log_terms = counts * np.log(np.maximum(frequencies, within_rate)) - gammaln(counts + 1)
    log_expected = gammaln(sizes + 1) + np.bincount(subjects, log_terms) + 2 * math.log(len(sizes))
    group_sizes = np.bincount(groups)[groups]
    is_copied = (
        (group_sizes > 1) & (group_sizes <= max_sharing) & (log_expected < math.log(_MAX_CHANCE_OF_SEVERAL))
    )
    return cells[groups[subjects] == (groups[is_copied.argmax()] if is_copied.any() else -1)]


def _log_binomial(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _make_copy_error(copies: pd.DataFrame, dataset: Dataset, table: Table) -> InputError:
    copies = copies.sort_values(["subject", "row"])
    originals = copies.groupby("pattern")["row"].transform("first")
    pairs = pd.DataFrame({"original": originals, "copy": copies["row"]})[originals != copies["row"]]
    counts = pairs.groupby([dataset.subjects[pairs["copy"]], dataset.subjects[pairs["original"]]]).size()
    names = dataset.subject_names
    descriptions = [
        f"{names[copy]!r} repeats {count} of {names[original]!r}"
        for (copy, original), count in zip(counts.index, counts, strict=True)
    ]
    original, copy = map(table.locate_row, pairs.iloc[0])
    return InputError(
        f"{copy} has the same features as {original.rpartition(', ')[2]}, which belongs to another subject, "
        "so a model would be tested on its training rows. Repeated rows by subject: "
        f"{format_names(descriptions, 10)}. Remove the copies, or list their subjects in data.exclude. "
        "If the values stand for missing ones, leave the cells empty."
    )
