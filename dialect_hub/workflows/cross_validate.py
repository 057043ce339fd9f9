"""Measuring systems on every speaker, each held out in turn."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dialect_hub.corpora.columns import find_column
from dialect_hub.corpora.corpus import Corpus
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
from dialect_hub.evaluation.predictions import dialect_answers, fold_names, location_answers
from dialect_hub.evaluation.probes import measure_confounds
from dialect_hub.evaluation.summary import compare_levels, join_notes, summarize_levels, trial_notes
from dialect_hub.evaluation.trials import DEFAULT_JOINS, Levels, checked_joins
from dialect_hub.features.frames import FRAMES
from dialect_hub.features.frontend import drop_empty
from dialect_hub.geography.cross_validation import held_out_errors, place_folds
from dialect_hub.geography.metrics import summarize_errors
from dialect_hub.inference.prediction_files import (
    check_predictions_file,
    own_columns,
    save_predictions,
    side_by_side,
)
from dialect_hub.systems import FusionSystem, LocationSystem, System
from dialect_hub.systems.catalogue import fuse_recognizers
from dialect_hub.workflows.train import (
    read_training,
    system_for,
    to_device,
    with_features,
    with_targets,
)

log = logging.getLogger(__name__)

Systems = str | System | Sequence[str | System] | Mapping[str, str | System]


def cross_validate(
    data: Data,
    system: Systems = "auto",
    *,
    target: str = "dialect",
    geonames: str | Path | None = None,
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
    For a location, folds share no place, and there are no confounds and no ``against_first``.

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
        A .csv, .xlsx or .parquet file for the first system's answer on each row.
    confounds
        Also measure each metadata column as a confound, which takes further fits.
    split
        Use only this split. By default, all rows are used.

    The other parameters are those of ``train``.
    """
    recognizers = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())
    systems = {
        name: system_for(target, one, settings, recognizers, encoder)
        for name, one in _named_systems(system).items()
    }
    joins = checked_joins(join)
    kinds = {isinstance(one, LocationSystem) for one in systems.values()}
    if len(kinds) > 1:
        raise DialectHubError("To compare systems that locate speakers, add --target location.")
    (locates,) = kinds
    if predictions:
        check_predictions_file(predictions := Path(predictions).expanduser(), [data, *also])
    corpus = read_training(data, where, leave_out, columns, audio_roots)
    corpus = with_targets(corpus.take_split(split or "all", []), locates, geonames)
    count, column = _fold_choice(corpus.rows, folds, group)
    if column == "dialect" and not locates:
        raise DialectHubError("A dialect that is held out cannot be learned. Name another column.")
    if column:
        corpus = corpus.drop(corpus.rows[column].isna(), f"no {column}")
    others = [Corpus.read(table, (), columns) for table in also]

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
    if locates:
        parts = place_folds(rows, count, column, seed)
    elif count is None:
        parts = value_folds(rows, strings(rows[column]), seed)
    else:
        parts = speaker_folds(rows, count, seed, column)

    tables = {
        name: given.rows.set_index("id", drop=False).loc[rows["id"]].set_axis(rows.index)
        for name, given in inputs.items()
    }
    reads = {name: one.reads(tables[name]) for name, one in systems.items()}
    first = next(iter(systems))
    shared_text = shared_text_in(rows, parts[0], reads[first])
    plan = _Plan(systems, tables, parts, joins, shared_text, jobs)
    found = plan.locate(bool(predictions)) if locates else plan.classify(confounds, seed)
    if predictions:
        answers = side_by_side(fold_names(parts, len(rows)), found.answers)
        save_predictions(side_by_side(own_columns(rows), answers), Path(predictions))
    named = "speaker_id" in rows and rows["speaker_id"].notna().all()
    return {
        **found.figures[first],
        **found.keys,
        "rows": len(rows),
        "data": corpus.describe(),
        "left_out": dict(corpus.drop_log),
        "speaker_overlap": "none" if named else "unchecked",
        "shared_text": shared_text,
        "notes": [*_fold_notes(corpus, parts, count), *found.notes],
        "folds": [{"name": fold.name, "rows": len(fold.test)} for fold in parts],
        "systems": {name: {"reads": reads[name], **found.figures[name]} for name in systems},
    }


