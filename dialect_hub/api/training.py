"""Training a dialect identifier."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.api.identifier import DialectIdentifier
from dialect_hub.api.inputs import (
    labelled,
    place,
    training_inputs,
    with_speech,
)
from dialect_hub.corpora.leaving_out import without_listed
from dialect_hub.corpora.schema import Reading
from dialect_hub.corpora.sources import Data, read_rows, select, take_split
from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.hub.model_cards import describe_rows
from dialect_hub.hub.models import Model, model_output
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.systems import System, make_system
from dialect_hub.systems.catalogue import in_parallel

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: str | Path | None = None,
    system: str | System = "auto",
    *,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    where: Sequence[str] = (),
    leave_out: str | Path | pd.DataFrame | None = None,
    recognizer: str | Path | Sequence[str | Path] | None = None,
    also: Sequence[Data] = (),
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
    leave_out
        A table of speakers, recordings or rows to skip, such as a report's suspects.
    recognizer
        Transcribe the data's audio with this recognizer first. Data that has no transcriptions
        goes through the default one. Several recognizers are used in parallel and fused.
    also
        Transcriptions of the same rows by other recognizers, to fuse with the data's own.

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
    rows = read_rows(data, reading)
    if leave_out is not None:
        rows = without_listed(rows, leave_out, reading)
    rows = labelled(take_split(select(rows, where), split, ["train"]), reading)
    if len(dialects := set(rows["dialect"])) < 2:
        raise DialectHubError(f"Training needs at least two dialects, not only {some(dialects)}.")
    further = [read_rows(table, Reading.of(columns, ())) for table in also]
    names = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())
    chosen = [Recognizer(name, precision=precision, device=device) for name in names]
    rows, provenances = training_inputs(
        rows, further, chosen, system, reading, precision=precision, device=device
    )
    system = in_parallel(system, rows)
    place(system, device)
    reads = system.reads(rows)
    rows = with_speech(rows, reads, reading)
    if silent := dialects - set(rows["dialect"]):
        raise DialectHubError(
            f"No row of {some(sorted(silent))} holds readable speech. "
            "Check that data, or leave it out."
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
    identifier = DialectIdentifier(
        Model(system, provenances, SeenSpeakers.of(rows), counts, describe_rows(rows, where)),
        device=device,
    )
    if out is not None:
        identifier.save_pretrained(out)
        log.info("Saved the model to %s.", out)
    return identifier
