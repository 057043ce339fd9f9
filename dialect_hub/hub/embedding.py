"""Putting each row's own stretch of audio into the table."""

import io
from collections import defaultdict
from collections.abc import Iterator

import av
import numpy as np
import pandas as pd
import pyarrow as pa

from dialect_hub.audio import SAMPLE_RATE, Samples, cut, decode
from dialect_hub.corpora.store import AUDIO, to_arrow
from dialect_hub.errors import AudioError, DialectHubError
from dialect_hub.recognizers.run.jobs import Clip, by_file, plan

_ROWS_AT_ONCE = 200


def with_embedded_audio(rows: pd.DataFrame) -> Iterator[pa.Table]:
    """Chunks of rows with 16 kHz FLAC in place of paths.

    A file's name, its tags and what lies outside the rows stay behind. A row's audio now starts
    at 0, so ``start_s`` becomes ``recording_start_s``.
    """
    table = to_arrow(
        rows.drop(columns=["audio", "channel"], errors="ignore").rename(
            columns={"start_s": "recording_start_s"}
        )
    )
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        clips = plan(rows[start : start + _ROWS_AT_ONCE], "")
        encoded = {key: data for file in by_file(clips) for key, data in _encode(file)}
        audio = [{"bytes": encoded[clip.key], "path": "clip.flac"} for clip in clips]
        yield table.slice(start, _ROWS_AT_ONCE).append_column("audio", pa.array(audio, AUDIO))


def _encode(clips: list[Clip]) -> Iterator[tuple[str, bytes]]:
    path, pieces = clips[0].path, defaultdict(list)
    try:
        for piece in cut(decode(path, clips[0].channel), [clip.span for clip in clips]):
            if clips[piece.span].span.overruns(piece):
                raise AudioError("a row ends after its end")
            pieces[clips[piece.span].key].append(piece.samples)
        if len(pieces) < len(clips):
            raise AudioError("a row starts after its end")
    except AudioError as error:
        raise DialectHubError(
            f"Cannot read {path or 'a row that names no file'}: {error}. "
            "Give --audio-root if it has moved, or leave the row out with --where."
        ) from error
    for key, parts in pieces.items():
        yield key, _flac(np.concatenate(parts))


def _flac(samples: Samples) -> bytes:
    scaled = samples * (32767 / max(1.0, float(np.abs(samples).max())))
    frame = av.AudioFrame.from_ndarray(scaled.round().astype(np.int16)[None], "s16", "mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(buffer := io.BytesIO(), "w", "flac") as file:
        stream = file.add_stream("flac", SAMPLE_RATE, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
