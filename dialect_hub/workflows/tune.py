"""Finding a system's best settings by cross-validation."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.sources import Data
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.intervals import macro_f1
from dialect_hub.evaluation.search import Search
from dialect_hub.evaluation.trials import DEFAULT_JOINS, Levels, checked_joins
from dialect_hub.features.frontend import drop_empty
from dialect_hub.systems import make_system
from dialect_hub.systems.ranges import Space
from dialect_hub.workflows.train import to_device, with_features

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    """The best ``settings``, ready for ``train``; their ``score``; and all ``trials``, best first.

    A trial has ``settings``, ``score``, and macro F1 ``by_join``; or, if it failed, ``error``. The
    best of many scores is somewhat too high, so measure the final model with ``evaluate``.
    """

    system: str
    settings: dict[str, Any]
    score: float
    trials: list[dict[str, Any]]


def tune(
    data: Data,
    system: str = "ngram",
    space: Space | None = None,
    *,
    search: str = "bayes",
    trials: int = 20,
    folds: int = 4,
    join: Sequence[int] = DEFAULT_JOINS,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    where: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> Tuning:
    """Cross-validate settings within the ``train`` split, in folds that share no speaker.

    Parameters
    ----------
    space
        For each setting, a list of values or a ``Range``. By default, a space that suits the
        system is searched, and the system is also tried unchanged.
    search
        ``bayes`` (Optuna's TPE), ``random``, or ``grid``, which tries every combination.
    join
        The score is the mean macro F1 at these numbers of joined utterances, as far as every
        dialect has a speaker with that many.
    settings
        Settings that stay fixed.
    jobs
        How many fits run at once. By default, one on each core.
    """
    fixed, joins = dict(settings or {}), checked_joins(join)
    base, unchanged = make_system(system, fixed), [] if space else [dict[str, Any]()]
    space = space or {key: one for key, one in base.search_space().items() if key not in fixed}
    searcher = Search(space, search, trials, seed)
    first = next(searcher.proposals)
    make_system(system, fixed | first)  # a misspelt setting should not wait for the data

    corpus = Corpus.read(data, where, columns, audio_roots).take_split(None, ["train"])
    if "split" in corpus.rows and (corpus.rows["split"] == "test").any():
        raise DialectHubError("This data is a test split. Tune on the training data.")
    corpus, _ = with_features(corpus.labelled(), base, columns=columns)
    validator = CrossValidator(drop_empty(corpus, base.reads(corpus.rows)).rows, jobs=jobs)
    fold, joins = validator.folds(folds, seed), _reachable_joins(validator, joins)
    proposals, done = itertools.chain(unchanged, [first], searcher.proposals), []
    with tqdm(total=searcher.size + len(unchanged), unit="trial", disable=None) as progress:
        while batch := list(itertools.islice(proposals, -(-validator.jobs // folds))):
            systems = [to_device(make_system(system, fixed | tried), "auto") for tried in batch]
            results = validator.cross_validate(systems, fold, joins)
            for tried, found in zip(batch, results, strict=True):
                done.append({"settings": fixed | tried, **_figures(found, joins)})
                searcher.tell(tried, done[-1]["score"])
                progress.update()
    done.sort(key=lambda trial: 1 if trial["score"] is None else -trial["score"])
    if done[0]["score"] is None:
        raise DialectHubError(f"Every trial failed. The first: {done[0]['error']}")
    return Tuning(system, done[0]["settings"], done[0]["score"], done)


def _reachable_joins(validator: CrossValidator, joins: list[int]) -> list[int]:
    """The joins at which every dialect has a decision."""
    sizes = pd.crosstab(validator.speakers, validator.labels)
    most = sizes.max().min()
    if joins[0] > most:
        raise DialectHubError(f"Some dialect's speakers have at most {most} rows. Lower --join.")
    if joins[-1] > most:
        log.info("Scoring only joins up to %d: some dialect has no speaker with more rows.", most)
    return [size for size in joins if size <= most]


def _figures(found: Levels | DialectHubError, joins: Sequence[int]) -> dict[str, Any]:
    if isinstance(found, DialectHubError):
        log.warning("A trial failed: %s", found)
        return {"score": None, "by_join": {}, "error": str(found)}
    by_join = {
        name: macro_f1(found[name].truth, found[name].probabilities.argmax(axis=1))
        for name in map(str, joins)
    }
    return {"score": float(np.mean(list(by_join.values()))), "by_join": by_join}
