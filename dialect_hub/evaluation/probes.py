"""Measuring what a confound does, by training with its values as labels or held out."""

import logging
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialect_hub.corpora.speakers import speaker_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.confounds import alignment
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.holdout import speaker_folds, untrained_dialects, value_folds
from dialect_hub.evaluation.intervals import macro_f1, speaker_intervals
from dialect_hub.evaluation.metadata import NOT_GIVEN, metadata_columns
from dialect_hub.evaluation.trials import Levels, longest_level
from dialect_hub.systems import FusionSystem, NGramSystem, System

log = logging.getLogger(__name__)

_FOLDS, _MAX_MEASURED = 5, 8


def measure_confounds(
    validator: CrossValidator, system: System, usual: Levels, seed: int = 0
) -> dict[str, dict[str, Any]]:
    """For each metadata column: its ``alignment``, ``within_dialect`` and ``held_out``.

    ``usual`` are the system's decisions in ordinary folds. The columns that line up best with the
    dialects come first, and only the first eight are trained for.
    """
    rows = validator.rows
    columns = metadata_columns(rows)
    aligned = {name: alignment(rows, values) for name, values in columns.items()}
    order = sorted(columns, key=lambda name: aligned[name]["chance"] - aligned[name]["accuracy"])
    found: dict[str, dict[str, Any]] = {}
    for name in order:
        within, held_out = {}, {"error": f"Only {_MAX_MEASURED} columns are measured."}
        if len(found) < _MAX_MEASURED:
            log.info("Checking %s as a confound.", name)
            within = dict(_within_dialects(validator, _probe(system, rows), columns[name], seed))
            held_out = _held_out(validator, system, columns[name], usual, seed)
        found[name] = {"alignment": aligned[name], "within_dialect": within, "held_out": held_out}
    return found


def _probe(system: System, rows: pd.DataFrame) -> System:
    """A fusion trains many times over, so n-grams stand in for one that reads only text."""
    reads_text = system.reads(rows) in (["phones"], ["text"])
    return NGramSystem() if isinstance(system, FusionSystem) and reads_text else system


def _within_dialects(
    validator: CrossValidator, system: System, values: "pd.Series[str]", seed: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    """In each dialect where two values have two speakers each, learn to tell the values apart."""
    rows = validator.rows
    speakers = pd.Series(speaker_numbers(rows))
    keys = [rows["dialect"].to_numpy(), values.to_numpy()]
    usable = (speakers.groupby(keys).transform("nunique") >= 2).to_numpy() & (values != NOT_GIVEN)
    for dialect in validator.dialects:
        chosen = usable & (rows["dialect"] == dialect)
        if (count := values[chosen].nunique()) < 2:
            continue
        own = rows[chosen].assign(dialect=values[chosen])
        try:
            inner = CrossValidator(own, jobs=validator.jobs)
            levels = inner.decide(system, speaker_folds(own, _FOLDS, seed), [1])
        except DialectHubError as error:
            log.warning("The %s cannot be predicted within %s. %s", values.name, dialect, error)
        else:
            yield dialect, {**_score(levels), "chance": 1 / count}


def _held_out(
    validator: CrossValidator, system: System, values: "pd.Series[str]", usual: Levels, seed: int
) -> dict[str, Any]:
    """The score on values that training lacked. Many values are held out several at a time."""
    if values.nunique() > _FOLDS:
        by_size = values.value_counts().index
        values = values.map({value: str(n % _FOLDS) for n, value in enumerate(by_size)})
    try:
        folds = value_folds(validator.rows, values, seed)
        levels = validator.decide(system, folds, [1])
    except DialectHubError as error:
        return {"error": str(error)}
    # A speaker with several values is decided on once for each, so only single rows compare.
    whole = longest_level(levels)
    level = whole if len(levels[whole].truth) == len(usual[whole].truth) else "1"
    return {
        **_score(levels, level),
        "usual_macro_f1": macro_f1(usual[level].truth, usual[level].predicted),
        "untrained": untrained_dialects(validator.rows, folds),
    }


def _score(levels: Levels, level: str | None = None) -> dict[str, Any]:
    trials = levels[level := level or longest_level(levels)]
    classes = trials.probabilities.shape[1]
    intervals = speaker_intervals(trials.truth, trials.predicted, trials.speakers, classes)
    return {
        "level": level,
        "n": len(trials.truth),
        "macro_f1": macro_f1(trials.truth, trials.predicted),
        "macro_f1_interval": intervals["macro_f1_interval"],
    }
