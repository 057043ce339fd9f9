"""Putting each row's own stretch of audio into the table."""

import io
import itertools
from collections.abc import Iterator

import av
import numpy as np
import pandas as pd
import pyarrow as pa

from dialect_hub.audio import SAMPLE_RATE, Samples
from dialect_hub.corpora.store import AUDIO, in_chunks
from dialect_hub.errors import DialectHubError
from dialect_hub.features.clips import Failure, by_file, decode_files, plan_clips

_ROWS_AT_ONCE = 200


def with_embedded_audio(rows: pd.DataFrame) -> Iterator[pa.Table]:
    """Chunks of rows with 16 kHz FLAC in place of paths.

    A file's name, its tags and what lies outside the rows stay behind. A row's audio now starts
    at 0, so ``start_s`` becomes ``recording_start_s``.
    """
    rest = rows.drop(columns=["audio", "channel"], errors="ignore")
    clips = iter(plan_clips(rows, "", whole=True))
    for table in in_chunks(rest.rename(columns={"start_s": "recording_start_s"})):
        for batch in table.to_batches(_ROWS_AT_ONCE):
            own = list(itertools.islice(clips, len(batch)))
            paths, encoded = {clip.key: clip.path for clip in own}, {}
            for item in decode_files(by_file(own)):
                if isinstance(item, Failure):
                    raise DialectHubError(
                        f"Cannot read {paths[item.audio_key] or 'a row'!s}: {item.reason}. "
                        "Give --audio-root if it has moved, or leave the row out with --where."
                    )
                encoded[item[0].audio_key] = {"bytes": _flac(item[1].sound), "path": "clip.flac"}
            audio = pa.array([encoded[clip.key] for clip in own], AUDIO)
            yield pa.table(batch).append_column("audio", audio)


def _flac(samples: Samples) -> bytes:
    scaled = samples * (32767 / max(1.0, float(np.abs(samples).max())))
    frame = av.AudioFrame.from_ndarray(scaled.round().astype(np.int16)[None], "s16", "mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(buffer := io.BytesIO(), "w", "flac") as file:
        stream = file.add_stream("flac", SAMPLE_RATE, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()
