"""The first scorer: weights for each feature, learned by AdaGrad with dropout."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.stress.predictor.batches import Batch, dropout_mask
from dialect_hub.stress.predictor.features import TAGGED

BATCH_WORDS = 128
_LEARNING_RATE, _INITIAL_ACCUMULATOR, _DROPOUT = 0.05, 10, 0.5


def fit_weights(
    batches: Iterator[Batch], features: NDArray[np.int32], kinds: int, random: np.random.Generator
) -> NDArray[np.float32]:
    """Weights of shape (features, 2 * kinds), from ``features`` of shape (syllables, templates)."""
    weights = np.zeros((features.max() + 1, 2 * kinds), np.float32)
    squares = np.full(len(weights), _INITIAL_ACCUMULATOR, np.float32)
    # A step for one score also moves the others, and most those of the same role or kind.
    sharing = np.kron(np.eye(2) + 1, np.eye(kinds) + 1).astype(np.float32) / 4
    for batch in batches:
        rows = features.take(batch.syllables, axis=0)
        kept = dropout_mask(rows.shape, _DROPOUT, random)
        kept[batch.untagged, -TAGGED:] = False
        columns, used = pd.factorize(rows[kept])
        values = np.full(len(columns), 1 / (1 - _DROPOUT), np.float32)
        starts = np.append(0, kept.sum(axis=1).cumsum())
        matrix = sparse.csr_array((values, columns, starts), (len(rows), len(used)))
        current = weights.take(used, axis=0)
        gradient = matrix.T @ batch.examples.gradient(matrix @ current)
        squares[used] = total = squares[used] + np.einsum("ij,ij->i", gradient, gradient) / 6
        rate = _LEARNING_RATE * min(1, 2 * (1 - batch.progress)) / np.sqrt(total)
        weights[used] = current - gradient @ sharing * rate[:, None]
    return weights
