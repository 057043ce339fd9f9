"""How each phone of an utterance was pronounced, in about 8 kB.

A phone state is a recognizer's hidden state, averaged over the frames of one token. A row's
states are stored at four bits a value, as distances from the row's own mean in half standard
deviations. Packed, they are: the sizes, the tokens, and then one zstd frame that holds each
token's count of frames, each dimension's mean and deviation, and the codes.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.errors import DialectHubError

_SIZES = struct.Struct("<HHI")  # tokens, dimensions, bytes of the tokens' text
_STEP, _LEVELS = 0.5, 16
_LARGEST = float(np.finfo(np.float16).max)
_VALUES = ((np.arange(_LEVELS) - _LEVELS // 2 + 0.5) * _STEP).astype(np.float32)
_PAIRS = np.stack([np.tile(_VALUES, _LEVELS), np.repeat(_VALUES, _LEVELS)], axis=1)


class PhoneStates(NamedTuple):
    """Distinct tokens, the frames of each, and their mean states of shape (tokens, dimensions)."""

    tokens: list[str]
    frames: NDArray[np.integer]
    means: NDArray[np.float32]


def pool(
    ids: NDArray[np.integer], hidden: NDArray[np.float32], tokens: Sequence[str], blank: int
) -> PhoneStates:
    """Average frames by token. A blank frame counts for the token before it, or else after it."""
    padded = np.concatenate([[blank], ids, [blank]])
    owner = np.where(ids != blank, ids, np.where(padded[:-2] != blank, padded[:-2], padded[2:]))
    frames = np.flatnonzero(owner != blank)
    frames = frames[np.argsort(owner[frames], kind="stable")]
    present, counts = np.unique(owner[frames], return_counts=True)
    weights = np.repeat(1 / counts, counts).astype(np.float32)
    ends = np.concatenate([[0], np.cumsum(counts)])
    means = sparse.csr_array((weights, frames, ends), (len(present), len(ids))) @ hidden
    return PhoneStates([tokens[token] for token in present], counts, means)


def pack(states: PhoneStates) -> bytes | None:
    """The stored form, or None where there are no phones."""
    if not states.tokens:
        return None
    centre = states.means.mean(axis=0).clip(-_LARGEST, _LARGEST).astype("<f2")
    distances = states.means - centre.astype(np.float32)
    spread = np.sqrt(np.square(distances).mean(axis=0)).clip(1e-4, _LARGEST).astype("<f2")
    distances /= _STEP * spread.astype(np.float32)
    codes = (distances + _LEVELS // 2).clip(0, _LEVELS - 1).astype(np.uint8).ravel()
    codes = np.append(codes, codes[: len(codes) % 2])
    parts = (states.frames.astype("<u2"), centre, spread, codes[::2] | codes[1::2] << 4)
    body = pa.compress(b"".join(part.tobytes() for part in parts), "zstd", asbytes=True)
    text = " ".join(states.tokens).encode()
    return _SIZES.pack(*states.means.shape, len(text)) + text + body


def unpack(packed: bytes | pa.Buffer) -> PhoneStates:
    """Read the stored form."""
    try:
        return _unpack(bytes(packed))
    except (struct.error, OSError, ValueError, pa.ArrowException) as error:
        raise DialectHubError(
            f"A row's phone states are damaged ({error}). Transcribe into a new folder."
        ) from error


def _unpack(packed: bytes) -> PhoneStates:
    count, width, text = _SIZES.unpack_from(packed)
    tokens = packed[_SIZES.size : _SIZES.size + text].decode().split(" ")
    if len(tokens) != count:
        raise ValueError("their tokens are miscounted")
    start, head = _SIZES.size + text, 2 * count + 4 * width
    body = pa.decompress(packed[start:], head + (count * width + 1) // 2, "zstd", asbytes=True)
    centre, spread = np.frombuffer(body, "<f2", 2 * width, 2 * count).astype("f").reshape(2, -1)
    means = _PAIRS.take(np.frombuffer(body, np.uint8, offset=head), axis=0)
    means = means.ravel()[: count * width].reshape(count, width)
    means *= spread
    means += centre
    return PhoneStates(tokens, np.frombuffer(body, "<u2", count), means)
