"""The list of trials, the tables, and the files of the page."""

import shutil

import numpy as np
import pandas as pd
import pytest

from emorun import InputError
from emorun.features.physiology.base import Analysis
from emorun.readers.recordings.signal import Signal
from emorun.workflows.extract import physiology
from tests.factories.cli import run_cli
from tests.factories.extraction import CHANNELS, extract_events, list_events, make_event, write_recording
from tests.factories.quality_page import find_pixels, open_page, read_table, wait_until_drawn, write_page
from tests.factories.signals import make_sensor_noise

SIGNALS = {"ecg": Signal(make_sensor_noise(1000, 1), 10)}


def list_rows(page):
    return page.eval_on_selector_all("[role=option]", "(rows) => rows.map((row) => row.children[2].title)")


def write_study(directory):
    """Write two recordings and their config, and return the event rows."""
    for index, name in enumerate(("a.csv", "b.csv")):
        write_recording(directory / name, index)
    events = list_events("a.csv", "01") + list_events("b.csv", "02")
    pd.DataFrame(events).to_csv(directory / "events.csv", index=False)
    (directory / "lab.yaml").write_text("recordings: {path: events.csv, channels: {ecg: ECG, eda: EDA}}")
    return events


def read_page_files(directory):
    paths = [directory / "quality.html", *directory.glob("quality_data/*")]
    return {path.name: path.read_bytes() for path in paths}


def test_every_trial_shows_the_values_and_problems_of_the_csv_files(page, tmp_path):
    events = [write_study(tmp_path)[index] for index in (5, 0, 7, 2, 4)]
    events[3] |= {"baseline_onset": None, "baseline_duration": None}
    tables = extract_events(tmp_path, events, CHANNELS)
    open_page(page, tmp_path / "output/quality.html")
    values, problems = [], []
    for row_number, event in enumerate(events, 2):
        assert page.inner_text("#trial-title") == f"Subject {event['subject']} · {event['emotion']}"
        assert page.inner_text("#trial-source").startswith(f"{event['file']} · event table row {row_number}")
        assert find_pixels(page, "ecg", "accepted").any()
        values += [row[3:7] for row in read_table(page, "values")]
        problems += [row for row in read_table(page, "problems") if row[2]]
        page.keyboard.press("ArrowDown")
    actual = pd.DataFrame(values).replace("–", np.nan).astype(float)
    np.testing.assert_allclose(actual, tables["intervals.csv"][["HR", "RSA", "SCL", "SRR"]], rtol=1e-3)
    quality = tables["quality.csv"].query("feature != ''")
    assert problems == quality[["interval", "channel", "feature", "problem"]].to_numpy().tolist()
    assert len(problems) > 20


def test_filters_combine_and_order_the_trials(page, tmp_path):
    events = [
        make_event(f"{subject}.csv", 20 * index, 20, subject=subject, emotion=label)
        for subject in ("s10", "s9")
        for index, label in enumerate(["calm", "fear", "calm", "fear"])
    ]
    problems = {1: "missing in 20% of the window", 3: "missing in 35% of the window", 5: "shorter than 30 s"}
    analyses = {"ecg": Analysis({}, "beats", rejected_times=np.array([25.0, 45, 46]))}
    open_page(page, write_page(tmp_path, events, SIGNALS, analyses, lambda row: problems.get(row, "")))
    assert page.locator("#subject-filter option").all_inner_texts() == ["All (8)", "s9 (4)", "s10 (4)"]
    for select_id, label, expected_rows in [
        ("problem-filter", "ecg: missing in …% of the window (4)", [2, 3, 6, 7]),
        ("problem-filter", "ecg: shorter than 30 s (2)", [4, 8]),
        ("problem-filter", "Neither (2)", [5, 9]),
        ("problem-filter", "Any rejected event (4)", [3, 4, 7, 8]),
        ("order", "Most rejected events first", [4, 8, 3, 7]),
        ("subject-filter", "s9 (4)", [8, 7]),
        ("label-filter", "fear (4)", [7]),
        ("problem-filter", "ecg: shorter than 30 s (2)", []),
    ]:
        page.select_option(f"#{select_id}", label=label)
        assert [int(row.split()[1]) for row in list_rows(page)] == expected_rows
    assert page.is_visible("#no-trial")
    assert page.is_hidden("#trial")
    page.select_option("#problem-filter", index=0)
    page.click("[role=option] >> nth=1")
    assert "row 9" in page.inner_text("#trial-source")
    assert find_pixels(page, "ecg", "trace").any()


@pytest.mark.parametrize(
    ("onset", "expected"),
    [
        (12.5, "12.5 s"),
        (1_644_227_580, "1644227580 s (2022-02-07 09:53:00 UTC)"),
        ("2022-02-07T10:53:00.25+01:00", "1644227580.25 s (2022-02-07 09:53:00.25 UTC)"),
        ("2022-02-07 10:53:00", "1644231180 s (2022-02-07 10:53:00)"),
    ],
)
def test_an_onset_is_shown_in_the_form_of_the_event_table(page, tmp_path, onset, expected):
    open_page(page, write_page(tmp_path, [make_event("a.csv", onset, 9)], SIGNALS))
    assert f"onset {expected} · duration 9 s" in page.inner_text("#trial-source")


