"""The second scorer: one hidden layer, which learns how far to trust each template's evidence."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dialect_hub.parallel import limit_blas
from dialect_hub.stress.predictor.batches import Batch, Examples, dropout_mask
from dialect_hub.stress.predictor.evidence import SCALE, Evidence
from dialect_hub.stress.predictor.patterns import Floats

Layers = list[NDArray[np.float32]]
"""The hidden layer's weights and biases, then the output's."""

BATCH_WORDS, HIDDEN = 64, 256
_BATCH_SIZE = 512
_LEARNING_RATE, _WEIGHT_DECAY, _INPUT_DROPOUT, _HIDDEN_DROPOUT = 3e-3, 0.5, 0.1875, 0.5


def forward(layers: Layers, inputs: Floats, mask: Floats | None = None) -> tuple[Floats, Floats]:
    """The scores, and the hidden layer."""
    hidden = inputs @ layers[0]
    hidden += layers[1]
    np.maximum(hidden, 0, out=hidden)
    if mask is not None:
        hidden *= mask
    return hidden @ layers[2] + layers[3], hidden


def predict_scores(layers: Layers, inputs: Evidence) -> Floats:
    """The scores, for so few rows at a time that the hidden layer stays in the CPU's cache."""
    parts = np.array_split(inputs, len(inputs) // _BATCH_SIZE + 1)
    with limit_blas():  # these products are so small that a second thread slows them
        return np.vstack([forward(layers, part.astype(np.float32))[0] for part in parts])


def gradients(layers: Layers, inputs: Floats, mask: Floats, examples: Examples) -> list[Floats]:
    """The gradient of the negative log-likelihood by each of the layers."""
    scores, hidden = forward(layers, inputs, mask)
    outer = examples.gradient(scores)
    inner = outer @ layers[2].T * mask * (hidden > 0)
    return [inputs.T @ inner, inner.sum(axis=0), hidden.T @ outer, outer.sum(axis=0)]


def fit_network(
    batches: Iterator[Batch],
    inputs: Evidence,
    tagged: slice,
    kinds: int,
    random: np.random.Generator,
) -> Layers:
    """Train by AdamW. ``tagged`` is the columns of ``inputs`` that need a tag."""
    sample = inputs[:: len(inputs) // 20_000 + 1].astype(np.float32)
    mean, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + 0.3 * SCALE)
    layers: Layers = []
    for rows, columns in ((inputs.shape[1], HIDDEN), (HIDDEN, 2 * kinds)):
        weights = random.uniform(-1, 1, (rows, columns)) / rows**0.5
        layers += [weights.astype(np.float32), np.zeros(columns, np.float32)]
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in layers]
    for step, batch in enumerate(batches, 1):
        raw = inputs.take(batch.syllables, axis=0)
        raw[batch.untagged, tagged] = 0
        dropped = (raw - mean) * (scale / (1 - _INPUT_DROPOUT))
        dropped *= dropout_mask(raw.shape, _INPUT_DROPOUT, random)
        kept = dropout_mask((len(raw), HIDDEN), _HIDDEN_DROPOUT, random)
        mask = kept / np.float32(1 - _HIDDEN_DROPOUT)
        learning_rate = _LEARNING_RATE * min(0.04 + 10 * batch.progress, 1.1 * (1 - batch.progress))
        corrected = learning_rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        found = gradients(layers, dropped, mask, batch.examples)
        for layer, gradient, (first, second) in zip(layers, found, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient * gradient - second)
            layer *= 1 - learning_rate * _WEIGHT_DECAY
            layer -= corrected * first / (np.sqrt(second) + 1e-8)
    layers[0] *= scale[:, None]  # the trained network takes its inputs as they are
    layers[1] -= mean @ layers[0]
    return layers
