"""Giving rows their cepstra, for the systems that read sound and not phones."""

import logging
import mmap
import tempfile

import numpy as np
import pandas as pd

from dialect_hub.audio.cepstra import COEFFICIENTS, mfcc
from dialect_hub.cache import cache_folder
from dialect_hub.corpora.paths import require_audio
from dialect_hub.corpora.schema import Reading
from dialect_hub.recognizers.run.jobs import Failure, by_file, decode_files, plan, recording_ids

log = logging.getLogger(__name__)


def with_cepstra(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Cut the rows as ``transcribe`` does, and add their cepstra, kept in a temporary file."""
    require_audio(rows)
    clips, pieces, failed, frames = plan(rows, "cepstra"), [], {}, 0
    log.info("Computing the cepstra of %s clips.", f"{len(clips):,}")
    with tempfile.TemporaryFile(dir=cache_folder("cepstra")) as file:
        for item in decode_files(by_file(clips)):
            if isinstance(item, Failure):
                failed[item.audio_key] = item.reason
                continue
            place, samples = item
            count = (
                0
                if samples is None
                else file.write(mfcc(samples).astype("f2").tobytes()) // (2 * COEFFICIENTS)
            )
            pieces.append(
                (place.audio_key, place.start_s, place.duration_s, frames, frames + count)
            )
            frames += count
        file.write(bytes(2 * COEFFICIENTS))  # an empty file cannot be mapped
        file.flush()
        stored = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), "f2").reshape(
            -1, COEFFICIENTS
        )
    rows = rows.assign(recording_id=recording_ids(rows), audio_key=[clip.key for clip in clips])
    unreadable = rows["audio_key"].isin(failed)
    for path, key in rows.loc[unreadable, ["audio", "audio_key"]][:10].itertuples(index=False):
        log.warning("Skipped %s: %s.", path, failed[key])
    rows = reading.drop(rows, unreadable, "unreadable audio")
    found = pd.DataFrame(
        [piece[:3] for piece in pieces], columns=["audio_key", "start_s", "duration_s"]
    )
    found["cepstra"] = pd.Series([stored[start:stop] for *_, start, stop in pieces], dtype=object)
    return rows.drop(columns=["start_s", "duration_s"], errors="ignore").merge(
        found, on="audio_key"
    )
