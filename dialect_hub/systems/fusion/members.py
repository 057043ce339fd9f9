"""The systems that the default fuses."""

import functools
import re
from typing import Any

import pandas as pd

from dialect_hub.systems.base import System
from dialect_hub.systems.ngram import NGramSystem
from dialect_hub.systems.phone_states import PhoneStateSystem
from dialect_hub.systems.prlm import PRLMSystem

_MANY_ROWS = 100_000


def transcription_columns(rows: pd.DataFrame) -> list[str]:
    """``phones`` or ``text``, then ``phones_2`` and so on from further recognizers."""
    further = [name for name in rows.columns if re.fullmatch(r"phones_\d+", str(name))]
    return [*NGramSystem().reads(rows), *further]


def choose_members(rows: pd.DataFrame, min_speakers: int = 1) -> list[System]:
    """Every system that has something to add on these columns.

    Mixtures are left out: they need the audio again, and learn microphones most readily.
    """
    members: list[System] = []
    large: dict[str, Any] = {}
    if len(rows) > _MANY_ROWS:  # a few passes are then enough, and rare n-grams add only size
        large = {"options": {"max_iter": 4}, "min_count": 2 * len(rows) // _MANY_ROWS}
    columns = [name for name in transcription_columns(rows) if name in rows]
    if "phone_states" in rows and rows["phone_states"].notna().any():
        members.append(PhoneStateSystem())
    for column in columns if columns or members else ["phones"]:
        shared: dict[str, Any] = {"column": column, "min_speakers": min_speakers}
        svm = functools.partial(
            NGramSystem, classifier="svm", idf_power=1.0, stable=True, **shared, **large
        )
        members += [
            svm(C=0.25, join=1, ngrams=(1, 2, 3, 4, 5, 6), within_words=True),
            svm(C=0.5, join=8, ngrams=(1, 2, 3, 4)),
            PRLMSystem(order=5, smoothing="kneser-ney", discount=0.9, **shared),
        ]
        if column == "text":
            members.append(svm(C=0.15, join=1, ngrams=(1, 2), unit="words"))
    return members
