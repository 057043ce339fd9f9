"""Back ends: from held-out scores to calibrated ones.

Scores have shape (decisions, systems, dialects). Each system's are first divided by their usual
spread at that amount of speech. What a back end learns varies linearly between a few knots on
the log of the amount, and stays constant beyond them.
"""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.base import Arrays, Scores
from dialect_hub.systems.checks import check_array, check_value

BACKENDS = ("logistic", "gaussian")
_KNOT_SPACING = np.log(4)
_WEIGHT_PENALTY, _ROUGHNESS_PENALTY, _BIAS_PENALTY = 0.2, 2.0, 3.0


def fit_backend(
    kind: str,
    scores: Scores,
    amounts: Scores,
    labels: Numbers,
    weights: Scores,
    speakers: int,
    equal: bool = False,
) -> Arrays:
    """``weights`` say how much each decision counts, and ``speakers`` how far to trust them all.

    With ``equal``, the logistic back end gives every system the same weight.
    """
    weights, logs = weights / weights.sum(), np.log1p(amounts)
    low, high = np.percentile(logs, [1, 99.5])
    knots = np.linspace(low, high + 1e-6, max(2, round((high - low) / _KNOT_SPACING) + 1))
    terms = np.column_stack([np.ones(len(logs)), logs - logs.mean()])
    growth = np.linalg.lstsq(terms, np.log(scores.std(axis=2) + 1e-9), rcond=1e-2)[0]
    growth[0] -= growth[1] * logs.mean()
    arrays = {"knots": knots, "growth": growth}
    scaled, basis = _prepare(arrays, scores, amounts)
    fit = (_fit_equal if equal else _fit_logistic) if kind == "logistic" else _fit_gaussian
    # Decisions treat all dialects alike. How sure they are is then set on the data's own mix.
    even = weights / np.bincount(labels, weights)[labels]
    arrays |= fit(scaled, basis, labels, even / even.sum(), speakers)
    arrays["sharpness"] = np.ones(len(knots))
    fused = apply_backend(kind, arrays, scores, amounts)[:, None]
    calibration = _fit_logistic(fused, basis, labels, weights, speakers, biased=False)
    return arrays | {"sharpness": calibration["weights"][:, 0]}


def apply_backend(kind: str, arrays: Arrays, scores: Scores, amounts: Scores) -> Scores:
    """Calibrated scores, of shape (decisions, dialects)."""
    scaled, basis = _prepare(arrays, scores, amounts)
    if kind == "logistic":
        fused = _combine(scaled, basis, arrays["weights"], arrays["bias"])
    else:
        by_knot = scaled.reshape(len(scaled), -1) @ arrays["weights"]
        fused = np.einsum("nb,bnk->nk", basis, by_knot) + basis @ arrays["bias"]
    return fused * (basis @ arrays["sharpness"])[:, None]


def check_backend(kind: str, arrays: Arrays, members: int, dialects: int) -> None:
    """Raise ValueError unless the arrays are those of such a back end."""
    (knots,) = check_array(arrays["knots"], "knots", None)
    check_value(kind in BACKENDS and knots and (np.diff(arrays["knots"]) > 0).all(), "the back end")
    shape = (members,) if kind == "logistic" else (members * dialects, dialects)
    check_array(arrays["weights"], "the back end's weights", knots, *shape)
    check_array(arrays["bias"], "the back end's bias", knots, dialects)
    check_array(arrays["growth"], "growth", 2, members)
    check_array(arrays["sharpness"], "sharpness", knots)


def _prepare(arrays: Arrays, scores: Scores, amounts: Scores) -> tuple[Scores, Scores]:
    logs, knots = np.log1p(amounts), arrays["knots"]
    spread = np.exp(arrays["growth"][0] + np.outer(logs, arrays["growth"][1]))
    basis = np.column_stack([np.interp(logs, knots, corner) for corner in np.eye(len(knots))])
    return (scores - scores.mean(axis=2, keepdims=True)) / spread[:, :, None], basis


def _combine(scaled: Scores, basis: Scores, weights: Scores, bias: Scores) -> Scores:
    return np.einsum("ns,nsk->nk", basis @ weights, scaled) + basis @ bias


def _fit_logistic(
    scaled: Scores,
    basis: Scores,
    labels: Numbers,
    shares: Scores,
    speakers: int,
    biased: bool = True,
) -> Arrays:
    """A weight for each system and a bias for each dialect, by penalized cross-entropy."""
    (_, systems, dialects), knots = scaled.shape, basis.shape[1]
    # As in Platt's method: a few speakers without an error do not justify certainty.
    smoothing = 1 / (speakers + 2)
    targets = np.eye(dialects)[labels] * (1 - smoothing) + smoothing / dialects
    steps = np.diff(np.eye(knots), axis=0)
    on_weights = _WEIGHT_PENALTY * np.eye(knots) / knots + _ROUGHNESS_PENALTY * steps.T @ steps
    on_weights = on_weights / speakers / knots
    on_bias = _BIAS_PENALTY * np.eye(knots) / speakers / knots

    def loss(flat: Scores) -> tuple[float, Scores]:
        weights, bias = np.split(flat.reshape(knots, -1), [systems], axis=1)
        logs = log_softmax(_combine(scaled, basis, weights, bias), axis=1)
        error = (np.exp(logs) - targets) * shares[:, None]
        penalty = np.hstack([on_weights @ weights, on_bias @ bias])
        slope = basis.T @ np.hstack([np.einsum("nk,nsk->ns", error, scaled), error]) + penalty
        return -shares @ (targets * logs).sum(axis=1) + flat @ penalty.ravel() / 2, slope.ravel()

    bounds = ([(0, None)] * systems + [(None, None) if biased else (0, 0)] * dialects) * knots
    start, options = np.zeros(len(bounds)), {"ftol": 1e-7}
    best = optimize.minimize(
        loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    weights, bias = np.split(best.x.reshape(knots, -1), [systems], axis=1)
    return {"weights": weights, "bias": bias}


def _fit_equal(
    scaled: Scores, basis: Scores, labels: Numbers, shares: Scores, speakers: int
) -> Arrays:
    """One weight for all systems, and a bias for each dialect."""
    arrays = _fit_logistic(scaled.sum(axis=1, keepdims=True), basis, labels, shares, speakers)
    return arrays | {"weights": arrays["weights"].repeat(scaled.shape[1], axis=1)}


def _fit_gaussian(
    scaled: Scores, basis: Scores, labels: Numbers, shares: Scores, speakers: int
) -> Arrays:
    """A Gaussian over the vector of all scores for each dialect, with one shared covariance."""
    vectors, members = scaled.reshape(len(scaled), -1), np.eye(scaled.shape[2])[labels]
    weights, bias = [], []
    for near in basis.T:
        share = (near + 0.01) * shares
        means = (members.T * share) @ vectors / (share @ members + 1e-12)[:, None]
        residuals = vectors - means[labels]
        covariance = (residuals.T * share) @ residuals / share.sum()
        covariance += np.eye(len(covariance)) * (covariance.trace() + 1) / speakers
        weights.append(np.linalg.solve(covariance, means.T))
        bias.append(-0.5 * np.einsum("kd,dk->k", means, weights[-1]))
    return {"weights": np.array(weights), "bias": np.array(bias)}
