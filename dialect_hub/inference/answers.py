"""What a model says about one recording."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dialect_hub.errors import DialectHubError, UnknownSymbolsError
from dialect_hub.evaluation.detection import claim_scores
from dialect_hub.features.base import is_empty
from dialect_hub.inference.decisions import (
    MIN_PHONES,
    NO_SPEECH,
    UNFAMILIAR,
    Decider,
    heard_phones,
    is_timed,
    row_starts,
)
from dialect_hub.inference.explanations import Explanation, explain
from dialect_hub.inference.segments import find_segments
from dialect_hub.systems.location import Locations, LocationSystem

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
    ``explanation`` and ``segments`` are there if they were asked for and there is speech. A
    segment has ``start_s``, ``end_s``, ``dialect`` and ``probability``.

    A location model gives no dialect. Unless there is a ``reason``, it gives a point, the size of
    the region around it, and the likeliest ``places``, each with ``near``, ``latitude``,
    ``longitude`` and ``probability``. ``locations`` holds the region's cells.
    """

    dialect: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    duration_s: float | None = None
    running: list[dict[str, Any]] = field(default_factory=list, repr=False)
    explanation: Explanation | None = field(default=None, repr=False)
    segments: list[dict[str, Any]] = field(default_factory=list, repr=False)
    latitude: float | None = None
    longitude: float | None = None
    region_km2: int | None = None
    places: list[dict[str, Any]] = field(default_factory=list, repr=False)
    locations: Locations | None = field(default=None, repr=False, compare=False)

    def verify(self, claim: str) -> Verification:
        """This answer, as a test of one of the model's dialects."""
        if not self.probabilities or self.reason == UNFAMILIAR:
            return Verification(claim, None, None, self.reason)
        scores = claim_scores(np.array([list(self.probabilities.values())]))[0]
        score = float(scores[list(self.probabilities).index(claim)])
        return Verification(claim, score, score > 0)


def decide(
    decider: Decider, rows: pd.DataFrame, explained: bool = False, segmented: bool = False
) -> Identification:
    """Join one speaker's rows, which are a recording's pieces if they have durations.

    Of a location system's answer, this fills in only ``locations``.
    """
    system, timed = decider.system, is_timed(rows)
    if segmented and not timed:
        raise DialectHubError("--segments needs times. Give a recording, or a tier with --tier.")
    duration_s = round(float(rows["duration_s"].sum()), 3) if timed else None
    points = min(len(rows), _MAX_RUNNING_POINTS) if timed else 1
    stops = np.linspace(0, len(rows), points + 1)[1:].round().astype(int)
    so_far = sparse.csr_array(np.arange(len(rows)) < stops[:, None], dtype=np.float32)
    try:
        by_row = system.statistics(rows)
    except UnknownSymbolsError as error:
        return Identification(None, reason=f"unreadable: {error}", duration_s=duration_s)
    statistics = so_far @ by_row
    has_speech = system.amounts(statistics) > 0
    if not timed and not has_speech[-1] and not is_empty(rows[system.columns_[0]]).all():
        return Identification(None, reason=f"unreadable: {UnknownSymbolsError()}")
    has_speech &= so_far @ heard_phones(rows) >= MIN_PHONES
    if not has_speech[-1]:
        return Identification(None, reason=NO_SPEECH, duration_s=duration_s)
    whole = statistics[-1:]
    unfamiliar = system.unfamiliar(whole)
    if isinstance(system, LocationSystem):
        if unfamiliar[0]:
            return Identification(None, reason=UNFAMILIAR, duration_s=duration_s)
        return Identification(None, duration_s=duration_s, locations=system.locate(whole))

    probabilities, dialects = decider.probabilities(statistics), decider.dialects
    ends_s = row_starts(rows) + rows["duration_s"].to_numpy() if timed else np.empty(0)
    running = [
        {
            "until_s": round(float(ends_s[stop - 1]), 3),
            "dialect": dialects[row.argmax()],
            "probability": float(row.max()),
        }
        for stop, row in zip(stops[has_speech], probabilities[has_speech], strict=True)
        if timed
    ]
    final, (reason,) = probabilities[-1], decider.reasons(unfamiliar, probabilities[-1:])
    return Identification(
        None if reason else dialects[final.argmax()],
        {dialects[n]: float(final[n]) for n in np.argsort(-final, kind="stable")},
        reason,
        duration_s,
        running,
        explain(decider, rows, decider.scores(whole)[0]) if explained else None,
        find_segments(decider, rows, by_row) if segmented else [],
    )
