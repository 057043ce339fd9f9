import numpy as np
import pandas as pd
import pytest
from builders import phone_rows, tiny_checkpoint
from scipy.stats import binomtest
from sklearn import metrics

from dialect_hub import DialectHubError, evaluate, push, train, transcribe
from dialect_hub.evaluation.intervals import macro_f1, paired_p_value, speaker_intervals

TEST = phone_rows(first_speaker=10, lean=0.6, seed=1)


@pytest.fixture(scope="module")
def model():
    return train(phone_rows(lean=0.6), system="ngram")


def test_figures_equal_those_of_deciding_one_by_one(model):
    result = evaluate(model, TEST, join=[1, 4, 50])
    assert set(result["by_join"]) == {"1", "4"}
    assert "50 rows" in result["notes"][0]
    for size, level in [
        (1, result["by_join"]["1"]),
        (4, result["by_join"]["4"]),
        (10, result["by_speaker"]),
    ]:
        runs = [
            own[i : i + size]
            for _, own in TEST.groupby("speaker_id")
            for i in range(0, 11 - size, size)
        ]
        truth = [run["dialect"].iloc[0] for run in runs]
        answers = [model.identify_transcription(run["phones"]).dialect for run in runs]
        assert level["n"] == len(runs)
        assert level["macro_f1"] == pytest.approx(metrics.f1_score(truth, answers, average="macro"))
        assert level["accuracy"] == pytest.approx(metrics.accuracy_score(truth, answers))
        assert level["confusion_matrix"] == metrics.confusion_matrix(truth, answers).tolist()
    assert 0.4 < result["by_join"]["1"]["accuracy"] < 1
    assert len(result["by_speaker"]["speakers"]) == 18


def test_on_many_speakers_intervals_match_a_loop_over_resampled_speakers():
    random = np.random.default_rng(1)
    speakers = np.repeat(np.arange(120), 20)
    truth = speakers % 3
    right = random.random(2400) < random.random(120)[speakers]
    predicted = np.where(right, truth, (truth + 1) % 3)
    scores = []
    for _ in range(1500):
        rows = (20 * random.integers(120, size=120)[:, None] + np.arange(20)).ravel()
        scores.append(macro_f1(truth[rows], predicted[rows]))
    interval = speaker_intervals(truth, predicted, speakers, 3)["macro_f1_interval"]
    assert interval == pytest.approx(np.percentile(scores, [2.5, 97.5]), abs=0.015)
    by_row = speaker_intervals(truth, predicted, np.arange(2400), 3)["macro_f1_interval"]
    assert np.ptp(interval) > 2 * np.ptp(by_row)


@pytest.mark.parametrize(("count", "accuracy"), [(6, 0.5), (6, 0.9), (20, 0.97), (50, 0.8)])
def test_intervals_cover_the_truth_with_few_unequal_speakers(count, accuracy):
    """Dialects are alike in size and in accuracy, so the true macro F1 is the accuracy."""
    random, intervals = np.random.default_rng(0), []
    for _ in range(100):
        speakers = np.repeat(np.arange(count), random.integers(1, 40, count))
        skill = random.beta(2 * accuracy, 2 * (1 - accuracy), count)
        wrong = random.random(len(speakers)) > skill[speakers]
        found = speaker_intervals(speakers % 2, (speakers + wrong) % 2, speakers, 2)
        intervals.append(list(found.values()))
    low, high = np.transpose(intervals)
    assert ((low <= accuracy) & (accuracy <= high)).mean(axis=1).min() >= 0.92
    assert (high - low).mean() < 1.8 / np.sqrt(count)


def test_six_right_speakers_do_not_prove_a_perfect_score():
    truth = np.arange(6) % 3
    for low, high in speaker_intervals(truth, truth, np.arange(6), 3).values():
        assert 0.4 < low < 0.65 and high == pytest.approx(1)


def test_the_paired_test_agrees_with_the_sign_test():
    truth = np.arange(40) % 2
    first, second = truth ^ (np.arange(40) < 10), truth ^ (np.arange(40) >= 38)
    found = paired_p_value(truth, first, second, np.arange(40), 2)
    assert found == pytest.approx(binomtest(2, 12).pvalue, abs=0.015)


def test_a_speaker_from_training_is_refused_unless_allowed(model):
    leaky = pd.concat([TEST, phone_rows()[:1]])
    with pytest.raises(DialectHubError, match=r"trained on 1 of these 19 speakers \('d0-s0'\)"):
        evaluate(model, leaky)
    assert evaluate(model, leaky, allow_seen_speakers=True)["speaker_overlap"] == "allowed"
    assert evaluate(model, TEST)["speaker_overlap"] == "none"


def test_without_speaker_ids_nothing_is_joined_and_the_result_says_so(model):
    result = evaluate(model, TEST.drop(columns="speaker_id"))
    assert (list(result["by_join"]), result["by_speaker"]) == (["1"], None)
    assert "could not be checked" in result["notes"][0]
    blind = train(phone_rows().drop(columns="speaker_id"), system="ngram")
    assert evaluate(blind, TEST)["speaker_overlap"] == "unchecked"


def test_dropped_rows_are_counted_and_labels_are_matched_loosely(model):
    rows = TEST.assign(dialect=TEST["dialect"].str.upper().replace("DIALECT2", "new"))
    rows.loc[[0, 1], "phones"], rows.loc[2, "dialect"] = ["", " | "], None
    result = evaluate(model, rows)
    assert result["left_out"] == {"no dialect": 1, "no speech or an empty transcription": 2}
    assert result["dialects"] == ["dialect0", "dialect1", "dialect2", "new"]
    assert result["by_join"]["1"]["n"] == len(TEST) - 3


def test_train_and_evaluate_take_their_own_splits():
    data = pd.concat([phone_rows().assign(split="Train"), TEST[:150].assign(split="test")])
    model = train(data, system="ngram")
    assert sum(model.rows_by_dialect.values()) == 180
    assert evaluate(model, data)["rows"] == 150


def test_another_recognizers_phones_are_refused(transcriptions, corpus, tmp_path):
    model = train(transcriptions, system="ngram", where=["fold!=0"])
    transcribe(corpus, tmp_path / "out", tiny_checkpoint(tmp_path / "other", "multipa", seed=1))
    with pytest.raises(DialectHubError, match="but these come from"):
        evaluate(model, tmp_path / "out", where=["fold=0"])


def test_one_dialect_is_not_enough():
    with pytest.raises(DialectHubError, match="at least two dialects"):
        train(phone_rows(1))


def test_pseudonyms_on_one_side_leave_the_overlap_unchecked(hub):
    rows = phone_rows().assign(speaker_id=lambda rows: "anna-" + rows["speaker_id"])
    push(rows.assign(phones=rows["phones"].str[::-1].str.replace("ʃt", "tʃ")), "lab/rows")
    for trained, tested in ((rows, "lab/rows"), ("lab/rows", rows)):
        model = train(trained, system="prlm")
        assert evaluate(model, tested)["speaker_overlap"] == "unchecked"
