"""Macro F1 by the protocols of the data's README, through train and evaluate.

``--parts`` chooses among text, archimob, accents (every system), parallel and precision (int8
against float32, from the transcriptions that transcription_cpu.py leaves in the work folder).
"""

import numpy as np
import pandas as pd
from common import archimob, arguments, timed, transcribed, with_cepstra
from sklearn.metrics import f1_score

import dialect_hub
from dialect_hub import SpeakerFolds
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.evaluation.detection import calibration_error, detection_figures
from dialect_hub.evaluation.trials import run_trials
from dialect_hub.features.frontend import drop_empty
from dialect_hub.systems import make_system
from dialect_hub.systems.catalogue import fuse_recognizers

EVERY_SYSTEM = [
    ("fusion", {"same_text": True}),
    *("thesis", "ngram", "thesis-naive-bayes", "thesis-logistic", "thesis-svm"),
    ("ngram", {"classifier": "rbf-svm"}),
    *("thesis-forest", "thesis-xgboost", "prlm"),
    ("prlm", {"smoothing": "kneser-ney"}),
    *("phone-states", "sandberg-gmm", "gmm", "gmm-backend", "gmm-prlm"),
]


def text(data):
    for corpus in ("norwegian", "swiss-gdi", "arabic"):
        for system in ("thesis", "auto"):
            seconds, model = timed(lambda c=corpus, s=system: dialect_hub.train(data / c, system=s))
            result = dialect_hub.evaluate(model, data / corpus, adapt=system == "auto")
            for name, figures in {"": result, ", adapted": result.get("adapted")}.items():
                levels = figures["by_join"].values() if figures else []
                scores = " / ".join(f"{level['macro_f1']:.3f}" for level in levels)
                errors = " / ".join(f"{level['calibration_error']:.3f}" for level in levels)
                if figures:
                    print(
                        f"{corpus}, {system}{name}: F1 {scores}, "
                        f"calibration error {errors}, trained in {seconds:.1f} s",
                        flush=True,
                    )


def interviews(args):
    """ArchiMob has no test set, so three folds by speaker are pooled."""
    rows = archimob(args)
    truth = pd.factorize(rows["dialect"], sort=True)[0]
    for name in ("thesis", "auto"):
        pooled = []
        for train, test in SpeakerFolds(3).split(rows, truth):
            system = make_system(name).fit(rows.iloc[train], truth[train])
            pooled.append(run_trials(system, rows.iloc[test], truth[test], [1, 5, 20]))
        for level in pooled[0]:
            labels = np.concatenate([trials[level].truth for trials in pooled])
            probabilities = np.vstack([trials[level].probabilities for trials in pooled])
            answers = probabilities.argmax(axis=1)
            print(
                f"archimob, {name}, {level}: F1 {f1_score(labels, answers, average='macro'):.3f}, "
                f"{(answers == labels).sum():,} of {len(labels):,} right, "
                f"calibration error {calibration_error(probabilities, labels):.3f}",
                flush=True,
            )


def cross_validate(rows, system, settings=None, label=""):
    """Pool the four folds' decisions, and print a table row."""
    estimator = fuse_recognizers(make_system(system, settings), rows)
    rows = drop_empty(Corpus(rows), estimator.reads(rows)).rows
    truth, pooled, seconds = pd.factorize(rows["dialect"], sort=True)[0], [], 0
    for fold in sorted(rows["fold"].unique()):
        test = (rows["fold"] == fold).to_numpy()
        seconds += timed(lambda t=test: estimator.fit(rows[~t], rows["dialect"][~t]))[0] / 4
        pooled.append(run_trials(estimator, rows[test], truth[test], [1]))
    cells = []
    for level in ("1", "10 s", "recording"):
        labels = np.concatenate([trials[level].truth for trials in pooled])
        probabilities = np.vstack([trials[level].probabilities for trials in pooled])
        cells.append(f1_score(labels, probabilities.argmax(axis=1), average="macro"))
        if level == "1":
            error = calibration_error(probabilities, labels)
    cells += [detection_figures(probabilities, labels)["eer"], error]
    print(
        f"| {system} {settings or ''}{label} | "
        f"{' | '.join(f'{cell:.3f}' for cell in cells)} | {seconds:.1f} s |",
        flush=True,
    )


def main():
    args = arguments(__doc__, parts="text,archimob,accents,parallel,precision", systems="")
    parts = args.parts.split(",")
    if "text" in parts:
        text(args.data)
    if "archimob" in parts:
        interviews(args)
    if set(parts) <= {"text", "archimob"}:
        return
    rows = transcribed(args)
    print(
        "| System | 5 s | 10 s | Recording | EER, recording | Calibration error, 5 s | Training |"
    )
    if "accents" in parts:
        chosen = args.systems.split(",") if args.systems else EVERY_SYSTEM
        rows = with_cepstra(rows) if "gmm" in str(chosen) else rows
        for system in chosen:
            cross_validate(rows, *([system] if isinstance(system, str) else system))
    if "parallel" in parts:
        sphinx = transcribed(args, "accents", "pocketsphinx")
        cross_validate(sphinx, "prlm", label=" on pocketsphinx")
        for system in ("prlm", "ngram"):
            cross_validate(
                Corpus(rows).join_on_id(Corpus(sphinx), {"phones": "phones_2"}).rows,
                system,
                label=" in parallel",
            )
    if "precision" in parts:
        reference = pd.read_parquet(args.work / "accents-float32.parquet")
        for system in ("ngram", "fusion"):
            cross_validate(rows, system, label=" int8")
            cross_validate(reference, system, label=" float32")


if __name__ == "__main__":
    main()
