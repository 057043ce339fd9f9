"""The fusion system, which is the default."""

import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from dialect_hub.errors import DialectHubError, some
from dialect_hub.partition import holdout_groups, partition
from dialect_hub.systems.base import Scores, Statistics, System, added, check_setting
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.fusion.backends import BACKENDS, apply_backend, fit_backend
from dialect_hub.systems.fusion.members import choose_members
from dialect_hub.systems.joining import (
    Numbers,
    chunk_numbers,
    first_rows,
    group_numbers,
    join_matrix,
)

log = logging.getLogger(__name__)

_ENOUGH_HELD_OUT_ROWS = 60_000
_JOINS = (1, 2, 4, 8, 16, 32, 64)


class FusionSystem(System):
    """Weighs several systems by how they do on training speakers that they have not seen.

    Each system is trained on all folds but one and scores that one, at 1 to 64 joined utterances.
    A back end learns from those scores. Then the systems are trained on everything. With one
    system, this calibrates it.

    Parameters
    ----------
    systems
        The members. By default, whichever the data's columns allow.
    backend
        ``logistic`` or ``gaussian``.
    folds
        The number of speaker-disjoint folds. Large data needs only the first few. Where rows
        have a ``place`` and each dialect has three or more, no place is in two folds either.
    seed
        For the folds.

    Attributes
    ----------
    members_ : list of System
        The fitted members.
    """

    name = "fusion"

    def __init__(
        self,
        *,
        systems: Sequence[System] = (),
        backend: str = "logistic",
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        self.systems = systems
        self.backend = backend
        self.folds = folds
        self.seed = seed

    def reads(self, rows: pd.DataFrame) -> list[str]:
        members = self.systems or choose_members(rows)
        return list(dict.fromkeys(name for member in members for name in member.reads(rows)))

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        check_setting(self, "backend", self.backend in BACKENDS, " or ".join(BACKENDS))
        check_setting(self, "folds", self.folds >= 2, "at least 2")
        fold = self._folds(rows, labels, speakers)
        members, rows = self.systems or choose_members(rows), rows[self.columns_]
        held_out = list(self._held_out(members, rows, labels, speakers, fold))
        sizes, scores, amounts, at = (np.concatenate(part) for part in zip(*held_out, strict=True))
        weights = np.bincount(sizes)[sizes] ** -0.5  # long speech has few decisions, but matters
        self.backend_ = fit_backend(
            self.backend, scores, amounts, labels[at], weights, len(set(speakers[at]))
        )
        self.members_ = [clone(member).fit(rows, labels, speakers) for member in members]
        self.widths_ = [member.statistics(rows[:1]).shape[1] for member in self.members_]

    def _held_out(
        self,
        members: Sequence[System],
        rows: pd.DataFrame,
        labels: Numbers,
        speakers: Numbers,
        fold: Numbers,
    ) -> Iterator[tuple[Numbers, Scores, Scores, Numbers]]:
        """For each fold and join: the join, the scores, the amounts, and a row of each decision."""
        for number in np.unique(fold):
            if (fold < number).sum() >= _ENOUGH_HELD_OUT_ROWS:
                break
            train, test = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            fitted = [
                clone(member).fit(rows.iloc[train], labels[train], speakers[train])
                for member in members
            ]
            statistics = [member.statistics(rows.iloc[test]) for member in fitted]
            groups = group_numbers(speakers[test], labels[test])
            for size in _JOINS:
                join = join_matrix(chunk_numbers(groups, size, keep_rest=True))
                join = join[join.sum(axis=1) > size / 2]
                parts = [join @ part for part in statistics]
                amounts = fitted[0].amounts(parts[0])
                scores = np.stack(
                    [member.scores(part) for member, part in zip(fitted, parts, strict=True)],
                    axis=1,
                )
                spoken = amounts > 0
                yield (
                    np.full(spoken.sum(), size),
                    scores[spoken],
                    amounts[spoken],
                    test[first_rows(join)][spoken],
                )

    def _folds(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> Numbers:
        sizes, groups = np.bincount(labels), holdout_groups(rows, labels, speakers)
        if (sizes < 2).any():
            raise DialectHubError(
                f"{some(self.classes_[sizes < 2])} has only one row. "
                "Add more, or use --system ngram."
            )
        if (alone := pd.Series(groups).groupby(labels).nunique().to_numpy() < 2).any():
            log.warning(
                "Only one speaker has %s. The model may learn that voice, and its probabilities "
                "are calibrated on that same voice.",
                some(self.classes_[alone]),
            )
            part = (
                pd.Series(labels).groupby(labels).cumcount().to_numpy()
                * self.folds
                // sizes[labels]
            )
            groups = group_numbers(groups, np.where(alone[labels], labels * self.folds + part, -1))
        return partition(labels, groups, [1] * self.folds, self.seed, reach=2)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return sparse.hstack([member.statistics(rows) for member in self.members_], format="csr")

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        """At a given amount of speech, a back end is affine in the members' scores."""
        found = [member.evidence(rows) for member in self.members_]
        offsets = next((one for one in found if one.offsets[-1] > len(rows)), found[0]).offsets
        amount = self.members_[0].amounts(added(self.members_[0].statistics(rows)))
        lines = [np.vstack([one.spread(offsets).parts, one.bias, 0 * one.bias]) for one in found]
        fused = apply_backend(
            self.backend, self.backend_, np.stack(lines, axis=1), amount.repeat(offsets[-1] + 2)
        )
        return Evidence(fused[:-2] - fused[-1], offsets, fused[-2], all(one.exact for one in found))

    def amounts(self, statistics: Statistics) -> Scores:
        return self.members_[0].amounts(statistics[:, : self.widths_[0]])

    def _scores(self, statistics: Statistics) -> Scores:
        ends = np.cumsum([0, *self.widths_])
        parts = [statistics[:, start:stop] for start, stop in itertools.pairwise(ends)]
        scores = np.stack(
            [member.scores(part) for member, part in zip(self.members_, parts, strict=True)], axis=1
        )
        return apply_backend(
            self.backend, self.backend_, scores, self.members_[0].amounts(parts[0])
        )
