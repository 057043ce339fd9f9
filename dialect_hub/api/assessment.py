"""Evaluating a model on labelled data."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.api.identifier import DialectIdentifier
from dialect_hub.api.training import is_transcribed, labelled, with_speech
from dialect_hub.api.transcription import provenance_of, transcribe_in_cache
from dialect_hub.corpora.schema import Reading, label_key, recode
from dialect_hub.corpora.sources import Data, read_rows, select, take_split
from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.evaluation.summary import list_speakers, summarize
from dialect_hub.evaluation.trials import run_trials
from dialect_hub.systems.joining import Numbers

log = logging.getLogger(__name__)

DEFAULT_JOINS = (1, 5, 20)


def evaluate(
    model: str | Path | DialectIdentifier,
    data: Data,
    *,
    join: Sequence[int] = DEFAULT_JOINS,
    split: str | None = None,
    where: Sequence[str] = (),
    allow_seen_speakers: bool = False,
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> dict[str, Any]:
    """Measure a model on the ``test`` split, or else ``validation``, or on all of unsplit data.

    Returns what ``dialect-hub evaluate --json`` prints: figures ``by_join`` (for each number of
    joined utterances), ``by_recording`` and ``by_speaker``.

    Parameters
    ----------
    allow_seen_speakers
        Go on although the model trained on some of these speakers. That flatters it.

    The other parameters are those of ``train``.
    """
    if not join or min(join) < 1:
        raise DialectHubError("--join takes numbers from 1 up, such as 1,5,20.")
    if not isinstance(model, DialectIdentifier):
        model = DialectIdentifier.from_pretrained(model)
    reading = Reading.of(columns, audio_roots)
    rows = take_split(select(read_rows(data, reading), where), split, ["test", "validation"])
    rows = labelled(rows, reading)
    overlap = _check_speakers(model.model.speakers, rows, allow_seen_speakers)
    rows = with_speech(_as_the_model_reads(rows, model, reading), model.system.columns_, reading)
    if rows.empty:
        raise DialectHubError("No row of this data holds speech.")
    dialects, truth = _number_labels(rows["dialect"], model.dialects)
    trials = run_trials(model.system, rows, model.system.statistics(rows), truth, sorted(set(join)))
    figures = {
        name: summarize(level, len(dialects)) for name, level in trials.items() if len(level.rows)
    }
    if "speaker" in figures:
        figures["speaker"]["speakers"] = list_speakers(trials["speaker"], rows, dialects)

    notes = [_OVERLAP_NOTES[overlap]] if overlap in _OVERLAP_NOTES else []
    if unreached := [name for name in trials if name not in figures]:
        notes.append(f"No speaker is known to have {' or '.join(unreached)} rows to join.")
    if unknown := dialects[len(model.dialects) :]:
        notes.append(f"The model does not know {some(unknown)}; those rows count as errors.")
    return {
        "by_join": {name: level for name, level in figures.items() if name.isdigit()},
        "by_recording": figures.get("recording"),
        "by_speaker": figures.get("speaker"),
        "dialects": dialects,
        "rows": len(rows),
        "left_out": dict(reading.left_out),
        "speaker_overlap": overlap,
        "notes": notes,
    }


_OVERLAP_NOTES = {
    "unchecked": "Speaker overlap could not be checked: the training or test data lacks speaker ids.",
    "allowed": "The model trained on some of these speakers, so these figures flatter it.",
}


def _check_speakers(seen: SeenSpeakers, rows: pd.DataFrame, allow: bool) -> str:
    if "speaker_id" not in rows:
        return "unchecked"
    speakers = rows["speaker_id"].dropna().unique()
    if not (shared := seen.among(speakers)):
        return "none" if seen.complete and rows["speaker_id"].notna().all() else "unchecked"
    if allow:
        return "allowed"
    raise DialectHubError(
        f"The model trained on {len(shared):,} of these {len(speakers):,} speakers ({some(shared, 3)}), "
        "so the figures would flatter it. Hold speakers out with `dialect-hub prepare` or --where. "
        "If these are other people with the same ids, add --allow-seen-speakers."
    )


def _as_the_model_reads(
    rows: pd.DataFrame, model: DialectIdentifier, reading: Reading
) -> pd.DataFrame:
    """Transcribe audio with the model's recognizer; refuse another recognizer's phones."""
    ours, theirs = model.model.provenance, provenance_of(rows)
    if ours and theirs and ours.recognizer_digest != theirs.recognizer_digest:
        raise DialectHubError(
            f"The model reads the phones of {ours}, but these come from {theirs}. "
            f"Transcribe the audio with --recognizer {ours.recognizer}."
        )
    if ours and theirs and ours.precision != theirs.precision:
        log.info("Trained on %s transcriptions; these are %s.", ours.precision, theirs.precision)
    if not is_transcribed(rows, model.system.columns_) and "audio" in rows:
        return transcribe_in_cache(rows, model.recognizer, reading)
    return model.system.checked(rows)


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
