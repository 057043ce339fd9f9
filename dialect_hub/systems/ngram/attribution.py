"""Tracing an n-gram classifier's scores back to tokens."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.base import Scores, Statistics
from dialect_hub.systems.joining import join_matrix

_SHORTEST_WINDOW, _MAX_WINDOWS = 4, 200


def attribute(starting: Statistics, totals: Scores, lengths: Numbers) -> Scores:
    """Divide each n-gram's total among its occurrences, and those among their tokens.

    ``starting`` counts the n-grams that start at each token. ``lengths`` has each one's length.
    """
    each = totals / np.maximum(starting.sum(axis=0, dtype=float), 1e-30)[:, None]
    shares = np.zeros((starting.shape[0], totals.shape[1]))
    for length in np.unique(lengths):
        share = starting @ (each * (lengths == length)[:, None]) / length
        for shift in range(min(length, len(shares))):
            shares[shift:] += share[: len(shares) - shift]
    return shares


def occlude(starting: Statistics, scores: Callable[[Statistics], Scores]) -> Scores:
    """How far the scores fall without each window of tokens, spread over that window."""
    tokens = starting.shape[0]
    window = np.arange(tokens) // max(_SHORTEST_WINDOW, -(-tokens // _MAX_WINDOWS))
    counts = join_matrix(window) @ starting
    kept = 1 - np.eye(counts.shape[0] + 1, counts.shape[0], dtype=np.float32)
    found = scores(sparse.csr_array(kept) @ counts)
    return ((found[-1] - found[:-1]) / np.bincount(window)[:, None])[window]
