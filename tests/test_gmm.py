import tracemalloc

import numpy as np
import pytest
from builders import speech
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture
from test_systems import full_rows
from transformers import audio_utils

from dialect_hub.audio.cepstra import mfcc
from dialect_hub.systems import GMMSystem
from dialect_hub.systems.gmm import frames, mixture
from dialect_hub.systems.gmm.mixture import Mixture

RANDOM = np.random.default_rng(0)
DATA = (RANDOM.normal(size=(3000, 5)) + RANDOM.integers(3, size=(3000, 1))).astype("f")
START = Mixture(np.array([0.2, 0.3, 0.5]), DATA[:3].astype(float), np.ones((3, 5)))


def test_cepstra_equal_an_independent_front_end():
    samples = speech(1)
    filters = audio_utils.mel_filter_bank(
        257, 24, 100, 3800, 16_000, triangularize_in_mel_space=True
    )
    emphasized = np.append(0.03 * samples[0], samples[1:] - 0.97 * samples[:-1])
    bands = audio_utils.spectrogram(
        emphasized,
        np.hamming(400),
        400,
        160,
        512,
        power=2.0,
        center=False,
        mel_filters=filters,
        log_mel="log",
        mel_floor=1e-12,
    )
    basis = np.cos(np.pi * np.outer(np.arange(24) + 0.5, np.arange(13)) / 24) * np.sqrt(
        [1 / 24] + [2 / 24] * 12
    )
    np.testing.assert_allclose(mfcc(samples), bands.T @ basis, atol=0.02)


def test_shifted_deltas_and_deltas_follow_their_formulas():
    cepstra = RANDOM.normal(size=(40, 13)).astype("f")
    found = frames.shifted_deltas(cepstra, 7, 1, 3, 7)
    for t in range(40):
        blocks = [
            cepstra[min(t + 3 * i + 1, 39), :7] - cepstra[np.clip(t + 3 * i - 1, 0, 39), :7]
            for i in range(7)
        ]
        np.testing.assert_allclose(found[t], np.concatenate(blocks))
    np.testing.assert_allclose(
        frames.deltas(cepstra)[9], np.polyfit(range(5), cepstra[7:12], 1)[0], atol=1e-5
    )


def test_silence_is_removed_and_the_level_does_not_matter():
    tone = np.random.default_rng(1).normal(0, 0.1, 16_000).astype("f")
    sound = np.r_[tone, tone / 300]
    made = frames.make_frames(mfcc(sound), "sdc", (7, 1, 3, 7))
    assert made.shape == (pytest.approx(100, abs=2), 56)
    np.testing.assert_allclose(
        frames.make_frames(mfcc(sound / 5), "sdc", (7, 1, 3, 7)), made, atol=0.01
    )


@pytest.mark.filterwarnings("ignore:Best performing")
def test_em_equals_scikit_learn_however_the_frames_are_chunked():
    theirs = GaussianMixture(
        3,
        covariance_type="diag",
        max_iter=4,
        tol=0,
        reg_covar=0,
        weights_init=START.weights,
        means_init=START.means,
        precisions_init=START.variances,
    ).fit(DATA.astype(float))
    ours, likelihoods = START, []
    for chunks in (1, 7, 100, 2):
        moments = mixture.expect(ours, np.array_split(DATA, chunks))
        ours = mixture.maximize(moments)
        likelihoods.append(moments.log_likelihood / len(DATA))
    assert likelihoods == sorted(likelihoods)
    assert likelihoods[-1] == pytest.approx(theirs.lower_bound_, rel=1e-5)
    for found, expected in zip(
        ours, (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_em_memory_does_not_grow_with_the_stream():
    peaks = []
    for count in (100, 1000):
        tracemalloc.start()
        mixture.expect(START, (DATA.copy() for _ in range(count)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_the_heaviest_component_splits_by_a_fifth_of_a_deviation():
    grown = mixture.split(START._replace(variances=np.full((3, 5), 4.0)), 4)
    np.testing.assert_allclose(grown.weights, [0.2, 0.3, 0.25, 0.25])
    np.testing.assert_allclose(grown.means[2:], [START.means[2] + 0.4, START.means[2] - 0.4])


def test_constant_frames_give_a_finite_mixture():
    assert all(np.isfinite(part).all() for part in mixture.grow(np.zeros((50, 3), "f"), 6, 2))


@pytest.mark.parametrize("top", [2, 8])
def test_map_adaptation_and_top_scoring_equal_a_loop(top):
    rows = full_rows(2, 0)
    system = GMMSystem(components=8, top=top, features="mfcc").fit(rows, rows["dialect"])
    weights, means, variances = system.mixtures_[0]

    def densities(x, centres):
        return np.log(weights) + norm.logpdf(x[:, None], centres, np.sqrt(variances)).sum(axis=2)

    own = np.vstack(
        [frames.make_frames(c, "mfcc", ()) for c in rows["cepstra"][rows["dialect"] == "dialect1"]]
    )
    shares = np.exp(densities(own, means) - logsumexp(densities(own, means), axis=1, keepdims=True))
    alpha = (shares.sum(axis=0) / (shares.sum(axis=0) + 16))[:, None]
    adapted = alpha * (shares.T @ own) / shares.sum(axis=0)[:, None] + (1 - alpha) * means
    np.testing.assert_allclose(system.adapted_[1], adapted, atol=1e-3)
    x = frames.make_frames(rows["cepstra"][0], "mfcc", ())
    best = np.argsort(densities(x, means))[:, -top:]
    expected = logsumexp(np.take_along_axis(densities(x, adapted), best, axis=1), axis=1).sum()
    assert system.statistics(rows[:1]).toarray()[0, 2] == pytest.approx(expected, rel=1e-4)


def test_a_dialect_is_added_without_changing_the_others():
    rows, test = full_rows(3, 0), full_rows(3, 1)
    new = rows["dialect"] == "dialect2"
    system = GMMSystem(components=8).fit(rows[~new], rows["dialect"][~new])
    before = system.statistics(test).toarray()
    system.add_dialect(rows[new], "dialect2")
    np.testing.assert_allclose(system.statistics(test).toarray()[:, :3], before, rtol=1e-6)
    assert system.score(test, test["dialect"]) > 0.9
