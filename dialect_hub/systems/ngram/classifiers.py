"""The classifiers over n-gram vectors.

Libraries do the training. What they learn is copied into plain arrays, so a stored model depends
on no library's internals and has nothing in it to run.
"""

import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import Arrays, Scores
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.ngram import trees
from dialect_hub.systems.ranges import Range, Space

LINEAR = ("logistic", "naive-bayes", "svm")
MAX_KERNEL_EXAMPLES = 30_000
_KERNEL_BLOCK_ROWS = 1000
_LIBLINEAR = threading.Lock()  # it has one random generator for the whole process


class Task(NamedTuple):
    """Training examples, and the settings that a classifier may use."""

    vectors: sparse.csr_array
    labels: Numbers
    weights: Scores
    C: float
    balanced: bool
    intercept: bool
    seed: int
    options: Mapping[str, Any]

    def fit(self, kind: Any, **defaults: Any) -> Any:
        """Fit a library's estimator. The user's options come before our defaults."""
        weights, labels = self.weights, self.labels.astype(int)
        if self.balanced:
            totals = np.bincount(labels, weights)
            weights = weights * totals.mean() / totals[labels]
        try:
            return kind(**{**defaults, **self.options}).fit(
                self.vectors, self.labels, sample_weight=None if (weights == 1).all() else weights
            )
        except (TypeError, ValueError) as error:
            raise DialectHubError(
                f"{kind.__name__} refuses these options or data: {error}"
            ) from error


def _linear(weights: Any, bias: Any) -> Arrays:
    bias = np.broadcast_to(bias, len(weights))
    if len(weights) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return {"weights": np.ascontiguousarray(weights.T, np.float32), "bias": bias.astype(np.float32)}


def _logistic(task: Task) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    model = task.fit(
        LogisticRegression, C=task.C, solver="newton-cg", tol=3e-4, fit_intercept=task.intercept
    )
    return _linear(model.coef_, model.intercept_)


def _naive_bayes(task: Task) -> Arrays:
    from sklearn.naive_bayes import MultinomialNB

    model = task.fit(MultinomialNB, alpha=0.3, fit_prior=task.intercept)
    logs = model.feature_log_prob_
    return _linear(logs - logs.mean(axis=0), model.class_log_prior_)


def _svm(task: Task) -> Arrays:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    with _LIBLINEAR, warnings.catch_warnings():
        if "max_iter" in task.options:
            warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn's own conversion would also sort every row, which liblinear does not need.
        given = task.vectors
        parts = given.data.astype(float), given.indices, given.indptr
        task = task._replace(vectors=sparse.csr_array(parts, given.shape))
        settings = {"C": task.C, "fit_intercept": task.intercept, "random_state": task.seed}
        model = task.fit(LinearSVC, dual=True, tol=0.1, **settings)
    return _linear(model.coef_, model.intercept_)


def _rbf_svm(task: Task) -> Arrays:
    """One machine for each dialect against the rest, all on one kernel matrix."""
    from sklearn.svm import SVC

    if len(task.labels) > MAX_KERNEL_EXAMPLES:
        raise DialectHubError(
            f"The RBF kernel takes at most {MAX_KERNEL_EXAMPLES:,} examples, "
            f"not {len(task.labels):,}. "
            "Join more utterances, or use the linear svm."
        )
    options = dict(task.options)
    gamma = np.array(float(options.pop("gamma", 1.0)))
    kernel = np.empty((len(task.labels),) * 2)
    for rows in gen_batches(len(kernel), _KERNEL_BLOCK_ROWS):
        kernel[rows] = _rbf(task.vectors[rows], task.vectors, gamma)
    weights = np.zeros((len(kernel), task.labels.max() + 1))
    bias = np.zeros(weights.shape[1])
    for label in range(len(bias)):
        binary = task._replace(vectors=kernel, labels=task.labels == label, options=options)
        model = binary.fit(SVC, kernel="precomputed", C=task.C)
        weights[model.support_, label], bias[label] = model.dual_coef_[0], model.intercept_[0]
    used = weights.any(axis=1)
    support = task.vectors[used]
    stored = {"data": support.data, "indices": support.indices, "indptr": support.indptr}
    return {"weights": weights[used], "bias": bias, "gamma": gamma, **stored}


