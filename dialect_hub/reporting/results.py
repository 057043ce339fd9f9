"""How well a system decides on speakers that it has not seen."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialect_hub.evaluation.detection import calibration_error
from dialect_hub.evaluation.intervals import macro_f1, speaker_intervals
from dialect_hub.evaluation.metadata import demographic_groups
from dialect_hub.evaluation.summary import dialect_figures
from dialect_hub.evaluation.trials import Levels, Trials, level_name, longest_level
from dialect_hub.plotting import (
    COLOURS,
    diagonal,
    format_labels,
    heat_map,
    style,
    subplots,
)
from dialect_hub.reporting.page import Block, distinct_headings
from dialect_hub.systems.joining import first_rows

JOINS = (1, 2, 3, 5, 8, 12, 20)
_CALIBRATION_BINS, _MIN_BIN_COUNT = 10, 5


class Predictions(NamedTuple):
    """Rows, the dialects that their trials number, those trials by level, and their origin."""

    rows: pd.DataFrame
    dialects: list[str]
    levels: Levels
    method: str
    shared_text: str

    @property
    def longest_level(self) -> str:
        """The level with the most speech that still has every row."""
        return longest_level(self.levels)


def result_blocks(predictions: Predictions) -> Iterator[Block]:
    """F1 by amount of speech, confusions, calibration, and scores by sex and age."""
    yield _by_amount(predictions)
    yield _by_dialect(predictions)
    yield _confusions(predictions)
    yield _calibration(predictions)
    if groups := demographic_groups(predictions.rows):
        yield _by_group(predictions, groups)


def score(
    trials: Trials, classes: int, chosen: np.ndarray | slice = slice(None)
) -> dict[str, float]:
    """The figures of some decisions, under the headings of the page's tables."""
    truth, predicted = trials.truth[chosen], trials.predicted[chosen]
    speakers = trials.speakers[chosen]
    intervals = speaker_intervals(truth, predicted, speakers, classes)
    low, high = intervals["macro_f1_interval"] or (np.nan, np.nan)
    return {
        "decisions": len(truth),
        "speakers": len(set(speakers)),
        "macro F1": macro_f1(truth, predicted),
        "low": low,
        "high": high,
        "accuracy": float((truth == predicted).mean()),
    }


def confusion_counts(trials: Trials, classes: int) -> np.ndarray:
    """The decisions by true dialect and answer."""
    cells = np.bincount(trials.truth * classes + trials.predicted, minlength=classes**2)
    return cells.reshape(classes, classes)


