"""Errors by word, syllable and vowel, as a metric of ``evaluate`` that needs no network."""

from typing import Any

import datasets
import evaluate
import numpy as np

from dialect_hub.evaluation.metric import LocalMetric
from dialect_hub.stress.words import code_points


class StressMetric(LocalMetric):
    """Scores words given as a digit a syllable: 0, or the number of its stress mark.

    ``nuclei`` has the letter of every syllable. ``position_error`` ignores the kind of stress.
    """

    def _info(self) -> Any:
        digits = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Errors in the position and kind of word stress.",
            citation="",
            features=datasets.Features({"predictions": digits, "references": digits}),
        )

    def _compute(self, predictions: Any, references: Any, nuclei: str) -> dict[str, Any]:
        references = references[:]
        guessed, true = (code_points("".join(words)) for words in (predictions[:], references))
        counts, letters = np.array([len(word) for word in references]), code_points(nuclei)
        firsts, wrong = counts.cumsum() - counts, guessed != true
        moved = (guessed == ord("0")) != (true == ord("0"))
        return {
            "word_error": float(np.logical_or.reduceat(wrong, firsts).mean()),
            "syllable_error": float(wrong.mean()),
            "position_error": float(np.logical_or.reduceat(moved, firsts).mean()),
            "by_vowel": {chr(v): float(wrong[letters == v].mean()) for v in np.unique(letters)},
        }
