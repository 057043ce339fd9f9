"""Working through many rows a block at a time: in the processor's cache, and on all cores."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import sparse

from dialect_hub.parallel import Result, in_threads

BLOCK_ROWS = 6000


def in_blocks(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """The results for consecutive slices of rows. No rows make one empty slice."""
    ends = np.linspace(0, rows, max(1, -(-rows // BLOCK_ROWS)) + 1).astype(int).tolist()
    return in_threads(work, [slice(*pair) for pair in itertools.pairwise(ends)])


def stack_rows(parts: list[sparse.csr_array]) -> sparse.csr_array:
    """The rows of several matrices as one."""
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
