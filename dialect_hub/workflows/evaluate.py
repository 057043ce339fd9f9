"""Evaluating a model on rows whose dialects or locations are known."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.schema import label_key, recode
from dialect_hub.corpora.sources import Data
from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.summary import join_notes, summarize_levels, trial_notes
from dialect_hub.evaluation.trials import DEFAULT_JOINS, adapt_trials, checked_joins, run_trials
from dialect_hub.features.frontend import drop_empty
from dialect_hub.geography.metrics import level_errors, summarize_errors
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.systems import LocationSystem
from dialect_hub.workflows.train import with_targets


def evaluate(
    model: str | Path | DialectIdentifier,
    data: Data,
    *,
    join: Sequence[int] = DEFAULT_JOINS,
    split: str | None = None,
    where: Sequence[str] = (),
    also: Sequence[Data] = (),
    adapt: bool = False,
    allow_seen_speakers: bool = False,
    geonames: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> dict[str, Any]:
    """Measure a model on the ``test`` split, or else ``validation``, or on all of unsplit data.

    Returns what ``dialect-hub evaluate --json`` prints: figures ``by_join`` (for each number of
    joined utterances), ``by_seconds``, ``by_recording`` and ``by_speaker``. For a location
    model, each has ``median_km``, ``mean_km`` and ``coverage``.

    Parameters
    ----------
    adapt
        Also self-train on these rows without their labels, and give those figures as ``adapted``.
    allow_seen_speakers
        Go on although the model trained on some of these speakers. That flatters it.

    The other parameters are those of ``train``.
    """
    joins = checked_joins(join)
    if not isinstance(model, DialectIdentifier):
        model = DialectIdentifier.from_pretrained(model)
    system = model.system
    locates = isinstance(system, LocationSystem)
    if locates and adapt:
        raise DialectHubError("--adapt is not for a location model.")
    corpus = Corpus.read(data, where, columns, audio_roots)
    corpus = with_targets(corpus.take_split(split, ["test", "validation"]), locates, geonames)
    seen = model.training_set.seen_speakers(corpus.rows)
    allowed = _refuse_overlap(corpus.rows, seen, "speakers", allow_seen_speakers)
    others = [Corpus.read(table, (), columns) for table in also]
    corpus = readable_rows(corpus, others, model)
    rows = corpus.rows
    copies = model.training_set.copies(rows, model.system.columns_)
    allowed |= _refuse_overlap(rows, copies, "rows", allow_seen_speakers)
    overlap = "none" if model.can_check_overlap(rows) else "unchecked"
    if allowed:
        overlap = "allowed"
    shared_text = model.shared_text(rows)
    notes = [_OVERLAP_NOTES[overlap]] if overlap in _OVERLAP_NOTES else []
    if isinstance(system, LocationSystem):
        errors = level_errors(system, rows, joins)
        figures = {**summarize_errors(errors), "target": "location", "dialects": []}
        notes += join_notes(errors, shared_text, joins)
    else:
        dialects, truth = _number_labels(rows["dialect"], model.dialects)
        trials = run_trials(system, rows, truth, joins)
        figures = {**summarize_levels(trials, rows, dialects), "dialects": dialects}
        if adapt:
            adapted = adapt_trials(system, rows, trials)
            figures["adapted"] = summarize_levels(adapted, rows, dialects)
        notes += trial_notes(rows, trials, shared_text, joins)
        if unknown := dialects[len(model.dialects) :]:
            notes.append(f"The model does not know {quoted(unknown)}; those rows count as errors.")
    return {
        **figures,
        "rows": len(rows),
        "data": corpus.describe(),
        "left_out": dict(corpus.drop_log),
        "speaker_overlap": overlap,
        "shared_text": shared_text,
        "notes": notes,
    }


def evaluation_inputs(
    corpus: Corpus, others: Sequence[Corpus], model: DialectIdentifier
) -> tuple[Corpus, list[str], Numbers]:
    """The rows that the model can decide on, their dialects, and each row's place among those."""
    corpus = readable_rows(corpus, others, model)
    return corpus, *_number_labels(corpus.rows["dialect"], model.dialects)


def readable_rows(corpus: Corpus, others: Sequence[Corpus], model: DialectIdentifier) -> Corpus:
    """The rows that hold speech, with the columns that the model reads."""
    corpus, _ = model.frontend.add_to(corpus, others)
    corpus = drop_empty(corpus, model.system.columns_)
    if corpus.rows.empty:
        raise DialectHubError("No row of this data holds speech.")
    return corpus


_OVERLAP_NOTES = {
    "unchecked": (
        "Speaker overlap could not be checked: the model or the test rows lack speaker ids, only "
        "one of them has pseudonyms, or the model keeps no fingerprints of its training rows."
    ),
    "allowed": "The model trained on some of these speakers, so these figures flatter it.",
}


def _refuse_overlap(rows: pd.DataFrame, seen: NDArray[np.bool_], unit: str, allow: bool) -> bool:
    """Whether training ``speakers`` or ``rows`` are among these, which must be allowed."""
    if seen.any() and not allow:
        names = rows["speaker_id" if unit == "speakers" else "id"]
        raise DialectHubError(
            f"The model trained on {names[seen].nunique():,} of these {names.nunique():,} {unit} "
            f"({quoted(names[seen].unique(), 3)}), so the figures would flatter it. "
            "Hold speakers out with `dialect-hub prepare` or --where. "
            "If these are other people, add --allow-seen-speakers."
        )
    return bool(seen.any())


def _number_labels(labels: "pd.Series[str]", known: list[str]) -> tuple[list[str], Numbers]:
    """The model's dialects followed by any others, and each row's place in that list."""
    spelling = {label_key(dialect): dialect for dialect in known}
    labels = recode(labels, lambda label: spelling.get(label_key(label), label))
    if not labels.isin(known).any():
        raise DialectHubError(
            f"The data's dialects ({quoted(labels.unique())}) are not the model's "
            f"({quoted(known)}). Check the dialect column."
        )
    dialects = known + sorted(set(labels.unique()) - set(known))
    return dialects, pd.Index(dialects).get_indexer(pd.Index(labels))
