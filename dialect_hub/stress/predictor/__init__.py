"""Predicting the stress of words that the lexicon lacks.

Two scorers rate each stress of each syllable, and their sum chooses the whole word's pattern.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.parallel import limit_blas
from dialect_hub.stress.lexicons import Lexicon
from dialect_hub.stress.predictor import linear, network
from dialect_hub.stress.predictor.batches import Examples, sample_batches
from dialect_hub.stress.predictor.evidence import SCALE, Evidence, count_evidence
from dialect_hub.stress.predictor.features import TAGGED, TEMPLATES, one_hot_features, templates
from dialect_hub.stress.predictor.patterns import LOG_ZERO, Floats, decode_top_k, marginals
from dialect_hub.stress.tags import Tags
from dialect_hub.stress.words import Hashes, Ints, Mask, Words

MAX_TRAINING_WORDS = 300_000
_BATCH_SIZE = 4096
_SCORE_SCALE = 0.38  # the plain mean, 0.5, is too sure of words from unseen families


@dataclass(frozen=True, repr=False, eq=False)
class StressPredictor:
    """Template t has ``sizes[t]`` features, each with a row of keys, weights and evidence.

    ``allowed`` tells which kinds of stress each nucleus takes. ``may_be_bare`` tells whether a
    word of one syllable, and one with a letter such as ё, can go without a mark.
    """

    sizes: Ints
    keys: Hashes
    weights: NDArray[np.float16]
    evidence: Evidence
    layers: network.Layers
    allowed: Mask
    may_be_bare: Mask

    @classmethod
    def fit(cls, lexicon: Lexicon, seed: int = 0) -> "StressPredictor":
        """Learn from a lexicon's words other than clitics."""
        random = np.random.default_rng(seed)
        lexicon = lexicon[_training_rows(lexicon, random)]
        words, families = lexicon.words, pd.factorize(lexicon.families)[0]
        kinds = words.kinds(lexicon.patterns)
        size = max(int(kinds.max()), 1)
        seen = np.zeros((len(words.language.nuclei), size + 1), bool)
        seen[words.vowels, kinds] = True
        allowed = seen[:, 1:].copy()
        allowed[:, 0] |= ~allowed.any(axis=1)  # a vowel never seen stressed takes the first mark
        may_be_bare = (_may_go_unmarked(words) & (lexicon.patterns == 0)[:, None]).any(axis=0)
        unmarked = _unmarked_scores(words, may_be_bare)
        examples = Examples(words.counts, unmarked, kinds, _constraints(words, allowed))

        features, keys = np.empty((TEMPLATES, len(kinds)), np.int32), list[Hashes]()
        inputs = np.empty((TEMPLATES, len(kinds), size + 1), np.int8)
        evidence = []
        for number, template in enumerate(templates(words, lexicon.tags)):
            codes, distinct = pd.factorize(template)
            table, inputs[number] = count_evidence(codes, families[words.word], kinds, size)
            features[number] = codes + sum(map(len, keys))
            keys.append(distinct)
            evidence.append(table)
        features, inputs = features.T.copy(), _inputs(inputs.transpose(1, 0, 2), words)
        tagged = slice((TEMPLATES - TAGGED) * (size + 1), TEMPLATES * (size + 1))
        with limit_blas():
            batches = sample_batches(examples, families, linear.BATCH_WORDS, random)
            weights = linear.fit_weights(batches, features, size, random).astype(np.float16)
            batches = sample_batches(examples, families, network.BATCH_WORDS, random)
            layers = network.fit_network(batches, inputs, tagged, size, random)
        sizes = np.array([len(distinct) for distinct in keys])
        return cls(
            sizes, np.concatenate(keys), weights, np.vstack(evidence), layers, allowed, may_be_bare
        )

    def predict(self, words: Words, tags: Tags, top: int = 1) -> tuple[Ints, Floats]:
        """Each word's ``top`` patterns and their probabilities. Every word needs a syllable."""
        patterns, shares = np.zeros((len(words), top), np.int64), np.zeros((len(words), top))
        for start in range(0, len(words), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            batch = Words(words.forms[rows], words.language)
            scores = self._scores(batch, tags[rows])
            unmarked = _unmarked_scores(batch, self.may_be_bare)
            if 1 not in self.indices[0]:  # no training word had ё, which shows the stress itself
                unmarked[batch.inherently_stressed] = -LOG_ZERO
            patterns[rows], totals = decode_top_k(scores, batch.counts, unmarked, top)
            shares[rows] = np.exp(totals - marginals(scores, batch.counts, unmarked)[1][:, None])
        return patterns, np.minimum(shares, 1)

    @cached_property
    def indices(self) -> list["pd.Index[int]"]:
        """A hash table of each template's keys."""
        parts = np.split(self.keys, self.sizes.cumsum()[:-1])
        return [pd.Index(keys, copy=False) for keys in parts]

    @cached_property
    def _tables(self) -> tuple[NDArray[np.float32], Evidence]:
        """Weights and evidence, with a last row of zeros for the features that were never seen."""
        margins = ((0, 1), (0, 0))
        return np.pad(self.weights, margins).astype(np.float32), np.pad(self.evidence, margins)

    def _scores(self, words: Words, tags: Tags) -> Floats:
        weights, evidence = self._tables
        features, unknown = np.empty((TEMPLATES, len(words.at)), np.int32), len(self.keys)
        firsts = self.sizes.cumsum() - self.sizes
        for number, keys in enumerate(templates(words, tags)):
            places = self.indices[number].get_indexer(pd.Index(keys, copy=False))
            features[number] = np.where(places < 0, unknown, places + firsts[number])
        features[-TAGGED:, tags[words.word, 0] == 0] = unknown
        features = features.T.copy()
        starts = np.arange(0, features.size + 1, TEMPLATES, dtype=np.int32)
        matrix = sparse.csr_array(
            (np.ones(features.size, np.float32), features.ravel(), starts),
            (len(features), len(weights)),
        )
        inputs = _inputs(evidence.take(features, axis=0), words)
        scores = (matrix @ weights + network.predict_scores(self.layers, inputs)) * _SCORE_SCALE
        return scores.reshape(len(scores), 2, -1) + _constraints(words, self.allowed)[:, None]


def _training_rows(lexicon: Lexicon, random: np.random.Generator) -> Ints:
    """All rows but clitics; of a large lexicon, about as many from each family."""
    rows = random.permutation(np.flatnonzero(~lexicon.words.are_clitics))
    rank = pd.Series(rows).groupby(lexicon.families[rows]).cumcount().to_numpy()
    return np.sort(rows[np.argsort(rank, kind="stable")[:MAX_TRAINING_WORDS]])


def _inputs(evidence: Evidence, words: Words) -> Evidence:
    """The network's inputs, from evidence of shape (syllables, templates, kinds + 1)."""
    one_hot = one_hot_features(words) * np.int8(SCALE)
    return np.hstack([evidence.reshape(len(evidence), -1), one_hot])


def _may_go_unmarked(words: Words) -> Mask:
    return np.stack([words.counts == 1, words.inherently_stressed], axis=1)


def _unmarked_scores(words: Words, may_be_bare: Mask) -> Floats:
    return np.where(_may_go_unmarked(words) @ may_be_bare, 0, LOG_ZERO)


def _constraints(words: Words, allowed: Mask) -> Floats:
    return np.where(allowed, 0, LOG_ZERO).astype(np.float32).take(words.vowels, axis=0)
