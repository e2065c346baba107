"""Speaker-independent speech runs on noise: how often the interval lies above chance, and covers it."""

import sys

from benchmarks.calibration import MAX_FALSE_POSITIVE_RATE, MIN_COVERAGE, format_line
from benchmarks.speech_designs import NULL_DESIGNS, evaluate_noise

DATASET_COUNT = 200


def main() -> None:
    header = ["design", "score", "chance", "interval above chance", "coverage"]
    print(f"{format_line(header)}\n{'|---' * len(header)}|")
    failures = []
    for design in NULL_DESIGNS:
        rows = evaluate_noise(design, DATASET_COUNT)
        chance_scores = rows["chance_score"]
        false_positive_rate = (rows["ci_lower"] > chance_scores).mean()
        coverage = chance_scores.between(rows["ci_lower"], rows["ci_upper"]).mean()
        values = (rows["balanced_accuracy"].mean(), chance_scores.mean(), false_positive_rate, coverage)
        print(format_line([design, *(f"{100 * value:.1f}" for value in values)]), flush=True)
        if false_positive_rate > MAX_FALSE_POSITIVE_RATE or coverage < MIN_COVERAGE:
            failures.append(design)
    if failures:
        sys.exit(
            f"More than {MAX_FALSE_POSITIVE_RATE:.1%} of intervals above chance, or less than "
            f"{MIN_COVERAGE:.0%} coverage: {'; '.join(failures)}"
        )


if __name__ == "__main__":
    main()
