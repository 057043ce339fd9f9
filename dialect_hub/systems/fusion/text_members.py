"""The default's members for one column of phones or text."""

import functools
from typing import Any

import pandas as pd

from dialect_hub.systems.base import System
from dialect_hub.systems.ngram import NGramSystem
from dialect_hub.systems.prlm import PRLMSystem

_MANY_ROWS = 100_000


def text_members(rows: pd.DataFrame, column: str, min_speakers: int) -> list[System]:
    """Linear SVMs on single and on joined utterances, and a language model."""
    shared: dict[str, Any] = {"column": column, "min_speakers": min_speakers}
    large: dict[str, Any] = {}
    if len(rows) > _MANY_ROWS:  # a few passes are then enough, and rare n-grams add only size
        large = {"options": {"max_iter": 4}, "min_count": 2 * len(rows) // _MANY_ROWS}
    svm = functools.partial(
        NGramSystem, classifier="svm", idf_power=1.0, stable=True, by_length=True, **shared, **large
    )
    language_model = PRLMSystem(order=5, smoothing="kneser-ney", discount=0.9, **shared)
    if column != "text":
        return [
            svm(C=0.25, join=1, ngrams=(1, 2, 3, 4, 5, 6), within_words=True),
            svm(C=0.5, join=8, ngrams=(1, 2, 3, 4)),
            language_model,
        ]
    # The first is blind to most of a transcriber's habits. The second is for long speech, which
    # has enough of the few n-grams that all of a dialect's speakers agree on.
    in_words = functools.partial(svm, within_words=True)
    return [
        in_words(C=0.25, join=1, ngrams=(1, 2, 3, 4, 5), unit="letters"),
        in_words(C=1.0, join=16, ngrams=(1, 2, 3, 4, 5, 6), idf_power=2.0, stable_power=2.0),
        language_model,
        svm(C=0.15, join=1, ngrams=(1, 2), unit="words"),
    ]
