"""Audio as callers hold it, turned into what ``decode`` reads: a path or a file's content."""

import io
import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dialect_hub.audio.decoding import Samples
from dialect_hub.errors import InputError, quoted

_RATES = range(1_000, 768_001)
_MAX_CHANNELS = 64


def as_source(audio: Any, sampling_rate: int | None = None) -> str | bytes:
    """A recording as a path or as a file's content.

    Parameters
    ----------
    audio
        A path; a file's content; a binary file object; samples in an array, a tensor or a list,
        with channels on either axis; ``{"array", "sampling_rate"}``; ``{"path", "bytes"}``; or
        the audio decoder of ``datasets``.
    sampling_rate
        In hertz. Bare samples need it. Audio that states its own rate keeps that.
    """
    if isinstance(audio, str | os.PathLike):
        return os.fsdecode(audio)
    if isinstance(audio, bytes | bytearray | memoryview):
        return bytes(audio)
    if isinstance(audio, Mapping):
        return _from_cell(audio, sampling_rate)
    if hasattr(audio, "get_all_samples"):
        decoded = audio.get_all_samples()
        return _as_wav(decoded.data, decoded.sample_rate)
    if hasattr(audio, "read"):
        return _content(audio)
    if hasattr(audio, "__array__") or isinstance(audio, list | tuple):
        return _as_wav(audio, sampling_rate)
    raise InputError(
        f"Audio cannot be given as {type(audio).__name__}. Give a path, bytes, a file object, "
        "an array or a tensor with its sampling_rate, or the audio cell of a dataset."
    )


def _from_cell(cell: Mapping[str, Any], sampling_rate: int | None) -> str | bytes:
    """The path beside samples or content is only a name. transformers calls samples ``raw``."""
    for key in ("array", "raw", "bytes", "path"):
        if cell.get(key) is not None:
            return as_source(cell[key], cell.get("sampling_rate") or sampling_rate)
    raise InputError(
        f"The audio has no 'array', 'bytes' or 'path' with a value. Its keys are {quoted(cell)}."
    )


def _content(file: Any) -> bytes:
    if isinstance(file, io.TextIOBase):
        raise InputError("The audio file is open as text. Open it with the mode 'rb'.")
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
    return bytes(file.read())


def _as_wav(samples: Any, sampling_rate: Any) -> bytes:
    """Samples go through the same resampler and mixer as a file's, and so give the same answer."""
    from scipy.io import wavfile  # slow to import

    frames = _frames(samples)
    if sampling_rate is None:
        raise InputError("Samples do not tell their rate. Give sampling_rate, in hertz.")
    if hasattr(sampling_rate, "item"):  # a formatted dataset wraps its numbers too
        sampling_rate = sampling_rate.item()
    if not isinstance(sampling_rate, Real) or sampling_rate not in _RATES:
        raise InputError(
            f"The sampling_rate is a whole number of hertz, such as 16000, not {sampling_rate!r}."
        )
    wavfile.write(file := io.BytesIO(), round(float(sampling_rate)), frames)
    return file.getvalue()


def _frames(samples: Any) -> Samples:
    """Floats of shape (samples, channels). The longer axis is time."""
    if hasattr(samples, "detach"):
        tensor = samples.detach().cpu()
        samples = tensor.float() if tensor.is_floating_point() else tensor  # NumPy has no bfloat16
    try:
        array = np.atleast_1d(np.squeeze(samples))
    except ValueError as error:
        raise InputError(
            "The samples are of uneven shape. Give one recording at a time."
        ) from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"Samples are real numbers, not {array.dtype.name}.")
    if not array.size:
        raise InputError("The audio holds no samples.")
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > _MAX_CHANNELS):
        raise InputError(
            f"An array of shape {array.shape} is not one recording. Give samples, or channels by "
            "samples."
        )
    frames = array.astype(np.float32)
    if array.dtype.kind != "f":
        bits = 16 if array.itemsize == 8 else 8 * array.itemsize  # Python's integers become int64
        frames = frames / 2 ** (bits - 1) - (array.dtype.kind == "u")
    return frames.T if len(frames) < frames.shape[-1] else frames