class _Found(NamedTuple):
    """Each system's figures; and of the first, its answers on single rows and what else is said."""

    figures: dict[str, dict[str, Any]]
    answers: pd.DataFrame
    notes: list[str]
    keys: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class _Plan:
    """Systems, and for each the same rows with the columns that it reads."""

    systems: dict[str, System]
    tables: dict[str, pd.DataFrame]
    folds: list[Fold]
    joins: list[int]
    shared_text: str
    jobs: int | None

    def classify(self, confounds: bool, seed: int) -> _Found:
        decisions, validators = {}, {}
        for name, system, rows in self._each():
            validators[name] = CrossValidator(rows, jobs=self.jobs)
            decisions[name] = validators[name].decide(system, self.folds, sorted({1, *self.joins}))
        first, system = next(iter(self.systems.items()))
        levels, rows, dialects = decisions[first], self.tables[first], validators[first].dialects
        found = measure_confounds(validators[first], system, levels, seed) if confounds else {}
        notes = [
            *trial_notes(rows, levels, self.shared_text, self.joins),
            *confound_warnings(found),
        ]
        if untrained := untrained_dialects(rows, self.folds):
            notes.append(
                f"Some fold has no {quoted(untrained)} to train on, so those rows count as errors. "
                "Add speakers, or leave such dialects out with --where."
            )
        figures = _figures(decisions, rows, dialects, self.joins)
        answers = dialect_answers(levels["1"], dialects)
        return _Found(figures, answers, notes, {"dialects": dialects, "confounds": found})

    def locate(self, with_answers: bool) -> _Found:
        """Locating single rows takes longest, so it is done only where they are wanted."""
        joins, errors = sorted({1, *self.joins}) if with_answers else self.joins, []
        for _, system, rows in self._each():
            assert isinstance(system, LocationSystem)
            errors.append(held_out_errors(system, rows, self.folds, joins, self.jobs))
        answers = location_answers(errors[0]["1"]) if with_answers else pd.DataFrame()
        shown = (summarize_errors(_asked_for(levels, self.joins)) for levels in errors)
        return _Found(
            dict(zip(self.systems, shown, strict=True)),
            answers,
            list(join_notes(errors[0], self.shared_text, self.joins)),
            {"target": "location", "dialects": [], "confounds": {}},
        )

    def _each(self) -> Iterator[tuple[str, System, pd.DataFrame]]:
        for name, rows in self.tables.items():
            count = len(self.folds)
            log.info("Cross-validating %s on %s rows in %d folds.", name, f"{len(rows):,}", count)
            yield name, self.systems[name], rows


def _named_systems(given: Systems) -> Mapping[str, str | System]:
    if not isinstance(given, Mapping):
        listed = [given] if isinstance(given, str | System) else given
        names = [one if isinstance(one, str) else one.name for one in listed]
        given = {
            f"{name} {number}" if names.count(name) > 1 else name: one
            for number, (name, one) in enumerate(zip(names, listed, strict=True), 1)
        }
    if not given:
        raise DialectHubError("Name at least one --system.")
    return given


def _takes_encoder(system: System, rows: pd.DataFrame) -> bool:
    if isinstance(system, LocationSystem) and isinstance(system.member, System):
        system = system.member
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
    """Each system's figures, and how each further one compares with the first."""
    figures: dict[str, dict[str, Any]] = {}
    first: Levels = {}
    for name, levels in decisions.items():
        shown = _asked_for(levels, joins)
        figures[name] = summarize_levels(shown, rows, dialects)
        if first:
            figures[name]["against_first"] = compare_levels(first, shown)
        first = first or shown
    return figures


def _asked_for(levels: dict[str, Any], joins: Sequence[int]) -> dict[str, Any]:
    """Single rows are decided on for other ends too, but are shown only if asked for."""
    return {name: level for name, level in levels.items() if name != "1" or 1 in joins}


def _fold_notes(corpus: Corpus, folds: list[Fold], asked: int | None) -> Iterator[str]:
    if asked and len(folds) < asked:
        yield f"The data allows only {len(folds)} folds, not {asked}."
    if "test" in (splits := corpus.describe()["splits"]) and len(splits) > 1:
        yield "The test split is included. To choose a system or its settings, add --split train."
