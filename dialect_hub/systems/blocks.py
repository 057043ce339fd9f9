"""Working through many rows a block at a time: in the processor's cache, and on all cores."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from scipy import sparse

from dialect_hub.cores import own_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

ROWS_IN_A_BLOCK = 6000


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], most: int = 8
) -> list[Result]:
    """``map``, in up to ``most`` threads. NumPy, SciPy and Arrow release the GIL as they work."""
    if len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(min(own_cores(), most))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def in_blocks(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """The results for consecutive slices of rows. No rows make one empty slice."""
    ends = np.linspace(0, rows, max(1, -(-rows // ROWS_IN_A_BLOCK)) + 1).astype(int).tolist()
    return in_threads(work, [slice(*pair) for pair in itertools.pairwise(ends)])


def stacked(parts: list[sparse.csr_array]) -> sparse.csr_array:
    """The rows of several matrices as one."""
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
