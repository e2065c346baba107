"""The page's script decodes what the extraction encodes."""

import base64
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.features.physiology.base import Analysis
from emorun.readers.recordings.signal import Signal
from emorun.report.quality_signals import encode_signals

DECODE_TRACE = """async ([channel, text, ranges]) => {
  const [trace] = decodeChannel(await decompressData(text), channel).traces;
  const readPyramid = (name) => ranges.map(([first, end]) => trace[name]?.getExtreme(first, end) ?? 0);
  return [trace.start, trace.step, ...["minima", "maxima", "isMissing"].map(readPyramid)];
}"""


@pytest.fixture(scope="module")
def decode_ranges(browser):
    """Return a function that gives a trace's start and step, and its extremes and gaps in ranges of bins."""
    tab = browser.new_page()
    tab.add_script_tag(content=(files("emorun.report") / "templates/quality/data.js").read_text("utf-8"))

    def decode_signal(signal_type, signal, ranges):
        [channel], data = encode_signals({signal_type: signal}, {}, np.zeros((0, 2)))
        arguments = [channel, base64.b64encode(data).decode(), np.asarray(ranges).tolist()]
        return map(np.array, tab.evaluate(DECODE_TRACE, arguments))

    return decode_signal


@given(
    st.integers(0, 2**32), st.integers(1, 300_000), st.sampled_from([1e-9, 1.0, 1e7]), st.floats(-1e3, 1e3)
)
def test_any_range_has_the_extremes_and_gaps_of_its_samples(decode_ranges, seed, size, scale, offset):
    rng = np.random.default_rng(seed)
    values = scale * (offset + rng.uniform(0, 1, size))
    for first in rng.integers(0, size, 3):
        values[first : first + rng.integers(1, 6000)] = np.nan
    firsts = rng.integers(0, size, 60)
    ranges = np.column_stack([firsts, np.minimum(firsts + (size ** rng.uniform(0, 1, 60)).astype(int), size)])
    _, _, minima, maxima, has_gap = decode_ranges("ecg", Signal(values, 1000), ranges)
    parts = [values[first:end] for first, end in ranges]
    np.testing.assert_allclose(minima, [np.fmin.reduce(part) for part in parts], rtol=0, atol=scale / 2000)
    np.testing.assert_allclose(maxima, [np.fmax.reduce(part) for part in parts], rtol=0, atol=scale / 2000)
    assert has_gap.tolist() == [np.isnan(part).any() for part in parts]


def test_an_artefact_leaves_the_resolution_of_other_blocks(decode_ranges):
    values = np.sin(np.arange(1200) / 10)
    values[[10, 20, 30]] = [1e9, np.inf, -1e300]
    values[800:] = 0.25
    indices = np.arange(1200)
    _, _, minima, _, has_gap = decode_ranges("ecg", Signal(values, 100), np.c_[indices, indices + 1])
    np.testing.assert_allclose(minima[400:], values[400:], atol=1e-3)
    assert np.flatnonzero(has_gap).tolist() == np.flatnonzero(np.isnan(minima)).tolist() == [20, 30]


def test_the_bins_of_a_slow_signal_keep_single_samples_and_gaps(decode_ranges):
    values = np.full(4010, 5.0)
    values[[45, 130, 4005]] = [9, 1, 7]
    values[210] = values[400:440] = np.nan
    indices = np.arange(101)
    signal = Signal(values, 1000, start_time=12)
    start, step, minima, maxima, has_gap = decode_ranges("eda", signal, np.c_[indices, indices + 1])
    assert (start, step) == (pytest.approx(12.0195), 0.04)
    assert np.flatnonzero(maxima > 5.01).tolist() == [1, 100]
    assert np.flatnonzero(minima < 4.99).tolist() == [3]
    assert np.flatnonzero(has_gap).tolist() == [5, 10]
    assert np.flatnonzero(np.isnan(minima)).tolist() == [10]


def test_events_are_counted_in_each_window():
    analysis = Analysis({}, "beats", np.array([3, 1, np.nan, 2, 7]), rejected_times=np.array([5.0]))
    windows = np.array([[np.nan, np.nan], [0, 3], [3, 9]])
    [channel], _ = encode_signals({"ecg": Signal(np.zeros(10), 1)}, {"ecg": analysis}, windows)
    assert (channel["acceptedCounts"], channel["rejectedCounts"]) == ([0, 2, 2], [0, 0, 1])
