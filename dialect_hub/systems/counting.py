"""Counting n-grams into a sparse matrix, and weighting the counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from dialect_hub.systems import trie
from dialect_hub.systems.tokens import Tokens


def count_ngrams(
    tokens: Tokens, levels: Sequence[trie.Keys], lengths: Sequence[int], within_words: bool
) -> sparse.csr_array:
    """A row for each utterance, and a column for each known n-gram, shorter n-grams first.

    An n-gram that occurs twice in a row is stored as two ones, which any product adds up.
    """
    lengths = sorted(set(lengths))
    columns = np.empty((len(tokens.ids), len(lengths)), np.int32)
    width = 0
    for length, numbers in enumerate(trie.find(tokens, levels, within_words), 1):
        if length in lengths:
            columns[:, lengths.index(length)] = np.where(numbers < 0, -1, numbers + width)
            width += len(levels[length - 1])
    known = columns >= 0
    ends = np.concatenate([[0], np.cumsum(known.sum(axis=1, dtype=np.int8))])[tokens.offsets]
    indices = columns[known]
    ends = ends.astype(np.int32 if len(indices) < 2**31 else np.int64)
    shape = len(tokens.offsets) - 1, width
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, ends), shape)


def inverse_document_frequency(counts: sparse.csr_array) -> NDArray[np.float32]:
    """Smoothed idf, as scikit-learn defines it. Each n-gram is stored once in a row."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.asarray(np.log((1 + counts.shape[0]) / (1 + documents)) + 1, np.float32)


def weigh(counts: sparse.csr_array, idf: NDArray[np.float32], sublinear: bool) -> sparse.csr_array:
    """Tf-idf with unit length. Each n-gram is stored once in a row."""
    values = 1 + np.log(counts.data) if sublinear else counts.data
    weighted = sparse.csr_array(
        (values * idf[counts.indices], counts.indices, counts.indptr), counts.shape
    )
    return normalize(weighted, copy=False) if min(counts.shape) else weighted
