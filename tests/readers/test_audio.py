"""Recordings as devices save them are read whole, and at the right times."""

import io
import struct
import sys
from fractions import Fraction

import numpy as np
import pytest
import soundfile

from emorun.core.errors import InputError
from emorun.readers import audio
from emorun.readers.audio import read_audio, read_audio_info
from tests.factories.corpora import write_audio
from tests.factories.datasets import get_reasons, load_dataset
from tests.factories.voices import make_noise, make_voice

ID3_TAG = b"ID3\3\0\0\0\0\2\0" + bytes(256)


def encode_mp3(signal, sampling_rate=16_000):
    file = io.BytesIO()
    soundfile.write(file, signal, sampling_rate, format="MP3", bitrate_mode="VARIABLE", compression_level=0.5)
    return file.getvalue()


def remove_xing_frame(content):
    return content[content.index(content[:2], content.index(b"LAME") + 36) :]


@pytest.mark.parametrize(("sampling_rate", "n_channels"), [(8000, 1), (16_000, 1), (24_000, 2), (44_100, 2)])
@pytest.mark.parametrize("starts_loud", [True, False])
def test_variable_bitrate_mp3_without_a_xing_frame(tmp_path, sampling_rate, n_channels, starts_loud):
    signal = np.random.default_rng(0).normal(0, 0.1, (4 * sampling_rate, n_channels))
    signal[slice(sampling_rate, None) if starts_loud else slice(sampling_rate)] = 0
    path = tmp_path / "a.mp3"
    path.write_bytes(ID3_TAG + remove_xing_frame(encode_mp3(signal, sampling_rate)) + b"TAG" + bytes(125))
    duration = read_audio_info(path).duration
    assert 4 <= duration < 4.25  # with the encoder's delay and padding
    assert len(read_audio(path)) / 16_000 == pytest.approx(duration, abs=1e-3)


def test_the_repair_of_an_mp3_changes_no_sample(tmp_path):
    path = tmp_path / "a.mp3"
    path.write_bytes(remove_xing_frame(encode_mp3(np.r_[make_noise(1), 0.2 * make_voice(seconds=3)])))
    truncated = soundfile.read(path)[0]
    assert len(truncated) < 60_000
    np.testing.assert_allclose(read_audio(path)[: len(truncated)], truncated, atol=1e-6)


def test_concatenated_mp3_files_are_read_whole(tmp_path):
    (tmp_path / "a.mp3").write_bytes(2 * (ID3_TAG + encode_mp3(make_noise(2))))
    assert 4 <= read_audio_info(tmp_path / "a.mp3").duration < 4.4


def test_an_mp3_of_several_blocks_equals_one_read(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "_BLOCK_SECONDS", 1)
    (tmp_path / "a.mp3").write_bytes(encode_mp3(make_noise(22)))
    np.testing.assert_allclose(
        read_audio(tmp_path / "a.mp3"), soundfile.read(tmp_path / "a.mp3")[0], atol=1e-6
    )


@pytest.mark.parametrize("sizes", [(0, 0), (36, 0), (32_036, 0), (4036, 4000), (2**32 - 1, 2**32 - 1)])
@pytest.mark.parametrize("amplitude", [0, 1])
def test_wav_with_an_unfinished_header(tmp_path, sizes, amplitude):
    path = write_audio(tmp_path / "a.wav", amplitude * make_noise())
    expected, content = read_audio(path), bytearray(path.read_bytes())
    content[4:8], content[40:44] = (struct.pack("<I", size) for size in sizes)
    path.write_bytes(content)
    assert read_audio_info(path).duration == 1
    np.testing.assert_array_equal(read_audio(path), expected)


@pytest.mark.parametrize(
    "trailer", [b"LIST" + struct.pack("<I", 5000) + bytes(5000), ID3_TAG * 20, bytes(99)]
)
def test_metadata_after_the_samples_of_a_wav_is_not_audio(tmp_path, trailer):
    path = write_audio(tmp_path / "a.wav", make_noise())
    path.write_bytes(path.read_bytes() + trailer)
    assert len(read_audio(path)) == 16_000


def test_flac_without_a_length(tmp_path):
    path = write_audio(tmp_path / "a.flac", make_noise())
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)  # the sample count of STREAMINFO
    path.write_bytes(content)
    assert (read_audio_info(path).duration, len(read_audio(path))) == (1, 16_000)


@pytest.mark.parametrize("gains", [(1, -1), (0.5, -1.5), (1, -1, -1, 1)])
def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, gains):
    signal = make_voice()
    path = write_audio(tmp_path / "a.wav", np.outer(signal, gains) + 0.3 * np.sign(gains), subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path), signal + 0.3, atol=1e-6)


def test_unrelated_channels_are_averaged(tmp_path):
    channels = np.c_[make_noise(seed=0), make_noise(seed=1), np.zeros(16_000)] - 0.2
    path = write_audio(tmp_path / "a.wav", channels, subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path), channels.mean(axis=1), atol=1e-6)


def write_container(path, codec, onsets=(0, 1), has_video=False):
    """Write a second of voice at each of `onsets`."""
    av = pytest.importorskip("av")
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4", 10, width=16, height=16) if has_video else None
        stream = container.add_stream(codec, 48_000, layout="stereo") if onsets else None
        if video:
            container.mux([*video.encode(av.VideoFrame(16, 16, "yuv420p")), *video.encode()])
        for onset in onsets:
            samples = np.tile(make_voice(sampling_rate=48_000).astype(np.float32), (2, 1))
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.sample_rate, frame.time_base, frame.pts = 48_000, Fraction(1, 48_000), 48_000 * onset
            container.mux(stream.encode(frame))
        if stream:
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp4", "aac"), ("a:b.webm", "libopus")])
def test_containers_are_decoded_without_a_delay(tmp_path, name, codec):
    path = write_container(tmp_path / name, codec, has_video=name.endswith("mp4"))
    assert read_audio_info(path).duration == pytest.approx(2, abs=0.03)
    assert np.corrcoef(read_audio(path)[:32_000], make_voice(seconds=2))[0, 1] > 0.97


def test_a_late_start_and_a_gap_of_the_audio_track_become_silence(tmp_path):
    signal = read_audio(write_container(tmp_path / "a.mkv", "pcm_s16le", (1, 3), has_video=True))
    assert (signal[:64_000].reshape(4, -1).std(axis=1) > 0.01).tolist() == [False, True, False, True]


def test_containers_in_a_directory_are_read_or_listed(tmp_path):
    write_container(tmp_path / "ann/sad/a.webm", "libopus")
    write_container(tmp_path / "ann/sad/mute.mp4", None, (), has_video=True)
    dataset = load_dataset(tmp_path)
    assert dataset.file_names == ("ann/sad/a.webm",)
    assert list(get_reasons(dataset)) == ["ann/sad/mute.mp4"]


def test_a_playlist_is_not_followed(tmp_path):
    write_container(tmp_path / "a.m4a", "aac")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.m4a\n")
    with pytest.raises(InputError, match="cannot be decoded"):
        read_audio(tmp_path / "list.mp4")


def test_a_container_without_pyav_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (tmp_path / "ann/sad").mkdir(parents=True)
    (tmp_path / "ann/sad/a.mp4").write_text("content")
    with pytest.raises(InputError, match=r"a\.mp4: .*emorun\[video\]"):
        load_dataset(tmp_path)
