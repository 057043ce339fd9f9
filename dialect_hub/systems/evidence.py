"""Where in a speaker's rows a system's score comes from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.joining import join_matrix

Values = NDArray[np.floating]


class Evidence(NamedTuple):
    """Each part's share of the scores of some rows, taken as one decision.

    A part is what stands between spaces in a transcription: a phone, or a word of a text. Row
    ``i`` has ``parts[offsets[i]:offsets[i + 1]]``, and a row without a transcription is one part.
    Where ``exact`` is set, ``parts.sum(axis=0) + bias`` are the scores.
    """

    parts: Values
    offsets: Numbers
    bias: Values
    exact: bool = True

    @classmethod
    def of_rows(cls, values: Values) -> "Evidence":
        """From one line of scores for each row."""
        return cls(values, np.arange(len(values) + 1), np.zeros(values.shape[1]))

    def spread(self, offsets: Numbers) -> "Evidence":
        """The same evidence over other parts of the same rows, evenly within each row."""
        if np.array_equal(offsets, self.offsets):
            return self
        totals = join_matrix(row_indices(self.offsets)) @ self.parts
        shares = totals / np.diff(offsets)[:, None]
        return self._replace(parts=shares[row_indices(offsets)], offsets=offsets)


def row_indices(offsets: NDArray[np.integer]) -> Numbers:
    """The row of each item."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
