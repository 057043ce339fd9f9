"""Explanations add up, and point at what was said."""

import json

import numpy as np
import pandas as pd
import pytest
from builders import dialect_sound, phone_rows, run_cli, write_audio
from test_systems import CASES, full_rows

import dialect_hub
from dialect_hub.systems import make_system
from dialect_hub.systems.base import sum_rows

NOT_LINEAR = {"rbf-svm", "forest", "xgboost", "profiles"}


@pytest.mark.parametrize("case", CASES)
def test_contributions_add_up_to_the_score_of_a_linear_system(case):
    train, rows = full_rows(3, 0), full_rows(3, 1)[:4].copy()
    rows.loc[1, ["phones", "phone_states"]] = "", None
    rows.loc[2, "phones"] = "| | a unheard " + rows.loc[2, "phones"]
    for table in (train, rows):
        random = np.random.default_rng(0)
        table["phone_confidences"] = [
            random.uniform(0.3, 1, len(p.split())) for p in table["phones"]
        ]
    system = make_system(*CASES[case]).fit(train, train["dialect"])
    evidence, scores = system.evidence(rows), system.scores(sum_rows(system.statistics(rows)))[0]
    assert evidence.exact == (case not in NOT_LINEAR)
    assert evidence.parts.shape == (evidence.offsets[-1], 3)
    if evidence.exact:
        total = evidence.parts.sum(axis=0) + evidence.bias
        np.testing.assert_allclose(total, scores, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("system", ["auto", "ngram", "prlm", "thesis-forest"])
def test_the_strongest_stretch_is_the_word_that_gives_the_dialect_away(system):
    random, words = np.random.default_rng(0), ["das", "isch", "e", "guet", "und", "no", "so"]
    lines = [
        (f"{dialect}{n % 6}", dialect, " ".join(random.permutation([*words, word])))
        for dialect, word in (("Bern", "Miuch"), ("Basel", "Kìnd"))
        for n in range(120)
    ]
    rows = pd.DataFrame(lines, columns=["speaker_id", "dialect", "text"])
    settings = (
        {"options.n_estimators": 50, "join": 1, "normalize": False} if "forest" in system else {}
    )
    model = dialect_hub.train(rows, system=system, settings=settings)
    said = ["so  und e", "", "das isch Miuch no guet"]
    why = model.identify_transcription(said, explain=True).explanation
    assert [part["phones"] for part in why.parts] == ["so", "und", "e", "", *said[2].split()]
    assert (why.dialect, why.stretches[0]["start_s"]) == ("Bern", None)
    assert "Miuch" in why.stretches[0]["phones"]
    if why.exact:
        support = sum(part["support"] for part in why.parts)
        assert support + why.baseline == pytest.approx(why.score, rel=1e-4)


def test_no_speech_has_no_explanation():
    model = dialect_hub.train(phone_rows(), system="ngram")
    assert model.identify_transcription("", explain=True).explanation is None


def test_stretches_of_a_recording_have_times_and_phones(transcriptions, tmp_path):
    model = dialect_hub.train(transcriptions, tmp_path / "model", "fusion")
    clip = write_audio(tmp_path / "clip.wav", dialect_sound("Low", 14, 7))
    line = json.loads(run_cli("identify", tmp_path / "model", clip, "--explain", "--json").stdout)
    why, logs = line["explanation"], np.log(list(line["probabilities"].values()))
    assert why["score"] == pytest.approx(logs[0] - logs[1], rel=1e-3)
    support = [part["support"] for part in why["parts"]]
    assert sum(support) + why["baseline"] == pytest.approx(why["score"], rel=1e-3)
    heard = " ".join(model.analyse(clip)["phones"])
    assert [part["phones"] for part in why["parts"]] == heard.split()
    starts = [part["start_s"] for part in why["parts"]]
    assert starts == sorted(starts) and 12 < starts[-1] < 14
    spans = sorted((stretch["start_s"], stretch["end_s"]) for stretch in why["stretches"])
    assert len(spans) == 5 and list(np.ravel(spans)) == sorted(np.ravel(spans))
    assert all(stretch["phones"] in heard for stretch in why["stretches"])


def test_clips_of_one_speaker_add_up(transcriptions, tmp_path):
    model = dialect_hub.train(transcriptions)
    clips = [write_audio(tmp_path / f"{n}.wav", dialect_sound("High", 2, n)) for n in range(2)]
    assert model.identify_speaker(clips[:1]) == model.identify(clips[0])
    both = model.identify_speaker([model.analyse(clips[0]), clips[1]])
    assert both == model.identify_speaker(clips)
    assert (both.dialect, both.duration_s) == ("High", 4)
