"""Out-of-fold predictions as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dialect_hub.evaluation.holdout import Fold
from dialect_hub.evaluation.trials import Trials
from dialect_hub.systems.joining import first_rows
from dialect_hub.systems.location.sphere import COORDINATES


def dialect_answers(single: Trials, dialects: list[str]) -> pd.DataFrame:
    """The decision on each row alone, in the rows' order."""
    order = np.argsort(first_rows(single.join))
    probabilities = single.probabilities[order]
    answers = {
        "predicted_dialect": np.take(dialects, probabilities.argmax(axis=1)),
        "probability": probabilities.max(axis=1),
        "reason": pd.Series("unfamiliar", range(len(order))).where(single.unfamiliar[order]),
        **{f"p_{name}": column for name, column in zip(dialects, probabilities.T, strict=True)},
    }
    return pd.DataFrame(answers)


def location_answers(errors: pd.DataFrame) -> pd.DataFrame:
    """The same from a location system's errors on single rows."""
    points = errors[COORDINATES].add_prefix("predicted_")
    reason = pd.Series("unfamiliar", errors.index).where(errors["unfamiliar"])
    return points.join(errors[["error_km", "covered", "region_km2"]]).assign(reason=reason)


def fold_names(folds: Sequence[Fold], rows: int) -> pd.DataFrame:
    """The column ``held_out``, which names the fold that tested each row."""
    names = np.empty(rows, object)
    for fold in folds:
        names[fold.test] = fold.name
    return pd.DataFrame({"held_out": names})
