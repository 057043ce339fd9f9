"""The lexicon inside a model, for answering words that it has."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.stress.lexicons import Lexicon
from dialect_hub.stress.tags import Tags
from dialect_hub.stress.words import BITS, Hashes, Ints, Mask, Words, ranges

_MIN_WEIGHT = 0.01
# A part of speech that differs outweighs the rest. An attribute that one tag lacks counts least.
_CONFLICT, _OTHER_PART_OF_SPEECH = 4, 16
_MAX_RESTORED_LETTERS = 2


@dataclass(frozen=True)
class LexiconIndex:
    """The word whose hash is ``hashes[w]`` has ``sizes[w]`` entries, in order.

    An entry is a stress pattern and a tag.
    """

    hashes: Hashes
    sizes: Ints
    patterns: Ints
    tags: Tags

    @classmethod
    def of(cls, lexicon: Lexicon) -> "LexiconIndex":
        """All the rows of a lexicon."""
        codes, hashes = pd.factorize(lexicon.words.hashes)
        order = np.argsort(codes, kind="stable")
        return cls(hashes, np.bincount(codes), lexicon.patterns[order], lexicon.tags[order])

    @cached_property
    def _index(self) -> tuple["pd.Index[int]", Ints]:
        return pd.Index(self.hashes), np.cumsum(self.sizes) - self.sizes

    def lookup(self, words: Words, tags: Tags) -> tuple[Ints, Ints, NDArray[np.float64], Mask]:
        """The known words' readings: whose each is, its pattern, and its probability.

        The entries that fit a word's tag best share nearly all of it; without a tag, all do. The
        last array tells which words the lexicon has as the part of speech that their tag gives.
        """
        owners, entries, patterns, respelled = self._candidates(words)
        sizes = np.unique(owners, return_counts=True)[1]
        asked, listed = tags[owners], self.tags[entries]
        differs, both = asked != listed, (asked > 0) & (listed > 0)
        distance = differs.sum(axis=1) * asked.any(axis=1)
        distance += _CONFLICT * (differs & both).sum(axis=1)
        distance += _OTHER_PART_OF_SPEECH * (differs & both)[:, 0]
        distance = 2 * distance + respelled  # if the tags fit alike, the exact spelling wins
        fits = distance == np.minimum.reduceat(distance, sizes.cumsum() - sizes).repeat(sizes)
        codes, patterns = pd.factorize(patterns)
        reading, pairs = pd.factorize(owners * len(patterns) + codes)
        owner, pattern = np.divmod(pairs, max(len(patterns), 1))
        weights = np.maximum(np.bincount(reading, fits), _MIN_WEIGHT)
        same_class = np.bincount(owners, (both & ~differs)[:, 0], len(words)) > 0
        return owner, patterns[pattern], weights / np.bincount(owner, weights)[owner], same_class

    def _entries(self, words: Words) -> tuple[Ints, Ints]:
        """All the entries of the words: whose each is, and its number."""
        index, firsts = self._index
        places = index.get_indexer(pd.Index(words.hashes))
        found = np.flatnonzero(places >= 0)
        sizes = self.sizes[places[found]]
        return found.repeat(sizes), ranges(firsts[places[found]], sizes)

    def _candidates(self, words: Words) -> tuple[Ints, Ints, Ints, Mask]:
        """The entries of each word as it is spelled, and as it is with ё in place of е.

        Returns each entry's word, in order, its number, its pattern and whether it is respelled.
        """
        owners, entries = self._entries(words)
        origins, variants, implied = _spelling_variants(words)
        variant, further = self._entries(variants)
        patterns = self.patterns[further]
        # ё needs no mark, but the е in its place does, unless the primary stress is elsewhere.
        kinds = patterns[:, None] >> BITS * np.arange(variants.counts.max(initial=0))
        has_primary = (kinds % (1 << BITS) == 1).any(axis=1)
        is_free = patterns & implied[variant] * ((1 << BITS) - 1) == 0
        patterns = patterns | implied[variant] * (is_free & ~has_primary)
        order = np.argsort(both := np.append(owners, origins[variant]), kind="stable")
        patterns = np.append(self.patterns[entries], patterns)
        entries, respelled = np.append(entries, further), order >= len(owners)
        return both[order], entries[order], patterns[order], respelled


def _spelling_variants(words: Words) -> tuple[Ints, Words, Ints]:
    """The words with ё for one or two е: whose each variant is, and the stress that ё implies."""
    origins, forms, syllables = [], [], []
    for letter, base in words.language.printed_as.items():
        found = np.flatnonzero((words.letters[words.at] == ord(base)) & ~words.too_long[words.word])
        owners = words.word[found]
        offsets = words.at[found] - words.starts[owners]
        rows = zip(owners.tolist(), offsets.tolist(), words.index[found].tolist(), strict=True)
        for owner, group in itertools.groupby(rows, lambda row: row[0]):
            places = list(group)
            for count in range(1, _MAX_RESTORED_LETTERS + 1):
                for chosen in itertools.combinations(places, count):
                    form = words.forms[owner]
                    for _, offset, _ in chosen:
                        form = form[:offset] + letter + form[offset + 1 :]
                    origins.append(owner)
                    forms.append(form)
                    # Of two ё, the last has the primary stress.
                    syllables.append(chosen[-1][2] if form.rfind(letter) == offset else -1)
    implied = [1 << BITS * syllable if syllable >= 0 else 0 for syllable in syllables]
    return np.array(origins, np.int64), Words(forms, words.language), np.array(implied, np.int64)
