"""Transcribing a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialect_hub.corpora.overwriting import refuse_losing_transcriptions, refuse_overwriting
from dialect_hub.corpora.paths import require_audio
from dialect_hub.corpora.schema import Reading
from dialect_hub.corpora.sources import Data, read_rows, select
from dialect_hub.corpora.store import dataset_output, open_stored
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.recognizers.run import transcribe_rows
from dialect_hub.storage.credits import with_given_credit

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
    credit: str | None = None,
    license: str | None = None,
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
    credit, license
        The corpus and its licence, where the data states none. Every later card carries them.
    """
    reading = Reading.of(columns, audio_roots)
    write_transcriptions(
        data,
        Path(out),
        reading,
        where,
        recognizer,
        credit=credit,
        license=license,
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
    *,
    credit: str | None = None,
    license: str | None = None,
    **options: Any,
) -> None:
    """``transcribe``, without opening the result. ``options`` go to the recognizer."""
    refuse_overwriting([data], out)
    dataset_output(out).check()
    rows = with_given_credit(select(read_rows(data, reading), where), credit, license)
    refuse_losing_transcriptions(rows, out, resuming=True)
    require_audio(rows)
    if not isinstance(recognizer, Recognizer):
        recognizer = Recognizer(recognizer, **options)
    transcribe_rows(rows, out, recognizer)
