"""The stored form of an utterance's encoder frames, at under two bits a value.

Each frame is scaled to unit variance. Each value is then rounded to one of five levels around its
dimension's mean in the utterance. Systems average many frames, so this costs them no accuracy.
Packed, a row is: the sizes, the stretches of speech, and then two zstd frames. One holds each
dimension's mean and deviation, and the other the codes, three to a byte.
"""

import itertools
import struct
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dialect_hub.errors import DialectHubError

_SIZES = struct.Struct("<HHHI")  # frames, dimensions, stretches, bytes of the first zstd frame
_STEP, _LEVELS, _PER_BYTE = 1.25, 5, 3
_PLACES = _LEVELS ** np.arange(_PER_BYTE)[::-1]
_VALUES = (np.arange(_LEVELS, dtype=np.float32) - _LEVELS // 2) * _STEP
_TRIPLES = np.array(list(itertools.product(_VALUES, repeat=_PER_BYTE)))
_SPREAD_STEPS_PER_OCTAVE, _LARGEST_SPREAD = 8, 256


class EncoderFrames(NamedTuple):
    """Frames of shape (frames, width), and the stretches of the utterance that they cover.

    ``stretches`` has a start and a stop in samples for each. The frames run through them in turn.
    """

    values: NDArray[np.float32]
    stretches: NDArray[np.intp]


def pack(frames: EncoderFrames) -> bytes:
    """The stored form of one frame or more."""
    if not np.isfinite(frames.values).all():
        raise DialectHubError("The encoder overflows. Run it in bfloat16 or float32.")
    values = frames.values - frames.values.mean(axis=1, keepdims=True)
    values /= values.std(axis=1, keepdims=True) + 1e-12
    centre = values.mean(axis=0).astype("<f2")
    values -= centre
    octaves = np.log2(_LARGEST_SPREAD / (values.std(axis=0) + 1e-12))
    spread = np.rint(octaves * _SPREAD_STEPS_PER_OCTAVE).clip(0, 255).astype(np.uint8)
    codes = np.rint(values / (_STEP * _deviations(spread))) + _LEVELS // 2
    codes = np.pad(codes.clip(0, _LEVELS - 1).ravel(), (0, -codes.size % _PER_BYTE))
    triples = (codes.reshape(-1, _PER_BYTE) @ _PLACES).astype(np.uint8)
    head, body = (
        pa.compress(part, "zstd", asbytes=True)
        for part in (centre.tobytes() + spread.tobytes(), triples.tobytes())
    )
    sizes = _SIZES.pack(*values.shape, len(frames.stretches), len(head))
    return b"".join([sizes, frames.stretches.astype("<u4").tobytes(), head, body])


def unpack(packed: bytes) -> EncoderFrames:
    """Read the stored form."""
    try:
        return _unpack(packed)
    except (struct.error, OSError, ValueError, IndexError, pa.ArrowException) as error:
        raise DialectHubError(
            f"A row's encoder frames are damaged ({error}). Embed the audio into a new folder."
        ) from error


def _unpack(packed: bytes) -> EncoderFrames:
    count, width, stretches, head_bytes = _SIZES.unpack_from(packed)
    bounds = np.frombuffer(packed, "<u4", 2 * stretches, _SIZES.size)
    start = _SIZES.size + bounds.nbytes
    head = pa.decompress(packed[start : start + head_bytes], 3 * width, "zstd")
    body = pa.decompress(packed[start + head_bytes :], -(-count * width // _PER_BYTE), "zstd")
    centre = np.frombuffer(head, "<f2", width).astype(np.float32)
    if not count * width or not np.isfinite(centre).all():
        raise ValueError("they are empty or not finite")
    values = _TRIPLES.take(np.frombuffer(body, np.uint8), axis=0)
    values = values.ravel()[: count * width].reshape(count, width)
    values -= values.mean(axis=0)  # the stored mean is exact, and rounding must not move it
    values *= _deviations(np.frombuffer(head, np.uint8, offset=2 * width))
    values += centre
    return EncoderFrames(values, bounds.reshape(-1, 2).astype(np.intp))


def _deviations(spread: NDArray[np.uint8]) -> NDArray[np.float32]:
    return _LARGEST_SPREAD * np.exp2(spread / np.float32(-_SPREAD_STEPS_PER_OCTAVE))
