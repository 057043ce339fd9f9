"""Evaluating a model on labelled data."""

import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.api.acoustics import with_cepstra
from dialect_hub.api.identifier import DialectIdentifier
from dialect_hub.api.inputs import (
    Wanted,
    beside,
    labelled,
    phones_column,
    provenance_of,
    with_phones,
    with_speech,
)
from dialect_hub.corpora.schema import Reading, label_key, recode
from dialect_hub.corpora.sources import Data, read_rows, select, take_split
from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.summary import list_speakers, summarize
from dialect_hub.evaluation.trials import (
    DEFAULT_JOINS,
    Trials,
    adapt_trials,
    checked_joins,
    run_trials,
)
from dialect_hub.hub.model_cards import describe_rows
from dialect_hub.hub.models import Model
from dialect_hub.systems.joining import Numbers

log = logging.getLogger(__name__)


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
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> dict[str, Any]:
    """Measure a model on the ``test`` split, or else ``validation``, or on all of unsplit data.

    Returns what ``dialect-hub evaluate --json`` prints: figures ``by_join`` (for each number of
    joined utterances), ``by_seconds``, ``by_recording`` and ``by_speaker``.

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
    reading = Reading.of(columns, audio_roots)
    rows = take_split(select(read_rows(data, reading), where), split, ["test", "validation"])
    rows = labelled(rows, reading)
    overlap = _check_speakers(model.model, rows, allow_seen_speakers)
    further = [read_rows(table, Reading.of(columns, ())) for table in also]
    rows, dialects, truth = evaluation_inputs(rows, further, model, reading)
    trials = run_trials(model.system, rows, truth, joins)
    figures = _figures(trials, rows, dialects)
    if adapt:
        figures["adapted"] = _figures(adapt_trials(model.system, rows, trials), rows, dialects)

    notes = [_OVERLAP_NOTES[overlap]] if overlap in _OVERLAP_NOTES else []
    if unreached := [str(size) for size in joins if str(size) not in trials]:
        notes.append(f"No speaker is known to have {' or '.join(unreached)} rows to join.")
    if unknown := dialects[len(model.dialects) :]:
        notes.append(f"The model does not know {some(unknown)}; those rows count as errors.")
    return {
        **figures,
        "dialects": dialects,
        "rows": len(rows),
        "data": describe_rows(rows, where),
        "left_out": dict(reading.left_out),
        "speaker_overlap": overlap,
        "notes": notes,
    }


def evaluation_inputs(
    rows: pd.DataFrame, further: list[pd.DataFrame], model: DialectIdentifier, reading: Reading
) -> tuple[pd.DataFrame, list[str], Numbers]:
    """The rows that the model can decide on, their dialects, and each row's place among those."""
    rows = _as_the_model_reads(rows, further, model, reading)
    rows = with_speech(rows, model.system.columns_, reading)
    if rows.empty:
        raise DialectHubError("No row of this data holds speech.")
    return rows, *_number_labels(rows["dialect"], model.dialects)


def _figures(trials: dict[str, Trials], rows: pd.DataFrame, dialects: list[str]) -> dict[str, Any]:
    levels = {name: summarize(level, len(dialects)) for name, level in trials.items()}
    if "speaker" in levels:
        levels["speaker"]["speakers"] = list_speakers(trials["speaker"], rows, dialects)
    return {
        "by_join": {name: level for name, level in levels.items() if name.isdigit()},
        "by_seconds": {name[:-2]: level for name, level in levels.items() if name.endswith(" s")},
        "by_recording": levels.get("recording"),
        "by_speaker": levels.get("speaker"),
    }


_OVERLAP_NOTES = {
    "unchecked": (
        "Speaker overlap could not be checked: the model or the test rows lack speaker ids, "
        "or only one of them has pseudonyms."
    ),
    "allowed": "The model trained on some of these speakers, so these figures flatter it.",
}


def _check_speakers(model: Model, rows: pd.DataFrame, allow: bool) -> str:
    if "speaker_id" not in rows:
        return "unchecked"
    seen, speakers = model.speakers, rows["speaker_id"].dropna().unique()
    if not (shared := seen.among(speakers)):
        return "none" if model.can_recognize(rows) else "unchecked"
    if allow:
        return "allowed"
    raise DialectHubError(
        f"The model trained on {len(shared):,} of these {len(speakers):,} speakers "
        f"({some(shared, 3)}), so the figures would flatter it. "
        "Hold speakers out with `dialect-hub prepare` or --where. "
        "If these are other people with the same ids, add --allow-seen-speakers."
    )


def _as_the_model_reads(
    rows: pd.DataFrame, further: list[pd.DataFrame], model: DialectIdentifier, reading: Reading
) -> pd.DataFrame:
    """Transcribe audio with the model's recognizers; refuse another recognizer's phones."""
    columns, ours, theirs = model.system.columns_, model.model.provenances, provenance_of(rows)
    if ours and theirs and ours[0].recognizer_digest != theirs.recognizer_digest:
        raise DialectHubError(
            f"The model reads the phones of {ours[0]}, but these come from {theirs}. "
            f"Transcribe the audio with --recognizer {ours[0].recognizer}."
        )
    if ours and theirs and ours[0].precision != theirs.precision:
        log.info("Trained on %s transcriptions; these are %s.", ours[0].precision, theirs.precision)
    untranscribed = "phones" not in rows and "audio" in rows and "phones" in columns
    if (ours and (theirs or "phones" not in rows)) or untranscribed:
        made = ours or [model.recognizer().provenance]
        wanted = [Wanted(one, functools.partial(model.recognizer, n)) for n, one in enumerate(made)]
        rows = with_phones(rows, further, wanted, reading)
    else:
        for position, table in enumerate(further, 1):
            rows = beside(rows, table, phones_column(position), reading)
    if "phone_states" in columns and (
        "phone_states" not in rows or rows["phone_states"].isna().all()
    ):
        raise DialectHubError(
            "The model reads phone states. Transcribe the audio without --no-states."
        )
    return model.system.checked(with_cepstra(rows, reading) if "cepstra" in columns else rows)


def _number_labels(labels: "pd.Series[str]", known: list[str]) -> tuple[list[str], Numbers]:
    """The model's dialects followed by any others, and each row's place in that list."""
    spelling = {label_key(dialect): dialect for dialect in known}
    labels = recode(labels, lambda label: spelling.get(label_key(label), label))
    if not labels.isin(known).any():
        raise DialectHubError(
            f"The data's dialects ({some(labels.unique())}) are not the model's ({some(known)}). "
            "Check the dialect column."
        )
    dialects = known + sorted(set(labels.unique()) - set(known))
    return dialects, pd.Index(dialects).get_indexer(pd.Index(labels))
