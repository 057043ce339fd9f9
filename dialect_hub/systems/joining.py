"""Joining utterances is adding their statistics: one sparse product."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers, group_numbers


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


def join_matrix(numbers: Numbers, size: int | None = None) -> sparse.csr_array:
    """``join_matrix(numbers) @ statistics`` adds rows that share a number; -1 is left out."""
    rows = np.flatnonzero(numbers >= 0).astype(np.int32)
    shape = numbers.max(initial=-1) + 1 if size is None else size, len(numbers)
    return sparse.csr_array(
        (np.ones(len(rows), np.float32), (numbers[rows].astype(np.int32), rows)), shape
    )


def training_joins(speakers: Numbers, size: int, repeats: int, seed: int) -> sparse.csr_array:
    """Each speaker's rows joined in order, and ``repeats`` more times in a random order."""
    joins = [join_matrix(chunk_numbers(speakers, size, keep_rest=True))]
    random = np.random.default_rng(seed)
    for _ in range(repeats):
        order, numbers = random.permutation(len(speakers)), np.empty(len(speakers), np.intp)
        numbers[order] = chunk_numbers(speakers[order], size, keep_rest=True)
        joins.append(join_matrix(numbers))
    return sparse.vstack(joins, format="csr")


def timed_numbers(groups: Numbers, seconds: NDArray[np.floating], target_s: float) -> Numbers:
    """Number runs of about ``target_s`` within each group. Runs over a quarter off get -1."""
    middle = pd.Series(seconds).groupby(groups).cumsum().to_numpy() - seconds / 2
    runs = group_numbers(groups, middle // target_s)
    fits = np.abs(np.bincount(runs, seconds) / target_s - 1) <= 0.25
    return np.where(fits, np.cumsum(fits) - 1, -1)[runs]


def shard_rows(labels: Numbers, shards: int) -> list[Numbers]:
    """Deal rows into shards that all have every label. A rare label's rows go into several."""
    own = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [
        np.sort(np.concatenate([rows[shard % len(rows) :: shards] for rows in own]))
        for shard in range(shards)
    ]


def first_rows(join: sparse.csr_array) -> Numbers:
    """One original row for each joined row, to look up its label or speaker."""
    return np.asarray(join.indices[join.indptr[:-1]], np.intp)
