"""Checking that a loaded system's arrays fit one another, before anything computes with them.

Sparse products and tree walks trust their indices. Each check returns the number of columns in
the system's statistics, which a fusion needs to know of its members.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from dialect_hub.systems import System, trie
from dialect_hub.systems.gmm.frames import FEATURES
from dialect_hub.systems.ngram.classifiers import CLASSIFIERS
from dialect_hub.systems.tokens import BOUNDARY_SYMBOL

_LONGEST_SDC_REACH = 1000


def check_system(system: System, dialects: int | None = None) -> int:
    """Raise ValueError unless the system is whole, and has this many dialects if given."""
    (count,) = check_array(system.classes_, "classes_", dialects, kinds="biufU")
    _require(count >= 2 and len(set(system.classes_.tolist())) == count, "classes_")
    _require(_is_words(system.columns_) and len(system.columns_) > 0, "columns_")
    return _CHECKS[system.name](system, count)


def check_array(array: Any, name: str, *shape: int | None, kinds: str = "f") -> tuple[int, ...]:
    """The shape of a finite array of these dtype kinds. None in ``shape`` admits any length."""
    _require(isinstance(array, np.ndarray) and array.dtype.kind in kinds, name)
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits:
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest")
    _require(array.dtype.kind != "f" or np.isfinite(array).all(), name)
    return tuple(array.shape)


def _require(valid: object, name: str) -> None:
    if not valid:
        raise ValueError(f"{name} holds impossible values")


def _is_words(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _indices(array: Any, name: str, length: int | None, start: int, stop: int) -> int:
    (found,) = check_array(array, name, length, kinds="i")
    if found and not start <= array.min() <= array.max() < stop:
        raise ValueError(f"{name} points outside its array")
    return found


def _levels(system: Any) -> list[int]:
    """The number of n-grams of each length."""
    (symbols,) = check_array(system.symbols_, "symbols_", None, kinds="U")
    _require(system.unit_ in BOUNDARY_SYMBOL and symbols > 0, "unit_")
    _require(1 <= len(system.levels_) <= trie.LONGEST_NGRAM, "levels_")
    sizes = [1]
    for level in system.levels_:
        sizes.append(_indices(level, "levels_", None, 0, sizes[-1] * symbols))
        _require((np.diff(level) > 0).all(), "levels_")
    if system.shared_ is not None:
        for shared, size in zip(system.shared_, sizes[1:], strict=True):
            check_array(shared, "shared_", size, kinds="b")
    return sizes[1:]


def _ngram(system: Any, dialects: int) -> int:
    sizes = _levels(system)
    _require(min(system.ngrams) >= 1 and max(system.ngrams) == len(sizes), "ngrams")
    _require(system.classifier in CLASSIFIERS, "classifier")
    _require(isinstance(system.by_confidence_, bool), "by_confidence_")
    _require(0 < system.example_size_ < np.inf, "example_size_")
    features = width = sum(sizes[length - 1] for length in set(system.ngrams))
    check_array(system.idf_, "idf_", width)
    if system.selected_ is not None:
        features = _indices(system.selected_, "selected_", None, 0, width)
    arrays = system.classifier_
    if system.classifier != "forest":
        check_array(arrays["bias"], "bias", dialects)
    if system.classifier in ("forest", "xgboost"):
        _trees(arrays, features, dialects)
        _require(system.classifier != "forest" or (arrays["values"] >= 0).all(), "values")
    elif system.classifier == "rbf-svm":
        examples, _ = check_array(arrays["weights"], "weights", None, dialects)
        check_array(arrays["gamma"], "gamma")
        check_array(arrays["data"], "data", None)
        _require(arrays["gamma"] >= 0, "gamma")
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        sparse.csr_array(parts, (examples, features)).check_format()
    else:
        check_array(arrays["weights"], "weights", features, dialects)
    return width


def _trees(trees: Any, features: int, dialects: int) -> None:
    leaves, _ = check_array(trees["values"], "values", None, dialects)
    (nodes,) = check_array(trees["threshold"], "threshold", None)
    check_array(trees["absent_left"], "absent_left", nodes, kinds="b")
    _require(_indices(trees["roots"], "a tree's root", None, 0, nodes), "roots")
    _indices(trees["feature"], "a tree's feature", nodes, 0, features)
    _indices(trees["left"], "a tree's left branch", nodes, -leaves, nodes)
    _indices(trees["right"], "a tree's right branch", nodes, -1, nodes)
    inner = np.flatnonzero(trees["left"] >= 0)
    if (np.minimum(trees["left"], trees["right"])[inner] <= inner).any():
        raise ValueError("a tree has a loop")


def _prlm(system: Any, dialects: int) -> int:
    sizes = _levels(system)
    _require(system.order == len(sizes), "order")
    check_array(system.table_, "table_", sum(sizes) + sum(sizes[:-1]), dialects)
    return 1 + dialects


def _phone_states(system: Any, dialects: int) -> int:
    tokens = system.tokens_
    _require(_is_words(tokens) and len(set(tokens)) == len(tokens) > 0, "tokens_")
    _, width = check_array(system.means_, "means_", len(tokens), None)
    check_array(system.weights_, "weights_", len(tokens), width, dialects)
    _require(width > 0 and system.block >= 1 and system.relevance > 0, "a setting")
    return len(tokens) * (1 + dialects)


def _mixture(system: Any, parts: Any) -> tuple[int, ...]:
    _require(system.features in FEATURES, "features")
    count, _, _, blocks = system.sdc
    _require(all(0 < number < _LONGEST_SDC_REACH for number in system.sdc) and count <= 13, "sdc")
    width = {"sdc": count * (1 + blocks), "mfcc": 13, "deltas": 39}[system.features]
    weights, means, variances = parts
    check_array(weights, "a mixture's weights", system.components)
    shape = check_array(means, "a mixture's means", system.components, width)
    check_array(variances, "a mixture's variances", *shape)
    _require(len(weights) and (weights > 0).all() and (variances > 0).all(), "a mixture")
    return shape


def _gmm(system: Any, dialects: int) -> int:
    counts = len(system.mixtures_), len(system.adapted_)
    _require(counts == ((1, dialects) if system.universal else (dialects, 0)), "mixtures_")
    _require(system.top >= 1, "top")
    shape, *_ = [_mixture(system, parts) for parts in system.mixtures_]
    for means in system.adapted_:
        check_array(means, "adapted_", *shape)
    return 1 + dialects


def _gmm_tokens(system: Any, dialects: int) -> int:
    _mixture(system, system.mixture_)
    _require(system.models_.name == "prlm", "models_")
    return check_system(system.models_, dialects)


def _fusion(system: Any, dialects: int) -> int:
    widths = [check_system(member, dialects) for member in system.members_]
    _require(widths and widths == list(system.widths_), "widths_")
    read = {name for member in system.members_ for name in member.columns_}
    _require(read == set(system.columns_), "columns_")
    arrays, members = system.backend_, len(widths)
    (knots,) = check_array(arrays["knots"], "knots", None)
    _require(knots and (np.diff(arrays["knots"]) > 0).all(), "knots")
    shapes = {"logistic": (knots, members), "gaussian": (knots, members * dialects, dialects)}
    _require(system.backend in shapes, "backend")
    check_array(arrays["weights"], "the back end's weights", *shapes[system.backend])
    check_array(arrays["bias"], "the back end's bias", knots, dialects)
    check_array(arrays["growth"], "growth", 2, members)
    check_array(arrays["sharpness"], "sharpness", knots)
    return sum(widths)


_CHECKS: dict[str, Callable[[Any, int], int]] = {
    "ngram": _ngram,
    "prlm": _prlm,
    "phone-states": _phone_states,
    "gmm": _gmm,
    "gmm-prlm": _gmm_tokens,
    "fusion": _fusion,
}
