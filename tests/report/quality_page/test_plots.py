"""What the plots show, judged by their pixels, and how they are zoomed and panned."""

import numpy as np
import pytest

from emorun.features.physiology.base import Analysis
from emorun.readers.recordings.signal import Signal
from tests.factories.extraction import make_event
from tests.factories.quality_page import (
    LEFT_MARGIN,
    find_pixels,
    find_time_spans,
    get_view,
    open_page,
    read_table,
    set_view,
    wait_until_drawn,
    write_page,
)
from tests.factories.signals import make_beat_times, make_ecg, make_times

TIMES = make_times(600, 1000)
BEATS = make_beat_times(600, rsa_amplitude=0.05).round(3)
REJECTED = BEATS[[0, 400, 401, 700]]
ECG = make_ecg(TIMES, BEATS)


@pytest.fixture(scope="module")
def ecg_path(tmp_path_factory):
    """One trial from 100 to 500 s with a baseline; its second interval has a problem."""
    return write_page(
        tmp_path_factory.mktemp("ecg"),
        [make_event("a.csv", 100, 400, baseline_onset=40, baseline_duration=50)],
        {"ecg": Signal(ECG, 1000, "mV")},
        {"ecg": Analysis({}, "beats", np.setdiff1d(BEATS, REJECTED), rejected_times=REJECTED)},
        get_problem=lambda row: "noise" if row == 2 else "",
        n_intervals=2,
    )


