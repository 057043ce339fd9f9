"""Numbering the n-grams of token arrays, one length at a time and without building strings.

An n-gram's key is its prefix's number times the number of symbols, plus its last symbol. Each
length has a sorted array of keys, and an n-gram's number is its place in that array.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.systems.tokens import BOUNDARY, Tokens

Keys = NDArray[np.int64]
Codes = NDArray[Any]
LONGEST_NGRAM = 12


def learn_keys(tokens: Tokens, order: int, min_count: int, within_words: bool) -> list[Keys]:
    """The keys of the n-grams of each length up to ``order`` that occur ``min_count`` times."""
    levels: list[Keys] = []
    numbers, span = np.zeros(len(tokens.ids), np.int32), len(tokens.symbols)
    for length in range(1, order + 1):
        codes, distinct = _encode(_keys(tokens, numbers, length, span, within_words), span)
        frequent = np.bincount(codes, minlength=len(distinct)) >= max(min_count, 1)
        levels.append(np.sort(distinct[frequent & (distinct >= 0)]).astype(np.int64))
        if length < order:
            numbers, span = (
                _number(levels[-1], codes, distinct),
                len(levels[-1]) * len(tokens.symbols),
            )
    return levels


def find(tokens: Tokens, levels: Sequence[Keys], within_words: bool) -> Iterator[NDArray[np.int32]]:
    """For each length, the number of the n-gram that starts at each token, or -1."""
    numbers, span = np.zeros(len(tokens.ids), np.int32), len(tokens.symbols)
    for length, level in enumerate(levels, 1):
        codes, distinct = _encode(_keys(tokens, numbers, length, span, within_words), span)
        numbers, span = _number(level, codes, distinct), len(level) * len(tokens.symbols)
        yield numbers


def spell(levels: Sequence[Keys], symbols: Sequence[str]) -> list[list[tuple[str, ...]]]:
    """The symbols of every n-gram, by length."""
    spelled: list[list[tuple[str, ...]]] = [[()]]
    for level in levels:
        prefixes, last = np.divmod(level, len(symbols))
        spelled.append([(*spelled[-1][p], symbols[s]) for p, s in zip(prefixes, last, strict=True)])
    return spelled[1:]


def _keys(
    tokens: Tokens, prefixes: NDArray[np.int32], length: int, span: int, within_words: bool
) -> Codes:
    """The key of the n-gram at each token, which is below ``span``; or -1 where there is none."""
    ids, shift = tokens.ids, length - 1
    count = max(len(ids) - shift, 0)
    keys = np.multiply(prefixes, len(tokens.symbols), dtype=np.int32 if span < 2**31 else np.int64)
    keys[:count] += ids[shift:]
    keys[count:] = -1
    invalid = (prefixes[:count] | ids[shift:]) < 0
    if within_words and length > 2:
        invalid |= ids[shift - 1 : shift - 1 + count] == BOUNDARY
    np.putmask(keys[:count], invalid, -1)
    if shift:
        crossing = tokens.offsets[1:] - shift
        keys[crossing[crossing >= tokens.offsets[:-1]]] = -1
    return keys


def _encode(keys: Codes, span: int) -> tuple[Codes, Codes]:
    """Keys as places in a list of keys: all possible ones if they are few, or else those seen."""
    if span > len(keys):
        return pd.factorize(keys)
    keys += 1
    return keys, np.arange(-1, span, dtype=keys.dtype)


def _number(level: Keys, codes: Codes, distinct: Codes) -> NDArray[np.int32]:
    places = np.searchsorted(level, distinct)
    known = level.take(places, mode="clip") == distinct if len(level) else False
    return np.where(known, places, -1).astype(np.int32).take(codes)
