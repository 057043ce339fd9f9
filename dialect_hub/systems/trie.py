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
Mask = NDArray[np.bool_]
MAX_ORDER = 12
_FEW_KEYS = 500  # looking each one up is then quicker than finding the distinct ones


def learn_keys(
    tokens: Tokens,
    order: int,
    min_count: int,
    within_words: bool,
    speakers: NDArray[np.integer] | None = None,
    min_speakers: int = 1,
) -> tuple[list[Keys], list[Mask]]:
    """The keys of the n-grams of each length up to ``order`` that occur ``min_count`` times.

    Also returns which of them several speakers said. ``speakers`` numbers each row's speaker.
    """
    levels, shared = list[Keys](), list[Mask]()
    numbers, span = np.zeros(len(tokens.ids), np.int32), len(tokens.symbols)
    sizes = np.diff(tokens.offsets)
    speaker = np.repeat(np.int32(np.arange(len(sizes)) if speakers is None else speakers), sizes)
    for length in range(1, order + 1):
        codes, distinct = _encode(_keys(tokens, numbers, length, span, within_words), span)
        one_speaker, several = np.zeros(len(distinct), np.int32), np.zeros(len(distinct), bool)
        one_speaker[codes] = speaker
        several[codes[one_speaker[codes] != speaker]] = True
        frequent = np.bincount(codes, minlength=len(distinct)) >= max(min_count, 1)
        kept = np.flatnonzero(frequent & (distinct >= 0) & (several | (min_speakers < 2)))
        kept = kept[np.argsort(distinct[kept])]
        levels.append(distinct[kept].astype(np.int64))
        shared.append(several[kept])
        if length < order:
            numbers = _places(levels[-1], distinct).take(codes)
            span = len(levels[-1]) * len(tokens.symbols)
    return levels, shared


def prune(
    levels: Sequence[Keys], symbols: NDArray[np.str_], kept: Sequence[Mask]
) -> tuple[list[Keys], NDArray[np.str_]]:
    """Some n-grams, which include their own prefixes, and only the symbols that they use."""
    used = np.isin(np.arange(len(symbols)), [BOUNDARY, *levels[0][kept[0]]])
    pruned, new_prefix, new_symbol = [], np.zeros(1, np.int64), np.cumsum(used) - 1
    for level, keep in zip(levels, kept, strict=True):
        prefixes, last = np.divmod(level[keep], len(symbols))
        pruned.append(new_prefix[prefixes] * used.sum() + new_symbol[last])
        new_prefix = np.cumsum(keep) - 1
    return pruned, np.array(symbols[used].tolist())  # as wide as the longest that is left


def find(tokens: Tokens, levels: Sequence[Keys], within_words: bool) -> Iterator[NDArray[np.int32]]:
    """For each length, the number of the n-gram that starts at each token, or -1."""
    numbers, span = np.zeros(len(tokens.ids), np.int32), len(tokens.symbols)
    for length, level in enumerate(levels, 1):
        keys = _keys(tokens, numbers, length, span, within_words)
        if len(keys) <= _FEW_KEYS:
            numbers = _places(level, keys)
        else:
            codes, distinct = _encode(keys, span)
            numbers = _places(level, distinct).take(codes)
        span = len(level) * len(tokens.symbols)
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


def _places(level: Keys, keys: Codes) -> NDArray[np.int32]:
    """Each key's place in the level, or -1."""
    places = level.searchsorted(keys)
    known = level.take(places, mode="clip") == keys if len(level) else False
    return np.where(known, places, -1).astype(np.int32)
