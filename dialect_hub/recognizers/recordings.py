"""Analysing recordings in memory, for answers that are not stored."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dialect_hub.audio import SAMPLE_RATE, Samples, cut, decode
from dialect_hub.audio.cepstra import mfcc
from dialect_hub.errors import AudioError
from dialect_hub.recognizers.recognizer import Recognizer


@dataclass
class _Recording:
    rows: list[dict[str, Any]] = field(default_factory=list)
    waiting: int = 0
    decoded: bool = False
    error: AudioError | None = None


def analyse_recordings(
    sources: Sequence[str | bytes], recognizers: Mapping[str, Recognizer], cepstra: bool
) -> Iterator[pd.DataFrame | AudioError]:
    """Yield each recording's pieces, with each recognizer's phones in its column, or its error."""
    streams = {
        column: _transcribe(sources, recognizer) for column, recognizer in recognizers.items()
    }
    if cepstra:
        streams["cepstra"] = map(_cepstra, sources)
    for results in zip(*streams.values(), strict=True):
        tables = [result for result in results if isinstance(result, pd.DataFrame)]
        if len(tables) < len(results):
            yield next(result for result in results if isinstance(result, AudioError))
        else:
            pairs = zip(streams, tables, strict=True)
            yield tables[0].assign(
                **{name: table[name if name in table else "phones"] for name, table in pairs}
            )


def _cepstra(source: str | bytes) -> pd.DataFrame | AudioError:
    try:
        return pd.DataFrame(
            {
                "duration_s": len(piece.samples) / SAMPLE_RATE,
                "cepstra": None if piece.silent else mfcc(piece.samples).astype("f2"),
            }
            for piece in cut(decode(source))
        )
    except AudioError as error:
        return error


def _transcribe(
    sources: Iterable[str | bytes], recognizer: Recognizer
) -> Iterator[pd.DataFrame | AudioError]:
    """Yield each recording's rows, or its error, in order. All share one stream of pieces."""
    queue: deque[_Recording] = deque()

    def pieces() -> Iterator[tuple[tuple[_Recording, int], Samples | None]]:
        for source in sources:
            queue.append(recording := _Recording())
            try:
                for piece in cut(decode(source)):
                    recording.rows.append({"duration_s": len(piece.samples) / SAMPLE_RATE})
                    recording.waiting += 1
                    yield (recording, piece.number), None if piece.silent else piece.samples
            except AudioError as error:
                recording.error = error
            recording.decoded = True

    def finished() -> Iterator[pd.DataFrame | AudioError]:
        while queue and queue[0].decoded and not queue[0].waiting:
            recording = queue.popleft()
            yield recording.error or pd.DataFrame(recording.rows)

    for (recording, number), transcript in recognizer.transcribe(pieces()):
        recording.rows[number] |= transcript._asdict()
        recording.waiting -= 1
        yield from finished()
    yield from finished()
