"""Damage costs only the sound that it hit, and is reported under the file's name."""

import struct

import av
import numpy as np
import pytest
from builders import RATE, run_cli, speech, write_audio

import dialect_hub
from dialect_hub.audio import decode

SOUND = speech(8)
CODECS = {"mp3": "libmp3lame", "aac": "aac", "m4a": "aac", "flac": "flac", "opus": "libopus"}


def load(path):
    return np.concatenate(list(decode(str(path))))


def encoded(folder, suffix):
    return write_audio(folder / f"clip.{suffix}", SOUND, codec=CODECS[suffix])


def damage(path, filler=b"\x55"):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 1500] = filler * 1500
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("filler", [b"\x55", b"\0"])
@pytest.mark.parametrize("suffix", CODECS)
def test_sound_after_damage_keeps_its_time(tmp_path, caplog, suffix, filler):
    whole = load(path := encoded(tmp_path, suffix))
    assert not caplog.text
    heard = load(damage(path, filler))
    np.testing.assert_array_equal(heard[: 2 * RATE], whole[: 2 * RATE])
    match = np.correlate(heard[6 * RATE :], whole[13 * RATE // 2 : 7 * RATE])
    assert match.argmax() / RATE == pytest.approx(0.5, abs=0.05)
    assert caplog.text.count(str(path)) == 1


@pytest.mark.parametrize("tail", [bytes(2000), b"LYRICSBEGIN" + b"la " * 99 + b"000308LYRICS200"])
def test_bytes_after_an_mp3_add_and_cost_nothing(tmp_path, tail):
    whole = load(path := encoded(tmp_path, "mp3"))
    path.write_bytes(path.read_bytes() + tail)
    heard = load(path)
    np.testing.assert_array_equal(heard[: len(whole)], whole)
    assert len(heard) / RATE == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize("suffix", ["aac", "flac"])
def test_a_cut_off_file_gives_its_start(tmp_path, caplog, suffix):
    whole = load(path := encoded(tmp_path, suffix))
    path.write_bytes(path.read_bytes()[:-3000])
    heard = load(path)
    np.testing.assert_array_equal(heard[: 6 * RATE], whole[: 6 * RATE])
    assert f"{path}: 'all after {len(heard) / RATE:.1f} s'" in caplog.text


@pytest.mark.parametrize(("rate", "layout"), [(RATE, "mono"), (44_100, "stereo")])
def test_joined_mp3s_give_both_parts(tmp_path, rate, layout):
    second = write_audio(tmp_path / "b.mp3", SOUND, codec="libmp3lame")
    channels = [SOUND] * (1 + (layout == "stereo"))
    first = write_audio(tmp_path / "a.mp3", channels, RATE, "libmp3lame", layout, rate)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert len(load(first)) / RATE == pytest.approx(16, abs=0.3)


def test_a_stale_wav_header_is_ignored_and_tags_are_no_sound(tmp_path):
    data = bytearray((path := write_audio(tmp_path / "a.wav", SOUND)).read_bytes())
    tags = b"INFOINAM" + struct.pack("<I", 2000) + "Zürich ".encode("latin-1") * 285 + bytes(5)
    tagged = data + b"LIST" + struct.pack("<I", len(tags)) + tags
    struct.pack_into("<I", tagged, 4, len(tagged) - 8)
    start = data.index(b"data") + 8
    struct.pack_into("<I", data, 4, start - 8 + 4 * RATE)
    struct.pack_into("<I", data, start - 4, 4 * RATE)
    for content in (data, tagged):
        path.write_bytes(content)
        np.testing.assert_array_equal(load(path), SOUND)
        np.testing.assert_array_equal(np.concatenate(list(decode(bytes(content)))), SOUND)


def test_the_default_track_is_read(tmp_path):
    with av.open(str(path := tmp_path / "a.mka"), "w") as file:
        tracks = [file.add_stream("pcm_f32le", RATE, layout="mono") for _ in range(2)]
        tracks[1].disposition = av.stream.Disposition.default.value
        for track, samples in zip(tracks, (SOUND * 0, SOUND), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate = RATE
            file.mux([*track.encode(frame), *track.encode(None)])
    np.testing.assert_array_equal(load(path), SOUND)


def test_every_job_names_damaged_and_passed_over_files(checkpoint, tmp_path, caplog):
    for n, dialect in enumerate(["High", "High", "Low", "Low"]):
        write_audio(tmp_path / f"in/{dialect}/s{n}/a.avi", speech(3, n), codec="pcm_s16le")
    path = damage(encoded(tmp_path / "in/Low/s3", "mp3"))
    (path.parent / "talk.xyz").touch()
    assert len(dialect_hub.transcribe(tmp_path / "in", tmp_path / "out", checkpoint)["train"]) == 5
    dialect_hub.train(tmp_path / "in", tmp_path / "model", "gmm", settings={"components": 2})
    assert caplog.text.count(f"decoded in {path}") == 2
    done = run_cli("identify", tmp_path / "model", path.parent)
    assert len(done.stdout.splitlines()) == 2
    assert "clip.mp3" in done.stderr and "talk.xyz" in done.stderr