def _without_unknown_speakers(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    named = "speaker_id" in rows and rows["speaker_id"].notna().all()
    return table if named else table.drop(columns="speakers")


def _by_amount(predictions: Predictions) -> Block:
    # A join that few speakers reach would be measured on other people than the rest.
    speaker_count = len(set(predictions.levels["1"].speakers))
    levels = {
        name: trials
        for name, trials in predictions.levels.items()
        if 2 * len(set(trials.speakers)) >= speaker_count
    }
    scores = [score(trials, len(predictions.dialects)) for trials in levels.values()]
    table = _without_unknown_speakers(pd.DataFrame(scores, list(levels)), predictions.rows)
    joins = table.loc[[name for name in levels if name.isdigit()]]
    wholes = table.loc[table.index.intersection(["recording", "speaker"])]
    figure, (axes,) = subplots(1, 7, 3.8)
    sizes = joins.index.astype(int).to_numpy()
    axes.fill_between(sizes, joins["low"], joins["high"], color=COLOURS[0], alpha=0.18, lw=0)
    axes.plot(sizes, joins["macro F1"], **style(0))
    places = sizes.max() + max(1, sizes.max() / 6) * np.arange(1, len(wholes) + 1)
    axes.vlines(places, wholes["low"], wholes["high"], COLOURS[1])
    axes.plot(places, wholes["macro F1"], linestyle="", **style(1))
    chance = 1 / len(predictions.dialects)
    axes.axhline(chance, color="0.5", linestyle=":", linewidth=1)
    label = axes.text(1, chance, "chance", ha="right", va="bottom", color="0.35", size=9)
    label.set_transform(axes.get_yaxis_transform())
    axes.set_xticks([*sizes, *places], [*joins.index, *(f"whole\n{name}" for name in wholes.index)])
    axes.set(xlabel="Utterances in a decision", ylabel="Macro F1", ylim=(0, 1))
    axes.margins(x=0.07)
    axes.grid(axis="y", color="0.92")
    text = (
        f"{predictions.method} Macro F1 is 1 if every decision is right, and weighs all dialects "
        "alike. The band is a 95% interval. Amounts of speech that fewer than half of the speakers "
        "reach are left out."
    )
    table = table.rename(index=level_name).rename_axis("decided on").reset_index()
    return Block("amount-of-speech", "F1 against amount of speech", text, figure, table)


def _by_dialect(predictions: Predictions) -> Block:
    name = predictions.longest_level
    figures = dialect_figures(predictions.levels[name], predictions.dialects)
    table = pd.DataFrame.from_dict(figures, orient="index").rename(columns={"f1": "F1"})
    text = (
        f"There is one decision for each {level_name(name).removeprefix('1 ')}, and n counts them. "
        "Precision is the share of right answers among those that name the dialect. Recall is the "
        "share of the dialect's own speech that is recognized."
    )
    return Block("dialects", "Each dialect", text, None, table.rename_axis("dialect").reset_index())


def _confusions(predictions: Predictions) -> Block:
    names, dialects = list(dict.fromkeys(["1", predictions.longest_level])), predictions.dialects
    side = 2 + min(0.42 * len(dialects), 4 + 0.1 * len(dialects))
    figure, grid = subplots(len(names), side, side, ncols=2 if len(dialects) < 13 else 1)
    tables, percentages, keys = [], [], ["per", "true dialect"]
    shaded = distinct_headings(dialects, keys)
    for axes, name in zip(grid, names, strict=True):
        counts = confusion_counts(predictions.levels[name], len(dialects))
        shares = (100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round()
        texts = np.where(counts > 0, shares.astype(int).astype(str), "")
        heat_map(axes, pd.DataFrame(shares, dialects, dialects), texts, vmin=0, vmax=100)
        title = f"Per {level_name(name).removeprefix('1 ')}, in percent"
        axes.set(title=title, xlabel="Answer", ylabel="True dialect")
        index = pd.MultiIndex.from_product([[level_name(name)], dialects], names=keys)
        tables.append(pd.DataFrame(counts, index, shaded).reset_index())
        percentages.append(pd.DataFrame(shares, index, shaded, int).reset_index().assign(per=title))
    text = (
        "Each row is a true dialect, and shows which answers it got, in percent. "
        "The folded table below gives the numbers of decisions."
    )
    return Block(
        "confusions",
        "Confusions",
        text,
        figure,
        pd.concat(tables),
        shaded,
        caption="The numbers of decisions",
        on_phones=pd.concat(percentages),
    )


def _calibration(predictions: Predictions) -> Block:
    figure, (axes,) = subplots(1, 7, 4)
    diagonal(axes)
    names = [name for name in ("1", "5", "20") if name in predictions.levels]
    for number, name in enumerate(names):
        trials = predictions.levels[name]
        confidence = trials.probabilities.max(axis=1)
        right = trials.predicted == trials.truth
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        grouped = pd.DataFrame({"confidence": confidence, "right": right}).groupby(bins)
        points = grouped.mean()[grouped.size() >= _MIN_BIN_COUNT]
        gap = calibration_error(trials.probabilities, trials.truth)
        label = f"{level_name(name)}: mean gap {gap:.3f}"
        axes.plot(
            points["confidence"], points["right"], label=label, clip_on=False, **style(number)
        )
    axes.set(xlabel="Probability of the answer", ylabel="Share of right answers")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    figure.legend(loc="outside right center", frameon=False)
    text = "On the line, a probability means what it says. Below it, the system is too confident."
    return Block("calibration", "Calibration", text, figure)


def _by_group(predictions: Predictions, groups: Mapping[str, "pd.Series[str]"]) -> Block:
    trials, records = predictions.levels["1"], []
    for name, values in groups.items():
        of_trial = values.to_numpy()[first_rows(trials.join)]
        for value in sorted(set(of_trial)):
            found = score(trials, len(predictions.dialects), of_trial == value)
            records.append({"group": f"{name}: {value}", **found})
    table = _without_unknown_speakers(pd.DataFrame(records), predictions.rows)
    figure, (axes,) = subplots(1, 7, 0.9 + 0.32 * len(table))
    axes.hlines(table.index, table["low"], table["high"], COLOURS[0])
    axes.plot(table["macro F1"], table.index, linestyle="", **style(0))
    axes.set_yticks(table.index, format_labels(table["group"]))
    axes.set(xlabel="Macro F1 on single utterances", xlim=(0, 1), ylim=(len(table) - 0.5, -0.5))
    axes.grid(axis="x", color="0.92")
    text = "With 95% intervals. Groups differ in their mix of dialects, which moves a score too."
    return Block("groups", f"Scores by {' and '.join(groups)}", text, figure, table)
