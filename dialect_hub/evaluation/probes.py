"""Measuring what a confound does, by training with its values as labels or held out."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import group_numbers, speaker_numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.confounds import NOTABLE_LOSS, alignment
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.holdout import speaker_folds, untrained_dialects, value_folds
from dialect_hub.evaluation.intervals import macro_f1, speaker_intervals
from dialect_hub.evaluation.metadata import NOT_GIVEN, metadata_columns
from dialect_hub.evaluation.trials import Levels, longest_level
from dialect_hub.systems import FusionSystem, NGramSystem, PhoneStateSystem, System
from dialect_hub.systems.encoder.system import FRAMES, EncoderSystem

log = logging.getLogger(__name__)

_MAX_MEASURED, _MAX_DIALECTS, _MAX_HELD_OUT_GROUPS = 8, 3, 5
_FOLDS = 3
_MAX_ROWS_FOR_STATES = 20_000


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
    probe = system
    if isinstance(system, FusionSystem):
        quick = quick_system(rows.filter(system.reads(rows)))
        probe = quick if set(quick.reads(rows)) <= set(system.reads(rows)) else system
    for name in order:
        within, held_out = {}, {"error": f"Only {_MAX_MEASURED} columns are measured."}
        if len(found) < _MAX_MEASURED:
            log.info("Checking %s as a confound.", name)
            within = dict(_within_dialects(validator, probe, columns[name], seed))
            held_out = _held_out(validator, system, columns[name], usual, seed)
        found[name] = {"alignment": aligned[name], "within_dialect": within, "held_out": held_out}
    return found


def quick_system(rows: pd.DataFrame) -> System:
    """One system that suits these columns, where a fusion would take too long."""
    if FRAMES in rows:
        return EncoderSystem()
    has_states = "phone_states" in rows and rows["phone_states"].notna().any()
    return PhoneStateSystem() if has_states and len(rows) <= _MAX_ROWS_FOR_STATES else NGramSystem()


def _within_dialects(
    validator: CrossValidator, system: System, values: "pd.Series[str]", seed: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Learn to tell the values apart, in the largest dialects where two have two speakers each."""
    rows = validator.rows
    speakers = pd.Series(speaker_numbers(rows))
    keys = [rows["dialect"].to_numpy(), values.to_numpy()]
    shared = speakers.groupby(keys).transform("nunique").to_numpy() >= 2
    usable = shared & (values != NOT_GIVEN).to_numpy()
    sizes = speakers[usable].groupby(keys[0][usable]).nunique()
    counts = values[usable].groupby(rows["dialect"][usable]).nunique()
    for dialect in map(str, sizes[counts >= 2].nlargest(_MAX_DIALECTS).index):
        chosen = usable & (keys[0] == dialect)
        own = rows[chosen].assign(dialect=values[chosen])
        try:
            inner = CrossValidator(own, jobs=validator.jobs)
            levels = inner.decide(system, speaker_folds(own, _FOLDS, seed), [1])
        except DialectHubError as error:
            log.warning("The %s cannot be predicted within %s. %s", values.name, dialect, error)
        else:
            yield dialect, {**_score(levels), "chance": 1 / int(counts[dialect])}


def _held_out(
    validator: CrossValidator, system: System, values: "pd.Series[str]", usual: Levels, seed: int
) -> dict[str, Any]:
    """The score on values that training lacked. Many values are held out several at a time.

    Such folds also have less to train on, and may lack whole dialects. So a notable loss gets a
    control: folds with as many speakers of each dialect, but chosen at random.
    """
    rows = validator.rows
    if values.nunique() > _MAX_HELD_OUT_GROUPS:
        by_size = values.value_counts().index
        values = values.map(
            {value: str(n % _MAX_HELD_OUT_GROUPS) for n, value in enumerate(by_size)}
        )
    try:
        folds = value_folds(rows, values, seed)
        levels = validator.decide(system, folds, [1])
        # A speaker with several values is decided on once for each, so only single rows compare.
        whole = longest_level(levels)
        level = whole if len(levels[whole].truth) == len(usual[whole].truth) else "1"
        found, before, control = _score(levels, level), _score(usual, level)["macro_f1"], None
        if before - found["macro_f1"] >= NOTABLE_LOSS:
            shuffled = value_folds(rows, _shuffled_within_dialects(rows, values, seed), seed)
            control = _score(validator.decide(system, shuffled, [1]), level)["macro_f1"]
    except DialectHubError as error:
        return {"error": str(error)}
    return found | {
        "usual_macro_f1": before,
        "control_macro_f1": control,
        "untrained": untrained_dialects(rows, folds),
    }


def _shuffled_within_dialects(
    rows: pd.DataFrame, values: "pd.Series[str]", seed: int
) -> "pd.Series[str]":
    """The values dealt out again among the speakers of each dialect."""
    units = group_numbers(speaker_numbers(rows), rows["dialect"], values)
    firsts = pd.Series(np.unique(units, return_index=True)[1])
    dialects = rows["dialect"].to_numpy()[firsts]
    donors = firsts.groupby(dialects).transform(np.random.default_rng(seed).permutation)
    return values.iloc[donors.to_numpy()[units]].set_axis(values.index)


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
