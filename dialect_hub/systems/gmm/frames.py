"""From an utterance's 13 cepstra to the frames that a mixture models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]
FEATURES = ("sdc", "mfcc", "deltas")
# c0 is the sum of 24 log powers over the root of 24, so this is 30 dB.
_SILENCE_BELOW_PEAK = 3 * np.log(10) * np.sqrt(24)
_MIN_FRAMES = 10


def make_frames(cepstra: NDArray[np.floating], features: str, sdc: Sequence[int]) -> Frames:
    """Add the features, drop frames 30 dB below the loud ones, and normalize mean and variance."""
    cepstra = np.asarray(cepstra, np.float32)
    if features == "sdc":
        frames = np.hstack([cepstra[:, : sdc[0]], shifted_deltas(cepstra, *sdc)])
    elif features == "deltas":
        frames = np.hstack([cepstra, first := deltas(cepstra), deltas(first)])
    else:
        frames = cepstra
    if len(frames) >= _MIN_FRAMES:
        loud = np.sort(cepstra[:, 0])[len(frames) * 19 // 20]
        frames = frames[cepstra[:, 0] > loud - _SILENCE_BELOW_PEAK]
    if len(frames) < _MIN_FRAMES:
        return frames[:0]
    return (frames - frames.mean(axis=0)) / (frames.std(axis=0) + np.float32(1e-5))


def shifted_deltas(cepstra: Frames, count: int, spread: int, shift: int, blocks: int) -> Frames:
    """Block i of frame t is ``c[t + i * shift + spread] - c[t + i * shift - spread]``."""
    times = np.arange(len(cepstra))[:, None] + shift * np.arange(blocks)
    change = _at(cepstra[:, :count], times + spread) - _at(cepstra[:, :count], times - spread)
    return change.reshape(len(cepstra), count * blocks)


def deltas(values: Frames) -> Frames:
    """The slope of a line through five frames."""
    times = np.arange(len(values))
    near, far = (_at(values, times + n) - _at(values, times - n) for n in (1, 2))
    return (near + 2 * far) / np.float32(10)


def _at(values: Frames, times: NDArray[np.intp]) -> Frames:
    return values.take(times, axis=0, mode="clip")
