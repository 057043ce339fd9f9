"""Stretches of one dialect, and answers for one tier."""

import itertools

import numpy as np
import pandas as pd
import pytest
from builders import RATE, dialect_sound, phone_rows, write_audio

import dialect_hub
from dialect_hub.inference.segments import best_path


@pytest.fixture(scope="module")
def listener(corpus):
    return dialect_hub.train(corpus)


@pytest.fixture(scope="module")
def reader():
    return dialect_hub.train(phone_rows(), system="ngram")


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all(seed):
    gains = np.random.default_rng(seed).normal(size=(6, 3))

    def total(path):
        return gains[range(6), path].sum() - 0.8 * np.count_nonzero(np.diff(path))

    assert tuple(best_path(gains, 0.8)) == max(itertools.product(range(3), repeat=6), key=total)


def test_segments_follow_a_change_and_stop_at_a_long_pause(reader):
    rows = phone_rows(dialects=2, speakers=1, rows=12, seed=3)
    rows = rows.assign(start_s=100 + 5.0 * rows.index, duration_s=5.0)
    rows.loc[18, "phones"] = ""
    answer, (first, second) = reader.identify_speaker([rows], segments=True), reader.dialects[:2]
    found = [(one["start_s"], one["end_s"], one["dialect"]) for one in answer.segments]
    assert found == [(100, 160, first), (160, 190, second), (195, 220, second)]
    alone = reader.identify_speaker([rows[:12]], explain=True)
    assert answer.segments[0]["probability"] == pytest.approx(alone.probabilities[first])
    assert alone.running[-1]["until_s"] == 160
    assert min(one["start_s"] for one in alone.explanation.stretches) >= 100


def test_silence_is_in_no_segment(listener):
    silence = np.zeros(12 * RATE, np.float32)
    sound = np.concatenate([silence, dialect_sound("Low", 1.5, 0), silence])
    (segment,) = listener.identify(sound, sampling_rate=RATE, segments=True).segments
    assert 11.7 < segment["start_s"] < segment["end_s"] < 13.8


def test_only_the_turns_on_a_tier_are_heard_or_read(listener, reader, tmp_path):
    sounds = [dialect_sound("Low", 2, 0), dialect_sound("High", 2, 1)]
    path = write_audio(tmp_path / "talk.wav", np.concatenate(sounds))
    said = phone_rows()["phones"].iloc[[0, -1]].tolist()
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 4, "<exists>", 2]
    for name, start, text in (("anna", 0, said[0]), ("beat", 2, said[1])):
        lines += ['"IntervalTier"', f'"{name}"', 0, 4, 1, start, start + 2, f'"{text}"']
    (grid := tmp_path / "talk.TextGrid").write_text("".join(f"{one}\n" for one in lines), "utf-8")
    heard = listener.identify(path, tier="beat", explain=True)
    alone = listener.identify(sounds[1], sampling_rate=RATE)
    assert heard.probabilities == pytest.approx(alone.probabilities, abs=0.02)
    assert heard.duration_s == 2 and heard.explanation.parts[0]["start_s"] >= 2
    read = reader.identify(grid, tier="beat")
    assert read.probabilities == reader.identify_transcription(said[1]).probabilities
    with pytest.raises(dialect_hub.DialectHubError, match="has no tier"):
        listener.identify(path, tier="carla")


def test_a_word_is_shown_once_with_its_line():
    lines = [(f"{d}{n}", d, t) for n in range(6) for d, t in (("A", "nid öppe"), ("B", "nüd gäll"))]
    rows = pd.DataFrame(lines * 8, columns=["speaker_id", "dialect", "text"])
    model = dialect_hub.train(rows, system="ngram")
    why = model.identify_transcription(
        ["", "öppe", "öppe", "öppe", "nid"], explain=True
    ).explanation
    assert sorted((one["line"], one["phones"]) for one in why.stretches) == [
        (2, "öppe"),
        (5, "nid"),
    ]
