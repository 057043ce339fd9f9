"""How far a location system's answers are from the truth."""

import numpy as np
import pandas as pd

from dialect_hub.systems.base import Statistics
from dialect_hub.systems.location import LocationSystem
from dialect_hub.systems.location.sphere import COORDINATES, Points, paired_km

_TRIALS_AT_ONCE = 8192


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
    }
