"""Cutting words into prefixes, a root, suffixes and an ending, by the language's lists."""

import numpy as np

from dialect_hub.stress.words import Ints, Words

PREFIXES, SUFFIXES = 2, 3
ROOT = PREFIXES
"""The place of the root among a word's morphs."""


def segment(words: Words) -> Ints:
    """The bounds of each word's morphs in ``letters``, shape (morphs + 1, words).

    The morphs are two prefixes, the root, three suffixes and the ending; any but the root may be
    empty. The longest listed affix goes first, and only if a syllable remains.
    """
    bounds = [words.starts, words.stops]
    for kind in ["endings"] + ["suffixes"] * SUFFIXES:
        bounds.insert(1, _strip(words, kind, words.starts, bounds[1]))
    for number in range(PREFIXES):
        bounds.insert(number + 1, _strip(words, "prefixes", bounds[number], bounds[number + 1]))
    return np.array(bounds)


def _strip(words: Words, kind: str, starts: Ints, stops: Ints) -> Ints:
    """Where the longest affix of this kind meets the rest of each stretch."""
    affixes = Words(words.language.affix_list(kind), words.language)
    listed, leading = np.sort(affixes.hashes), kind == "prefixes"
    found = starts if leading else stops
    for length in np.unique(affixes.stops - affixes.starts):
        cuts = np.clip(starts + length if leading else stops - length, starts, stops)
        affix, rest = ((starts, cuts), (cuts, stops))[:: 1 if leading else -1]
        hashes = words.spans(*affix)
        fits = listed.take(np.searchsorted(listed, hashes), mode="clip") == hashes
        # A root has a letter after its first nucleus, and after a prefix it has one before.
        last = np.maximum(rest[1] - (kind != "endings"), 0)
        fits &= words.nuclei_before[last] > words.nuclei_before[rest[0]]
        if leading:
            fits &= ~words.is_nucleus[cuts]
        found = np.where(fits, cuts, found)
    return found
