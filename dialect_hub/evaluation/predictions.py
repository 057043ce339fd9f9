"""Out-of-fold predictions as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow.parquet import read_schema

from dialect_hub.corpora.store import heavy_columns
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.holdout import Fold
from dialect_hub.evaluation.trials import Trials
from dialect_hub.storage.files import spreadsheet_text, write_file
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


def prediction_table(
    rows: pd.DataFrame, folds: Sequence[Fold], answers: pd.DataFrame
) -> pd.DataFrame:
    """The rows in their own order, each with its fold and its answer."""
    held_out = np.empty(len(rows), object)
    for fold in folds:
        held_out[fold.test] = fold.name
    added: dict[str, Any] = {"held_out": held_out, **dict(answers.set_axis(rows.index))}
    bulky = [*heavy_columns(rows), "phone_times_s", "phone_ends_s", "phone_confidences"]
    own = rows.drop(columns=bulky, errors="ignore")
    return own.rename(columns={name: f"original_{name}" for name in added}).assign(**added)


def check_predictions_file(path: Path) -> None:
    """Refuse an unknown format, and any file but an earlier table of predictions."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise DialectHubError(f"--predictions writes .csv or .parquet, not {path.name}.")
    if path.exists() and not {"held_out", "reason"} <= set(_header(path)):
        raise DialectHubError(f"{path} exists and holds no predictions. Choose another name.")


def save_predictions(table: pd.DataFrame, path: Path) -> None:
    """Write CSV for a spreadsheet, or Parquet."""
    is_csv = path.suffix.lower() == ".csv"
    write_file(path, spreadsheet_text(table) if is_csv else table.to_parquet(index=False))


def _header(path: Path) -> list[str]:
    try:
        is_csv = path.suffix.lower() == ".csv"
        return list(pd.read_csv(path, nrows=0).columns) if is_csv else read_schema(path).names
    except (OSError, ValueError):
        return []
