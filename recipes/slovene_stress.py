"""The experiments of "Accentuation of Slovenian Words using Morphological Tags", and our default.

    python recipes/slovene_stress.py slv.tsv --out results

Prints the paper's table 1 for the lexicon that is given, and every learner's word error. Writes
results.csv, learners.png and the default model with its card. All methods share the same folds.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from dialect_hub import DialectHubError, stress
from dialect_hub.plotting import format_label, render_figure, style, subplots
from dialect_hub.storage.files import write_file
from dialect_hub.stress.lexicons import read_lexicon
from dialect_hub.stress.paper import ATTRIBUTE_SETS, LEARNERS

DEFAULT_STYLE = {"color": "black", "marker": "_", "markersize": 22, "markeredgewidth": 2}


def errors_of(result):
    """The columns of the paper's table 1, in per cent: each vowel, the syllable and the word."""
    vowels = sorted(result["by_vowel"], key=lambda vowel: (vowel == "r", vowel))
    errors = {vowel.upper(): result["by_vowel"][vowel] for vowel in vowels}
    errors |= {"Syllable": result["syllable_error"], "Word": result["word_error"]}
    return {name: 100 * error for name, error in errors.items()}


def best_of(results):
    """The learner with the lowest word error."""
    return min(results, key=lambda learner: results[learner]["word_error"])


def compare_learners(results, default):
    """A panel of learners for each attribute set, and one of each set's best beside our default."""
    figure, grid = subplots(len(results) + 1, 6.5, 4.2, ncols=2, sharey=True)
    titles = [f"Attributes: {name}" for name in results] + ["Best learner of each attribute set"]
    bests = {f"{name}: {best_of(found)}": found[best_of(found)] for name, found in results.items()}
    for axes, title, series in zip(grid, titles, [*results.values(), bests], strict=True):
        places = np.arange(len(columns := errors_of(default)))
        for number, (name, result) in enumerate(series.items()):
            shift = 0.7 * ((number + 0.5) / len(series) - 0.5)
            errors = list(errors_of(result).values())
            axes.plot(places + shift, errors, ls="", ms=5, label=name, **style(number))
        axes.plot(places, list(columns.values()), ls="", label="our default", **DEFAULT_STYLE)
        axes.set_xticks(places, [format_label(name) for name in columns])
        axes.set(title=title, ylabel="Error (%)")
        axes.grid(axis="y", color="0.92")
        axes.legend(loc="upper left", ncols=2, fontsize=8, frameon=False, markerscale=0.9)
    grid[0].set_ylim(bottom=0)
    return figure


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("lexicon", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--learner", action="append", choices=LEARNERS, help="default: all nine")
    parser.add_argument("--credit", help="the lexicon and its makers, for the card")
    parser.add_argument("--license", help="the lexicon's licence, for the card")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")

    lexicon = read_lexicon(args.lexicon)
    model = stress.train(
        lexicon, args.out / "model", cross_validate=True, credit=args.credit, license=args.license
    )
    default, results, table = model.about["evaluation"], {}, {}
    for attributes in ATTRIBUTE_SETS:
        for learner in args.learner or LEARNERS:
            logging.warning("Cross-validating %s on %s attributes.", learner, attributes)
            result = stress.evaluate(lexicon, learner, attributes)
            results.setdefault(attributes, {})[learner] = result
            table[attributes, learner] = errors_of(result)
    errors = pd.DataFrame(table).T.rename_axis(["attributes", "learner"])
    bests = errors.loc[[(name, best_of(found)) for name, found in results.items()]]
    for name, found in (("given", default), ("withheld", default.get("without_tags"))):
        if found:
            ours = (f"tags {name}", "our default")
            bests.loc[ours, :] = errors_of(found)
    write_file(
        args.out / "results.csv", pd.concat([errors, bests[len(results) :]]).round(2).to_csv()
    )
    write_file(args.out / "learners.png", render_figure(compare_learners(results, default), "png"))

    print("Table 1. Error (%) of each attribute set's best learner", bests.round(2), sep="\n")
    by_learner = errors["Word"].unstack("attributes", sort=False).round(2)
    print("\nWord error (%) of every learner", by_learner, sep="\n")
    if best := errors["Word"].min():
        print(f"\nOur word error is {100 * default['word_error'] / best:.2f} times the best one.")


if __name__ == "__main__":
    try:
        with pd.option_context("display.width", 200, "display.max_columns", None):
            main()
    except DialectHubError as error:
        raise SystemExit(f"Error: {error}") from None
