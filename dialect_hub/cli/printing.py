"""Figures as tables for the terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from dialect_hub.corpora.schema import in_split_order
from dialect_hub.evaluation.confounds import confound_table, within_dialect_table
from dialect_hub.evaluation.summary import is_location_result, named_levels

_DIALECT_FIGURES = ("precision", "recall", "f1")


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
    """Print what ``evaluate`` or ``cross_validate`` returns."""
    if as_json:
        print(json.dumps(result))
        return
    if is_location_result(result):
        for name, figures in result.get("systems", {"": result}).items():
            _print_errors(f"{name}: by" if name else "By", named_levels(figures))
    else:
        _print_dialect_figures(result)
    for reason, count in result["left_out"].items():
        print(f"Rows left out, {reason}: {count:,}.")
    if result["shared_text"] == "different":
        print("The test speakers say other things than the training speakers did.")
    for note in result["notes"]:
        print(note)


def _print_dialect_figures(result: dict[str, Any]) -> None:
    levels = named_levels(result)
    if len(systems := result.get("systems", {})) > 1:
        _print_comparison(systems)
        print(f"The rest is about {next(iter(systems))}.\n")
    else:
        _print_levels("By amount of speech, with 95% intervals", levels)
    if "adapted" in result:
        _print_levels(
            "After self-training on the unlabelled test rows", named_levels(result["adapted"])
        )
    for name, level in list(levels.items())[-1:]:
        print_table(
            f"Each dialect, per {name}",
            ["Dialect", "n", "Precision", "Recall", "F1"],
            [
                [dialect, f"{own['n']:,}", *(_number(own[key]) for key in _DIALECT_FIGURES)]
                for dialect, own in level["by_dialect"].items()
            ],
        )
        dialects = enumerate(zip(result["dialects"], level["confusion_matrix"], strict=True), 1)
        print_table(
            f"Confusions per {name} (rows are true, columns predicted)",
            ["", *map(str, range(1, len(result["dialects"]) + 1))],
            [[f"{number} {dialect}", *counts] for number, (dialect, counts) in dialects],
        )
    for title, table in {
        "Macro F1 with a column's values held out": confound_table(result.get("confounds", {})),
        "Recognizing a column within a dialect": within_dialect_table(result.get("confounds", {})),
    }.items():
        if len(table):
            print_table(title, list(table.columns), table.itertuples(index=False))


def _print_errors(opening: str, levels: dict[str, dict[str, Any]]) -> None:
    columns = {
        "Median error": "{median_km:,.0f} km",
        "Mean error": "{mean_km:,.0f} km",
        "Always the centre": "{centre_median_km:,.0f} km",
        "Coverage": "{coverage:.0%}",
        "Median region": "{median_region_km2:,.0f} km²",
    }
    cells = {
        heading: [text.format(**level) for level in levels.values()]
        for heading, text in columns.items()
    }
    _print_by_amount(f"{opening} amount of speech", levels, cells)


def _print_levels(title: str, levels: dict[str, dict[str, Any]]) -> None:
    cells = {
        "Macro F1": [_with_interval(level, "macro_f1") for level in levels.values()],
        "Accuracy": [_with_interval(level, "accuracy") for level in levels.values()],
        "EER": [_number(level["eer"]) for level in levels.values()],
        "Cavg": [_number(level["cavg"]) for level in levels.values()],
    }
    _print_by_amount(title, levels, cells)


def _print_by_amount(
    title: str, levels: dict[str, dict[str, Any]], cells: dict[str, list[str]]
) -> None:
    counts = [f"{level['n']:,}" for level in levels.values()]
    columns = {"Decided on": list(levels), "n": counts, **cells}
    if any(level["unfamiliar"] for level in levels.values()):
        columns["Unfamiliar"] = [f"{level['unfamiliar']:,}" for level in levels.values()]
    print_table(title, list(columns), zip(*columns.values(), strict=True))


def _print_comparison(systems: dict[str, dict[str, Any]]) -> None:
    for name, figures in systems.items():
        _print_levels(f"{name}: by amount of speech, with 95% intervals", named_levels(figures))
    first, *others = systems
    for name in others:
        print_table(
            f"{name} against {first}, paired by speaker",
            ["Decided on", "Difference in macro F1", "p", "Beyond chance"],
            [
                [
                    level,
                    f"{found['macro_f1_difference']:+.3f}",
                    f"{found['p_value']:.4f}",
                    "yes" if found["beyond_chance"] else "no",
                ]
                for level, found in named_levels(systems[name]["against_first"]).items()
            ],
        )


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _with_interval(level: dict[str, Any], name: str) -> str:
    bounds = level[f"{name}_interval"]
    return f"{level[name]:.3f}" + (f" ({bounds[0]:.2f}-{bounds[1]:.2f})" if bounds else "")
