"""A classifier for many classes with a few speakers each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems import trie
from dialect_hub.systems.base import Scores, Statistics, check_setting
from dialect_hub.systems.blocks import in_blocks, stack_rows
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.joining import first_rows, join_matrix
from dialect_hub.systems.ngram.attribution import occlude
from dialect_hub.systems.ngram.counting import add_repeats, count_ngrams
from dialect_hub.systems.ranges import Range, Space
from dialect_hub.systems.textual import TextualSystem
from dialect_hub.systems.tokens import Tokens

_MAX_NGRAMS, _MAX_PROFILES = 50_000, 1000


@dataclass(kw_only=True, eq=False, repr=False)
class ProfileSystem(TextualSystem):
    """Ridge regression on speakers' profiles: the square roots of their n-grams' shares.

    A whole speaker is one training example. The model keeps a weight for each n-gram and class,
    and no profile.

    Parameters
    ----------
    order
        The longest n-gram.
    alpha
        The ridge penalty, as a share of the profiles' variance.
    unit, column, min_speakers
        As in ``NGramSystem``.
    """

    name = "profiles"

    order: int = 4
    alpha: float = 0.1
    min_speakers: int = 2

    def search_space(self) -> Space:
        return {"order": Range(2, 5), "alpha": Range(0.01, 10.0)}

    def check_arrays(self) -> None:
        super().check_arrays()
        check_value(self.order == len(self.levels_), "order")
        check_array(self.weights_, "weights_", sum(map(len, self.levels_)), len(self.classes_))
        check_array(self.bias_, "bias_", len(self.classes_))

    def amounts(self, statistics: Statistics) -> Scores:
        return statistics.sum(axis=1)

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        check_setting(self, "order", 1 <= self.order <= trie.MAX_ORDER, f"1 to {trie.MAX_ORDER}")
        check_setting(self, "alpha", self.alpha > 0, "above 0")
        tokens = self._learn_ngrams(rows, speakers, self.order, min_count=2)
        examples = group_numbers(speakers, labels)
        if examples.max() >= _MAX_PROFILES:  # speakers of one class then share an example
            examples = group_numbers(examples % max(_MAX_PROFILES // len(self.classes_), 1), labels)
        join = join_matrix(examples)
        counts = join @ stack_rows(in_blocks(lambda part: self._count(tokens.of(part)), len(rows)))
        if not counts.nnz:
            raise DialectHubError("The speakers share no n-grams. Give longer transcriptions.")
        # A prefix is as frequent as its n-gram or more, so a threshold keeps the trie whole.
        totals = counts.sum(axis=0)
        frequent = totals > np.sort(totals)[:-_MAX_NGRAMS].max(initial=0)
        profiles = _profiles(counts[:, frequent]).toarray()
        from sklearn.linear_model import Ridge  # slow to import, and only training needs it

        ridge = Ridge(self.alpha * profiles.var(axis=0).sum() + 1e-6, copy_X=False)
        targets = np.eye(len(self.classes_), dtype=np.float32)[labels[first_rows(join)]]
        ridge.fit(profiles, targets)
        self.weights_, self.bias_ = np.ascontiguousarray(ridge.coef_.T), ridge.intercept_
        kept = np.split(frequent, np.cumsum([len(level) for level in self.levels_[:-1]]))
        self.levels_, self.symbols_ = trie.prune(self.levels_, self.symbols_, kept)
        self.shared_ = [own[keep] for own, keep in zip(self.shared_ or (), kept, strict=True)]

    def _count(self, tokens: Tokens, by_token: bool = False) -> Statistics:
        return count_ngrams(tokens, self.levels_, range(1, self.order + 1), False, by_token)

    def _keep_ngrams(self, kept: list[trie.Mask]) -> None:
        self.weights_ = self.weights_[np.concatenate(kept)]

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return add_repeats(self._count(self._tokens(rows)))

    def _scores(self, statistics: Statistics) -> Scores:
        return _profiles(statistics) @ self.weights_ + self.bias_

    def _token_evidence(self, tokens: Tokens) -> Evidence:
        starting = self._count(tokens, by_token=True)
        if not starting.nnz:
            return Evidence.of_rows(np.zeros((len(tokens.ids), len(self.classes_))))
        return Evidence.of_rows(occlude(starting, self.scores))._replace(exact=False)


def _profiles(counts: Statistics) -> Statistics:
    shares = normalize(counts, "l1")
    np.sqrt(shares.data, out=shares.data)
    return shares
