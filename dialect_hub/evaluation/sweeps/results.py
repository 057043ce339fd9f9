"""A sweep's folder: a file for each finished run, and the table of all results."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.intervals import macro_f1, speaker_intervals
from dialect_hub.evaluation.trials import Trials
from dialect_hub.storage.files import write_file
from dialect_hub.storage.folders import OutputFolder, check_format
from dialect_hub.storage.tables import spreadsheet_text

FORMAT_VERSION = 1
MEASURES = (
    *("validation_macro_f1", "validation_accuracy", "validation_n"),
    *("test_macro_f1", "test_macro_f1_low", "test_macro_f1_high", "test_accuracy", "test_n"),
)
_CONDITIONS = ("split_seed", "rows_per_dialect", "test_join")  # what is asked, and not chosen
_BEST_SHOWN = 6
_KIND, _MANIFEST = "dialect-hub-sweep", "sweep.json"


class SweepFolder(OutputFolder):
    """Keeps each run's figures under a key that stands for its data and settings."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "sweep", lambda: is_sweep(path))

    def load_run(self, key: str) -> dict[str, Any] | None:
        """An earlier run's figures."""
        try:
            return json.loads((self.path / "runs" / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def save_run(self, key: str, figures: Mapping[str, Any]) -> None:
        """Store a finished run."""
        write_file(self.path / "runs" / f"{key}.json", json.dumps(figures))

    def finish(self, table: pd.DataFrame) -> None:
        """Write the table, for people and for ``read_results``."""
        rows = json.loads(table.to_json(orient="records", double_precision=15))
        manifest = {"kind": _KIND, "format_version": FORMAT_VERSION, "results": rows}
        texts = {_MANIFEST: json.dumps(manifest), "results.csv": spreadsheet_text(table)}
        self.commit(texts, "results-*")


def is_sweep(folder: Path) -> bool:
    """Whether a sweep has finished in this folder."""
    return bool(_manifest(folder))


def read_results(folder: Path) -> pd.DataFrame:
    """The table of a finished sweep."""
    if not (manifest := _manifest(folder)):
        raise DialectHubError(f"{folder} holds no finished sweep. Run `dialect-hub sweep` again.")
    check_format(manifest.get("format_version"), FORMAT_VERSION, folder)
    return pd.DataFrame(manifest["results"])


def measure(split: str, trials: Trials) -> dict[str, Any]:
    """One split's figures at one amount of speech."""
    predicted, classes = trials.predicted, trials.probabilities.shape[1]
    figures: dict[str, Any] = {
        "macro_f1": macro_f1(trials.truth, predicted),
        "accuracy": float((predicted == trials.truth).mean()),
        "n": len(predicted),
    }
    if split == "test":
        intervals = speaker_intervals(trials.truth, predicted, trials.speakers, classes)
        low, high = intervals["macro_f1_interval"] or (None, None)
        figures |= {"macro_f1_low": low, "macro_f1_high": high}
    return {f"{split}_{name}": value for name, value in figures.items()}


def mark_best(table: pd.DataFrame) -> "pd.Series[bool]":
    """The best validation score under each of the conditions. Test figures play no part."""
    scored = table.dropna(subset="validation_macro_f1")
    groups = scored.groupby([scored[name].astype("str") for name in _CONDITIONS])
    return pd.Series(table.index.isin(groups["validation_macro_f1"].idxmax()), table.index)


def best_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The best settings for the first split and the most rows, at a few test joins, as text."""
    best = table[table["best"] & (table["split_seed"] == table["split_seed"].iloc[0])]
    sizes = pd.to_numeric(best["rows_per_dialect"], errors="coerce").fillna(np.inf)
    best = best[sizes == sizes.max()]
    order = list(table["test_join"].unique())
    best = best.sort_values("test_join", key=lambda joins: joins.map(order.index))
    if len(best) > _BEST_SHOWN:
        best = best.iloc[np.linspace(0, len(best) - 1, _BEST_SHOWN).round().astype(int)]
    varied = [
        name
        for name in setting_columns(table)
        if name not in ("series", *_CONDITIONS) and (name == "system" or table[name].nunique() > 1)
    ]
    shown = best[["test_join", *varied]].astype(object).map(label)
    for split in ("validation", "test"):
        shown[f"{split} F1"] = [
            f"{value:.3f}" if pd.notna(value) else "" for value in best[f"{split}_macro_f1"]
        ]
    return shown


def label(value: Any) -> str:
    """A setting as text. A column with gaps may hold its whole numbers as floats."""
    return "" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)


def setting_columns(table: pd.DataFrame) -> list[str]:
    """The columns that say what was run."""
    return [name for name in table.columns if name not in (*MEASURES, "best", "error")]


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("kind") == _KIND else {}
