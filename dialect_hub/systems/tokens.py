"""Transcriptions as one flat array of symbol numbers."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

BOUNDARY = 0
"""The number of the symbol between words, and at both ends of every utterance."""

_LONGEST_SYMBOL = 50  # every stored symbol takes the room of the longest
BOUNDARY_SYMBOL = {"phones": "|", "characters": " ", "letters": " ", "words": " "}
BY_CHARACTER = ("characters", "letters")
_DIACRITICS = re.compile("[\u0300-\u036f]")
_LOOSE_DIACRITIC = -2  # one that is no part of a composed character


class Tokens(NamedTuple):
    """Row ``i`` is ``ids[offsets[i]:offsets[i + 1]]``. Unknown symbols are -1."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    symbols: NDArray[np.str_]
    confidences: NDArray[np.float32] | None = None
    parts: NDArray[np.intp] | None = None

    def of(self, rows: slice) -> "Tokens":
        """Some consecutive rows."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        span = slice(offsets[0], offsets[-1])
        sure = None if self.confidences is None else self.confidences[span]
        return Tokens(self.ids[span], offsets - offsets[0], self.symbols, sure)


def split_parts(lines: "pd.Series[Any]") -> pa.Array:
    """What stands between the spaces of each line, composed. An empty line has one empty part."""
    return _split(pc.utf8_normalize(_as_array(lines), "NFC"))


def tokenize(
    lines: "pd.Series[Any]",
    unit: str,
    symbols: NDArray[np.str_] | None = None,
    confidences: "pd.Series[Any] | None" = None,
    traced: bool = False,
) -> Tokens:
    """Split into characters, or at spaces, and number the parts by ``symbols`` or a new list.

    Composed and decomposed letters are the same. Case counts, except that given ``symbols``, a
    line of text in capitals is read in small letters, and a letter that is known only in the other
    case is read in that case. A row begins and ends with one boundary, unless it has nothing else:
    then it is empty. ``confidences`` has a list for each row, with a number for each phone. With
    ``traced``, ``parts`` tells which of all the ``split_parts`` each token comes from.

    ``letters`` are characters without their diacritics, where a doubled one counts once.
    Transcribers differ most in how they mark the quality and the length of a sound.
    """
    array, fold_case = _as_array(lines), symbols is not None and unit != "phones"
    capitals = pc.utf8_is_upper(array) if fold_case else None
    if capitals and capitals.true_count and np.strings.islower(symbols).any():  # type: ignore[arg-type]
        array = pc.if_else(capitals, pc.utf8_lower(array), array)
    if traced:  # with single spaces, each part's place follows from the lengths of those before
        array = pc.binary_join(words := split_parts(lines), pa.scalar(" ", array.type))
    codes, offsets, found = _characters(array) if unit in BY_CHARACTER else _spaced(array)
    if unit == "letters":
        found = [_without_diacritics(character) for character in found]
    boundary = BOUNDARY_SYMBOL[unit]
    if symbols is None:
        usable = {one for one in found if 0 < len(one) <= _LONGEST_SYMBOL and "\0" not in one}
        symbols = np.array([boundary, *sorted(usable - {boundary})])
    numbers = _numbers(found, symbols)
    for other_case in (str.lower, str.upper) if fold_case else ():
        if len(unknown := np.flatnonzero(numbers < 0)):
            numbers[unknown] = _numbers([other_case(found[n]) for n in unknown], symbols)
    if unit == "letters":
        numbers[[not letter for letter in found]] = _LOOSE_DIACRITIC
    ids = numbers.take(codes)

    # Put a boundary at both ends of each row, then keep one of each run of boundaries.
    sure = None if confidences is None else _flat(confidences, offsets)
    offsets = offsets + 2 * np.arange(len(offsets))
    inside = np.ones(offsets[-1], bool)
    inside[offsets[:-1]] = inside[offsets[1:] - 1] = False
    ids = _pad(ids, inside, BOUNDARY)
    sure = None if sure is None else _pad(sure, inside, 1)
    keep = _without_doubles(ids) if unit == "letters" else _without_double_boundaries(ids)
    starts = offsets[:-1]
    lengths = np.add.reduceat(keep, starts, dtype=np.int64) if len(starts) else starts
    keep[starts] = lengths > 0
    offsets = np.concatenate([[0], np.cumsum(lengths + (lengths > 0))])
    sure = None if sure is None else sure[keep]
    parts = _trace(words, unit, inside)[keep] if traced else None
    return Tokens(ids[keep], offsets, symbols, sure, parts)


def _pad(values: NDArray[Any], inside: NDArray[np.bool_], edges: Any) -> NDArray[Any]:
    """The values where ``inside`` is set, and ``edges`` elsewhere."""
    padded = np.empty(len(inside), values.dtype)
    padded[inside], padded[~inside] = values, edges
    return padded


def _without_diacritics(character: str) -> str:
    return unicodedata.normalize(
        "NFC", _DIACRITICS.sub("", unicodedata.normalize("NFD", character))
    )


def _without_double_boundaries(ids: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Which tokens are no boundary, or follow one that is none."""
    keep: NDArray[np.bool_] = ids != BOUNDARY
    keep[1:] |= keep[:-1].copy()
    return keep