def find_peak_times(page):
    """Return the centres of the parts of the trace that reach the upper quarter of its range."""
    is_trace = find_pixels(page, "ecg", "trace", tolerance=110)
    rows = np.flatnonzero(is_trace.any(axis=1))
    return find_time_spans(page, is_trace[: rows[0] + np.ptp(rows) // 4].any(axis=0)).mean(axis=1)


@pytest.mark.parametrize("sampling_rate", [250, 1000, 4000])
def test_each_r_peak_is_drawn_once_at_every_zoom(page, tmp_path, sampling_rate):
    values = make_ecg(make_times(200, sampling_rate), BEATS)
    open_page(
        page, write_page(tmp_path, [make_event("a.csv", 0, 200)], {"ecg": Signal(values, sampling_rate)})
    )
    for count in (1, 3, 10, 47, 150):
        start, end = (BEATS[[20, 20 + count]] - 0.4).round(3)
        set_view(page, start, end)
        tolerance = max(0.003, (end - start) / 500)
        np.testing.assert_allclose(find_peak_times(page), BEATS[20 : 20 + count], rtol=0, atol=tolerance)


def test_a_peak_of_one_sample_shows_in_the_whole_recording(page, tmp_path):
    values = np.zeros(len(TIMES))
    indices = np.array([5000, 123_457, 300_001, 590_999])
    values[indices] = 1
    open_page(page, write_page(tmp_path, [make_event("a.csv", 0, 600)], {"ecg": Signal(values, 1000)}))
    np.testing.assert_allclose(find_peak_times(page), TIMES[indices], atol=1)


def test_a_single_beat_has_the_shape_of_its_samples(page, tmp_path):
    open_page(page, write_page(tmp_path, [make_event("a.csv", 0, 600)], {"ecg": Signal(ECG, 1000)}))
    set_view(page, round(BEATS[650] - 0.1, 3), round(BEATS[650] + 0.4, 3))
    is_trace = find_pixels(page, "ecg", "trace", tolerance=110)
    heights = -(np.arange(len(is_trace)) @ is_trace) / is_trace.sum(axis=0)
    times = np.interp(np.arange(len(heights)) + 0.5, [0, len(heights)], get_view(page))
    assert np.corrcoef(heights, np.interp(times, TIMES, ECG))[0, 1] > 0.999


def test_accepted_and_rejected_beats_are_marked(page, ecg_path):
    open_page(page, ecg_path)
    assert [row[-1] for row in read_table(page, "values")] == [
        f"{np.count_nonzero((BEATS >= 40) & (BEATS < 90))}",
        f"{np.count_nonzero((BEATS >= 100) & (BEATS < 300))}",
        f"{np.count_nonzero((BEATS >= 300) & (BEATS < 500)) - 2} + 2 rejected",
    ]
    set_view(page, round(BEATS[395] - 0.4, 3), round(BEATS[405] - 0.4, 3))
    for name, expected in (("accepted", np.setdiff1d(BEATS[395:405], REJECTED)), ("rejected", REJECTED[1:3])):
        # The markers on the trace lie below the strip of ticks.
        spans = find_time_spans(page, find_pixels(page, "ecg", name)[10:].any(axis=0))
        np.testing.assert_allclose(spans.mean(axis=1), expected, rtol=0, atol=0.02)
    page.keyboard.press("r")
    assert find_pixels(page, "ecg", "accepted")[2].sum() == len(BEATS) - len(REJECTED) > 700


def test_keys_visit_every_rejected_event(page, ecg_path):
    open_page(page, ecg_path)
    page.keyboard.press("r")
    for key, times in (("n", REJECTED), ("p", REJECTED[-2::-1])):
        for time in times:
            page.keyboard.press(key)
            np.testing.assert_allclose(get_view(page), max(time, 5) + np.array([-5, 5]), atol=1e-3)


def test_the_search_for_rejected_events_starts_within_the_trial(page, tmp_path):
    analyses = {"ecg": Analysis({}, "beats", rejected_times=np.array([99.0, 150, 250, 301]))}
    open_page(
        page, write_page(tmp_path, [make_event("a.csv", 100, 200)], {"ecg": Signal(ECG, 1000)}, analyses)
    )
    for key, expected in (("n", [145, 155]), ("p", [245, 255])):
        page.keyboard.press("t")
        page.keyboard.press(key)
        assert get_view(page) == expected


def test_windows_are_shaded_by_kind(page, ecg_path):
    open_page(page, ecg_path)
    for name, expected in (("baseline", [40, 90]), ("interval", [100, 300]), ("problem", [300, 500])):
        spans = find_time_spans(page, find_pixels(page, "ecg", name, tolerance=1).any(axis=0))
        np.testing.assert_allclose(spans, [expected], atol=1.5)


def test_the_last_of_many_intervals_is_shaded_and_its_problem_listed(page, tmp_path):
    signals = {"ecg": Signal(ECG[::10], 100)}
    events = [make_event("a.csv", 0, 500)]
    open_page(page, write_page(tmp_path, events, signals, None, lambda row: f"flat {row}", n_intervals=500))
    assert [row[-1] for row in read_table(page, "problems")] == [f"flat {row}" for row in range(1, 501)]
    page.locator("#problems button").last.click()
    spans = find_time_spans(page, find_pixels(page, "ecg", "problem", tolerance=1).any(axis=0))
    np.testing.assert_allclose(spans[-1], [499, 500], atol=0.01)


def test_gaps_interrupt_the_trace_and_are_marked_at_any_zoom(page, tmp_path):
    values = np.where((TIMES >= 550) & (TIMES < 552) | (TIMES == 570), np.nan, ECG)
    open_page(page, write_page(tmp_path, [make_event("a.csv", 0, 600)], {"ecg": Signal(values, 1000)}))
    set_view(page, 548, 554)
    has_trace = find_pixels(page, "ecg", "trace", tolerance=110)[:-5].any(axis=0)
    np.testing.assert_allclose(find_time_spans(page, ~has_trace), [[550, 552]], atol=0.02)
    page.keyboard.press("r")
    spans = find_time_spans(page, find_pixels(page, "ecg", "gap", tolerance=70)[-2])
    np.testing.assert_allclose(spans.mean(axis=1), [551, 570], atol=1)


def test_the_keyboard_zooms_and_pans(page, ecg_path):
    open_page(page, ecg_path)
    for key, expected in [
        ("b", [265, 275]),
        ("ArrowRight", [267.5, 277.5]),
        ("Shift+ArrowLeft", [257.5, 267.5]),
        ("+", [260, 265]),
        ("-", [257.5, 267.5]),
        ("r", [0, 600]),
        ("ArrowLeft", [0, 600]),
        ("t", [30.8, 509.2]),
    ]:
        page.keyboard.press(key)
        assert get_view(page) == expected, key


def test_the_mouse_zooms_and_pans(page, ecg_path):
    open_page(page, ecg_path)
    page.click("#show-recording")

    def move_mouse(share, selector="#plots"):
        box = page.locator(selector).bounding_box()
        x = box["x"] + LEFT_MARGIN + share * (box["width"] - LEFT_MARGIN)
        page.mouse.move(x, box["y"] + box["height"] / 2)

    def drag_mouse(first_share, last_share, selector="#plots"):
        move_mouse(first_share, selector)
        page.mouse.down()
        move_mouse(last_share, selector)
        page.mouse.up()

    move_mouse(0.25)
    page.mouse.wheel(0, -200)
    wait_until_drawn(page)
    np.testing.assert_allclose(get_view(page), [75, 375], atol=1)
    drag_mouse(0.75, 0.25)
    np.testing.assert_allclose(get_view(page), [225, 525], atol=1)
    page.keyboard.down("Shift")
    drag_mouse(0.2, 0.1)
    page.keyboard.up("Shift")
    np.testing.assert_allclose(get_view(page), [255, 285], atol=1)
    drag_mouse(0.1, 0.9, "#overview")
    np.testing.assert_allclose(get_view(page), [525, 555], atol=1)


def test_the_periods_around_a_rejected_beat_are_marked(page, ecg_path):
    open_page(page, ecg_path)
    set_view(page, round(BEATS[695] - 0.4, 3), round(BEATS[705] - 0.4, 3))
    is_period = find_pixels(page, "ecg", "trace", plot_index=1)
    is_rejected = find_pixels(page, "ecg", "rejected", plot_index=1)
    spans = find_time_spans(page, is_rejected.any(axis=0))
    np.testing.assert_allclose(spans.mean(axis=1), BEATS[700:702], rtol=0, atol=0.02)
    rows, columns = np.nonzero(is_period | is_rejected)
    times = np.interp(columns, [0, is_period.shape[1]], get_view(page))
    assert np.corrcoef(-rows, np.diff(BEATS)[np.searchsorted(BEATS, times - 0.1) - 1])[0, 1] > 0.99


def test_an_enlarged_plot_stays_so_in_the_next_recording(page, tmp_path):
    signals = dict.fromkeys(("ecg", "eda", "resp", "ppg", "bp"), Signal(ECG[:9000], 1000))
    open_page(page, write_page(tmp_path, [make_event(name, 0, 9) for name in ("a.csv", "b.csv")], signals))
    height = len(find_pixels(page, "eda", "trace"))
    page.click("[data-channel=eda] button")
    assert len(find_pixels(page, "eda", "trace")) > 2 * height
    page.keyboard.press("ArrowDown")
    assert len(find_pixels(page, "eda", "trace")) > 2 * height


def test_heart_periods_are_drawn_at_their_unix_times(page, tmp_path):
    onset = 1_644_227_583
    times = onset + np.array([1, 1.8, 2.7, 7.25, 8.1, 10])
    signal = Signal(np.array([0.8, 0.8, 0.9, 0.7, 0.85, 1.9]), 1.2, "s", onset, sample_times=times)
    analysis = Analysis({}, "beats", times[:-1], rejected_times=times[-1:])
    open_page(
        page, write_page(tmp_path, [make_event("a.csv", onset, 11)], {"ibi": signal}, {"ibi": analysis})
    )
    assert read_table(page, "values")[0][1:3] == ["1644227583", "1644227594"]
    for name, expected in (("trace", times[:-1]), ("rejected", times[-1:])):
        spans = find_time_spans(page, find_pixels(page, "ibi", name)[10:].any(axis=0))
        np.testing.assert_allclose(spans.mean(axis=1), expected, rtol=0, atol=0.03)


@pytest.mark.parametrize(
    ("values", "has_trace"),
    [
        (np.zeros(0), False),
        (np.full(50, np.nan), False),
        (np.full(50, 3.0), True),
        (np.resize([1e99, -1e99], 50), True),
        (np.resize([1e-320, 0], 50), True),
        (np.random.default_rng(0).normal(size=(50, 3)), True),
    ],
)
def test_degenerate_and_multi_axis_signals_are_drawn(page, tmp_path, values, has_trace):
    open_page(page, write_page(tmp_path, [make_event("a.csv", 0, 5)], {"activity": Signal(values, 10)}))
    assert page.is_hidden("#load-error")
    assert find_pixels(page, "activity", "trace").any() == has_trace
