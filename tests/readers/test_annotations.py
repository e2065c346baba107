from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pympi.Elan import Eaf

from emorun.core.errors import InputError
from emorun.readers.annotations import read_tier
from tests.factories.corpora import write_manifest, write_noise_files, write_textgrid
from tests.factories.datasets import describe_segments, get_reasons, load_dataset
from tests.factories.paths import get_shared_path

INTERVALS = [(0, 1, "Ärger"), (1, 1.5, ""), (1.5, 2.5, "calm"), (2.5, 3, " ärger ")]


@pytest.fixture
def recording(tmp_path):
    write_noise_files(tmp_path, ["ann.wav"], seconds=3)
    return tmp_path / "ann.wav"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_textgrid_labels_a_recording(recording, encoding):
    write_textgrid(recording.with_suffix(".TextGrid"), INTERVALS, "Emotion", encoding)
    dataset = load_dataset(recording, annotation_tier="emotion")
    assert describe_segments(dataset) == [("ann.wav", "ann", label) for label in ("Ärger", "calm", "Ärger")]
    np.testing.assert_allclose(dataset.segment_onsets, [0, 1.5, 2.5])
    np.testing.assert_allclose(dataset.segment_durations, [1, 1, 0.5])


def test_manifest_row_limits_the_intervals(recording):
    write_textgrid(recording.with_suffix(".TextGrid"), INTERVALS)
    path = write_manifest(recording.parent, "file,speaker,onset,duration", "ann.wav,07,0.5,1.5")
    dataset = load_dataset(path, annotation_tier="emotion")
    assert describe_segments(dataset) == [("ann.wav", "07", "Ärger"), ("ann.wav", "07", "calm")]
    np.testing.assert_allclose(dataset.segment_durations, [0.5, 0.5])


def test_elan_reference_tier_below_an_aligned_child_tier(recording):
    document = Eaf()
    document.add_linguistic_type("included", "Included_In", timealignable=True)
    document.add_linguistic_type("associated", "Symbolic_Association", timealignable=False)
    document.add_annotation("default", 0, 3000, "session")
    document.add_tier("turn", "included")
    document.add_annotation("turn", 500, 2000, "hello")
    document.add_tier("emotion", "associated", parent="turn")
    document.add_ref_annotation("emotion", "turn", 600, "calm")
    document.tiers["turn"][2]["PARENT_REF"] = "default"
    document.to_file(str(recording.with_suffix(".eaf")))
    dataset = load_dataset(recording.parent, annotation_tier="emotion")
    assert describe_segments(dataset) == [("ann.wav", "ann", "calm")]
    assert (dataset.segment_onsets[0], dataset.segment_durations[0]) == (0.5, 1.5)


def test_every_invalid_annotation_is_listed(tmp_path):
    write_noise_files(tmp_path, [f"{name}.wav" for name in "abcdef"], seconds=3)
    write_textgrid(tmp_path / "a.TextGrid", INTERVALS, tier="emotions")
    write_textgrid(tmp_path / "b.TextGrid", [(0, 9, "calm")])
    (tmp_path / "c.TextGrid").write_text("notes")
    (tmp_path / "d.eaf").write_text("<ANNOTATION")
    truncated = write_textgrid(tmp_path / "f.TextGrid", INTERVALS)
    truncated.write_text(truncated.read_text().partition("2.5\n3")[0])
    with pytest.raises(InputError) as error:
        load_dataset(tmp_path, annotation_tier="emotion")
    causes = [
        "Did you mean 'emotions'",
        "past the end",
        "in Praat",
        "in ELAN",
        "no annotation file",
        "truncated",
    ]
    for line, cause in zip(str(error.value).splitlines()[1:], causes, strict=True):
        assert cause in line


@pytest.mark.parametrize(
    ("name", "tier", "count"),
    [
        ("praatio/bobby_words.TextGrid", "word", 4),
        ("praatio/bobby_phones_elan.TextGrid", "phone", 13),
        ("praatio/bobby_words_with_newlines.TextGrid", '"word"', 4),
        ("praatio/mary.TextGrid", "word", 4),
        ("praatio/mary_longfile.TextGrid", "word", 4),
        ("rpraat/H_short_UTF16.TextGrid", "phrase", 1),
        ("speach/test.eaf", "marker", 3),
        ("speach/fables_01_03_aesop_64kb.eaf", "SectionMarker", 3),
    ],
)
def test_real_annotation_files(name, tier, count):
    intervals = read_tier(get_shared_path(f"data/audio/annotations/{name}"), tier)
    assert len(intervals) == count
    assert all(start < end for start, end, _ in intervals)


