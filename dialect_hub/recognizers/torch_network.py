"""Running a checkpoint in torch: in batches on a GPU, or piece by piece as transformers does."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import PartialState
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel

from dialect_hub.errors import DialectHubError
from dialect_hub.recognizers.backend import Key, Pieces
from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.ctc import Frames, middle_layers
from dialect_hub.recognizers.padded import padded_forward
from dialect_hub.recognizers.pretrained import load_pretrained

log = logging.getLogger(__name__)

_RATE = 16_000
_GPU_BATCH_S = 640
_BATCHES_SORTED_TOGETHER = 6
# Not cuDNN's attention, which builds a kernel for every new batch shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class _Launched(NamedTuple):
    """A batch whose results are on their way to the host."""

    keys: list[Any]
    results: list[torch.Tensor]
    arrived: Any


class TorchNetwork:
    """``batch_s`` is the padded audio in one batch, in seconds; 0 runs each piece alone."""

    def __init__(
        self, checkpoint: Checkpoint, device: str, precision: str, batch_s: float | None = None
    ) -> None:
        self._model, self._extractor, self.vocabulary = load_pretrained(
            checkpoint, getattr(torch, precision)
        )
        self._device = torch.device(PartialState().device if device == "cuda" else device)
        self._on_gpu = self._device.type == "cuda"
        try:
            self._model.to(self._device)
        except torch.OutOfMemoryError as error:
            raise _gpu_too_small() from error
        if batch_s is None:
            batch_s = _GPU_BATCH_S if self._on_gpu else 0
        self._padded = checkpoint.is_standard and batch_s > 0
        self._budget = int(batch_s * _RATE) if self._padded else 0

    def run(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Frames]]:
        """Yield each piece's frames, in any order. The GPU works while the caller does."""
        previous = None
        for pool in self._pools(pieces):
            while pool:
                launched = self._launch_longest(pool)
                if previous:
                    yield from self._collect(previous)
                previous = launched
        if previous:
            yield from self._collect(previous)

    def _pools(self, pieces: Pieces[Key]) -> Iterator[list[tuple[Key, NDArray[np.float32]]]]:
        """A few batches' worth of pieces at a time, shortest first."""
        pool, size = [], 0
        for piece in pieces:
            pool.append(piece)
            size += len(piece[1])
            if size >= _BATCHES_SORTED_TOGETHER * self._budget:
                yield sorted(pool, key=lambda item: len(item[1]))
                pool, size = [], 0
        yield sorted(pool, key=lambda item: len(item[1]))

    def _launch_longest(self, pool: list[tuple[Key, NDArray[np.float32]]]) -> _Launched:
        """Take a batch off the pool's end and start it, halving the batch while memory is short."""
        longest = len(pool[-1][1])
        while True:
            batch = pool[-max(1, self._budget // longest) :]
            try:
                results = self._forward([samples for _, samples in batch])
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise _gpu_too_small() from error
                self._budget = len(batch) // 2 * longest
                log.warning("Out of GPU memory: batches now hold %.0f s.", self._budget / _RATE)
                continue
            del pool[-len(batch) :]
            arrived = (
                torch.cuda.current_stream(self._device).record_event() if self._on_gpu else None
            )
            return _Launched([key for key, _ in batch], results, arrived)

    @torch.inference_mode()
    def _forward(self, batch: list[NDArray[np.float32]]) -> list[torch.Tensor]:
        # cuDNN would otherwise round float32 convolutions to ten bits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False), sdpa_kernel(_ATTENTION):
            logits, hidden, frames = (
                self._together(batch) if self._padded else self._alone(batch[0])
            )
        confidence = logits.float().softmax(-1).amax(-1)
        results = (logits.argmax(-1), confidence, hidden, frames)
        return [tensor.to("cpu", non_blocking=True) for tensor in results]

    def _alone(self, samples: NDArray[np.float32]) -> tuple[torch.Tensor, ...]:
        inputs = self._extractor(samples, sampling_rate=_RATE, return_tensors="pt")
        output = self._model(
            **inputs.to(self._device, self._model.dtype), output_hidden_states=True
        )
        layers, frames = output.hidden_states, output.logits.shape[1]
        hidden = torch.stack([layers[number] for number in middle_layers(len(layers) - 1)])
        # SEW and adapters have another frame rate in the middle than at the end.
        hidden = hidden[:, :, torch.arange(frames) * hidden.shape[2] // frames]
        return output.logits, hidden.mean(0, dtype=torch.float32), torch.tensor([frames])

    def _together(self, batch: list[NDArray[np.float32]]) -> tuple[torch.Tensor, ...]:
        lengths = [len(samples) for samples in batch]
        padded = torch.empty(len(batch), max(lengths), pin_memory=self._on_gpu)
        for row, samples in zip(padded.numpy(), batch, strict=True):
            row[: len(samples)] = samples
            row[len(samples) :] = 0
        return padded_forward(
            self._model,
            padded.to(self._device, non_blocking=True),
            torch.tensor(lengths, pin_memory=self._on_gpu).to(self._device, non_blocking=True),
            self._extractor.do_normalize,
        )

    def _collect(self, launched: _Launched) -> Iterator[tuple[Any, Frames]]:
        if launched.arrived:
            launched.arrived.synchronize()
        ids, confidence, hidden, lengths = (tensor.numpy() for tensor in launched.results)
        for row, (key, length) in enumerate(zip(launched.keys, lengths, strict=True)):
            if np.isnan(confidence[row, :length]).any():
                raise DialectHubError(
                    f"The recognizer overflows in {self._model.dtype}. "
                    "Run it with --precision bfloat16 or --precision float32."
                )
            yield key, Frames(ids[row, :length], confidence[row, :length], hidden[row, :length])


def _gpu_too_small() -> DialectHubError:
    return DialectHubError(
        "The GPU has too little free memory for this recognizer. Free some, or use --device cpu."
    )
