"""Phone recognition followed by language modelling (Sandberg 2012, section 3.3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems import trie
from dialect_hub.systems.base import Scores, Statistics, check_setting
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.language_models import SMOOTHINGS, estimate, log_likelihoods
from dialect_hub.systems.ranges import Range, Space
from dialect_hub.systems.textual import TextualSystem
from dialect_hub.systems.tokens import Tokens


@dataclass(kw_only=True, eq=False, repr=False)
class PRLMSystem(TextualSystem):
    """An n-gram language model for each dialect. The score is the log-likelihood.

    Parameters
    ----------
    order
        The longest n-gram.
    smoothing
        ``backoff``, or ``kneser-ney`` for interpolated Kneser-Ney.
    discount
        What is taken off each count to leave room for unseen n-grams.
    unit, column, min_speakers
        As in ``NGramSystem``.
    """

    name = "prlm"
    score_growth = 1.0

    order: int = 3
    smoothing: str = "backoff"
    discount: float = 0.75

    def search_space(self) -> Space:
        return {"order": Range(2, 6), "smoothing": SMOOTHINGS, "discount": Range(0.3, 0.95)}

    def check_arrays(self) -> None:
        super().check_arrays()
        sizes = [len(level) for level in self.levels_]
        check_value(self.order == len(sizes), "order")
        check_array(self.table_, "table_", sum(sizes) + sum(sizes[:-1]), len(self.classes_))

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        check_setting(self, "order", 1 <= self.order <= trie.MAX_ORDER, f"1 to {trie.MAX_ORDER}")
        check_setting(self, "smoothing", self.smoothing in SMOOTHINGS, " or ".join(SMOOTHINGS))
        check_setting(self, "discount", 0 < self.discount < 1, "between 0 and 1")
        tokens = self._learn_ngrams(rows, speakers, self.order)
        self.table_ = estimate(tokens, labels, self.levels_, self.smoothing, self.discount)
        if self.min_speakers > 1:
            self.drop_private_ngrams()

    def _keep_ngrams(self, kept: list[trie.Mask]) -> None:
        self.table_ = self.table_[np.concatenate([*kept, *kept[:-1]])]

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        totals, counts = log_likelihoods(self._tokens(rows), self.levels_, self.table_)
        return sparse.csr_array(np.column_stack([counts, totals]))

    def _token_evidence(self, tokens: Tokens) -> Evidence:
        totals = log_likelihoods(tokens, self.levels_, self.table_, by_token=True)[0]
        return Evidence.of_rows(totals)

    def _scores(self, statistics: Statistics) -> Scores:
        return statistics.toarray()[:, 1:]
