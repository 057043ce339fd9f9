"""Dividing a recording into stretches of one dialect each."""

from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.audio import SAMPLE_RATE
from dialect_hub.corpora.encoder_frames import unpack
from dialect_hub.corpora.speakers import Numbers
from dialect_hub.features.frames import FRAMES
from dialect_hub.features.phones import phone_spans
from dialect_hub.inference.decisions import Decider, row_starts
from dialect_hub.systems.base import Scores, Statistics
from dialect_hub.systems.joining import join_matrix

CHANGE_COST = 2.5
"""What a change of dialect must gain in log-probability. benchmarks/segments.py chooses it."""

_USUAL_PIECE_S = 5.0
_FLOOR = 0.01  # added to each probability, so that one overconfident piece cannot force a change
_UNFAMILIAR_COST = 1.5
_LONGEST_PAUSE_S = 3.0


def find_segments(
    decider: Decider, rows: pd.DataFrame, statistics: Statistics, change_cost: float = CHANGE_COST
) -> list[dict[str, Any]]:
    """The stretches of timed rows that get a dialect. A long pause ends a stretch.

    A run of pieces is decided on as a whole, so its stretches share one probability.
    """
    spoken = np.flatnonzero(decider.system.amounts(statistics) > 0)
    spans = [_speech_spans(row) for row in rows.iloc[spoken].to_dict("records")]
    seconds = np.array([np.diff(own).sum() for own in spans])
    statistics = statistics[spoken]
    gains = _gains(decider, statistics) * (seconds / _USUAL_PIECE_S)[:, None]
    runs = _run_numbers(best_path(gains, change_cost))
    while True:  # neighbours that get the same answer as wholes are one run
        joined = join_matrix(runs) @ statistics
        probabilities = decider.probabilities(joined)
        answered = pd.isna(decider.reasons(decider.system.unfamiliar(joined), probabilities))
        answers = np.where(answered, probabilities.argmax(axis=1), -1)
        if np.diff(answers).all():
            break
        runs = _run_numbers(answers[runs])

    segments: list[dict[str, Any]] = []
    dialects, last_run, last_end_s = decider.dialects, -1, 0.0
    for run, offset_s, own in zip(runs, row_starts(rows)[spoken], spans, strict=True):
        for start_s, end_s in (own + offset_s).round(2).tolist() if answered[run] else ():
            if run == last_run and abs(start_s - last_end_s) <= _LONGEST_PAUSE_S:
                segments[-1]["end_s"] = end_s
            else:
                answer = dialects[answers[run]], float(probabilities[run].max())
                keys = "start_s", "end_s", "dialect", "probability"
                segments.append(dict(zip(keys, (start_s, end_s, *answer), strict=True)))
            last_run, last_end_s = run, end_s
    return segments


def best_path(gains: Scores, change_cost: float) -> Numbers:
    """Viterbi's path: a state for each row, with the most gain less the cost of its changes."""
    totals = gains.copy()
    for step in range(1, len(gains)):
        totals[step] += np.maximum(totals[step - 1], totals[step - 1].max() - change_cost)
    path = totals.argmax(axis=1)
    for step in range(len(gains) - 2, -1, -1):
        if totals[step, path[step + 1]] >= totals[step].max() - change_cost:
            path[step] = path[step + 1]
    return np.asarray(path, np.intp)


def _gains(decider: Decider, statistics: Statistics) -> Scores:
    """Each piece's support for each candidate, and in a last column for unfamiliar speech."""
    logs = np.log(decider.probabilities(statistics) + _FLOOR)
    signs = np.where(decider.system.unfamiliar(statistics), 1, -1)
    return np.column_stack([logs, logs.max(axis=1) + _UNFAMILIAR_COST * signs])


def _run_numbers(states: Numbers) -> Numbers:
    return np.cumsum(np.diff(states, prepend=states[0]) != 0)


def _speech_spans(row: dict[Any, Any]) -> Scores:
    """The seconds within a row at which its speech starts and stops, as far as its features say."""
    if pd.notna(row.get(FRAMES)):
        return unpack(row[FRAMES]).stretches / SAMPLE_RATE
    if np.ndim(starts := row.get("phone_times_s", 0)) and len(starts):
        return np.array([[starts[0], phone_spans(row)[-1, 1]]], float)
    return np.array([[0, row["duration_s"]]], float)
