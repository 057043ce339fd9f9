"""Corpora in which everyone reads the same text, and which members a fusion keeps."""

import numpy as np
import pandas as pd
import pytest
from builders import packed_frames, phone_rows

from dialect_hub import DialectIdentifier, train
from dialect_hub.corpora.speakers import group_numbers
from dialect_hub.systems import make_system
from dialect_hub.systems.base import sum_rows
from dialect_hub.systems.repeated_text import text_halves

LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))
SOUNDS = np.random.default_rng(0).normal(size=(len(LETTERS), 24))


def read_aloud(column, first_sentence=0, first_speaker=0, repeated=True):
    """Sixteen speakers read eight sentences. Each dialect garbles a sentence in its own way."""
    random, records = np.random.default_rng(first_speaker), []
    for speaker in range(first_speaker, first_speaker + 16):
        for position in random.permutation(8):
            sentence = first_sentence + position + 8 * speaker * (not repeated)
            said = np.random.default_rng(sentence).integers(len(LETTERS), size=40)
            said[:4] = np.random.default_rng([sentence, speaker % 2]).integers(26, size=4)
            frames = packed_frames(random.normal(SOUNDS[said], 0.01))
            cell = frames if column == "encoder_frames" else " ".join(LETTERS[said])
            cell = f"Sentence {sentence}." if column == "sentence" else cell
            records.append((f"s{speaker}", "AB"[speaker % 2], sentence, cell))
    return pd.DataFrame(records, columns=["speaker_id", "dialect", "number", column])


@pytest.mark.parametrize("column", ["sentence", "phones", "encoder_frames"])
def test_only_a_repeated_text_is_halved_and_its_sentences_stay_whole(column):
    def halves(rows):
        return text_halves(rows, group_numbers(rows["dialect"]), group_numbers(rows["speaker_id"]))

    rows = read_aloud(column)
    by_sentence = pd.Series(halves(rows)).groupby(rows["number"]).mean()
    assert sorted(by_sentence.round()) == [0] * 4 + [1] * 4
    assert (by_sentence - by_sentence.round()).abs().max() < 0.2
    assert halves(read_aloud(column, repeated=False)) is None


def test_the_default_does_not_trust_what_only_holds_for_the_training_words():
    rows, again = read_aloud("phones"), read_aloud("phones", first_speaker=20)
    default, same_text = (train(rows, system=name).system for name in ("auto", "same-text"))
    assert same_text.predict_proba(again).max(axis=1).mean() > 0.85
    new_words = read_aloud("phones", first_sentence=50, first_speaker=20)
    assert default.predict_proba(new_words).max(axis=1).mean() < 0.65


def test_a_stored_model_tells_whether_rows_share_its_text(tmp_path):
    rows = read_aloud("phones")
    train(rows.assign(sentence=read_aloud("sentence")["sentence"]), tmp_path, "prlm")
    model = DialectIdentifier.from_pretrained(tmp_path)
    for column in ("phones", "sentence"):
        assert model.shared_text(read_aloud(column, first_speaker=20)) == "same"
        assert model.shared_text(read_aloud(column, 50, 20)) == "different"
    assert model.shared_text(rows.drop(columns="phones")) == "unknown"


def with_frames(rows, strength, shift=0):
    random, means = np.random.default_rng(1), strength * SOUNDS[group_numbers(rows["dialect"])]
    values = random.normal(means + shift, size=(2, 15, *means.shape)).swapaxes(1, 2)
    clean, copies = ([packed_frames(row) for row in version] for version in values)
    return rows.assign(encoder_frames=clean, augmented_frames=copies)


def test_phones_are_kept_beside_the_encoder_only_where_they_help():
    def fitted(rows):
        return make_system("auto", {"folds": 2}).fit(rows, rows["dialect"])

    assert fitted(with_frames(phone_rows(lean=0), 0.2)).columns_ == ["encoder_frames"]
    both = fitted(with_frames(phone_rows(lean=4), 0))
    assert both.columns_ == ["encoder_frames", "phones"]
    new = phone_rows(lean=4, seed=1)[:2]
    near, far = (
        sum_rows(both.statistics(with_frames(new, 0, shift))) for shift in (0, 3 * SOUNDS[9])
    )
    assert (both.unfamiliar(near)[0], both.unfamiliar(far)[0]) == (False, True)
    assert both.probabilities(far).max() < both.probabilities(near).max() - 0.1