def _without_doubles(ids: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Which tokens are unknown, or differ from the one before. Loose diacritics are passed over."""
    keep: NDArray[np.bool_] = ids != _LOOSE_DIACRITIC
    letters = ids[keep]
    keep[keep] = (np.diff(letters, prepend=np.int32(BOUNDARY)) != 0) | (letters < 0)
    return keep


def _numbers(found: list[str], symbols: NDArray[np.str_]) -> NDArray[np.int32]:
    """Each one's place among the symbols, which are sorted after the boundary."""
    wanted = np.array(found, symbols.dtype)
    places = np.minimum(np.searchsorted(symbols[1:], wanted) + 1, len(symbols) - 1)
    places[(wanted == symbols[BOUNDARY]) | (wanted == "")] = BOUNDARY
    whole = np.strings.str_len(wanted) == np.array([len(one) for one in found], int)
    known = whole & ((symbols[places] == wanted) | (wanted == ""))
    return np.where(known, places, -1).astype(np.int32)


def _trace(words: pa.Array, unit: str, inside: NDArray[np.bool_]) -> NDArray[Any]:
    """Each token's part. A row's boundaries go with its first and its last part."""
    offsets = words.offsets.to_numpy()
    parts = np.arange(offsets[-1])
    if unit in BY_CHARACTER:  # a space goes with the word before it
        lengths = pc.utf8_length(words.flatten()).to_numpy() + 1
        lengths[offsets[1:] - 1] -= 1
        parts = np.repeat(parts, lengths)
    return _pad(parts, inside, np.column_stack([offsets[:-1], offsets[1:] - 1]).ravel())


def _flat(confidences: "pd.Series[Any]", offsets: NDArray[np.int64]) -> NDArray[np.float32]:
    """A number for each token. It is 1 where the recognizer gave none or phones were edited."""
    lists = pa.chunked_array(
        pa.array(confidences, pa.list_(pa.float32()), from_pandas=True)
    ).combine_chunks()
    fits = lists.value_lengths().fill_null(0).to_numpy() == np.diff(offsets)
    flat = np.ones(offsets[-1], np.float32)
    flat[np.repeat(fits, np.diff(offsets))] = (
        lists.filter(fits).flatten().to_numpy(zero_copy_only=False)
    )
    return np.nan_to_num(flat, nan=1)


def _as_array(lines: "pd.Series[Any]") -> pa.Array:
    return pa.chunked_array(pa.array(lines, pa.large_string())).combine_chunks().fill_null("")


def _split(lines: pa.Array) -> pa.Array:
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))


def _spaced(lines: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.int64], list[str]]:
    words = _split(lines)
    encoded = words.flatten().dictionary_encode()
    found = [unicodedata.normalize("NFC", word) for word in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy(), words.offsets.to_numpy().astype(np.int64), found


def _characters(lines: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.int64], list[str]]:
    composed = [unicodedata.normalize("NFC", line) for line in lines.to_numpy(False)]
    points = np.frombuffer("".join(composed).encode("utf-32-le"), np.uint32)
    distinct = np.flatnonzero(seen := np.bincount(points) > 0)
    found = [" " if chr(point).isspace() else chr(point) for point in distinct]
    offsets = np.cumsum([0, *map(len, composed)], dtype=np.int64)
    return (np.cumsum(seen, dtype=np.int32) - 1)[points], offsets, found
