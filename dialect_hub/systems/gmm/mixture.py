"""Diagonal Gaussian mixtures, trained by EM on a stream of frames."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialect_hub.parallel import available_cores, in_threads
from dialect_hub.systems.gmm.frames import Frames

Floats = NDArray[np.float64]
VARIANCE_FLOOR = 0.01  # frames are normalized to a variance of 1
_SPLIT_DEVIATIONS = 0.2
_CELLS = {"cpu": 1 << 18, "cuda": 1 << 27}  # frames times components at once: L2 cache, and 0.5 GB
_FRAMES_A_TASK = {"cpu": 1 << 12, "cuda": 1 << 18}


class Mixture(NamedTuple):
    """A weight for each component, and means and variances of shape (components, dimensions)."""

    weights: Floats
    means: Floats
    variances: Floats

    def coefficients(self) -> Frames:
        """``powers(frames) @ coefficients()`` is the log of each weight times its density."""
        linear = self.means / self.variances
        constant = np.log(self.weights) - 0.5 * (
            np.log(2 * np.pi * self.variances) + self.means * linear
        ).sum(axis=1)
        return np.ascontiguousarray(
            np.vstack([constant, linear.T, -0.5 / self.variances.T]), np.float32
        )


class Moments(NamedTuple):
    """Each component's count of frames, their sum and sum of squares; and the log-likelihood."""

    counts: Floats
    sums: Floats
    squares: Floats
    log_likelihood: float


def powers(frames: Any, xp: Any = np) -> Any:
    """Each frame as 1, x and x squared. ``xp`` is numpy or torch."""
    return xp.concatenate([xp.ones_like(frames[:, :1]), frames, frames * frames], axis=1)


def expect(mixture: Mixture, stream: Iterable[Frames], device: str = "cpu") -> Moments:
    """The E step: two matrix products a chunk, in memory that does not depend on the stream."""
    coefficients = mixture.coefficients()
    step = min(max(256, _CELLS[device] // len(mixture.weights)), _FRAMES_A_TASK[device])
    xp: Any = np
    if device != "cpu":
        import torch as xp
    placed = xp.asarray(coefficients, device=device)
    floor, ones = xp.full_like(placed[:1], -50), xp.ones_like(placed[0])[:, None]

    def work(frames: Frames) -> tuple[Floats, float]:
        moments = xp.zeros(coefficients.shape, dtype=xp.float64, device=device)
        likelihood: Any = 0.0
        for start in range(0, len(frames), step):
            terms = powers(xp.asarray(frames[start : start + step], device=device), xp)
            shares = terms @ placed
            top = xp.amax(shares, axis=1, keepdims=True)
            shares -= top
            # The floor keeps subnormal numbers, which are very slow, out of the product.
            total = xp.exp(xp.maximum(shares, floor, out=shares), out=shares) @ ones
            moments += (terms / total).T @ shares
            likelihood += (top + xp.log(total)).sum(dtype=xp.float64)
        return np.asarray(xp.asarray(moments, device="cpu")), float(likelihood)

    moments, likelihood = np.zeros(coefficients.shape), 0.0
    workers = available_cores() if device == "cpu" else 1
    tasks = _rechunk(stream, _FRAMES_A_TASK[device])
    while round_ := list(itertools.islice(tasks, 16 * workers)):
        for part, part_likelihood in in_threads(work, round_, workers):
            moments += part
            likelihood += part_likelihood
    sums, squares = np.split(moments[1:].T, 2, axis=1)
    return Moments(moments[0], sums, squares, likelihood)


def maximize(moments: Moments) -> Mixture:
    """The M step."""
    counts = moments.counts[:, None] + 1e-10
    means = moments.sums / counts
    variances = np.maximum(moments.squares / counts - means**2, VARIANCE_FLOOR)
    return Mixture(counts[:, 0] / counts.sum(), means, variances)


def split(mixture: Mixture, components: int) -> Mixture:
    """Split the heaviest components, each at most once, by 0.2 standard deviations either way."""
    heaviest = np.argsort(-mixture.weights, kind="stable")[: components - len(mixture.weights)]
    weights, means = mixture.weights.copy(), mixture.means.copy()
    shift = _SPLIT_DEVIATIONS * np.sqrt(mixture.variances[heaviest])
    weights[heaviest] /= 2
    means[heaviest] += shift
    twins = weights[heaviest], mixture.means[heaviest] - shift, mixture.variances[heaviest]
    return Mixture(
        *map(np.concatenate, zip((weights, means, mixture.variances), twins, strict=True))
    )


def grow(frames: Frames, components: int, iterations: int, device: str = "cpu") -> Mixture:
    """From a flat start, the frames' mean and variance, split and re-estimate up to a size."""
    variances = np.maximum(frames.var(axis=0, dtype=float), VARIANCE_FLOOR)
    mixture = Mixture(np.ones(1), frames.mean(axis=0, dtype=float)[None], variances[None])
    while len(mixture.weights) < components:
        mixture = split(mixture, components)
        for _ in range(iterations):
            mixture = maximize(expect(mixture, [frames], device))
    return mixture


def adapt_means(mixture: Mixture, moments: Moments, relevance: float) -> Floats:
    """MAP adaptation: a mean moves halfway to its frames when there are ``relevance`` of them."""
    return (moments.sums + relevance * mixture.means) / (moments.counts[:, None] + relevance)


def _rechunk(stream: Iterable[Frames], size: int) -> Iterator[Frames]:
    held: list[Frames] = []
    count = 0
    for frames in stream:
        for start in range(0, len(frames), size):
            held.append(frames[start : start + size])
            count += len(held[-1])
            if count >= size:
                yield np.concatenate(held) if len(held) > 1 else held[0]
                held, count = [], 0
    if held:
        yield np.concatenate(held)
