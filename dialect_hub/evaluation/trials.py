"""A system's decisions on labelled rows, for each amount of speech."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers, group_numbers, speaker_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.adaptation import count_batch, self_train
from dialect_hub.systems.base import Scores, Statistics, System
from dialect_hub.systems.joining import chunk_numbers, first_rows, join_matrix, timed_numbers

DEFAULT_JOINS = (1, 5, 20)
SECONDS = (10, 30, 45)


class Trials(NamedTuple):
    """One decision a row: the rows joined, who spoke, their dialect, and the probabilities.

    A decision on ``unfamiliar`` speech would get no dialect, and is scored by its best guess.
    """

    join: sparse.csr_array
    speakers: Numbers
    truth: Numbers
    probabilities: Scores
    seconds: Scores | None
    unfamiliar: NDArray[np.bool_]

    @property
    def predicted(self) -> Numbers:
        """Each decision's most likely dialect."""
        return self.probabilities.argmax(axis=1)


Levels = dict[str, Trials]
"""The decisions for each amount of speech, as ``level_joins`` names them."""


def longest_level(levels: Collection[str]) -> str:
    """The level with the most speech that still has every row."""
    return next(name for name in ("speaker", "recording", "1") if name in levels)


def level_order(level: str) -> tuple[int, int]:
    """Sorts levels as ``level_joins`` does: utterances, seconds, recordings and speakers."""
    amount, _, unit = level.partition(" ")
    return (bool(unit), int(amount)) if amount.isdigit() else (2, level == "speaker")


def level_name(level: str) -> str:
    """An amount of speech, as ``level_joins`` keys it, under a name for people."""
    return f"{level} utterance{'s' * (level != '1')}" if level.isdigit() else level


def checked_joins(joins: Sequence[int]) -> list[int]:
    """A user's numbers of utterances to join, in order."""
    if not joins or min(joins) < 1:
        raise DialectHubError("--join takes numbers from 1 up, such as 1,5,20.")
    return sorted(set(joins))


def level_joins(
    rows: pd.DataFrame, groups: Numbers, joins: Sequence[int]
) -> dict[str, sparse.csr_array]:
    """The rows of each decision: runs of each of ``joins`` and ``SECONDS``, recordings, speakers.

    Only rows of one of the ``groups`` are joined, and a group's last, shorter run is left out.
    Amounts of speech that nobody reaches are absent.
    """
    levels = {str(size): chunk_numbers(groups, size, keep_rest=False) for size in joins}
    if (seconds := row_seconds(rows)) is not None:
        levels |= {f"{target} s": timed_numbers(groups, seconds, target) for target in SECONDS}
    if "recording_id" in rows:
        levels["recording"] = group_numbers(rows["recording_id"], groups)
    if "speaker_id" in rows:
        levels["speaker"] = groups
    matrices = {name: join_matrix(numbers) for name, numbers in levels.items()}
    return {name: join for name, join in matrices.items() if join.shape[0]}


def row_seconds(rows: pd.DataFrame) -> Scores | None:
    """Each row's duration, if all are known."""
    timed = "duration_s" in rows and rows["duration_s"].notna().all()
    return rows["duration_s"].to_numpy(float) if timed else None


def run_trials(
    system: System,
    rows: pd.DataFrame,
    truth: Numbers,
    joins: Sequence[int],
    statistics: Statistics | None = None,
) -> Levels:
    """Decide on each amount of speech. ``statistics`` are those of the rows, if already made."""
    speakers, seconds, trials = speaker_numbers(rows), row_seconds(rows), {}
    statistics = system.statistics(rows) if statistics is None else statistics
    for name, join in level_joins(rows, group_numbers(speakers, truth), joins).items():
        first, joined = first_rows(join), join @ statistics
        trials[name] = Trials(
            join,
            speakers[first],
            truth[first],
            system.probabilities(joined),
            None if seconds is None else join @ seconds,
            system.unfamiliar(joined),
        )
    return trials


def adapt_trials(system: System, rows: pd.DataFrame, trials: Levels) -> Levels:
    """The same decisions after self-training on each level's unlabelled transcriptions."""
    counts = count_batch(rows[system.columns_])
    return {
        name: level._replace(probabilities=self_train(level.probabilities, level.join @ counts))
        for name, level in trials.items()
    }
