"""The comparison of learners, after the paper's figure 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dialect_hub.reporting.drawing import panels, shown, style

Result = Mapping[str, Any]
_DEFAULT_STYLE: dict[str, Any] = {
    "color": "black",
    "marker": "_",
    "markersize": 22,
    "markeredgewidth": 2,
}


def errors_of(result: Result) -> dict[str, float]:
    """The columns of the paper's table 1, in per cent: each vowel, the syllable and the word."""
    vowels = sorted(result["by_vowel"], key=lambda vowel: (vowel == "r", vowel))
    errors = {vowel.upper(): result["by_vowel"][vowel] for vowel in vowels}
    errors |= {"Syllable": result["syllable_error"], "Word": result["word_error"]}
    return {name: 100 * error for name, error in errors.items()}


def best_of(results: Mapping[str, Result]) -> str:
    """The learner with the lowest word error."""
    return min(results, key=lambda learner: results[learner]["word_error"])


def compare_learners(results: Mapping[str, Mapping[str, Result]], default: Result) -> Figure:
    """A panel of learners for each attribute set, and one of each set's best beside our default."""
    figure, grid = panels(len(results) + 1, 6.5, 4.2, across=2, sharey=True)
    titles = [f"Attributes: {name}" for name in results] + ["Best learner of each attribute set"]
    bests = {f"{name}: {best_of(found)}": found[best_of(found)] for name, found in results.items()}
    for axes, title, series in zip(grid, titles, [*results.values(), bests], strict=True):
        places = np.arange(len(columns := errors_of(default)))
        for number, (name, result) in enumerate(series.items()):
            shift = 0.7 * ((number + 0.5) / len(series) - 0.5)
            errors = list(errors_of(result).values())
            axes.plot(places + shift, errors, ls="", ms=5, label=name, **style(number))
        axes.plot(places, list(columns.values()), ls="", label="our default", **_DEFAULT_STYLE)
        axes.set_xticks(places, [shown(name) for name in columns])
        axes.set(title=title, ylabel="Error (%)")
        axes.grid(axis="y", color="0.92")
        axes.legend(loc="upper left", ncols=2, fontsize=8, frameon=False, markerscale=0.9)
    grid[0].set_ylim(bottom=0)
    return figure
