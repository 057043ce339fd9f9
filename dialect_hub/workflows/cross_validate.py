"""Measuring systems on every speaker, each held out in turn."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.corpora.columns import find_column
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.exclusions import without_listed
from dialect_hub.corpora.schema import DropLog, require, strings
from dialect_hub.corpora.sources import Data
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.confounds import confound_warnings
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.holdout import (
    Fold,
    shared_text_in,
    speaker_folds,
    untrained_dialects,
    value_folds,
)
from dialect_hub.evaluation.predictions import (
    check_predictions_file,
    prediction_table,
    save_predictions,
)
from dialect_hub.evaluation.probes import measure_confounds
from dialect_hub.evaluation.summary import compare_levels, summarize_levels, trial_notes
from dialect_hub.evaluation.trials import DEFAULT_JOINS, Levels, checked_joins
from dialect_hub.features.frames import FRAMES
from dialect_hub.features.frontend import drop_empty
from dialect_hub.systems import FusionSystem, System, make_system
from dialect_hub.systems.catalogue import fuse_recognizers
from dialect_hub.workflows.train import to_device, with_features

log = logging.getLogger(__name__)

Systems = str | System | Sequence[str | System] | Mapping[str, str | System]


def cross_validate(
    data: Data,
    system: Systems = "auto",
    *,
    folds: int | str = 5,
    group: str | None = None,
    join: Sequence[int] = DEFAULT_JOINS,
    predictions: str | Path | None = None,
    confounds: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    where: Sequence[str] = (),
    leave_out: str | Path | pd.DataFrame | None = None,
    recognizer: str | Path | Sequence[str | Path] | None = None,
    encoder: str | Path | None = None,
    also: Sequence[Data] = (),
    precision: str = "auto",
    device: str = "auto",
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> dict[str, Any]:
    """Train without each fold, test on it, and pool the decisions of all folds.

    Returns the keys of ``evaluate`` for the first system, and ``folds``, ``confounds`` and
    ``systems``. That holds each system's figures, and for all but the first, ``against_first``.

    Parameters
    ----------
    system
        A name or an estimator, or a list or a dict of them to compare on the same rows and folds.
    folds
        A number of folds, ``speaker`` to hold out one speaker at a time, or a column whose values
        are held out one at a time.
    group
        With a number of folds, a column whose values each stay within one fold.
    join
        The numbers of utterances in a decision.
    predictions
        A CSV or Parquet file for the first system's answer on each row.
    confounds
        Also measure each metadata column as a confound, which takes further fits.
    split
        Use only this split. By default, all rows are used.

    The other parameters are those of ``train``.
    """
    systems, joins = _named_systems(system, settings), checked_joins(join)
    if predictions:
        check_predictions_file(Path(predictions))
    corpus = Corpus.read(data, (), columns, audio_roots)
    if leave_out is not None:
        corpus = corpus.with_rows(without_listed(corpus.rows, leave_out, corpus.drop_log))
    corpus = corpus.select(where).take_split(split or "all", []).labelled()
    count, column = _fold_choice(corpus.rows, folds, group)
    if column:
        corpus = corpus.drop(corpus.rows[column].isna(), f"no {column}")
    others = [Corpus.read(table, (), columns) for table in also]
    recognizers = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())

    # Each system gets the columns that `train` would give it. The cache computes a feature once.
    inputs: dict[str, Corpus] = {}
    with_encoder = [name for name in systems if _takes_encoder(systems[name], corpus.rows)]
    for name, one in systems.items():
        given = dataclasses.replace(corpus, drop_log=DropLog()) if inputs else corpus
        own = encoder if name in (with_encoder or systems) else None
        given, _ = with_features(
            given, one, recognizers, others, columns, own, precision=precision, device=device
        )
        systems[name] = to_device(fuse_recognizers(one, given.rows), device)
        inputs[name] = drop_empty(given, systems[name].reads(given.rows))
    corpus = _common_rows(list(inputs.values()))
    rows = corpus.rows
    if count is None:
        parts = value_folds(rows, strings(rows[column]), seed)
    else:
        parts = speaker_folds(rows, count, seed, column)

    decisions: dict[str, Levels] = {}
    validators, reads = {}, {}
    for name, one in systems.items():
        own_rows = inputs[name].rows.set_index("id", drop=False).loc[rows["id"]]
        validators[name] = CrossValidator(own_rows.set_axis(rows.index), jobs=jobs)
        reads[name] = one.reads(own_rows)
        log.info("Cross-validating %s on %s rows in %d folds.", name, f"{len(rows):,}", len(parts))
        decisions[name] = validators[name].decide(one, parts, sorted({1, *joins}))

    first = next(iter(systems))
    levels, dialects = decisions[first], validators[first].dialects
    if predictions:
        save_predictions(prediction_table(rows, parts, levels["1"], dialects), Path(predictions))
    found = measure_confounds(validators[first], systems[first], levels, seed) if confounds else {}
    figures = _figures(decisions, rows, dialects, joins)
    shared_text = shared_text_in(rows, parts[0], reads[first])
    named = "speaker_id" in rows and rows["speaker_id"].notna().all()
    return {
        **figures[first],
        "dialects": dialects,
        "rows": len(rows),
        "data": corpus.describe(),
        "left_out": dict(corpus.drop_log),
        "speaker_overlap": "none" if named else "unchecked",
        "shared_text": shared_text,
        "notes": [
            *_fold_notes(corpus, parts, count),
            *trial_notes(rows, levels, shared_text, joins),
            *confound_warnings(found),
        ],
        "folds": [{"name": fold.name, "rows": len(fold.test)} for fold in parts],
        "systems": {name: {"reads": reads[name], **figures[name]} for name in systems},
        "confounds": found,
    }


def _named_systems(given: Systems, settings: Mapping[str, Any] | None) -> dict[str, System]:
    if not isinstance(given, Mapping):
        listed = [given] if isinstance(given, str | System) else given
        names = [one if isinstance(one, str) else one.name for one in listed]
        given = {
            f"{name} {number}" if names.count(name) > 1 else name: one
            for number, (name, one) in enumerate(zip(names, listed, strict=True), 1)
        }
    if not given:
        raise DialectHubError("Name at least one --system.")
    return {
        name: make_system(one, settings)
        if isinstance(one, str)
        else clone(one).set_params(**settings or {})
        for name, one in given.items()
    }


def _takes_encoder(system: System, rows: pd.DataFrame) -> bool:
    return (isinstance(system, FusionSystem) and not system.systems) or FRAMES in system.reads(rows)


def _fold_choice(
    rows: pd.DataFrame, folds: int | str, group: str | None
) -> tuple[int | None, str | None]:
    """The number of folds, if it is one, and the column that the folds follow, if any."""
    count = int(folds) if str(folds).removeprefix("-").isdecimal() else None
    if count is None and group:
        raise DialectHubError("--group goes with a number of --folds, such as 5.")
    if not (wanted := str(folds) if count is None else group):
        return count, None
    column = find_column([str(name) for name in rows.columns], wanted)
    if wanted == "speaker":
        require(rows, column := "speaker_id", "Holding out speakers")
    if column is None or rows[column].isna().all():
        raise DialectHubError(
            f"{'--group' if group else '--folds'} names '{wanted}', which the data lacks. "
            f"Its columns are {quoted(rows.columns, 30)}."
        )
    if column == "dialect":
        raise DialectHubError("A dialect that is held out cannot be learned. Name another column.")
    return count, column


def _common_rows(inputs: Sequence[Corpus]) -> Corpus:
    corpus = inputs[0]
    for other in inputs[1:]:
        corpus = corpus.drop(~corpus.rows["id"].isin(other.rows["id"]), "not read by every system")
    if corpus.rows.empty:
        raise DialectHubError("No row of this data holds speech that every system can read.")
    return corpus


def _figures(
    decisions: dict[str, Levels], rows: pd.DataFrame, dialects: list[str], joins: Sequence[int]
) -> dict[str, dict[str, Any]]:
    """Each system's figures. Single rows are always decided on, but shown only if asked for."""
    figures: dict[str, dict[str, Any]] = {}
    first: Levels = {}
    for name, levels in decisions.items():
        shown = {level: trials for level, trials in levels.items() if level != "1" or 1 in joins}
        figures[name] = summarize_levels(shown, rows, dialects)
        if first:
            figures[name]["against_first"] = compare_levels(first, shown)
        first = first or shown
    return figures


def _fold_notes(corpus: Corpus, folds: list[Fold], asked: int | None) -> Iterator[str]:
    if asked and len(folds) < asked:
        yield f"The data allows only {len(folds)} folds, not {asked}."
    if untrained := untrained_dialects(corpus.rows, folds):
        yield (
            f"Some fold has no {quoted(untrained)} to train on, so those rows count as errors. "
            "Add speakers, or leave such dialects out with --where."
        )
    if "test" in (splits := corpus.describe()["splits"]) and len(splits) > 1:
        yield "The test split is included. To choose a system or its settings, add --split train."
