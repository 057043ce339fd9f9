"""Numbering the n-grams of token arrays, one length at a time and without building strings.

An n-gram's key is its prefix's number times the number of symbols, plus its last symbol. Each
length has a sorted array of keys, and an n-gram's number is its place in that array.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.systems.tokens import BOUNDARY, Tokens

Keys = NDArray[np.int64]
LONGEST_NGRAM = 12
_DENSE_UP_TO = 1 << 24


def learn_keys(tokens: Tokens, order: int, min_count: int, within_words: bool) -> list[Keys]:
    """The keys of the n-grams of each length up to ``order`` that occur ``min_count`` times."""
    levels: list[Keys] = []
    prefixes = np.zeros(len(tokens.ids), np.int32)
    for length in range(1, order + 1):
        keys = _keys(tokens, prefixes, length, within_words)
        codes, distinct = pd.factorize(keys)
        levels.append(np.sort(distinct[(np.bincount(codes) >= min_count) & (distinct >= 0)]))
        prefixes = _search(levels[-1], distinct)[codes]
    return levels


def find(tokens: Tokens, levels: Sequence[Keys], within_words: bool) -> Iterator[NDArray[np.int32]]:
    """For each length, the number of the n-gram that starts at each token, or -1."""
    numbers, size = np.zeros(len(tokens.ids), np.int32), 1
    for length, level in enumerate(levels, 1):
        keys = _keys(tokens, numbers, length, within_words)
        if (span := size * len(tokens.symbols)) <= min(_DENSE_UP_TO, 64 * len(keys)):
            table = np.full(span + 1, -1, np.int32)
            table[level] = np.arange(len(level))
            numbers = table[keys]
        else:
            codes, distinct = pd.factorize(keys)
            numbers = _search(level, distinct)[codes]
        size = len(level)
        yield numbers


def spell(levels: Sequence[Keys], symbols: Sequence[str]) -> list[list[tuple[str, ...]]]:
    """The symbols of every n-gram, by length."""
    spelled: list[list[tuple[str, ...]]] = [[()]]
    for level in levels:
        prefixes, last = np.divmod(level, len(symbols))
        spelled.append([(*spelled[-1][p], symbols[s]) for p, s in zip(prefixes, last, strict=True)])
    return spelled[1:]


def _keys(tokens: Tokens, prefixes: NDArray[np.int32], length: int, within_words: bool) -> Keys:
    ids, shift = tokens.ids, length - 1
    count = max(len(ids) - shift, 0)
    keys = np.full(len(ids), -1, np.int64)
    valid = (prefixes[:count] >= 0) & (ids[shift:] >= 0)
    if within_words and length > 2:
        valid &= ids[shift - 1 : shift - 1 + count] != BOUNDARY
    extended = prefixes[:count] * np.int64(len(tokens.symbols)) + ids[shift:]
    np.copyto(keys[:count], extended, where=valid)
    if shift:
        crossing = tokens.offsets[1:] - shift
        keys[crossing[crossing >= tokens.offsets[:-1]]] = -1
    return keys


def _search(level: Keys, keys: Keys) -> NDArray[np.int32]:
    places = np.searchsorted(level, keys)
    return np.where(np.append(level, -2)[places] == keys, places, -1).astype(np.int32)
