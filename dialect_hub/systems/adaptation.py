"""Self-training on a batch of unlabelled transcriptions, after VarDial 2018's winning system.

The rows that a model is surest of teach naive Bayes the batch's own n-grams, which then helps
with the next surest, and so on. It pays where a few new speakers each say a lot.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from dialect_hub.errors import DialectHubError
from dialect_hub.systems import trie
from dialect_hub.systems.base import Scores
from dialect_hub.systems.evidence import row_indices
from dialect_hub.systems.ngram.counting import count_ngrams
from dialect_hub.systems.tokens import tokenize

_LENGTHS = (2, 3, 4, 5)
_STEPS, _FINAL_STEPS = 20, 5
_WEIGHT, _SMOOTHING = 1.0, 1.0


def count_batch(rows: pd.DataFrame) -> sparse.csr_array:
    """The rows' n-grams, in a vocabulary of their own."""
    for column, unit in (("phones", "phones"), ("text", "characters")):
        if column in rows:
            tokens = tokenize(rows[column], unit)
            levels, _ = trie.learn_keys(tokens, max(_LENGTHS), 2, False)
            return count_ngrams(tokens, levels, _LENGTHS, False)
    raise DialectHubError("--adapt needs a model that reads phones or text.")


def self_train(probabilities: Scores, counts: sparse.csr_array) -> Scores:
    """New probabilities, from the old ones and each row's n-grams. No label is seen."""
    rows, dialects = probabilities.shape
    prior, present = np.log(probabilities + 1e-12), (counts > 0).astype(np.float32)
    row = row_indices(present.indptr)
    sizes = np.maximum(present.sum(axis=1), 1)
    background = present.sum(axis=0) / max(present.nnz, 1)
    for step in range(1, _STEPS + _FINAL_STEPS + 1):
        best = probabilities.argmax(axis=1)
        rank = pd.Series(-probabilities.max(axis=1)).groupby(best).rank(method="first", pct=True)
        pseudo_labels = np.eye(dialects)[best] * (rank.to_numpy() <= step / _STEPS)[:, None]
        learned = present.T @ pseudo_labels
        mass = _SMOOTHING * present.shape[1]
        evidence = np.empty_like(prior)
        for dialect in range(dialects):  # a row is no evidence for itself
            others = learned[present.indices, dialect] - pseudo_labels[row, dialect]
            logs = np.log(others + mass * background[present.indices])
            total = learned[:, dialect].sum() - pseudo_labels[:, dialect] * sizes + mass
            normalizer = sizes * np.log(np.maximum(total, 1))
            evidence[:, dialect] = np.bincount(row, logs, rows) - normalizer
        probabilities = softmax(prior + _WEIGHT * evidence / np.sqrt(sizes)[:, None], axis=1)
    return probabilities
