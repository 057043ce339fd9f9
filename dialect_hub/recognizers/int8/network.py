"""Running the int8 graph, one single-threaded stream a core."""

import importlib
import itertools
import json
import logging
import shutil
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from dialect_hub.audio.onnx_sessions import open_session
from dialect_hub.parallel import available_cores, limit_blas
from dialect_hub.recognizers.backend import Key, Pieces
from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.ctc import Frames, Vocabulary
from dialect_hub.recognizers.whisper.layout import Layout
from dialect_hub.storage.cache import cache_folder, cache_root

log = logging.getLogger(__name__)

RECIPE = 1
"""Part of the cached graph's name. Raise it when the graph or its quantization changes."""


class Int8Network:
    """Quantizes a checkpoint on first use. After that it needs neither torch nor transformers."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._folder = _quantized(checkpoint, "wav2vec2")
        self.vocabulary = Vocabulary(**json.loads((self._folder / "vocabulary.json").read_bytes()))
        self._streams = _Streams(self._folder)

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Frames]]:
        """Yield each piece's frames."""
        return ((key, Frames(*outputs)) for key, outputs in self._streams.run(pieces))


class Int8Encoder:
    """Whisper's encoder, quantized and cached in the same way."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._layout = Layout.of(checkpoint)
        self._streams = _Streams(_quantized(checkpoint, "whisper"))

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, NDArray[np.float32]]]:
        """Yield each piece's frames, of shape (frames, width)."""
        inputs = ((key, self._layout.network_input(samples)) for key, samples in pieces)
        return ((key, frames) for key, (frames,) in self._streams.run(inputs))


class _Streams:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sessions: dict[int, Any] = {}

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, list[Any]]]:
        """Yield the graph's outputs. The streams work while the caller decodes more audio."""
        cores, pieces = available_cores(), iter(pieces)
        first = list(itertools.islice(pieces, cores))
        # Too few pieces for a stream a core: all cores share each piece instead.
        streams, threads = (cores, 1) if len(first) == cores else (1, cores)
        running: deque[tuple[Key, Future[list[Any]]]] = deque()
        # The caller's own products, such as scoring, run between the yields.
        with limit_blas(threads), ThreadPoolExecutor(streams) as pool:
            for key, samples in itertools.chain(first, pieces):
                run = self._session(threads).run
                running.append((key, pool.submit(run, None, {"samples": samples})))
                if len(running) > 3 * streams:
                    key, result = running.popleft()
                    yield key, result.result()
            for key, result in running:
                yield key, result.result()

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            self._sessions[threads] = open_graph(self._folder, threads)
        return self._sessions[threads]


def open_graph(folder: Path, threads: int) -> Any:
    """An ONNX Runtime session for the graph in a folder."""
    return open_session(folder / "graph.onnx", threads)


def _quantized(checkpoint: Checkpoint, architecture: str) -> Path:
    """The folder of a checkpoint's graph. The module ``architecture`` writes it, with torch."""
    name = f"{checkpoint.digest}-{RECIPE}"
    if (folder := cache_root() / "int8" / name).is_dir():
        return folder
    folder = cache_folder("int8") / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            log.info("Quantizing %s for this CPU. This happens once.", checkpoint.name)
            writer = importlib.import_module(f"{__package__}.{architecture}")
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            writer.write_graph(checkpoint, draft)
            draft.rename(folder)
    return folder