def test_point_tier_is_refused():
    with pytest.raises(InputError, match="holds points"):
        read_tier(get_shared_path("data/audio/annotations/praatio/mary.TextGrid"), "pitch")


@pytest.mark.parametrize("content", [b"ooBinaryFile\x08TextGrid\xbf\xf8", b'"Praat chronological TextGrid'])
def test_other_praat_formats_are_named(tmp_path, content):
    (tmp_path / "a.TextGrid").write_bytes(content)
    with pytest.raises(InputError, match="binary and chronological formats are not supported"):
        read_tier(tmp_path / "a.TextGrid", "emotion")


def write_elan(path, linked_files):
    document = Eaf()
    document.add_annotation("default", 0, 1000, "calm")
    for name, origin in linked_files.items():
        mime_type = "video/mp4" if name.endswith("mp4") else "audio/x-wav"
        document.add_linked_file(f"file:///C:/study/{name}", mimetype=mime_type, time_origin=origin)
    document.to_file(str(path))


@pytest.mark.parametrize(
    ("linked_files", "expected"),
    [
        ({"ann.wav": 1500}, 1.5),
        ({"ann.mp4": 700, "bob.wav": 300, "Ann.WAV": 1500}, 1.5),
        ({"ann.mp4": 700, "ann.wav": None}, 0),
        ({"camera.mp4": 700, "renamed.wav": 1500}, 1.5),
        ({"ann.mp4": 700}, 0.7),
    ],
)
def test_elan_times_count_from_the_time_origin_of_the_recording(recording, linked_files, expected):
    write_elan(recording.with_suffix(".eaf"), linked_files)
    dataset = load_dataset(recording, annotation_tier="default")
    assert (dataset.segment_onsets.item(), dataset.segment_durations.item()) == pytest.approx((expected, 1))


def test_an_ambiguous_time_origin_is_refused(recording):
    write_elan(recording.with_suffix(".eaf"), {"left.wav": 100, "right.wav": 200})
    with pytest.raises(InputError, match=r"differ in TIME_ORIGIN \(100, 200 ms\)"):
        load_dataset(recording, annotation_tier="default")


def write_long_textgrid(path, intervals):
    bounds = f"xmin = {intervals[0][0]} \nxmax = {intervals[-1][1]} \n"
    text = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{bounds}tiers? <exists> \nsize = 1 \n'
    text += f'item []: \nitem [1]:\nclass = "IntervalTier" \nname = "emotion" \n{bounds}'
    text += f"intervals: size = {len(intervals)} \n"
    for number, (start, end, label) in enumerate(intervals, 1):
        text += f'intervals [{number}]:\nxmin = {start} \nxmax = {end} \ntext = "{label}" \n'
    path.write_text(text, "utf-8")


@pytest.mark.parametrize("write_file", [write_textgrid, write_long_textgrid])
@given(
    st.lists(st.floats(-1e4, 1e4), min_size=2, max_size=5, unique=True).map(sorted),
    st.sampled_from(["calm", 'a "b" 1', "item [1]: xmin = 3 ! x", "IntervalTier", 'a\ntext = "b" c']),
)
def test_textgrid_times_and_labels_are_read_as_written(tmp_path_factory, write_file, times, label):
    path = tmp_path_factory.mktemp("grid") / "a.TextGrid"
    write_file(path, [(f"{start:.17e}", end, label.replace('"', '""')) for start, end in pairwise(times)])
    assert read_tier(path, "emotion") == [(*span, label.replace("\n", " ")) for span in pairwise(times)]


def test_intervals_before_the_recording_are_trimmed_or_listed(recording):
    intervals = [(-2, -0.5, "early"), (-0.5, 1, "calm"), (1, 3, "anger")]
    write_long_textgrid(recording.with_suffix(".TextGrid"), intervals)
    dataset = load_dataset(recording, annotation_tier="emotion")
    assert (dataset.segment_onsets.tolist(), dataset.segment_durations.tolist()) == ([0, 1], [1, 2])
    assert get_reasons(dataset) == {"ann.wav at -2 s": "it ends before the recording starts"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [('say "hi" 2', 'say "hi" 2'), ('say "hi"', 'say "hi"'), ('a ""b""\nc', 'a "b" c'), ('5"', None)],
)
def test_quotes_in_a_label_of_the_long_format(tmp_path, written, expected):
    write_long_textgrid(tmp_path / "a.TextGrid", [(0, 1, written), (1, 2, "calm")])
    if expected is None:  # the label seems to continue on the next line
        with pytest.raises(InputError, match="damaged at line"):
            read_tier(tmp_path / "a.TextGrid", "emotion")
    else:
        assert read_tier(tmp_path / "a.TextGrid", "emotion") == [(0, 1, expected), (1, 2, "calm")]
