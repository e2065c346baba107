import pytest

from emorun.config.loader import build_config
from emorun.errors import InputError
from tests.helpers import get_shared_path
from tests.speech_input.helpers import describe_segments, get_reasons, load_dataset, write_noise_files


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
    with pytest.raises(InputError, match=r"memo\.m4a: cannot be decoded"):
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
