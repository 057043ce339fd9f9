"""A system's decisions on labelled rows, for each amount of speech."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from scipy import sparse

from dialect_hub.corpora.speakers import Numbers, group_numbers, speaker_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.adaptation import count_batch, self_train
from dialect_hub.systems.base import Scores, Statistics, System
from dialect_hub.systems.joining import chunk_numbers, first_rows, join_matrix, timed_numbers

DEFAULT_JOINS = (1, 5, 20)
SECONDS = (10, 30, 45)


class Trials(NamedTuple):
    """One decision a row: the rows joined, who spoke, their dialect, and the probabilities."""

    join: sparse.csr_array
    speakers: Numbers
    truth: Numbers
    probabilities: Scores
    seconds: Scores | None

    @property
    def predicted(self) -> Numbers:
        """Each decision's most likely dialect."""
        return self.probabilities.argmax(axis=1)


def level_name(level: str) -> str:
    """An amount of speech, as ``run_trials`` keys it, under a name for people."""
    return f"{level} utterance{'s' * (level != '1')}" if level.isdigit() else level


def checked_joins(joins: Sequence[int]) -> list[int]:
    """A user's numbers of utterances to join, in order."""
    if not joins or min(joins) < 1:
        raise DialectHubError("--join takes numbers from 1 up, such as 1,5,20.")
    return sorted(set(joins))


def run_trials(
    system: System,
    rows: pd.DataFrame,
    truth: Numbers,
    joins: Sequence[int],
    statistics: Statistics | None = None,
) -> dict[str, Trials]:
    """Decide on runs of each length in ``joins`` and ``SECONDS``, on recordings and on speakers.

    Only rows of one speaker are joined, and a speaker's last, shorter run is left out. Amounts
    of speech that nobody reaches are absent. ``statistics`` are those of the rows, if already made.
    """
    speakers = speaker_numbers(rows)
    statistics = system.statistics(rows) if statistics is None else statistics
    groups = group_numbers(speakers, truth)
    levels = {str(size): chunk_numbers(groups, size, keep_rest=False) for size in joins}
    timed = "duration_s" in rows and rows["duration_s"].notna().all()
    if timed:
        seconds = rows["duration_s"].to_numpy(float)
        levels |= {f"{target} s": timed_numbers(groups, seconds, target) for target in SECONDS}
    if "recording_id" in rows:
        levels["recording"] = group_numbers(rows["recording_id"], groups)
    if "speaker_id" in rows:
        levels["speaker"] = groups
    trials = {}
    for name, numbers in levels.items():
        if (join := join_matrix(numbers)).shape[0]:
            first, probabilities = first_rows(join), system.probabilities(join @ statistics)
            durations = join @ seconds if timed else None
            trials[name] = Trials(join, speakers[first], truth[first], probabilities, durations)
    return trials


def adapt_trials(
    system: System, rows: pd.DataFrame, trials: dict[str, Trials]
) -> dict[str, Trials]:
    """The same decisions after self-training on each level's unlabelled transcriptions."""
    counts = count_batch(rows[system.columns_])
    return {
        name: level._replace(probabilities=self_train(level.probabilities, level.join @ counts))
        for name, level in trials.items()
    }
