"""The speech detector, and the altered copies that training uses."""

import numpy as np
import pytest
from scipy import signal

from dialect_hub.audio import augmentation, decode, speech
from dialect_hub.demo.espeak import speak
from dialect_hub.recognizers.int8.babble import babble

RATE = 16_000


@pytest.fixture(scope="module")
def sentence(tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "sentence.wav"
    speak("The old bridge over the river was closed all summer", "en-us", 160, 50, path)
    return np.concatenate(list(decode(str(path))))


def anonymize(samples):
    return np.diff(speech.find_speech(samples.astype(np.float32))).sum() / len(samples)


@pytest.mark.parametrize("gain", [1, 0.001])
def test_speech_is_found_between_pauses_at_any_gain(sentence, gain):
    pause = np.zeros(2 * RATE, np.float32)
    stretches = speech.find_speech(gain * np.concatenate([pause, sentence, pause]))
    assert stretches[0, 0] == pytest.approx(len(pause), abs=0.3 * RATE)
    assert stretches[-1, 1] == pytest.approx(len(pause) + len(sentence), abs=0.5 * RATE)


def test_speech_is_kept_in_noise_and_on_the_telephone(sentence):
    noise = np.random.default_rng(0).normal(0, sentence.std() / 10**0.5, len(sentence))
    assert anonymize(sentence + noise) > 0.8
    assert anonymize(augmentation.band_limit(sentence, 300, 3400)) > 0.8


def test_silence_hiss_and_hum_are_not_speech():
    hum = np.sin(np.arange(3 * RATE) * 2 * np.pi * 100 / RATE)
    for sound in (np.zeros(RATE), np.ones(1), np.random.default_rng(0).normal(size=3 * RATE), hum):
        assert anonymize(sound) == 0
    nothing = np.empty(0, np.float32)
    assert len(speech.without_pauses(nothing, speech.find_speech(nothing))) == 0


def test_stretches_need_an_onset_and_a_length_and_get_margins(monkeypatch):
    runs = [(0.9, 7), (0, 10), (0.4, 20), (0, 10), (0.4, 7), (0.6, 1), (0, 5), (0.9, 8)]
    probabilities = np.repeat(*zip(*runs, strict=True))
    monkeypatch.setattr(speech, "speech_probabilities", lambda _: probabilities)
    assert speech.find_speech(np.zeros(68 * 512 - 9)).tolist() == [[44 * 512, 68 * 512 - 9]]


def test_positions_lead_back_to_the_original_samples():
    stretches = np.array([[2, 5], [9, 10], [20, 24]])
    kept = speech.without_pauses(np.arange(30), stretches)
    assert speech.original_positions(np.arange(8), stretches).tolist() == kept.tolist()


@pytest.mark.parametrize("size", [1, 300, 16_001])
def test_copies_are_seeded_and_keep_the_length(size):
    sound = babble(2, 0)[:size]
    for seed in range(20):
        copy = augmentation.augment(sound, seed)
        assert copy.shape == sound.shape and copy.dtype == np.float32 and np.isfinite(copy).all()
        assert np.array_equal(copy, augmentation.augment(sound, seed))
    assert size == 1 or not np.array_equal(copy, augmentation.augment(sound, 0))


@pytest.mark.parametrize("seed", range(12))
def test_noise_has_the_asked_level_and_codecs_add_no_delay(seed):
    sound, random = babble(1, 1), np.random.default_rng(seed)
    noise = augmentation.add_noise(sound, random, snr_db=10) - sound
    assert 20 * np.log10(sound.std() / noise.std()) == pytest.approx(10, abs=0.01)
    lag = signal.correlate(augmentation.transcode(sound, random), sound).argmax() - len(sound) + 1
    assert abs(lag) < RATE / 200


def test_a_room_decays_in_its_reverberation_time():
    response = augmentation.reverberate(signal.unit_impulse(RATE), np.random.default_rng(0), 0.6)
    early, late = (response[start : start + 2400].std() for start in (100, 4900))
    assert 20 * np.log10(early / late) == pytest.approx(30, abs=3)
