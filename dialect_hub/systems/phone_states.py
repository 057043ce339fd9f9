"""A classifier of how each phone is pronounced."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, sparse

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.states import unpack
from dialect_hub.systems.base import Scores, Statistics, System, check_setting
from dialect_hub.systems.checks import check_array, check_strings, check_value
from dialect_hub.systems.evidence import Evidence, row_indices
from dialect_hub.systems.ranges import Range, Space
from dialect_hub.systems.ridge import Floats, Parts, fit_ridge
from dialect_hub.systems.tokens import split_parts

Packed = NDArray[Any]
_SAMPLE_ROWS, _MAX_TOKENS = 3000, 512


@dataclass(kw_only=True, eq=False, repr=False)
class PhoneStateSystem(System):
    """Ridge regression on a recognizer's hidden states, token by token.

    Each token's mean state is centred on that token's training mean, whitened, and shrunk towards
    zero where the token has few frames. The tokens' vectors side by side, at unit length, are a
    training example. The dual problem is solved a block of rows at a time: exactly where one
    block holds all rows, and in constant memory otherwise.

    Parameters
    ----------
    alpha
        The ridge penalty.
    relevance
        The number of frames at which a token's mean counts for half.
    shrinkage
        Added to the eigenvalues of the states' correlations before whitening.
    block
        The rows that are solved for at once.
    seed
        For the order of the rows.
    """

    name = "phone-states"

    alpha: float = 0.2
    relevance: float = 4.0
    shrinkage: float = 0.3
    block: int = 2000
    seed: int = 0

    def reads(self, rows: pd.DataFrame) -> list[str]:
        return ["phone_states"]

    def search_space(self) -> Space:
        return {
            "alpha": Range(0.01, 10.0),
            "relevance": Range(0.5, 32.0),
            "shrinkage": Range(0.03, 3.0),
        }

    def check_arrays(self) -> None:
        check_strings(self.tokens_, "tokens_")
        shape = check_array(self.means_, "means_", len(self.tokens_), None)
        check_array(self.weights_, "weights_", *shape, len(self.classes_))
        check_value(shape[1] > 0 and self.block >= 1 and self.relevance > 0, "a setting")

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        for name in ("alpha", "relevance", "shrinkage", "block"):
            check_setting(self, name, getattr(self, name) > 0, "above 0")
        packed = rows["phone_states"].to_numpy(object)
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(pd.notna(packed)))
        if not len(order):
            raise DialectHubError(
                "The data has no phone states. Transcribe it without --no-states."
            )
        whiten = self._learn_space(packed[order[:_SAMPLE_ROWS]])
        dialects, mean_lengths = len(self.classes_), []

        def examples_of(block: Numbers) -> Parts:
            parts, lengths = self._examples(packed[block], whiten)
            mean_lengths.append(lengths.mean())
            return parts

        shape = (*self.means_.shape, dialects)
        weights = fit_ridge(
            examples_of, shape, labels, speakers, order, alpha=self.alpha, block=self.block
        )
        # Ridge scores are small. This puts them on about the scale of log-probabilities.
        self.weights_ = whiten @ weights * np.float32(2 * dialects / np.mean(mean_lengths))

    def _learn_space(self, sample: Packed) -> Floats:
        """Learn the tokens and their means, and return the whitening matrix."""
        seen = Counter(token for packed in sample for token in set(unpack(packed).tokens))
        self.tokens_ = sorted(token for token, _ in seen.most_common(_MAX_TOKENS))
        self.means_ = np.zeros((len(self.tokens_), unpack(sample[0]).means.shape[1]), np.float32)
        scatter = np.zeros((self.means_.shape[1],) * 2)
        for token, _, frames, states in self._by_token(sample):
            self.means_[token] = frames @ states / frames.sum()
            residuals = (states - self.means_[token]) * np.sqrt(frames)[:, None]
            scatter += residuals.T @ residuals
        spread = np.sqrt(scatter.diagonal() / seen.total()) + 1e-6
        values, vectors = linalg.eigh(scatter / seen.total() / np.outer(spread, spread))
        return np.asarray(vectors / spread[:, None] / np.sqrt(values + self.shrinkage), np.float32)

    def _examples(self, packed: Packed, whiten: Floats) -> tuple[Parts, Floats]:
        """Each token's part of the rows' vectors, and the lengths that they were divided by."""
        parts, squares = [], np.full(len(packed), 1e-12, np.float32)
        for token, at, frames, states in self._by_token(packed):
            reliability = frames / (frames + self.relevance)
            vectors = (states - self.means_[token]) @ whiten * reliability[:, None]
            squares[at] += np.einsum("ij,ij->i", vectors, vectors)
            parts.append((token, at, vectors))
        for _, at, vectors in parts:
            vectors /= np.sqrt(squares[at, None])
        return parts, np.sqrt(squares)

    def _by_token(self, packed: Packed) -> Iterator[tuple[int, Numbers, Floats, Floats]]:
        """For each known token: the rows that have it, its frames there, and its states."""
        found: dict[str, list[tuple[int, int, Floats]]] = {token: [] for token in self.tokens_}
        for row, stored in enumerate(packed):
            if not pd.isna(stored):
                for token, frames, state in zip(*unpack(stored), strict=True):
                    if token in found:
                        found[token].append((row, frames, state))
        for number, entries in enumerate(found.values()):
            if entries:
                rows, counts, states = zip(*entries, strict=True)
                if len(states[0]) != self.means_.shape[1]:
                    raise DialectHubError(
                        "These phone states come from another recognizer than the model's."
                    )
                yield number, np.array(rows), np.array(counts, np.float32), np.array(states)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        """For each token, its frames and each dialect's score summed over them."""
        packed, width = rows["phone_states"].to_numpy(object), 1 + len(self.classes_)
        parts = []
        for block in np.array_split(packed, len(packed) // self.block + 1):
            sums = np.zeros((len(block), len(self.tokens_), width), np.float32)
            for token, at, frames, states in self._by_token(block):
                sums[at, token, 0] = frames
                scores = (states - self.means_[token]) @ self.weights_[token]
                sums[at, token, 1:] = scores * frames[:, None]
            parts.append(sparse.csr_array(sums.reshape(len(block), len(self.tokens_) * width)))
        return sparse.vstack(parts, format="csr")

    def amounts(self, statistics: Statistics) -> Scores:
        return statistics[:, :: 1 + len(self.classes_)].sum(axis=1)

    def token_scores(self, statistics: Statistics) -> Scores:
        """What each token adds to the scores, of shape (rows, len(tokens_), n_dialects)."""
        sums = self._sums(statistics)
        return sums[:, :, 1:] / (sums[:, :, :1] + self.relevance)

    def _sums(self, statistics: Statistics) -> Scores:
        return statistics.toarray().reshape(statistics.shape[0], len(self.tokens_), -1)

    def _scores(self, statistics: Statistics) -> Scores:
        return self.token_scores(statistics).sum(axis=1)

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        """A row holds one state for each token, so its occurrences there share alike."""
        sums = self._sums(self._statistics(rows)).astype(float)
        values = sums[:, :, 1:] / (sums[:, :, :1].sum(axis=0) + self.relevance)
        if "phones" not in rows:
            return Evidence.of_rows(values.sum(axis=1))
        phones = split_parts(rows["phones"])
        offsets = phones.offsets.to_numpy().astype(np.intp)
        number = {unicodedata.normalize("NFC", token): n for n, token in enumerate(self.tokens_)}
        token = np.array([number.get(phone, -1) for phone in phones.flatten().to_pylist()])
        cells = row_indices(offsets)[token >= 0], token[token >= 0]
        occurrences = np.zeros(values.shape[:2])
        np.add.at(occurrences, cells, 1)
        unplaced = (values * (occurrences == 0)[:, :, None]).sum(axis=1)
        evidence = Evidence.of_rows(unplaced).spread(offsets)
        evidence.parts[token >= 0] += values[cells] / occurrences[cells][:, None]
        return evidence
