"""The learners and the decoder, against slow versions that follow the definitions."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from sklearn.naive_bayes import CategoricalNB

from dialect_hub.stress.paper.alternating import AlternatingTree
from dialect_hub.stress.paper.aode import AODE
from dialect_hub.stress.paper.learners import PrunedTree
from dialect_hub.stress.predictor import network
from dialect_hub.stress.predictor.batches import Examples
from dialect_hub.stress.predictor.evidence import count_evidence
from dialect_hub.stress.predictor.patterns import LOG_ZERO, decode_top_k, marginals

COUNTS, BARE = np.array([1, 4, 2, 3]), np.array([0.5, LOG_ZERO, LOG_ZERO, 0])
KINDS = np.array([0, 2, 0, 1, 0, 0, 2, 1, 1, 1])
EXAMPLES = Examples(COUNTS, BARE, KINDS, np.zeros((10, 2)))


def by_word(values):
    return np.split(values, COUNTS.cumsum()[:-1])


def all_patterns(scores, bare):
    found = {}
    for kinds in itertools.product(range(3), repeat=len(scores)):
        stressed = np.flatnonzero(kinds)
        parts = [scores[i, int(i != stressed[-1]), kinds[i] - 1] for i in stressed]
        found[kinds] = sum(parts) if parts else bare
    return found


def naive_loss(scores):
    loss = 0
    for word, kinds, bare in zip(
        by_word(scores.reshape(10, 2, 2)), by_word(KINDS), BARE, strict=True
    ):
        found = all_patterns(word, bare)
        loss += logsumexp(list(found.values())) - found[tuple(kinds)]
    return loss


@pytest.mark.parametrize("top", [1, 3, 20])
def test_decoding_agrees_with_listing_every_pattern(top):
    scores = np.random.default_rng(top).normal(0, 2, (10, 2, 2))
    patterns, totals = decode_top_k(scores, COUNTS, BARE, top)
    normalizers = marginals(scores, COUNTS, BARE)[1]
    for number, word in enumerate(by_word(scores)):
        found = all_patterns(word, BARE[number])
        best = sorted(found, key=found.get, reverse=True)[:top]
        codes = [sum(kind << 3 * index for index, kind in enumerate(kinds)) for kinds in best]
        assert patterns[number, : len(best)].tolist() == codes
        assert totals[number, : len(best)] == pytest.approx([found[kinds] for kinds in best])
        assert normalizers[number] == pytest.approx(logsumexp(list(found.values())))


def test_the_gradient_is_that_of_the_likelihood():
    scores = np.random.default_rng(0).normal(0, 2, (10, 4))
    numeric = approx_fprime(scores.ravel(), naive_loss)
    assert EXAMPLES.gradient(scores).ravel() == pytest.approx(numeric, abs=1e-5)


def test_the_network_passes_the_gradient_back():
    random = np.random.default_rng(0)
    layers = [random.normal(size=shape) for shape in ((3, 5), (5,), (5, 4), (4,))]
    inputs, mask = random.normal(size=(10, 3)), 2.0 * random.integers(2, size=(10, 5))
    for number, found in enumerate(network.gradients(layers, inputs, mask, EXAMPLES)):

        def loss(flat, number=number):
            a, b, c, d = [flat.reshape(x.shape) if n == number else x for n, x in enumerate(layers)]
            return naive_loss(np.maximum(inputs @ a + b, 0) * mask @ c + d)

        assert found.ravel() == pytest.approx(approx_fprime(layers[number].ravel(), loss), abs=1e-4)


def test_a_family_has_one_vote_and_none_on_its_own_syllables():
    features, families = np.array([0, 0, 0, 0, 0, 1]), np.array([0, 0, 0, 0, 1, 1])
    table, rows = count_evidence(features, families, np.array([1, 1, 1, 0, 2, 1]), 2)
    # Feature 0 has a quarter of a vote for no stress, three quarters for kind 1, one for kind 2.
    assert table[0] / 127 == pytest.approx([2 / 3, 1.5 / 3, 0.25 / 2.75], abs=0.005)
    assert rows[0] / 127 == pytest.approx([1 / 2, 1 / 2, 1 / 2], abs=0.005)
    assert rows[5].tolist() == [0, 0, 0]


def nominal_rows(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.integers([2, 3, 4, 3], size=(count, 4))
    y = (X[:, 0] == 1) * (1 + (X[:, 1] == 2))
    return X, np.where(random.random(count) < 0.15, random.integers(3, size=count), y)


def test_aode_follows_its_definition():
    (X, y), sizes = nominal_rows(90), [2, 3, 4, 3]
    for row, found in zip(X[:12], AODE(30).fit(X, y).predict_proba(X[:12]), strict=True):
        joint = np.zeros(3)
        for label, parent in itertools.product(range(3), range(4)):
            if (X[:, parent] == row[parent]).sum() >= 30:
                same = X[(y == label) & (X[:, parent] == row[parent])]
                joint[label] += (
                    (len(same) + 1)
                    / (90 + 3 * sizes[parent])
                    * math.prod(
                        ((same[:, child] == row[child]).sum() + 1) / (len(same) + sizes[child])
                        for child in set(range(4)) - {parent}
                    )
                )
        assert found == pytest.approx(joint / joint.sum())


def test_aode_without_a_parent_is_naive_bayes():
    X, y = nominal_rows(90)
    bayes = CategoricalNB(class_prior=(np.bincount(y) + 1) / 93).fit(X, y)
    assert AODE(1000).fit(X, y).predict_proba(X) == pytest.approx(bayes.predict_proba(X))


def naive_alternating_scores(X, sign, rounds):
    scores, nodes = np.zeros(len(X)), [np.ones(len(X), bool)]

    def weights(rows):
        return [np.exp(-sign * scores)[rows & (sign == side)].sum() + 1 for side in (1, -1)]

    def cost(parts):
        outside = np.exp(-sign * scores)[~(parts[0] | parts[1])].sum()
        return 2 * sum(math.sqrt(math.prod(weights(part))) for part in parts) + outside

    scores += math.log(np.divide(*weights(nodes[0]))) / 2
    for _ in range(rounds):
        tests = [column == value for column in X.T for value in set(column)]
        parts = min(((node & test, node & ~test) for node in nodes for test in tests), key=cost)
        scores = scores + sum(part * math.log(np.divide(*weights(part))) / 2 for part in parts)
        nodes += parts
    return scores


def test_the_alternating_tree_follows_its_definition():
    X, y = nominal_rows(200)
    tree = AlternatingTree(5).fit(X, y)
    for label, scores in enumerate(tree.decision_function(X).T):
        assert scores == pytest.approx(naive_alternating_scores(X, np.where(y == label, 1, -1), 5))
    assert any(rule.parent for _, rules in tree.trees_ for rule in rules)


def test_pruning_removes_what_was_learned_from_noise():
    (X, y), (new, _) = nominal_rows(300), nominal_rows(500, seed=1)
    rule, tree = (new[:, 0] == 1) * (1 + (new[:, 1] == 2)), PrunedTree().fit(X, y)
    assert (tree.grown_.predict(new) != rule).any()
    assert (tree.predict(new) == rule).all()
