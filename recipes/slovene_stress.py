"""The experiments of "Accentuation of Slovenian Words using Morphological Tags", and our default.

    python recipes/slovene_stress.py slv.tsv --out results

Prints the paper's table 1 for the lexicon that is given, and every learner's word error. Writes
results.csv, learners.png and the default model with its card. All methods share the same folds.
"""

import argparse
import logging
from pathlib import Path

import pandas as pd

from dialect_hub import DialectHubError, stress
from dialect_hub.files import write_file
from dialect_hub.reporting.drawing import picture
from dialect_hub.stress.lexicons import read_lexicon
from dialect_hub.stress.paper import ATTRIBUTE_SETS, LEARNERS
from dialect_hub.stress.paper.figure import best_of, compare_learners, errors_of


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
    write_file(args.out / "learners.png", picture(compare_learners(results, default), "png"))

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
