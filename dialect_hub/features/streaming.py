"""Computing features from a stream of pieces, with each recording decoded once for all of them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from dialect_hub.audio import Span
from dialect_hub.audio.speech import Speech
from dialect_hub.errors import AudioError
from dialect_hub.features.base import Feature
from dialect_hub.features.clips import Clip, Failure, PieceInfo, by_file, decode_files

Values = list[Mapping[str, Any]]
_InFlight = tuple[PieceInfo, Speech, Values]


def compute_features(
    features: Sequence[Feature], pieces: Iterable[tuple[PieceInfo, Speech]]
) -> Iterator[tuple[PieceInfo, Values]]:
    """Yield each piece with each feature's values, in any order. Only speech reaches a feature."""
    silent: deque[tuple[PieceInfo, Values]] = deque()
    nothing: Values = [{**dict.fromkeys(one.fields), **one.silence} for one in features]

    def spoken() -> Iterator[_InFlight]:
        for info, speech in pieces:
            if len(speech.stretches):
                yield info, speech, []
            else:
                silent.append((info, nothing))

    def through(feature: Feature, stream: Iterable[_InFlight]) -> Iterator[_InFlight]:
        for (info, speech, values), new in feature.compute_all((one, one[1]) for one in stream):
            yield info, speech, [*values, new]

    stream = spoken()
    for feature in features:
        stream = through(feature, stream)
    for info, _, values in stream:
        yield info, values
        while silent:
            yield silent.popleft()
    yield from silent


def analyse_recordings(
    sources: Sequence[str | bytes], features: Sequence[Feature]
) -> Iterator[pd.DataFrame | AudioError]:
    """Yield each recording's rows, or its error, in order. All share one stream of pieces."""
    files = [[Clip(one, None, Span(), str(number), 0)] for number, one in enumerate(sources)]
    return _analyse_files(files, features)


def analyse_stretches(
    clips: Iterable[Clip], features: Sequence[Feature]
) -> dict[str, pd.DataFrame | AudioError]:
    """The same for any clips, under their keys. Each file is decoded once."""
    files = by_file(clips)
    keys = (clip.key for file in files for clip in file)
    return dict(zip(keys, _analyse_files(files, features), strict=True))


def _analyse_files(
    files: Sequence[list[Clip]], features: Sequence[Feature]
) -> Iterator[pd.DataFrame | AudioError]:
    waiting = deque(clip.key for file in files for clip in file)
    rows: dict[str, dict[int, Any]] = defaultdict(dict)
    sizes: dict[str, int] = {}
    errors: dict[str, AudioError] = {}

    def pieces() -> Iterator[tuple[PieceInfo, Speech]]:
        for item in decode_files(files):
            if isinstance(item, Failure):
                errors[item.audio_key] = AudioError(item.reason)
            else:
                yield item

    def finished() -> Iterator[pd.DataFrame | AudioError]:
        while waiting and (waiting[0] in errors or len(rows[waiting[0]]) == sizes.get(waiting[0])):
            found = rows.pop(key := waiting.popleft(), {})
            yield errors.get(key) or pd.DataFrame([found[piece] for piece in sorted(found)])

    for info, values in compute_features(features, pieces()):
        rows[info.audio_key][info.piece] = {"duration_s": info.duration_s} | {
            column: found[name]
            for feature, found in zip(features, values, strict=True)
            for name, column in feature.outputs.items()
        }
        if info.last:
            sizes[info.audio_key] = info.piece + 1
        yield from finished()
    yield from finished()
