"""Figures as tables for the terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from dialect_hub.corpora.schema import in_split_order
from dialect_hub.evaluation.summary import named_levels


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print cells as they are: never read as markup, and never cut to fit."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False, width=10_000)
    console.print(title, table, "", sep="\n")


def print_corpus(rows: pd.DataFrame) -> None:
    """Print the rows and speakers of each dialect and split."""
    split = rows["split"] if "split" in rows else pd.Series("all", rows.index)
    cells = rows.groupby([rows["dialect"], split])
    text = cells.size().map("{:,}".format)
    if "speaker_id" in rows:
        text += cells["speaker_id"].nunique().map(" ({:,})".format)
    table = text.unstack(fill_value="0")
    names = in_split_order(table.columns)
    title = "Rows (speakers)" if "speaker_id" in rows else "Rows"
    print_table(title, ["Dialect", *names], table[names].itertuples())


def print_evaluation(result: dict[str, Any], as_json: bool) -> None:
    """Print what ``evaluate`` returns."""
    if as_json:
        print(json.dumps(result))
        return
    levels = named_levels(result)
    _print_levels("By amount of speech (95% intervals from resampling speakers)", levels)
    if "adapted" in result:
        _print_levels(
            "After self-training on the unlabelled test rows", named_levels(result["adapted"])
        )
    for name, level in list(levels.items())[-1:]:
        dialects = enumerate(zip(result["dialects"], level["confusion_matrix"], strict=True), 1)
        print_table(
            f"Confusions per {name} (rows are true, columns predicted)",
            ["", *map(str, range(1, len(result["dialects"]) + 1))],
            [[f"{number} {dialect}", *counts] for number, (dialect, counts) in dialects],
        )
    for reason, count in result["left_out"].items():
        print(f"Rows left out, {reason}: {count:,}.")
    for note in result["notes"]:
        print(note)


def _print_levels(title: str, levels: dict[str, dict[str, Any]]) -> None:
    rows = [
        [
            name,
            f"{level['n']:,}",
            _with_interval(level, "macro_f1"),
            _with_interval(level, "accuracy"),
            *("" if level[key] is None else f"{level[key]:.3f}" for key in ("eer", "cavg")),
        ]
        for name, level in levels.items()
    ]
    print_table(title, ["Decided on", "n", "Macro F1", "Accuracy", "EER", "Cavg"], rows)


def _with_interval(level: dict[str, Any], name: str) -> str:
    bounds = level[f"{name}_interval"]
    return f"{level[name]:.3f}" + (f" ({bounds[0]:.2f}-{bounds[1]:.2f})" if bounds else "")
