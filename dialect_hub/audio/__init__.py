"""Decoding recordings and cutting them at pauses."""

from dialect_hub.audio.cutting import Piece, Span, cut
from dialect_hub.audio.decoding import SAMPLE_RATE, Samples, decode, is_audio, stated_seconds
from dialect_hub.audio.sources import as_source

__all__ = [
    "SAMPLE_RATE",
    "Piece",
    "Samples",
    "Span",
    "as_source",
    "cut",
    "decode",
    "is_audio",
    "stated_seconds",
]
