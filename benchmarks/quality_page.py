"""The quality page of 30 subjects with an hour each of ECG, EDA and respiration at 1000 Hz, in Chromium."""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import edfio
import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks.extraction import SAMPLING_RATE, simulate_hour
from benchmarks.measurement import EMORUN, measure_process, report_target

SUBJECT_COUNT = 30
REPEAT_COUNT = 5
CONFIG = "recordings: {path: events.csv, channels: {ecg: ecg, eda: eda, resp: rsp}}"
# Resolves after the frame in which the signals of the selected trial are painted.
WAIT_UNTIL_DRAWN = """async () => {
  do await new Promise(requestAnimationFrame);
  while (document.getElementById("signals").ariaBusy !== "false");
  await new Promise(requestAnimationFrame);
  if (!document.querySelector(".panel")) throw new Error("No signal was drawn.");
}"""


def write_study(directory: Path) -> None:
    """Write one recording, a link to it for each subject, and 20 trials for each."""
    hour = simulate_hour()
    signals = [edfio.EdfSignal(hour[name].to_numpy(), SAMPLING_RATE, label=name) for name in hour]
    edfio.Edf(signals).write(directory / "hour.edf")
    for subject in range(SUBJECT_COUNT):
        os.link(directory / "hour.edf", directory / f"{subject}.edf")
    events = [
        {"file": f"{subject}.edf", "subject": subject, "emotion": "abcd"[trial % 4]}
        | {"onset": 180 * trial + 60, "duration": 120, "baseline_onset": 180 * trial, "baseline_duration": 60}
        for subject in range(SUBJECT_COUNT)
        for trial in range(20)
    ]
    pd.DataFrame(events).to_csv(directory / "events.csv", index=False)
    (directory / "config.yaml").write_text(CONFIG)


def write_single_file(page_path: Path) -> Path:
    """Write the page with every data file embedded as inert text: a lower bound for a one-file design."""
    blocks = "".join(
        f'<script type="text/plain">{path.read_text()}</script>'
        for path in sorted(page_path.parent.glob("quality_data/*"))
    )
    path = page_path.with_name("single.html")
    path.write_text(page_path.read_text("utf-8").replace("</body>", f"{blocks}</body>"), "utf-8")
    return path


def measure_action(page: Page, run_action: Callable[[], object]) -> float:
    """Return the seconds from the start of `run_action` until the signals are drawn."""
    start_time = time.perf_counter()
    run_action()
    page.evaluate(WAIT_UNTIL_DRAWN)
    return time.perf_counter() - start_time


def measure_session(path: Path) -> tuple[float, float, float]:
    """In a new browser, time the opening, the change to another subject, and the view of the whole hour."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        return (
            measure_action(page, lambda: page.goto(path.as_uri())),
            measure_action(page, lambda: page.keyboard.press("End")),
            measure_action(page, lambda: page.keyboard.press("r")),
        )


def measure_quality_page() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_study(directory)
        run = measure_process(
            [*EMORUN, "extract", directory / "config.yaml", "--jobs", 1, "-o", directory / "output"]
        )
        page_path = directory / "output/quality.html"
        data_bytes = sum(path.stat().st_size for path in directory.glob("output/quality_data/*"))
        report_target("extract, 30 hours: CPU time", run.cpu_seconds, "s")
        report_target("extract, 30 hours: peak memory", run.peak_megabytes, "MB")
        report_target("quality.html", page_path.stat().st_size / 1e6, "MB")
        report_target("quality_data", data_bytes / 1e6, "MB")
        lazy_seconds, single_file_seconds = (
            list(map(statistics.median, zip(*map(measure_session, [path] * REPEAT_COUNT), strict=True)))
            for path in (page_path, write_single_file(page_path))
        )
    report_target("quality page: open and draw the first trial", lazy_seconds[0], "s", at_most=3)
    report_target("quality page: draw a trial of another subject", lazy_seconds[1], "s")
    report_target("quality page: draw the whole hour", lazy_seconds[2], "s")
    report_target("quality page with its data embedded: open", single_file_seconds[0], "s")


if __name__ == "__main__":
    measure_quality_page()
