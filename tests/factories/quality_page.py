"""Writes quality pages with known content, and reads what a browser shows of them."""

import base64
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.image import imread

from emorun.config.recordings import RecordingSettings
from emorun.datasets.events import load_events
from emorun.report.quality_page import RecordingResult, plan_page_files
from emorun.report.quality_signals import encode_signals

LEFT_MARGIN = 72
COLORS = {
    "trace": "1f4e79",
    "accepted": "008a64",
    "rejected": "d1350a",
    "gap": "7b3294",
    "baseline": "e2f2e4",
    "interval": "e6f0fa",
    "problem": "fdeec8",
}


def write_page(directory, event_rows, signals, analyses=None, get_problem=lambda row: "", n_intervals=1):
    """Write the page of an extraction in which every recording has `signals` and `analyses`.

    Its one measure has the window's row number as its value, unless `get_problem` gives that row a problem.
    """
    pd.DataFrame(event_rows).to_csv(directory / "events.csv", index=False)
    for row in event_rows:
        (directory / row["file"]).touch()
    settings = RecordingSettings(
        path=directory / "events.csv", channels={"ecg": "ECG"}, n_intervals=n_intervals
    )
    events = load_events(settings)
    results = []
    for recording in events.recordings:
        windows = recording.windows.reshape(-1, 2)
        problems = np.array([[get_problem(row)] for row in range(len(windows))])
        values = np.where(problems == "", np.arange(len(windows))[:, None], np.nan)
        channels, signal_data = encode_signals(signals, analyses or {}, windows)
        results.append(RecordingResult(values, problems, [], channels, memoryview(signal_data)))
    files = plan_page_files("quality.html", events, results, {"HR": next(iter(signals))}, "A summary.")
    for name, render_file in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(render_file(), "utf-8")
    return directory / "quality.html"


def open_page(page, path, fragment=""):
    page.goto(path.as_uri() + fragment)
    wait_until_drawn(page)


def wait_until_drawn(page):
    page.wait_for_selector("#signals[aria-busy=false]", state="attached")
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")


def get_view(page):
    return [float(page.input_value(f"#view-{edge}")) for edge in ("start", "end")]


def set_view(page, start, end):
    page.keyboard.press("r")
    for edge, time in (("start", start), ("end", end)):
        page.fill(f"#view-{edge}", str(time))
        page.locator(f"#view-{edge}").blur()
    wait_until_drawn(page)


def read_table(page, table_id):
    return page.eval_on_selector_all(
        f"#{table_id} tbody tr", "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )


def find_pixels(page, channel, color_name, tolerance=40, plot_index=0):
    """Return the mask (height, width) of the pixels of a channel's plot that have a colour of COLORS."""
    wait_until_drawn(page)
    canvas = page.locator(f"[data-channel={channel}] canvas").nth(plot_index)
    url = canvas.evaluate("(canvas) => canvas.toDataURL()")
    image = 255 * imread(BytesIO(base64.b64decode(url.partition(",")[2])))[:, LEFT_MARGIN:]
    color = [*bytes.fromhex(COLORS[color_name]), 255]
    return np.abs(image - color).max(axis=2) <= tolerance


def find_time_spans(page, is_marked):
    """Return the start and end time (n_runs, 2) of each run in the mask of pixel columns `is_marked`."""
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
    return np.interp(edges, [0, len(is_marked)], get_view(page))
