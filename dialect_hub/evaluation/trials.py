"""A system's decisions on labelled rows, for each amount of speech."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.systems.base import Scores, Statistics, System, speaker_numbers
from dialect_hub.systems.joining import (
    Numbers,
    chunk_numbers,
    first_rows,
    group_numbers,
    join_matrix,
)


class Trials(NamedTuple):
    """One decision a row: who spoke, their dialect, the probabilities, and the speech joined."""

    rows: Numbers
    speakers: Numbers
    truth: Numbers
    probabilities: Scores
    utterances: NDArray[np.floating]
    seconds: NDArray[np.floating] | None


def run_trials(
    system: System,
    rows: pd.DataFrame,
    statistics: Statistics,
    truth: Numbers,
    joins: Sequence[int],
) -> dict[str, Trials]:
    """Decide on runs of each length in ``joins``, on each ``recording`` and on each ``speaker``.

    Only rows of one speaker are joined, and a speaker's last, shorter run is left out.
    """
    speakers = speaker_numbers(rows)
    groups = group_numbers(speakers, truth)
    levels = {str(size): chunk_numbers(groups, size, keep_rest=False) for size in joins}
    if "recording_id" in rows:
        levels["recording"] = group_numbers(rows["recording_id"], groups)
    if "speaker_id" in rows:
        levels["speaker"] = groups
    timed = "duration_s" in rows and rows["duration_s"].notna().all()
    trials = {}
    for name, numbers in levels.items():
        join = join_matrix(numbers)
        first = first_rows(join)
        trials[name] = Trials(
            first,
            speakers[first],
            truth[first],
            system.probabilities(join @ statistics),
            join.sum(axis=1),
            join @ rows["duration_s"].to_numpy(float) if timed else None,
        )
    return trials
