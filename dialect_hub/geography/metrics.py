"""How far a location system's answers are from the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import group_numbers, speaker_numbers
from dialect_hub.evaluation.summary import by_amount
from dialect_hub.evaluation.trials import level_joins
from dialect_hub.systems.base import Statistics
from dialect_hub.systems.joining import first_rows
from dialect_hub.systems.location import LocationSystem
from dialect_hub.systems.location.sphere import COORDINATES, Points, paired_km

_TRIALS_AT_ONCE = 8192

Errors = dict[str, pd.DataFrame]
"""A table of ``location_errors`` for each amount of speech, as ``level_joins`` names them."""


def location_errors(system: LocationSystem, statistics: Statistics, truth: Points) -> pd.DataFrame:
    """A line for each of one or more trials. The tables of several folds can be concatenated."""
    tables = []
    for start in range(0, len(truth), _TRIALS_AT_ONCE):
        block = slice(start, start + _TRIALS_AT_ONCE)
        found = system.locate(statistics[block])
        table = pd.DataFrame(found.points, columns=COORDINATES).assign(
            error_km=paired_km(found.points, truth[block]),
            covered=found.cover(truth[block]),
            region_km2=found.areas_km2,
            centre_error_km=paired_km(system.centre_, truth[block]),
            unfamiliar=system.unfamiliar(statistics[block]),
        )
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def location_metrics(errors: pd.DataFrame) -> dict[str, float]:
    """The figures for one amount of speech. ``centre`` is always answering the training centre."""
    return {
        "n": len(errors),
        "median_km": float(np.median(errors["error_km"])),
        "mean_km": float(errors["error_km"].mean()),
        "coverage": float(errors["covered"].mean()),
        "median_region_km2": float(np.median(errors["region_km2"])),
        "centre_median_km": float(np.median(errors["centre_error_km"])),
        "centre_mean_km": float(errors["centre_error_km"].mean()),
        "unfamiliar": int(errors["unfamiliar"].sum()),
    }


def level_errors(system: LocationSystem, rows: pd.DataFrame, joins: Sequence[int]) -> Errors:
    """Decide on each amount of speech. A decision has the index of its first row."""
    truth, statistics = rows[COORDINATES].to_numpy(float), system.statistics(rows)
    groups, errors = group_numbers(speaker_numbers(rows), *truth.T), {}
    for name, join in level_joins(rows, groups, joins).items():
        first = first_rows(join)
        table = location_errors(system, join @ statistics, truth[first])
        errors[name] = table.set_axis(rows.index[first])
    return errors


def summarize_errors(errors: Errors) -> dict[str, Any]:
    """The figures for every amount of speech, under the keys of ``evaluate``'s result."""
    return by_amount({name: location_metrics(table) for name, table in errors.items()})
