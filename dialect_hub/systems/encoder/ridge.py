"""Ridge regression on more examples than fit into memory."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from dialect_hub.corpora.speakers import Numbers

Floats = NDArray[np.float32]

_EXAMPLES_SOLVED_FOR = 20_000  # several passes up to here, one beyond
_MAX_PASSES = 4
SPEAKER_VARIANCE = 0.2


def fit_ridge(
    vectors_of: Callable[[Numbers], Floats],
    blocks: Sequence[Numbers],
    targets: Floats,
    penalties: Floats,
    speakers: Numbers,
) -> Floats:
    """Weights of shape (features, outputs), by block coordinate descent on the dual problem.

    ``vectors_of`` makes the examples of one block. One block gives the exact solution. An example
    counts in inverse proportion to its penalty. Each speaker gets an intercept of their own, which
    is then thrown away, so that the weights need not explain one voice's quirks.
    """
    examples = sum(map(len, blocks))
    passes = 1 if len(blocks) == 1 else min(_MAX_PASSES, -(-_EXAMPLES_SOLVED_FOR // examples))
    steps, duals = list(blocks) * passes, np.zeros_like(targets)
    weights = np.zeros((vectors_of(blocks[0][:1]).shape[1], targets.shape[1]), np.float32)
    intercepts = np.zeros((speakers.max() + 1, targets.shape[1]), np.float32)
    average, unsettled = np.zeros_like(weights), len(steps) // 2
    for step, block in enumerate(steps):
        vectors, own = vectors_of(block), speakers[block]
        kernel = vectors @ vectors.T + np.diag(penalties[block])
        kernel[own[:, None] == own] += SPEAKER_VARIANCE
        fitted = vectors @ weights + intercepts[own] + penalties[block, None] * duals[block]
        change = linalg.cho_solve(linalg.cho_factor(kernel), targets[block] - fitted)
        duals[block] += change
        weights += vectors.T @ change
        np.add.at(intercepts, own, SPEAKER_VARIANCE * change)
        if step >= unsettled:  # each step favours its own block; their mean does not
            average += weights / (len(steps) - unsettled)
    return average
