"""The features of a syllable. Each template gives it one 64-bit key.

Stored models hold these keys, so a change here needs a new format version.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_hub.stress import morphs
from dialect_hub.stress.tags import ATTRIBUTES, Tags
from dialect_hub.stress.words import EDGE, Hashes, Ints, RollingHash, Words, classify

TEMPLATES, TAGGED = 70, 7
"""The number of templates, and how many of them, at the end, need a tag."""

_HASH_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_WINDOWS = {0: range(5), 1: range(4), 2: range(4), 3: range(1)}  # letters left: letters right
_INFLECTION = [ATTRIBUTES.index(name) for name in ("pos", "case", "number", "person", "form")]
_PLACES = 6


def templates(words: Words, tags: Tags) -> Iterator[Hashes]:
    """For each template, the key of every syllable."""
    syllables = _Syllables(words)
    yield from syllables.by_letters()
    yield from syllables.by_shape()
    yield from syllables.by_morphs()
    yield from syllables.by_tags(tags)


def one_hot_features(words: Words) -> NDArray[np.bool_]:
    """One-hot columns: a syllable's place from either end of the word, and its nucleus."""
    places, nuclei = np.eye(_PLACES, dtype=bool), np.eye(len(words.language.nuclei), dtype=bool)
    ends = [places.take(place, axis=0, mode="clip") for place in (words.index, words.from_end)]
    return np.hstack([*ends, nuclei.take(words.vowels, axis=0)])


def _key(*parts: NDArray[Any]) -> Hashes:
    mixed = parts[0].astype(np.uint64)
    for part in parts[1:]:
        mixed *= _HASH_MULTIPLIER
        mixed += part.astype(np.uint64, copy=False)
    return mixed


class _Syllables:
    """Each syllable's surroundings. ``start`` and ``stop`` take in the word's edges.

    The stem is the word less its ending. Counting from its end gives a lemma's forms the same keys.
    """

    def __init__(self, words: Words) -> None:
        self.words, self.letters, self.at, self.index = words, words.spans, words.at, words.index
        self.bounds = morphs.segment(words).take(words.word, axis=1)
        self.start, self.stop, self.stem = self.bounds[0] - 1, self.bounds[-1] + 1, self.bounds[-2]
        self.number, self.vowel = np.arange(len(words.at)), words.letters[words.at]
        self.in_stem = words.nuclei_before[self.stem] - self.number
        self.to_stem = np.maximum(self.stem, self.at + 1)
        self.morph = (self.at >= self.bounds[1:-1]).sum(axis=0)
        self.morph_stop = self.bounds[self.morph + 1, self.number]
        self.in_morph = words.nuclei_before[self.morph_stop] - self.number
        self.root = self.bounds[morphs.ROOT], self.bounds[morphs.ROOT + 1]
        self.root_size = words.nuclei_before[self.root[1]] - words.nuclei_before[self.root[0]]
        self.vowels = RollingHash(self.vowel)

    def left(self, letters: int, of: Ints | None = None) -> Ints:
        return np.maximum((self.at if of is None else of) - letters, self.start)

    def right(self, letters: int) -> Ints:
        return np.minimum(self.at + letters + 1, self.stop)

    def before(self, place: Ints, letters: int) -> Hashes:
        return self.letters(self.left(letters, place), place)

    def by_letters(self) -> Iterator[Hashes]:
        letters, left, right, index = self.letters, self.left, self.right, self.index
        yield _key(self.words.inherently_stressed[self.words.word])
        yield _key(index, self.words.from_end)
        yield _key(index, self.in_stem, self.vowel)
        yield from (letters(left(a), right(b)) for a, many in _WINDOWS.items() for b in many)
        for a, b in ((0, 1), (0, 2), (1, 1)):
            yield _key(letters(left(a), right(b)), self.in_stem)
        yield _key(letters(left(1), right(0)), index)
        yield from (letters(left(a), self.stop) for a in (0, 1))
        yield from (_key(letters(left(a), self.to_stem), self.in_stem) for a in (-1, 0, 1, 2))
        yield from (letters(self.start, right(b)) for b in range(4))
        for length in (1, 2, 3, 4):
            yield _key(self.before(self.stop, length + 1), self.words.from_end)
            yield _key(self.before(self.stem, length), self.in_stem)
        yield _key(self.before(self.stem, 2), self.in_stem, index)
        for length in (2, 3):
            yield _key(letters(self.start, np.minimum(self.start + length + 1, self.stop)), index)

    def by_shape(self) -> Iterator[Hashes]:
        """Letters as classes of sounds, which carry over to roots that were never seen."""
        words, at, vowel = self.words, self.at, self.vowel
        edge = words.letters == EDGE

        def classes(attribute: str, keep: NDArray[np.bool_]) -> RollingHash:
            members = words.language.sounds.get(attribute, {}).values()
            return RollingHash(np.where(keep, words.letters, classify(words.letters, members) + 11))

        manner, sonority = classes("manner", edge), classes("sonority", edge | words.is_nucleus)
        skeleton = classes("", edge | words.is_nucleus)
        shape = RollingHash(words.is_nucleus + 2 * edge + 1)
        for spans, a, b in ((sonority, 0, 4), (manner, 0, 2), (manner, 1, 1), (skeleton, 2, 2)):
            yield _key(spans(self.left(a), self.right(b)), vowel)
        for spans in (shape, manner, skeleton):
            yield _key(spans(at, self.to_stem), vowel, self.in_stem)
        yield _key(sonority(self.start, at), vowel)
        yield _key(shape(self.start, self.stem), self.index)
        yield _key(
            shape(*self.root), self.morph, self.in_morph, self.letters(self.root[1], self.stem)
        )
        yield self.vowels(self.number, words.offsets[words.word + 1])

    def by_morphs(self) -> Iterator[Hashes]:
        letters, stop, (root_start, root_stop) = self.letters, self.morph_stop, self.root
        start = self.bounds[self.morph, self.number]
        # -1 is a prefix, 0 the root, 1 a suffix and 2 the ending. Only affixes go by their letters.
        role = np.sign(self.morph - morphs.ROOT) + (self.at >= self.stem)
        own = _key(letters(start, stop) * (abs(role) == 1), role, self.in_morph)
        following = letters(stop, np.where(self.bounds > stop, self.bounds, self.stop).min(axis=0))
        suffixed = _key(own, letters(np.clip(stop, root_stop, self.stem), self.stem))
        yield from (own, suffixed, _key(own, following * ((stop < self.stem) & (role >= 0))))
        yield _key(own, letters(*self.root))
        yield _key(own, letters(self.start, np.minimum(start, root_start)))
        yield from (_key(suffixed, more) for more in (self.root_size, self.vowel))
        yield from (_key(suffixed, self.before(root_stop, length)) for length in (1, 2))
        yield _key(suffixed, self.vowels(*(self.words.nuclei_before[end] for end in self.root)))

    def by_tags(self, tags: Tags) -> Iterator[Hashes]:
        pos, tag = tags[self.words.word, 0], _key(*tags[:, _INFLECTION].T)[self.words.word]
        filled = _key(*(np.diff(self.bounds, axis=0) > 0))
        yield _key(pos, self.index, self.in_stem)
        yield _key(pos, self.letters(self.at, self.to_stem), self.in_stem)
        yield _key(pos, self.before(self.stem, 2), self.in_stem)
        yield _key(pos, filled, self.morph, self.in_morph, self.root_size)
        yield _key(tag, self.before(self.stop, 3), self.words.from_end)
        yield _key(tag, self.letters(self.at, self.stop))
        yield _key(tag, self.letters(self.stem, self.stop), self.in_stem)
