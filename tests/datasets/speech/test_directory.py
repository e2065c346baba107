from itertools import product

import pytest

from emorun.config.audio import AudioSettings
from emorun.config.loader import build_config
from emorun.core.errors import InputError
from emorun.datasets.speech.directory import parse_file_names
from emorun.datasets.speech.segments import LoadDiagnostics
from tests.factories.corpora import write_manifest, write_noise_files
from tests.factories.datasets import describe_segments, get_reasons, load_dataset
from tests.factories.paths import get_shared_path


@pytest.mark.parametrize(
    "expected",
    [
        [("07/Calm/a.WAV", "07", "Calm"), ("ann/calm/day/b.flac", "ann", "Calm")],
        [("wav/03a01Fa.wav", "03", "happiness"), ("wav/08b10Wb.wav", "08", "anger")],
        [
            ("x/Actor_01/03-01-02-01-02-01-01.wav", "01", "calm"),
            ("x/Actor_12/03-01-05-01-02-01-12.wav", "12", "angry"),
        ],
        [("1001_DFA_ANG_XX.wav", "1001", "anger"), ("1076_MTI_NEU_X.wav", "1076", "neutral")],
        # The user's own directories override a corpus's labels, unless they do not stand for its speakers.
        [("03/calm/03a01Na.wav", "03", "calm"), ("03/high/03a01Wa.wav", "03", "high")],
        [("train/a/03a01Na.wav", "03", "neutral"), ("train/b/08a01Wa.wav", "08", "anger")],
    ],
)
def test_speakers_and_labels_are_read_from_paths(tmp_path, expected):
    write_noise_files(tmp_path, [name for name, _, _ in expected])
    assert describe_segments(load_dataset(tmp_path)) == expected


def test_filename_pattern_excludes_other_files_and_skips_hidden_ones(tmp_path):
    write_noise_files(tmp_path, ["day1/sad_ann_s1.wav", "calibration.wav"])
    (tmp_path / "day1" / "._sad_ann_s1.wav").write_text("resource fork")
    dataset = load_dataset(tmp_path, filename_pattern=r"^(?P<label>\w+)_(?P<speaker>\w+)_(?P<stimulus>s\d)")
    assert describe_segments(dataset) == [("day1/sad_ann_s1.wav", "ann", "sad")]
    assert dataset.frames.stimulus_names == ("s1",)
    assert list(get_reasons(dataset)) == ["calibration.wav"]


def test_filename_pattern_with_a_slash_sees_directories(tmp_path):
    write_noise_files(tmp_path, ["sad/ann.wav"])
    dataset = load_dataset(tmp_path, filename_pattern=r"(?P<label>\w+)/(?P<speaker>\w+)")
    assert describe_segments(dataset) == [("sad/ann.wav", "ann", "sad")]


def test_unreadable_directory_names_the_remedy(tmp_path):
    with pytest.raises(InputError, match="no WAV, FLAC, OGG or MP3 file"):
        load_dataset(tmp_path)
    write_noise_files(tmp_path, ["a.wav"])
    with pytest.raises(InputError, match=r"Set audio\.filename_pattern"):
        load_dataset(tmp_path)
    (tmp_path / "ann" / "sad").mkdir(parents=True)
    (tmp_path / "ann" / "sad" / "memo.m4a").write_bytes(b"\0\0\0\x18ftypM4A ")
    with pytest.raises(InputError, match=r"memo\.m4a: (cannot be decoded|.*PyAV)"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"filename_pattern": "(?P<speaker>"}, "audio.filename_pattern: invalid regular expression"),
        ({"filename_pattern": "(?P<speaker>.)"}, "no group 'label'"),
        ({"filename_pattern": "(?P<speakr>.)"}, "Did you mean 'speaker'"),
        ({"features": "functional"}, "audio.features: .*Did you mean 'functionals'"),
        ({"features": {"embedding": "a/b", "layr": 1}}, "audio.features.layr: .*Did you mean 'layer'"),
        ({"features": {"layer": 1}}, "audio.features.embedding: this key is required"),
    ],
)
def test_invalid_settings_name_the_key(settings, message):
    with pytest.raises(InputError, match=message):
        build_config({"audio": {"path": "wav", **settings}})


def test_emodb_directory_equals_its_manifest():
    manifest = get_shared_path("data/audio/emodb/manifest.csv")
    from_manifest, from_directory = (
        load_dataset(path, speakers=["12"]) for path in (manifest, manifest.parent)
    )
    assert describe_segments(from_directory) == describe_segments(from_manifest)
    assert from_directory.frames.stimulus_names == from_manifest.frames.stimulus_names


def list_paths(*levels):
    return ["/".join(parts) + "/x.wav" for parts in product(*(level.split() for level in levels))]


