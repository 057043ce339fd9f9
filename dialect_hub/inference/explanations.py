"""Why a model gave its answer, in terms of what was said."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.base import System
from dialect_hub.systems.evidence import Values, row_indices
from dialect_hub.systems.tokens import split_parts

_STRETCHES = 5
_LONGEST_STRETCH = {"phones": 8, "text": 2}
_LONGEST_PHONE_S = 0.25


@dataclass(frozen=True)
class Explanation:
    """Support is a share of ``score``: the dialect's score less the mean of the others' scores.

    ``parts`` has every phone, or every word of a text, and ``stretches`` the five runs of them
    that give most support. Each has ``phones``, ``support``, and ``start_s`` and ``end_s``, which
    are None without audio. Where ``exact`` is set, the parts' support and ``baseline`` add up to
    the score. Otherwise support is what the score loses without that part.
    """

    dialect: str
    score: float
    baseline: float
    exact: bool
    stretches: list[dict[str, Any]]
    parts: list[dict[str, Any]]


def explain(system: System, rows: pd.DataFrame, scores: Values) -> Explanation:
    """Explain the best of the scores that the system gave these rows together."""
    column = next(name for name in (*system.columns_, "phones") if name in ("phones", "text"))
    split = split_parts(rows[column] if column in rows else pd.Series([""] * len(rows)))
    names, offsets = split.flatten().to_pylist(), split.offsets.to_numpy().astype(np.intp)
    evidence, best = system.evidence(rows).spread(offsets), scores.argmax()
    contrast = np.where(np.arange(len(scores)) == best, 1, -1 / (len(scores) - 1))
    support, spans = evidence.parts @ contrast, _spans(rows, offsets)

    def describe(start: int, stop: int) -> dict[str, Any]:
        return {
            "phones": " ".join(names[start:stop]),
            "start_s": spans[start][0],
            "end_s": spans[stop - 1][1],
            "support": float(support[start:stop].sum()),
        }

    runs = _strongest_runs(support, row_indices(offsets), _LONGEST_STRETCH[column])
    return Explanation(
        str(system.classes_[best]),
        float(scores @ contrast),
        float(evidence.bias @ contrast),
        evidence.exact,
        [describe(*run) for run in runs],
        [describe(number, number + 1) for number in range(len(names))],
    )


def _spans(rows: pd.DataFrame, offsets: Numbers) -> list[list[Any]]:
    """Each part's start and end. Without times of its own, a part has those of its row."""
    if "duration_s" not in rows:
        return [[None, None]] * offsets[-1]
    spans, before_s = [], 0.0
    times = rows["phone_times_s"] if "phone_times_s" in rows else [np.empty(0)] * len(rows)
    for duration_s, starts, count in zip(rows["duration_s"], times, np.diff(offsets), strict=True):
        span = np.tile([0, duration_s], (count, 1))
        if len(starts) == count:
            ends = np.minimum(np.append(starts[1:], duration_s), starts + _LONGEST_PHONE_S)
            span = np.column_stack([starts, ends])
        spans += (span.astype(float) + before_s).round(2).tolist()
        before_s += duration_s
    return spans


def _strongest_runs(support: Values, row: Numbers, longest: int) -> list[tuple[int, int]]:
    """Runs within one row each, that do not overlap, the strongest first."""
    starts = np.arange(len(support))[:, None]
    stops = np.minimum(starts + np.arange(1, longest + 1), len(support))
    totals = np.concatenate([[0], np.cumsum(support)])
    sums = np.where(row[starts] == row[stops - 1], totals[stops] - totals[starts], 0)
    runs: list[tuple[int, int]] = []
    while len(runs) < _STRETCHES and sums.max() > 0:
        start, size = divmod(int(sums.argmax()), longest)
        runs.append((start, int(stops[start, size])))
        sums[(starts < runs[-1][1]) & (stops > start)] = 0
    return runs
