"""Audio in memory decodes to what its file does."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.io import wavfile

from dialect_hub.audio import as_source, decode
from dialect_hub.errors import InputError

RATE = 22_050
STEREO = (8000 * np.sin(np.arange(RATE)[:, None] * [0.05, 0.11])).astype(np.int16)
FLOATS = STEREO / 32768


def decoded(audio, rate=None, channel=None):
    return np.concatenate(list(decode(as_source(audio, rate), channel)))


def test_every_form_gives_the_samples_of_the_file(tmp_path):
    wavfile.write(path := tmp_path / "a.wav", RATE, STEREO)
    content, tensor = path.read_bytes(), torch.tensor(FLOATS.T, requires_grad=True)
    (used := io.BytesIO(content)).read()
    samples = SimpleNamespace(data=tensor, sample_rate=RATE)
    stated = [
        content,
        used,
        {"path": str(path), "bytes": None},
        {"path": "clip.flac", "bytes": content},
        {"path": "gone.wav", "array": FLOATS.T, "sampling_rate": torch.tensor(RATE)},
        SimpleNamespace(get_all_samples=lambda: samples),
    ]
    bare = [STEREO, STEREO.T, STEREO.tolist(), STEREO.astype(np.int32) << 16, FLOATS, tensor[None]]
    coarse = [tensor.bfloat16(), (STEREO // 256 + 128).astype(np.uint8), FLOATS.astype(np.float16)]
    for forms, rate, error in ((stated, None, 1e-4), (bare, RATE, 1e-4), (coarse, RATE, 0.02)):
        for audio in forms:
            np.testing.assert_allclose(decoded(audio, rate), decoded(path), atol=error)
    np.testing.assert_allclose(decoded(FLOATS[:, 1], RATE), decoded(path, channel=1), atol=1e-4)


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        (FLOATS, None, "Give sampling_rate"),
        ({"array": FLOATS}, None, "Give sampling_rate"),
        (FLOATS, 44.1, "whole number of hertz"),
        (np.zeros((80, 300)), RATE, "not one recording"),
        ([[0.1], [0.1, 0.2]], RATE, "uneven"),
        (["a.wav"], RATE, "real numbers"),
        ([], RATE, "no samples"),
        ({"path": None, "bytes": None}, None, "no 'array'"),
        (io.StringIO("text"), None, "'rb'"),
        (None, None, "NoneType"),
    ],
)
def test_what_is_not_audio_is_refused(audio, rate, message):
    with pytest.raises(InputError, match=message):
        as_source(audio, rate)
