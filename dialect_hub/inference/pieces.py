"""The rows that a system reads, from a tier of a recording or from a batch of a dataset."""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.audio import SAMPLE_RATE, Span, as_source, cut, decode
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.tiers.files import is_annotation
from dialect_hub.corpora.tiers.turns import recording_turns
from dialect_hub.errors import AudioError, DialectHubError, quoted
from dialect_hub.features.frontend import Frontend
from dialect_hub.inference.decisions import ORIGIN

log = logging.getLogger(__name__)

_PIECES_AT_ONCE = 64


def tier_pieces(
    frontend: Frontend, columns: list[str], path: Any, tier: str | Sequence[str], keep_overlap: bool
) -> pd.DataFrame:
    """The turns on a tier: their sound if the model takes audio, and otherwise their text."""
    if not isinstance(path, str):
        raise DialectHubError("--tier needs a path, since the annotation file lies beside it.")
    if not Path(path).is_file():
        raise AudioError("there is no such file")
    turns = recording_turns(path, tier, keep_overlap=keep_overlap)
    turns["duration_s"] = turns["end_s"] - turns["start_s"]
    if frontend.takes_audio and not is_annotation(Path(path)):
        return _stretch_pieces(frontend, path, turns)
    if columns not in (["phones"], ["text"]):
        raise DialectHubError(f"This model takes audio. Give the recording in place of {path}.")
    return turns.rename(columns={"text": columns[0]})


def batch_pieces(
    frontend: Frontend, columns: list[str], batch: Mapping[str, Any], sampling_rate: int | None
) -> pd.DataFrame:
    """The pieces of a batch's rows, each with its row's number. Unreadable audio gives none."""
    rows = pd.DataFrame({name: list(batch[name]) for name in batch if name != "audio"})
    if set(columns) <= set(rows.columns):
        rows = rows.astype(dict.fromkeys(rows.columns.intersection(["phones", "text"]), "str"))
        return frontend.add_to(Corpus(rows))[0].rows.assign(**{ORIGIN: rows.index})
    if frontend.given or "audio" not in batch:
        wanted = quoted(columns) + " or 'audio'" * frontend.takes_audio
        raise DialectHubError(f"The model reads {wanted}, but the columns are {quoted(batch, 30)}.")
    sources = [b"" if cell is None else as_source(cell, sampling_rate) for cell in batch["audio"]]
    times = rows.reindex(index=range(len(sources)), columns=["start_s", "duration_s", "channel"])
    paths = pd.Series([one if isinstance(one, str) else None for one in sources], dtype="str")
    times = times.astype(float).assign(path=paths)
    times["duration_s"] = times["duration_s"].where(times["start_s"].notna())
    in_file = times["path"].notna() & times[["start_s", "channel"]].notna().any(axis=1)
    parts, whole = [pd.DataFrame({ORIGIN: np.empty(0, np.intp)})], np.flatnonzero(~in_file)
    for number, found in zip(whole, frontend.analyse([sources[n] for n in whole]), strict=True):
        if not isinstance(found, AudioError):
            parts.append(found.assign(**{ORIGIN: number}))
    for _, own in times[in_file].groupby(["path", "channel"], dropna=False):
        path, channel = own[["path", "channel"]].iloc[0]
        try:
            parts.append(
                _stretch_pieces(frontend, path, own, None if pd.isna(channel) else int(channel))
            )
        except AudioError as error:
            log.warning("Cannot read %s: %s.", path, error)
    return pd.concat(parts, ignore_index=True)


def _stretch_pieces(
    frontend: Frontend, path: str, times: pd.DataFrame, channel: int | None = None
) -> pd.DataFrame:
    """Analyse some stretches of one file. A piece's origin is its stretch's index in ``times``."""
    times = times.fillna({"start_s": 0}).sort_values("start_s")
    spans = [
        Span(start) if np.isnan(length) else Span(start, start + round(length))
        for first, length in times[["start_s", "duration_s"]].to_numpy() * SAMPLE_RATE
        for start in [round(first)]
    ]
    pieces = cut(decode(path, channel), spans)

    def analysed() -> Iterator[pd.DataFrame]:
        while some := list(itertools.islice(pieces, _PIECES_AT_ONCE)):
            sources = [as_source(piece.samples, SAMPLE_RATE) for piece in some]
            for piece, rows in zip(some, frontend.analyse(sources), strict=True):
                if isinstance(rows, AudioError):
                    raise rows
                origin = {ORIGIN: times.index[piece.span]}
                yield rows.assign(start_s=piece.start / SAMPLE_RATE, **origin)

    if not (parts := list(analysed())):
        raise AudioError("the times lie after the end of the recording")
    rows = pd.concat(parts, ignore_index=True)
    if outside := len(times) - rows[ORIGIN].nunique():
        log.warning("Left out %d of %d stretches: after the end of %s.", outside, len(times), path)
    return rows
