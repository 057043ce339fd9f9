"""The rules that turn statistics into answers: the same for one recording and for a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import Scores, Statistics, System

NO_SPEECH, UNFAMILIAR, UNSURE = "no speech", "unfamiliar", "unsure"
MIN_PHONES = 3  # recognizers find a stray phone or two in a cough or a click
ORIGIN = "_origin"
"""The column that numbers the decision, or the row, that each piece belongs to."""


@dataclass(frozen=True)
class Decider:
    """A system, the dialects that it may choose ``among`` (all by default), and its threshold."""

    system: System
    among: Sequence[str] = ()
    unsure_below: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.unsure_below <= 1:
            raise DialectHubError("--unsure-below takes a probability from 0 to 1, such as 0.7.")
        if len(set(self.among)) == 1:
            raise DialectHubError("Give --among once for each of at least two dialects.")

    @property
    def candidates(self) -> Numbers:
        """The candidates' places among the system's classes."""
        names = self.system.classes_.astype(str)
        return np.flatnonzero(np.isin(names, self.among or names))

    @property
    def dialects(self) -> list[str]:
        """The candidates' names."""
        return [str(name) for name in self.system.classes_[self.candidates]]

    def scores(self, statistics: Statistics) -> Scores:
        """Each candidate's score."""
        return self.system.scores(statistics)[:, self.candidates]

    def probabilities(self, statistics: Statistics) -> Scores:
        """Each candidate's probability, given that the dialect is one of them."""
        return softmax(self.scores(statistics), axis=1)

    def reasons(self, unfamiliar: NDArray[np.bool_], probabilities: Scores) -> NDArray[Any]:
        """Why each decision on some speech gets no dialect, or None if it gets one."""
        reasons = np.full(len(probabilities), None, object)
        reasons[probabilities.max(axis=1) < self.unsure_below] = UNSURE
        reasons[unfamiliar] = UNFAMILIAR
        return reasons


def is_timed(rows: pd.DataFrame) -> bool:
    """Whether every row has a duration."""
    return "duration_s" in rows and bool(rows["duration_s"].notna().all())


def row_starts(rows: pd.DataFrame) -> Scores:
    """Where timed rows lie in their recording. Rows that do not say so follow one another."""
    if "start_s" in rows and rows["start_s"].notna().all():
        return rows["start_s"].to_numpy(float)
    return (rows["duration_s"].cumsum() - rows["duration_s"]).to_numpy(float)


def heard_phones(rows: pd.DataFrame) -> Numbers:
    """How many phones a recognizer found in each row. Any other row counts as having enough."""
    if "phones" not in rows or "phone_times_s" not in rows:
        return np.full(len(rows), MIN_PHONES)
    return np.asarray(rows["phones"].astype("str").fillna("").str.count(r"[^\s|]+"), np.intp)
