"""What an estimator takes as X, y and weights. Anything else is refused, and never read as text."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import InputError, quoted

_STRINGS = pd.StringDtype(na_value=np.nan)


def as_rows(X: Any, column: str = "phones") -> pd.DataFrame:
    """Take a DataFrame, a Dataset, a dict of columns, a list of records, or a list of strings."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, Mapping):
        is_dataset_dict = hasattr(X, "column_names")
        if not is_dataset_dict and all(map(pd.api.types.is_list_like, X.values())):
            return pd.DataFrame({name: list(cells) for name, cells in X.items()})
    elif pd.api.types.is_list_like(X, allow_sets=False):
        cells = list(X.ravel() if isinstance(X, np.ndarray) and X.shape[1:] == (1,) else X)
        if cells and all(isinstance(cell, Mapping) for cell in cells):
            return pd.DataFrame(cells)
        if all(isinstance(cell, str) or pd.isna(cell) is True for cell in cells):
            lines = pd.array(cells, _STRINGS)
            return pd.DataFrame(lines, columns=_header(column).view(), copy=False)
    raise InputError(
        "X is a list of transcriptions, each one string, or a table with named columns, such as a "
        f"DataFrame or a Dataset. This {type(X).__name__} is neither."
    )


@functools.lru_cache(maxsize=16)
def _header(column: str) -> "pd.Index[str]":
    """Making and hashing an index would take a fifth of the time of scoring one row."""
    return pd.Index([column])


def as_labels(y: Any, rows: int) -> tuple[Numbers, NDArray[Any]]:
    """Each row's class number, and the classes."""
    if (labels := np.asarray(y)).shape not in ((rows,), (rows, 1)):
        raise InputError(f"There are {rows} rows, but y has the shape {labels.shape}.")
    numbers, found = pd.factorize(labels.ravel(), sort=True)
    classes = np.array(found.tolist())
    if classes.dtype.kind == "f" and (classes % 1 != 0).any():
        raise InputError("Unknown label type: y is continuous. Give each row a dialect.")
    if len(classes) < 2 or (numbers < 0).any():
        raise InputError(
            "Training needs a label on every row and at least two dialects; "
            f"found {quoted(classes) or 'none'}."
        )
    return numbers, classes


def resample(weights: NDArray[np.floating], labels: Numbers, repeat: bool) -> Numbers:
    """The rows that have a weight. With ``repeat``, each stands about as often as its weight says.

    Whole weights are followed exactly, and others are first scaled to a mean of 1.
    """
    valid = weights.shape == labels.shape and np.isfinite(weights).all() and weights.min() >= 0
    if not valid or not np.bincount(labels, weights).all():
        raise InputError(
            "sample_weight needs a number from 0 up for each row, and some for each dialect."
        )
    if not repeat:
        return np.flatnonzero(weights)
    order = np.argsort(labels, kind="stable")  # rounding errors then cancel within each dialect
    scaled = weights[order] / (weights.mean() if (weights % 1).any() else 1)
    repeats = np.diff(np.ceil(scaled.cumsum().round(6)), prepend=0).astype(int)
    return np.sort(order.repeat(repeats))
