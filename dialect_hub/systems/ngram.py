"""The n-gram system of Bolliger and Waldburger (2024)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from dialect_hub.errors import DialectHubError
from dialect_hub.systems import trie
from dialect_hub.systems.base import Scores, Statistics, check_setting
from dialect_hub.systems.counting import count_ngrams, inverse_document_frequency, weigh
from dialect_hub.systems.joining import Numbers, chunk_numbers, first_rows, join_matrix
from dialect_hub.systems.textual import TextualSystem

LONGEST_NGRAM = 12


class NGramSystem(TextualSystem):
    """Counts of phone or character n-grams, scaled to unit length, in a logistic regression.

    Parameters
    ----------
    ngrams
        The lengths to count, in any mix.
    join
        How many utterances of one speaker make a training example.
    tfidf
        Weigh n-grams by their inverse document frequency.
    sublinear
        Use 1 + log(count).
    within_words
        Count only n-grams with no word boundary inside.
    min_count
        Ignore n-grams that occur less often in training.
    C
        The inverse strength of regularization.
    balanced
        Weigh dialects equally, whatever their number of rows.
    intercept
        Give each dialect a constant. It suits only as much speech as a training example has.
    unit
        ``phones``, ``characters``, or ``auto`` to follow the column.
    column
        The column to read, if not ``phones`` or ``text``.

    Examples
    --------
    >>> system = NGramSystem(min_count=1).fit(["x ɪ n d", "k ɪ n d"], ["Bern", "Basel"])
    >>> system.predict(["x a t s"]).tolist()
    ['Bern']
    """

    name = "ngram"

    def __init__(
        self,
        *,
        ngrams: Sequence[int] = (1, 2, 3, 4, 5),
        join: int = 8,
        tfidf: bool = True,
        sublinear: bool = True,
        within_words: bool = False,
        min_count: int = 2,
        C: float = 30.0,
        balanced: bool = True,
        intercept: bool = False,
        unit: str = "auto",
        column: str | None = None,
    ) -> None:
        self.ngrams = ngrams
        self.join = join
        self.tfidf = tfidf
        self.sublinear = sublinear
        self.within_words = within_words
        self.min_count = min_count
        self.C = C
        self.balanced = balanced
        self.intercept = intercept
        self.unit = unit
        self.column = column

    def vocabulary(self) -> list[tuple[str, ...]]:
        """The n-gram of each column of the statistics."""
        spelled = trie.spell(self.levels_, self.symbols_)
        return [ngram for length in sorted(set(self.ngrams)) for ngram in spelled[length - 1]]

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        valid = len(self.ngrams) > 0 and all(1 <= length <= LONGEST_NGRAM for length in self.ngrams)
        check_setting(self, "ngrams", valid, f"a list of lengths from 1 to {LONGEST_NGRAM}")
        check_setting(self, "join", self.join >= 1, "at least 1")
        check_setting(self, "C", self.C > 0, "above 0")
        tokens = self._learn_tokens(rows)
        self.levels_ = trie.learn_keys(tokens, max(self.ngrams), self.min_count, self.within_words)
        join = join_matrix(chunk_numbers(speakers, self.join, keep_rest=True))
        counts = join @ count_ngrams(tokens, self.levels_, self.ngrams, self.within_words)
        if not counts.nnz:
            raise DialectHubError(
                "The transcriptions are too short for these n-grams. Use shorter ones."
            )
        self.idf_ = (
            inverse_document_frequency(counts)
            if self.tfidf
            else np.ones(counts.shape[1], np.float32)
        )
        model = LogisticRegression(
            C=self.C,
            solver="newton-cg",
            fit_intercept=self.intercept,
            class_weight="balanced" if self.balanced else None,
        ).fit(weigh(counts, self.idf_, self.sublinear), labels[first_rows(join)])
        weights, bias = model.coef_, model.intercept_
        if len(weights) == 1:
            weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        self.weights_ = np.ascontiguousarray(weights.T, np.float32)
        self.bias_ = bias.astype(np.float32)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        counts = count_ngrams(self._tokens(rows), self.levels_, self.ngrams, self.within_words)
        # The product adds up a row's repeats of an n-gram, and is quicker than sorting them.
        return sparse.eye_array(len(rows), dtype=np.float32, format="csr") @ counts

    def _scores(self, statistics: Statistics) -> Scores:
        return np.asarray(weigh(statistics, self.idf_, self.sublinear) @ self.weights_ + self.bias_)
