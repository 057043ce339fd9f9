"""Many words as flat arrays of letters and syllables, so that no step loops over words."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_hub.stress.language import Language

Ints = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

MAX_LETTERS = 64
MAX_SYLLABLES = 20
BITS = 3
"""A stress pattern is one number. Syllable i has bits 3i to 3i+2: 0, or the number of its mark."""

EDGE = ord("\n")
_BASE = 0x9E3779B97F4A7C15


def code_points(text: str) -> NDArray[np.uint32]:
    """The characters of a text as numbers."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def classify(letters: NDArray[Any], classes: Iterable[str]) -> NDArray[np.uint32]:
    """The number of each letter's class, counted from 1; 0 for a letter in none."""
    numbers = {ord(letter): n for n, members in enumerate(classes, 1) for letter in members}
    table = np.zeros(max(numbers, default=0) + 2, np.uint32)
    table[list(numbers)] = list(numbers.values())
    return table.take(letters, mode="clip")


class RollingHash:
    """64-bit hashes of any stretch of a row of symbols, at a cost that ignores its length."""

    def __init__(self, symbols: NDArray[Any]) -> None:
        powers = np.cumprod(np.full(len(symbols), _BASE, np.uint64))
        self._sums = np.append(np.uint64(0), np.cumsum(symbols.astype(np.uint64) * powers))
        self._undo = np.cumprod(np.full(len(symbols) + 1, pow(_BASE, -1, 1 << 64), np.uint64))

    def __call__(self, starts: Ints, stops: Ints) -> Hashes:
        return (self._sums.take(stops) - self._sums.take(starts)) * self._undo.take(starts)


class Words:
    """Plain words: lower case, composed and without stress marks.

    ``letters`` holds them all, with an edge before and after each. Word w is
    ``letters[starts[w]:stops[w]]``, and has the syllables ``offsets[w]`` to ``offsets[w + 1]``.
    Syllable s belongs to ``word[s]``, is its ``index[s]``-th, and has its nucleus at ``at[s]``.
    """

    def __init__(self, forms: Sequence[str], language: Language) -> None:
        self.forms, self.language = forms, language
        self.letters = code_points("\n".join(["", *forms, ""]))
        edges = np.flatnonzero(self.letters == EDGE)
        self.starts, self.stops = edges[:-1] + 1, edges[1:]
        kind = classify(self.letters, [language.vowels, language.syllabic, "\n"])
        before, after = np.roll(kind, 1), np.roll(kind, -1)
        syllabic = (kind == 2) & (before != 1) & (after != 1) & ((before == 0) | (after == 0))
        self.is_nucleus = (kind == 1) | syllabic
        self.at = np.flatnonzero(self.is_nucleus)
        self.nuclei_before = np.cumsum(self.is_nucleus) - self.is_nucleus
        self.offsets = self.nuclei_before[edges]
        self.counts = np.diff(self.offsets)
        self.word = np.repeat(np.arange(len(forms)), self.counts)
        self.index = np.arange(len(self.at)) - self.offsets[self.word]
        self.from_end = self.counts[self.word] - 1 - self.index

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, chosen: Ints) -> "Words":
        return Words([self.forms[place] for place in chosen.tolist()], self.language)

    @cached_property
    def spans(self) -> RollingHash:
        """Hashes of stretches of ``letters``."""
        return RollingHash(self.letters)

    @property
    def hashes(self) -> Hashes:
        """A hash of each word."""
        return self.spans(self.starts, self.stops)

    @cached_property
    def vowels(self) -> Ints:
        """Each syllable's nucleus, as its place in the language's ``nuclei``."""
        return classify(self.letters[self.at], self.language.nuclei).astype(np.int64) - 1

    @property
    def too_long(self) -> Mask:
        """Which words are past the limits."""
        return (self.stops - self.starts > MAX_LETTERS) | (self.counts > MAX_SYLLABLES)

    @property
    def inherently_stressed(self) -> Mask:
        """Which words have a letter that is stressed without a mark, such as ё."""
        return self.have(self.language.always_stressed.__contains__)

    @property
    def are_clitics(self) -> Mask:
        """Which words are on the language's lists of clitics."""
        return np.fromiter(
            map(self.language.clitic_kinds.__contains__, self.forms), bool, len(self)
        )

    @cached_property
    def alphabet(self) -> list[str]:
        """The characters that occur in the words."""
        return [chr(point) for point in np.flatnonzero(np.bincount(self.letters)) if point != EDGE]

    def have(self, test: Callable[[str], bool]) -> Mask:
        """Which words have a character that passes a test."""
        return self.any_letter(classify(self.letters, ["".join(filter(test, self.alphabet))]))

    def any_letter(self, values: NDArray[Any]) -> Mask:
        """Which words have a letter whose value, in an array like ``letters``, is not 0."""
        return np.logical_or.reduceat(values, self.starts)

    @property
    def have_other_marks(self) -> Mask:
        """Which words have a mark of another system, such as the tonemic one."""
        marks = set(self.language.other_marks)
        return self.have(lambda letter: not marks.isdisjoint(unicodedata.normalize("NFD", letter)))

    @property
    def have_non_letters(self) -> Mask:
        """Which words have a digit, punctuation or anything else that is no part of a word."""
        return self.have(self.language.is_non_letter)

    def kinds(self, patterns: Ints) -> Ints:
        """From a pattern for each word to a kind of stress for each syllable."""
        return patterns[self.word] >> BITS * self.index & (1 << BITS) - 1

    def patterns(self, kinds: NDArray[Any]) -> Ints:
        """From a kind of stress for each syllable to a pattern for each word."""
        patterns = np.zeros(len(self), np.int64)
        np.add.at(patterns, self.word, kinds.astype(np.int64) << BITS * self.index)
        return patterns


def ranges(firsts: Ints, sizes: Ints) -> Ints:
    """Runs of consecutive numbers, joined.

    >>> ranges(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    return np.arange(sizes.sum()) + (firsts - sizes.cumsum() + sizes).repeat(sizes)
