"""Putting together a report from whatever is at hand."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.regions.geonames import with_coordinates
from dialect_hub.corpora.sources import Data
from dialect_hub.corpora.speakers import speaker_numbers
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.confounds import confound_warnings
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.holdout import shared_text_in, untrained_dialects
from dialect_hub.evaluation.metadata import demographic_groups
from dialect_hub.evaluation.probes import measure_confounds, quick_system
from dialect_hub.evaluation.summary import trial_notes
from dialect_hub.evaluation.sweeps.results import read_results
from dialect_hub.evaluation.trials import run_trials
from dialect_hub.features.base import is_empty
from dialect_hub.features.frames import FRAMES
from dialect_hub.features.frontend import drop_empty
from dialect_hub.features.phones import recognizer_label
from dialect_hub.geography.dialectometry import Dialectometry
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.reporting.confounds import confound_blocks
from dialect_hub.reporting.demographics import demographic_blocks
from dialect_hub.reporting.examples import example_block
from dialect_hub.reporting.inventory import inventory_blocks, sentence_block
from dialect_hub.reporting.maps import dialect_map, dialectometry_blocks
from dialect_hub.reporting.ngrams import linear_ngrams, ngram_blocks
from dialect_hub.reporting.page import SECTIONS, Block, Report, check_outputs
from dialect_hub.reporting.results import JOINS, Predictions, result_blocks
from dialect_hub.reporting.speakers import speaker_blocks, speaker_table
from dialect_hub.reporting.states import phone_state_member, state_blocks
from dialect_hub.reporting.summary import summary
from dialect_hub.reporting.sweeps import sweep_blocks
from dialect_hub.systems import LocationSystem, NGramSystem, PhoneStateSystem, System
from dialect_hub.systems.encoder import EncoderSystem
from dialect_hub.workflows.evaluate import evaluation_inputs
from dialect_hub.workflows.train import with_features

log = logging.getLogger(__name__)

MAX_DIALECTS = 100
_FOLDS = 3


def report(
    data: "Data | None" = None,
    out: str | Path | None = None,
    *,
    model: str | Path | DialectIdentifier | None = None,
    sweep: str | Path | pd.DataFrame | None = None,
    also: Sequence[Data] = (),
    geonames: str | Path | None = None,
    jobs: int | None = None,
    where: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> Report:
    """Describe a corpus, the results on it and their reasons, and write the page to ``out``.

    Parameters
    ----------
    model
        It is measured on the test speakers. Without one, a quick system is cross-validated on
        the training speakers, and the page says so.
    sweep
        A sweep's folder or table, for the figures that compare settings.
    also
        The same rows by other recognizers.
    geonames
        A table of postal codes, to put speakers on the map where rows have no coordinates.
    """
    check_outputs(Path(out) if out else None, None)
    if data is None and (sweep is None or model is not None):
        raise DialectHubError("A report needs data, unless it is only about a sweep.")
    sweep_results = read_results(Path(sweep)) if isinstance(sweep, str | Path) else sweep
    if isinstance(model, str | Path):
        model = DialectIdentifier.from_pretrained(model)
    if model and isinstance(model.system, LocationSystem):
        raise DialectHubError(
            "A report explains a model of dialects, and this one locates speakers. Measure it "
            "with `dialect-hub evaluate`. The report's maps need no model."
        )
    sections: dict[str, list[Block]] = {name: [] for name in SECTIONS}
    missing = {name: ["This section needs data, and only a sweep was given."] for name in SECTIONS}
    notes, opening, speakers, title = [], {}, speaker_table({}), "Dialect report"
    if data is not None:
        corpus = Corpus.read(data, where, columns, audio_roots).labelled()
        title += f": {corpus.name}" if isinstance(data, str | Path) else ""
        rows = with_coordinates(corpus.rows, geonames)
        if (count := rows["dialect"].nunique()) > MAX_DIALECTS:
            raise DialectHubError(
                f"A report takes up to {MAX_DIALECTS} dialects, not {count:,}. "
                "Select fewer with a 'where' condition."
            )
        others = [Corpus.read(table, (), columns) for table in also]
        builder = _ReportBuilder(corpus.with_rows(rows), others, jobs)
        parts = builder.predictions(model)
        speakers = speaker_table(parts)
        sections["The corpus"] = list(builder.corpus_blocks())
        sections["Places"] = list(builder.place_blocks())
        if parts:
            part, main = next(iter(parts.items()))
            sections |= {
                "Results": list(result_blocks(main)),
                "Errors": list(speaker_blocks(speakers, parts)),
                "Confounds": builder.confound_blocks,
                "Why": [*builder.explanation_blocks(model, parts), example_block(main)],
            }
            warnings = [*trial_notes(main.rows, main.levels, main.shared_text), *builder.warnings]
            opening = summary(main, speakers[speakers["part"] == part], warnings)
        else:
            opening = {"How good": [f"Nothing could be measured. {builder.obstacle}"]}
        missing = builder.missing(sections, model)
        notes = [f"The data has {len(rows):,} rows in {count} dialects.", *builder.notes]
        notes += [f"Rows left out, {why}: {n:,}." for why, n in corpus.drop_log.items()]
    if sweep_results is None:
        missing["Settings"] = ["Give the report a sweep's folder to compare settings here."]
    else:
        sections["Settings"] = list(sweep_blocks(sweep_results))
        missing["Settings"] = [] if sections["Settings"] else ["The sweep varies no setting."]
    notes.append("A guess at a dialect is no evidence of where a person comes from.")
    suspects = speakers[(speakers["suspect"] != "") & (speakers["part"] != "test")]
    sections = {name: blocks for name, blocks in sections.items() if blocks}
    result = Report(title, sections, notes, suspects, opening, missing)
    if out:
        result.save(out)
    return result


class _ReportBuilder:
    """The rows of a report, the fits made for it, and the notes on what they do not allow."""

    def __init__(self, corpus: Corpus, others: list[Corpus], jobs: int | None) -> None:
        self._corpus, self._others, self._jobs = corpus, others, jobs
        self._rows = rows = corpus.rows
        self._column = next((n for n in NGramSystem().reads(rows) if n in rows), None)
        present = set(rows["split"].unique()) if "split" in rows else set()
        self._test = next((n for n in ("test", "validation") if n in present), None)
        self._is_split = "train" in present and self._test is not None
        self._training = rows[rows["split"] == "train"] if self._is_split else rows
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.confound_blocks: list[Block] = []
        self.obstacle = ""  # why the training rows were not cross-validated
        self._no_distances = ""

    def corpus_blocks(self) -> Iterator[Block]:
        yield from demographic_blocks(self._rows)
        if self._column:
            yield from inventory_blocks(self._rows, self._column)
            versions: dict[str, pd.DataFrame] = {}
            for table in (self._corpus, *self._others):
                versions[recognizer_label(table, versions)] = table.rows
            yield sentence_block(versions, self._column)

    def place_blocks(self) -> Iterator[Block]:
        yield from dialect_map(self._rows)
        if not self._column or not {"place", "latitude"} & set(self._rows):
            self._no_distances = (
                "Distances between places need transcriptions, and a column place or coordinates."
            )
            return
        corpus = drop_empty(Corpus(self._rows), [self._column])
        try:
            found = Dialectometry.of(corpus, self._column, "place")
        except DialectHubError as error:
            self._no_distances = f"`dialect-hub distances` cannot compare these places. {error}"
            return
        left_out = found.left_out.items()
        self.notes += [f"Rows left out of the distances, {why}: {n:,}." for why, n in left_out]
        yield from dialectometry_blocks(found)

    def predictions(self, model: DialectIdentifier | None) -> dict[str, Predictions]:
        """The model's on the test rows, and cross-validated ones on the other rows."""
        parts = {}
        if model and (tested := self._test_model(model)):
            parts["test"] = tested
            if not self._is_split:
                self._training = self._rows[~self._rows["id"].isin(tested.rows["id"])]
        if self._training.empty:
            self.obstacle = "It needs the training rows, and this data has only test rows."
            return parts
        retrain = model is not None and not parts
        if model and (retrain or not self._column):
            self._add_training_frames(model)
        if model and retrain:
            self.notes.append("No rows are new to the model, so it is trained again in folds.")
            self._training = self._inputs(self._training, model)[0].rows
        elif not self._column and FRAMES not in self._training:
            self.obstacle = "It needs a model, or data from `transcribe` or `embed`."
            return parts
        try:
            system = clone(model.system) if model and retrain else quick_system(self._training)
            parts["training"] = self._cross_validate(system)
        except DialectHubError as error:
            self.obstacle = f"The training rows cannot be cross-validated. {error}"
            self.notes.append(self.obstacle)
        return parts

    def missing(
        self, sections: Mapping[str, list[Block]], model: DialectIdentifier | None
    ) -> dict[str, list[str]]:
        """By section, each part that the page lacks, and what it would need."""
        shown = {block.name for blocks in sections.values() for block in blocks}
        reasons: dict[str, list[str]] = {name: [] for name in SECTIONS}
        if not self._column:
            reasons["The corpus"].append("Phone frequencies need data from `transcribe`.")
        if self._no_distances:
            reasons["Places"].append(self._no_distances)
        if not sections["Results"]:
            empty = [f"This section is empty. {self.obstacle}"]
            return reasons | dict.fromkeys(("Results", "Errors", "Confounds", "Why"), empty)
        if not demographic_groups(self._rows):
            reasons["Results"].append("Scores by sex and age need a column sex or age.")
        if "speakers" not in shown:
            reasons["Errors"].append("This section needs a column speaker_id or recording_id.")
        elif "map" not in shown:
            reasons["Errors"].append(
                "A map needs the columns latitude and longitude, or postal_code and --geonames."
            )
        if not sections["Confounds"]:
            no_columns = "It needs a column that groups speakers, such as transcriber or source."
            reasons["Confounds"].append(f"This section is empty. {self.obstacle or no_columns}")
        if model and FRAMES in model.system.columns_:
            reasons["Why"].append(
                "The model reads encoder frames, which have no names as phones do. "
                "`identify --explain` gives the times in a recording that support its answer."
            )
        if "ngrams" not in shown:
            reasons["Why"].append("The strongest n-grams need transcriptions of the training rows.")
        if "phone-states" not in shown:
            reasons["Why"].append(
                "Phones that are pronounced differently need a system that reads phone states."
            )
        return reasons

    def explanation_blocks(
        self, model: DialectIdentifier | None, parts: Mapping[str, Predictions]
    ) -> Iterator[Block]:
        rows = parts.get("training", next(iter(parts.values()))).rows
        present = sorted(rows["dialect"].unique())
        if model and self._column and (own := linear_ngrams(model.system, self._column)):
            source = (
                "The weights are those of the model's n-gram classifier. The counts and examples "
                f"are from the {'training' if 'training' in parts else 'test'} rows."
            )
            yield from ngram_blocks(own, model.dialects, rows, source)
        elif self._column and "training" in parts:
            source = "These are the weights of an ngram system that was trained for this page."
            fitted = NGramSystem().fit(rows, rows["dialect"], speaker_numbers(rows))
            yield from ngram_blocks(fitted, present, rows, source)
        if model and (states := phone_state_member(model.system)):
            source = f"This is the model on {'test' if 'test' in parts else 'its training'} rows."
            yield from state_blocks(states, model.dialects, next(iter(parts.values())).rows, source)
        elif not model and isinstance(baseline := quick_system(rows), PhoneStateSystem):
            source = "This is a phone-states system trained for this page, on its training rows."
            baseline.fit(rows, rows["dialect"], speaker_numbers(rows))
            yield from state_blocks(baseline, present, rows, source)

    def _test_model(self, model: DialectIdentifier) -> Predictions | None:
        """The model's predictions on the test rows that are new to it, if there are any."""
        rows = self._rows[self._rows["split"] == self._test] if self._is_split else self._rows
        if (seen := self._seen(rows, model)).all():
            return None
        corpus, dialects, truth = self._inputs(rows[~seen], model)
        if (copies := model.training_set.copies(corpus.rows, model.system.columns_)).all():
            return None
        rows = corpus.drop(copies, "copies of training rows").rows
        held_out = self._is_split or model.can_check_overlap(rows)
        what = "held-out rows" if held_out else "rows, which it may have trained on"
        method = f"The {model.system.name} model was tested on {len(rows):,} {what}."
        if not model.can_check_overlap(rows):
            self.warnings.append(
                "The model may have trained on these speakers. No ids rule it out."
            )
        levels = run_trials(model.system, rows, truth[~copies], JOINS)
        return Predictions(rows, dialects, levels, method, model.shared_text(rows))

    def _add_training_frames(self, model: DialectIdentifier) -> None:
        """If the model reads frames, get them as training does, with augmented copies."""
        if FRAMES in model.system.columns_ and FRAMES not in self._training:
            encoder: Any = model.frontend.features[FRAMES]
            corpus = self._corpus.with_rows(self._training)
            self._training = with_features(corpus, EncoderSystem(), encoder=encoder.network)[0].rows

    def _inputs(
        self, rows: pd.DataFrame, model: DialectIdentifier
    ) -> tuple[Corpus, list[str], Any]:
        return evaluation_inputs(self._corpus.with_rows(rows), self._others, model)

    def _seen(self, rows: pd.DataFrame, model: DialectIdentifier) -> NDArray[np.bool_]:
        """Which rows are of the model's training speakers, as far as that can be told."""
        if not model.can_check_overlap(rows):
            # Unsplit rows that are as many as the model's, dialect by dialect, are its own.
            spoken = rows[~is_empty(rows[self._column])] if self._column else rows
            counts = spoken["dialect"].value_counts().to_dict()
            if not self._is_split and counts == model.rows_by_dialect:
                return np.ones(len(rows), bool)
        seen = model.training_set.seen_speakers(rows)
        if self._is_split and not seen.all():
            self._corpus.drop_log.drop(rows, seen, "test speakers that the model trained on")
        return seen

    def _cross_validate(self, system: System) -> Predictions:
        rows = drop_empty(self._corpus.with_rows(self._training), system.reads(self._training)).rows
        log.info("Cross-validating %s on %s rows.", system.name, f"{len(rows):,}")
        validator = CrossValidator(rows, jobs=self._jobs)
        folds = validator.folds(_FOLDS, 0)
        levels = validator.decide(system, folds, JOINS)
        method = (
            f"The {system.name} system was cross-validated on {len(rows):,} rows "
            f"in {len(folds)} folds."
        )
        if untrained := untrained_dialects(rows, folds):
            self.warnings.append(
                f"Some fold has no {quoted(untrained)} to train on, so those rows count as errors."
            )
        confounds = measure_confounds(validator, system, levels)
        self.confound_blocks = list(confound_blocks(confounds, method))
        self.warnings += confound_warnings(confounds)
        shared_text = shared_text_in(rows, folds[0], system.reads(rows))
        return Predictions(rows, validator.dialects, levels, method, shared_text)
