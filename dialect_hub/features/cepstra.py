"""Cepstra, for the systems that read sound and need no network."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from dialect_hub.audio import Samples
from dialect_hub.audio.cepstra import mfcc
from dialect_hub.features.base import Feature


class Cepstra(Feature):
    """The 13 MFCCs of each frame, in half precision."""

    fields = {"cepstra": pa.binary()}

    def compute(self, samples: Samples) -> Mapping[str, Any]:
        return {"cepstra": mfcc(samples).astype("<f2").tobytes() or None}
