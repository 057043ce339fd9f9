"""Folds by speaker, for scikit-learn's own cross-validation."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from dialect_hub.corpora.partition import partition
from dialect_hub.corpora.speakers import SPEAKER_COLUMNS, connected_groups
from dialect_hub.errors import InputError


class SpeakerFolds(BaseCrossValidator):  # type: ignore[misc]
    """Cross-validation for scikit-learn whose folds share no speaker and are even by dialect.

    The speakers are ``groups``, or else those that the rows of ``X`` name.
    """

    __metadata_request__split = {"groups": True}

    def __init__(self, n_splits: int = 5, seed: int = 0) -> None:
        self.n_splits, self.seed = n_splits, seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _iter_test_masks(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Any]:
        if y is None or self.n_splits < 2:
            raise InputError("SpeakerFolds needs the dialects as y, and n_splits from 2 up.")
        if groups is None:
            names = getattr(X, "column_names", getattr(X, "columns", ()))
            if not (named := [name for name in SPEAKER_COLUMNS if name in names]):
                raise InputError("SpeakerFolds needs groups, or a table with a speaker_id column.")
            groups = connected_groups(pd.DataFrame({name: list(X[name]) for name in named}), named)
        fold = partition(list(y), list(groups), [1] * self.n_splits, self.seed)
        return (fold == number for number in range(self.n_splits))
