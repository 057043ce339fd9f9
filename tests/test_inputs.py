"""Which rows and features reach a system, and which speakers a model can vouch for."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from builders import phone_rows, speech, tiny_checkpoint, write_audio

from dialect_hub import DialectHubError, Recognizer, evaluate, prepare, sweep, train, transcribe
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.features.frontend import Frontend


def test_training_speakers_are_known_again_after_a_merge_renamed_them(tmp_path):
    first, second = phone_rows(), phone_rows(seed=1)
    prepare([first, second], tmp_path / "merged", split="none")
    other_words = phone_rows(seed=2)
    with pytest.raises(DialectHubError, match="36 of these 36 speakers"):
        evaluate(train(other_words, system="prlm"), tmp_path / "merged")
    with pytest.raises(DialectHubError, match="18 of these 18 speakers"):
        evaluate(train(tmp_path / "merged", system="prlm"), other_words)


def test_copies_of_training_rows_are_refused_under_any_id():
    rows, new = phone_rows(), phone_rows(first_speaker=50, seed=1)
    model = train(rows, system="prlm")
    assert evaluate(model, new)["speaker_overlap"] == "none"
    new.loc[0, "phones"] = rows.loc[0, "phones"]  # two people may say one sentence
    assert evaluate(model, new)["speaker_overlap"] == "none"
    copied = pd.concat([new, rows[:10].assign(speaker_id="someone else")], ignore_index=True)
    with pytest.raises(DialectHubError, match="of these 190 rows"):
        evaluate(model, copied)
    assert evaluate(model, copied, allow_seen_speakers=True)["speaker_overlap"] == "allowed"


@pytest.mark.parametrize(
    ("system", "settings"), [("auto", {}), ("fusion", {}), ("gmm", {"components": 2})]
)
def test_one_copied_clip_is_refused(corpus, checkpoint, tmp_path, system, settings):
    model = train(corpus, None, system, settings=settings, recognizer=checkpoint, where=["fold=1"])
    shutil.copy(corpus / "clips/High-3-0.wav", tmp_path / "copy.wav")
    write_audio(tmp_path / "new.wav", speech(2, 500))
    files = [str(tmp_path / name) for name in ("copy.wav", "new.wav")]
    rows = pd.DataFrame({"audio": files, "speaker_id": "new", "dialect": "High"})
    with pytest.raises(DialectHubError, match="1 of these 2 rows"):
        evaluate(model, rows)


def test_a_fold_is_taken_whole_from_the_splits_that_it_spans(tmp_path):
    prepare(phone_rows(speakers=20), tmp_path / "data", folds=5)
    folds = Corpus.read(tmp_path / "data").rows["fold"]
    model = train(tmp_path / "data", system="prlm", where=["fold!=2"])
    assert model.training["rows"] == (folds != 2).sum()
    assert evaluate(model, tmp_path / "data", where=["fold=2"])["rows"] == (folds == 2).sum()


def test_a_row_without_phone_states_costs_that_row_and_not_the_member(transcriptions, caplog):
    rows = Corpus.read(transcriptions).rows
    assert isinstance(rows["phone_states"][0], pa.Buffer)
    rows.loc[0, "phone_states"] = None
    assert train(rows, system="fusion").system.members_[0].name == "phone-states"
    assert "1 of 36 rows: no phone_states" in caplog.text
    rows.loc[:17, "phone_states"] = None
    with pytest.raises(DialectHubError, match="18 of these 36 rows lack"):
        train(rows, system="fusion")


def test_rows_with_given_phones_are_not_cut_for_their_cepstra(tmp_path):
    rows = phone_rows(2, 4, 1)
    rows["audio"] = [str(write_audio(tmp_path / f"{n}.wav", speech(12, n))) for n in rows.index]
    both, _ = Frontend(["cepstra", "phones"], {}).add_to(Corpus.read(rows))
    assert both.rows["phones"].tolist() == rows["phones"].tolist()
    assert min(len(cell) // 26 for cell in both.rows["cepstra"]) > 700  # longer than any piece
    alone, _ = Frontend(["cepstra"], {}).add_to(Corpus.read(rows))
    assert len(alone.rows) > 8 and alone.rows["id"].is_unique and "phones" not in alone.rows
    config = {"data": rows, "system": ["gmm", "prlm"], "components": 2, "test_join": 1}
    assert sweep(config, tmp_path / "sweep", jobs=1)["error"].isna().all()


def test_further_transcriptions_are_fused_with_a_named_recognizer(corpus, checkpoint, tmp_path):
    other = tiny_checkpoint(tmp_path / "other", "english")
    transcribe(corpus, tmp_path / "letters", other)
    model = train(corpus, system="prlm", recognizer=checkpoint, also=[tmp_path / "letters"])
    assert [made.recognizer for made in model.provenances.values()] == [str(checkpoint), str(other)]
    with pytest.raises(DialectHubError, match="reads nothing of 'letters'"):
        train(corpus, system="gmm", also=[tmp_path / "letters"])


def test_the_cache_serves_each_clip_to_any_selection(corpus, tmp_path, monkeypatch):
    recognizer, heard, plain = tiny_checkpoint(tmp_path, "english", 7), [], Recognizer.transcribe
    monkeypatch.setattr(
        Recognizer, "transcribe", lambda *given: (heard.append(1) or one for one in plain(*given))
    )
    for where, total in ((["fold=1"], 24), ([], 36), (["fold=0"], 36)):
        train(corpus, system="prlm", recognizer=recognizer, where=where)
        assert len(heard) == total


def test_an_error_names_the_python_argument_for_an_option():
    with pytest.raises(DialectHubError, match="--column") as caught:
        train(phone_rows().drop(columns="dialect"))
    assert caught.value.__notes__ == ["In Python, --column is the argument columns."]


def test_two_readers_of_one_sentence_are_no_copies_of_each_other():
    def read_aloud(seed):
        rows, random = phone_rows(first_speaker=50 * seed), np.random.default_rng(seed)
        times = [np.sort(random.uniform(0, 3, len(line.split()))) for line in rows["phones"]]
        return rows.assign(phone_times_s=times, duration_s=3.0, audio_key="key")

    assert evaluate(train(read_aloud(0), system="prlm"), read_aloud(1))["speaker_overlap"] == "none"
