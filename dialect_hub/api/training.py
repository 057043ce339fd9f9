"""Training a dialect identifier."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.api.identifier import DialectIdentifier
from dialect_hub.api.inputs import (
    Wanted,
    beside,
    labelled,
    phones_column,
    provenance_of,
    with_cepstra,
    with_phones,
    with_speech,
)
from dialect_hub.corpora.paths import exists
from dialect_hub.corpora.schema import Reading, require
from dialect_hub.corpora.sources import Data, read_rows, select, take_split
from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.hub.models import Model, model_output
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER
from dialect_hub.recognizers.recognizer import Provenance, Recognizer, choose_device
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
    rows = labelled(take_split(select(read_rows(data, reading), where), split, ["train"]), reading)
    if len(dialects := set(rows["dialect"])) < 2:
        raise DialectHubError(f"Training needs at least two dialects, not only {some(dialects)}.")
    further = [read_rows(table, Reading.of(columns, ())) for table in also]
    names = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())
    chosen = [Recognizer(name, precision=precision, device=device) for name in names]
    rows, provenances = _inputs(
        rows, further, chosen, system, reading, precision=precision, device=device
    )
    system = in_parallel(system, rows)
    _place(system, device)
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
        Model(system, provenances, SeenSpeakers.of(rows), counts), device=device
    )
    if out is not None:
        identifier.save_pretrained(out)
        log.info("Saved the model to %s.", out)
    return identifier


def _inputs(
    rows: pd.DataFrame,
    further: list[pd.DataFrame],
    recognizers: list[Recognizer],
    system: System,
    reading: Reading,
    **options: Any,
) -> tuple[pd.DataFrame, list[Provenance]]:
    """Add what the system reads, and tell which recognizers made the phones."""
    # Beside recordings, a text column is mostly the prompt, which is the same in every dialect.
    chose_text = "text" in reading.columns or getattr(system, "column", None) == "text"
    if "text" in rows and "audio" in rows and not chose_text and exists(rows["audio"]).any():
        log.info("Using the audio. To train on the text column, name it: --column text=NAME.")
        rows = rows.drop(columns="text")
    needed = [name for name in system.reads(rows) if name != "cepstra"]
    if not recognizers and not set(needed) <= set(rows.columns):
        if "audio" not in rows:
            require(
                rows, next(name for name in needed if name not in rows), "Training without audio"
            )
        recognizers = [Recognizer(DEFAULT_RECOGNIZER, **options)]
    if recognizers and needed:
        provenances = [one.provenance for one in recognizers]
        wanted = [Wanted(one.provenance, lambda one=one: one) for one in recognizers]  # type: ignore[misc]
        rows = with_phones(rows, further, wanted, reading)
    else:
        made = [provenance_of(table) for table in (rows, *further)]
        provenances = list(filter(None, made)) if all(made) and needed not in ([], ["text"]) else []
        for position, table in enumerate(further, 1):
            rows = beside(rows, table, phones_column(position), reading)
    if "phone_states" in needed and rows["phone_states"].isna().all():
        raise DialectHubError("The data has no phone states. Transcribe it without --no-states.")
    return with_cepstra(rows, reading) if "cepstra" in system.reads(rows) else rows, provenances


def _place(system: System, device: str) -> None:
    """Let mixtures train on the GPU, if there is one."""
    for member in getattr(system, "systems", ()):
        _place(member, device)
    if getattr(system, "device", None) == "cpu":
        system.set_params(device=choose_device(device))
