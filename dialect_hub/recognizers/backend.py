"""What every way of running a network looks like from outside."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key")
Output_co = TypeVar("Output_co", covariant=True)
Pieces = Iterable[tuple[Key, NDArray[np.float32]]]
"""Pieces of 16 kHz audio, each with a key that comes back beside its result."""


class Backend(Protocol[Output_co]):
    """A loaded network."""

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Output_co]]:
        """Yield each piece's output, in any order. It may work while the caller does."""
