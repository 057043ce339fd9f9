"""From rows that name audio to a dataset folder of transcriptions."""

import contextlib
import dataclasses
import logging
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from dialect_hub.audio import Samples
from dialect_hub.cores import own_cores
from dialect_hub.corpora.columns import PROVENANCE
from dialect_hub.corpora.paths import require_audio
from dialect_hub.corpora.store import (
    ROWS_IN_A_GROUP,
    dataset_output,
    to_arrow,
    write_dataset,
)
from dialect_hub.errors import DialectHubError
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.recognizers.run.earlier import EarlierRun
from dialect_hub.recognizers.run.jobs import (
    Clip,
    Failure,
    Place,
    by_file,
    decode_files,
    plan,
    recording_ids,
)
from dialect_hub.recognizers.run.journal import PIECES, Journal, JournalWriter
from dialect_hub.recognizers.team import Team
from dialect_hub.storage.folders import OutputFolder

log = logging.getLogger(__name__)

_FAILURES_SHOWN = 10
_MOST_DECODERS = 12


def transcribe_rows(rows: pd.DataFrame, out: Path, recognizer: Recognizer) -> int:
    """Transcribe what ``out`` does not hold yet, then write it whole.

    Returns the number of input rows whose audio could not be read. With several processes, the
    first plans and writes, and all of them transcribe.
    """
    require_audio(rows)
    team, output = Team(recognizer.device), dataset_output(out)
    settings = f"{recognizer.checkpoint.digest} {recognizer.precision} {recognizer.states}"
    keys: list[str] = []
    with contextlib.ExitStack() as stack:

        def start() -> tuple[list[list[Clip]], set[tuple[str, int]], str]:
            stack.enter_context(output)
            EarlierRun(out, recognizer).check(rows)
            clips, journal = plan(rows, settings), _journal(output)
            keys.extend(clip.key for clip in clips)
            done = set(journal.complete["audio_key"].tolist())
            todo = [clip for clip in clips if clip.key not in done]
            if len(todo) < len(clips):
                log.info(
                    "%s of %s clips are done already.",
                    f"{len(clips) - len(todo):,}",
                    f"{len(clips):,}",
                )
            (output.work / (token := uuid.uuid4().hex)).touch()
            return by_file(todo), journal.partial, token

        files, done, token = team.first(start)
        team.each(lambda: _require_shared(output.work / token))
        own = files[team.rank :: team.size]
        failures = team.each(lambda: _work(own, done, recognizer, output.work, not team.rank))
        reasons = {key: reason for part in failures for key, reason in part.items()}
        return team.first(lambda: _finish(rows.assign(audio_key=keys), reasons, recognizer, output))


def _journal(output: OutputFolder) -> Journal:
    return Journal(output.work, sorted(output.path.glob("data/*.parquet")))


def _require_shared(token: Path) -> None:
    if not token.exists():
        raise DialectHubError("Every machine must see the same --out folder. Use a shared disk.")


def _work(
    files: list[list[Clip]],
    done: set[tuple[str, int]],
    recognizer: Recognizer,
    folder: Path,
    show_progress: bool,
) -> dict[str, str]:
    """Transcribe this process's files into the journal. Returns the reason for each failed clip."""
    if not files:
        return {}
    reasons: dict[str, str] = {}
    workers = min(own_cores() - 1, _MOST_DECODERS, len(files)) if recognizer.device == "cuda" else 0
    _ = recognizer.network  # loaded first, so that the estimate of time left starts clean
    progress: Any = tqdm(
        total=sum(clips[0].size for clips in files) + 1,
        desc="Transcribing",
        bar_format="{desc} {percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left",
        mininterval=0.3 if sys.stderr.isatty() else 10,
        smoothing=0,
        disable=not (show_progress and log.isEnabledFor(logging.INFO)),
    )

    def pieces() -> Iterator[tuple[Place, Samples | None]]:
        for item in decode_files(files, workers):
            if isinstance(item, Failure):
                reasons[item.audio_key] = item.reason
                progress.total -= item.share
            elif (item[0].audio_key, item[0].piece) in done:
                progress.total -= item[0].share
            else:
                yield item

    with progress, contextlib.closing(JournalWriter(folder)) as journal:
        for place, transcript in recognizer.transcribe(pieces()):
            journal.add(place, transcript)
            progress.update(place.share)
        progress.n = progress.total
    return reasons


def _finish(
    rows: pd.DataFrame, reasons: dict[str, str], recognizer: Recognizer, output: OutputFolder
) -> int:
    journal = _journal(output)
    rows = rows.reset_index(drop=True)
    failed = ~rows["audio_key"].isin(journal.complete["audio_key"])
    if lost := set(rows["audio_key"][failed]) - set(reasons):
        raise DialectHubError(
            f"The work on {len(lost)} clips went missing. Run the same command again."
        )
    if not failed.all():
        rows = EarlierRun(output.path, recognizer).keep(rows, journal)
    unread = rows[~rows["audio_key"].isin(journal.complete["audio_key"])]
    skipped = [
        {"id": name, "file": path if isinstance(path, str) else None, "reason": reasons[key]}
        for name, path, key in unread[["id", "audio", "audio_key"]].itertuples(index=False)
    ]
    for entry in skipped[:_FAILURES_SHOWN]:
        log.warning("Skipped %s: %s.", entry["file"] or entry["id"], entry["reason"])
    if failed.all():
        raise DialectHubError(f"None of the {len(rows):,} recordings could be read.")
    pieces = (
        rows[["audio_key"]].reset_index().merge(journal.complete).sort_values(["index", "piece"])
    )
    totals = np.zeros(2)

    def chunks() -> Iterator[pa.Table]:
        for start in range(0, len(pieces), 2 * ROWS_IN_A_GROUP):
            part = pieces.iloc[start : start + 2 * ROWS_IN_A_GROUP]
            stored = journal.fetch(part)
            totals[:] += (
                stored["duration_s"].to_numpy().sum(),
                stored["phones"].to_pylist().count(""),
            )
            yield _join(carried.take(part["index"].to_numpy()), stored, part, recognizer)

    names = recording_ids(rows)
    rest = rows.drop(columns=["id", "recording_id", *PIECES.names, *PROVENANCE], errors="ignore")
    carried = to_arrow(pd.concat([rows["id"], names.rename("recording_id"), rest], axis=1))
    write_dataset(output, chunks(), {"provenance": recognizer.provenance}, skipped)
    log.info(
        "Wrote %s rows (%.1f minutes, %d rows without speech) to %s.",
        f"{len(pieces):,}",
        totals[0] / 60,
        totals[1],
        output.path,
    )
    if skipped:
        log.warning(
            "Unreadable clips: %d, listed in %s.", len(skipped), output.path / "skipped.jsonl"
        )
    return len(skipped)


def _join(
    carried: pa.Table, stored: pa.Table, index: pd.DataFrame, recognizer: Recognizer
) -> pa.Table:
    """Put each piece beside the input row that it came from. Pieces of a cut row are numbered."""
    ids = [
        name if last and not piece else f"{name}#{piece:04d}"
        for name, piece, last in zip(
            carried["id"].to_pylist(), index["piece"], index["last"], strict=True
        )
    ]
    table = carried.set_column(0, "id", [ids])
    for name in stored.column_names:
        table = table.append_column(name, stored[name])
    for name, value in dataclasses.asdict(recognizer.provenance).items():
        table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table
