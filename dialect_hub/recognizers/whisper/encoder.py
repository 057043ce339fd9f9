"""Whisper's encoder as a network."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_hub.recognizers.backend import Backend, Key, Pieces
from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.network import Network
from dialect_hub.recognizers.whisper.layout import WHISPER_SMALL, EncoderError, Layout

DEFAULT_ENCODER = os.environ.get("DIALECT_HUB_ENCODER") or WHISPER_SMALL
_SETTINGS_FILES = ("config.json", "preprocessor_config.json")


class WhisperCheckpoint(Checkpoint):
    """A Whisper checkpoint of any size. Its decoder and its tokenizer are never loaded."""

    role, refusal, settings_files = "encoder", EncoderError, _SETTINGS_FILES

    @property
    def is_standard(self) -> bool:
        return True

    def load(self, device: str, precision: str, batch_s: float | None, *_: Any) -> Backend[Any]:
        if precision == "int8":
            from dialect_hub.recognizers.int8.network import Int8Encoder

            return Int8Encoder(self)
        from dialect_hub.recognizers.whisper.padded import TorchEncoder

        return TorchEncoder(self, device, precision, batch_s)


class Encoder(Network):
    """The encoder of a Whisper checkpoint. The parameters are those of ``Network``."""

    checkpoint_type = WhisperCheckpoint

    def __init__(self, name: str | Path = DEFAULT_ENCODER, **options: Any) -> None:
        super().__init__(name, **options)
        self.layout = Layout.of(self.checkpoint)

    @cached_property
    def backend(self) -> Backend[NDArray[np.float32]]:
        """The loaded weights. A run with nothing left to do never asks for them."""
        return self.checkpoint.load(self.device, self.precision, self.batch_s)

    def encode(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, NDArray[np.float32]]]:
        """The frames of (key, 16 kHz samples) pairs, of shape (frames, width), in any order."""
        return self.backend.run(pieces)
