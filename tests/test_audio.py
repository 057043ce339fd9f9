import tracemalloc

import numpy as np
import psutil
import pytest
from builders import RATE, speech, write_audio
from hypothesis import given
from hypothesis import strategies as st

from dialect_hub import AudioError
from dialect_hub.audio import Span, cut, decode


def load(path, channel=None):
    return np.concatenate(list(decode(str(path), channel)))


def tone(rate, hertz=440):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(2 * rate) / rate)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout", "channels"),
    [
        ("a.wav", "pcm_s16le", 44_100, "stereo", 2),
        ("a.wav", "pcm_mulaw", 8_000, "mono", 1),
        ("a.wav", "pcm_s24le", 96_000, "7.1", 8),
        ("a.flac", "flac", 22_050, "5.1", 6),
        ("a.mp3", "libmp3lame", 32_000, "stereo", 2),
        ("a.m4a", "aac", 48_000, "mono", 1),
        ("a.webm", "libopus", 48_000, "stereo", 2),
    ],
)
def test_any_format_keeps_its_pitch_level_and_length(tmp_path, name, codec, rate, layout, channels):
    path = write_audio(tmp_path / name, np.tile(tone(rate), (channels, 1)), rate, codec, layout)
    samples = load(path)
    assert len(samples) / RATE == pytest.approx(2, abs=0.06)
    assert np.abs(np.fft.rfft(samples[:RATE])).argmax() == 440
    assert samples.std() == pytest.approx(0.3 / 2**0.5, rel=0.1)
    np.testing.assert_array_equal(np.concatenate(list(decode(path.read_bytes()))), samples)


def test_channels_that_cancel_still_give_their_sound(tmp_path):
    path = write_audio(tmp_path / "a.wav", [tone(RATE), -tone(RATE)], layout="stereo")
    np.testing.assert_allclose(load(path), tone(RATE), atol=1e-6)
    np.testing.assert_allclose(load(path, channel=1), -tone(RATE), atol=1e-6)


def test_unreadable_files_give_their_reason(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "empty.mp3").touch()
    write_audio(tmp_path / "nan.wav", np.full(RATE, np.nan))
    reasons = {
        "text.wav": "not audio",
        "empty.mp3": "not audio",
        "nan.wav": "NaN",
        "no.wav": "No such",
    }
    for name, reason in reasons.items():
        with pytest.raises(AudioError, match=reason):
            load(tmp_path / name)


def test_long_audio_is_cut_in_its_pauses():
    sound = np.random.default_rng(0).normal(0, 0.1, 19 * RATE).astype(np.float32)
    pauses = [4.0, 10.5, 14.5]
    for second in pauses:
        sound[int((second - 0.15) * RATE) : int((second + 0.15) * RATE)] *= 0.01
    assert [piece.start / RATE for piece in cut(iter([sound]))] == pytest.approx(
        [0, *pauses], abs=0.06
    )


@given(
    st.integers(1, 40 * RATE),
    st.integers(1, 9),
    st.lists(
        st.tuples(st.integers(0, 30 * RATE), st.integers(1, 25 * RATE)), min_size=1, max_size=3
    ),
)
def test_pieces_tile_each_span_however_the_blocks_fall(length, blocks, stretches):
    sound = np.random.default_rng(0).normal(size=length).astype(np.float32)
    spans = sorted(Span(start, start + size) for start, size in stretches)
    pieces = list(cut(iter(np.array_split(sound, blocks)), spans))
    assert [p.start for p in pieces] == [p.start for p in cut(iter([sound]), spans)]
    for index, span in enumerate(spans):
        own = [piece for piece in pieces if piece.span == index]
        joined = np.concatenate([sound[:0], *(piece.samples for piece in own)])
        np.testing.assert_array_equal(joined, sound[span.start : span.stop])
        assert [piece.last for piece in own] == [n == len(own) - 1 for n in range(len(own))]
        assert len(own) < 2 or all(3 * RATE <= len(piece.samples) <= 7 * RATE for piece in own)


def test_decoding_leaves_no_threads_behind(tmp_path):
    path, process = (
        str(write_audio(tmp_path / "a.wav", speech(1), codec="pcm_s16le")),
        psutil.Process(),
    )
    before = process.num_threads()
    assert all(list(decode(path)) and process.num_threads() <= before for _ in range(5))


def test_two_hours_are_cut_in_flat_memory():
    block = speech(10)
    tracemalloc.start()
    total = sum(len(piece.samples) for piece in cut(block.copy() for _ in range(720)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 7200 * RATE
    assert peak < 10e6
