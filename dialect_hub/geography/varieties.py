"""How differently places, speakers or dialects use n-grams, however much each of them said."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import KernelCenterer, normalize

from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems import trie
from dialect_hub.systems.blocks import in_blocks, stack_rows
from dialect_hub.systems.joining import first_rows, join_matrix
from dialect_hub.systems.ngram.counting import count_ngrams
from dialect_hub.systems.tokens import BOUNDARY, tokenize

Floats = NDArray[np.float64]

_LENGTHS, _MAX_NGRAMS = (1, 2, 3), 5000
_RUNS_PER_HALF, _FULL_WEIGHT_ROWS = 4, 20
_MIN_SQUARE = 0.1  # of the median, since an estimate from little speech can be zero or negative


class Sample(NamedTuple):
    """For each variety, its speakers' mean shares, and the mean product of their two halves."""

    shares: Floats
    products: Floats


class Varieties:
    """The n-grams of some varieties. Every speaker needs two rows or more.

    A variety is the mean of its speakers' n-gram shares, less the mean of all varieties, in the
    chi-squared metric. The distance is that between these vectors at unit length, from 0 to 2. So
    it compares how two varieties differ from the rest, and an odd place is not far from all.

    Sampling noise leaves the product of two varieties unbiased, but would add to a vector's own
    length. So each speaker's rows are cut in two, and the product of the halves stands for the
    square. A variety gets the mean of its speakers' squares, so their number adds no bias either.
    """

    def __init__(self, lines: "pd.Series[str]", unit: str, varieties: Numbers, speakers: Numbers):
        self._unit, self._tokens = unit, tokenize(lines, unit)
        self._speakers = speakers = group_numbers(speakers, varieties)
        self._varieties = varieties[first_rows(join_matrix(speakers))]
        sizes = np.bincount(speakers)
        self._weights = np.minimum(sizes, _FULL_WEIGHT_ROWS).astype(float)
        position = pd.Series(speakers).groupby(speakers).cumcount().to_numpy()
        eighth = position * 2 * _RUNS_PER_HALF // sizes[speakers]
        runs = join_matrix(group_numbers(speakers, eighth))
        self._halves = (2 * speakers + eighth // _RUNS_PER_HALF)[first_rows(runs)]
        levels, _ = trie.learn_keys(self._tokens, max(_LENGTHS), 1, False)
        parts = in_blocks(
            lambda block: count_ngrams(self._tokens.of(block), levels, _LENGTHS, False), len(lines)
        )
        counts = runs @ stack_rows(parts)
        by_speaker = normalize(join_matrix(self._halves // 2) @ counts, "l1")
        means = by_speaker.T @ self._averages(self._weights).mean(axis=0)
        kept = np.argsort(-means, kind="stable")[:_MAX_NGRAMS]
        self._counts, self._scales = counts[:, kept], 1 / means[kept]
        self._run_sizes, self._products = self._counts.sum(axis=1), self._run_products()
        spelled = [
            one for level in trie.spell(levels, self._tokens.symbols.tolist()) for one in level
        ]
        self.ngrams = [self._write(spelled[column]) for column in kept]
        self.sample = self._sample(np.ones(counts.shape[0]), self._weights)

    def distances(self, random: np.random.Generator | None = None) -> Floats:
        """The matrix. With ``random``, a Bayesian bootstrap's, of speakers and of runs of rows."""
        shares, products = self.sample
        if random:
            runs, speakers = (
                random.exponential(size=len(n)) for n in (self._halves, self._weights)
            )
            shares, products = self._sample(runs, speakers * self._weights)
        gram = shares * self._scales @ shares.T
        np.fill_diagonal(gram, products)
        centred = KernelCenterer().fit_transform(gram)
        squares = centred.diagonal()
        if (typical := np.median(squares)) < 1e-9:
            return np.zeros_like(gram)
        lengths = np.sqrt(squares.clip(_MIN_SQUARE * typical))
        cosines = (centred / lengths / lengths[:, None]).clip(-1, 1)
        above = np.triu(np.sqrt(2 - 2 * cosines), 1)
        return above + above.T

    def frequency(self, ngram: str) -> Floats:
        """How often each variety has an n-gram of any length, in 1,000 symbols."""
        ids, offsets, symbols = self._tokens[:3]
        parts = ngram.split() if self._unit == "phones" else list(ngram.replace("|", " "))
        text = ("" if self._unit == "characters" else " ").join(parts)
        wanted = tokenize(pd.Series([text], dtype="str"), self._unit, symbols).ids
        if len(wanted):  # tokenizing adds a boundary at both ends
            opens, closes = (parts[end] == symbols[BOUNDARY] for end in (0, -1))
            wanted = wanted[int(not opens) : len(wanted) - (not closes)]
        matches = np.ones(max(len(ids) - len(wanted) + 1, 0), bool)
        for shift, symbol in enumerate(wanted):
            matches &= ids[shift : shift + len(matches)] == symbol
        starts = np.flatnonzero(matches)
        if not len(wanted) or not len(starts):
            raise DialectHubError(
                f"Nobody says {ngram!r}. Write an n-gram as in {self.ngrams[-1]!r}, "
                "with | for the edge of a word."
            )
        totals = np.bincount(self._speakers, np.diff(offsets))
        hits = np.bincount(self._speakers, np.diff(np.searchsorted(starts, offsets)))
        return 1000 * self._averages(self._weights) @ (hits / np.maximum(totals, 1))

    def _sample(self, run_weights: Floats, speaker_weights: Floats) -> Sample:
        totals = np.bincount(self._halves, run_weights * self._run_sizes)
        weights = run_weights / np.maximum(totals, 1e-12)[self._halves]
        runs = self._averages(speaker_weights) @ join_matrix(self._halves // 2) * weights
        shares = (sparse.csr_array(runs) @ self._counts).toarray() / 2
        return Sample(shares, runs @ (self._products @ weights))

    def _run_products(self) -> sparse.csr_array:
        """The product of each run in a speaker's first half with each run in their second."""
        halves = join_matrix(self._halves)
        first, second = (halves[0::2].T @ halves[1::2]).nonzero()
        products = self._counts[first].astype(float) * self._counts[second] @ self._scales
        return sparse.csr_array((products, (first, second)), (len(self._halves),) * 2)

    def _averages(self, weights: Floats) -> sparse.csr_array:
        return sparse.csr_array(normalize(join_matrix(self._varieties) * weights, "l1"))

    def _write(self, ngram: tuple[str, ...]) -> str:
        return " ".join(ngram) if self._unit == "phones" else "".join(ngram).replace(" ", "|")
