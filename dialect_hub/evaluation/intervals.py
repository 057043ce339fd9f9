"""Confidence intervals that resample speakers, since one speaker's rows err together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers, group_numbers

RESAMPLES = 1000
_BLOCK_CELLS = 4_000_000


def macro_f1(truth: Numbers, predicted: Numbers) -> float:
    """As ``DialectMetric`` gives it, but quick enough for thousands of runs."""
    sizes = np.bincount(np.concatenate([truth, predicted]))
    return float(_mean_f1(np.bincount(truth[truth == predicted], minlength=len(sizes)), sizes))


def speaker_intervals(
    truth: Numbers, predicted: Numbers, speakers: Numbers, classes: int
) -> dict[str, list[float] | None]:
    """95% percentile bootstrap intervals of macro F1 and accuracy; None for a single speaker."""
    speakers = group_numbers(speakers)
    count = speakers.max() + 1
    if count < 2:
        return {"macro_f1_interval": None, "accuracy_interval": None}
    # For each speaker and class: the right answers, and the true plus the predicted rows.
    right = truth == predicted
    row_indices = np.concatenate([speakers[right], speakers, speakers])
    cells = np.concatenate([truth[right], classes + truth, classes + predicted])
    tallies = sparse.csr_array((np.ones(len(cells)), (cells, row_indices)), (2 * classes, count))
    random, step = np.random.default_rng(0), max(1, _BLOCK_CELLS // count)
    totals = []
    for start in range(0, RESAMPLES, step):
        draws = random.integers(count, size=(min(step, RESAMPLES - start), count))
        totals.append(tallies @ np.array([np.bincount(draw, minlength=count) for draw in draws]).T)
    hits, sizes = np.split(np.hstack(totals), 2)
    accuracy = 2 * hits.sum(axis=0) / sizes.sum(axis=0)
    return {
        "macro_f1_interval": _middle(_mean_f1(hits, sizes)),
        "accuracy_interval": _middle(accuracy),
    }


def _mean_f1(hits: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.float64]:
    return (2 * hits / np.maximum(sizes, 1)).sum(axis=0) / (sizes > 0).sum(axis=0)


def _middle(values: NDArray[np.float64]) -> list[float]:
    return [float(bound) for bound in np.percentile(values, [2.5, 97.5])]
