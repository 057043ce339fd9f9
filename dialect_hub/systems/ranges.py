"""The values that tuning may try for a setting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

_GRID_STEPS, _WIDE = 4, 20


class Range(NamedTuple):
    """Numbers between two bounds. They are whole if both bounds are.

    A range is sampled on a log scale if its upper end is at least 20 times its lower.
    """

    low: float
    high: float

    @property
    def whole(self) -> bool:
        """Whether only whole numbers are drawn."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def logarithmic(self) -> bool:
        """Whether each factor of ten is equally likely."""
        return 0 < _WIDE * self.low <= self.high

    def steps(self) -> list[float]:
        """A few evenly spaced values, for a grid."""
        values = (np.geomspace if self.logarithmic else np.linspace)(*self, _GRID_STEPS)
        return list(dict.fromkeys(map(self.rounded, values)))

    def rounded(self, value: float) -> float:
        """A value that is short enough to type again."""
        return round(value) if self.whole else float(f"{value:.3g}")


Space = Mapping[str, Range | Sequence[Any]]
