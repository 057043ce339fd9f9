"""The n-gram system of Bolliger and Waldburger (2024)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems import trie
from dialect_hub.systems.base import Scores, Statistics, check_setting, sum_rows
from dialect_hub.systems.blocks import in_blocks, stack_rows
from dialect_hub.systems.checks import check_array, check_indices, check_value
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.joining import first_rows, shard_rows, training_joins
from dialect_hub.systems.ngram import classifiers, counting
from dialect_hub.systems.ngram.attribution import attribute, occlude
from dialect_hub.systems.ngram.classifiers import CLASSIFIERS, LINEAR, SEARCH_SPACES, Task
from dialect_hub.systems.ngram.counting import MAX_BLOCK_COUNTS
from dialect_hub.systems.ranges import Space
from dialect_hub.systems.textual import TextualSystem
from dialect_hub.systems.tokens import Tokens

_LONG_EXAMPLES, _SAMPLES = 3, 16


@dataclass(kw_only=True, eq=False, repr=False)
class NGramSystem(TextualSystem):
    """Counts of phone or character n-grams, scaled to unit length, in a classical classifier.

    Parameters
    ----------
    ngrams
        The lengths to count, in any mix.
    classifier
        ``logistic``, ``naive-bayes``, ``svm``, ``rbf-svm``, ``forest`` or ``xgboost``.
    options
        Further arguments for the library's estimator, such as ``{"n_estimators": 500}``.
    augment
        How many times to join each speaker's utterances again, in a random order.
    select
        Keep only this many n-grams, by chi-squared. 0 keeps all.
    normalize
        Scale each example to unit length.
    seed
        For augmentation and the classifier.
    join
        How many utterances of one speaker make a training example.
    confidence
        Count an n-gram at its least sure phone's confidence, where rows have ``phone_confidences``.
    tfidf
        Weigh n-grams by their inverse document frequency.
    idf_power
        The exponent of that weight. 1 is the usual tf-idf; less trusts rare n-grams less.
    stable
        Also weigh n-grams by how much more they vary between dialects than between speakers.
    stable_power
        The exponent of that weight. Higher ones leave the decision to fewer n-grams.
    sublinear
        Use 1 + log(count). The counts of speech that is longer than a training example are first
        scaled down to that length.
    within_words
        Count only n-grams with no word boundary inside.
    min_count
        Ignore n-grams that occur less often in training.
    C
        The inverse strength of regularization, for logistic regression and the SVMs.
    balanced
        Weigh dialects equally, whatever their number of rows.
    by_length
        Let an example that is shorter than the usual one count for less, in proportion.
    intercept
        Give each dialect a constant. It suits only as much speech as a training example has.
    unit
        ``phones``, ``characters``, ``letters``, ``words``, or ``auto`` to follow the column.
        Letters are characters without diacritics and without doubling.
    column
        The column to read, if not ``phones`` or ``text``.
    min_speakers
        With 2, n-grams that only one speaker said are not learned, so ``push`` has none to remove.

    Examples
    --------
    >>> system = NGramSystem(min_count=1).fit(["x ɪ n d", "k ɪ n d"], ["Bern", "Basel"])
    >>> system.predict(["x a t s"]).tolist()
    ['Bern']
    """

    name = "ngram"
    takes_weights = True

    ngrams: Sequence[int] = (1, 2, 3, 4, 5)
    classifier: str = "logistic"
    options: Mapping[str, Any] | None = None
    augment: int = 0
    select: int = 0
    normalize: bool = True
    seed: int = 0
    join: int = 8
    confidence: bool = True
    tfidf: bool = True
    idf_power: float = 0.5
    stable: bool = False
    stable_power: float = 1.0
    sublinear: bool = True
    within_words: bool = False
    min_count: int = 2
    C: float = 10.0
    balanced: bool = True
    by_length: bool = False
    intercept: bool = False

    def vocabulary(self) -> list[tuple[str, ...]]:
        """The n-gram of each column of the statistics."""
        spelled = trie.spell(self.levels_, self.symbols_.tolist())
        return [ngram for length in sorted(set(self.ngrams)) for ngram in spelled[length - 1]]

    def weights(self) -> Scores:
        """A linear classifier's weights, of shape (len(vocabulary()), n_dialects)."""
        if self.classifier not in LINEAR:
            raise DialectHubError(f"The classifier {self.classifier} has no weight for an n-gram.")
        weights = np.zeros((len(self.idf_), len(self.classes_)), np.float32)
        chosen = slice(None) if self.selected_ is None else self.selected_
        weights[chosen] = self.classifier_["weights"]
        return weights

    def check_settings(self) -> None:
        """Refuse settings that make no sense."""
        valid = len(self.ngrams) > 0 and 1 <= min(self.ngrams) <= max(self.ngrams) <= trie.MAX_ORDER
        check_setting(self, "ngrams", valid, f"a list of lengths from 1 to {trie.MAX_ORDER}")
        check_setting(self, "classifier", self.classifier in CLASSIFIERS, " or ".join(CLASSIFIERS))
        check_setting(self, "join", self.join >= 1, "at least 1")
        check_setting(self, "C", self.C > 0, "above 0")
        for name in ("augment", "select", "stable_power"):
            check_setting(self, name, getattr(self, name) >= 0, "at least 0")

    def search_space(self) -> Space:
        lengths = [(3,), (3, 4), (1, 2, 3), (2, 3, 4), (1, 2, 3, 4, 5)]
        shared: Space = {"ngrams": lengths, "join": [1, 4, 8, 16], "tfidf": [True, False]}
        return {**shared, **SEARCH_SPACES.get(self.classifier, {})}

    def check_arrays(self) -> None:
        super().check_arrays()
        check_value(min(self.ngrams) >= 1 and max(self.ngrams) == len(self.levels_), "ngrams")
        check_value(isinstance(self.by_confidence_, bool), "by_confidence_")
        check_value(0 < self.example_size_ < np.inf, "example_size_")
        features = sum(len(self.levels_[length - 1]) for length in set(self.ngrams))
        check_array(self.idf_, "idf_", features)
        if self.selected_ is not None:
            features = check_indices(self.selected_, "selected_", None, 0, features)
        classifiers.check_classifier(
            self.classifier, self.classifier_, features, len(self.classes_)
        )

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        self.fit_counts(
            self.learn_counts(rows, speakers), labels, speakers, rows.get("sample_weight")
        )
        if self.min_speakers > 1 and self.classifier != "rbf-svm":
            self.drop_private_ngrams()

    def learn_counts(self, rows: pd.DataFrame, speakers: Numbers | None = None) -> Statistics:
        """The first half of training: learn the vocabulary, and count it as ``count_ngrams``."""
        self.check_settings()
        self.columns_ = self.reads(rows)
        self.by_confidence_ = (
            self.confidence and self.columns_ == ["phones"] and "phone_confidences" in rows
        )
        order = max(self.ngrams)
        tokens = self._learn_ngrams(rows, speakers, order, self.min_count, self.within_words)
        return stack_rows(in_blocks(lambda block: self._count(tokens.of(block)), len(rows)))

    def fit_counts(
        self, counts: Statistics, labels: Numbers, speakers: Numbers, weights: Any = None
    ) -> None:
        """The second half of training. Labels are numbers from 0, with none left out."""
        self.check_settings()
        speakers = group_numbers(speakers, labels)
        join = training_joins(speakers, self.join, self.augment, self.seed)
        counts = join @ counts
        if not counts.nnz:
            raise DialectHubError(
                "The transcriptions are too short for these n-grams. Use shorter ones."
            )
        labels, speakers = labels[first_rows(join)], speakers[first_rows(join)]
        sizes = counts.sum(axis=1).astype(float)
        self.example_size_ = float(sizes @ sizes / sizes.sum())
        power = self.idf_power if self.tfidf else 0
        self.idf_ = counting.inverse_document_frequency(counts) ** power
        if self.stable:
            self.idf_ *= counting.stability(counts, speakers, labels) ** self.stable_power
        self.selected_ = None
        if self.select:
            from sklearn.feature_selection import chi2

            strength = chi2(self._vectors(counts), labels)[0]
            self.selected_ = np.sort(np.argsort(-strength, kind="stable")[: self.select])
        if weights is None:
            weights = np.ones(len(labels))
        else:
            weights = join @ np.asarray(weights) / join.sum(axis=1)
        if self.by_length:
            shares = np.clip(sizes, 1, max(self.example_size_, 1))
            weights = weights * shares / shares.mean()
        train = CLASSIFIERS[self.classifier]
        settings = self.C, self.balanced, self.intercept, self.seed, self.options or {}
        shards = -(-counts.nnz // MAX_BLOCK_COUNTS) if self.classifier == "svm" else 1
        if shards == 1:
            counts = self._vectors(counts)
            self.classifier_ = train(Task(counts, labels, weights, *settings))
        else:  # liblinear copies its input twice, so machines are trained on shards and averaged
            tasks = (
                Task(self._vectors(counts[rows]), labels[rows], weights[rows], *settings)
                for rows in shard_rows(labels, shards)
            )
            self.classifier_ = classifiers.averaged(map(train, tasks), shards)

    def _confidences(self, rows: pd.DataFrame) -> "pd.Series[Any] | None":
        used = self.by_confidence_ and self.unit_ == "phones"
        return rows.get("phone_confidences") if used else None

    def _count(self, tokens: Tokens, by_token: bool = False) -> Statistics:
        return counting.count_ngrams(tokens, self.levels_, self.ngrams, self.within_words, by_token)

    def _keep_ngrams(self, kept: list[trie.Mask]) -> None:
        keep = features = np.concatenate([kept[length - 1] for length in sorted(set(self.ngrams))])
        if self.selected_ is not None:
            features = keep[self.selected_]
            self.selected_ = (np.cumsum(keep) - 1)[self.selected_[features]]
        self.classifier_ = classifiers.keep_features(self.classifier, self.classifier_, features)
        self.idf_ = self.idf_[keep]

    def _vectors(self, counts: Statistics) -> Statistics:
        if self.sublinear:
            counts = counting.scale_down(counts, self.example_size_)
        idf = self.idf_
        if self.selected_ is not None:
            counts, idf = counts[:, self.selected_], idf[self.selected_]
        return counting.weigh(counts, idf, self.sublinear, self.normalize)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return counting.add_repeats(self._count(self._tokens(rows)))

    def _token_evidence(self, tokens: Tokens) -> Evidence:
        starting = self._count(tokens, by_token=True)
        if not starting.nnz:
            return Evidence.of_rows(np.zeros((len(tokens.ids), len(self.classes_))))
        if self.classifier not in LINEAR:
            return Evidence.of_rows(occlude(starting, self.scores))._replace(exact=False)
        vector, lengths = np.zeros(len(self.idf_)), sorted(set(self.ngrams))
        chosen = slice(None) if self.selected_ is None else self.selected_
        vector[chosen] = self._vectors(sum_rows(starting)).toarray()[0]
        present = np.flatnonzero(vector)
        length_of = np.repeat(lengths, [len(self.levels_[length - 1]) for length in lengths])
        totals = vector[present, None] * self.weights()[present]
        shares = attribute(starting[:, present], totals, length_of[present])
        return Evidence.of_rows(shares)._replace(bias=self.classifier_["bias"].astype(float))

    def amounts(self, statistics: Statistics) -> Scores:
        return statistics.sum(axis=1)

    def _scores(self, statistics: Statistics) -> Scores:
        def classify(counts: Statistics) -> Scores:
            return classifiers.score(self.classifier, self.classifier_, self._vectors(counts))

        scores = classify(statistics)
        # Trees and kernels go by which n-grams are absent, and long speech lacks hardly any.
        if self.classifier not in LINEAR:
            long = np.flatnonzero(self.amounts(statistics) > _LONG_EXAMPLES * self.example_size_)
            if len(long):
                counts = counting.scale_down(statistics[long], self.example_size_)
                samples = (counting.round_randomly(counts, seed) for seed in range(_SAMPLES))
                scores[long] = sum(map(classify, samples)) / _SAMPLES
        return scores
