"""The contract that every system keeps."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from dialect_hub.errors import DialectHubError, some
from dialect_hub.systems.blocks import ROWS_IN_A_BLOCK, Result, in_blocks, stacked
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.joining import Numbers, group_numbers, join_matrix

Statistics: TypeAlias = sparse.csr_array
Scores = NDArray[np.floating]
Arrays = dict[str, NDArray[Any]]


class System(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of utterances, built on statistics that add up.

    ``X`` is a DataFrame or Dataset of rows, or a list of space-separated phone strings.
    ``statistics`` reduces each row once. The statistics of several rows joined are their sum, so
    ``probabilities(join_matrix(...) @ statistics(X))`` decides on any amount of speech.

    Attributes
    ----------
    classes_ : ndarray of shape (n_dialects,)
        The dialects, in the order of the probabilities' columns.
    columns_ : list of str
        The columns of the table that the system reads.
    """

    name: ClassVar[str]
    """What the command line and stored models call this system."""

    score_growth: ClassVar[float] = 0.0
    """On long speech, the scores grow as this power of its amount. A sum over symbols has 1."""

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train. ``groups`` gives each row's speaker; by default X's ``speaker_id`` does."""
        rows, labels = as_rows(X), np.asarray(y)
        if len(rows) != len(labels):
            raise DialectHubError(f"There are {len(rows)} rows but {len(labels)} labels.")
        numbers, classes = pd.factorize(labels, sort=True)
        if len(classes) < 2 or (numbers < 0).any():
            raise DialectHubError(
                "Training needs a label on every row and at least two dialects; "
                f"found {some(classes) or 'none'}."
            )
        self.classes_ = np.array(classes.tolist())
        self.columns_ = self.reads(rows)
        speakers = speaker_numbers(rows) if groups is None else group_numbers(groups)
        self._fit(self.checked(rows), numbers, speakers)
        return self

    def statistics(self, X: Any) -> Statistics:
        """One sparse row for each utterance. It is all zero where there is nothing to go by."""
        return stacked(self._by_block(self._statistics, X))

    def scores(self, statistics: Statistics) -> Scores:
        """Log-probabilities up to a constant, of shape (rows, n_dialects)."""
        if not statistics.shape[0]:
            return np.empty((0, len(self.classes_)))
        return np.where(has_evidence(statistics)[:, None], self._scores(statistics), 0).astype(
            float
        )

    def probabilities(self, statistics: Statistics) -> Scores:
        """Each dialect's probability for each row of statistics, joined or not."""
        return _probabilities(self.scores(statistics))

    def evidence(self, X: Any) -> Evidence:
        """Take the rows as one speaker's, and tell what each phone or word adds to the scores."""
        return self._evidence(self._rows(X))

    def amounts(self, statistics: Statistics) -> Scores:
        """How much speech each row of statistics stands for, in the system's own unit."""
        return statistics[:, [0]].toarray()[:, 0]

    def predict_proba(self, X: Any) -> Scores:
        """Each dialect's probability for each utterance alone."""
        return _probabilities(np.vstack(self._by_block(self._row_scores, X)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most likely dialect of each utterance alone."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def reads(self, rows: pd.DataFrame) -> list[str]:
        """The columns that this system would train on."""
        raise NotImplementedError

    def drop_private_ngrams(self) -> int:
        """Forget the words and n-grams that only one training speaker said. Returns how many."""
        return 0

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        raise NotImplementedError

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        raise NotImplementedError

    def _scores(self, statistics: Statistics) -> Scores:
        raise NotImplementedError

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        raise NotImplementedError

    def _row_scores(self, rows: pd.DataFrame) -> Scores:
        return self.scores(self._statistics(rows))

    def _rows(self, X: Any) -> pd.DataFrame:
        if not hasattr(self, "columns_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.checked(as_rows(X, self.columns_[0]))

    def _by_block(self, work: Callable[[pd.DataFrame], Result], X: Any) -> list[Result]:
        rows = self._rows(X)
        if len(rows) <= ROWS_IN_A_BLOCK:
            return [work(rows)]
        return in_blocks(lambda block: work(rows.iloc[block]), len(rows))

    def checked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, if they have the columns that the system was trained on."""
        if missing := [name for name in self.columns_ if name not in rows]:
            raise DialectHubError(
                f"The {self.name} system reads {some(missing)}, but the data has only "
                f"{some(rows.columns, 30)}."
            )
        return rows


def _probabilities(scores: Scores) -> Scores:
    return softmax(scores, axis=1) if len(scores) else scores


def as_rows(X: Any, column: str = "phones") -> pd.DataFrame:
    """Take a DataFrame, a Dataset, or a sequence of one column's values."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    if isinstance(X, str):
        raise DialectHubError("Give a list of transcriptions, not one string.")
    return pd.DataFrame({column: pd.Series(list(X), dtype="str")})


def speaker_numbers(rows: pd.DataFrame) -> Numbers:
    """Rows known to share a speaker share a number: by speaker id, or else by recording."""
    numbers = np.arange(len(rows))
    for name in ("recording_id", "speaker_id"):
        if name in rows:
            codes = pd.factorize(rows[name])[0]
            numbers = np.where(codes < 0, numbers, codes + numbers.max(initial=0) + 1)
    return group_numbers(numbers)


def added(statistics: Statistics) -> Statistics:
    """All rows joined into one."""
    return join_matrix(np.zeros(statistics.shape[0], np.intp)) @ statistics


def has_evidence(statistics: Statistics) -> NDArray[np.bool_]:
    """Which rows hold anything."""
    return np.asarray(np.diff(statistics.indptr) > 0)


def check_setting(system: System, name: str, valid: bool, expected: str) -> None:
    """Refuse a setting that makes no sense."""
    if not valid:
        raise DialectHubError(
            f"The setting {name} of {system.name} is {expected}, not {getattr(system, name)!r}."
        )
