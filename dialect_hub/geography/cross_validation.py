"""Locating every speaker with a system that has not seen their place."""

from collections.abc import Sequence

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from dialect_hub.corpora.schema import strings
from dialect_hub.evaluation.cross_validation import run_fits, worker_count
from dialect_hub.evaluation.holdout import Fold, check_fold_count, distinct_values
from dialect_hub.evaluation.trials import level_order
from dialect_hub.geography.metrics import Errors, level_errors
from dialect_hub.systems import LocationSystem
from dialect_hub.systems.location.system import place_numbers, too_few_places


def place_folds(rows: pd.DataFrame, count: int | None, column: str | None, seed: int) -> list[Fold]:
    """So many folds that keep each value of a column together, or else a fold for each value.

    Either way, no fold trains on a speaker or a place that it tests.
    """
    if count is None:
        places, (value, names) = place_numbers(rows), distinct_values(strings(rows[column]))
        tests = {str(name): np.flatnonzero(value == number) for number, name in enumerate(names)}
        return [
            Fold(name, np.flatnonzero(~np.isin(places, places[test])), test)
            for name, test in tests.items()
        ]
    check_fold_count(count)
    places = place_numbers(rows, rows[column] if column else None)
    if not places.any():
        raise too_few_places()
    splitter = GroupKFold(min(count, places.max() + 1), shuffle=True, random_state=seed)
    parts = splitter.split(places, groups=places)
    return [Fold(str(number), train, test) for number, (train, test) in enumerate(parts)]


def held_out_errors(
    system: LocationSystem,
    rows: pd.DataFrame,
    folds: Sequence[Fold],
    joins: Sequence[int],
    jobs: int | None,
) -> Errors:
    """The decisions of all folds. Each has the position of its first row as its index."""
    rows = rows.reset_index(drop=True)
    tasks = (
        joblib.delayed(_fit_and_test)(system, rows.iloc[fold.train], rows.iloc[fold.test], joins)
        for fold in folds
    )
    found = list(run_fits(tasks, worker_count(jobs)))
    names = sorted({name for fold in found for name in fold}, key=level_order)
    return {name: pd.concat(fold.get(name) for fold in found).sort_index() for name in names}


def _fit_and_test(
    system: LocationSystem, train: pd.DataFrame, test: pd.DataFrame, joins: Sequence[int]
) -> Errors:
    return level_errors(clone(system).fit(train), test, joins)