def _rbf(first: sparse.csr_array, second: sparse.csr_array, gamma: Any) -> Scores:
    from sklearn.metrics.pairwise import rbf_kernel

    return rbf_kernel(first, second, gamma=float(gamma))


def _forest(task: Task) -> Arrays:
    from sklearn.ensemble import RandomForestClassifier

    model = task.fit(RandomForestClassifier, n_estimators=200, n_jobs=-1, random_state=task.seed)
    return trees.from_forest(model)


def _xgboost(task: Task) -> Arrays:
    try:
        from xgboost import XGBClassifier
    except ImportError as error:
        raise DialectHubError(
            "XGBoost is not installed. Install dialect-hub with its [xgboost] extra."
        ) from error
    model = task.fit(XGBClassifier, max_depth=3, max_bin=16, random_state=task.seed)
    return trees.from_xgboost(model, task.vectors[:1])


CLASSIFIERS: dict[str, Callable[[Task], Arrays]] = {
    "logistic": _logistic,
    "naive-bayes": _naive_bayes,
    "svm": _svm,
    "rbf-svm": _rbf_svm,
    "forest": _forest,
    "xgboost": _xgboost,
}
SEARCH_SPACES: dict[str, Space] = {
    "logistic": {"C": Range(0.3, 300.0)},
    "naive-bayes": {"options.alpha": Range(0.003, 3.0)},
    "svm": {"C": Range(0.03, 30.0)},
    "rbf-svm": {"C": Range(0.3, 300.0), "options.gamma": Range(0.1, 3.0)},
    "forest": {"options.min_samples_leaf": Range(1, 8)},
    "xgboost": {"options.max_depth": Range(2, 6), "options.learning_rate": Range(0.05, 0.5)},
}


def check_classifier(classifier: str, arrays: Arrays, features: int, dialects: int) -> None:
    """Raise ValueError unless the arrays are those of such a classifier."""
    check_value(classifier in CLASSIFIERS, "classifier")
    if classifier != "forest":
        check_array(arrays["bias"], "bias", dialects)
    if classifier in LINEAR:
        check_array(arrays["weights"], "weights", features, dialects)
    elif classifier == "rbf-svm":
        check_array(arrays["weights"], "weights", None, dialects)
        check_array(arrays["gamma"], "gamma")
        check_array(arrays["data"], "data", None)
        check_value(arrays["gamma"] >= 0, "gamma")
        _support_vectors(arrays, features).check_format()
    else:
        trees.check_trees(arrays, features, dialects)
        check_value(classifier != "forest" or (arrays["values"] >= 0).all(), "values")


def _support_vectors(arrays: Arrays, features: int) -> sparse.csr_array:
    parts = arrays["data"], arrays["indices"], arrays["indptr"]
    return sparse.csr_array(parts, (len(arrays["weights"]), features))


def averaged(machines: Iterable[Arrays], count: int) -> Arrays:
    """The mean of several linear classifiers."""
    mean: Arrays = {}
    for machine in machines:
        mean = {name: mean.get(name, 0) + values / count for name, values in machine.items()}
    return mean


def keep_features(classifier: str, arrays: Arrays, kept: NDArray[np.bool_]) -> Arrays:
    """The classifier as it would act on vectors that lack all but these features."""
    if classifier in LINEAR:
        return arrays | {"weights": arrays["weights"][kept]}
    if classifier != "rbf-svm":
        return trees.keep_features(arrays, kept)
    raise DialectHubError(
        "An rbf-svm holds its training examples, from which what a speaker said can be pieced "
        "together. Use another classifier, or send it as it is with --include vocabulary."
    )


def score(classifier: str, arrays: Arrays, vectors: sparse.csr_array) -> Scores:
    """Scores of shape (rows, dialects), from what the classifier's training returned."""
    if classifier == "forest":
        return np.log(trees.add_leaves(arrays, vectors) + 1e-9)
    if classifier == "xgboost":
        return trees.add_leaves(arrays, vectors) + arrays["bias"]
    if classifier in LINEAR:
        return vectors @ arrays["weights"] + arrays["bias"]
    support = _support_vectors(arrays, vectors.shape[1])
    blocks = gen_batches(vectors.shape[0], _KERNEL_BLOCK_ROWS)
    parts = (_rbf(vectors[rows], support, arrays["gamma"]) for rows in blocks)
    return np.vstack([part @ arrays["weights"] for part in parts]) + arrays["bias"]
