"""Confidence intervals and paired tests by speaker, since one speaker's rows err together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers, group_numbers

RESAMPLES = 2000
# Fractions of a speaker, chosen with benchmarks/intervals.py. A small test understates macro F1,
# so its upper bound needs more than its lower.
_UNSEEN_SPEAKERS = 0.8
_UNSEEN_WRONG_IN_A_DIALECT, _UNSEEN_RIGHT_IN_A_DIALECT = 0.35, 0.6
_BLOCK_CELLS = 4_000_000

Tallies = NDArray[np.float64]
"""For each class its right answers, then for each class its true plus its predicted decisions."""


def macro_f1(truth: Numbers, predicted: Numbers) -> float:
    """As ``DialectMetric`` gives it, but quick enough for thousands of runs."""
    sizes = np.bincount(np.concatenate([truth, predicted]))
    hits = np.bincount(truth[truth == predicted], minlength=len(sizes))
    return float(_mean_f1(np.concatenate([hits, sizes])))


def speaker_intervals(
    truth: Numbers, predicted: Numbers, speakers: Numbers, classes: int
) -> dict[str, list[float] | None]:
    """95% intervals of macro F1 and accuracy; None for a single speaker.

    This is a Bayesian bootstrap, which gives the speakers random weights and so never loses a
    dialect. A small test easily misses the rare speaker who fails. So the lower bound also counts
    a fraction of a speaker who is always wrong, and the upper bound one who is always right; for
    macro F1, each dialect gets its own. With one decision a speaker and a whole unseen speaker,
    this would be the Clopper-Pearson interval.
    """
    sizes = np.bincount(speakers := group_numbers(speakers))
    if len(sizes) < 2:
        return {"macro_f1_interval": None, "accuracy_interval": None}
    kinds, copies = _alike(speakers, truth, predicted)
    tallies, random = _tallies(truth, predicted, kinds, copies, classes), np.random.default_rng(0)
    totals = _weighted_sums(tallies, lambda shape: random.gamma(copies, size=shape))
    size = sizes @ sizes / sizes.sum()  # how much the speaker of an average decision said

    right, decisions = totals[:classes].sum(axis=0), totals[classes:].sum(axis=0) / 2
    unseen = size * random.gamma(_UNSEEN_SPEAKERS, size=RESAMPLES)
    accuracy = right / (decisions + unseen), (right + unseen) / (decisions + unseen)

    present = totals[classes:, :1] > 0
    wrong, correct = (
        size * present * random.gamma(share, size=(classes, RESAMPLES))
        for share in (_UNSEEN_WRONG_IN_A_DIALECT, _UNSEEN_RIGHT_IN_A_DIALECT)
    )
    mistaken_for = present * (wrong.sum(axis=0) - wrong) / max(present.sum() - 1, 1)
    worst, best = np.vstack([0 * wrong, wrong + mistaken_for]), np.vstack([correct, 2 * correct])
    bounds = {
        "macro_f1_interval": (_mean_f1(totals + worst), _mean_f1(totals + best)),
        "accuracy_interval": accuracy,
    }
    return {
        name: [float(np.quantile(low, 0.025)), min(float(np.quantile(high, 0.975)), 1.0)]
        for name, (low, high) in bounds.items()
    }


def paired_p_value(
    truth: Numbers, first: Numbers, second: Numbers, speakers: Numbers, classes: int
) -> float:
    """How often macro F1 differs as much when two systems' answers are swapped by speaker."""
    kinds, copies = _alike(group_numbers(speakers), truth, first, second)
    one, other = (_tallies(truth, answers, kinds, copies, classes) for answers in (first, second))
    random = np.random.default_rng(0)
    moved = _weighted_sums(other - one, lambda shape: random.binomial(copies, 0.5, shape))
    gaps = _mean_f1((one @ copies)[:, None] + moved) - _mean_f1((other @ copies)[:, None] - moved)
    observed = abs(macro_f1(truth, first) - macro_f1(truth, second))
    return float((1 + (np.abs(gaps) >= observed - 1e-9).sum()) / (1 + RESAMPLES))


def _alike(speakers: Numbers, *decisions: Numbers) -> tuple[Numbers, Numbers]:
    """Each decision's kind of speaker, and the number of speakers of each kind.

    Speakers whose only decision is the same are drawn together, so a million of them are quick.
    """
    alone = np.bincount(speakers)[speakers] == 1
    kinds = group_numbers(np.where(alone, -1 - group_numbers(*decisions), speakers))
    return kinds, np.maximum(np.bincount(kinds, alone), 1).astype(np.intp)


def _tallies(
    truth: Numbers, predicted: Numbers, kinds: Numbers, copies: Numbers, classes: int
) -> sparse.csr_array:
    """A column of ``Tallies`` for one speaker of each kind."""
    right = truth == predicted
    columns = np.concatenate([kinds[right], kinds, kinds])
    cells = np.concatenate([truth[right], classes + truth, classes + predicted])
    return sparse.csr_array((1 / copies[columns], (cells, columns)), (2 * classes, len(copies)))


def _weighted_sums(tallies: sparse.csr_array, draw: Callable[[tuple[int, int]], Any]) -> Tallies:
    count = tallies.shape[1]
    step = max(1, _BLOCK_CELLS // count)
    blocks = (min(step, RESAMPLES - start) for start in range(0, RESAMPLES, step))
    return np.hstack([tallies @ draw((size, count)).T for size in blocks])


def _mean_f1(tallies: NDArray[Any]) -> NDArray[np.float64]:
    hits, sizes = np.split(tallies, 2)
    return (2 * hits / np.maximum(sizes, 1e-9)).sum(axis=0) / (sizes > 1e-9).sum(axis=0)
