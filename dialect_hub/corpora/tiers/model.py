"""What every annotation format is read into."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

OUR_PREFIX = "dialect-hub "
"""How the names of the tiers that we write begin."""


class Interval(NamedTuple):
    """A labelled stretch of a recording. Its times are NaN if the file does not tell them."""

    start_s: float
    end_s: float
    text: str


@dataclass(frozen=True)
class Tier:
    """A named sequence of intervals.

    ``participant`` is the speaker, if the file states one. ``parent`` names the tier that this one
    depends on. ``kind`` is ``intervals``, or ``events`` for fragments that continue one another,
    ``notes`` for what the file marks as something other than speech, or ``points``.
    """

    name: str
    intervals: Sequence[Interval]
    participant: str = ""
    parent: str = ""
    kind: str = "intervals"


@dataclass(frozen=True)
class Annotation:
    """One file's tiers, and the recordings that it names."""

    tiers: Sequence[Tier]
    media: Sequence[str] = ()


def interpolate(times_s: Sequence[float]) -> list[float]:
    """Spread the unknown (NaN) points of a timeline evenly between the known ones around them."""
    known = [index for index, time_s in enumerate(times_s) if not math.isnan(time_s)]
    if not known:
        return list(times_s)
    values = [times_s[index] for index in known]
    return np.interp(np.arange(len(times_s)), known, values, math.nan, math.nan).tolist()
