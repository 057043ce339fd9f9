"""Training a dialect identifier."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.api.identifier import DialectIdentifier
from dialect_hub.api.transcription import provenance_of, transcribe_in_cache
from dialect_hub.corpora.schema import Reading, require
from dialect_hub.corpora.sources import Data, read_rows, select, take_split
from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.hub.models import Model, model_output
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.systems import System, make_system

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: str | Path | None = None,
    system: str | System = "auto",
    *,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    where: Sequence[str] = (),
    recognizer: str | Path | None = None,
    precision: str = "auto",
    device: str = "auto",
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> DialectIdentifier:
    """Train on the ``train`` split, or on all of unsplit data, and save to ``out`` if given.

    Parameters
    ----------
    system
        The name of a system or preset, or an estimator from ``dialect_hub.systems``.
    settings
        Changes to the system's settings, such as ``{"ngrams": (3, 4), "join": 8}``.
    split
        Another split to train on, or ``all``.
    recognizer
        Transcribe the data's audio with this recognizer first. Data that has no transcriptions
        goes through the default one.

    The other parameters are those of ``transcribe``.
    """
    if isinstance(system, str):
        system = make_system(system, settings)
    else:
        system = clone(system).set_params(**settings or {})
    assert isinstance(system, System)
    if out is not None:
        model_output(Path(out)).check()
    reading = Reading.of(columns, audio_roots)
    rows = labelled(take_split(select(read_rows(data, reading), where), split, ["train"]), reading)
    if rows["dialect"].nunique() < 2:
        raise DialectHubError(
            f"Training needs at least two dialects, not only {some(rows['dialect'][:1])}."
        )
    if not is_transcribed(rows, system.reads(rows)) or recognizer is not None:
        if "audio" not in rows and recognizer is None:
            require(rows, system.reads(rows)[0], "Training without audio")
        chosen = Recognizer(recognizer or DEFAULT_RECOGNIZER, precision=precision, device=device)
        made_by = provenance_of(rows)
        if not made_by or made_by.recognizer_digest != chosen.checkpoint.digest:
            rows = transcribe_in_cache(rows, chosen, reading)
    dialects, reads = set(rows["dialect"]), system.reads(rows)
    rows = with_speech(rows, reads, reading)
    if silent := dialects - set(rows["dialect"]):
        raise DialectHubError(
            f"No row of {some(sorted(silent))} holds speech. Check that data, or leave it out."
        )
    log.info(
        "Training %s on the %s of %s rows in %d dialects.",
        system.name,
        " and ".join(reads),
        f"{len(rows):,}",
        len(dialects),
    )
    system.fit(rows, rows["dialect"])
    counts = {
        str(name): int(count) for name, count in rows["dialect"].value_counts().sort_index().items()
    }
    provenance = None if reads == ["text"] else provenance_of(rows)
    identifier = DialectIdentifier(
        Model(system, provenance, SeenSpeakers.of(rows), counts), device=device
    )
    if out is not None:
        identifier.save_pretrained(out)
        log.info("Saved the model to %s.", out)
    return identifier


def labelled(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The rows that have a dialect."""
    require(rows, "dialect", "Training or evaluating")
    return reading.drop(rows, rows["dialect"].isna(), "no dialect")


def is_transcribed(rows: pd.DataFrame, columns: Sequence[str]) -> bool:
    """Whether the rows have the columns that a system reads."""
    return all(name in rows for name in columns)


def with_speech(rows: pd.DataFrame, columns: Sequence[str], reading: Reading) -> pd.DataFrame:
    """The rows whose transcription is more than word boundaries."""
    empty = pd.Series(False, rows.index)
    for name in {"phones", "text"}.intersection(columns):
        empty |= rows[name].fillna("").str.strip("| ") == ""
    return reading.drop(rows, empty, "no speech or an empty transcription")
