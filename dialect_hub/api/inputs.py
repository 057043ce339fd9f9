"""Giving rows the columns that a system reads: phones from each recognizer, and cepstra."""

import itertools
import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xxhash

from dialect_hub.api.acoustics import with_cepstra
from dialect_hub.cache import cache_folder
from dialect_hub.corpora.columns import PROVENANCE
from dialect_hub.corpora.paths import exists, require_audio
from dialect_hub.corpora.schema import Reading, require
from dialect_hub.corpora.sources import read_rows
from dialect_hub.errors import DialectHubError, some
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER, SHORT_NAME_OF
from dialect_hub.recognizers.recognizer import Provenance, Recognizer, choose_device
from dialect_hub.recognizers.run import transcribe_rows
from dialect_hub.systems import System

log = logging.getLogger(__name__)


class Wanted(NamedTuple):
    """A recognizer whose phones are needed, and how to load it if no table has them."""

    provenance: Provenance
    load: Callable[[], Recognizer]


def phones_column(position: int) -> str:
    """``phones`` for a model's first recognizer, then ``phones_2`` and so on."""
    return f"phones_{position + 1}" if position else "phones"


def provenance_of(rows: pd.DataFrame) -> Provenance | None:
    """The recognizer that made these rows, if they say. A mixture is refused."""
    if not set(PROVENANCE) <= set(rows.columns) or rows["recognizer_digest"].isna().all():
        return None
    kinds = rows[list(PROVENANCE)].drop_duplicates("recognizer_digest")
    if len(kinds) > 1:
        raise DialectHubError(
            f"The rows come from different recognizers ({some(kinds['recognizer'])}). "
            "Transcribe all of them with one."
        )
    name, revision, digest, precision = kinds.iloc[0]
    return Provenance(name, None if pd.isna(revision) else revision, digest, precision)


def recognizer_label(rows: pd.DataFrame, otherwise: str, taken: Collection[str]) -> str:
    """A short name for what made these rows, with no path in it, numbered if it is taken."""
    name = otherwise
    if made := provenance_of(rows):
        name = SHORT_NAME_OF.get(made.recognizer, Path(made.recognizer).name)
    numbered = (f"{name} {number}" for number in itertools.count(2))
    return next(label for label in itertools.chain([name], numbered) if label not in taken)


def with_phones(
    rows: pd.DataFrame, others: Sequence[pd.DataFrame], wanted: Sequence[Wanted], reading: Reading
) -> pd.DataFrame:
    """Add each recognizer's phones: from the rows, from another table, or else from the audio."""
    tables = {made.recognizer_digest: table for table in others if (made := provenance_of(table))}
    if own := provenance_of(rows):
        tables[own.recognizer_digest] = rows
    for position, (provenance, load) in enumerate(wanted):
        table = tables.get(provenance.recognizer_digest)
        if not position and (own is None or own.recognizer_digest != provenance.recognizer_digest):
            rows = _transcribe_in_cache(rows, load(), reading)
        elif position:
            table = _transcribe_in_cache(rows, load(), Reading()) if table is None else table
            rows = beside(rows, table, phones_column(position), reading)
    return rows


def beside(rows: pd.DataFrame, table: pd.DataFrame, column: str, reading: Reading) -> pd.DataFrame:
    """Put another table's phones into a column, matching rows by id."""
    require(table, "phones", "A further transcription")
    places = pd.Index(table["id"]).get_indexer(pd.Index(rows["id"]))
    found = places >= 0
    clash = (
        "dialect" in table
        and (table["dialect"].to_numpy()[places[found]] != rows["dialect"].to_numpy()[found]).any()
    )
    if clash or not found.any():
        raise DialectHubError(
            "Further data must be the same rows, transcribed by another recognizer, but the ids or "
            "dialects differ. To merge corpora, use `dialect-hub prepare`."
        )
    rows = rows.assign(**{column: table["phones"].array.take(places)})
    return reading.drop(rows, ~found, "absent from a further transcription")


def labelled(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The rows that have a dialect."""
    require(rows, "dialect", "Training or evaluating")
    return reading.drop(rows, rows["dialect"].isna(), "no dialect")


def with_speech(rows: pd.DataFrame, columns: Sequence[str], reading: Reading) -> pd.DataFrame:
    """The rows in which each of these columns holds something."""
    empty = np.zeros(len(rows), bool)
    for name in columns:
        if name == "cepstra":
            empty |= rows[name].map(len) == 0
        elif name == "phone_states":
            empty |= rows[name].isna()
        else:
            empty |= rows[name].fillna("").str.strip("| ") == ""
    return reading.drop(rows, empty, "no speech or an empty transcription")


def training_inputs(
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


def place(system: System, device: str) -> System:
    """The system, with its mixtures set to train on the GPU if there is one."""
    for member in getattr(system, "systems", ()):
        place(member, device)
    if getattr(system, "device", None) == "cpu":
        system.set_params(device=choose_device(device))
    return system


def _transcribe_in_cache(
    rows: pd.DataFrame, recognizer: Recognizer, reading: Reading
) -> pd.DataFrame:
    """The result is kept, so that the next job on the same audio finds it done."""
    require_audio(rows)
    identity = ascii((rows["audio"].tolist(), recognizer.provenance))
    folder = cache_folder("transcriptions") / xxhash.xxh3_64_hexdigest(identity.encode())
    if unreadable := transcribe_rows(rows, folder, recognizer):
        reading.left_out["unreadable audio"] += unreadable
    return read_rows(folder, Reading())
