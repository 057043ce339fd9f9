"""A phone recognizer."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dialect_hub.recognizers.backend import Backend, Key, Pieces
from dialect_hub.recognizers.checkpoint import DEFAULT_RECOGNIZER, Checkpoint
from dialect_hub.recognizers.ctc import Transcript
from dialect_hub.recognizers.network import Network
from dialect_hub.recognizers.sphinx import SphinxCheckpoint

PACKAGED: dict[str, type[Checkpoint]] = {"pocketsphinx": SphinxCheckpoint}
"""The recognizers that come with a Python package. Any other name is a CTC checkpoint."""


class Recognizer(Network):
    """A CTC checkpoint of the wav2vec2 family, or ``pocketsphinx``.

    Parameters
    ----------
    states
        Keep phone states with the phones, for the system that reads them.

    The other parameters are those of ``Network``.
    """

    checkpoint_type, packaged = Checkpoint, PACKAGED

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
        super().__init__(
            name, revision=revision, precision=precision, device=device, batch_s=batch_s
        )
        self.states = states

    @cached_property
    def backend(self) -> Backend[Transcript]:
        """The loaded weights. A run with nothing left to do never asks for them."""
        return self.checkpoint.load(self.device, self.precision, self.batch_s, self.states)

    def transcribe(self, pieces: Pieces[Key]) -> Iterator[tuple[Key, Transcript]]:
        """Transcribe (key, 16 kHz samples) pairs, in any order."""
        return self.backend.run(pieces)

    def __call__(self, rows: Mapping[str, Any]) -> dict[str, Any]:
        """The columns of ``transcribe`` for a row or a batch, as ``Dataset.map`` gives them.

        A row has ``audio``, and may have ``sampling_rate``, ``start_s``, ``duration_s`` or
        ``end_s``, and ``channel``. A long row stays one row. Raises ``AudioError`` for a bad one.
        """
        from dialect_hub.features.mapping import transcribe_rows

        return transcribe_rows(self, rows)
