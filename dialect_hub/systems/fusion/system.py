"""The fusion system, which is the default."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.parallel import in_threads
from dialect_hub.systems.base import (
    Scores,
    Statistics,
    System,
    check_setting,
    has_evidence,
    sum_rows,
)
from dialect_hub.systems.checks import check_value
from dialect_hub.systems.count_cache import fit_held_out
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.fusion.backends import BACKENDS, apply_backend, check_backend, fit_backend
from dialect_hub.systems.fusion.folds import JOINS, Part, held_out_parts, make_folds
from dialect_hub.systems.fusion.members import choose_members
from dialect_hub.systems.joining import first_rows
from dialect_hub.systems.ranges import Space

_ROWS_IN_TRAINING_AT_ONCE = 500_000
_ENOUGH_SPEAKERS = 3  # of each dialect, to learn it from what several of them said


class FusionSystem(System):
    """Weighs several systems by how they do on training speakers that they have not seen.

    Each system is trained on all folds but one and scores that one, at 1 to 64 joined utterances.
    A back end learns from those scores. Then the systems are trained on everything. With one
    system, this calibrates it.

    Parameters
    ----------
    systems
        The members. By default, whichever the data's columns allow. A member's settings go by its
        name, as in ``ngram__C``, and those of a second of that name as in ``ngram_2__C``.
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        members = self._named_members() if deep else {}
        nested = {
            f"{name}__{key}": value
            for name, member in members.items()
            for key, value in member.get_params().items()
        }
        return super().get_params(deep=False) | members | nested

    def set_params(self, **settings: Any) -> Self:
        self.systems = settings.pop("systems", self.systems)
        if (members := self._named_members()).keys() & settings.keys():
            self.systems = tuple(settings.pop(name, member) for name, member in members.items())
        return super().set_params(**settings)

    def _named_members(self) -> dict[str, System]:
        named: dict[str, System] = {}
        given = self.systems if isinstance(self.systems, list | tuple) else ()
        for member in (one for one in given if isinstance(one, System)):
            names = itertools.chain(
                [member.name], (f"{member.name}_{n}" for n in itertools.count(2))
            )
            named[next(name for name in names if name not in named)] = member
        return named

    def search_space(self) -> Space:
        return {"backend": BACKENDS, "folds": [3, 5]}

    def check_arrays(self) -> None:
        dialects = len(self.classes_)
        check_value(all(len(one.classes_) == dialects for one in self.members_), "members_")
        read = {name for member in self.members_ for name in member.columns_}
        check_value(read == set(self.columns_), "columns_")
        check_value(self._widths() == list(self.widths_), "widths_")
        check_backend(self.backend, self.backend_, len(self.members_), dialects)

    def _widths(self) -> list[int]:
        """The number of columns in each member's statistics."""
        blank = pd.DataFrame(dict.fromkeys(self.columns_, pd.Series([None], dtype=object)))
        return [member.statistics(blank).shape[1] for member in self.members_]

    def reads(self, rows: pd.DataFrame) -> list[str]:
        members = self.systems or choose_members(rows)
        return list(dict.fromkeys(name for member in members for name in member.reads(rows)))

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        check_setting(self, "backend", self.backend in BACKENDS, " or ".join(BACKENDS))
        check_setting(self, "folds", self.folds >= 2, "at least 2")
        fold = make_folds(rows, self.classes_, labels, speakers, self.folds, self.seed)
        voices = pd.Series(speakers).groupby(labels).nunique().min()
        members = self.systems or choose_members(rows, 2 if voices >= _ENOUGH_SPEAKERS else 1)
        rows = rows[self.columns_]
        parts = held_out_parts(fold, labels, speakers)

        def work(task: tuple[System, Part | None]) -> Any:
            member, part = task
            if part is None:
                return clone(member).fit(rows, labels, speakers)
            fitted, (found,) = fit_held_out(member, rows, labels, speakers, part.train, [part.test])
            joined = (join @ found for join in part.joins)
            return np.vstack(
                [np.column_stack([fitted.amounts(x), fitted.scores(x)]) for x in joined]
            )

        tasks = [(member, part) for part in [None, *parts] for member in members]
        done = in_threads(work, tasks, max(1, min(4, _ROWS_IN_TRAINING_AT_ONCE // len(rows))))
        self.members_, count = done[: len(members)], len(members)
        self.widths_ = self._widths()
        held_out = np.stack([np.vstack(done[count + n :: count]) for n in range(count)], axis=1)
        joins = [
            (size, part.test[first_rows(join)])
            for part in parts
            for size, join in zip(JOINS, part.joins, strict=True)
        ]
        spoken = held_out[:, 0, 0] > 0
        sizes = np.concatenate([np.full(len(at), size) for size, at in joins])[spoken]
        at = np.concatenate([at for _, at in joins])[spoken]
        weights = np.bincount(sizes)[sizes] ** -0.5  # long speech has few decisions, but matters
        scores, amounts = held_out[spoken, :, 1:], held_out[spoken, 0, 0]
        self.backend_ = fit_backend(
            self.backend, scores, amounts, labels[at], weights, len(set(speakers[at]))
        )

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return sparse.hstack([member.statistics(rows) for member in self.members_], format="csr")

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        """At a given amount of speech, a back end is affine in the members' scores."""
        found = [member.evidence(rows) for member in self.members_]
        offsets = next((one for one in found if one.offsets[-1] > len(rows)), found[0]).offsets
        amount = self.members_[0].amounts(sum_rows(self.members_[0].statistics(rows)))
        lines = [np.vstack([one.spread(offsets).parts, one.bias, 0 * one.bias]) for one in found]
        fused = self._apply_backend(np.stack(lines, axis=1), amount.repeat(offsets[-1] + 2))
        return Evidence(fused[:-2] - fused[-1], offsets, fused[-2], all(one.exact for one in found))

    def amounts(self, statistics: Statistics) -> Scores:
        return self.members_[0].amounts(statistics[:, : self.widths_[0]])

    def _scores(self, statistics: Statistics) -> Scores:
        ends = np.cumsum([0, *self.widths_])
        return self._fuse([statistics[:, start:stop] for start, stop in itertools.pairwise(ends)])

    def _row_scores(self, rows: pd.DataFrame) -> Scores:
        if rows.empty:
            return super()._row_scores(rows)
        parts = [member.statistics(rows) for member in self.members_]
        heard = np.any([has_evidence(part) for part in parts], axis=0)
        return self._fuse(parts) * heard[:, None]

    def _fuse(self, parts: Sequence[Statistics]) -> Scores:
        scores = [member.scores(part) for member, part in zip(self.members_, parts, strict=True)]
        amounts = self.members_[0].amounts(parts[0])
        return self._apply_backend(np.stack(scores, axis=1), amounts)

    def _apply_backend(self, scores: Scores, amounts: Scores) -> Scores:
        """Speech longer than any that the back end learned from counts as the longest of that."""
        longest = max(np.expm1(self.backend_["knots"][-1]), 1)
        growth = [member.score_growth for member in self.members_]
        shares = (longest / np.maximum(amounts, longest))[:, None] ** growth
        return apply_backend(
            self.backend, self.backend_, scores * shares[:, :, None], np.minimum(amounts, longest)
        )

    def drop_private_ngrams(self) -> int:
        dropped = sum(member.drop_private_ngrams() for member in self.members_)
        self.widths_ = self._widths()
        return dropped


def members_of(system: System) -> list[System]:
    """A fitted fusion's members. Any other system is its own only member."""
    return system.members_ if isinstance(system, FusionSystem) else [system]
