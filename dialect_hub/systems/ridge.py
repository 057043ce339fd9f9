"""Ridge classification of more examples than fit into memory."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from dialect_hub.corpora.speakers import Numbers

Floats = NDArray[np.float32]
Parts = Sequence[tuple[int, Numbers, Floats]]
"""Examples made of parts: each part's number, the examples that have it, and their vectors."""

_ROWS_SOLVED_FOR = 20_000  # several passes up to here, one beyond
_MAX_PASSES = 4


def fit_ridge(
    examples_of: Callable[[Numbers], Parts],
    shape: tuple[int, ...],
    labels: Numbers,
    speakers: Numbers,
    order: Numbers,
    *,
    alpha: float,
    block: int,
    speaker_variance: float = 0.0,
) -> Floats:
    """Weights of ``shape`` (parts, width, dialects), by block coordinate descent on the dual.

    The rows in ``order`` are solved for ``block`` at a time, which is exact if one block holds all.
    ``examples_of`` makes the examples of some rows. Every dialect counts alike. With a
    ``speaker_variance``, each speaker gets an intercept of their own, which is then thrown away, so
    that the weights need not explain one voice's quirks.
    """
    dialects = shape[-1]
    targets = np.eye(dialects, dtype=np.float32)[labels] - 1 / dialects
    shares = np.bincount(labels[order], minlength=dialects) / len(order)
    penalties = (alpha * shares * dialects).astype(np.float32)[labels]
    blocks = np.array_split(order, -(-len(order) // block))
    blocks *= 1 if len(blocks) == 1 else min(_MAX_PASSES, -(-_ROWS_SOLVED_FOR // len(order)))
    weights, average = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    duals, intercepts = np.zeros_like(targets), np.zeros((speakers.max() + 1, dialects), np.float32)
    for step, rows in enumerate(blocks):
        parts, own = examples_of(rows), speakers[rows]
        kernel = np.diag(penalties[rows])
        kernel[own[:, None] == own] += speaker_variance
        residuals = targets[rows] - intercepts[own] - penalties[rows, None] * duals[rows]
        for part, at, vectors in parts:
            kernel[np.ix_(at, at)] += vectors @ vectors.T
            residuals[at] -= vectors @ weights[part]
        change = linalg.cho_solve(linalg.cho_factor(kernel), residuals)
        duals[rows] += change
        np.add.at(intercepts, own, speaker_variance * change)
        for part, at, vectors in parts:
            weights[part] += vectors.T @ change[at]
        if step >= len(blocks) // 2:  # each step favours its own block; their mean does not
            average += weights / (len(blocks) - len(blocks) // 2)
    return average
