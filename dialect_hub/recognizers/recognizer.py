"""One recognizer, on the best path that this machine has."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dialect_hub.errors import DialectHubError
from dialect_hub.recognizers.backend import Backend, Key, Pieces
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER, Checkpoint
from dialect_hub.recognizers.ctc import Transcript
from dialect_hub.recognizers.sphinx import SphinxCheckpoint

PACKAGED: dict[str, type[Checkpoint]] = {"pocketsphinx": SphinxCheckpoint}
"""The recognizers that come with a Python package. Any other name is a CTC checkpoint."""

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
        self.checkpoint = PACKAGED.get(str(name), Checkpoint).find(name, revision)
        on_cpu = (precision, device) == ("int8", "auto") or not self.checkpoint.precisions("cuda")
        self.device = choose_device("cpu" if on_cpu else device)
        possible = self.checkpoint.precisions(self.device)
        if precision not in ("auto", *possible) and len(possible) > 1:
            raise DialectHubError(
                f"On the device {self.device}, {self.checkpoint.name} runs in "
                f"{', '.join(possible)}, but not in {precision}. Use --precision auto."
            )
        self.precision = precision if precision in possible else possible[0]
        self.batch_s = batch_s
        self.states = states

    @property
    def provenance(self) -> Provenance:
        """What to record with this recognizer's phones."""
        found = self.checkpoint
        return Provenance(found.name, found.revision, found.digest, self.precision)

    @cached_property
    def backend(self) -> Backend[Transcript]:
        """The loaded weights. A run with nothing left to do never asks for them."""
        return self.checkpoint.load(self.device, self.precision, self.batch_s, self.states)

    def transcribe(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Transcript]]:
        """Transcribe (key, 16 kHz samples) pairs, in any order."""
        return self.backend.run(pieces)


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
