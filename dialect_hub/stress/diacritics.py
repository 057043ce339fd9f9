"""Taking stress marks off words, and putting them on."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dialect_hub.stress.language import Language
from dialect_hub.stress.words import EDGE, Ints, Words, classify, code_points

COMBINING, SOFT_HYPHEN = "\u0300-\u036f", "\xad"
# Control characters stand in for the marks, so that composing leaves them apart from the letters.
_PLACEHOLDERS = "\x01\x02\x03\x04\x05\x06\x07"


def strip_marks(spellings: Sequence[str], language: Language) -> tuple[Words, NDArray[np.uint8]]:
    """The plain words, and for each of their ``letters`` the number of its mark, or 0.

    An accent is a stress mark only on a letter that can be stressed: ć and ќ stay letters.
    """
    text = "\n".join(["", *spellings, ""]).lower().replace(SOFT_HYPHEN, "")
    text = unicodedata.normalize("NFD", re.sub(f"[{_PLACEHOLDERS}]", "\ufffd", text))
    carriers = re.escape(unicodedata.normalize("NFD", language.nuclei))
    for mark, placeholder in zip(language.marks, _PLACEHOLDERS, strict=False):
        text = re.sub(f"{mark}(?<=[{carriers}{COMBINING}{_PLACEHOLDERS}].)", placeholder, text)
    for joiner in language.joiners[1:]:
        text = text.replace(joiner, language.joiners[0])
    points = code_points(unicodedata.normalize("NFC", text))
    is_mark = (points > 0) & (points <= len(_PLACEHOLDERS))
    letters, marks = points[~is_mark], np.flatnonzero(is_mark)
    kinds = np.zeros(len(letters), np.uint8)
    kinds[marks - np.arange(len(marks)) - 1] = points[marks]
    return Words(_decode(letters).split("\n")[1:-1], language), kinds


def insert_marks(
    spellings: Sequence[str], words: Words, patterns: Ints, decomposed: bool = False
) -> list[str]:
    """Mark the spellings that ``words`` was made from. No other character changes.

    A mark and its letter become one character where Unicode has one, unless ``decomposed``.
    """
    kinds = words.kinds(patterns)
    stressed = np.flatnonzero(kinds)
    points = code_points("\n".join(["", *spellings, ""]))
    # Whatever its case and composition, a word's nth letter is the nth of its plain form.
    plain, spelled, word = _letters(words.letters), _letters(points), words.word[stressed]
    nth = np.searchsorted(plain, words.at[stressed]) - np.searchsorted(plain, words.starts[word])
    at = spelled[np.flatnonzero(points[spelled] == EDGE)[word] + 1 + nth]
    bases = np.flatnonzero((points < 0x300) | (points > 0x36F))
    after = bases[np.searchsorted(bases, at) + 1]
    marks = code_points("".join(words.language.marks))[kinds[stressed] - 1]
    if not decomposed:
        pairs, pair = np.unique(
            points[after - 1].astype(np.int64) << 32 | marks, return_inverse=True
        )
        joined = [unicodedata.normalize("NFC", chr(p >> 32) + chr(p % (1 << 32))) for p in pairs]
        single = np.array([ord(both) if len(both) == 1 else 0 for both in joined], np.uint32)[pair]
        points = points.copy()
        points[after[single > 0] - 1] = single[single > 0]
        after, marks = after[single == 0], marks[single == 0]
    return _decode(np.insert(points, after, marks)).split("\n")[1:-1]


def _letters(points: NDArray[np.uint32]) -> Ints:
    """The places of the characters that neither combine nor vanish when words are made plain."""
    present = map(chr, np.flatnonzero(np.bincount(points)))
    combining = "".join(c for c in present if unicodedata.category(c).startswith("M"))
    return np.flatnonzero(classify(points, [combining + SOFT_HYPHEN]) == 0)


def _decode(points: NDArray[np.uint32]) -> str:
    return points.tobytes().decode("utf-32-le", "surrogatepass")
