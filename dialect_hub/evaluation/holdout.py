"""Choosing the rows that each fit trains and is tested on. No speaker is ever in both."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dialect_hub.corpora.partition import partition
from dialect_hub.corpora.speakers import SPEAKER_COLUMNS, Numbers, connected_groups, holdout_groups
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.overlap import TrainingText

MAX_FOLDS = 1000
_CROSSED_FOLDS = 3


class Fold(NamedTuple):
    """What is held out, and the positions of the training rows and of the test rows."""

    name: str
    train: Numbers
    test: Numbers


def speaker_folds(
    rows: pd.DataFrame, count: int, seed: int = 0, group: str | None = None
) -> list[Fold]:
    """Folds that are even by dialect, and share no speaker and no value of the column ``group``.

    Without ``group``, they share no place where there are enough places. There are fewer than
    ``count`` folds if there are fewer speakers.
    """
    check_fold_count(count)
    labels = pd.factorize(rows["dialect"])[0]
    columns = [*SPEAKER_COLUMNS, *filter(None, [group])]
    groups = connected_groups(rows, columns) if group else holdout_groups(rows, labels)
    in_dialect = pd.Series(groups).groupby(labels).nunique()
    if (in_dialect >= 2).sum() < 2:
        unit = f"values of {group}" if group else "speakers"
        raise DialectHubError(f"Cross-validation needs two dialects with at least 2 {unit} each.")
    shares = [1] * min(count, groups.max() + 1)
    fold = partition(rows["dialect"], groups, shares, seed, reach=min(2, in_dialect.min()))
    return [
        Fold(str(name), np.flatnonzero(fold != number), np.flatnonzero(fold == number))
        for name, number in enumerate(np.unique(fold))
    ]


def value_folds(rows: pd.DataFrame, values: "pd.Series[str]", seed: int = 0) -> list[Fold]:
    """Hold out each value in turn.

    Where a speaker has several values, such as two microphones, each value is tested on a part of
    the speakers at a time, and those are kept out of training too.
    """
    value, names = distinct_values(values)
    speakers = connected_groups(rows, SPEAKER_COLUMNS)
    parts = [np.arange(len(rows))]
    if pd.Series(value).groupby(speakers).nunique().max() > 1:
        parts = [fold.test for fold in speaker_folds(rows, _CROSSED_FOLDS, seed)]
    folds = []
    for number, name in enumerate(names):
        for test in (part[value[part] == number] for part in parts):
            if len(test):
                train = (value != number) & ~np.isin(speakers, speakers[test])
                folds.append(Fold(str(name), np.flatnonzero(train), test))
    return folds


def check_fold_count(count: int) -> None:
    """Refuse a number of folds that is out of range."""
    if not 2 <= count <= MAX_FOLDS:
        raise DialectHubError(f"--folds takes a number from 2 up to {MAX_FOLDS:,}.")


def distinct_values(values: "pd.Series[str]") -> tuple[Numbers, "pd.Index[str]"]:
    """Each row's number among the values that are held out in turn, and those values."""
    value, names = pd.factorize(values, sort=True)
    if not 2 <= len(names) <= MAX_FOLDS:
        raise DialectHubError(
            f"Holding out each {values.name} needs 2 to {MAX_FOLDS:,} different values, and the "
            f"data has {len(names):,}. Give --folds a number."
        )
    return value, names


def shared_text_in(rows: pd.DataFrame, fold: Fold, columns: list[str]) -> str:
    """Whether a fold's test and training rows say the ``same`` things.

    ``columns`` are those that the system reads. Phones tell what is said where its own do not.
    """
    compared = list(rows.columns.intersection([*columns, "phones"]))
    return TrainingText.of(rows.iloc[fold.train], compared).compare(rows.iloc[fold.test])


def untrained_dialects(rows: pd.DataFrame, folds: list[Fold]) -> list[str]:
    """The dialects that some fold tests without having trained on them."""
    labels, dialects = pd.factorize(rows["dialect"], sort=True)
    missing = [np.setdiff1d(labels[fold.test], labels[fold.train]) for fold in folds]
    return [str(name) for name in dialects[np.unique(np.concatenate(missing))]]
