"""The paper's nine learners. docs/stress.md tells how each differs from Weka's."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from dialect_hub.stress.paper.alternating import AlternatingTree
from dialect_hub.stress.paper.aode import AODE
from dialect_hub.stress.paper.nominal import Codes, StressOrder

_ENSEMBLE_SIZE = 10


class PrunedTree(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A tree grown on two thirds of the rows, less the branches that do not help on the rest."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: Any, y: Codes) -> Self:
        """Grow, then prune from the leaves up."""
        held = np.random.default_rng(self.seed).permutation(len(y)) < len(y) // 3
        self.grown_ = _tree(self.seed).fit(X[~held], y[~held])
        self.classes_, tree = self.grown_.classes_, self.grown_.tree_
        self.answers_ = self.classes_[tree.value[:, 0].argmax(axis=1)]
        paths = self.grown_.decision_path(X).multiply(held[:, None]).T
        errors: Any = sum(
            (paths @ (y == label)) * (self.answers_ != label) for label in np.unique(y)
        )
        inner = np.flatnonzero(tree.children_left >= 0)
        children, cut = np.stack([tree.children_left, tree.children_right], axis=1), errors < 0
        for node in inner[::-1]:  # children come after their parent
            below = errors[children[node]].sum()
            cut[node], errors[node] = errors[node] <= below, min(errors[node], below)
        for node in inner:
            if cut[node]:
                cut[children[node]], self.answers_[children[node]] = True, self.answers_[node]
        return self

    def predict(self, X: Any) -> Any:
        """The class of the highest pruned node on each row's path, or of its leaf."""
        return self.answers_[self.grown_.apply(X)]


def _tree(seed: int) -> Any:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed)


def _random_trees(count: int, sizes: Codes, seed: int) -> Any:
    tried = int(np.log2(len(sizes))) + 1
    return RandomForestClassifier(
        count, criterion="entropy", max_features=tried, bootstrap=False, random_state=seed
    )


def _ordered(learner: Any) -> Any:
    return make_pipeline(StressOrder(), learner)


LEARNERS: dict[str, Callable[[Codes, int], Any]] = {
    "naive-bayes": lambda sizes, seed: CategoricalNB(min_categories=sizes),
    "aode": lambda sizes, seed: AODE(),
    "alternating-tree": lambda sizes, seed: AlternatingTree(),
    "random-tree": lambda sizes, seed: _ordered(_random_trees(1, sizes, seed)),
    "pruned-tree": lambda sizes, seed: _ordered(PrunedTree(seed)),
    "c4.5": lambda sizes, seed: _ordered(_tree(seed)),
    "bagging": lambda sizes, seed: _ordered(
        BaggingClassifier(_tree(seed), _ENSEMBLE_SIZE, random_state=seed)
    ),
    "adaboost": lambda sizes, seed: _ordered(
        AdaBoostClassifier(_tree(seed), n_estimators=_ENSEMBLE_SIZE, random_state=seed)
    ),
    "random-committee": lambda sizes, seed: _ordered(_random_trees(_ENSEMBLE_SIZE, sizes, seed)),
}
"""For each name, a function from the attributes' numbers of values and a seed to an estimator."""
