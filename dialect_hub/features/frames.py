"""The frames of Whisper's encoder, and for training also those of augmented copies."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from dialect_hub.audio import SAMPLE_RATE, Samples
from dialect_hub.audio.speech import Speech
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.encoder_frames import EncoderFrames, pack
from dialect_hub.corpora.paths import exists
from dialect_hub.features.base import Spoken
from dialect_hub.features.clips import expected_pieces
from dialect_hub.features.network import NetworkFeature
from dialect_hub.recognizers.backend import Key
from dialect_hub.recognizers.whisper.encoder import DEFAULT_ENCODER, Encoder
from dialect_hub.recognizers.whisper.layout import FRAME_SAMPLES

log = logging.getLogger(__name__)

FRAMES, AUGMENTED = "encoder_frames", "augmented_frames"
_FEWEST_COPIES = 2500
_LONGEST_INPUT = 10 * SAMPLE_RATE  # no piece is longer, unless a row has to stay whole
_MIN_AUDIO_SHARE = 0.9


class _Pending(NamedTuple):
    """A piece whose inputs are in the network. ``found`` has a place for the frames of each."""

    key: Any
    stretches: NDArray[np.intp]
    found: dict[str, list[Any]]


class Frames(NetworkFeature[Encoder]):
    """In training, every piece also gets an augmented copy, or in a large corpus some thousands do.

    Whether a piece gets one follows from its samples, and so not from its label or its position.
    """

    fields = {FRAMES: pa.binary(), AUGMENTED: pa.binary()}
    sampled = (AUGMENTED,)
    network_type, default_network = Encoder, DEFAULT_ENCODER
    provenance_columns = ("encoder", "encoder_revision", "encoder_digest", "encoder_precision")

    _copy_every = 0

    def prepare_training(self, rows: pd.DataFrame) -> None:
        pieces = expected_pieces(rows) if "audio" in rows else len(rows)
        self._copy_every = 2 ** int(math.log2(max(1, pieces / _FEWEST_COPIES)))
        self.variant = f"copy-every-{self._copy_every}"

    @property
    def cache_key(self) -> str:
        return f"{super().cache_key} {self.network.checkpoint.digest} {self.network.precision}"

    def find(self, corpus: Corpus, others: Sequence[Corpus]) -> Corpus | None:
        """A small part of a large embedded corpus has too few copies, and is embedded again."""
        table = super().find(corpus, others)
        if table is None or not self._copy_every:
            return table
        spoken, copies = table.rows.reindex(columns=list(self.fields)).count()
        if 2 * copies >= min(spoken, _FEWEST_COPIES):
            return table
        if has_audio(table.rows) and (made := self.provenance_of(table.rows)):
            self._trained = made
            return None
        log.warning(
            "Only %d of these rows have an augmented copy, and their audio is missing, so the "
            "model will be less accurate. Embed just these rows, or add --audio-root.",
            copies,
        )
        return table

    def compute_all(self, pieces: Spoken[Key]) -> Iterator[tuple[Key, Mapping[str, Any]]]:
        def inputs() -> Iterator[tuple[tuple[_Pending, str, int], Samples]]:
            for key, speech in pieces:
                parts = {name: self._split(one) for name, one in self._versions(speech).items()}
                places = {name: [None] * len(own) for name, own in parts.items()}
                pending = _Pending(key, speech.stretches, places)
                for name, own in parts.items():
                    yield from (((pending, name, n), part) for n, part in enumerate(own))

        for (pending, name, number), frames in self.network.encode(inputs()):
            pending.found[name][number] = frames
            if all(part is not None for parts in pending.found.values() for part in parts):
                cells = {
                    column: pack(EncoderFrames(np.vstack(parts), pending.stretches))
                    for column, parts in pending.found.items()
                }
                yield pending.key, {AUGMENTED: None} | cells

    def _versions(self, speech: Speech) -> dict[str, Samples]:
        """A copy is altered with its pauses in, and then loses the same ones as its original."""
        clean = speech.samples
        if not self._copy_every or xxhash.xxh3_64_intdigest(clean.tobytes()) % self._copy_every:
            return {FRAMES: clean}
        from dialect_hub.audio.augmentation import augment  # SciPy's filters are slow to import

        return {FRAMES: clean, AUGMENTED: speech._replace(sound=augment(speech.sound)).samples}

    def _split(self, samples: Samples) -> list[Samples]:
        """Parts of about equal length, in whole frames, that the network takes at once."""
        count = math.ceil(len(samples) / min(_LONGEST_INPUT, self.network.layout.longest_samples))
        size = math.ceil(len(samples) / count / FRAME_SAMPLES) * FRAME_SAMPLES
        return [samples[start : start + size] for start in range(0, len(samples), size)]


def has_audio(rows: pd.DataFrame) -> bool:
    """Whether the recordings are there, but for a few at most."""
    return "audio" in rows and bool(exists(rows["audio"]).mean() >= _MIN_AUDIO_SHARE)
