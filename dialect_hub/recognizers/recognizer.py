"""One recognizer, on the best path that this machine has."""

import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from dialect_hub.errors import DialectHubError
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER, SPHINX, Checkpoint
from dialect_hub.recognizers.ctc import NO_SPEECH, Transcript
from dialect_hub.states import pack, pool

if TYPE_CHECKING:
    from dialect_hub.recognizers.int8.network import Int8Network
    from dialect_hub.recognizers.sphinx import SphinxNetwork
    from dialect_hub.recognizers.torch_network import TorchNetwork

Key = TypeVar("Key")

PRECISIONS = ("auto", "float32", "float16", "bfloat16", "int8")
DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Provenance:
    """What made a transcription. The fields are columns of every transcribed row."""

    recognizer: str
    recognizer_revision: str | None
    recognizer_digest: str
    precision: str

    def __str__(self) -> str:
        return f"{self.recognizer} (digest {self.recognizer_digest})"


class Recognizer:
    """A CTC checkpoint of the wav2vec2 family, or ``pocketsphinx``.

    Parameters
    ----------
    name
        A short name, a Hub id or a folder.
    revision
        A Hub branch, tag or commit.
    precision
        ``auto`` is float16 on a GPU. On a CPU it is int8 for checkpoints with wav2vec2's own
        layers, and float32 for the rest.
    device
        ``auto`` takes a GPU if there is one, unless the precision is int8.
    batch_s
        Seconds of padded audio in a batch. The default is 640 on a GPU; a CPU runs pieces singly.
    states
        Keep phone states with the phones. The best system needs them.
    """

    def __init__(
        self,
        name: str | Path = DEFAULT_RECOGNIZER,
        *,
        revision: str | None = None,
        precision: str = "auto",
        device: str = "auto",
        batch_s: float | None = None,
        states: bool = True,
    ) -> None:
        if precision not in PRECISIONS:
            raise DialectHubError(
                f"The precision is one of {', '.join(PRECISIONS)}, not '{precision}'."
            )
        if name == SPHINX:  # it has one way to run
            precision, device = "float32", "cpu"
        self.device = choose_device("cpu" if (precision, device) == ("int8", "auto") else device)
        self.checkpoint = Checkpoint.find(name, revision)
        self.precision = self._choose_precision(precision)
        self.batch_s = batch_s
        self.states = states

    @property
    def provenance(self) -> Provenance:
        """What to record with this recognizer's phones."""
        found = self.checkpoint
        return Provenance(found.name, found.revision, found.digest, self.precision)

    @cached_property
    def network(self) -> "Int8Network | SphinxNetwork | TorchNetwork":
        """The loaded weights. A run with nothing left to do never asks for them."""
        if self.checkpoint.name == SPHINX:
            from dialect_hub.recognizers.sphinx import SphinxNetwork

            return SphinxNetwork(self.checkpoint.folder)
        if self.precision == "int8":
            from dialect_hub.recognizers.int8.network import Int8Network

            return Int8Network(self.checkpoint)
        from accelerate import PartialState

        from dialect_hub.recognizers.torch_network import TorchNetwork

        device = str(PartialState().device) if self.device == "cuda" else "cpu"
        return TorchNetwork(self.checkpoint, device, self.precision, self.batch_s)

    def transcribe(
        self, pieces: Iterable[tuple[Key, NDArray[np.float32] | None]]
    ) -> Iterator[tuple[Key, Transcript]]:
        """Transcribe (key, 16 kHz samples) pairs, in any order. None stands for silence."""
        silent: deque[Key] = deque()
        vocabulary = self.network.vocabulary

        def audible() -> Iterator[tuple[Key, NDArray[np.float32]]]:
            for key, samples in pieces:
                if samples is None:
                    silent.append(key)
                else:
                    yield key, samples

        for key, frames in self.network.run(audible()):
            transcript = vocabulary.decode(frames)
            if self.states and frames.hidden is not None:
                pooled = pool(frames.ids, frames.hidden, vocabulary.tokens, vocabulary.blank)
                transcript = transcript._replace(phone_states=pack(pooled))
            yield key, transcript
            while silent:
                yield silent.popleft(), NO_SPEECH
        for key in silent:
            yield key, NO_SPEECH

    def _choose_precision(self, precision: str) -> str:
        on_gpu, standard = self.device == "cuda", self.checkpoint.is_standard
        if precision == "auto":
            return "float16" if on_gpu else "int8" if standard else "float32"
        if precision == "int8" and (on_gpu or not standard):
            raise DialectHubError(
                "int8 needs --device cpu and a plain wav2vec2, HuBERT or UniSpeech checkpoint. "
                "Use --precision auto."
            )
        if precision == "float16" and not on_gpu:
            raise DialectHubError("float16 needs a GPU. Use --precision auto.")
        return precision


def choose_device(device: str) -> str:
    """Return ``cpu`` or ``cuda``. A machine with no GPU driver is spared the import of torch."""
    if device not in DEVICES:
        raise DialectHubError(f"The device is one of {', '.join(DEVICES)}, not '{device}'.")
    driver = shutil.which("nvidia-smi") or any(
        os.path.exists(path) for path in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    )
    if device == "cpu" or (device == "auto" and not driver):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise DialectHubError(
            "torch finds no GPU here. Install its CUDA build, or use --device cpu."
        )
    return "cpu"
