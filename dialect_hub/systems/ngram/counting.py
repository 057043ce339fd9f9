"""Counting n-grams into a sparse matrix, and weighting the counts."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems import trie
from dialect_hub.systems.joining import first_rows, join_matrix
from dialect_hub.systems.tokens import Tokens

MAX_BLOCK_COUNTS = 80_000_000
"""The most stored counts that are worked on in one piece. This bounds the memory of training."""


def count_ngrams(
    tokens: Tokens,
    levels: Sequence[trie.Keys],
    lengths: Sequence[int],
    within_words: bool,
    by_token: bool = False,
) -> sparse.csr_array:
    """A row for each utterance, and a column for each known n-gram, shorter n-grams first.

    An n-gram that occurs twice in a row is stored twice, and any product adds the two up. Where
    tokens have confidences, an n-gram counts for its lowest. With ``by_token``, there is a row
    for each token, with the n-grams that start there.
    """
    lengths = sorted(set(lengths))
    columns = np.empty((len(tokens.ids), len(lengths)), np.int32)
    width, found = 0, np.zeros(len(tokens.ids), np.int8)
    for length, numbers in enumerate(trie.find(tokens, levels, within_words), 1):
        if length in lengths:
            columns[:, lengths.index(length)] = np.where(numbers < 0, -1, numbers + width)
            found += numbers >= 0
            width += len(levels[length - 1])
    ends = np.concatenate([[0], np.cumsum(found)])[slice(None) if by_token else tokens.offsets]
    indices = columns[columns >= 0]
    values = np.ones(len(indices), np.float32)
    if tokens.confidences is not None and len(indices):
        padded = np.pad(tokens.confidences, (0, lengths[-1] - 1))
        windows = np.lib.stride_tricks.sliding_window_view(padded, lengths[-1])
        values = np.minimum.accumulate(windows, axis=1)[:, np.subtract(lengths, 1)][columns >= 0]
    ends = ends.astype(np.int32 if len(indices) < 2**31 else np.int64)
    shape = len(ends) - 1, width
    return sparse.csr_array((values, indices, ends), shape)


def add_repeats(counts: sparse.csr_array) -> sparse.csr_array:
    """Store each n-gram once in a row. A product does that quicker than sorting."""
    return _identity(counts.shape[0]) @ counts


@functools.lru_cache(maxsize=4)
def _identity(size: int) -> sparse.csr_array:
    return sparse.eye_array(size, dtype=np.float32, format="csr")


def inverse_document_frequency(counts: sparse.csr_array) -> NDArray[np.float32]:
    """Smoothed idf, as scikit-learn defines it. Each n-gram is stored once in a row."""
    documents = np.zeros(counts.shape[1], int)
    for start in range(0, counts.nnz, MAX_BLOCK_COUNTS):
        documents += np.bincount(
            counts.indices[start:][:MAX_BLOCK_COUNTS], minlength=len(documents)
        )
    return np.asarray(np.log((1 + counts.shape[0]) / (1 + documents)) + 1, np.float32)


def stability(counts: sparse.csr_array, speakers: Numbers, labels: Numbers) -> NDArray[np.float32]:
    """The root of each n-gram's F ratio, on the roots of the speakers' relative frequencies.

    A topic or a name that one speaker keeps repeating gets little weight. All weights are 1
    unless speakers have several examples each, and dialects several speakers.
    """
    by_speaker = join_matrix(speakers)
    dialects = join_matrix(labels[first_rows(by_speaker)])
    if not 2 * dialects.shape[0] <= by_speaker.shape[0] <= len(speakers) / 2:
        return np.ones(counts.shape[1], np.float32)
    sizes, squares = dialects.sum(axis=1), np.zeros(counts.shape[1])
    means = np.zeros((len(sizes), counts.shape[1]))
    step = max(1, by_speaker.shape[0] * MAX_BLOCK_COUNTS // max(counts.nnz, 1))
    for start in range(0, by_speaker.shape[0], step):
        shares = normalize(by_speaker[start : start + step] @ counts, "l1", copy=False)
        squares += shares.sum(axis=0, dtype=float)
        np.sqrt(shares.data, out=shares.data)
        means += (dialects[:, start : start + step] @ shares).toarray() / sizes[:, None]
    within = np.maximum(squares - sizes @ means**2, 0) / (sizes.sum() - len(sizes))
    ratio = means.var(axis=0) / (within + np.median(squares) / sizes.sum() + 1e-12)
    return np.sqrt(ratio + 1e-6, dtype=np.float32)


def scale_down(counts: sparse.csr_array, size: float) -> sparse.csr_array:
    """Scale each row whose counts add up to more than ``size``, so that they add up to that.

    In a whole interview every n-gram is frequent. Their logarithms would all be alike, and the
    many rare n-grams would outweigh the common ones, as they never did in training.
    """
    shares = (size / np.maximum(counts.sum(axis=1), size)).astype(np.float32)
    values = counts.data * np.repeat(shares, np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def round_randomly(counts: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Whole counts with the same expected values. No row's rounding depends on another row."""
    offsets = np.random.default_rng(seed).random(counts.shape[1], np.float32)
    sample = counts.copy()
    sample.data = np.floor(sample.data + offsets[sample.indices])
    sample.eliminate_zeros()
    return sample


def weigh(
    counts: sparse.csr_array, idf: NDArray[np.float32], sublinear: bool, unit_length: bool
) -> sparse.csr_array:
    """Tf-idf vectors. Each n-gram is stored once in a row."""
    values = idf[counts.indices]
    if sublinear:
        scaled = np.maximum(counts.data, 1)
        np.log(scaled, out=scaled)
        scaled += np.minimum(counts.data, 1)
    values *= scaled if sublinear else counts.data
    weighted = sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)
    if unit_length:
        inplace_csr_row_normalize_l2(weighted)
    return weighted
