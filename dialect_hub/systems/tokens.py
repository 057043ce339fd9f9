"""Transcriptions as one flat array of symbol numbers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

BOUNDARY = 0
"""The number of the symbol between words, and at both ends of every utterance."""

BOUNDARY_SYMBOL = {"phones": "|", "characters": " ", "words": " "}


class Tokens(NamedTuple):
    """Row ``i`` is ``ids[offsets[i]:offsets[i + 1]]``. Unknown symbols are -1."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    symbols: list[str]


def tokenize(lines: "pd.Series[Any]", unit: str, symbols: list[str] | None = None) -> Tokens:
    """Split into characters, or at spaces, and number the parts by ``symbols`` or a new list.

    Case is kept, and composed and decomposed letters are the same. A row begins and ends with
    one boundary, unless it has nothing else: then it is empty.
    """
    array = pa.chunked_array(pa.array(lines.fillna(""), pa.large_string())).combine_chunks()
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.utf8_normalize(array, "NFC")))
    codes, offsets, found = _characters(words) if unit == "characters" else _spaced(words)
    boundary = BOUNDARY_SYMBOL[unit]
    if symbols is None:
        symbols = [boundary, *sorted(set(found) - {boundary, ""})]
    number = {symbol: index for index, symbol in enumerate(symbols)} | {"": BOUNDARY}
    ids = np.array([number.get(symbol, -1) for symbol in found], np.int32)[codes]

    # Put a boundary at both ends of each row, then keep one of each run of boundaries.
    ids = np.insert(ids, np.repeat(offsets, 2)[1:-1], BOUNDARY)
    offsets = offsets + 2 * np.arange(len(offsets))
    keep = ids != BOUNDARY
    keep[1:] |= keep[:-1].copy()
    starts = offsets[:-1]
    lengths = np.add.reduceat(keep, starts, dtype=np.int64) if len(starts) else starts
    keep[starts] = lengths > 0
    return Tokens(ids[keep], np.concatenate([[0], np.cumsum(lengths + (lengths > 0))]), symbols)


def _spaced(words: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.int64], list[str]]:
    encoded = words.flatten().dictionary_encode()
    offsets = words.offsets.to_numpy().astype(np.int64)
    return encoded.indices.to_numpy(), offsets, encoded.dictionary.to_pylist()


def _characters(words: pa.Array) -> tuple[NDArray[np.integer], NDArray[np.int64], list[str]]:
    lines = pc.binary_join(words, pa.scalar(" ", pa.large_string()))
    points = np.frombuffer("".join(lines.to_pylist()).encode("utf-32-le"), np.uint32)
    codes, distinct = pd.factorize(points)
    offsets = np.concatenate([[0], np.cumsum(pc.utf8_length(lines).to_numpy(), dtype=np.int64)])
    return codes, offsets, [chr(point) for point in distinct]
