import numpy as np
import pytest
from pympi.Elan import Eaf

from emorun.errors import InputError
from emorun.readers.annotations import read_tier
from tests.helpers import get_shared_path
from tests.speech_input.helpers import (
    describe_segments,
    load_dataset,
    write_manifest,
    write_noise_files,
    write_textgrid,
)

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
