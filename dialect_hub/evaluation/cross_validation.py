"""Training on some rows and deciding on others, many times over and on all cores."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from dialect_hub.corpora.partition import partition
from dialect_hub.corpora.speakers import Numbers, holdout_groups, speaker_numbers
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.trials import Trials, run_trials
from dialect_hub.parallel import available_cores
from dialect_hub.systems.base import System
from dialect_hub.systems.count_cache import CountCache, NGramCounts, fit_held_out
from dialect_hub.systems.joining import first_rows

Levels = dict[str, Trials]
"""The decisions for each amount of speech, as ``run_trials`` names them."""


class FitTask(NamedTuple):
    """A system, the positions of its training rows and of its test sets, and the joins to test."""

    system: System
    train: Numbers
    tests: Sequence[Numbers]
    joins: Sequence[int]


class CrossValidator:
    """Labelled rows that systems are fitted to. ``jobs`` fits run at once; None uses all cores."""

    def __init__(
        self, rows: pd.DataFrame, systems: Iterable[System] = (), jobs: int | None = None
    ) -> None:
        if jobs is not None and jobs < 1:
            raise DialectHubError("--jobs takes a number from 1 up.")
        self.rows, self.jobs = rows, jobs or available_cores()
        self.labels, names = pd.factorize(rows["dialect"], sort=True)
        self.dialects, self.speakers = [str(name) for name in names], speaker_numbers(rows)
        if len(names) < 2:
            raise DialectHubError(
                f"Training needs at least two dialects, not only {quoted(names)}."
            )
        self._cache = CountCache(rows, systems)
        self._layout = rows.filter(["speaker_id", "recording_id", "duration_s"])

    def run(self, fits: Sequence[FitTask]) -> Iterator[tuple[int, list[Levels] | DialectHubError]]:
        """Each fit's number with its decisions on each test set, or its error, in any order."""
        inputs = [self._cache.inputs(fit.system) for fit in fits]
        tasks = (
            joblib.delayed(_run)(number, fit, given, self._layout, self.labels, self.speakers)
            for number, (fit, given) in enumerate(zip(fits, inputs, strict=True))
        )
        workers = self.jobs if len(fits) > 1 else 1
        parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        try:
            yield from parallel(tasks)
        except BrokenExecutor as error:
            raise DialectHubError(
                "A worker process was stopped, most likely for lack of memory. "
                "Run the command again with fewer --jobs."
            ) from error

    def folds(self, count: int, seed: int) -> Numbers:
        """Each row's fold. No speaker is in two, nor a place where there are enough of them."""
        if count < 2:
            raise DialectHubError("--folds takes a number from 2 up.")
        groups = holdout_groups(self.rows, self.labels)
        return partition(self.rows["dialect"], groups, [1] * count, seed, reach=2)

    def cross_validate(
        self, systems: Sequence[System], folds: Numbers, joins: Sequence[int]
    ) -> list[Levels | DialectHubError]:
        """Each system's decisions on all rows, each made without that row's fold."""
        parts = [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in np.unique(folds)]
        fits = [
            FitTask(system, train, [test], joins) for system in systems for train, test in parts
        ]
        found = dict(self.run(fits))
        return [
            _pool([found[start + fold] for fold in range(len(parts))])
            for start in range(0, len(fits), len(parts))
        ]


def _run(
    number: int,
    fit: FitTask,
    inputs: pd.DataFrame | NGramCounts,
    layout: pd.DataFrame,
    labels: Numbers,
    speakers: Numbers,
) -> tuple[int, list[Levels] | DialectHubError]:
    try:
        system, statistics = fit_held_out(
            fit.system, inputs, labels, speakers, fit.train, fit.tests
        )
    except DialectHubError as error:
        return number, error

    def among_all(trials: Trials, test: Numbers) -> Trials:
        """Refer to all rows and all dialects, not to those of this fit."""
        join, probabilities = trials.join, np.zeros((len(trials.truth), labels.max() + 1))
        probabilities[:, system.classes_] = trials.probabilities
        parts = join.data, test[join.indices], join.indptr
        join = sparse.csr_array(parts, (join.shape[0], len(labels)))
        return trials._replace(
            join=join, speakers=speakers[first_rows(join)], probabilities=probabilities
        )

    results = []
    for test, found in zip(fit.tests, statistics, strict=True):
        levels = run_trials(system, layout.iloc[test], labels[test], fit.joins, found)
        results.append({name: among_all(trials, test) for name, trials in levels.items()})
    return number, results


def _pool(folds: Sequence[list[Levels] | DialectHubError]) -> Levels | DialectHubError:
    by_level: dict[str, list[Trials]] = {}
    for fold in folds:
        if isinstance(fold, DialectHubError):
            return fold
        for name, trials in fold[0].items():
            by_level.setdefault(name, []).append(trials)
    return {
        name: Trials(*map(_stack, zip(*parts, strict=True))) for name, parts in by_level.items()
    }


def _stack(parts: Sequence[Any]) -> Any:
    if any(part is None for part in parts):
        return None
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
