"""Drawing training words so that every lemma family counts alike."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dialect_hub.stress.predictor.patterns import Floats, marginals, observed
from dialect_hub.stress.words import Ints, Mask, ranges

_UNTAGGED_SHARE = 0.25
_SAMPLES_PER_FAMILY, _MIN_SAMPLES, _MAX_SAMPLES = 70, 10_000, 1_000_000


@dataclass(frozen=True)
class Examples:
    """Words with their answers. ``counts`` and ``unmarked`` are by word, the rest by syllable.

    ``constraints`` is added to the scores of each kind, and rules out what a nucleus never has.
    """

    counts: Ints
    unmarked: Floats
    kinds: Ints
    constraints: Floats

    def gradient(self, scores: Floats) -> NDArray[np.float32]:
        """The negative log-likelihood's gradient by scores of shape (syllables, 2 * kinds)."""
        shaped = scores.reshape(len(scores), 2, -1) + self.constraints[:, None]
        expected, _ = marginals(shaped, self.counts, self.unmarked)
        expected -= observed(self.kinds, self.counts, shaped.shape[2])
        return expected.reshape(scores.shape).astype(np.float32)


@dataclass(frozen=True)
class Batch:
    """Some examples, the numbers of their syllables, and which of those go without their tag."""

    examples: Examples
    syllables: Ints
    untagged: Mask
    progress: float


def sample_batches(
    examples: Examples, families: Ints, size: int, random: np.random.Generator
) -> Iterator[Batch]:
    """The batches of a whole training run."""
    sizes = np.bincount(families)
    steps = np.clip(_SAMPLES_PER_FAMILY * len(sizes), _MIN_SAMPLES, _MAX_SAMPLES) // size
    firsts = examples.counts.cumsum() - examples.counts
    drawn = random.choice(len(families), (steps, size), p=1 / sizes[families] / len(sizes))
    for step, words in enumerate(drawn):
        counts = examples.counts[words]
        rows = ranges(firsts[words], counts)
        sampled = Examples(
            counts, examples.unmarked[words], examples.kinds[rows], examples.constraints[rows]
        )
        yield Batch(
            sampled, rows, (random.random(size) < _UNTAGGED_SHARE).repeat(counts), step / steps
        )


def dropout_mask(shape: tuple[int, ...], dropout: float, random: np.random.Generator) -> Mask:
    """Which cells stay, when this share of them is dropped."""
    count = shape[0] * shape[1]
    noise = random.bit_generator.random_raw(count // 8 + 1).view(np.uint8)
    return noise[:count].reshape(shape) >= round(256 * dropout)
