"""Joining utterances is adding their statistics: one sparse product."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Numbers = NDArray[np.intp]


def group_numbers(*columns: ArrayLike) -> Numbers:
    """Number the distinct combinations of some columns, in order of appearance.

    A row with a missing value is a group of its own.
    """
    combined: Any = 0
    for column in columns:
        codes = pd.factorize(pd.Series(column))[0]  # type: ignore[arg-type]
        codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
        combined = pd.factorize(combined * 2 * len(codes) + codes)[0]
    return np.asarray(combined, np.intp)


def chunk_numbers(groups: Numbers, size: int, keep_rest: bool) -> Numbers:
    """Number runs of ``size`` rows within each group, in row order.

    A group's last, shorter run gets -1 unless ``keep_rest`` is set.
    """
    counts = np.bincount(groups)
    position = np.empty(len(groups), np.intp)
    position[np.argsort(groups, kind="stable")] = np.arange(len(groups))
    chunk = (position - (np.cumsum(counts) - counts)[groups]) // size
    chunks = -(-counts // size) if keep_rest else counts // size
    return np.where(chunk < chunks[groups], (np.cumsum(chunks) - chunks)[groups] + chunk, -1)


def join_matrix(numbers: Numbers) -> sparse.csr_array:
    """``join_matrix(numbers) @ statistics`` adds up the rows that share a number; -1 is left out."""
    rows = np.flatnonzero(numbers >= 0).astype(np.int32)
    shape = numbers.max(initial=-1) + 1, len(numbers)
    return sparse.csr_array(
        (np.ones(len(rows), np.float32), (numbers[rows].astype(np.int32), rows)), shape
    )


def first_rows(join: sparse.csr_array) -> Numbers:
    """One original row for each joined row, to look up its label or speaker."""
    return np.asarray(join.indices[join.indptr[:-1]], np.intp)
