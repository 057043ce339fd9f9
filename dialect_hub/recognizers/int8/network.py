"""Running the int8 graph, one single-threaded stream a core."""

import itertools
import json
import logging
import os
import shutil
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock

from dialect_hub.parallel import available_cores
from dialect_hub.recognizers.backend import Key, Pieces
from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.ctc import Frames, Vocabulary
from dialect_hub.storage.cache import cache_folder, cache_root

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

log = logging.getLogger(__name__)

RECIPE = 1
"""Part of the cached graph's name. Raise it when the graph or its quantization changes."""


class Int8Network:
    """Quantizes a checkpoint on first use. After that it needs neither torch nor transformers."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._folder = _quantized(checkpoint)
        self.vocabulary = Vocabulary(**json.loads((self._folder / "vocabulary.json").read_bytes()))
        self._sessions: dict[int, Any] = {}

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Frames]]:
        """Yield each piece's frames. The streams work while the caller decodes more audio."""
        cores, pieces = available_cores(), iter(pieces)
        first = list(itertools.islice(pieces, cores))
        # Too few pieces for a stream a core: all cores share each piece instead.
        streams, threads = (cores, 1) if len(first) == cores else (1, cores)
        running: deque[tuple[Key, Future[list[Any]]]] = deque()
        with ThreadPoolExecutor(streams) as pool:
            for key, samples in itertools.chain(first, pieces):
                run = self._session(threads).run
                running.append((key, pool.submit(run, None, {"samples": samples})))
                if len(running) > 3 * streams:
                    key, result = running.popleft()
                    yield key, Frames(*result.result())
            for key, result in running:
                yield key, Frames(*result.result())

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            self._sessions[threads] = open_graph(self._folder, threads)
        return self._sessions[threads]


def open_graph(folder: Path, threads: int) -> Any:
    """An ONNX Runtime session for the graph in a folder."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it keeps a plan for every length of input
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        folder / "graph.onnx", options, providers=["CPUExecutionProvider"]
    )


def _quantized(checkpoint: Checkpoint) -> Path:
    name = f"{checkpoint.digest}-{RECIPE}"
    if (folder := cache_root() / "int8" / name).is_dir():
        return folder
    folder = cache_folder("int8") / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            log.info("Quantizing %s for this CPU. This happens once.", checkpoint.name)
            from dialect_hub.recognizers.int8.wav2vec2 import write_graph

            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            write_graph(checkpoint, draft)
            draft.rename(folder)
    return folder
