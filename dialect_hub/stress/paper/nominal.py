"""Nominal attributes, given as numbers from 0, in the forms that learners need."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

Codes = NDArray[np.integer[Any]]


def one_hot(X: Codes, sizes: Codes) -> sparse.csr_array:
    """A column for each value of each attribute. A value past its attribute's size has none."""
    seen = sizes > X
    columns = (X + (sizes.cumsum() - sizes))[seen]
    starts = np.append(0, seen.sum(axis=1).cumsum())
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(X), sizes.sum()))


class StressOrder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces each value by how often it is stressed, for trees that split on numbers only.

    In that order, one threshold gives an attribute's best division into two sets of values.
    """

    def fit(self, X: Codes, y: Codes) -> Self:
        """Learn each value's share of stressed syllables, drawn a little towards the mean."""
        mean = np.mean(y > 0)
        self.shares_ = [
            np.append((np.bincount(column, y > 0) + mean) / (np.bincount(column) + 1), mean)
            for column in X.T
        ]
        return self

    def transform(self, X: Codes) -> NDArray[np.float32]:
        """A value that training lacked gets the mean."""
        columns = zip(self.shares_, X.T, strict=True)
        return np.array([shares.take(column, mode="clip") for shares, column in columns], "f").T
