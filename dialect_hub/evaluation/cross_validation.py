"""Training on some rows and deciding on others, many times over and on all cores."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from dialect_hub.corpora.speakers import Numbers, speaker_numbers
from dialect_hub.corpora.store import heavy_columns
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.holdout import Fold, speaker_folds
from dialect_hub.evaluation.trials import Levels, Trials, level_order, run_trials
from dialect_hub.parallel import available_cores
from dialect_hub.systems.base import System
from dialect_hub.systems.count_cache import CountCache, NGramCounts, fit_held_out
from dialect_hub.systems.joining import first_rows
from dialect_hub.systems.location import LocationSystem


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
        self.rows, self.jobs = rows, worker_count(jobs)
        self.labels, names = pd.factorize(rows["dialect"], sort=True)
        self._named_labels = pd.Categorical.from_codes(self.labels, names)
        self.dialects, self.speakers = [str(name) for name in names], speaker_numbers(rows)
        if len(names) < 2:
            raise DialectHubError(
                f"Training needs at least two dialects, not only {quoted(names)}."
            )
        self._cache = CountCache(rows, systems)
        self._layout = rows.filter(["speaker_id", "recording_id", "duration_s"])

    def run(self, fits: Sequence[FitTask]) -> Iterator[tuple[int, list[Levels] | DialectHubError]]:
        """Each fit's number with its decisions on each test set, or its error, in any order."""
        inputs = [self._inputs(fit.system) for fit in fits]
        shared = self._layout, self._named_labels, self.speakers
        tasks = (
            joblib.delayed(_run)(number, fit, given, *shared)
            for number, (fit, given) in enumerate(zip(fits, inputs, strict=True))
        )
        return run_fits(tasks, self.jobs if len(fits) > 1 else 1)

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Folds that share no speaker, nor a place where there are enough of them."""
        return speaker_folds(self.rows, count, seed)

    def cross_validate(
        self, systems: Sequence[System], folds: Sequence[Fold], joins: Sequence[int]
    ) -> list[Levels | DialectHubError]:
        """Each system's decisions on the test rows of all folds, pooled in the same order."""
        for fold in folds:
            if len(np.unique(self.labels[fold.train])) < 2:
                raise DialectHubError(
                    f"Without {fold.name!r}, fewer than two dialects are left to train on."
                )
        fits = [
            FitTask(system, fold.train, [fold.test], joins) for system in systems for fold in folds
        ]
        found = dict(tqdm(self.run(fits), total=len(fits), unit="fit", leave=False, disable=None))
        return [
            _pool([found[start + fold] for fold in range(len(folds))])
            for start in range(0, len(fits), len(folds))
        ]

    def decide(self, system: System, folds: Sequence[Fold], joins: Sequence[int]) -> Levels:
        """Cross-validate one system. A fit that fails raises its error."""
        (levels,) = self.cross_validate([system], folds, joins)
        if isinstance(levels, DialectHubError):
            raise levels
        return levels

    def _inputs(self, system: System) -> pd.DataFrame | NGramCounts:
        """What ``train`` would give it, less the labels and what is slow to send and not needed.

        Training may use more than a system reads, such as places or augmented copies of frames.
        """
        if isinstance(system, LocationSystem):
            raise DialectHubError(
                "This command compares systems that tell dialects. For the location system, use "
                "`cross-validate --target location`."
            )
        if isinstance(inputs := self._cache.inputs(system), NGramCounts):
            return inputs
        reads, heavy = set(system.reads(inputs)), set(heavy_columns(inputs))
        unused = {"dialect", "phone_times_s", *(() if reads & heavy else heavy)} - reads
        return inputs.drop(columns=list(unused), errors="ignore")


def worker_count(jobs: int | None) -> int:
    """How many fits run at once: as many as asked for, or else one for each core."""
    if jobs is not None and jobs < 1:
        raise DialectHubError("--jobs takes a number from 1 up.")
    return jobs or available_cores()


def run_fits(tasks: Iterable[Any], workers: int) -> Iterator[Any]:
    """The results of joblib's delayed calls, in any order."""
    try:
        yield from joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(tasks)
    except BrokenExecutor as error:
        raise DialectHubError(
            "A worker process was stopped, most likely for lack of memory. "
            "Run the command again with fewer --jobs."
        ) from error


def _run(
    number: int,
    fit: FitTask,
    inputs: pd.DataFrame | NGramCounts,
    layout: pd.DataFrame,
    dialects: pd.Categorical,
    speakers: Numbers,
) -> tuple[int, list[Levels] | DialectHubError]:
    try:  # with the dialects' names, which a system's messages quote
        system, statistics = fit_held_out(
            fit.system, inputs, np.asarray(dialects), speakers, fit.train, fit.tests
        )
    except DialectHubError as error:
        return number, error
    labels = dialects.codes.astype(np.intp)
    known = dialects.categories.get_indexer(pd.Index(system.classes_))

    def among_all(trials: Trials, test: Numbers) -> Trials:
        """Refer to all rows and all dialects, not to those of this fit."""
        join, probabilities = trials.join, np.zeros((len(trials.truth), labels.max() + 1))
        probabilities[:, known] = trials.probabilities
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
    names = sorted(by_level, key=level_order)  # a later fold may reach more than the first
    return {name: Trials(*map(_stack, zip(*by_level[name], strict=True))) for name in names}


def _stack(parts: Sequence[Any]) -> Any:
    if any(part is None for part in parts):
        return None
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
