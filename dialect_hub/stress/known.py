"""The lexicon inside a model, for answering words that it has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.stress.lexicons import Lexicon
from dialect_hub.stress.tags import Tags
from dialect_hub.stress.words import Flags, Hashes, Ints, Words, ranges

_WORSE_FIT = 0.01
# A part of speech that differs outweighs the rest. An attribute that one tag lacks counts least.
_CONFLICT, _OTHER_PART_OF_SPEECH = 4, 16


@dataclass(frozen=True)
class KnownWords:
    """The word whose hash is ``hashes[w]`` has ``sizes[w]`` entries, in order.

    An entry is a stress pattern and a tag.
    """

    hashes: Hashes
    sizes: Ints
    patterns: Ints
    tags: Tags

    @classmethod
    def of(cls, lexicon: Lexicon) -> "KnownWords":
        """All the rows of a lexicon."""
        codes, hashes = pd.factorize(lexicon.words.hashes)
        order = np.argsort(codes, kind="stable")
        return cls(hashes, np.bincount(codes), lexicon.patterns[order], lexicon.tags[order])

    @cached_property
    def _index(self) -> tuple["pd.Index[int]", Ints]:
        return pd.Index(self.hashes), np.cumsum(self.sizes) - self.sizes

    def readings(self, words: Words, tags: Tags) -> tuple[Ints, Ints, NDArray[np.float64], Flags]:
        """The known words' readings: whose each is, its pattern, and its probability.

        The entries that fit a word's tag best share nearly all of it; without a tag, all do. The
        last array tells which words the lexicon has as the part of speech that their tag gives.
        """
        index, firsts = self._index
        places = index.get_indexer(pd.Index(words.hashes))
        found = np.flatnonzero(places >= 0)
        sizes = self.sizes[places[found]]
        entries, owners = ranges(firsts[places[found]], sizes), found.repeat(sizes)
        asked, listed = tags[owners], self.tags[entries]
        differs, both = asked != listed, (asked > 0) & (listed > 0)
        distance = differs.sum(axis=1) * asked.any(axis=1)
        distance += _CONFLICT * (differs & both).sum(axis=1)
        distance += _OTHER_PART_OF_SPEECH * (differs & both)[:, 0]
        fits = distance == np.minimum.reduceat(distance, sizes.cumsum() - sizes).repeat(sizes)
        codes, patterns = pd.factorize(self.patterns[entries])
        reading, pairs = pd.factorize(owners * len(patterns) + codes)
        owner, pattern = np.divmod(pairs, max(len(patterns), 1))
        weights = np.maximum(np.bincount(reading, fits), _WORSE_FIT)
        same_class = np.bincount(owners, (both & ~differs)[:, 0], len(words)) > 0
        return owner, patterns[pattern], weights / np.bincount(owner, weights)[owner], same_class
