"""Bolliger and Waldburger's (ZHAW, 2024) four experiment series and their checks, on your data.

    python recipes/thesis_study.py phones-multipa phones-wav2vec2phoneme --out study

Give one transcription dataset for each recognizer. The result is study/sweep/results.csv, the best
model, and study/report.html. Run it again to resume. Unlike the thesis, every choice is made on
validation speakers, and only training rows are augmented or capped.
"""

import argparse
import logging
from pathlib import Path

import dialect_hub
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows
from dialect_hub.evaluation.sweeps.results import best_rows

LOGISTIC, BAYES, SVM = "thesis-logistic", "thesis-naive-bayes", "thesis-svm"
FOREST, XGBOOST = "thesis-forest", "thesis-xgboost"
MIXES = [[2, 3], [3, 4], [4, 5], [1, 2, 3], [2, 3, 4], [3, 4, 5], [4, 5, 6]]


def experiment_series(longest, trees):
    """Sections 7.3 to 7.6. Trees get only joined examples: on single ones they take days."""
    linear, middle = [LOGISTIC, BAYES, SVM], max(1, longest * 2 // 5)
    every = linear + [FOREST, XGBOOST] * trees
    augmented = sorted({max(2, longest * 3 // 4), max(2, longest)})
    lengths = {"ngrams": [1, 2, 3, 4, 5, 6], "tfidf": [False, True]}
    return [
        {"name": "1 joins", "system": linear, "train_join": f"1-{longest}"},
        {"name": "1 joins", "system": every, "train_join": sorted({middle, longest})},
        *(
            # As many random examples as there are rows
            {"name": "2 augmentation", "system": linear[:2], "train_join": k, "augment": [0, k - 1]}
            for k in augmented
        ),
        {"name": "3 lengths", "system": linear[:2], "train_join": 1, **lengths},
        {"name": "3 lengths", "system": every, "train_join": middle, **lengths},
        {
            "name": "4 mixes",
            "system": [system for system in every if system != FOREST],
            "train_join": middle,
            "ngrams": MIXES,
            "tfidf": [False, True],
        },
    ]


def checks(best, rows_per_dialect):
    """Section 9.2: the best setting on four fresh splits, and on smaller training sets."""
    setting = {
        "system": best["system"],
        "ngrams": [[int(length) for length in best["ngrams"].split("+")]],
        "tfidf": bool(best["tfidf"]),
        "train_join": int(best["train_join"]),
        "augment": int(best["augment"]),
    }
    sizes = sorted({max(1, rows_per_dialect * share // 6) for share in (1, 2, 3, 4, 5)})
    return [
        {"name": "fresh splits", **setting, "split_seed": ["given", 1, 2, 3, 4]},
        {"name": "corpus sizes", **setting, "rows_per_dialect": [*sizes, "all"]},
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", nargs="+", help="transcriptions of the same rows")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--longest-join", type=int, default=20)
    parser.add_argument("--trees", action="store_true", help="also the forest and XGBoost: slow")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dialect_hub").setLevel(logging.INFO)

    rows = read_rows(args.data[0], ReadOptions())
    speaker = rows["speaker_id"] if "speaker_id" in rows else rows["id"]
    typical = int(speaker.value_counts().quantile(0.1))
    longest = min(args.longest_join, typical)
    print(f"Joining up to {longest} utterances; nine in ten speakers have {typical}.")

    config = {"data": args.data, "test_join": [f"1-{longest}"]}
    config["series"] = experiment_series(longest, args.trees)
    table = dialect_hub.sweep(config, args.out / "sweep", jobs=args.jobs)
    best = table[table["best"]].sort_values("test_join").iloc[-1]
    config["series"] += checks(best, int(rows["dialect"].value_counts().median() * 0.6))
    table = dialect_hub.sweep(config, args.out / "sweep", jobs=args.jobs)
    print(best_rows(table).to_string(index=False))

    position = list(table["recognizer"].unique()).index(best["recognizer"])
    data, others = args.data[position], args.data[:position] + args.data[position + 1 :]
    chosen = config["series"][-1]
    settings = {name: chosen[name] for name in ("tfidf", "augment")}
    settings |= {"ngrams": chosen["ngrams"][0], "join": chosen["train_join"]}
    model = dialect_hub.train(data, args.out / "model", best["system"], settings=settings)
    page = args.out / "report.html"
    dialect_hub.report(data, page, model=model, sweep=table, also=others, jobs=args.jobs)
    print(f"The report is {page}.")


if __name__ == "__main__":
    try:
        main()
    except dialect_hub.DialectHubError as error:
        raise SystemExit(f"Error: {error}") from None
