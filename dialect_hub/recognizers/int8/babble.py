"""Speech-like sound made from a seed, for measuring the range of a network's activations.

It stands in for calibration recordings, so that a quantized recognizer depends on its
checkpoint alone and gives every corpus the same phones.
"""

import numpy as np
from numpy.typing import NDArray

_RATE = 16_000


def babble(seconds: float, seed: int) -> NDArray[np.float32]:
    """Random vowels, fricatives and pauses of one voice, in light noise, at 16 kHz."""
    random = np.random.default_rng(seed)
    size = int(seconds * _RATE)
    sound = np.zeros(size + _RATE)
    pitch = random.uniform(90, 240)
    bandwidth = random.choice([3_800, 7_800])
    position = 0
    while position < size:
        length = int(random.uniform(0.08, 0.25) * _RATE)
        kind = random.choice(["vowel", "fricative", "pause"], p=[0.6, 0.25, 0.15])
        if kind == "vowel":
            start, end = pitch * random.uniform(0.85, 1.15, 2)
            cycles = np.cumsum(np.linspace(start, end, length)) / _RATE
            source = np.diff(np.floor(cycles), prepend=0)
            formants = random.uniform([250, 800, 2_200, 3_300], [800, 2_200, 3_000, 4_000])
            phone = _resonate(source, formants, 80, bandwidth) * random.uniform(0.3, 1)
        elif kind == "fricative":
            peaks = random.uniform(2_000, 7_000, 2)
            phone = _resonate(random.normal(size=length), peaks, 900, bandwidth)
            phone *= random.uniform(0.03, 0.3)
        else:
            phone = np.zeros(length)
        sound[position : position + length] += phone * np.hanning(length) ** 0.5
        position += int(0.8 * length)
    noise = _resonate(random.normal(size=size), np.array([100.0]), 500, bandwidth)
    return np.asarray(sound[:size] + noise * random.uniform(0.002, 0.05), np.float32)


def _resonate(
    source: NDArray[np.float64], peaks_hz: NDArray[np.float64], width_hz: float, bandwidth_hz: float
) -> NDArray[np.float64]:
    hertz = np.fft.rfftfreq(len(source), 1 / _RATE)
    response = (1 / (1 + 1j * (hertz[:, None] - peaks_hz) / width_hz) / peaks_hz).sum(axis=1)
    shaped = np.fft.irfft(np.fft.rfft(source) * response * (hertz < bandwidth_hz), len(source))
    return np.asarray(shaped / shaped.std())
