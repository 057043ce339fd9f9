"""A distribution over a word's stress patterns: its gradient, and its best patterns.

A syllable has two scores for each kind of stress: one as the word's last stress, and one as an
earlier stress. A pattern's score is the sum over its stresses, so a word can have any number of
them. The pattern with none has the score ``unmarked``.

``scores`` has the shape (syllables, 2, kinds), and ``counts`` gives each word's syllables.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_hub.stress.words import BITS, Ints

Floats = NDArray[np.floating[Any]]
LAST, EARLIER = 0, 1
LOG_ZERO = -1e4
"""The score of what cannot be."""


def marginals(scores: Floats, counts: Ints, unmarked: Floats) -> tuple[Floats, Floats]:
    """The probability of each stress, shaped like ``scores``, and each word's log normalizer."""
    firsts = np.cumsum(counts) - counts
    earlier = scores[:, EARLIER].astype(np.float64)
    free = np.logaddexp.reduce(earlier, axis=1, initial=0.0)
    last = scores[:, LAST] + _sum_before(free, firsts, counts)[:, None]
    normalizer = np.logaddexp(np.logaddexp.reduceat(last.ravel(), firsts * last.shape[1]), unmarked)
    last = np.exp(last - normalizer.repeat(counts)[:, None])
    here = last.sum(axis=1)
    later = np.add.reduceat(here, firsts).repeat(counts) - _sum_before(here, firsts, counts) - here
    return np.stack([last, np.exp(earlier - free[:, None]) * later[:, None]], axis=1), normalizer


def observed(kinds: Ints, counts: Ints, size: int) -> NDArray[np.bool_]:
    """True stresses, shaped like ``scores``. The loss's gradient is ``marginals`` less this."""
    so_far = np.cumsum(kinds > 0)
    is_last = so_far == so_far[np.cumsum(counts) - 1].repeat(counts)
    chosen = kinds[:, None] == np.arange(1, size + 1)
    return np.stack([chosen & is_last[:, None], chosen & ~is_last[:, None]], axis=1)


def decode_top_k(scores: Floats, counts: Ints, unmarked: Floats, top: int) -> tuple[Ints, Floats]:
    """Each word's ``top`` patterns and their scores, best first. The search is exact.

    It goes from the last syllable to the first, and keeps the best patterns that have a stress.
    """
    firsts, kinds = np.cumsum(counts) - counts, np.arange(scores.shape[2] + 1)
    patterns, totals = np.zeros((len(counts), top), np.int64), np.full((len(counts), top), -np.inf)
    for index in reversed(range(counts.max(initial=0))):
        rows = np.flatnonzero(counts > index)
        here, digits = scores[firsts[rows] + index], kinds << BITS * index
        earlier = np.pad(here[:, EARLIER], ((0, 0), (1, 0)))
        longer = (patterns[rows, :, None] | digits).reshape(len(rows), -1)
        sums = (totals[rows, :, None] + earlier[:, None]).reshape(len(rows), -1)
        patterns[rows], totals[rows] = _top_k(
            [longer, np.tile(digits[1:], (len(rows), 1))], [sums, here[:, LAST]], top
        )
    return _top_k(
        [patterns, np.zeros((len(counts), 1), np.int64)], [totals, unmarked[:, None]], top
    )


def _top_k(patterns: list[Ints], totals: list[Any], top: int) -> tuple[Ints, Floats]:
    joined = np.hstack(totals)
    order = joined.argmax(axis=1)[:, None] if top == 1 else np.argsort(-joined, kind="stable")
    order = order[:, :top]
    return np.take_along_axis(np.hstack(patterns), order, 1), np.take_along_axis(joined, order, 1)


def _sum_before(values: Floats, firsts: Ints, counts: Ints) -> Floats:
    """For each syllable, the sum over the earlier ones of its word."""
    sums = np.cumsum(values) - values
    return sums - sums[firsts].repeat(counts)
