"""What a model says about one recording."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dialect_hub.errors import DialectHubError, UnknownSymbolsError
from dialect_hub.evaluation.detection import claim_scores
from dialect_hub.inference.explanations import Explanation, explain
from dialect_hub.systems.base import System

UNFAMILIAR = "unfamiliar"
_MIN_PHONES = 3  # recognizers find a stray phone or two in a cough or a click
_MAX_RUNNING_POINTS = 60


@dataclass(frozen=True)
class Verification:
    """``score`` is the log-likelihood ratio of the claim against the model's other dialects.

    The claim is accepted above 0. Without familiar speech there is no score, but a ``reason``.
    """

    claim: str
    score: float | None
    accepted: bool | None
    reason: str | None = None


@dataclass(frozen=True)
class Identification:
    """The answer for one recording. Without a ``dialect``, ``reason`` says why.

    ``probabilities`` is sorted, most likely first. ``running`` holds the answer so far at up to
    60 points of a recording, each with ``until_s``, ``dialect`` and ``probability``.
    ``explanation`` is there if it was asked for and there is speech.
    """

    dialect: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    duration_s: float | None = None
    running: list[dict[str, Any]] = field(default_factory=list, repr=False)
    explanation: Explanation | None = field(default=None, repr=False)

    def verify(self, claim: str) -> Verification:
        """This answer, as a test of one of the model's dialects."""
        if not self.probabilities or self.reason == UNFAMILIAR:
            return Verification(claim, None, None, self.reason)
        scores = claim_scores(np.array([list(self.probabilities.values())]))[0]
        score = float(scores[list(self.probabilities).index(claim)])
        return Verification(claim, score, score > 0)


def decide(
    system: System, rows: pd.DataFrame, unsure_below: float, explained: bool = False
) -> Identification:
    """Join one speaker's rows, which are a recording's pieces if they have durations."""
    if not 0 <= unsure_below <= 1:
        raise DialectHubError("--unsure-below takes a probability from 0 to 1, such as 0.7.")
    timed = "duration_s" in rows
    ends_s = rows["duration_s"].cumsum().to_numpy() if timed else np.empty(0)
    duration_s = round(float(ends_s[-1]), 3) if timed else None
    points = min(len(rows), _MAX_RUNNING_POINTS) if timed else 1
    stops = np.linspace(0, len(rows), points + 1)[1:].round().astype(int)
    so_far = sparse.csr_array(np.arange(len(rows)) < stops[:, None], dtype=np.float32)
    try:
        statistics = so_far @ system.statistics(rows)
    except UnknownSymbolsError as error:
        return Identification(None, reason=f"unreadable: {error}", duration_s=duration_s)
    has_speech = system.amounts(statistics) > 0
    if not timed and not has_speech[-1] and rows.iloc[:, 0].str.strip("| ").any():
        return Identification(None, reason=f"unreadable: {UnknownSymbolsError()}")
    if timed and "phones" in rows:
        counts = [len(phones.replace("|", "").split()) for phones in rows["phones"]]
        has_speech &= so_far @ np.array(counts) >= _MIN_PHONES
    if not has_speech[-1]:
        return Identification(None, reason="no speech", duration_s=duration_s)
    probabilities = system.probabilities(statistics)
    dialects = [str(name) for name in system.classes_]
    running = [
        {
            "until_s": round(float(ends_s[stop - 1]), 3),
            "dialect": dialects[row.argmax()],
            "probability": float(row.max()),
        }
        for stop, row in zip(stops[has_speech], probabilities[has_speech], strict=True)
        if timed
    ]
    final = probabilities[-1]
    ranked = {dialects[n]: float(final[n]) for n in np.argsort(-final, kind="stable")}
    explanation = explain(system, rows, system.scores(statistics[-1:])[0]) if explained else None
    if system.unfamiliar(statistics[-1:])[0]:
        return Identification(None, ranked, UNFAMILIAR, duration_s, running, explanation)
    if final.max() < unsure_below:
        return Identification(None, ranked, "unsure", duration_s, running, explanation)
    return Identification(next(iter(ranked)), ranked, None, duration_s, running, explanation)
