"""Averaged one-dependence estimators (Webb, Boughton and Wang)."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from dialect_hub.stress.paper.nominal import Codes, one_hot

_BATCH_SIZE = 4096


class AODE(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The mean of naive Bayes models in each of which one attribute is a parent of the others.

    A value is a parent only if training had it ``min_count`` times. A row with no such value gets
    plain naive Bayes. All counts have Laplace's correction.
    """

    def __init__(self, min_count: int = 30) -> None:
        self.min_count = min_count

    def fit(self, X: Codes, y: Codes) -> Self:
        """Count every pair of values in every class."""
        self.classes_, totals = np.unique(y, return_counts=True)
        self.sizes_ = X.max(axis=0).astype(np.int64) + 1
        pairs = np.zeros((len(totals), self.sizes_.sum(), self.sizes_.sum()))
        for counts, label in zip(pairs, self.classes_, strict=True):
            for rows in _batches(X[y == label]):
                values = one_hot(rows, self.sizes_).astype(np.float32).toarray()
                counts += values.T @ values
        singles, sizes = np.diagonal(pairs, axis1=1, axis2=2), self.sizes_.repeat(self.sizes_)
        self.is_parent_ = singles.sum(axis=0) >= self.min_count
        self.parent_log_prob_ = np.log((singles + 1) / (len(y) + len(totals) * sizes))
        # By class, child and parent. A parent is not its own child.
        self.child_log_prob_ = np.log((pairs + 1) / (singles[:, None] + sizes[:, None]))
        self.child_log_prob_ *= 1 - np.eye(len(sizes))
        self.class_log_prior_ = np.log((totals + 1) / (len(y) + len(totals)))
        self.naive_log_prob_ = np.log((singles + 1) / (totals[:, None] + sizes))
        return self

    def predict_proba(self, X: Codes) -> NDArray[np.float64]:
        """The probability of each class. Values past those of training are passed over."""
        return softmax(np.vstack([self._joint(rows) for rows in _batches(X)]), axis=1)

    def predict(self, X: Codes) -> Any:
        """The most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _joint(self, X: Codes) -> NDArray[np.float64]:
        values = one_hot(X, self.sizes_)
        parents = np.minimum(X, self.sizes_ - 1) + (self.sizes_.cumsum() - self.sizes_)
        usable = self.is_parent_[parents] & (self.sizes_ > X)
        joint = values @ self.naive_log_prob_.T + self.class_log_prior_
        for label, children in enumerate(self.child_log_prob_):
            each = np.take_along_axis(values @ children + self.parent_log_prob_[label], parents, 1)
            np.copyto(joint[:, label], logsumexp(each, axis=1, b=usable), where=usable.any(axis=1))
        return joint


def _batches(X: Codes) -> list[Codes]:
    return np.array_split(X, len(X) // _BATCH_SIZE + 1)
