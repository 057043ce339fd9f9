"""The paths that only large data takes, with their thresholds lowered."""

import numpy as np
import pytest
from builders import phone_rows
from test_systems import full_rows

from dialect_hub.systems import base, blocks, make_system
from dialect_hub.systems.fusion import folds, text_members
from dialect_hub.systems.joining import shard_rows
from dialect_hub.systems.ngram import counting, system


def probabilities(name, settings, train, test):
    return make_system(name, settings).fit(train, train["dialect"]).predict_proba(test)


@pytest.mark.parametrize(
    ("name", "settings"), [("auto", {}), ("ngram", {"stable": True, "join": 2})]
)
def test_blocks_and_threads_change_no_answer(monkeypatch, name, settings):
    train, test = full_rows(3, 0), full_rows(3, 1)
    test.loc[7, ["phones", "phone_states"]] = "", None
    whole = probabilities(name, settings, train, test)
    for module in (base, blocks):
        monkeypatch.setattr(module, "BLOCK_ROWS", 7)
    monkeypatch.setattr(counting, "MAX_BLOCK_COUNTS", 500)
    np.testing.assert_allclose(probabilities(name, settings, train, test), whole, atol=2e-3)


def test_training_in_threads_gives_the_same_model_every_time():
    rows = phone_rows(rows=40, lean=0.5)
    first, second = (probabilities("auto", {}, rows, rows) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_sharded_svm_is_the_mean_of_its_shards(monkeypatch):
    rows = phone_rows()
    settings = {"classifier": "svm", "join": 1, "ngrams": (1,), "tfidf": False, "sublinear": False}

    def weights(part):
        return make_system("ngram", settings).fit(part, part["dialect"]).weights()

    labels = rows["dialect"].factorize()[0]
    plain = np.mean([weights(rows.iloc[part]) for part in shard_rows(labels, 2)], axis=0)
    monkeypatch.setattr(system, "MAX_BLOCK_COUNTS", 1000)
    np.testing.assert_allclose(weights(rows), plain, atol=1e-4)


def test_shards_cover_every_row_and_each_has_every_label():
    labels = np.array([0] * 9 + [1])
    shards = shard_rows(labels, 3)
    assert set(np.concatenate(shards)) == set(range(10))
    assert all(set(labels[shard]) == {0, 1} for shard in shards)


def test_the_settings_for_large_data_still_learn(monkeypatch, recwarn):
    monkeypatch.setattr(text_members, "_MANY_ROWS", 100)
    monkeypatch.setattr(folds, "_ENOUGH_HELD_OUT", ((30, 3),))
    monkeypatch.setattr(folds, "_MAX_TRAINING_ROWS", 100)
    train, test = phone_rows(speakers=10), phone_rows(seed=1)
    fitted = make_system("auto").fit(train, train["dialect"])
    assert fitted.members_[0].min_count == 6
    assert fitted.score(test, test["dialect"]) > 0.7 and not recwarn
