"""The alternating decision tree (Freund and Mason)."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from dialect_hub.stress.paper.nominal import Codes, one_hot


class Rule(NamedTuple):
    """The rows that reach node ``parent`` get ``yes`` if an attribute has a value, else ``no``.

    Node 0 is the root. The rule at place r makes the nodes 2r + 1 (yes) and 2r + 2 (no).
    """

    parent: int
    attribute: int
    value: int
    yes: float
    no: float


class AlternatingTree(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Boosted tests, each hung below any earlier outcome. A row's score sums all that it reaches.

    The method knows two classes, so each class has a tree against the rest.
    """

    def __init__(self, rounds: int = 10) -> None:
        self.rounds = rounds

    def fit(self, X: Codes, y: Codes) -> Self:
        """Grow a tree for each class."""
        self.classes_, sizes = np.unique(y), X.max(axis=0).astype(np.int64) + 1
        values = one_hot(X, sizes)
        self.trees_ = [self._grow(X, sizes, values, y == label) for label in self.classes_]
        return self

    def decision_function(self, X: Codes) -> NDArray[np.float64]:
        """Each tree's score, shape (rows, classes)."""
        scores = np.zeros((len(X), len(self.trees_)))
        for score, (root, rules) in zip(scores.T, self.trees_, strict=True):
            score += root
            nodes = [np.ones(len(X), bool)]
            for rule in rules:
                score += _apply(rule, X, nodes)
        return scores

    def predict(self, X: Codes) -> Any:
        """The class with the highest score."""
        return self.classes_[self.decision_function(X).argmax(axis=1)]

    def _grow(
        self, X: Codes, sizes: Codes, values: Any, positive: NDArray[np.bool_]
    ) -> tuple[float, list[Rule]]:
        sides, sign = np.stack([positive, ~positive], axis=1), np.where(positive, 1.0, -1.0)
        root, rules, nodes = _value(sides.sum(axis=0)), [], [np.ones(len(X), bool)]
        weights = np.exp(-sign * root)
        tests = [
            (attribute, value) for attribute, size in enumerate(sizes) for value in range(size)
        ]
        for _ in range(self.rounds):
            reached = (sides * weights[:, None])[:, :, None] * np.stack(nodes, axis=1)[:, None]
            # The weight of either class, by test and node.
            total = reached.sum(axis=0)[:, None]
            yes = (values.T @ reached.reshape(len(X), -1)).reshape(len(tests), 2, -1).swapaxes(0, 1)
            no = np.maximum(total - yes, 0)
            impurity = sum(np.sqrt((part + 1).prod(axis=0)) for part in (yes, no))
            cost = 2 * impurity - total.sum(axis=0)
            test, node = divmod(int(cost.argmin()), len(nodes))
            rules.append(Rule(node, *tests[test], *(_value(w[:, test, node]) for w in (yes, no))))
            weights *= np.exp(-sign * _apply(rules[-1], X, nodes))
        return root, rules


def _value(weights: NDArray[Any]) -> float:
    return float(np.log((weights[0] + 1) / (weights[1] + 1)) / 2)


def _apply(rule: Rule, X: Codes, nodes: list[NDArray[np.bool_]]) -> NDArray[np.float64]:
    """What a rule adds to each row's score. Its two nodes join ``nodes``."""
    holds = X[:, rule.attribute] == rule.value
    nodes += [nodes[rule.parent] & holds, nodes[rule.parent] & ~holds]
    return rule.yes * nodes[-2] + rule.no * nodes[-1]
