"""Transcribing a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xxhash

from dialect_hub.cache import cache_folder
from dialect_hub.corpora.columns import PROVENANCE
from dialect_hub.corpora.paths import require_audio
from dialect_hub.corpora.schema import Reading
from dialect_hub.corpora.sources import Data, read_rows, select
from dialect_hub.corpora.store import dataset_output, open_stored, refuse_overwriting
from dialect_hub.errors import DialectHubError, some
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER
from dialect_hub.recognizers.recognizer import Provenance, Recognizer
from dialect_hub.recognizers.run import transcribe_rows

if TYPE_CHECKING:
    from datasets import DatasetDict


def transcribe(
    data: Data,
    out: str | Path,
    recognizer: str | Path | Recognizer = DEFAULT_RECOGNIZER,
    *,
    precision: str = "auto",
    device: str = "auto",
    states: bool = True,
    columns: Mapping[str, str] | None = None,
    where: Sequence[str] = (),
    audio_roots: Sequence[str | Path] = (),
) -> "DatasetDict":
    """Turn recordings into a dataset of phones in the folder ``out``, and open it.

    Calling it again resumes. Unreadable clips are listed in ``out/skipped.jsonl``.

    Parameters
    ----------
    recognizer
        A short name, a Hub id, a folder, or a ``Recognizer`` with its own precision and device.
    states
        Store phone states, which the best system needs. They carry the speaker's voice.
    columns
        Our column names to yours, such as ``{"dialect": "Region"}``.
    where
        Conditions that rows must meet, such as ``["fold!=0"]``.
    audio_roots
        Folders in which to look for audio that has moved.
    """
    reading = Reading.of(columns, audio_roots)
    write_transcriptions(
        data,
        Path(out),
        reading,
        where,
        recognizer,
        precision=precision,
        device=device,
        states=states,
    )
    return open_stored(Path(out))


def write_transcriptions(
    data: Data,
    out: Path,
    reading: Reading,
    where: Sequence[str],
    recognizer: str | Path | Recognizer,
    **options: Any,
) -> None:
    """``transcribe``, without opening the result. ``options`` go to the recognizer."""
    refuse_overwriting([data], out)
    dataset_output(out).check()
    rows = select(read_rows(data, reading), where)
    require_audio(rows)
    if not isinstance(recognizer, Recognizer):
        recognizer = Recognizer(recognizer, **options)
    transcribe_rows(rows, out, recognizer)


def transcribe_in_cache(
    rows: pd.DataFrame, recognizer: Recognizer, reading: Reading
) -> pd.DataFrame:
    """Transcribe rows for a job that was given audio. The result is kept for the next such job."""
    require_audio(rows)
    identity = ascii((rows["audio"].tolist(), recognizer.provenance))
    folder = cache_folder("transcriptions") / xxhash.xxh3_64_hexdigest(identity.encode())
    if unreadable := transcribe_rows(rows, folder, recognizer):
        reading.left_out["unreadable audio"] += unreadable
    return read_rows(folder, Reading())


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
