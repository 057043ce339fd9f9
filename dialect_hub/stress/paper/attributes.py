"""The paper's three sets of nominal attributes, for each syllable."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.stress import morphs
from dialect_hub.stress.lexicons import Lexicon
from dialect_hub.stress.paper.nominal import Codes
from dialect_hub.stress.tags import ATTRIBUTES
from dialect_hub.stress.words import Hashes, Words, classify

ATTRIBUTE_SETS = ("context", "word", "morphology")
_MORPHOLOGY = ("pos", "gender", "case", "number", "person", "tense", "degree")
_MAX_SYLLABLES = 9


class Attributes:
    """Describes syllables by small numbers. The affixes and their classes come from ``training``.

    A prefix's class is the syllable, counted from the start, on which most training families with
    that prefix have their first stress. A suffix's is the same for the last stress, from the end.
    """

    def __init__(self, attribute_set: str, training: Lexicon) -> None:
        self._depth = ATTRIBUTE_SETS.index(attribute_set)
        words = training.words
        stressed = words.kinds(training.patterns) > 0
        self._classes = []
        for affix, place in zip(_affixes(words), (words.index, words.from_end), strict=True):
            rows = pd.DataFrame({"affix": affix, "family": training.families})
            rows["place"] = pd.Series(place[stressed]).groupby(words.word[stressed]).min()
            votes = rows[affix != 0].dropna().drop_duplicates().groupby(["affix", "place"]).size()
            commonest = votes.sort_values(kind="stable").reset_index().groupby("affix")["place"]
            self._classes.append(commonest.last().astype(int))

    def __call__(self, lexicon: Lexicon) -> NDArray[np.int16]:
        """A row for each syllable, with 54, 66 or 73 attributes in a built-in language."""
        words = lexicon.words
        columns = _context(words)
        if self._depth >= 1:
            columns += self._word_attributes(words)
        if self._depth >= 2:
            columns += [lexicon.tags[words.word, ATTRIBUTES.index(name)] for name in _MORPHOLOGY]
        return np.stack(columns, axis=1, dtype=np.int16)

    def _word_attributes(self, words: Words) -> list[Codes]:
        by_word = [np.minimum(words.counts, _MAX_SYLLABLES)]
        for affix, classes in zip(_affixes(words), self._classes, strict=True):
            number = classes.index.get_indexer(pd.Index(affix))
            by_word += [number + 1, np.append(classes, -1)[number] + 1]
        kinds = pd.Index([words.language.clitic_kinds.get(form, "") for form in words.forms])
        by_word += [
            words.are_clitics * 1,
            pd.Index(["proclitic", "enclitic"]).get_indexer(kinds) + 1,
        ]
        columns = [
            *(column[words.word] for column in by_word),
            np.minimum(words.index, _MAX_SYLLABLES),
        ]
        for shift in (-2, -1, 1, 2):
            inside = (words.index + shift >= 0) & (words.from_end >= shift)
            columns.append((np.roll(words.vowels, -shift) + 1) * inside)
        return columns


def _context(words: Words) -> list[Codes]:
    """Three letters either side: vowel or not, which vowel, and each of the language's sounds."""
    language = words.language
    attributes = [
        classify(words.letters, [language.vowels]) + 1,
        classify(words.letters, language.vowels),
        *(classify(words.letters, classes.values()) for classes in language.sounds.values()),
    ]
    columns: list[Codes] = []
    for shift in (-3, -2, -1, 1, 2, 3):
        at = words.at + shift
        inside = (at >= words.starts[words.word]) & (at < words.stops[words.word])
        columns += [values.take(at, mode="clip").astype(np.int16) * inside for values in attributes]
    return columns


def _affixes(words: Words) -> tuple[Hashes, Hashes]:
    """Each word's first prefix, and its last suffix with the ending; 0 where it has none."""
    bounds = morphs.segment(words)
    return words.spans(bounds[0], bounds[1]), words.spans(bounds[-3], bounds[-1])