@pytest.mark.parametrize(
    ("levels", "speaker_depth", "label_depth"),
    [
        (("anger calm", "spk03 spk08"), 1, 0),
        (("Angry Sad", "ann bob"), 1, 0),
        (("01_neutral 02_calm", "03 08"), 1, 0),
        (("a b", "Actor_01 Actor_02"), 1, 0),
        (("train dev test", "ann bob", "anger calm"), 1, 2),
        (("train_set test_set", "anger calm", "s1 s2"), 2, 1),
        (("fold1 fold2", "ann bob", "x y"), 1, 2),
        (("ann bob", "train test", "x y"), 0, 2),
        (("wav", "ann bob", "x y"), 1, 2),
        (("study", "ann bob", "x y"), 1, 2),
        (("study", "ann bob", "anger calm"), 1, 2),
        (("female male", "ann bob", "anger calm"), 1, 2),
        (("ann bob", "session1 session2", "anger calm"), 0, 2),
        (("Session1 Session2", "ann bob", "x y"), 1, 2),
        (("ann bob", "anger calm", "high low"), 0, 1),
        (("ann", "anger calm", "day1 day2"), 0, 1),
        (("07", "x y", "a b"), 0, 1),
        (("ann bob", "0 1"), 0, 1),
        (("01 02", "10 20"), 0, 1),
        (("ann Dev Val bob Joy", "baseline test"), 0, 1),
    ],
)
def test_layouts_give_the_right_speakers_and_labels(tmp_path, levels, speaker_depth, label_depth):
    paths = list_paths(*levels)
    segments = parse_file_names(paths, AudioSettings(path=tmp_path), LoadDiagnostics())
    expected = [(path.split("/")[speaker_depth], path.split("/")[label_depth]) for path in paths]
    assert [(segment.speaker, segment.label) for segment in segments] == expected


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (list_paths("train dev test", "anger calm"), "speakers; train/, dev/, test/ are partitions"),
        (list_paths("Train Val", "x y"), "Train/, Val/ are partitions"),
        (list_paths("train_clips dev_clips", "anger calm"), "dev_clips/ are partitions"),
        (list_paths("TrainFiles TestFiles", "anger calm"), "TestFiles/ are partitions"),
        (
            list_paths("2019 2020", "ann bob", "anger calm"),
            "either 2019/, 2020/ or ann/, bob/ may be speakers",
        ),
        (list_paths("control patient", "p1 p2", "anger calm"), "or anger/, calm/ may be labels"),
        (list_paths("anger calm", "train test"), "no directory names the speakers"),
        (list_paths("train test", "spk1 spk2"), "no directory names the labels"),
        (list_paths("female male", "anger calm"), "groups of speakers"),
        (list_paths("Session1 Session2", "anger calm"), "are sessions"),
        (list_paths("audio", "anger calm"), "no directory names the speakers"),
        (list_paths("anger calm"), "no directory names the speakers"),
        (list_paths("study", "anger calm", "ann bob"), "either study/ or ann/, bob/ may be speakers"),
        (list_paths("x y", "03 08"), "03/, 08/ look like speakers"),
        (list_paths("x y", "a b c d e g h i j"), "look like speakers"),
        (list_paths("x", "ann bob") + list_paths("y", "eve tom"), "look like speakers"),
    ],
)
def test_a_layout_without_certain_speakers_is_refused_with_the_cause(tmp_path, paths, cause):
    with pytest.raises(InputError, match=rf"{cause}.*Set audio\.filename_pattern"):
        parse_file_names(paths, AudioSettings(path=tmp_path), LoadDiagnostics())


@pytest.mark.parametrize(
    "paths",
    [
        ["ann.wav", "bob.wav"],
        ["wav/ann.wav", "wav/bob.wav"],
        ["ann/a.wav", "bob.wav"],
        ["train/ann/a.wav", "test/bob/a.wav"],
        ["study/ann/a.wav", "study/bob/a.wav"],
    ],
)
def test_speakers_of_annotated_recordings(tmp_path, paths):
    settings = AudioSettings(path=tmp_path, annotation_tier="emotion")
    assert [segment.speaker for segment in parse_file_names(paths, settings, LoadDiagnostics())] == [
        "ann",
        "bob",
    ]
    with pytest.raises(InputError, match="are partitions"):
        parse_file_names(["train/a.wav", "test/b.wav"], settings, LoadDiagnostics())


def test_skipped_files_are_listed_and_a_recording_is_read_in_one_format(tmp_path):
    write_noise_files(tmp_path, ["ann/sad/a.wav", "ann/sad/a.mp3", "ann/sad/b.mp3"])
    for name in ("ann/sad/a.mp4", "ann/sad/c.dss", "ann/sad/d", "ann/sad/a.TextGrid", "README", "notes.txt"):
        (tmp_path / name).write_text("content")
    dataset = load_dataset(tmp_path)
    assert dataset.file_names == ("ann/sad/a.wav", "ann/sad/b.mp3")
    assert get_reasons(dataset) == {
        **dict.fromkeys(["ann/sad/a.mp3", "ann/sad/a.mp4"], "another format of ann/sad/a.wav"),
        **dict.fromkeys(["ann/sad/c.dss", "ann/sad/d"], "not a supported audio format"),
    }


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["1/sad/a.wav", "001/sad/a.wav"], None),
        (["sad/spk3/a.wav", "sad/spk03/a.wav"], None),
        (["1_sad.wav", "001_sad.wav"], r"(?P<speaker>\d+)_(?P<label>[a-z]+)"),
    ],
)
def test_speaker_ids_that_differ_in_padding_are_refused(tmp_path, names, pattern):
    write_noise_files(tmp_path, names)
    with pytest.raises(InputError, match="'speaker' has both"):
        load_dataset(tmp_path, filename_pattern=pattern)
    manifest = write_manifest(tmp_path, "file,speaker,label", f"{names[0]},1,sad", f"{names[1]},001,sad")
    with pytest.raises(InputError, match="'speaker' has both '1' and '001'"):
        load_dataset(manifest)
