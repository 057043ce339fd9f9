"""Our stored arrays must score as the libraries' own models do."""

import numpy as np
import pytest
from builders import phone_rows
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC
from test_systems import full_rows
from xgboost import XGBClassifier

from dialect_hub.systems import NGramSystem, PhoneStateSystem
from dialect_hub.systems.joining import training_joins
from dialect_hub.systems.ngram.classifiers import CLASSIFIERS, Task, score


def vectors(seed):
    return sparse.random_array((150, 12), density=0.5, format="csr", dtype="f", rng=seed)


def ours(name, classes):
    labels = vectors(0).toarray()[:, :classes].argmax(axis=1)
    arrays = CLASSIFIERS[name](
        Task(vectors(0), labels, np.ones(len(labels)), 1.0, False, True, 0, {})
    )
    return labels, arrays, score(name, arrays, vectors(1))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("naive-bayes", MultinomialNB(alpha=0.3)),
        ("forest", RandomForestClassifier(200, random_state=0)),
        ("xgboost", XGBClassifier(max_depth=3, max_bin=16, random_state=0)),
    ],
)
def test_probabilities_equal_the_librarys(name, theirs, classes):
    labels, _, scores = ours(name, classes)
    expected = type(theirs)(**theirs.get_params()).fit(vectors(0), labels).predict_proba(vectors(1))
    np.testing.assert_allclose(softmax(scores, axis=1), expected, atol=1e-5)


def test_the_rbf_machine_equals_scikit_learns():
    labels, _, scores = ours("rbf-svm", 3)
    theirs = OneVsRestClassifier(SVC(gamma=1.0)).fit(vectors(0), labels)
    np.testing.assert_allclose(scores, theirs.decision_function(vectors(1)), atol=5e-3)


def test_augmentation_joins_each_row_again_within_its_speaker():
    speakers = np.arange(30) % 3
    join = training_joins(speakers, 4, 2, seed=0).toarray()
    assert (join.sum(axis=0) == 3).all()
    assert all(len(set(speakers[row > 0])) == 1 for row in join)
    assert len(np.unique(join, axis=0)) > 2 * len(join) / 3


def test_selection_keeps_the_telling_ngrams():
    rows = phone_rows()
    system = NGramSystem(ngrams=(1,), select=3).fit(rows, rows["dialect"])
    assert {system.vocabulary()[n] for n in system.selected_} == {("a",), ("e",), ("i",)}


def test_one_speakers_pet_phone_gets_little_weight():
    rows = phone_rows()
    rows.loc[rows["speaker_id"] == "d0-s0", "phones"] += " q" * 3
    system = NGramSystem(ngrams=(1,), join=1, tfidf=False, stable=True).fit(rows, rows["dialect"])
    weight = dict(zip(system.vocabulary(), system.idf_, strict=True))
    assert weight["a",] > 3 * weight["q",]
    squared = clone(system).set_params(stable_power=2.0).fit(rows, rows["dialect"])
    np.testing.assert_allclose(squared.idf_, system.idf_**2, rtol=1e-5)


def test_one_long_row_outweighs_a_few_short_ones():
    lines, labels = [*["a"] * 3, "a " * 30, "b " * 30], ["x", "x", "x", "y", "x"]
    system = NGramSystem(ngrams=(1,), join=1, balanced=False, classifier="svm", C=0.01)
    assert system.fit(lines, labels).predict(["a a a"])[0] == "x"
    assert system.set_params(by_length=True).fit(lines, labels).predict(["a a a"])[0] == "y"


@pytest.mark.parametrize(("block", "least"), [(2000, 0.99999), (20, 0.97)])
def test_phone_states_solve_the_ridge_problem(block, least):
    rows = full_rows(3, 0)
    system = PhoneStateSystem(block=block).fit(rows, rows["dialect"])
    packed = rows["phone_states"].to_numpy()
    whiten = system._learn_space(packed)
    examples = np.zeros((len(rows), *system.means_.shape))
    for token, at, part in system._examples(packed, whiten)[0]:
        examples[at, token] = part
    ridge = Ridge(system.alpha, fit_intercept=False).fit(
        examples.reshape(len(rows), -1), np.repeat(np.eye(3), 32, axis=0) - 1 / 3
    )
    expected = whiten @ ridge.coef_.T.reshape(system.weights_.shape)
    assert np.corrcoef(expected.ravel(), system.weights_.ravel())[0, 1] > least
