"""Forests and boosted trees as flat arrays.

Node ``i`` sends a row ``left`` if its ``feature`` is at most ``threshold``, and an absent n-gram
where ``absent_left`` says. A leaf has a negative ``left``, whose complement is its row of
``values``.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.systems.base import Arrays
from dialect_hub.systems.checks import check_array, check_indices, check_value

_BLOCK_CELLS = 4_000_000


def from_forest(forest: Any) -> Arrays:
    """Leaves add up to the forest's probabilities."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return _flatten(
        [
            (
                t.children_left,
                t.children_right,
                t.feature,
                t.threshold,
                t.threshold >= 0,
                t.value[:, 0] / len(trees),
            )
            for t in trees
        ]
    )


def from_xgboost(model: Any, example: sparse.csr_array) -> Arrays:
    """Leaves and ``bias`` add up to the model's margins."""
    stored = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"][
        "model"
    ]
    directions = np.eye(model.n_classes_) if model.n_classes_ > 2 else np.array([[-0.5, 0.5]])
    trees = []
    for tree, target in zip(stored["trees"], stored["tree_info"], strict=True):
        numbers = np.array(tree["split_conditions"], np.float32)  # at a leaf, its value
        below = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost tests "less than"
        links = (
            np.array(tree[key]) for key in ("left_children", "right_children", "split_indices")
        )
        trees.append(
            (
                *links,
                below,
                np.array(tree["default_left"], bool),
                np.outer(numbers, directions[target]),
            )
        )
    arrays = _flatten(trees)
    margin = model.predict(example, output_margin=True).reshape(1, -1) @ directions
    return arrays | {"bias": (margin - add_leaves(arrays, example))[0]}


def _flatten(trees: list[tuple[Any, ...]]) -> Arrays:
    left, right, feature, threshold, absent_left, values = map(
        np.concatenate, zip(*trees, strict=True)
    )
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    offsets, leaf = np.repeat(roots, sizes), left < 0
    return {
        "roots": roots,
        "left": np.where(leaf, -np.cumsum(leaf.astype(int)), left + offsets).astype(np.int32),
        "right": np.where(leaf, -1, right + offsets).astype(np.int32),
        "feature": np.where(leaf, 0, feature).astype(np.int32),
        "threshold": threshold,
        "absent_left": absent_left,
        "values": values[leaf].astype(np.float32),
    }


def check_trees(trees: Arrays, features: int, dialects: int) -> None:
    """Raise ValueError unless every path leads to a leaf."""
    leaves, _ = check_array(trees["values"], "values", None, dialects)
    (nodes,) = check_array(trees["threshold"], "threshold", None)
    check_array(trees["absent_left"], "absent_left", nodes, kinds="b")
    check_value(check_indices(trees["roots"], "a tree's root", None, 0, nodes), "roots")
    check_indices(trees["feature"], "a tree's feature", nodes, 0, features)
    check_indices(trees["left"], "a tree's left branch", nodes, -leaves, nodes)
    check_indices(trees["right"], "a tree's right branch", nodes, -1, nodes)
    inner = np.flatnonzero(trees["left"] >= 0)
    if (np.minimum(trees["left"], trees["right"])[inner] <= inner).any():
        raise ValueError("a tree has a loop")


def keep_features(trees: Arrays, kept: NDArray[np.bool_]) -> Arrays:
    """A node that asks for any other feature sends every row the way of an absent n-gram."""
    lost = (trees["left"] >= 0) & ~kept[trees["feature"]]
    branch = np.where(trees["absent_left"], trees["left"], trees["right"])
    feature = np.maximum(np.cumsum(kept, dtype=np.int32) - 1, 0)[trees["feature"]]
    branches = {side: np.where(lost, branch, trees[side]) for side in ("left", "right")}
    return trees | branches | {"feature": np.where(lost, 0, feature)}


def add_leaves(trees: Arrays, vectors: sparse.csr_array) -> NDArray[np.floating]:
    """Send every row down every tree, and add up the leaves."""
    left, right, roots = trees["left"], trees["right"], trees["roots"]
    used, column = np.unique(trees["feature"], return_inverse=True)
    vectors = vectors[:, used]
    step = max(1, _BLOCK_CELLS // max(len(used), len(roots) * trees["values"].shape[1]))
    sums = []
    for start in range(0, vectors.shape[0], step):
        dense = vectors[start : start + step].toarray()
        nodes = np.tile(roots, len(dense))
        moving = np.flatnonzero(left[nodes] >= 0)
        while len(moving):
            at = nodes[moving]
            value = dense[moving // len(roots), column[at]]
            goes_left = np.where(
                value == 0, trees["absent_left"][at], value <= trees["threshold"][at]
            )
            nodes[moving] = np.where(goes_left, left[at], right[at])
            moving = moving[left[nodes[moving]] >= 0]
        sums.append(
            trees["values"][~left[nodes]]
            .reshape(len(dense), len(roots), -1)
            .sum(axis=1, dtype=float)
        )
    return np.vstack(sums)
