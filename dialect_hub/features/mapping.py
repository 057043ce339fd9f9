"""The rows that ``Dataset.map`` hands over: what audio they ask for, and its phones."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub import states
from dialect_hub.audio import as_source
from dialect_hub.errors import AudioError, InputError
from dialect_hub.features.clips import Clip, span_of
from dialect_hub.features.phones import Phones
from dialect_hub.features.streaming import analyse_stretches
from dialect_hub.recognizers.recognizer import Recognizer

_NUMBERS = ("sampling_rate", "channel", "start_s", "duration_s", "end_s")


def transcribe_rows(recognizer: Recognizer, rows: Mapping[str, Any]) -> dict[str, Any]:
    """New columns for a batch, or new cells for one row. Each file is decoded once."""
    if not isinstance(rows, Mapping) or "audio" not in rows:
        raise InputError("A recognizer takes a row or a batch with the column 'audio'.")
    given = {name: rows[name] for name in ("audio", "id", *_NUMBERS) if name in rows}
    if not _is_batch(given["audio"]):
        found = transcribe_rows(recognizer, {name: [cell] for name, cell in given.items()})
        return {name: cells[0] for name, cells in found.items()}
    clips = batch_clips(given)
    feature, joined = Phones(network=recognizer), []
    analysed = analyse_stretches(clips, [feature])
    for number, clip in enumerate(clips):
        if isinstance(pieces := analysed[clip.key], AudioError):
            unnamed = given["id"][number] if "id" in given else f"row {number + 1} of the batch"
            name = clip.path if clip.path and isinstance(clip.path, str) else unnamed
            raise AudioError(f"Cannot read {name}: {pieces}.")
        joined.append(_joined(pieces) | dict(feature.provenance_cells()))
    names = [*feature.filled, *feature.provenance_columns]
    return {name: [row[name] for row in joined] for name in names}


def batch_clips(batch: Mapping[Any, Any], sampling_rate: int | None = None) -> list[Clip]:
    """What each row asks for, with the row's number as its key."""
    names = [name for name in ("audio", *_NUMBERS) if name in batch]
    rows = (
        {"sampling_rate": sampling_rate} | dict(zip(names, cells, strict=True))
        for cells in zip(*(batch[name] for name in names), strict=True)
    )
    return [_clip(row, str(number)) for number, row in enumerate(rows)]


def _is_batch(audio: Any) -> bool:
    """A sequence of numbers is the samples of one row."""
    is_sequence = isinstance(audio, list | tuple) or getattr(audio, "ndim", 0) > 0
    return is_sequence and not (len(audio) and _is_number(audio[0]))


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) or (
        getattr(cell, "ndim", None) == 0 and not isinstance(cell, str | bytes)
    )


def _clip(row: Mapping[str, Any], key: str) -> Clip:
    stated = {name: float(row[name]) for name in _NUMBERS if row.get(name) is not None}
    stated = {name: value for name, value in stated.items() if not np.isnan(value)}
    if "end_s" in stated:
        stated["duration_s"] = stated["end_s"] - stated.setdefault("start_s", 0)
    if negative := [name for name, value in stated.items() if not 0 <= value < np.inf]:
        raise InputError(f"A row's {negative[0]} is {stated[negative[0]]:g}. Correct it.")
    rate, channel = (int(stated[name]) if name in stated else None for name in _NUMBERS[:2])
    span = span_of(stated.get("start_s"), stated.get("duration_s"))
    source = "" if row["audio"] is None else as_source(row["audio"], rate)
    return Clip(source, channel, span, key, 0)


def _joined(pieces: pd.DataFrame) -> dict[str, Any]:
    """The pieces of a row as one, with times that count from the row's start."""
    offsets_s = (pieces["duration_s"].cumsum() - pieces["duration_s"]).tolist()
    times = {
        name: np.concatenate(
            [own + at_s for own, at_s in zip(pieces[name], offsets_s, strict=True)]
        )
        for name in ("phone_times_s", "phone_ends_s")
    }
    return times | {
        "phones": " ".join(filter(None, pieces["phones"])),
        "phone_confidences": np.concatenate(pieces["phone_confidences"].tolist()),
        "phone_states": _joined_states(pieces["phone_states"].dropna().tolist()),
    }


def _joined_states(cells: Sequence[bytes]) -> bytes | None:
    """Each token's mean over all of its frames."""
    if len(cells) < 2:
        return next(iter(cells), None)
    names, frames, means = map(np.concatenate, zip(*map(states.unpack, cells), strict=True))
    tokens = np.unique(names)
    weights = (tokens[:, None] == names) * frames.astype(np.float32)
    totals = weights.sum(axis=1)
    counts = np.minimum(totals, np.iinfo(np.uint16).max).astype(int)
    return states.pack(
        states.PhoneStates(tokens.tolist(), counts, weights @ means / totals[:, None])
    )
