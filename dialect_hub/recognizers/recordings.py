"""Transcribing recordings in memory, for answers that are not stored."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dialect_hub.audio import SAMPLE_RATE, Samples, cut, decode
from dialect_hub.errors import AudioError
from dialect_hub.recognizers.recognizer import Recognizer


@dataclass
class _Recording:
    rows: list[dict[str, Any]] = field(default_factory=list)
    waiting: int = 0
    decoded: bool = False
    error: AudioError | None = None


def transcribe_recordings(
    sources: Iterable[str | bytes], recognizer: Recognizer
) -> Iterator[pd.DataFrame | AudioError]:
    """Yield each recording's rows, or its error, in order. All share one stream of pieces."""
    queue: deque[_Recording] = deque()

    def pieces() -> Iterator[tuple[tuple[_Recording, int], Samples | None]]:
        for source in sources:
            queue.append(recording := _Recording())
            try:
                for piece in cut(decode(source)):
                    start_s, duration_s = (
                        piece.start / SAMPLE_RATE,
                        len(piece.samples) / SAMPLE_RATE,
                    )
                    recording.rows.append(
                        {"audio": source, "start_s": start_s, "duration_s": duration_s}
                    )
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
