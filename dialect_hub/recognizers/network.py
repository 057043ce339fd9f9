"""A pretrained network of any kind, on the best path that this machine has."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dialect_hub.errors import DialectHubError
from dialect_hub.recognizers.checkpoint import Checkpoint

PRECISIONS = ("auto", "float32", "float16", "bfloat16", "int8")
DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True)
class Provenance:
    """The network that made a feature. Every row of a dataset has these fields as columns."""

    recognizer: str
    recognizer_revision: str | None
    recognizer_digest: str
    precision: str

    def __str__(self) -> str:
        return f"{self.recognizer} (digest {self.recognizer_digest})"


class Network:
    """A checkpoint, with the device and the precision that it runs at.

    Parameters
    ----------
    name
        A short name, a Hub id or a folder.
    revision
        A Hub branch, tag or commit.
    precision
        ``auto`` is float16 on a GPU. On a CPU it is int8 where the checkpoint's layers allow
        that, and otherwise float32.
    device
        ``auto`` takes a GPU if there is one, unless the precision is int8.
    batch_s
        Seconds of padded audio in a batch. The default is 640 on a GPU; a CPU runs pieces singly.
    """

    checkpoint_type: ClassVar[type[Checkpoint]]
    packaged: ClassVar[dict[str, type[Checkpoint]]] = {}
    """The checkpoints that come with a Python package, by name."""

    def __init__(
        self,
        name: str | Path,
        *,
        revision: str | None = None,
        precision: str = "auto",
        device: str = "auto",
        batch_s: float | None = None,
    ) -> None:
        if precision not in PRECISIONS:
            raise DialectHubError(
                f"The precision is one of {', '.join(PRECISIONS)}, not '{precision}'."
            )
        self.checkpoint = self.packaged.get(str(name), self.checkpoint_type).find(name, revision)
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

    def __getstate__(self) -> dict[str, Any]:
        """Loaded weights stay behind, so using it does not change its fingerprint in datasets."""
        return {name: value for name, value in vars(self).items() if name != "backend"}

    @property
    def provenance(self) -> Provenance:
        """What to record with this network's output."""
        found = self.checkpoint
        return Provenance(found.name, found.revision, found.digest, self.precision)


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