def test_the_last_of_thousands_of_trials_is_reached_by_scrolling_key_and_link(page, tmp_path):
    events = [make_event(f"{index // 50}.csv", index % 50, 1, subject=index // 50) for index in range(5000)]
    path = write_page(tmp_path, events, SIGNALS)
    assert len(list(tmp_path.glob("quality_data/*"))) == 1
    open_page(page, path)
    page.eval_on_selector("#trial-list", "(list) => { list.scrollTop = list.scrollHeight; }")
    wait_until_drawn(page)
    assert list_rows(page)[-1] == "row 5001 · 99.csv"
    page.keyboard.press("End")
    assert page.url.endswith("#row-5001")
    page.goto("about:blank")
    open_page(page, path, "#row-4000")
    assert page.inner_text("#trial-title") == "Subject 79 · calm"
    assert "row 4000" in page.inner_text("[aria-selected=true]")


@pytest.mark.parametrize(
    "text", ["</script><b id=x>a", "<!--<script>", "__proto__", "{{ 7 * 7 }} &amp; \"'`${1}", "被験者 😀"]
)
def test_the_text_of_users_stays_text(page, tmp_path, text):
    file_name = "<b id=x>&amp;#?.csv"
    events = [make_event(file_name, 0, 9, subject=text, emotion=text, stimulus_set=text)]
    signals = {"ecg": Signal(make_sensor_noise(100, 1), 10, text)}
    open_page(page, write_page(tmp_path, events, signals, get_problem=lambda row: text))
    assert page.inner_text("#trial-title") == f"Subject {text} · {text}"
    assert page.inner_text("#trial-source").startswith(
        f"{file_name} · event table row 2 · stimulus set {text}"
    )
    assert page.locator("#label-filter option").last.inner_text() == f"{text} (1)"
    assert page.locator(".panel b").inner_text() == f"ecg ({text})"
    assert read_table(page, "problems") == [["1", "ecg", "HR", text]]
    assert page.locator("#x").count() == 0


@pytest.mark.parametrize(
    ("change_content", "message"),
    [
        (None, "quality_data/0001.js is missing"),
        (lambda content: content[:60] + content[68:], "quality_data/0001.js is damaged"),
        (lambda content: content.replace('{"', '{"0'), "belongs to another extraction"),
    ],
)
def test_an_unusable_data_file_is_named_and_the_values_remain(page, tmp_path, change_content, message):
    path = write_page(tmp_path, [make_event("a.csv", 0, 9)], SIGNALS)
    data_path = tmp_path / "quality_data/0001.js"
    if change_content:
        data_path.write_text(change_content(data_path.read_text()))
    else:
        shutil.rmtree(data_path.parent)
    open_page(page, path)
    assert message in page.inner_text("#load-error")
    assert page.is_visible("#load-error")
    assert read_table(page, "values") == [["1", "0", "9", "1.000"]]


def test_a_data_file_is_loaded_only_for_its_recording(page, tmp_path):
    events = [make_event(name, 0, 9, subject=name) for name in ("a.csv", "b.csv")]
    path = write_page(tmp_path, events, {"ecg": Signal(make_sensor_noise(600_000, 1), 1000)})
    (tmp_path / "quality_data/0002.js").unlink()
    open_page(page, path)
    for key, has_signals in (("Home", True), ("ArrowDown", False), ("ArrowUp", True)):
        page.keyboard.press(key)
        wait_until_drawn(page)
        assert (page.is_visible(".panel"), page.is_hidden("#load-error")) == (has_signals, has_signals)


def test_the_files_depend_on_neither_directory_nor_jobs_nor_interruption(tmp_path, monkeypatch):
    events = write_study(tmp_path)
    shutil.copytree(tmp_path, tmp_path / "copy")
    run_cli("extract", "lab.yaml", "-o", "output", "--jobs", 2, cwd=tmp_path / "copy")

    measure_events, names = physiology.measure_events, []

    def interrupt_second_task(recording, *arguments):
        names.append(recording.name)
        if len(names) == 2:
            raise KeyboardInterrupt
        return measure_events(recording, *arguments)

    monkeypatch.setattr(physiology, "measure_events", interrupt_second_task)
    with pytest.raises(KeyboardInterrupt):
        extract_events(tmp_path, events, CHANNELS)
    extract_events(tmp_path, events, CHANNELS)
    assert len(names) == 3
    assert read_page_files(tmp_path / "output") == read_page_files(tmp_path / "copy/output")


def test_a_file_in_place_of_the_data_directory_is_kept(tmp_path):
    events = write_study(tmp_path)
    (tmp_path / "output").mkdir()
    (tmp_path / "output/quality_data").write_text("notes")
    with pytest.raises(InputError, match="quality_data is a file"):
        extract_events(tmp_path, events, CHANNELS)
    assert (tmp_path / "output/quality_data").read_text() == "notes"
