"""Tiers for Praat and ELAN: their times, their names, and the files that they must spare."""

import numpy as np
import pandas as pd
import pytest
from builders import RATE, dialect_sound, speech, write_audio

from dialect_hub import Corpus, DialectHubError, DialectIdentifier, export, train, transcribe
from dialect_hub.audio import decode
from dialect_hub.audio.speech import find_speech
from dialect_hub.cli.commands import app
from dialect_hub.corpora.tiers import textgrid
from dialect_hub.corpora.tiers.files import read_annotation
from dialect_hub.corpora.tiers.model import Interval, Tier

TURNS = {"Anna": [Interval(0.5, 2.5, "grüezi")], "Beat": [Interval(3.0, 5.5, 'sali "du"')]}


def tiers_of(path):
    return {tier.name: list(tier.intervals) for tier in read_annotation(path).tiers}


def annotate(recording):
    own = [Tier(name, turns) for name, turns in TURNS.items()]
    recording.with_suffix(".TextGrid").write_text(textgrid.render(own, 6), "utf-8")


@pytest.fixture
def interviews(tmp_path):
    write_audio(recording := tmp_path / "interviews/talk.wav", speech(6, 0))
    annotate(recording)
    return recording.parent


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_each_speakers_phones_lie_in_their_turns(interviews, checkpoint, tmp_path, format):
    out = tmp_path / "out"
    arguments = ["export", interviews, "--out", out, "--format", format, "--recognizer", checkpoint]
    app(list(map(str, arguments)), standalone_mode=False)
    (path,) = out.glob("talk.*")
    tiers = tiers_of(path)
    for row in transcribe(interviews, recognizer=checkpoint)["train"]:
        (turn,) = TURNS[name := row["participant"]]
        phones, sure = tiers[f"dialect-hub phones {name}"], tiers[f"dialect-hub confidence {name}"]
        spoken = np.array(row["phones"].split()) != "|"
        assert tiers[name] == [turn]
        assert [one.text for one in phones] == row["phones"].replace("|", "").split()
        times_s = np.array([row["phone_times_s"], row["phone_ends_s"]]).T[spoken] + turn.start_s
        np.testing.assert_allclose([one[:2] for one in phones], times_s, atol=1e-3)
        found = [float(one.text) for one in sure]
        np.testing.assert_allclose(found, np.array(row["phone_confidences"])[spoken], atol=0.006)
    assert len(tiers) == 6


def test_no_phone_reaches_into_a_pause(checkpoint, tmp_path):
    sound = np.concatenate([speech(2, 0), np.zeros(2 * RATE, np.float32), speech(2, 1)])
    write_audio(tmp_path / "in/a.wav", sound)
    (path,) = export(tmp_path / "in", tmp_path / "out", recognizer=checkpoint)
    stretches = find_speech(sound) / RATE + [-1e-3, 1e-3]
    assert len(stretches) > 1
    for start_s, end_s, _ in tiers_of(path)["dialect-hub phones"]:
        assert ((stretches[:, 0] <= start_s) & (end_s <= stretches[:, 1])).any()


def test_ends_are_derived_for_rows_without_them_and_ids_stay_in_the_folder(tmp_path):
    row = {"id": "../x", "start_s": 10, "duration_s": 2.1, "phones": "a b | c"}
    rows = pd.DataFrame([row | {"phone_times_s": [0.1, 0.2, 1.0, 2.0]}])
    (path,) = export(rows, tmp_path / "out")
    assert path.parent == tmp_path / "out"
    expected = [(10.1, 10.2, "a"), (10.2, 10.45, "b"), (12.0, 12.1, "c")]
    assert tiers_of(path) == {"dialect-hub phones": expected}
    with pytest.raises(DialectHubError, match="neither recordings nor phones with times"):
        export(pd.DataFrame([row]), tmp_path / "out")


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_the_users_folder_keeps_its_files_and_its_rows(interviews, checkpoint, format):
    before = {path: path.read_bytes() for path in interviews.iterdir()}
    rows = Corpus.read(interviews).rows
    (first,) = export(interviews, interviews, format, recognizer=checkpoint)
    assert export(interviews, interviews, format, recognizer=checkpoint) == [first]
    first.write_bytes(edited := first.read_bytes() + b"\n")
    (second,) = export(interviews, interviews, format, recognizer=checkpoint)
    export(interviews, interviews / "exported", format, recognizer=checkpoint)
    assert first.read_bytes() == edited != second.read_bytes()
    assert {path: path.read_bytes() for path in before} == before
    pd.testing.assert_frame_equal(Corpus.read(interviews).rows, rows)


def test_namesakes_do_not_collide(checkpoint, tmp_path):
    for seed, name in enumerate(["Bern/a.wav", "Chur/a.w64", "Chur/a.wav"]):
        write_audio(tmp_path / "in" / name, speech(1, seed))
    paths = export(tmp_path / "in", out := tmp_path / "out", recognizer=checkpoint)
    names = [path.relative_to(out).as_posix() for path in paths]
    assert names == ["Bern/a.TextGrid", "Chur/a.TextGrid", "Chur/a (2).TextGrid"]
    assert export(tmp_path / "in", out, recognizer=checkpoint, where=["dialect=Chur"]) == paths[1:]


def test_a_model_adds_each_speakers_stretches_and_evidence(corpus, tmp_path):
    train(corpus, tmp_path / "model")
    model = DialectIdentifier.from_pretrained(tmp_path / "model")
    sound = np.concatenate([dialect_sound("Low", 3, 98), dialect_sound("High", 3, 99)])
    write_audio(recording := tmp_path / "in/talk.wav", sound)
    annotate(recording)
    (path,) = export(recording, tmp_path / "out", model=tmp_path / "model")
    tiers, sound = tiers_of(path), np.concatenate(list(decode(str(recording))))
    assert not any("phones" in name for name in tiers)
    for name, (turn,) in TURNS.items():
        samples = sound[round(turn.start_s * RATE) : round(turn.end_s * RATE)]
        alone = model.identify(samples, sampling_rate=RATE, segments=True, explain=True)
        for tier, parts in (("dialect", alone.segments), ("evidence", alone.explanation.stretches)):
            found = tiers[f"dialect-hub {tier} {name}"]
            times_s = np.array(sorted((one["start_s"], one["end_s"]) for one in parts))
            np.testing.assert_allclose(
                [one[:2] for one in found], times_s + turn.start_s, atol=0.02
            )
            assert {one.text.split()[0] for one in found} == {alone.dialect}
