"""Smoothed n-gram language models, one for each dialect, estimated together on one trie.

The result is one table with a column for each dialect. Its first rows are the log-probability
of every n-gram's last symbol, by length. The rest are the log back-off weights of the contexts.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems import trie
from dialect_hub.systems.evidence import row_indices
from dialect_hub.systems.joining import join_matrix
from dialect_hub.systems.tokens import Tokens

SMOOTHINGS = ("backoff", "kneser-ney")


def estimate(
    tokens: Tokens, labels: Numbers, levels: Sequence[trie.Keys], smoothing: str, discount: float
) -> NDArray[np.float32]:
    """Absolute discounting. Unigrams are interpolated with the uniform distribution."""
    dialects, symbols = labels.max() + 1, len(tokens.symbols)
    label = np.repeat(labels, np.diff(tokens.offsets))
    counts, suffixes = [], [np.zeros(len(levels[0]), np.intp)]
    for level, numbers in zip(levels, trie.find(tokens, levels, within_words=False), strict=True):
        cells = np.bincount(
            (numbers + np.int64(1)) * dialects + label, minlength=(len(level) + 1) * dialects
        )
        counts.append(cells.reshape(-1, dialects)[1:].astype(float))
    for shorter, level in itertools.pairwise(levels):
        suffixes.append(
            np.searchsorted(shorter, suffixes[-1][level // symbols] * symbols + level % symbols)
        )
    if smoothing == "kneser-ney":  # below the top, count the different symbols that come before
        for n in range(len(levels) - 1):
            counts[n] = _add_by(suffixes[n + 1], counts[n + 1] > 0, len(levels[n]))

    probabilities, weights = [np.full((1, dialects), 1 / max(len(levels[0]), 1))], []
    for n, (level, count, suffix) in enumerate(zip(levels, counts, suffixes, strict=True)):
        context, contexts = level // symbols, len(probabilities[-1])
        lower, seen = probabilities[-1][suffix], count > 0
        total = _add_by(context, count, contexts)
        spare = np.where(
            total > 0, discount * _add_by(context, seen, contexts) / np.maximum(total, 1), 1
        )
        own = np.maximum(count - discount, 0) / np.maximum(total, 1)[context]
        if smoothing == "kneser-ney" or not n:
            probabilities.append(own + spare[context] * lower)
        else:
            unseen = 1 - _add_by(context, seen * lower, contexts)
            full = unseen < 1e-12  # every symbol was seen here, so nothing is discounted
            own = np.where(full[context], count / np.maximum(total, 1)[context], own)
            spare = np.where(full, 1, spare / np.maximum(unseen, 1e-12))
            probabilities.append(np.where(seen, own, spare[context] * lower))
        weights.append(spare)
    return np.log(np.vstack(probabilities[1:] + weights[1:]), dtype=np.float32)


def log_likelihoods(
    tokens: Tokens, levels: Sequence[trie.Keys], table: NDArray[np.float32], by_token: bool = False
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each row's log-likelihood under each model, and how many symbols were predicted.

    A row's first symbol is given. A symbol that no dialect had in training is passed over.
    With ``by_token``, the results have a line for each token.
    """
    size, row = len(tokens.ids), row_indices(tokens.offsets)
    offsets = np.arange(size + 1) if by_token else tokens.offsets
    rows = len(offsets) - 1
    starts = np.cumsum([0, *map(len, levels)])
    # ending[n][i + 1] is the (n + 1)-gram that ends at token i, so ending[n][i] is its context.
    ending = [
        np.concatenate([np.full(n + 1, -1, np.int32), numbers])[: size + 1]
        for n, numbers in enumerate(trie.find(tokens, levels, within_words=False))
    ]
    pending = np.flatnonzero((ending[0][1:] >= 0) & (np.diff(row, prepend=-1) == 0))
    counts, totals = np.diff(np.searchsorted(pending, offsets)), np.zeros((rows, table.shape[1]))

    def add(positions: Numbers, entries: NDArray[np.integer]) -> None:
        if not len(entries):
            return
        ends = np.searchsorted(positions, offsets)
        ones = np.ones(len(entries), np.float32)
        totals[:] += sparse.csr_array((ones, entries, ends), (rows, len(table))) @ table

    for n in reversed(range(len(levels))):
        found = ending[n][pending + 1]
        add(pending[found >= 0], starts[n] + found[found >= 0])
        pending = pending[found < 0]
        if n:
            context = ending[n - 1][pending]
            add(pending[context >= 0], starts[-1] + starts[n - 1] + context[context >= 0])
    return totals, counts


def _add_by(numbers: Numbers, values: NDArray[np.generic], size: int) -> NDArray[np.float64]:
    return join_matrix(numbers, size) @ values.astype(float)
