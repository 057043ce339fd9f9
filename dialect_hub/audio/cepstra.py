"""Mel-frequency cepstral coefficients, with HTK's conventions."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from dialect_hub.audio.decoding import SAMPLE_RATE, Samples

COEFFICIENTS = 13
_WINDOW, _STEP, _FFT = SAMPLE_RATE * 25 // 1000, SAMPLE_RATE // 100, 512
_FILTERS, _PRE_EMPHASIS = 24, 0.97
# The telephone band and a little more. Above it, recordings differ most by their equipment.
_BAND_HZ = (100, 3800)


def mfcc(samples: Samples) -> NDArray[np.float32]:
    """c0 to c12 of a 25 ms Hamming window every 10 ms, of shape (frames, 13)."""
    if len(samples) < _WINDOW:
        return np.empty((0, COEFFICIENTS), np.float32)
    emphasized = samples - _PRE_EMPHASIS * np.append(samples[0], samples[:-1])
    frames = np.lib.stride_tricks.sliding_window_view(emphasized, _WINDOW)[::_STEP]
    power = np.square(np.abs(fft.rfft(frames * np.hamming(_WINDOW).astype(np.float32), _FFT)))
    bands = np.log(np.maximum(power @ _filters(), 1e-12))
    return fft.dct(bands, norm="ortho")[:, :COEFFICIENTS]


@functools.cache
def _filters() -> sparse.csr_array:
    """Triangles spaced evenly on the mel scale, of shape (FFT bins, filters)."""
    low, high = np.log1p(np.divide(_BAND_HZ, 700))
    centres, width = np.linspace(low, high, _FILTERS + 2, retstep=True)
    bins = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    weights = np.maximum(0, 1 - np.abs(bins[:, None] - centres[1:-1]) / width)
    return sparse.csr_array(weights.astype(np.float32))
