"""Cross-validation on unseen lemma families."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dialect_hub.corpora.partition import partition
from dialect_hub.errors import DialectHubError
from dialect_hub.stress.lexicons import Lexicon, Source, read_lexicon
from dialect_hub.stress.predictor import StressPredictor
from dialect_hub.stress.words import Ints

log = logging.getLogger(__name__)

_RESAMPLES = 1000


def evaluate(
    lexicon: Source,
    method: str = "default",
    attributes: str | None = None,
    *,
    folds: int = 3,
    seed: int = 0,
    language: str | Path | None = None,
    unchecked: bool = False,
) -> dict[str, Any]:
    """Cross-validate the default model, or one of the paper's learners on a set of attributes.

    Errors are fractions. A word is right only if every stress has the right place and kind.
    """
    if method != "default":
        from dialect_hub.stress.paper import PaperMethod

        paper = PaperMethod(method, attributes or "morphology", seed)
    elif attributes:
        raise DialectHubError("Only the paper's learners take attributes. Give one as the method.")
    lexicon = read_lexicon(lexicon, language, unchecked)
    predictions, untagged = np.zeros((2, len(lexicon.rows)), np.int64)
    for number, (training, rows) in enumerate(family_folds(lexicon, folds, seed), 1):
        log.info("Fold %d of %d.", number, folds)
        if method != "default":
            predictions[rows] = paper.fit(training).predict(lexicon[rows])
            continue
        rows = rows[~lexicon.words.are_clitics[rows]]
        predictor, test = StressPredictor.fit(training, seed), lexicon[rows]
        predictions[rows] = predictor.predict(test.words, test.tags)[0][:, 0]
        untagged[rows] = predictor.predict(test.words, test.tags * 0)[0][:, 0]
    result = score(lexicon, predictions)
    if method == "default" and lexicon.tags.any():
        result["without_tags"] = score(lexicon, untagged)
    return result | {
        "method": method,
        "attributes": None if method == "default" else paper.attributes,
        "language": lexicon.language.name,
        "folds": folds,
        "families": len(set(lexicon.families)),
        "left_out": lexicon.left_out,
    }


def family_folds(lexicon: Lexicon, folds: int, seed: int) -> Iterator[tuple[Lexicon, Ints]]:
    """Each fold's training part and its test rows, which share no family and no form."""
    if folds < 2:
        raise DialectHubError(f"Cross-validation needs at least 2 folds, not {folds}.")
    useful = lexicon.families[(lexicon.patterns > 0) & ~lexicon.words.are_clitics]
    if (count := len(set(useful))) < folds:
        raise DialectHubError(
            f"{folds} folds need as many lemma families with stress marks, but {lexicon.name} "
            f"has {count}."
        )
    marked = np.isin(lexicon.families, useful)
    fold = partition(marked, lexicon.families, [1] * folds, seed, "lemma family", reach=1)
    for number in range(folds):
        yield lexicon[fold != number], np.flatnonzero(fold == number)


def score(lexicon: Lexicon, predictions: Ints) -> dict[str, Any]:
    """The errors of a pattern for each row, and a 95% interval from resampling families.

    Rows that differ only in their stress are one word, and any of their stresses is right.
    """
    rows = lexicon.rows.assign(wrong=predictions != lexicon.patterns).reset_index(drop=True)
    rows = rows.sort_values("wrong", kind="stable").drop_duplicates(["lemma", "form", "tags"])
    chosen = rows.index.to_numpy()
    words = lexicon[chosen].words
    guessed, true = words.kinds(predictions[chosen]), words.kinds(lexicon.patterns[chosen])
    wrong, nuclei = guessed != true, words.letters[words.at]
    misplaced = np.logical_or.reduceat((guessed == 0) != (true == 0), words.offsets[:-1])
    tallies = rows.groupby("family")["wrong"].agg(["sum", "size"]).to_numpy()
    random = np.random.default_rng(0)
    totals = np.array([random.choice(tallies, len(tallies)).sum(axis=0) for _ in range(_RESAMPLES)])
    interval = np.percentile(totals[:, 0] / totals[:, 1], [2.5, 97.5]).tolist()
    return {
        "word_error": float(rows["wrong"].mean()),
        "syllable_error": float(wrong.mean()),
        "position_error": float(misplaced.mean()),
        "by_vowel": {chr(v): float(wrong[nuclei == v].mean()) for v in np.unique(nuclei)},
        "word_error_interval": interval,
        "words": len(rows),
    }
